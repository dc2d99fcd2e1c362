"""Term extraction: how many words that were removed from jieba's dictionary it finds, against gensim's `Phrases`.

    python -m bench.terms [CHINESE_FILE...] [--seeds 300] [--words any] [--megabytes 100]

The text defaults to the Chinese demo corpus. The removed words are a random sample of the dictionary words that occur
at least 20 times in the training text, and that jieba splits without them. `bench.term_weights` fits seeds 1 to 8.
"""

import random
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import regex

from bench.common import create_parser, print_row, print_table_header, run_lexmill
from bench.large_texts import read_chinese_documents, write_chinese_text
from lexmill.config.corpus import CorpusSettings
from lexmill.corpus.build import merge_shards
from lexmill.corpus.shard import tokenize_shard
from lexmill.corpus.shard_files import Shard
from lexmill.corpus.terms import MIN_TERM_DOCUMENTS, extract_terms
from lexmill.corpus.text_sample import TextSample
from lexmill.corpus.word_formation import Lexicon, load_default_lexicon
from lexmill.sources.input_file import InputFile
from lexmill.text.engines import load_default_engine
from lexmill.text.tokenizer import Tokenizer

REMOVED_WORD_COUNT, MIN_WORD_COUNT, TOP = 200, 20, 600
TEST_SEED = 300
TAG_PATTERNS = {"any": r"\w+", "nouns": r"n\w*|vn"}


def sample_text(paths: list[Path], engine_name: str) -> TextSample:
    settings = CorpusSettings(
        name="bench", language="zh", tokenizer={"engine": engine_name}, sources=[{"path": str(paths[0])}]
    )
    tokenizer = Tokenizer.create(settings.tokenizer, "zh")
    with TemporaryDirectory() as name:
        tokenize_shard([InputFile(path, path.name) for path in paths], settings.sources[0], tokenizer, Path(name), 1)
        return merge_shards(settings, [[Shard(Path(name))]], Path(name), 1).sample_training_text(10**9)


def remove_dictionary_words(engine: Any, word_counts: Counter[str], tag_pattern: str, seed: int) -> set[str]:
    """Remove words whose tag matches `tag_pattern` from the jieba.Tokenizer `engine`, and return them."""
    with engine.get_dict_file() as file:
        entries = [line.decode().split() for line in file]
    words = {
        word for word, _, tag in entries if word_counts[word] >= MIN_WORD_COUNT and regex.fullmatch(tag_pattern, tag)
    }
    candidates = sorted(filter(regex.compile(r"\p{Han}{2,}").fullmatch, words))
    random.Random(seed).shuffle(candidates)
    removed_words: set[str] = set()
    for word in candidates:
        # Not `del_word`, which also stops the hidden Markov model from joining the word.
        frequency, engine.FREQ[word] = engine.FREQ[word], 0
        if len(engine.lcut(word)) == 1:
            engine.FREQ[word] = frequency
        elif len(removed_words := removed_words | {word}) == REMOVED_WORD_COUNT:
            break
    return removed_words


def list_gensim_phrases(sample: TextSample) -> list[str]:
    """Return the phrases of the same sentences, at gensim's default settings, by descending score."""
    from gensim.models.phrases import Phrases

    sentences = np.split(np.array(sample.words, object)[sample.tokens], np.cumsum(sample.lengths, dtype=np.int64))
    scores = Phrases(map(list, sentences), delimiter=" ").export_phrases()
    return [phrase.replace(" ", "") for phrase in sorted(scores, key=scores.get, reverse=True)]


class RemovalExperiment:
    """Tokenizes `paths` with jieba, after removing words from this process's copy of its dictionary."""

    def __init__(self, paths: list[Path]) -> None:
        self._paths, sample = paths, sample_text(paths, "rjieba")
        self._word_counts = Counter(dict(zip(sample.words, np.bincount(sample.tokens).tolist(), strict=True)))
        self._engine = load_default_engine("jieba").__self__
        self._frequencies = self._engine.FREQ

    def remove_words(self, seed: int, tag_pattern: str = TAG_PATTERNS["any"]) -> set[str]:
        self._engine.FREQ = dict(self._frequencies)
        return remove_dictionary_words(self._engine, self._word_counts, tag_pattern, seed)

    def run_trial(self, seed: int, tag_pattern: str = TAG_PATTERNS["any"]) -> tuple[set[str], TextSample, Lexicon]:
        """Return the removed words, and the text and the lexicon without them."""
        removed_words = self.remove_words(seed, tag_pattern)
        tags = {word: tag for word, tag in load_default_lexicon().tags.items() if word not in removed_words}
        return removed_words, sample_text(self._paths, "jieba"), Lexicon(tags)


def compare_recall(paths: list[Path], seeds: list[int], label: str) -> None:
    experiment = RemovalExperiment(paths)
    print_table_header("Removed words", "Seed", "Count", f"In the top {TOP} of extract-terms", "Of gensim's Phrases")
    for seed in seeds:
        removed_words, sample, lexicon = experiment.run_trial(seed, TAG_PATTERNS[label])
        terms = extract_terms(sample.replace_rare_words(MIN_TERM_DOCUMENTS), TOP, lexicon)
        rankings = ([term.text for term in terms], list_gensim_phrases(sample)[:TOP])
        print_row(label, seed, len(removed_words), *(len(removed_words.intersection(ranking)) for ranking in rankings))


def write_demo_text(directory: Path) -> Path:
    (path := directory / "demo.txt").write_text("\n".join(read_chinese_documents()), encoding="utf-8")
    return path


def measure_command(directory: Path, megabytes: float) -> None:
    """Time the command in a project that has no results yet."""
    write_chinese_text(directory / "large.txt", megabytes)
    config = "corpora: [{name: zh, language: zh, evaluation: [], sources: [{path: large.txt}]}]"
    (directory / "config.yaml").write_text(config, encoding="utf-8")
    cost = run_lexmill("extract-terms", "zh", cwd=directory)
    print(f"\n{megabytes:g} MB: {cost.seconds:.1f} s, {cost.cpu_seconds:.1f} CPU s, {cost.peak_mb:.0f} MB of memory")


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("files", type=Path, nargs="*", help="files of Chinese text, in any format of a source")
    parser.add_argument("--seeds", type=int, nargs="*", default=[TEST_SEED], help="each selects words to remove")
    parser.add_argument("--words", choices=TAG_PATTERNS, default="any", help="the kind of word to remove")
    parser.add_argument("--megabytes", type=float, default=100, help="the size of the timed text; 0 for none")
    arguments = parser.parse_args()
    with TemporaryDirectory() as name:
        if arguments.megabytes:
            measure_command(Path(name), arguments.megabytes)
        if arguments.seeds:
            compare_recall(arguments.files or [write_demo_text(Path(name))], arguments.seeds, arguments.words)


if __name__ == "__main__":
    main()
