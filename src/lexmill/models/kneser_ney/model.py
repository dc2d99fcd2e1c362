"""A stored Kneser-Ney model, memory-mapped."""

from pathlib import Path

import numpy as np

from lexmill.corpus.store import Sentences
from lexmill.io.files import read_json
from lexmill.models.kneser_ney import trie
from lexmill.models.language_model import LanguageModel
from lexmill.release_format.file_names import NGRAMS_FILE, UNIGRAMS_FILE
from lexmill.release_format.schemas import NgramsFile

BLOCK_POSITIONS = 1 << 13  # A block's searches fit in the CPU cache.


class KneserNey(LanguageModel):
    """The id `end` also precedes the first word of a sentence; it is never in the middle of a stored n-gram."""

    def __init__(self, directory: Path) -> None:
        metadata: NgramsFile = read_json(directory / NGRAMS_FILE)
        self.words, self.order = metadata["words"], metadata["order"]
        self.unigrams = np.load(directory / UNIGRAMS_FILE)
        self.levels = [trie.open_level(directory, order) for order in range(2, self.order + 1)]

    def compute_log_probabilities(self, text: Sentences) -> np.ndarray:
        ids = self._get_ids(text)
        probabilities = np.empty(len(ids))
        for start in range(0, len(ids), BLOCK_POSITIONS):
            context_length, stop = min(start, self.order - 1), start + BLOCK_POSITIONS
            probabilities[start:stop] = self._walk_trie(ids[start - context_length : stop])[0][context_length:]
        return np.log(probabilities[1:])

    def compute_distributions(self, text: Sentences) -> np.ndarray:
        ids = self._get_ids(text)
        weights = [np.ones(len(ids) - 1)]  # By level, from the highest order down to the unigrams.
        level_contexts = list(zip(self.levels, self._walk_trie(ids)[1], strict=True))[::-1]
        for level, contexts in level_contexts:
            weights.append(weights[-1] * trie.compute_backoffs(level, contexts))
        distributions = np.outer(weights.pop().astype(np.float32), self.unigrams.astype(np.float32))
        for (level, contexts), weight in zip(level_contexts, weights, strict=True):
            trie.add_discounted_probabilities(level, contexts, weight, distributions)
        return distributions

    def score_and_predict(self, text: Sentences) -> tuple[np.ndarray, np.ndarray]:
        probabilities, contexts = self._walk_trie(self._get_ids(text))
        return np.log(probabilities[1:]), self._predict_ids(contexts, len(probabilities) - 1)

    def compute_context_features(self, text: Sentences) -> np.ndarray:
        """Return, per context length: whether it occurs in training, its log child count, and its log backoff."""
        columns = []
        for level, contexts in zip(self.levels, self._walk_trie(self._get_ids(text))[1], strict=True):
            child_counts = np.where(contexts == trie.NO_NODE, 0, level.starts[contexts + 1] - level.starts[contexts])
            columns += [child_counts > 0, np.log1p(child_counts) / 4, np.log(trie.compute_backoffs(level, contexts))]
        return np.column_stack([super().compute_context_features(text), *columns])

    def has_pruned_bigrams(self, text: Sentences) -> bool:
        if not self.levels:
            return True
        ids = self._get_ids(text)
        return trie.NO_NODE in trie.interpolate_level(self.levels[0], ids[:-1], ids[1:].copy(), np.ones(len(ids) - 1))

    def _walk_trie(self, ids: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
        """Return each id's probability given the preceding ids, and by level the context nodes of ids[1:]."""
        probabilities = self.unigrams.take(ids)
        nodes, targets, contexts = ids[:-1], ids[1:].copy(), []
        for level in self.levels:
            contexts.append(nodes)
            children = trie.interpolate_level(level, nodes, targets, probabilities[1:])
            nodes = np.concatenate(([trie.NO_NODE], children))[:-1]
        return probabilities, contexts

    def _get_ids(self, text: Sentences) -> np.ndarray:
        """Return `end`, as the context of the first sentence, followed by each position's target."""
        return np.concatenate(([self.end], self.get_targets(text)), dtype=np.int64)

    def _predict_ids(self, contexts: list[np.ndarray], position_count: int) -> np.ndarray:
        """Find each argmax from few candidates: the lower level's, and words with a large discounted probability."""
        predicted_ids = np.full(position_count, self.unigrams.argmax())
        probabilities = self.unigrams[predicted_ids]
        for depth, level in enumerate(self.levels):
            positions = np.flatnonzero(contexts[depth] != trie.NO_NODE)
            # Each unique context is evaluated once, at its first position.
            unique, indices, inverse = np.unique(contexts[depth][positions], return_index=True, return_inverse=True)
            first_positions = positions[indices]
            upper_bounds = trie.compute_backoffs(level, unique) * probabilities[first_positions]
            context_indices, candidates = trie.find_argmax_candidates(level, unique, upper_bounds)
            context_indices = np.concatenate((np.arange(len(unique)), context_indices))
            candidates = np.concatenate((predicted_ids[first_positions], candidates))

            scores, targets = self.unigrams[candidates], candidates.copy()
            for lower_level, nodes in zip(self.levels[: depth + 1], contexts, strict=False):
                trie.interpolate_level(lower_level, nodes[first_positions[context_indices]], targets, scores)
            ranking = np.lexsort((candidates, -scores, context_indices))
            best = ranking[np.searchsorted(context_indices[ranking], inverse)]
            predicted_ids[positions], probabilities[positions] = candidates[best], scores[best]
        return predicted_ids
