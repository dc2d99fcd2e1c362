"""CBOW and skip-gram with a full softmax over the vocabulary, trained by Adam."""

import math
from collections.abc import Iterator

import numpy as np
from threadpoolctl import threadpool_limits

from lexmill.corpus.store import Corpus
from lexmill.models.checkpoint import Checkpoint
from lexmill.models.convergence import LossMonitor
from lexmill.models.epoch_loop import EpochLoop
from lexmill.models.initial_vectors import InitialWeights
from lexmill.models.job import TrainingHistory, TrainingJob
from lexmill.models.optimizers import Arrays, Gradient, Optimizer
from lexmill.models.output_layer import compute_softmax_loss
from lexmill.models.subsampling import BREAK, CHUNK_TOKENS, compute_keep_probabilities, subsample_text
from lexmill.models.word2vec.settings import ResolvedSettings
from lexmill.progress import Progress

MIN_BATCH_SIZE, MAX_BATCH_SIZE, BATCHES_PER_EPOCH = 32, 512, 200
INITIAL_SCALE = 0.01  # Small, so that words with the same contexts converge regardless of their initial vectors.


def train_softmax(
    settings: ResolvedSettings, job: TrainingJob, initial: InitialWeights | None
) -> tuple[np.ndarray, np.ndarray, TrainingHistory]:
    """Return the word vectors, the context vectors and the history."""
    shape, token_count = (len(job.corpus.words), settings.vector_size), len(job.corpus.split("train").tokens)
    word_vectors = np.random.default_rng(settings.seed).standard_normal(shape, np.float32) * INITIAL_SCALE
    weights = {"words": word_vectors, "contexts": np.zeros_like(word_vectors)}
    if initial:
        word_vectors[initial.rows] = initial.vectors
    optimizer = Optimizer(weights, "adam", frozen={"words": initial.rows} if initial and settings.freeze else None)
    checkpoint = Checkpoint(job.checkpoints, {"weights": weights, "optimiser": optimizer.state})
    monitor = LossMonitor(settings.name, math.log(len(word_vectors)), "alpha")

    def train_epoch(epoch: int, progress: Progress) -> float:
        losses, tokens_done, rng = [], 0.0, np.random.default_rng((settings.seed, epoch))
        for centers, context_ids, batch_tokens in iter_batches(job.corpus, settings, rng):
            loss, gradients = compute_loss_and_gradients(settings.kind, weights, centers, context_ids)
            optimizer.apply_gradients(gradients, settings.get_alpha(epoch + tokens_done / token_count))
            losses.append(loss)
            tokens_done += batch_tokens
            progress.advance(batch_tokens)
        return float(np.mean(losses)) if losses else monitor.baseline_loss

    with threadpool_limits(job.threads, "blas"), np.errstate(all="ignore"):
        history = EpochLoop(checkpoint, monitor, settings.epochs, token_count).run(train_epoch)
    # On a tiny corpus, one epoch's loss varies with the sampled windows.
    loss = float(np.mean([row["loss"] for row in history[-math.ceil(len(history) / 10) :]]))
    monitor.check_not_diverged(loss)
    hint = "increase alpha or epochs, and check that sentences have several words"
    monitor.check_learned(loss, int(job.corpus.counts.sum()), hint)
    return word_vectors, weights["contexts"], history


def iter_batches(
    corpus: Corpus, settings: ResolvedSettings, rng: np.random.Generator
) -> Iterator[tuple[np.ndarray, np.ndarray, float]]:
    """Yield one epoch's center words, their context words (padded with BREAK), and the tokens each batch covers."""
    text = corpus.split("train")
    batch_size = min(max(len(text.tokens) // BATCHES_PER_EPOCH, MIN_BATCH_SIZE), MAX_BATCH_SIZE)
    lags = np.delete(np.arange(-settings.window, settings.window + 1), settings.window)
    for i, chunk in enumerate(subsample_text(text, compute_keep_probabilities(corpus.counts, settings.sample), rng)):
        chunk = np.pad(chunk, settings.window, constant_values=BREAK)
        is_word = chunk != BREAK
        sentence_ids = np.cumsum(~is_word)
        order = rng.permutation(np.flatnonzero(is_word & (np.roll(is_word, 1) | np.roll(is_word, -1))))
        chunk_tokens = min(CHUNK_TOKENS, len(text.tokens) - i * CHUNK_TOKENS)
        for start in range(0, len(order), batch_size):
            positions = order[start : start + batch_size, None]
            is_context = sentence_ids[positions + lags] == sentence_ids[positions]
            if settings.shrink_windows:
                is_context &= np.abs(lags) <= rng.integers(1, settings.window + 1, positions.shape)
            context_ids = np.where(is_context, chunk[positions + lags], BREAK)
            yield chunk[positions[:, 0]], context_ids, chunk_tokens * len(positions) / len(order)


def compute_loss_and_gradients(
    kind: str, weights: Arrays, centers: np.ndarray, context_ids: np.ndarray
) -> tuple[float, dict[str, Gradient]]:
    """Predict the center from the mean of its context words (CBOW), or each context word from it (skip-gram)."""
    vectors, mask = weights["words"], context_ids != BREAK
    examples = np.nonzero(mask)[0]
    if kind == "cbow":
        scales = (mask / mask.sum(axis=1, keepdims=True)).astype(vectors.dtype)
        means = np.einsum("en,end->ed", scales, vectors[context_ids])
        softmax = compute_softmax_loss(means, centers, weights["contexts"])
        gradient = Gradient.accumulate((context_ids[mask], softmax.features[examples] * scales[mask, None]))
    else:
        softmax = compute_softmax_loss(vectors[centers], context_ids[mask], weights["contexts"], examples=examples)
        gradient = Gradient.accumulate((centers, softmax.features))
    return softmax.loss, {"words": gradient, "contexts": softmax.weights}
