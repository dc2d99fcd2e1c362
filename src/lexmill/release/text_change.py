"""Count the text that a candidate has gained and lost since the previous release."""

from pathlib import Path

import numpy as np

from lexmill.corpus.document_sample import MAX_SAMPLE_SIZE, SAMPLE_FILE, restrict_to_shared_range
from lexmill.release.candidate import Candidate
from lexmill.release.comparison_result import CorpusChange
from lexmill.release.store import ReleaseStore
from lexmill.release_format.manifest import TextChange, read_manifest

HASH_COUNT = 2**32


def compute_text_change(candidate: Candidate, previous: Path, corpus_change: CorpusChange) -> TextChange:
    change = TextChange(old_token_count=corpus_change.old_token_count, new_token_count=corpus_change.new_token_count)
    if candidate.provenance["tokenizer_key"] != read_manifest(previous)["tokenizer_key"]:
        return change  # A document's hash is that of its tokens.
    try:
        old_sample = np.load(ReleaseStore(previous.parent).get_sample_path(previous.name))
    except OSError, ValueError, EOFError:  # An imported or a copied release has no sample.
        return change
    added_count, removed_count, is_estimate = count_changed_documents(
        old_sample, np.load(candidate.corpus.directory / SAMPLE_FILE)
    )
    change["added_document_count"], change["removed_document_count"] = added_count, removed_count
    change["is_estimate"] = is_estimate
    return change


def count_changed_documents(old_sample: np.ndarray, new_sample: np.ndarray) -> tuple[int, int, bool]:
    """Return the numbers of distinct documents added and removed, and whether they are extrapolated."""
    old_hashes, new_hashes = (sample["hash"] for sample in restrict_to_shared_range(old_sample, new_sample))
    is_estimate = max(len(old_sample), len(new_sample)) > MAX_SAMPLE_SIZE
    scale = HASH_COUNT / (int(np.union1d(old_hashes, new_hashes)[-1]) + 1) if is_estimate else 1
    added_hashes, removed_hashes = np.setdiff1d(new_hashes, old_hashes), np.setdiff1d(old_hashes, new_hashes)
    return round(len(added_hashes) * scale), round(len(removed_hashes) * scale), is_estimate
