"""Compare a candidate's corpus with an earlier release's."""

from pathlib import Path

import numpy as np

from lexmill.corpus.store import Corpus
from lexmill.io.files import read_json
from lexmill.io.paths import is_existing_path
from lexmill.release.comparison_result import CorpusChange
from lexmill.release.rolling_window import compare_windows
from lexmill.release_format.file_names import WORD_COUNTS_FILE, WORDS_FILE
from lexmill.release_format.manifest import Manifest, Provenance
from lexmill.text.patterns import ENTITY_TYPES_BY_PLACEHOLDER

FILTER_KEYS = ("min_count", "max_vocabulary_size", "deduplicate", "holdout")
MIN_KEPT_FRACTION = 0.95
MAX_MASKED_PER_DOCUMENT = 0.1
# Spam is made of ordinary words. One whose relative frequency grows by this factor counts as new.
SURGE_FACTOR = 10


def compute_corpus_change(
    corpus: Corpus, new: Provenance, directory: Path, old: Manifest, is_previous: bool = True
) -> CorpusChange:
    token_count, old_token_count = (
        summary["splits"]["train"]["tokens"] for summary in (corpus.summary, old["summary"])
    )
    old_rows = {word: row for row, word in enumerate(read_json(directory / WORDS_FILE))}
    rows = np.array([old_rows.get(word, -1) for word in corpus.words])
    is_known = rows >= 0
    shared_word_count = int(is_known.sum())
    if is_existing_path(directory / WORD_COUNTS_FILE):  # Format 1 has none.
        old_counts = np.load(directory / WORD_COUNTS_FILE)[rows]
        is_known &= corpus.counts / token_count <= SURGE_FACTOR * old_counts / old_token_count
    has_same_filters = all(new["settings"].get(key) == old["settings"].get(key) for key in FILTER_KEYS)
    is_retokenized = new["tokenizer_key"] != old["tokenizer_key"] and has_same_filters
    if is_retokenized:  # Masking may be new.
        is_known |= [word in ENTITY_TYPES_BY_PLACEHOLDER for word in corpus.words]
    sizes, old_sizes = _get_file_sizes(new), _get_file_sizes(old)
    has_kept_bytes = sum(sizes.values()) >= MIN_KEPT_FRACTION * sum(old_sizes.values())
    return CorpusChange(
        old_token_count=old_token_count,
        new_token_count=token_count,
        old_word_count=len(old_rows),
        removed_word_count=len(old_rows) - shared_word_count,
        oov_token_count=token_count - int(corpus.counts[is_known].sum()),
        expected_oov_rate=old["summary"].get("expected_unknown_share", 0),
        is_only_retokenized=is_retokenized and sizes == old_sizes,
        is_retokenized_without_loss=is_retokenized and has_kept_bytes,
        window=compare_windows(corpus, new, directory, old, is_previous) if has_same_filters else None,
    )


def is_text_rewritten(corpus: Corpus, new: Provenance, old: Manifest) -> bool:
    """Return whether masking or new readers changed many of a format 1 release's documents, and so their splits."""
    if old["format_version"] != 1:
        return False
    summary = corpus.summary
    byte_ratio = sum(_get_file_sizes(new).values()) / max(sum(_get_file_sizes(old).values()), 1)
    return (
        sum(summary["masked"].values()) > MAX_MASKED_PER_DOCUMENT * summary["documents"]
        or summary["tokens"] + summary["repeated_tokens"] < MIN_KEPT_FRACTION * byte_ratio * old["summary"]["tokens"]
    )


def _get_file_sizes(provenance: Provenance) -> dict[str, int]:
    return {file["sha256"]: file["bytes"] for source in provenance["sources"] for file in source["files"]}
