"""A model's vocabulary, and the lookup of raw words and texts in it."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, Self

from lexmill.api.suggestions import suggest_spellings
from lexmill.api.validation import iter_text_batches, validate_texts
from lexmill.errors import LexmillError
from lexmill.release_format.manifest import Manifest
from lexmill.vectors.lookup import WordLookup

if TYPE_CHECKING:
    from lexmill.text.tokenizer import Text, Tokenizer

HAN_CHARACTER = re.compile(r"[\u4e00-\u9fff]")


class UnknownWordError(LexmillError, KeyError):
    """Raised for a word that has no vector."""


class ParentRelease(Protocol):
    """The part of Release that Vocabulary and Vectors depend on."""

    manifest: Manifest

    @property
    def tokenizer(self) -> Tokenizer: ...

    def read_path[Result](self, name: str, reader: Callable[[Path], Result]) -> Result: ...

    def vectors(self, name: str) -> Vocabulary: ...


@dataclass(frozen=True)
class Coverage:
    tokens: int
    token_coverage: float
    words: int  # Distinct tokens.
    word_coverage: float
    misses: list[tuple[str, int]]  # Every OOV word with its count, most frequent first.

    @classmethod
    def from_tokens(cls, tokens: Iterable[str], is_known: Callable[[str], bool]) -> Self:
        counts = Counter(tokens)
        if not counts:
            raise LexmillError("the input contains no words", "pass a text with at least one word")
        misses = [(word, count) for word, count in counts.most_common() if not is_known(word)]
        total, oov_count = counts.total(), sum(count for _, count in misses)
        return cls(total, (total - oov_count) / total, len(counts), (len(counts) - len(misses)) / len(counts), misses)


class Vocabulary(WordLookup):
    """The words of a release, of one of its models, or of an external file, for which `release` is None."""

    def __init__(self, words: list[str], release: ParentRelease | None = None) -> None:
        self.words, self.release = words, release

    def __iter__(self) -> Iterator[str]:
        return iter(self.words)

    def __contains__(self, word: str) -> bool:
        return self.find(word) is not None

    @cached_property
    def language(self) -> str:
        """For an external file, `zh` if over a third of its first words are Chinese, else `en`."""
        if self.release:
            return self.release.manifest["language"]
        sample = self.words[:1000]
        return "zh" if sum(map(bool, map(HAN_CHARACTER.search, sample))) > len(sample) / 3 else "en"

    @cached_property
    def tokenizer(self) -> Tokenizer:
        """For an external file, the language's default tokenizer, without case or script conversion."""
        if self.release:
            return self.release.tokenizer
        from lexmill.config.tokenizer import TokenizerSettings
        from lexmill.text.tokenizer import Tokenizer

        return Tokenizer.create(TokenizerSettings(lowercase=False, simplify=False), self.language)

    @property
    def has_ids(self) -> bool:
        return self.tokenizer.has_ids

    @property
    def has_verbatim_tokens(self) -> bool:
        return self.tokenizer.has_verbatim_tokens

    def find(self, word: str) -> str | None:
        """Return the vocabulary's form of `word`: as given, else normalized like the corpus, else also lowercased."""
        if not isinstance(word, str):
            raise LexmillError(
                f"a word must be a string, not {word!r:.40}", "skip missing values, or convert it with str()"
            )
        if word in self.rows:
            return word
        row = self.find_row(self.normalize_word(word), "exact" if self.has_ids else "lowercase")
        return self.words[row] if row >= 0 else None

    def normalize_word(self, word: str) -> str:
        return self.tokenizer.normalize_word(word)

    def tokenize_many(self, texts: Iterable[Text]) -> list[list[str]]:
        """Tokenize `texts`. A token that is known only in lowercase is lowercased, unless tokens are verbatim."""
        tokenized, rows = self.tokenizer.tokenize_many(validate_texts(texts), self.rows), self.rows
        if self.tokenizer.settings["lowercase"] or self.has_verbatim_tokens:
            return tokenized
        return [
            [word if word in rows or word.lower() not in rows else word.lower() for word in text] for text in tokenized
        ]

    def coverage(self, texts: str | Iterable[Text]) -> Coverage:
        """Measure the fraction of the tokens of `texts` that are in the vocabulary."""
        batches = iter_text_batches([texts] if isinstance(texts, str) else texts)
        tokenized = chain.from_iterable(map(self.tokenize_many, batches))
        return Coverage.from_tokens(chain.from_iterable(tokenized), self.rows.__contains__)

    def create_unknown_word_error(self, word: str, with_hint: bool = True) -> UnknownWordError:
        return UnknownWordError(
            f"{word!r} is not in the vocabulary", self._format_unknown_word_hint(word) if with_hint else ""
        )

    def _format_unknown_word_hint(self, word: str) -> str:
        tokenizer, normalized, hints = self.tokenizer, self.normalize_word(word), []
        if tokenizer.token_filter.is_stop_word(normalized):
            return "it is one of the release's stop words"
        if suggestions := suggest_spellings(normalized, self.words):
            hints.append(f"close spellings: {', '.join(suggestions)}")
        if tokenizer.kind != "function" and len(tokens := self.tokenize_many([word])[0]) > 1:
            hints.append(f"it tokenizes as {' / '.join(tokens[:10])}")
        return ", and ".join(hints) or "try a more frequent word"
