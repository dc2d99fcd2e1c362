"""The network's weights and its forward pass, using only NumPy.

With x the concatenated embeddings, the features are h = f(xH + b), or [h, x] with direct connections. The logits are
features U' + c. With tied embeddings E they are (features P) E' + c.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from lexmill.models.nnlm.settings import Activation, Settings

# Each activation function, and its derivative in terms of its output.
ACTIVATIONS: dict[Activation, tuple[Callable[[np.ndarray], np.ndarray], Callable[[np.ndarray], np.ndarray]]] = {
    "relu": (lambda x: np.maximum(x, 0, out=x), lambda output: output > 0),
    "tanh": (np.tanh, lambda output: 1 - output * output),
    "sigmoid": (lambda x: 0.5 + 0.5 * np.tanh(0.5 * x), lambda output: output * (1 - output)),
}
EMBEDDING_SCALE = 0.02
POOLING_DECAY = 0.9


@dataclass(frozen=True)
class Network:
    settings: Settings
    weights: dict[str, np.ndarray]

    @classmethod
    def initialize(cls, settings: Settings, frequencies: np.ndarray) -> Self:
        """Initialize close to the unigram model. `frequencies` are those of the words, unknown and end."""
        assert settings.vector_size
        rng = np.random.default_rng(settings.seed)

        def draw_normal(row_count: int, column_count: int, scale: float) -> np.ndarray:
            return rng.standard_normal((row_count, column_count), np.float32) * np.float32(scale)

        input_size = (settings.order - 1 + bool(settings.pooled_words)) * settings.vector_size
        feature_size = settings.hidden_size + input_size * settings.direct
        weights = {
            "embeddings": draw_normal(len(frequencies) + 1, settings.vector_size, EMBEDDING_SCALE),
            "hidden": draw_normal(input_size, settings.hidden_size, max(input_size, 1) ** -0.5),
            "hidden_bias": np.zeros(settings.hidden_size, np.float32),
            "output_bias": np.log(frequencies).astype(np.float32),
        }
        if settings.tied:
            weights["projection"] = draw_normal(feature_size, settings.vector_size, feature_size**-0.5)
        else:
            weights["output"] = draw_normal(len(frequencies), feature_size, EMBEDDING_SCALE * feature_size**-0.5)
        return cls(settings, weights)

    @property
    def output_weights(self) -> np.ndarray:
        # The last embedding is the start token's, which is never predicted.
        return self.weights["embeddings"][:-1] if self.settings.tied else self.weights["output"]

    @cached_property
    def pooling_weights(self) -> np.ndarray:
        """Oldest word first. Their squares sum to 1, so the pooled input is about as large as the others."""
        weights = POOLING_DECAY ** np.arange(self.settings.pooled_words, 0, -1, dtype=np.float32)
        return weights / np.linalg.norm(weights)

    def pool_embeddings(self, contexts: np.ndarray) -> np.ndarray:
        return self.pooling_weights @ self.weights["embeddings"].take(contexts[:, : self.settings.pooled_words], axis=0)

    def compute_outputs(self, contexts: np.ndarray) -> np.ndarray:
        """Return the softmax layer's input: the features, projected if embeddings are tied."""
        settings, weights = self.settings, self.weights
        inputs = weights["embeddings"].take(contexts[:, settings.pooled_words :], axis=0).reshape(len(contexts), -1)
        if settings.pooled_words:
            inputs = np.hstack([self.pool_embeddings(contexts), inputs])
        preactivations = inputs @ weights["hidden"]
        preactivations += weights["hidden_bias"]
        features = ACTIVATIONS[settings.activation][0](preactivations)
        if settings.direct:
            features = np.hstack([features, inputs])
        return features @ weights["projection"] if settings.tied else features
