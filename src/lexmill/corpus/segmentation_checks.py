"""Check that the tokenizer matches the text's script."""

import re
from collections import Counter

import numpy as np

from lexmill.config.tokenizer import TokenizerSettings
from lexmill.corpus.shard_files import WORD_ID_MASK, Shard, sum_counters
from lexmill.errors import LexmillError

SCRIPT_SAMPLE_BYTES = 2**14  # Per file.
MAX_IDEOGRAPH_FRACTION = 0.3  # Of the characters. A source or a document with more is Chinese.
MAX_CHINESE_TOKEN_FRACTION = 0.1  # Of a source's tokens, if each ideograph of its Chinese documents is one token.
SPACE_SPLITTING_KINDS = ("words", "whitespace")  # Only these are checked against the text's script.
_BATCH_TOKENS = 2**18
_IDEOGRAPHS = re.compile("[\u4e00-\u9fff]+")
_IDEOGRAPH_LEAD_BYTES = range(0xE4, 0xEA)  # In UTF-8.


def count_script_statistics(block: bytes) -> Counter[str]:
    text = block[:SCRIPT_SAMPLE_BYTES].decode(errors="ignore")  # The sample may end inside a character.
    words = text.split()
    chinese_words = [] if text.isascii() else [word for word in words if _IDEOGRAPHS.search(word)]
    return Counter(
        characters=sum(map(len, words)),
        ideographs=_count_ideographs("".join(chinese_words)),
        words=len(words),
        chinese_words=len(chinese_words),
        lines=sum(map(bool, text.splitlines())),
    )


def validate_tokenizer_kind(shards: list[Shard], settings: TokenizerSettings, kind: str | None, location: str) -> None:
    """Reject Chinese that `kind` would tokenize into lines or, unless `settings.kind` requests it, into characters."""
    if kind not in SPACE_SPLITTING_KINDS or settings.kind == "words":
        return
    counts = sum_counters(shards, "script")
    if counts["ideographs"] <= MAX_IDEOGRAPH_FRACTION * counts["characters"]:
        counts = _count_chinese_documents(shards)
        if counts["ideographs"] <= MAX_CHINESE_TOKEN_FRACTION * (counts["ideographs"] + counts["other_tokens"]):
            return
    if kind == "words":
        problem = f"{location} is Chinese, which tokenizer `words` splits into single characters"
        raise LexmillError(problem, "set `language: zh`")
    word_length = counts["ideographs"] / counts["chinese_words"]  # Chinese words average under two characters.
    if word_length > 4 or (word_length > 2 and counts["words"] < 1.5 * counts["lines"]):
        problem = f"{location} is Chinese without spaces between words, which tokenizer `whitespace` cannot segment"
        raise LexmillError(problem, "set `tokenizer: {kind: jieba}`")


def _count_ideographs(text: str) -> int:
    return sum(map(len, _IDEOGRAPHS.findall(text)))


def _count_chinese_documents(shards: list[Shard]) -> Counter[str]:
    """Return the script statistics of the documents that are Chinese, and the `other_tokens` of the rest."""
    counts: Counter[str] = Counter()
    for shard in shards:
        counts["other_tokens"] += shard.count_tokens()
        if not any(map(shard.read_word_bytes().__contains__, _IDEOGRAPH_LEAD_BYTES)):
            continue
        words = shard.read_words()
        ideograph_counts = np.array([0 if word.isascii() else _count_ideographs(word) for word in words], np.int32)
        word_lengths = np.fromiter(map(len, words), np.int32, len(words))
        for tokens, _, documents in shard.read_batches(_BATCH_TOKENS):
            tokens, documents = tokens & WORD_ID_MASK, documents[documents["tokens"] > 0]
            if not (token_ideographs := ideograph_counts.take(tokens)).any():
                continue
            ideographs, chinese_words, characters = (
                np.add.reduceat(values, np.cumsum(documents["tokens"]) - documents["tokens"])
                for values in (token_ideographs, token_ideographs > 0, word_lengths.take(tokens))
            )
            is_chinese = ideographs > MAX_IDEOGRAPH_FRACTION * characters
            token_count = int(documents["tokens"][is_chinese].sum())
            counts.update(
                ideographs=int(ideographs[is_chinese].sum()),
                chinese_words=int(chinese_words[is_chinese].sum()),
                lines=int(documents["sentences"][is_chinese].sum()),
                words=token_count,
                other_tokens=-token_count,
            )
    return counts
