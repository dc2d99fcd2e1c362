"""Training steps: batches, dropout, the learning rate schedule and the threads that run them."""

import math
from concurrent.futures import Executor
from itertools import pairwise

import numpy as np

from lexmill.models.nnlm.gradients import DropoutMasks, compute_loss_and_gradients
from lexmill.models.nnlm.network import Network
from lexmill.models.nnlm.ngrams import NGrams
from lexmill.models.optimizers import Optimizer, compute_learning_rate
from lexmill.models.output_layer import CandidateSampler
from lexmill.models.shuffling import get_shuffled_indices
from lexmill.progress import Progress

STEPS_PER_TASK = 8
MASK_OFFSET_COUNT = 2**18
# Unlike a word's rows, these are updated in every step, and train best at a fraction of the learning rate.
DENSE_WEIGHTS, DENSE_RATE_FACTOR = {"hidden", "hidden_bias", "projection"}, 0.45


class DropoutSampler:
    """Slices each mask from one precomputed random buffer: generating a new one would cost a third of a step."""

    def __init__(self, rate: float, row_count: int, width: int, rng: np.random.Generator) -> None:
        is_kept = rng.random(row_count * width + MASK_OFFSET_COUNT, np.float32) >= rate
        self._buffer, self._width = is_kept / np.float32(1 - rate), width

    def draw_mask(self, row_count: int, rng: np.random.Generator) -> np.ndarray:
        offset = rng.integers(MASK_OFFSET_COUNT)
        return self._buffer[offset : offset + row_count * self._width].reshape(row_count, self._width)


class Trainer:
    """Batches and random draws depend only on the seed and the step indices, so training can resume at any epoch."""

    def __init__(self, network: Network, ngrams: NGrams, frequencies: np.ndarray, frozen: np.ndarray | None) -> None:
        settings = network.settings
        assert settings.batch_size and settings.epoch_size and settings.epochs and settings.learning_rate
        self.network, self.ngrams = network, ngrams
        self.epoch_size = settings.epoch_size
        self.epochs, self.peak_rate = settings.epochs, settings.learning_rate
        self.steps_per_epoch = math.ceil(self.epoch_size / settings.batch_size)
        # Batch sizes differ by at most 1: a small last batch would take a full step on a noisy gradient.
        self.batch_size = math.ceil(self.epoch_size / self.steps_per_epoch)
        frozen_rows = None if frozen is None else {"embeddings": frozen}
        self.optimizer = Optimizer(network.weights, settings.optimizer, settings.weight_decay or 0, frozen_rows)
        should_sample = settings.softmax == "sampled" and len(frequencies) > settings.samples
        self._sampler = CandidateSampler(frequencies, settings.samples, self.batch_size) if should_sample else None
        rng = np.random.default_rng(settings.seed)
        input_size, hidden_size = network.weights["hidden"].shape
        self._input_dropout = DropoutSampler(settings.input_dropout or 0, self.batch_size, input_size, rng)
        self._hidden_dropout = DropoutSampler(settings.dropout or 0, self.batch_size, hidden_size, rng)

    def train_epoch(self, epoch: int, progress: Progress, pool: Executor) -> float:
        """Return the mean training loss of the 0-based `epoch`. Stop early if the loss is not finite."""
        steps = range(epoch * self.steps_per_epoch, (epoch + 1) * self.steps_per_epoch)
        tasks = (steps[start : start + STEPS_PER_TASK] for start in range(0, len(steps), STEPS_PER_TASK))
        total_loss = 0.0
        for loss, example_count in pool.map(self._train_steps, tasks):
            total_loss += loss
            progress.advance(example_count)
            if not math.isfinite(total_loss):
                break
        return total_loss / self.epoch_size

    def _train_steps(self, steps: range) -> tuple[float, int]:
        """Return the total loss and example count. Examples are extracted at once, to amortize NumPy's overhead."""
        bounds = [step * self.epoch_size // self.steps_per_epoch for step in range(steps.start, steps.stop + 1)]
        seed, example_count = self.network.settings.seed, bounds[-1] - bounds[0]
        contexts, targets = self.ngrams.get_examples(
            get_shuffled_indices(len(self.ngrams), bounds[0], example_count, seed)
        )
        rng, loss = np.random.default_rng([seed, steps.start, len(steps)]), 0.0
        with np.errstate(all="ignore"):
            for step, (start, stop) in zip(steps, pairwise(bound - bounds[0] for bound in bounds), strict=True):
                loss += self._train_batch(contexts[start:stop], targets[start:stop], step, rng)
        return loss, example_count

    def _train_batch(self, contexts: np.ndarray, targets: np.ndarray, step: int, rng: np.random.Generator) -> float:
        """Return the batch's total loss. `step` counts from the start of training."""
        size = len(targets)
        hidden_mask = self._hidden_dropout.draw_mask(size, rng) if self.network.settings.dropout else None
        masks = DropoutMasks(self._input_dropout.draw_mask(size, rng), hidden_mask)
        candidates = self._sampler.draw_candidates(targets, rng) if self._sampler else None
        loss, gradients = compute_loss_and_gradients(self.network, contexts, targets, masks, candidates)
        rate = compute_learning_rate(self.peak_rate, step, self.epochs * self.steps_per_epoch)
        for name, gradient in gradients.items():
            self.optimizer.apply_gradients(
                {name: gradient}, rate * DENSE_RATE_FACTOR if name in DENSE_WEIGHTS else rate
            )
        return loss * size
