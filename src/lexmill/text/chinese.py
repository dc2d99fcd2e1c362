"""Pre-tokenize Chinese and mixed text as jieba does, without splitting user entries, URLs, emoji or other scripts."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property

import regex

from lexmill.release_format.schemas import StoredSettings
from lexmill.text.engines import SplitFunction, create_engine, load_default_engine
from lexmill.text.entry_finder import EntryFinder
from lexmill.text.patterns import PROTECTED_PREFIX, SENTENCE_END, compile_pattern, insert_sentence_ends, join_words
from lexmill.text.rules import TokenizerRules
from lexmill.text.scanning import CharacterScanner

# Segments end where jieba would split anyway. Short ones fit in the CPU's cache, and bound jieba's quadratic case.
_SEGMENT = re.compile(r"(?!\Z).{0,1999}(?:[^\u4e00-\u9fd5a-zA-Z0-9+#&._%\-]|\Z)|.{2000}", re.DOTALL)
_SENTENCE_END_AFTER_PERIOD = re.compile(rf"{SENTENCE_END}(?<=\.{SENTENCE_END})(?=[\u4e00-\u9fd5])")
# rjieba does not split runs such as 24-26. jieba splits them by this pattern, unless its dictionary has them.
_ALPHANUMERIC_RUN = re.compile(r"([a-zA-Z0-9]+(?:\.\d+)?%?)")
_ASCII_DICTIONARY_WORDS = frozenset({"AT&T", "c#", "C#", "c++", "C++"})
_NON_CHINESE_RUN = regex.compile(r"[^\u4e00-\u9fd5\s]*")
_NON_CHINESE_RUN_REVERSED = regex.compile(_NON_CHINESE_RUN.pattern, regex.REVERSE)


class ChinesePreTokenizer:
    def __init__(self, settings: StoredSettings, rules: TokenizerRules, entries: Sequence[str]) -> None:
        self._engine_name, self._keep_punctuation, self._rules = settings["engine"], settings["keep_punctuation"], rules
        self._entry_finder = EntryFinder(entries, settings["lowercase"]) if entries else None
        self._prefilter = CharacterScanner(re.compile, *rules["protected_prefilter"])

    def pre_tokenize(self, text: str) -> Iterator[list[str]]:
        """Yield batches of words, punctuation and whitespace. Each sentence end and document end is a pre-token."""
        text = text.replace(PROTECTED_PREFIX, " ").replace(SENTENCE_END, f" {SENTENCE_END}")
        atomic_spans = (match.span() for match in self._find_protected_spans(text) if match["atomic"])
        for index, chunk in enumerate(self._entry_finder.split(text, atomic_spans) if self._entry_finder else [text]):
            if index % 2:
                yield [PROTECTED_PREFIX + join_words(chunk.split())]
            elif chunk:
                if not self._keep_punctuation:  # The regex and jieba then skip the most frequent sentence end.
                    chunk = chunk.replace("。", SENTENCE_END)
                chunk, position = insert_sentence_ends(chunk, self._rules["sentence_end_pattern"]), 0
                for match in self._find_protected_spans(chunk):
                    yield from self._run_engine(chunk[position : match.start()])
                    yield [PROTECTED_PREFIX + match[0]]
                    position = match.end()
                yield from self._run_engine(chunk[position:])

    @cached_property
    def _split_words(self) -> SplitFunction:
        frequencies = self._rules.get("word_frequencies")
        return create_engine(self._engine_name, frequencies) if frequencies else load_default_engine(self._engine_name)

    def _run_engine(self, text: str) -> Iterator[list[str]]:
        """Yield each segment's words. A period affects how jieba splits the ideographs after it, so it is repeated."""
        first_chunk, *other_chunks = _SENTENCE_END_AFTER_PERIOD.split(text)
        yield from map(self._split_words, _SEGMENT.findall(first_chunk))
        for chunk in other_chunks:
            batches = map(self._split_words, _SEGMENT.findall(f".{chunk}"))
            yield [SENTENCE_END, *next(batches)[1:]]
            yield from batches

    def _find_protected_spans(self, text: str) -> Iterator[regex.Match]:
        """Match `protected_pattern`, which is slow, only against the runs of `text` that pass the prefilter."""
        search, end = self._prefilter.create_searcher(text), 0
        while candidate := search(end):
            start = _NON_CHINESE_RUN_REVERSED.match(text, end, candidate.start()).start()
            end = _NON_CHINESE_RUN.match(text, candidate.end()).end()
            yield from compile_pattern(self._rules["protected_pattern"]).finditer(text, start, end)


def split_pre_token(pre_token: str) -> list[str]:
    if pre_token.isascii() and pre_token not in _ASCII_DICTIONARY_WORDS:
        pre_token = " ".join(_ALPHANUMERIC_RUN.split(pre_token))
    return pre_token.split()
