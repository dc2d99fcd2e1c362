"""The tokenizer that encodes a corpus, is stored in its release, and tokenizes consumers' text identically.

Text is first split into pre-tokens: at spaces, by jieba, or by the user's function. A pre-token's tokens depend on that
pre-token alone, so each distinct one is tokenized once, here and in the corpus encoder.
"""

from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, filterfalse
from pathlib import Path
from typing import TYPE_CHECKING, Any, NotRequired, Self

from lexmill.config.tokenizer_kinds import VERBATIM_KINDS
from lexmill.errors import LexmillError
from lexmill.io.files import read_json, write_json
from lexmill.release_format.file_names import TOKENIZER_FILE
from lexmill.release_format.schemas import StoredSettings, TokenizerFile
from lexmill.text import patterns
from lexmill.text.patterns import DOCUMENT_END, MAX_TOKEN_CHARACTERS, SENTENCE_BOUNDARY_TOKENS, UNKNOWN
from lexmill.text.pre_tokenizer import PreTokenizer
from lexmill.text.preprocess import Preprocessor
from lexmill.text.rules import apply_default_rules
from lexmill.text.samples import FUNCTION_SAMPLE_TEXTS, SAMPLE_TEXTS, Sample, verify_samples
from lexmill.text.segmented_text import reject_unsegmented_texts
from lexmill.text.sentences import split_sentences
from lexmill.text.token_filter import TokenFilter
from lexmill.text.tokenizer_function import LazyFunction, TokenizerFunction, TokenizerFunctionError

if TYPE_CHECKING:  # Consumers need not import pydantic, which is slow.
    from lexmill.config.tokenizer import TokenizerSettings

type Text = str | Sequence[str]  # Raw text, or its tokens.

MAX_CACHED_PRE_TOKENS = 300_000


class _StoredTokenizer(TokenizerFile):
    samples: NotRequired[list[Sample]]


