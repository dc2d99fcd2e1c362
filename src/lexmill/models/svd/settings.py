"""The settings of count-based vectors."""

from typing import Literal

from pydantic import Field

from lexmill.config.base import MAX_MEMORY_MB, MAX_SEED, MAX_WORD_COUNT
from lexmill.config.model import ModelSettings


class Settings(ModelSettings):
    """`kind: svd`: word vectors from a truncated SVD of the positive PMI between words and their context words."""

    kind: Literal["svd"] = "svd"
    """The model type."""
    vector_size: int = Field(100, ge=1, le=4096)
    """Dimensions. Those beyond the matrix's rank are zero."""
    window: int = Field(8, ge=1, le=1000)
    """The number of context words on each side. Their weight decreases linearly with distance."""
    sample: float | None = Field(None, ge=0, lt=1)
    """Words above this relative frequency are subsampled. Default: 0 (none) up to 2M tokens, 1e-4 from 10M on."""
    smoothing: float = Field(0.9, gt=0, le=1)
    """Context counts are raised to this power, which keeps rare ones from having the highest PMI."""
    singular_power: float | None = Field(None, ge=0, le=1)
    """Each dimension is scaled by its singular value to this power. Default: from 0.5 at 2M tokens to 0 at 10M."""
    passes: int | None = Field(None, ge=2, le=1000)
    """Passes of the randomized SVD over the matrix. Default: from 12 at 2M tokens to 6 at 10M."""
    center: bool = False
    """Subtract the mean vector."""
    max_contexts: int = Field(50_000, ge=1, le=MAX_WORD_COUNT)
    """The number of most frequent words that are used as contexts. Reduced if `memory_mb` requires it."""
    memory_mb: int = Field(500, ge=50, le=MAX_MEMORY_MB)
    """Working memory, besides the finished vectors and the memory-mapped text. The matrix itself is kept on disk."""
    seed: int = Field(1, ge=0, le=MAX_SEED)
    """Seeds subsampling and the SVD's initial basis."""

    def estimate_training_memory_mb(self, vocabulary_size: int, token_count: int, thread_count: int) -> float:
        # Numba and SciPy, the budget, the vectors and per-word statistics, and the subsampled text's mapped pages.
        return 250 + self.memory_mb + (vocabulary_size * (4 * self.vector_size + 100) + 5 * token_count) / 2**20
