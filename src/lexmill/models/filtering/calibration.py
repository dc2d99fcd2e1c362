"""What a language model's directory stores for filtering. It is numbers only."""

from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from lexmill.io.files import read_json, write_json
from lexmill.io.paths import is_existing_path
from lexmill.release_format.file_names import FILTER_COUNTS_FILE, FILTER_FILE, FILTER_PAIRS_FILE

# Of `min_coverage_score`. It is lower for a corpus with many records of a few unknown words, such as identifiers.
COVERAGE_RANGE = (-2.5, -0.5)


class Calibration(NamedTuple):
    counts: np.ndarray  # In training, by the model's ids: each word, all OOV tokens, and the ends of sentences.
    pair_weights: np.ndarray  # Of the PairModel.
    threshold: float | None = None  # The minimum order score. None if too little text was held out.
    min_coverage_score: float = COVERAGE_RANGE[1]
    sample_count: int = 0  # Held-out documents and sentences.
    kept_fraction: float | None = None  # Of those samples.
    shuffled_kept_fraction: float | None = None  # Of copies of them with shuffled words.

    def save(self, directory: Path) -> None:
        fields = self._asdict()
        np.save(directory / FILTER_COUNTS_FILE, fields.pop("counts"))
        np.save(directory / FILTER_PAIRS_FILE, fields.pop("pair_weights"))
        write_json(directory / FILTER_FILE, fields, indent=1)

    @classmethod
    def load(cls, directory: Path) -> Self | None:
        if not is_existing_path(directory / FILTER_FILE):
            return None
        stored = read_json(directory / FILTER_FILE)
        counts, pair_weights = np.load(directory / FILTER_COUNTS_FILE), np.load(directory / FILTER_PAIRS_FILE)
        return cls(counts, pair_weights, *(stored[name] for name in cls._fields[2:]))
