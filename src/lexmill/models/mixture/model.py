"""A mixture as a language model.

p(word) is proportional to the sum of gate * p(word) over the components, plus gate * weight over the word's cache
counts. A gate is the exponential of a linear function of the context features.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lexmill.corpus.store import Sentences
from lexmill.errors import LexmillError
from lexmill.io.files import read_json, write_json
from lexmill.jit import compile_kernel
from lexmill.models.language_model import LanguageModel, count_positions
from lexmill.models.mixture import cache
from lexmill.models.model_type import LanguageModelLoader
from lexmill.release_format.file_names import MIXTURE_COUNTS_FILE, MIXTURE_FILE
from lexmill.release_format.schemas import MixtureFile

BLOCK_POSITIONS = 1 << 14
BLOCK_PROBABILITIES = 3_000_000  # With its context, a block is still one matrix product in a neural component.


class Weights(NamedTuple):
    gates: np.ndarray  # (features, components + match lengths)
    cache: np.ndarray  # (match lengths, buckets), as logarithms; no rows without a cache


class Observations(NamedTuple):
    """The inputs that the weights apply to, at a range of positions."""

    features: np.ndarray  # (positions, features); the first feature is the constant 1
    probabilities: np.ndarray  # (positions, components), of the targets
    target_counts: np.ndarray  # (match lengths, positions, buckets): the cache counts of the targets
    cache_counts: np.ndarray  # The same, summed over all words

    def compute_terms(self, weights: Weights) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the gates, and their unnormalized mass on the target and on all words, each (positions, gates)."""
        gates = np.exp(self.features @ weights.gates)
        cache_weights = np.exp(weights.cache, dtype=np.float32)[:, :, None]
        target_mass = np.column_stack([self.probabilities, *(self.target_counts @ cache_weights)])
        total_mass = np.column_stack([np.ones_like(self.probabilities), *(self.cache_counts @ cache_weights)])
        return gates, gates * target_mass, gates * total_mass


