"""Vector drift and vocabulary changes between two versions of a model."""

import numpy as np

from lexmill.release_format.manifest import ModelDrift, WordList
from lexmill.vectors.alignment import compute_residual, find_shared_rows, solve_procrustes
from lexmill.vectors.search import Index, normalize_rows
from lexmill.vectors.table import WordTable

MAX_COMPARED_WORDS, COMPARED_NEIGHBORS = 2000, 10
MAX_LISTED_WORDS, MAX_LISTED_DRIFTS, LISTED_NEIGHBORS = 50, 15, 5


def subtract_vocabulary(words: list[str], excluded_words: set[str]) -> WordList:
    """Summarize the `words`, given in descending frequency, that are not in `excluded_words`."""
    difference = [word for word in words if word not in excluded_words]
    return {"count": len(difference), "commonest": difference[:MAX_LISTED_WORDS]}


def compute_model_drift(new: WordTable, old: WordTable) -> ModelDrift | None:
    """Measure drift on the most frequent words that are well trained in both; None if too few to have neighbors."""
    new_rows, old_rows, well_trained_count = find_shared_rows(new, old)
    word_count = min(well_trained_count, MAX_COMPARED_WORDS)
    if word_count <= COMPARED_NEIGHBORS + 1:
        return None
    new_vectors = _subtract_mean_direction(new.vectors[new_rows[:word_count]])
    old_vectors = _subtract_mean_direction(old.vectors[old_rows[:word_count]])
    new_neighbors = Index(new_vectors).find_neighbors(np.arange(word_count), COMPARED_NEIGHBORS).rows
    old_neighbors = Index(old_vectors).find_neighbors(np.arange(word_count), COMPARED_NEIGHBORS).rows
    overlaps = (new_neighbors[:, :, None] == old_neighbors[:, None, :]).any(axis=2).mean(axis=1)
    cosines = residual = None
    if new_vectors.shape == old_vectors.shape:
        aligned_vectors = new_vectors @ solve_procrustes(new_vectors, old_vectors)
        cosines = np.einsum("wd,wd->w", aligned_vectors, old_vectors).clip(-1, 1)
        residual = round(compute_residual(new, old), 4)
    indices = np.argsort(overlaps if cosines is None else cosines, kind="stable")[:MAX_LISTED_DRIFTS]
    # Only words that `new` has, since its manifest must not reveal one that was erased.
    old_lists = _list_neighbors(old.select_rows(old_rows.tolist()), indices)
    new_lists = _list_neighbors(new, new_rows[indices])
    return {
        "n": word_count,
        "centred_cosine": None if cosines is None else round(float(cosines.mean()), 4),
        "neighbour_overlap": round(float(overlaps.mean()), 4),
        "residual": residual,
        "moved_most": [
            {
                "word": new.words[new_rows[index]],
                "cosine": None if cosines is None else round(float(cosines[index]), 4),
                "overlap": round(float(overlaps[index]), 4),
                "old_neighbours": old_list,
                "new_neighbours": new_list,
            }
            for index, old_list, new_list in zip(indices, old_lists, new_lists, strict=True)
        ],
    }


def _subtract_mean_direction(vectors: np.ndarray) -> np.ndarray:
    """Remove the direction that all of a model's vectors share, which makes cosines high for any two models."""
    unit_vectors = normalize_rows(vectors)
    return normalize_rows(unit_vectors - unit_vectors.mean(axis=0))


def _list_neighbors(table: WordTable, rows: np.ndarray) -> list[list[str]]:
    neighbors = Index(table.vectors).find_neighbors(rows, LISTED_NEIGHBORS)
    return [[table.words[row] for row in neighbor_rows] for neighbor_rows in neighbors.rows]
