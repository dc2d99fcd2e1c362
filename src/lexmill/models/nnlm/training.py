"""Train the network with validation and early stopping, and save its best epoch."""

import math
from concurrent.futures import Executor, ThreadPoolExecutor
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from lexmill.corpus.store import Corpus
from lexmill.models.checkpoint import Checkpoint
from lexmill.models.convergence import LossMonitor
from lexmill.models.epoch_loop import EpochLoop
from lexmill.models.initial_vectors import InitialWeights, read_initial_weights
from lexmill.models.job import TrainingHistory, TrainingJob, TrainingResult
from lexmill.models.nnlm.initialization import initialize_from_counts
from lexmill.models.nnlm.model import NeuralModel
from lexmill.models.nnlm.network import Network
from lexmill.models.nnlm.ngrams import NGrams
from lexmill.models.nnlm.scoring import score_and_predict
from lexmill.models.nnlm.settings import SMALL_CORPUS_POSITIONS, Settings
from lexmill.models.nnlm.trainer import Trainer
from lexmill.progress import log
from lexmill.vectors.table import WordTable

TRAIN_SAMPLE_SIZE = 2000  # Examples for the convergence checks.
MAX_LOSS = 700  # A perplexity beyond e^700 overflows a float.
TRAINED_EMBEDDING_RMS = 0.1  # Approximate.


def train_network(settings: Settings, job: TrainingJob) -> TrainingResult:
    corpus = job.corpus
    words = corpus.words[: settings.max_vocabulary]
    frequencies = compute_target_frequencies(corpus, len(words))
    train, valid = (NGrams(corpus.split(name), len(words), settings.context_size) for name in ("train", "valid"))
    initial = None
    if settings.init_from:
        initial = read_initial_weights(settings.init_from, words, settings.vector_size, corpus.has_ids)
    settings = settings.resolve_for_corpus(len(train), initial.vectors.shape[1] if initial else None)
    network = Network.initialize(settings, frequencies)
    scale = _set_initial_embeddings(network, initial) if initial else 1
    is_count_initialized = not initial and settings.context_size > 0 and len(train) >= SMALL_CORPUS_POSITIONS
    if is_count_initialized:
        with threadpool_limits(1, "blas"):
            initialize_from_counts(network, corpus.split("train"), frequencies)
    trainer = Trainer(network, train, frequencies, initial.rows if initial and settings.freeze else None)
    best = Network(settings, {name: weight.copy() for name, weight in network.weights.items()})
    state = {"now": network.weights, "best": best.weights, "optimiser": trainer.optimizer.state}
    train_sample, valid_sample = train.sample(TRAIN_SAMPLE_SIZE), valid.sample(settings.valid_size)

    def validate_epoch(history: TrainingHistory) -> None:
        line = f"epoch {len(history)} of {trainer.epochs}, loss {history[-1]['loss']:.3f}"
        if len(valid):
            valid_loss, error_rate = _compute_metrics(network, *valid_sample, pool)
            if not valid_loss < MAX_LOSS:
                monitor.check_not_diverged(valid_loss)
            history[-1] |= {"valid_perplexity": math.exp(valid_loss), "valid_error": error_rate}
            line += f", valid perplexity {math.exp(valid_loss):.1f}, top-1 error {error_rate:.4f}"
        if _find_best_epoch(history) == len(history):
            for name, weight in network.weights.items():
                best.weights[name][...] = weight
        log.info("%s", line)

    thread_count = min(job.threads, settings.get_max_useful_threads(len(train)))
    with threadpool_limits(1, "blas"), ThreadPoolExecutor(thread_count) as pool:
        monitor = LossMonitor(settings.name, _compute_metrics(network, *train_sample, pool)[0], "learning_rate")
        history = EpochLoop(
            Checkpoint(job.checkpoints, state),
            monitor,
            trainer.epochs,
            trainer.epoch_size,
            unit="examples",
            save_every_epoch=True,
            on_epoch_end=validate_epoch,
            should_stop=lambda history: len(history) - _find_best_epoch(history) >= settings.patience,
        ).run(partial(trainer.train_epoch, pool=pool))
        loss = _compute_metrics(best, *train_sample, pool)[0]
    if (best_epoch := _find_best_epoch(history)) < len(history):
        log.info("keeping epoch %d, which has the lowest perplexity on the valid split", best_epoch)
    monitor.check_not_diverged(loss)
    if settings.context_size:  # A unigram model is initialized at its optimum.
        example_count = min(len(train), len(history) * trainer.epoch_size)
        monitor.check_learned(loss, example_count, "check learning_rate, l2 and weight_decay")

    NeuralModel(words, best).save(job.directory)
    vectors = best.weights["embeddings"][: len(words)] / scale
    if is_count_initialized:  # Rare words keep a common offset, which the softmax ignores but which inflates cosines.
        vectors -= vectors.mean(axis=0)
    table = WordTable(words, corpus.counts[: len(words)], vectors)
    details = {"best_epoch": best_epoch, "parameters": sum(weight.size for weight in best.weights.values())}
    return TrainingResult(settings, table, history, details)


def compute_target_frequencies(corpus: Corpus, word_count: int) -> np.ndarray:
    """Return the train split's frequencies of the first `word_count` words, unknown (never 0) and end."""
    text, counts = corpus.split("train"), corpus.counts[:word_count]
    counts = np.append(counts, [max(len(text.tokens) - counts.sum(), 0.5), len(text)])
    return counts / counts.sum()


def _compute_metrics(network: Network, contexts: np.ndarray, targets: np.ndarray, pool: Executor) -> tuple[float, ...]:
    """Return the mean loss under the full softmax, and the top-1 error rate."""
    log_probabilities, predicted_ids = score_and_predict(network, contexts, targets, pool.map)
    return -float(log_probabilities.mean()), float(np.mean(predicted_ids != targets))


def _set_initial_embeddings(network: Network, initial: InitialWeights) -> float:
    """Scale the vectors to suit the learning rate. Return the scale: a power of two, so exactly invertible."""
    rms = math.sqrt(np.mean(np.square(initial.vectors, dtype=np.float64)))
    scale = 2.0 ** round(math.log2(TRAINED_EMBEDDING_RMS / rms)) if rms else 1
    network.weights["embeddings"][initial.rows] = initial.vectors * scale
    return scale


def _find_best_epoch(history: TrainingHistory) -> int:
    """Return the 1-based epoch with the lowest valid perplexity, or the last without a valid split."""
    if history and "valid_perplexity" in history[0]:
        return 1 + int(np.argmin([row["valid_perplexity"] for row in history]))
    return len(history)
