"""An evaluation dataset, with its words normalized by the corpus's tokenizer."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from xxhash import xxh3_64_intdigest

from lexmill.io.files import read_json, write_json
from lexmill.release_format.schemas import StoredMetadata

INDEX_FILE = "sets.json"  # An intermediate file that no release contains, so its keys may follow the field names.


@dataclass(frozen=True, eq=False)
class EvaluationDataset:
    """Row i is the words at tokens[offsets[i]:offsets[i + 1]]: a word pair, an analogy or a text.

    Item i is row i, except that a text pair is rows 2i and 2i + 1. The rows after the last query are its candidates.
    """

    name: str
    task: str
    words: list[str]
    tokens: np.ndarray  # int32 indices into `words`
    offsets: np.ndarray
    keys: np.ndarray  # uint64; an item's key is independent of the other items and of the tokenizer.
    answers: np.ndarray  # A pair's score, or an index into `classes`.
    groups: np.ndarray  # An analogy's or a text pair's two cluster keys; a text's fold; or (query, text) matches.
    classes: list[str] = field(default_factory=list)  # Sections or labels.
    restrict_vocab: int | None = None
    metadata: StoredMetadata = field(default_factory=dict)  # Goes into the release.
    notes: list[str] = field(default_factory=list)  # For the operator.
    fingerprint: str = ""  # Retrieval: a hash of the candidate texts.
    is_holdout: bool = False
    has_ids: bool = False  # Its words then match only in their own case.
    has_verbatim_tokens: bool = False  # The same, but only for the tokens of texts.
    baseline_values: np.ndarray = field(default_factory=lambda: np.zeros(0))  # Baselines x items.

    def __len__(self) -> int:
        return len(self.keys)


def save_datasets(datasets: list[EvaluationDataset], directory: Path) -> None:
    descriptions = []
    directory.mkdir(parents=True, exist_ok=True)
    for dataset in datasets:
        arrays = {name: value for name, value in vars(dataset).items() if isinstance(value, np.ndarray)}
        np.savez(directory / f"{dataset.name}.npz", allow_pickle=False, **arrays)
        descriptions.append({name: value for name, value in vars(dataset).items() if name not in arrays})
    write_json(directory / INDEX_FILE, descriptions)


def load_datasets(directory: Path) -> list[EvaluationDataset]:
    datasets = []
    for description in read_json(directory / INDEX_FILE):
        with np.load(directory / f"{description['name']}.npz") as arrays:
            datasets.append(EvaluationDataset(**description, **arrays))
    return datasets


def hash_strings(parts: Sequence[str]) -> int:
    return xxh3_64_intdigest("\0".join(parts).encode(errors="surrogatepass"))


def compute_item_keys(items: Iterable[Sequence[str]]) -> np.ndarray:
    """Give each duplicate a distinct key: published datasets repeat a few items, and their scores count each."""
    occurrences: Counter[int] = Counter()
    keys = []
    for key in map(hash_strings, items):
        keys.append(key ^ occurrences[key])
        occurrences[key] += 1
    return np.array(keys, np.uint64)