class Tokenizer:
    """Thread-safe and picklable, if its function is."""

    def __init__(
        self,
        settings: StoredSettings,
        dictionary_entries: Iterable[str] = (),
        phrases: Iterable[Iterable[str]] = (),
        function: TokenizerFunction | None = None,
    ) -> None:
        self.settings = settings  # The TokenizerSettings that determine tokens, with defaults resolved, and `rules`.
        self._rules = rules = apply_default_rules(settings.get("rules", {}))
        self.kind: str = settings["kind"]
        self.dictionary_entries, self.function = sorted(set(dictionary_entries)), function
        self._preprocessor = Preprocessor(settings, rules)
        self._pre_tokenizer = PreTokenizer(settings, rules, self._preprocessor, self.dictionary_entries, function)
        self.token_filter = TokenFilter(settings, rules, self._preprocessor.contains_blocked_word)
        joined_pairs = {pair: patterns.join_words(pair) for pair in map(tuple, phrases) if self._is_valid_phrase(pair)}
        self.phrases = {pair: self.token_filter.replacements.get(word, word) for pair, word in joined_pairs.items()}
        self._unverified_samples: list[Sample] = []
        self._pre_token_cache = _TokenCache(self.tokenize_pre_token)
        self._input_token_cache = _TokenCache(self._convert_input_token)

    @classmethod
    def create(cls, settings: TokenizerSettings, language: str) -> Self:
        from lexmill.text.creation import create_stored_settings

        function = LazyFunction(settings.function) if settings.function else None
        return cls(*create_stored_settings(settings, language), function=function)

    @classmethod
    def load(cls, directory: Path, function: TokenizerFunction | None = None) -> Self:
        """Load a stored tokenizer and verify its samples: now, or when jieba is first needed, since it loads slowly."""
        stored: _StoredTokenizer = read_json(directory / TOKENIZER_FILE)
        tokenizer = cls(stored["settings"], stored["entries"], stored["phrases"], function)
        tokenizer._unverified_samples = stored.get("samples", [])
        if function is not None and tokenizer.kind != "function":
            raise LexmillError(f"the release has `kind: {tokenizer.kind}`, which takes no function", "omit `tokenizer`")
        if function is not None or tokenizer.kind not in ("jieba", "function"):
            tokenizer._verify_samples()
        return tokenizer

    def copy_with_phrases(self, phrases: Iterable[Iterable[str]]) -> Self:
        return type(self)(self.settings, self.dictionary_entries, phrases, self.function)

    def save(self, directory: Path) -> None:
        stored = _StoredTokenizer(
            settings=self.settings,
            entries=self.dictionary_entries,
            phrases=[list(pair) for pair in sorted(self.phrases)],
            samples=list(self._iter_samples()),
        )
        write_json(directory / TOKENIZER_FILE, stored)

    def __reduce__(self) -> tuple[Any, ...]:
        arguments = (self.settings, self.dictionary_entries, list(self.phrases), self.function)
        return type(self), arguments, {"_unverified_samples": self._unverified_samples}

    @property
    def has_ids(self) -> bool:
        return self.kind == "ids"

    @property
    def has_verbatim_tokens(self) -> bool:
        return self.kind in VERBATIM_KINDS

    def tokenize(self, text: Text) -> list[str]:
        return self.tokenize_many([text])[0]

    def tokenize_many(self, texts: Iterable[Text], vocabulary: Container[str] = ()) -> list[list[str]]:
        """In a list of tokens, those in `vocabulary` are unchanged. The others are normalized, but never split."""
        if self.phrases:
            return [list(chain.from_iterable(text)) for text in self.tokenize_sentences_many(texts, vocabulary)]
        return list(map(str.split, self._tokenize_to_strings(texts, vocabulary)))

    def tokenize_sentences(self, text: Text) -> list[list[str]]:
        """Return each sentence's tokens. A line break also ends a sentence, and no sentence is empty."""
        return self.tokenize_sentences_many([text])[0]

    def tokenize_sentences_many(self, texts: Iterable[Text], vocabulary: Container[str] = ()) -> list[list[list[str]]]:
        return list(map(self._split_sentences, self._tokenize_to_strings(texts, vocabulary)))

    def normalize_word(self, word: str) -> str:
        """Return the form of this word or phrase that a vocabulary would contain."""
        word = self._preprocessor.normalize_word(word)
        return self.token_filter.replacements.get(word, word)

    def normalize_text(self, text: str) -> str:
        """Normalize all but case, which pre-tokenization needs: jieba's dictionary has `T恤` but not `t恤`."""
        return self._preprocessor.normalize_text(text)

    def preprocess_text(self, text: str) -> str:
        """Return `text` normalized and masked, with `<unk>` for blocked words. It is neither split nor lowercased."""
        return self._preprocessor.preprocess_text(text)

    def contains_personal_data(self, text: str) -> bool:
        """Return whether masking or the blocklist would replace any of `text`."""
        return self._preprocessor.contains_personal_data(self.normalize_text(text))

    def validate_segmentation(self, tokenized_texts: Iterable[list[str]], vocabulary: Container[str]) -> None:
        """Raise an error if `kind` is `whitespace`, and a text is Chinese that the caller has not segmented."""
        if self.kind == "whitespace":
            reject_unsegmented_texts(tokenized_texts, vocabulary)

    def pre_tokenize_bytes(self, lines: bytes) -> bytes:
        """Split UTF-8 documents, one per line, into space-terminated pre-tokens. A newline is a pre-token."""
        self._verify_samples()
        return self._pre_tokenizer.split_bytes(lines)

    def tokenize_pre_token(self, pre_token: str) -> str:
        """Return its tokens and delimiters (of sentences, documents and punctuation), separated by spaces."""
        if pre_token.isalnum() and (pre_token.isascii() or self.kind in ("jieba", "function")):
            if len(pre_token) <= MAX_TOKEN_CHARACTERS and not self.token_filter.has_word_rules:
                return pre_token.lower() if self.settings["lowercase"] else pre_token
            return self.token_filter.filter_token(pre_token)
        if pre_token == DOCUMENT_END:
            return pre_token
        is_protected = self._pre_tokenizer.is_protected(pre_token)
        words = pre_token.split() if is_protected else self._pre_tokenizer.split_pre_token(pre_token)
        tokens = [self.token_filter.filter_token(word, is_protected) for word in words]
        return " ".join([token for token in tokens if token not in SENTENCE_BOUNDARY_TOKENS])

    def _convert_input_token(self, token: str) -> str:
        """Normalize, mask and filter a token that the caller passes in a list, without splitting it."""
        if self.contains_personal_data(token):
            words = self.preprocess_text(token).split()
            token = words[0] if len(words) == 1 else UNKNOWN
        word = self._preprocessor.normalize_word(token)
        return self.token_filter.filter_token(word) if word not in ("", *SENTENCE_BOUNDARY_TOKENS) else ""

    def _is_valid_phrase(self, pair: tuple[str, ...]) -> bool:
        """A placeholder stays a token of its own. Dropped punctuation can leave a blocked name's words adjacent."""
        has_placeholder = "masking" in self._rules and not patterns.ENTITY_TYPES_BY_PLACEHOLDER.keys().isdisjoint(pair)
        is_stop_word = self.token_filter.stop_words and self.token_filter.is_stop_word(patterns.join_words(pair))
        return not (has_placeholder or is_stop_word or self._preprocessor.contains_blocked_word(" ".join(pair)))

    def _tokenize_to_strings(self, texts: Iterable[Text], vocabulary: Container[str]) -> list[str]:
        """Return one string per text: its tokens and delimiters, separated by spaces."""
        if isinstance(texts, str):
            raise TypeError("`texts` must be an iterable of strings, not one string")
        texts = list(texts)
        if raw_texts := [text for text in texts if isinstance(text, str)]:
            self._verify_samples()
            raw_texts = self._tokenize_lines(patterns.join_documents(raw_texts))
        tokenized = iter(raw_texts)
        return [next(tokenized) if isinstance(text, str) else self._join_tokens(text, vocabulary) for text in texts]

    def _join_tokens(self, tokens: Iterable[str], vocabulary: Container[str]) -> str:
        """The caller chose the tokens, so the delimiter between them is one that no phrase spans."""
        converted = [token if token in vocabulary else self._input_token_cache[token] for token in tokens]
        return patterns.PUNCTUATION_DELIMITER.join(converted)

    def _iter_samples(self) -> Iterator[Sample]:
        texts = SAMPLE_TEXTS + FUNCTION_SAMPLE_TEXTS if self.kind == "function" else SAMPLE_TEXTS
        for text in filterfalse(self._preprocessor.contains_blocked_word, texts):
            with suppress(TokenizerFunctionError):  # A function need only accept text like its corpus's.
                yield Sample(text=text, sentences=self.tokenize_sentences(text))

    def _verify_samples(self) -> None:
        if samples := self._unverified_samples:
            tokenized = self._tokenize_lines(patterns.join_documents(sample["text"] for sample in samples))
            verify_samples(samples, map(self._split_sentences, tokenized), self.settings.get("function"))
            self._unverified_samples = []

    def _tokenize_lines(self, lines: str) -> list[str]:
        pre_tokens = self._pre_tokenizer.split_lines(lines)
        return " ".join(map(self._pre_token_cache.__getitem__, pre_tokens)).split(DOCUMENT_END)[:-1]

    def _split_sentences(self, tokenized_text: str) -> list[list[str]]:
        return split_sentences(tokenized_text, self.phrases, self._rules.get("phrases_stop_at_punctuation", False))


class _TokenCache(dict[str, str]):
    """Maps a pre-token to its tokens. A dict lookup has much less overhead per token than `lru_cache`."""

    def __init__(self, tokenize_pre_token: Callable[[str], str]) -> None:
        self._tokenize_pre_token = tokenize_pre_token

    def __missing__(self, pre_token: str) -> str:
        tokens = self._tokenize_pre_token(pre_token)
        if len(self) >= MAX_CACHED_PRE_TOKENS:
            self.clear()
        if len(pre_token) <= MAX_TOKEN_CHARACTERS:
            self[pre_token] = tokens
        return tokens
