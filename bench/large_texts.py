"""Large texts for benchmarks, spliced from real ones so that no passage repeats and the vocabulary keeps growing.

python -m bench.large_texts chinese OUTPUT [--megabytes 100]
python -m bench.large_texts english OUTPUT SOURCE [--times 10]
"""

import lzma
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import batched, pairwise
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from bench.common import REPOSITORY, create_parser, run_command

MAX_RARE_WORD_COUNT = 20
# With these, ten times 13M tokens have about 3.8 times the words: Heaps' law with an exponent of 0.58.
SUFFIX_PROBABILITY, SUFFIX_ZIPF_EXPONENT = 0.3, 2.0
# Each window that deduplication compares then has two replaced words, so a corpus keeps nearly all of its text.
REPLACEMENT_INTERVAL, MAX_RANK_SHIFT = 4, 20


def write_chinese_text(path: Path, megabytes: float) -> Path:
    """Generate the text in a subprocess: on Linux a child's peak memory starts at its parent's."""
    run_command(sys.executable, "-m", "bench.large_texts", "chinese", path, "--megabytes", str(megabytes))
    return path


def write_english_text(path: Path, source_path: Path, scale_factor: int) -> Path:
    """Scale up segmented text, plain or .xz. A `scale_factor` of 1 only decompresses it."""
    run_command(sys.executable, "-m", "bench.large_texts", "english", path, source_path, "--times", str(scale_factor))
    return path


def load_demo_settings(corpus_name: str) -> Any:
    from lexmill.model_resolution.config_loader import load_config

    config = load_config(REPOSITORY / "config.yaml")
    return next(corpus for corpus in config.corpora if corpus.name == corpus_name)


def dump_demo_corpus(corpus_name: str) -> dict[str, Any]:
    """Return the corpus's entry for another config, without the keys that name the demo's models."""
    return load_demo_settings(corpus_name).model_dump(
        mode="json", exclude_unset=True, exclude={"models", "model_overrides"}
    )


def open_text(path: Path) -> TextIO:
    """Open a UTF-8 file, plain or .xz."""
    return lzma.open(path, "rt", encoding="utf-8") if path.suffix == ".xz" else path.open(encoding="utf-8")


def read_source(source: Any, is_segmented: bool = False) -> bytes:
    """Return a remote source's documents, one per line. Download it unless it is cached."""
    from lexmill.sources.download import fetch_source
    from lexmill.sources.reading import read_blocks

    return b"".join(read_blocks(fetch_source(source), source, Counter(), is_segmented))


def read_chinese_documents() -> list[str]:
    """Return the distinct documents of the Chinese demo corpus, as raw text."""
    text = b"".join(map(read_source, load_demo_settings("zh").sources))
    return list(dict.fromkeys(filter(None, text.decode().split("\n"))))


class WordReplacer:
    """Makes copies of a text in which every REPLACEMENT_INTERVAL-th word is replaced by another of similar rank."""

    def __init__(self, tokens: Iterable[str]) -> None:
        word_ids: dict[str, int] = {}
        token_ids = np.array([word_ids.setdefault(token, len(word_ids)) for token in tokens])
        counts = np.bincount(token_ids)
        ids_by_rank = np.argsort(-counts, kind="stable")
        self.rare_positions = np.flatnonzero(counts[token_ids] <= MAX_RARE_WORD_COUNT)
        self._words_by_rank = np.array(list(word_ids), object)[ids_by_rank]
        self._ranks = np.argsort(ids_by_rank)[token_ids]

    def generate_copy(self, rng: np.random.Generator) -> np.ndarray:
        ranks = self._ranks.copy()
        replaced_ranks = ranks[rng.integers(REPLACEMENT_INTERVAL) :: REPLACEMENT_INTERVAL]  # A view.
        shifts = rng.integers(1, MAX_RANK_SHIFT + 1, len(replaced_ranks)) * rng.choice([-1, 1], len(replaced_ranks))
        replaced_ranks[:] = abs(replaced_ranks + shifts)
        return self._words_by_rank.take(ranks, mode="clip")


def generate_chinese_lines(documents: list[str], megabytes: float) -> Iterator[str]:
    """Join three random spans of a copy per line. They can meet inside a word, which gives the segmenter new words."""
    import rjieba

    tokens = np.array(rjieba.cut("".join(documents)), object)
    is_word = np.fromiter(map(str.isalnum, tokens), bool)
    replacer, rng, byte_count = WordReplacer(tokens[is_word]), np.random.default_rng(0), 0
    while True:
        tokens[is_word] = replacer.generate_copy(rng)
        text = "".join(tokens)
        offsets = np.cumsum(rng.integers(20, 80, len(text) // 20))
        spans = [text[start:end] for start, end in pairwise(offsets[offsets < len(text)])]
        for indices in batched(rng.permutation(len(spans)), 3, strict=False):
            yield (line := "".join(spans[index] for index in indices) + "\n")
            if (byte_count := byte_count + len(line.encode())) >= megabytes * 1e6:
                return


def generate_english_lines(lines: list[str], scale_factor: int) -> Iterator[str]:
    """Yield `lines`, then copies in which lines swap their second halves and rare words get random suffixes.

    The replaced words also make the n-gram count grow, as it does in new text.
    """
    yield from lines
    if scale_factor == 1:
        return
    replacer = WordReplacer(word for line in lines for word in line.split())
    ends = np.cumsum([len(line.split()) for line in lines])
    starts = np.append(0, ends[:-1])
    middles = (starts + ends) // 2
    rng = np.random.default_rng(0)
    for _ in range(scale_factor - 1):
        new_words, rare_positions = replacer.generate_copy(rng), replacer.rare_positions
        suffixed = rare_positions[rng.random(len(rare_positions)) < SUFFIX_PROBABILITY]
        new_words[suffixed] += np.array(list(map(_make_suffix, rng.zipf(SUFFIX_ZIPF_EXPONENT, len(suffixed)))), object)
        tokens, other = new_words.tolist(), rng.permutation(len(lines))
        for start, middle, other_middle, other_end in np.c_[starts, middles, middles[other], ends[other]].tolist():
            yield " ".join(tokens[start:middle] + tokens[other_middle:other_end]) + "\n"


def _make_suffix(number: int) -> str:
    return "x" + "".join(chr(ord("a") + int(digit)) for digit in str(number))


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("language", choices=["chinese", "english"])
    parser.add_argument("output", type=Path)
    parser.add_argument("source", type=Path, nargs="?")
    parser.add_argument("--megabytes", type=float, default=100)
    parser.add_argument("--times", type=int, default=10)
    arguments = parser.parse_args()
    if arguments.language == "chinese":
        lines = generate_chinese_lines(read_chinese_documents(), arguments.megabytes)
    else:
        with open_text(arguments.source) as source:
            lines = generate_english_lines(list(source), arguments.times)
    with arguments.output.open("w", encoding="utf-8") as output:
        output.writelines(lines)


if __name__ == "__main__":
    main()
