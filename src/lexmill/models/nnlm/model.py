"""A trained network as a language model, and its files."""

from pathlib import Path
from typing import Self

import numpy as np

from lexmill.corpus.store import Sentences
from lexmill.io.files import read_json, write_json
from lexmill.models.language_model import LanguageModel
from lexmill.models.nnlm.network import Network
from lexmill.models.nnlm.ngrams import NGrams
from lexmill.models.nnlm.scoring import compute_distributions, score_and_predict
from lexmill.models.nnlm.settings import Settings
from lexmill.release_format.file_names import NETWORK_FILE, NETWORK_WEIGHT_FILE
from lexmill.release_format.schemas import NetworkFile

# Only what scoring needs, so that a change to the training settings leaves older releases readable.
SHAPE_KEYS = {"name", "order", "pooled_words", "vector_size", "hidden_size", "activation", "direct", "tied"}
IDS_PER_CHUNK = 2**20  # Bounds memory. Within a chunk, a repeated context is evaluated once.


class NeuralModel(LanguageModel):
    """Stateless between calls, so thread-safe."""

    def __init__(self, words: list[str], network: Network) -> None:
        self.words, self.network = words, network
        self.order = network.settings.context_size + 1

    def save(self, directory: Path) -> None:
        """Write all weights, including the embeddings: a release rotates the exported copy."""
        shape, weights = self.network.settings.model_dump(include=SHAPE_KEYS), self.network.weights
        write_json(directory / NETWORK_FILE, NetworkFile(shape=shape, weights=list(weights), words=self.words))
        for name, weight in weights.items():
            np.save(directory / NETWORK_WEIGHT_FILE.format(name=name), weight)

    @classmethod
    def load(cls, directory: Path) -> Self:
        stored: NetworkFile = read_json(directory / NETWORK_FILE)
        paths = {name: directory / NETWORK_WEIGHT_FILE.format(name=name) for name in stored["weights"]}
        weights = {name: np.asarray(np.load(path, mmap_mode="r")) for name, path in paths.items()}
        return cls(stored["words"], Network(Settings.model_validate(stored["shape"]), weights))

    def compute_log_probabilities(self, text: Sentences) -> np.ndarray:
        return self.score_and_predict(text)[0]

    def compute_distributions(self, text: Sentences) -> np.ndarray:
        return compute_distributions(self.network, self._make_ngrams(text).sample(None)[0])

    def score_and_predict(self, text: Sentences) -> tuple[np.ndarray, np.ndarray]:
        ngrams = self._make_ngrams(text)
        log_probabilities, predicted_ids = np.empty(len(ngrams)), np.empty(len(ngrams), np.int32)
        chunk_size = IDS_PER_CHUNK // self.order
        for start in range(0, len(ngrams), chunk_size):
            chunk = np.arange(start, min(start + chunk_size, len(ngrams)))
            examples = ngrams.get_examples(chunk)
            log_probabilities[chunk], predicted_ids[chunk] = score_and_predict(self.network, *examples)
        return log_probabilities, predicted_ids

    def _make_ngrams(self, text: Sentences) -> NGrams:
        return NGrams(text, len(self.words), self.network.settings.context_size)
