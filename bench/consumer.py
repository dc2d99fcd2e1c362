"""The latency of the consumer API, against gensim and jieba: python -m bench.consumer CHINESE_TEXT

CHINESE_TEXT is raw UTF-8 text, a document a line. The releases contain its words, padded with synthetic ones, and
random 100-dimensional vectors. Each measurement runs in a separate process, to isolate its peak memory.
"""

import sys
from collections import Counter
from itertools import chain, count, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

import lexmill
from bench import common
from bench.common import HEADER, Cost, TimedResult, measure_in_subprocess, print_comparison, time_call
from lexmill.release_format.file_names import BINARY_VECTORS_FILE, MANIFEST_FILE, TOKENIZER_DIRECTORY

DIMENSIONS = 100
QUERY_COUNT = 1000
QUERY_WORD = "母亲"
EXECUTABLE = Path(sys.executable).with_name("lexmill")
LEXMILL_FIRST_QUERY = "import lexmill; print(lexmill.load({!r}).vectors('model').most_similar({!r})[0][0])"
GENSIM_FIRST_QUERY = (
    "from gensim.models import KeyedVectors as K; "
    "print(K.load_word2vec_format({!r} + '/model/vectors.bin', binary=True).most_similar({!r})[0][0])"
)


def read_texts(directory: Path) -> list[str]:
    return [line for line in (directory / "texts.txt").read_text("utf-8").split("\n") if line]


def load_keyed_vectors(directory: Path) -> Any:
    from gensim.models import KeyedVectors

    return KeyedVectors.load_word2vec_format(directory / "model" / BINARY_VECTORS_FILE, binary=True)


