"""Split text into pre-tokens, and a pre-token into words, as the tokenizer's `kind` requires."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from lexmill.release_format.schemas import StoredSettings
from lexmill.text import chinese, patterns, tokenizer_function
from lexmill.text.entry_joiner import EntryJoiner
from lexmill.text.patterns import DOCUMENT_END, SENTENCE_END
from lexmill.text.preprocess import Preprocessor
from lexmill.text.rules import TokenizerRules
from lexmill.text.tokenizer_function import FunctionPreTokenizer, TokenizerFunction


class PreTokenizer:
    """The input is one document per line. In the output, a newline is a pre-token."""

    def __init__(
        self,
        settings: StoredSettings,
        rules: TokenizerRules,
        preprocessor: Preprocessor,
        entries: Sequence[str],
        function: TokenizerFunction | None,
    ) -> None:
        self._kind, self._rules, self._preprocessor = settings["kind"], rules, preprocessor
        self._chinese = chinese.ChinesePreTokenizer(settings, rules, entries)
        self._function = FunctionPreTokenizer(settings.get("function", ""), function, "masking" in rules)
        self._entry_joiner = None
        if entries and self._kind != "jieba":
            self._entry_joiner = EntryJoiner(entries, rules["token_pattern"] if self._kind == "words" else None)

    def split_lines(self, lines: str) -> Iterable[str]:
        if self._kind == "jieba":
            return chain.from_iterable(self._split_chinese(lines))
        if self._kind == "function":
            return self._function.pre_tokenize(lines, self._preprocessor.preprocess_text).split(" ")
        return self._apply_context_rules(lines).replace(DOCUMENT_END, f" {DOCUMENT_END} ").split(" ")

    def split_bytes(self, lines: bytes) -> bytes:
        """As `split_lines`, from UTF-8 to space-terminated pre-tokens."""
        if self._kind == "jieba":
            return " ".join(map(" ".join, self._split_chinese(lines.decode()))).encode() + b" "
        if self._kind == "function":
            pre_tokens = self._function.pre_tokenize(lines.decode(), self._preprocessor.preprocess_text)
            return pre_tokens.encode(errors="ignore")
        return self._apply_context_rules(lines.decode()).encode().replace(b"\n", b" \n ")

    def count_words(self, text: str) -> int:
        """Count the words and punctuation marks of one line."""
        pre_tokens = self.split_lines(text + DOCUMENT_END)
        word_lists = ([item] if self.is_protected(item) else self.split_pre_token(item) for item in pre_tokens)
        return sum(not word.isspace() for word in chain.from_iterable(word_lists))

    def is_protected(self, pre_token: str) -> bool:
        return pre_token.startswith(patterns.PROTECTED_PREFIX) and bool(self._kind == "jieba" or self._entry_joiner)

    def split_pre_token(self, pre_token: str) -> list[str]:
        """Return its words, punctuation and sentence ends."""
        if self._kind == "jieba":
            return [pre_token] if pre_token == SENTENCE_END else chinese.split_pre_token(pre_token)
        if self._kind == "function":
            return tokenizer_function.split_pre_token(pre_token)
        text = self._preprocessor.normalize_text(pre_token)
        if self._kind == "ids":
            return text.split()
        if self._kind == "words":
            text = patterns.insert_sentence_ends(text, self._rules["sentence_end_pattern"])
            return patterns.compile_pattern(self._rules["token_pattern"]).findall(text)
        return [word for line in text.split(SENTENCE_END) for word in (SENTENCE_END, *line.split())][1:]

    def _apply_context_rules(self, lines: str) -> str:
        if self._entry_joiner:
            return self._entry_joiner.join_entries(self._preprocessor.preprocess_text(lines))
        return self._preprocessor.apply_context_rules(lines)

    def _split_chinese(self, lines: str) -> Iterator[list[str]]:
        return self._chinese.pre_tokenize(self._preprocessor.preprocess_text(lines))
