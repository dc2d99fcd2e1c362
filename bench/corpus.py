"""Text to counted, shuffled token ids, against a jieba script and gensim's `build_vocab`.

    python -m bench.corpus ENGLISH_TEXT [--megabytes 10]

lexmill's time is that of two whole processes, one for the shard and one for the corpus, as in the workflow: start-up,
deduplication, the split, the shuffle and writing all count. gensim's is `build_vocab` alone, without its start-up.
"""

import os
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.common import HEADER, THREADS, Cost, create_parser, get_median_cost, print_comparison, run_command
from bench.large_texts import read_chinese_documents, write_chinese_text, write_english_text
from lexmill.io.files import read_json

SETUP_CODE = """
import sys
from pathlib import Path
from lexmill.system import configure_garbage_collector
configure_garbage_collector()
from lexmill.config.corpus import CorpusSettings
from lexmill.text.tokenizer import Tokenizer
path, language, tokenizer_kind, directory, threads = sys.argv[1:]
settings = CorpusSettings(name="bench", language=language, tokenizer=tokenizer_kind, sources=[{"path": path}])
tokenizer = Tokenizer.create(settings.tokenizer, language)
"""
SHARD_SCRIPT = f"""{SETUP_CODE}
from lexmill.corpus.shard import tokenize_shard
from lexmill.sources.listing import list_files
source = settings.sources[0]
tokenize_shard(list_files(source).files, source, tokenizer, Path(directory, "shard"), int(threads))
"""
BUILD_SCRIPT = f"""{SETUP_CODE}
from lexmill.corpus.build import build_corpus
build_corpus(settings, tokenizer, [[Path(directory, "shard")]], Path(directory, "corpus"), int(threads))
"""
JIEBA_SCRIPT = """
import multiprocessing, sys, jieba
def tokenize_line(line):
    return " ".join(jieba.cut(line))
jieba.setLogLevel("ERROR")
jieba.initialize()
with multiprocessing.get_context("fork").Pool(int(sys.argv[3])) as pool:
    with open(sys.argv[1], encoding="utf-8") as lines, open(sys.argv[2], "w", encoding="utf-8") as output:
        output.writelines(pool.imap(tokenize_line, lines, 500))
"""
BUILD_VOCAB_SCRIPT = """
import sys, time
from gensim.models import Word2Vec
start_time = time.perf_counter()
Word2Vec(min_count=5).build_vocab(corpus_file=sys.argv[1])
print(time.perf_counter() - start_time)
"""


def measure_build(text_path: Path, language: str, tokenizer_kind: str, repeat_count: int = 3) -> Cost:
    """Return the median cost, since the runs are short. Its `output` describes the corpus."""
    os.sync()  # Otherwise flushing the newly written text competes for the cores.
    directory, costs = text_path.with_suffix(""), []
    arguments = (text_path, language, tokenizer_kind, directory, str(THREADS))
    for _ in range(repeat_count):
        shard, build = (run_command(sys.executable, "-c", code, *arguments) for code in (SHARD_SCRIPT, BUILD_SCRIPT))
        summary = read_json(directory / "corpus/summary.json")
        shutil.rmtree(directory)
        word_count = summary["vocabulary"] + summary["rare_words"]
        notes = f"{summary['tokens'] / 1e6:.1f}M tokens, {word_count:,} distinct, {summary['documents']:,} documents"
        costs.append(Cost(shard.seconds + build.seconds, max(shard.peak_mb, build.peak_mb), notes))
    return get_median_cost(costs)


def compare_english(text_path: Path) -> None:
    cost = measure_build(text_path, "en", "whitespace")
    gensim = run_command(sys.executable, "-c", BUILD_VOCAB_SCRIPT, text_path)
    peer_cost = Cost(float(gensim.output), gensim.peak_mb)
    print_comparison("Segmented English to ids", cost, "gensim `build_vocab`", peer_cost, cost.output)


def compare_chinese(directory: Path, megabytes: float) -> None:
    text_path = write_chinese_text(directory / "chinese.txt", megabytes)
    cost = measure_build(text_path, "zh", "jieba")
    jieba = run_command(sys.executable, "-c", JIEBA_SCRIPT, text_path, directory / "tokens.txt", str(THREADS))
    print_comparison(f"{megabytes:g} MB of raw Chinese to ids", cost, f"jieba, {THREADS} processes", jieba, cost.output)


def compare_tokens_with_jieba() -> None:
    """Compare with `jieba.cut` on the normalized demo corpus, including punctuation and case."""
    import jieba

    from lexmill.config.tokenizer import TokenizerSettings
    from lexmill.text.patterns import PROTECTED_SPAN_PATTERN, compile_pattern
    from lexmill.text.tokenizer import Tokenizer

    jieba.setLogLevel("ERROR")
    tokenizer = Tokenizer.create(TokenizerSettings(lowercase=False, keep_punctuation=True), "zh")
    documents = read_chinese_documents()
    pairs = zip(map(tokenizer.normalize_text, documents), tokenizer.tokenize_many(documents), strict=True)
    mismatches = [text for text, tokens in pairs if tokens != [token for token in jieba.cut(text) if token.strip()]]
    protected_count = sum(bool(compile_pattern(PROTECTED_SPAN_PATTERN).search(text)) for text in mismatches)
    print(
        f"\nChinese: the same tokens as jieba on {len(documents) - len(mismatches):,} of {len(documents):,} demo"
        f" documents; {protected_count} others contain a protected span (a URL, email address, emoji or foreign word);"
        f" {len(mismatches) - protected_count} do not."
    )


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("english", type=Path, help="segmented text, plain or .xz")
    parser.add_argument("--megabytes", type=float, default=10, help="the size of the Chinese text")
    arguments = parser.parse_args()
    print(HEADER)
    with TemporaryDirectory() as directory:
        measure_build(write_chinese_text(Path(directory, "warmup.txt"), 2), "zh", "jieba", 1)  # Fills Numba's cache.
        compare_english(write_english_text(Path(directory, "english.txt"), arguments.english, 1))
        compare_chinese(Path(directory), arguments.megabytes)
    compare_tokens_with_jieba()


if __name__ == "__main__":
    main()
