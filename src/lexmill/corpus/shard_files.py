"""A shard on disk: its words, and its documents as ids of those words. Tokens are read in batches."""

from array import array
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from datetime import date
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from lexmill.corpus.windows import select_anchors
from lexmill.io.files import read_json

LENGTH_DTYPE = np.dtype(np.uint16)
DOCUMENT_DTYPE = np.dtype([("hash", np.uint64), ("tokens", np.int32), ("sentences", np.int32)])
METADATA_FILE = "shard.json"
DAYS_FILE = "days.bin"  # With `date_field`: each document's date, as an int32 ordinal.
_DATA_FILES = ("tokens.bin", "lengths.bin", "documents.bin", "words.bin", "anchors.bin", "anchor-counts.bin")
_PUNCTUATION_FILE = "punctuation.bin"

PUNCTUATION_FLAG = 2**30  # Set in the id of a token that dropped punctuation follows.
WORD_ID_MASK = PUNCTUATION_FLAG - 1


class DocumentBatch(NamedTuple):
    """Complete documents. A document without words has a record, but no sentence."""

    tokens: np.ndarray  # int32
    lengths: np.ndarray  # LENGTH_DTYPE, one per sentence
    documents: np.ndarray  # DOCUMENT_DTYPE


def write_batches(batches: Iterable[tuple[DocumentBatch, bytes]], directory: Path) -> None:
    """Write each batch, the space-terminated words that first occur in it, and its anchors."""
    from lexmill.corpus.string_index import HashedStrings  # Imports Numba, which reading a shard does not need.

    word_hashes = array("I")
    with ExitStack() as stack:
        streams = [stack.enter_context((directory / name).open("wb")) for name in _DATA_FILES]
        punctuation_stream = stack.enter_context((directory / _PUNCTUATION_FILE).open("wb"))
        for batch, new_words in batches:
            punctuation_stream.write(_compute_punctuation_keys(batch).data)
            word_hashes.frombytes(HashedStrings(new_words).hashes.astype(np.uint32).tobytes())
            token_hashes = np.asarray(word_hashes).take(batch.tokens & WORD_ID_MASK)
            anchors = select_anchors(token_hashes, batch.lengths, batch.documents["tokens"])
            for stream, values in zip(streams, (*batch, np.frombuffer(new_words, np.uint8), *anchors), strict=True):
                stream.write(values.data)


def _compute_punctuation_keys(batch: DocumentBatch) -> np.ndarray:
    """Return a key for each document's dropped punctuation: its count in the high bits, and a hash of its positions."""
    ends, positions = np.cumsum(batch.documents["tokens"]), np.flatnonzero(batch.tokens >= PUNCTUATION_FLAG)
    bounds = np.append(0, np.searchsorted(positions, ends))
    offsets = (np.repeat(ends, np.diff(bounds)) - positions).astype(np.uint32)
    offsets *= np.uint32(0x9E3779B1)
    offsets *= offsets >> 15 | 1
    return np.diff(np.append(0, np.cumsum(offsets, dtype=np.int64))[bounds] + (bounds << 40))


def decode_strings(data: bytes) -> list[str]:
    """Decode space-terminated UTF-8 strings."""
    return data.decode().split(" ")[:-1]


class Shard:
    def __init__(self, directory: Path) -> None:
        self._directory = directory
        paths = [directory / name for name in _DATA_FILES]
        self._tokens_path, self._lengths_path, self._documents_path, self._words_path = paths[:4]
        self._anchors_path, self._anchor_counts_path = paths[4:]
        # `files` (each one's digest, document counts and skipped members); the counters `skipped`, `read`, `script`,
        # `gold` and `characters_by_day`; and, if `where` matched no record, `rejected_values`.
        self.metadata: dict[str, Any] = read_json(directory / METADATA_FILE)

    def read_word_bytes(self) -> bytes:
        return self._words_path.read_bytes()

    def read_words(self) -> list[str]:
        return decode_strings(self.read_word_bytes())

    def count_words(self, words: Iterable[str], min_date: date | None = None) -> Counter[str]:
        """Count a few words in the documents from `min_date` on, without decoding the other words."""
        data = b" " + self.read_word_bytes()
        positions = {word: data.find(f" {word} ".encode()) for word in words}
        ids = {word: data.count(b" ", 0, position) for word, position in positions.items() if position >= 0}
        counts: Counter[str] = Counter()
        is_expired, start = self.find_expired_documents(min_date), 0
        for tokens, _, documents in self.read_batches(2**18) if ids else ():
            tokens &= WORD_ID_MASK
            if (is_excluded := is_expired[start : (start := start + len(documents))]).any():
                tokens = tokens[np.repeat(~is_excluded, documents["tokens"])]
            counts.update({word: int(np.count_nonzero(tokens == word_id)) for word, word_id in ids.items()})
        return +counts

    def read_documents(self) -> np.ndarray:
        return np.fromfile(self._documents_path, DOCUMENT_DTYPE)

    def read_punctuation_keys(self) -> np.ndarray:
        return np.fromfile(self._directory / _PUNCTUATION_FILE, np.int64)

    def find_expired_documents(self, min_date: date | None) -> np.ndarray:
        """Return whether each document is older than `min_date`."""
        if min_date is None:
            return np.zeros(self._documents_path.stat().st_size // DOCUMENT_DTYPE.itemsize, bool)
        return np.fromfile(self._directory / DAYS_FILE, np.int32) < min_date.toordinal()

    def count_tokens(self) -> int:
        return self._tokens_path.stat().st_size // np.dtype(np.int32).itemsize

    def count_anchors(self) -> int:
        return self._anchors_path.stat().st_size // np.dtype(np.uint64).itemsize

    def read_anchors(self, batch_tokens: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield the anchors' hashes, and their number in each sentence, for `batch_tokens // 8` sentences at a time."""
        with self._anchors_path.open("rb") as anchors_file, self._anchor_counts_path.open("rb") as counts_file:
            while len(anchor_counts := np.fromfile(counts_file, LENGTH_DTYPE, batch_tokens // 8 + 1)):
                yield np.fromfile(anchors_file, np.uint64, anchor_counts.sum()), anchor_counts

    def read_batches(self, batch_tokens: int) -> Iterator[DocumentBatch]:
        """Yield about `batch_tokens` tokens at a time. A memory map's pages would count against the job's memory."""
        documents = self.read_documents()
        token_ends = np.cumsum(documents["tokens"])
        boundaries = np.searchsorted(token_ends, np.arange(batch_tokens, token_ends.max(initial=0), batch_tokens))
        del token_ends
        with self._tokens_path.open("rb") as tokens_file, self._lengths_path.open("rb") as lengths_file:
            for records in np.split(documents, boundaries):
                tokens = np.fromfile(tokens_file, np.int32, records["tokens"].sum())
                lengths = np.fromfile(lengths_file, LENGTH_DTYPE, records["sentences"].sum())
                yield DocumentBatch(tokens, lengths, records)


def sum_counters(shards: list[Shard], key: str) -> Counter[str]:
    return sum((Counter(shard.metadata[key]) for shard in shards), Counter())


def sum_characters_by_date(shards: list[Shard]) -> dict[date, int]:
    counts = {int(day): count for day, count in sum_counters(shards, "characters_by_day").items()}
    return {date.fromordinal(min(max(day, 1), date.max.toordinal())): counts[day] for day in sorted(counts)}
