"""The training loss on one fixed sample of the text, comparable across epochs, engines and thread counts."""

import numpy as np

from lexmill.errors import LexmillError
from lexmill.models.word2vec.engine import Engine
from lexmill.models.word2vec.windows import WindowSampler, split_into_spans

EXAMPLE_COUNT, EXAMPLES_PER_SPAN, MAX_SPANS = 2048, 64, 4096


class SampledLoss:
    """The mean over examples of -sum(log sigmoid(sign * input . target))."""

    def __init__(self, sampler: WindowSampler, engine: Engine) -> None:
        settings, examples = sampler.settings, _draw_examples(sampler)
        if not examples:  # Subsampling can remove all of a few sentences.
            examples = _draw_examples(WindowSampler(settings.model_copy(update={"sample": 0}), sampler.corpus))
        if not examples:
            problem = f"model {settings.name} has no training examples: no sentence has two known words"
            raise LexmillError(problem, "check the corpus's tokenizer and min_count")
        self._engine, paths = engine, engine.huffman_paths
        self._inputs = np.concatenate([inputs for inputs, _ in examples])
        self._sizes = np.array([len(inputs) for inputs, _ in examples])
        targets = np.array([targets for _, targets in examples])
        if len(paths.offsets):
            starts, ends = paths.offsets[targets[:, :1]], paths.offsets[targets[:, :1] + 1]
            indices = starts + np.arange((ends - starts).max())
            self._targets, branches = np.divmod(paths.values.take(indices, mode="clip").astype(np.int64), 2)
            self._signs = (1 - 2 * branches) * (indices < ends)
        else:
            self._signs = np.where(targets == targets[:, :1], 0, -1)  # A negative sample may be the center word.
            self._signs[:, 0] = 1
            self._targets = targets
        self.baseline = float(np.log(2) * np.count_nonzero(self._signs) / len(examples))  # With all scores 0.

    def compute(self) -> float:
        with np.errstate(all="ignore"):
            word_vectors = self._engine.get_word_vectors(self._inputs)
            context_vectors = self._engine.weights["contexts"]
            sums = np.add.reduceat(word_vectors, np.cumsum(self._sizes) - self._sizes)
            scores = np.column_stack([np.einsum("ed,ed->e", sums, context_vectors[rows]) for rows in self._targets.T])
            losses = np.logaddexp(0, -self._signs * scores / self._sizes[:, None])
        return float(losses[self._signs != 0].sum() / len(sums))


def _draw_examples(sampler: WindowSampler) -> list[tuple[np.ndarray, np.ndarray]]:
    """Return pairs of input ids and target ids."""
    settings, rng = sampler.settings, np.random.default_rng(0)
    spans = split_into_spans(sampler.text.offsets, max(2 * EXAMPLES_PER_SPAN, len(sampler.text.tokens) // MAX_SPANS))
    examples: list[tuple[np.ndarray, np.ndarray]] = []
    for span_index in rng.permutation(len(spans)):
        start, end = spans[span_index]
        words, starts, ends, _, batch_offsets, negatives = sampler.draw_windows(start, end, epoch=settings.epochs)
        for center in rng.permutation(np.flatnonzero(ends - starts > 1))[:EXAMPLES_PER_SPAN].tolist():
            inputs = np.concatenate([words[starts[center] : center], words[center + 1 : ends[center]]])
            if settings.kind == "skipgram":
                inputs = inputs[rng.integers(len(inputs)), None]
            batch = batch_offsets.searchsorted(center, "right") - 1
            examples.append((inputs, np.append(words[center], negatives[batch, : settings.negative or 0])))
        if len(examples) >= EXAMPLE_COUNT:
            break
    return examples