class Mixture(LanguageModel):
    """Has its largest component's vocabulary. A smaller one's p(unknown) is distributed over its OOV ids by count."""

    weights: Weights

    def __init__(self, components: Sequence[LanguageModel], counts: np.ndarray, has_cache: bool) -> None:
        """Take the training `counts` of each word and then of all other tokens, which must be at least 1."""
        self.components, self.counts, self.has_cache = components, counts, has_cache
        self.words = max((component.words for component in components), key=len)
        cache_order = cache.WINDOW_SIZE + cache.MATCH_LENGTH_COUNT if has_cache else 0
        self.order = max(cache_order, *(component.order for component in components))
        self._oov_distributions = [counts[model.unknown :] / counts[model.unknown :].sum() for model in components]

    def compute_log_probabilities(self, text: Sentences) -> np.ndarray:
        return self.compute_independent_log_probabilities(text, np.zeros(1, np.int64))

    def has_pruned_bigrams(self, text: Sentences) -> bool:
        return any(model.has_pruned_bigrams(model.restrict_vocabulary(text)) for model in self.components)

    def compute_independent_log_probabilities(self, text: Sentences, starts: np.ndarray) -> np.ndarray:
        boundaries = text.offsets[starts] + starts
        log_probabilities = np.empty(count_positions(text))
        for start in range(0, len(log_probabilities), BLOCK_POSITIONS):
            stop = min(start + BLOCK_POSITIONS, len(log_probabilities))
            document_starts = boundaries[np.searchsorted(boundaries, np.arange(start, stop), side="right") - 1]
            observations = self.compute_observations(text, start, document_starts)
            _, target_mass, total_mass = observations.compute_terms(self.weights)
            log_probabilities[start:stop] = np.log(target_mass.sum(axis=1) / total_mass.sum(axis=1))
        return log_probabilities

    def compute_observations(self, text: Sentences, start: int, document_starts: np.ndarray) -> Observations:
        """Evaluate one position from `start` for each of `document_starts`, the positions where its cache begins."""
        stop = start + len(document_starts)
        segment, rows = self.slice_with_context(text, start, stop)
        observations = self._compute_context(segment, rows, np.maximum(document_starts - (start - rows.start), 0))
        targets = self.get_targets(segment)[rows]
        for index, component in enumerate(self.components):
            segment, rows = component.slice_with_context(text, start, stop)
            probabilities = np.exp(component.compute_log_probabilities(component.restrict_vocabulary(segment))[rows])
            is_oov = (targets >= component.unknown) & (targets != self.end)
            probabilities[is_oov] *= self._oov_distributions[index][targets[is_oov] - component.unknown]
            observations.probabilities[:, index] = probabilities
        return observations

    def compute_distributions(self, text: Sentences) -> np.ndarray:
        return self.compute_distribution_range(text, 0, count_positions(text))

    def compute_distribution_range(self, text: Sentences, start: int, stop: int) -> np.ndarray:
        segment, rows = self.slice_with_context(text, start, stop)
        observations = self._compute_context(segment, rows, np.zeros(stop - start, np.int64))
        gates, _, total_mass = observations.compute_terms(self.weights)
        gates = (gates / total_mass.sum(axis=1, keepdims=True)).astype(np.float32)

        def evaluate_component(component: LanguageModel) -> np.ndarray:
            return component.compute_distribution_range(component.restrict_vocabulary(segment), rows.start, rows.stop)

        # Accumulate into a full-vocabulary component's output: allocating another array costs as much as adding one.
        largest = [component.unknown for component in self.components].index(self.unknown)
        output = evaluate_component(self.components[largest])
        output *= gates[:, largest, None]
        for index, component in enumerate(self.components):
            if index != largest:
                component_gates = gates[:, index].copy()  # A view would be compiled twice: one row is contiguous.
                _add_component(output, evaluate_component(component), component_gates, self._oov_distributions[index])
        if self.has_cache:
            ids, cache_gates = self.get_targets(segment), np.ascontiguousarray(gates[:, len(self.components) :])
            bands = cache.get_frequency_bands(ids, self.unknown)
            cache.add_weighted_counts(ids, bands, rows.start, cache_gates, np.exp(self.weights.cache), output)
        return output

    def score_and_predict(self, text: Sentences) -> tuple[np.ndarray, np.ndarray]:
        targets = self.get_targets(text)
        probabilities, predicted_ids = np.empty(len(targets)), np.empty(len(targets), np.int64)
        block_size = max(48, BLOCK_PROBABILITIES // self.end)
        for start in range(0, len(targets), block_size):
            stop = min(start + block_size, len(targets))
            block = self.compute_distribution_range(text, start, stop)
            probabilities[start:stop] = block[np.arange(len(block)), targets[start:stop]]
            predicted_ids[start:stop] = block.argmax(axis=1)
        return np.log(probabilities), predicted_ids

    def _compute_context(self, segment: Sentences, rows: slice, document_starts: np.ndarray) -> Observations:
        """Compute the features and cache counts at `rows` of `segment`. All `probabilities` are initialized to 1."""
        row_count = len(document_starts)
        target_counts = cache_counts = np.empty((0, row_count, cache.BUCKET_COUNT), np.float32)
        if self.has_cache:
            ids = self.get_targets(segment)
            bands = cache.get_frequency_bands(ids, self.unknown)
            target_counts, cache_counts = cache.compute_counts(ids, bands, rows.start, document_starts)
        inputs = [model.compute_context_features(model.restrict_vocabulary(segment))[rows] for model in self.components]
        features = np.column_stack([np.ones(row_count), *inputs, np.log1p(cache_counts[1:].sum(axis=2)).T])
        return Observations(features, np.ones((row_count, len(self.components))), target_counts, cache_counts)

    def save(self, directory: Path, names: Sequence[str]) -> None:
        stored = MixtureFile(parts=list(names), gates=self.weights.gates.tolist(), votes=self.weights.cache.tolist())
        write_json(directory / MIXTURE_FILE, stored)
        np.save(directory / MIXTURE_COUNTS_FILE, self.counts)


@compile_kernel
def _add_component(output: np.ndarray, component: np.ndarray, gates: np.ndarray, oov_distribution: np.ndarray) -> None:
    unknown_id = component.shape[1] - 2
    for row, gate in enumerate(gates):
        for word in range(unknown_id):
            output[row, word] += gate * component[row, word]
        oov_output, unknown_mass = output[row, unknown_id:], gate * component[row, unknown_id]
        for word in range(len(oov_distribution)):
            oov_output[word] += unknown_mass * oov_distribution[word]
        output[row, -1] += gate * component[row, -1]


def load_mixture(directory: Path, load_component: LanguageModelLoader) -> Mixture:
    stored: MixtureFile = read_json(directory / MIXTURE_FILE)
    components = []
    for name in stored["parts"]:
        try:
            components.append(load_component(directory.parent / name))
        except FileNotFoundError as error:
            raise LexmillError(f"component ../{name} is missing", "copy the whole release", file=directory) from error
    mixture = Mixture(components, np.load(directory / MIXTURE_COUNTS_FILE), has_cache=bool(stored["votes"]))
    mixture.weights = Weights(np.array(stored["gates"]), np.reshape(stored["votes"], (-1, cache.BUCKET_COUNT)))
    return mixture