def build_release(directory: Path, word_count: int) -> None:
    from lexmill.config.tokenizer import TokenizerSettings
    from lexmill.io.files import write_json
    from lexmill.text.tokenizer import Tokenizer
    from lexmill.vectors.formats import write_word2vec_binary
    from lexmill.vectors.table import WordTable

    tokenizer = Tokenizer.create(TokenizerSettings(), "zh")
    tokenizer.save(directory / TOKENIZER_DIRECTORY)
    counts = Counter(chain.from_iterable(tokenizer.tokenize_many(read_texts(directory))))
    real_words = dict.fromkeys([QUERY_WORD, *(word for word, _ in counts.most_common())])
    words = list(islice(chain(real_words, (f"词#{index}" for index in count())), word_count))
    vectors = np.random.default_rng(0).standard_normal((word_count, DIMENSIONS), np.float32)
    table = WordTable(words, 10 * word_count // np.arange(1, word_count + 1), vectors, np.arange(2, word_count + 2))
    table.save(directory / "model")
    write_word2vec_binary(table, directory / "model" / BINARY_VECTORS_FILE)
    models = {"model": {"settings": {}, "dimensions": DIMENSIONS}}
    write_json(directory / MANIFEST_FILE, {"format_version": 1, "models": models, "files": {}})


def query_with_lexmill(directory: Path) -> TimedResult:
    vectors = lexmill.load(directory).vectors("model")
    vectors.most_similar(QUERY_WORD)
    return time_call(lambda: vectors.most_similar_many(vectors.words[:QUERY_COUNT]))


def query_with_gensim(directory: Path) -> TimedResult:
    vectors = load_keyed_vectors(directory)
    vectors.most_similar(QUERY_WORD)
    return time_call(lambda: [vectors.most_similar(word) for word in vectors.index_to_key[:QUERY_COUNT]])


def embed_with_lexmill(directory: Path) -> TimedResult:
    vectors, texts = lexmill.load(directory).vectors("model"), read_texts(directory)
    vectors.embed([QUERY_WORD])
    return time_call(lambda: len(vectors.embed(texts)))


def embed_with_gensim(directory: Path) -> TimedResult:
    import jieba

    vectors, texts = load_keyed_vectors(directory), read_texts(directory)
    jieba.setLogLevel("ERROR")
    jieba.initialize()
    embeddings = (vectors.get_mean_vector(jieba.lcut(text), pre_normalize=False) for text in texts)
    return time_call(lambda: len(np.array(list(embeddings))))


def write_with_lexmill(directory: Path) -> TimedResult:
    from lexmill.vectors.formats import read_vectors, write_word2vec_text

    table = read_vectors(directory / "model")
    return time_call(lambda: write_word2vec_text(table, directory / "lexmill.txt"))


def write_with_gensim(directory: Path) -> TimedResult:
    vectors = load_keyed_vectors(directory)
    return time_call(lambda: vectors.save_word2vec_format(directory / "gensim.txt"))


def read_with_lexmill(directory: Path) -> TimedResult:
    from lexmill.vectors.formats import read_vectors

    return time_call(lambda: read_vectors(directory / "gensim.txt").vectors.sum(dtype=float))


def read_with_gensim(directory: Path) -> TimedResult:
    from gensim.models import KeyedVectors

    return time_call(lambda: KeyedVectors.load_word2vec_format(directory / "gensim.txt").vectors.sum(dtype=float))


def measure_median(repeat_count: int, *command: str | Path) -> Cost:
    return common.get_median_cost(common.run_command(*command) for _ in range(repeat_count))


def format_agreement(neighbors: list[list], peer_neighbors: list[list]) -> str:
    """Compare lists of (word, cosine). Lists that differ while their cosines agree contain a tie."""
    list_pairs = zip(neighbors, peer_neighbors, strict=True)
    identical_count = sum([word for word, _ in a] == [word for word, _ in b] for a, b in list_pairs)
    max_difference = max(abs(a[1] - b[1]) for a, b in zip(chain(*neighbors), chain(*peer_neighbors), strict=True))
    return f"{identical_count} of {len(neighbors)} lists identical; cosines within {max_difference:.0e}"


def compare_operations(directory: Path, size_label: str) -> None:
    cost, peer_cost = (
        measure_median(3, sys.executable, "-c", script.format(str(directory), QUERY_WORD))
        for script in (LEXMILL_FIRST_QUERY, GENSIM_FIRST_QUERY)
    )
    notes = "whole process, median of 3; " + ("same result" if cost.output == peer_cost.output else "RESULTS DIFFER")
    print_comparison(f"Load and first `most_similar`, {size_label}", cost, "gensim, from .bin", peer_cost, notes)

    cost = measure_median(3, EXECUTABLE, "similar", directory / "model", QUERY_WORD)
    notes = "whole process, median of 3; " + ("same result" if peer_cost.output.strip() in cost.output else "DIFFERS")
    print_comparison(f"`lexmill similar`, {size_label}", cost, "gensim, from .bin", peer_cost, notes)

    cost, peer_cost = (measure_in_subprocess(task, directory) for task in (query_with_lexmill, query_with_gensim))
    notes = format_agreement(cost.output, peer_cost.output)
    print_comparison(f"{QUERY_COUNT:,} neighbour queries, {size_label}", cost, "gensim's loop", peer_cost, notes)

    cost, peer_cost = (measure_in_subprocess(task, directory) for task in (embed_with_lexmill, embed_with_gensim))
    notes = f"{cost.output:,} texts, {(directory / 'texts.txt').stat().st_size / 1e6:.1f} MB; loading excluded for both"
    print_comparison(f"`embed`, {size_label}", cost, "jieba + `get_mean_vector`", peer_cost, notes)

    cost, peer_cost = (measure_in_subprocess(task, directory) for task in (write_with_lexmill, write_with_gensim))
    notes = f"{(directory / 'lexmill.txt').stat().st_size / 1e6:.0f} MB"
    print_comparison(f"Write word2vec text, {size_label}", cost, "gensim", peer_cost, notes)

    cost, peer_cost = (measure_in_subprocess(task, directory) for task in (read_with_lexmill, read_with_gensim))
    notes = "same sum" if cost.output == peer_cost.output else "SUMS DIFFER"
    print_comparison(f"Read word2vec text, {size_label}", cost, "gensim", peer_cost, notes)


def main() -> None:
    parser = common.create_parser(__doc__)
    parser.add_argument("chinese_text", type=Path)
    parser.add_argument("--words", type=int, nargs="+", default=[70_000, 1_000_000])
    parser.add_argument("--texts", type=int, default=20_000, help="the number of distinct lines to embed")
    arguments = parser.parse_args()
    lines = dict.fromkeys(filter(None, map(str.strip, arguments.chinese_text.read_text("utf-8").split("\n"))))
    print(HEADER)
    for word_count in arguments.words:
        with TemporaryDirectory() as directory:
            Path(directory, "texts.txt").write_text("\n".join(islice(lines, arguments.texts)), "utf-8")
            common.call_in_subprocess(build_release, Path(directory), word_count)
            compare_operations(Path(directory), f"{word_count:,} words")
    commands = ((EXECUTABLE, "--help"), (sys.executable, "-c", ""))
    # Without memory: a child's peak starts at its parent's, which exceeds that of both commands.
    cost, peer_cost = (Cost(measure_median(9, *command).seconds) for command in commands)
    print_comparison("`lexmill --help`", cost, "an empty Python program", peer_cost, "median of 9")


if __name__ == "__main__":
    main()
