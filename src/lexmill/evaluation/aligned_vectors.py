"""A model's vectors in the space of the release in use."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from lexmill.io.paths import is_existing_path
from lexmill.vectors.alignment import (
    Transform,
    compute_residual,
    fit_transform,
    load_anchors,
    save_anchors,
    update_anchors,
)
from lexmill.vectors.table import WordTable

TRANSFORM_FILE = "transform.npz"
MAX_ANCHOR_RESIDUAL = 0.9  # Beyond this, the anchors say too little about the vectors, and are replaced.
ROUNDING_TOLERANCE = 1e-4  # Relative to the largest value.


@dataclass(frozen=True)
class AlignedVectors:
    table: WordTable
    transform: Transform | None  # None if the vectors are as trained.
    anchors: WordTable  # What the next release is aligned to.

    @classmethod
    def create(cls, trained: WordTable, previous_directory: Path | None, keeps_anchors: bool = True) -> Self:
        """Align to the anchors in `previous_directory`, and not to its vectors, whose errors would add up."""
        previous = WordTable.load(previous_directory) if previous_directory else None
        if previous_directory and previous is not None and previous.vectors.shape[1] == trained.vectors.shape[1]:
            anchors = load_anchors(previous, previous_directory)
            if transform := _fit_exact_transform(trained, previous):  # The same model keeps the same bytes.
                return cls(replace(trained, vectors=previous.vectors), transform, anchors)
            if transform := fit_transform(trained, anchors if keeps_anchors else previous):
                table = replace(trained, vectors=transform.apply(trained.vectors))
                keeps_anchors &= compute_residual(table, anchors) <= MAX_ANCHOR_RESIDUAL
                return cls(table, transform, update_anchors(anchors if keeps_anchors else None, table))
        return cls(trained, None, update_anchors(None, trained))

    @classmethod
    def load(cls, directory: Path) -> Self:
        table, path = WordTable.load(directory), directory / TRANSFORM_FILE
        return cls(
            table, Transform(**np.load(path)) if is_existing_path(path) else None, load_anchors(table, directory)
        )

    def save(self, directory: Path) -> None:
        self.table.save(directory)
        save_anchors(self.anchors, directory)
        if self.transform:
            np.savez(directory / TRANSFORM_FILE, **vars(self.transform))


def _fit_exact_transform(trained: WordTable, previous: WordTable) -> Transform | None:
    if trained.words != previous.words or not (transform := fit_transform(trained, previous)):
        return None
    error = np.abs(transform.apply(trained.vectors) - previous.vectors).max()
    return transform if error <= ROUNDING_TOLERANCE * np.abs(previous.vectors).max() else None
