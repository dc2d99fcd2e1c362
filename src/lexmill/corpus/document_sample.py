"""A sample of a corpus's documents, by hash. Two samples show which documents an edit of a file added or removed."""

import numpy as np

SAMPLE_FILE = "document-sample.npy"
MAX_SAMPLE_SIZE = 100_000
# `file` is an index into the files of all sources, in the manifest's order.
SAMPLE_DTYPE = np.dtype([("hash", "<u4"), ("file", "<u4")])


def sample_documents(hashes: np.ndarray, file_sizes: np.ndarray, is_included: np.ndarray | None = None) -> np.ndarray:
    """Keep the lowest hashes, so that any two samples agree below the lower of their limits (bottom-k sampling)."""
    short_hashes = hashes.astype(np.uint32)  # The low bits: the high ones decide the split.
    is_included = np.ones(len(hashes), bool) if is_included is None else is_included
    included = short_hashes[is_included]
    limit = np.partition(included, MAX_SAMPLE_SIZE)[MAX_SAMPLE_SIZE] if len(included) > MAX_SAMPLE_SIZE else 2**32 - 1
    indices = np.flatnonzero((short_hashes <= limit) & is_included)
    sample = np.empty(len(indices), SAMPLE_DTYPE)
    sample["hash"], sample["file"] = short_hashes[indices], np.searchsorted(np.cumsum(file_sizes), indices, "right")
    return sample


def restrict_to_shared_range(*samples: np.ndarray) -> list[np.ndarray]:
    limit = min((sample["hash"].max() for sample in samples if len(sample) > MAX_SAMPLE_SIZE), default=2**32 - 1)
    return [sample[sample["hash"] <= limit] for sample in samples]
