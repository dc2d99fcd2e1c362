"""Train CBOW or skip-gram with the configured engine, and post-process the vectors."""

import numpy as np

from lexmill.corpus.store import Corpus
from lexmill.errors import LexmillError
from lexmill.models.checkpoint import Checkpoint
from lexmill.models.convergence import TINY_CORPUS_TOKENS, LossMonitor
from lexmill.models.epoch_loop import EpochLoop
from lexmill.models.initial_vectors import InitialWeights
from lexmill.models.job import TrainingHistory, TrainingJob, TrainingResult
from lexmill.models.word2vec.defaults import resolve_settings
from lexmill.models.word2vec.engine import Engine
from lexmill.models.word2vec.initialization import compute_training_scale, load_initial_weights, save_warm_start_weights
from lexmill.models.word2vec.loss import SampledLoss
from lexmill.models.word2vec.postprocessing import fit_postprocessing
from lexmill.models.word2vec.settings import ResolvedSettings, Settings
from lexmill.models.word2vec.windows import WindowSampler
from lexmill.progress import Progress, log
from lexmill.vectors.subwords import Subwords
from lexmill.vectors.table import WordTable

MAX_TRIVIAL_CORPUS_WORDS = 5
FINE_TUNING_FRACTION = 0.2  # Pretrained vectors are updated in this last fraction of the epochs, when alpha is low.


def train_word2vec(user_settings: Settings, job: TrainingJob) -> TrainingResult:
    corpus, initial = job.corpus, load_initial_weights(user_settings, job)
    settings = resolve_settings(user_settings, corpus, initial)
    if _is_trivial_corpus(corpus):
        return _skip_training(settings, initial, job)
    if len(corpus.words) < 2:
        raise LexmillError(f"model {settings.name} has only one word", "add text, or decrease the corpus's min_count")
    if settings.objective == "softmax":
        from lexmill.models.word2vec.softmax import train_softmax

        word_vectors, context_vectors, history = train_softmax(settings, job, initial)
    else:
        sampler = WindowSampler(settings, corpus)
        engine = _create_engine(sampler, job)
        history = _train_engine(engine, sampler, initial, job)
        word_vectors = engine.get_word_vectors(np.arange(len(corpus.words)))
        context_vectors = engine.weights["contexts"]
        if settings.warm_start:
            save_warm_start_weights(job.directory, word_vectors, context_vectors)

    vectors = context_vectors if settings.output == "context" else word_vectors
    if settings.output == "sum":
        vectors = vectors + context_vectors
    scale = compute_training_scale(initial) if initial and settings.objective != "softmax" else 1
    transform = fit_postprocessing(vectors, corpus.counts, settings, scale)
    vectors = transform.apply(vectors)
    if settings.subwords:
        ngrams = engine.weights["ngrams"]
        is_trained = ngrams.any(axis=1)
        _save_subwords(engine.buckets[is_trained], transform.apply(ngrams[is_trained]), settings, job)
    if initial and settings.freeze:
        vectors[initial.rows] = initial.vectors
    details = {"words_started_from_earlier_vectors": len(initial.rows)} if initial else {}
    return TrainingResult(settings, WordTable(corpus.words, corpus.counts, vectors), history, details)


def _is_trivial_corpus(corpus: Corpus) -> bool:
    """Detect a few words without any training pair, which are accepted so that users can try the workflow."""
    text = corpus.split("train")
    if len(text.tokens) >= TINY_CORPUS_TOKENS or len(corpus.words) > MAX_TRIVIAL_CORPUS_WORDS:
        return False
    cumulative_known = np.append(0, np.cumsum(text.tokens != corpus.unknown))
    return len(corpus.words) < 2 or bool(np.diff(cumulative_known[text.offsets]).max() < 2)


def _skip_training(settings: ResolvedSettings, initial: InitialWeights | None, job: TrainingJob) -> TrainingResult:
    log.warning("model %s learned nothing: the corpus has no training pair, so its vectors are random", settings.name)
    size = settings.vector_size
    vectors = np.random.default_rng(settings.seed).uniform(-1 / size, 1 / size, (len(job.corpus.words), size))
    if initial:
        vectors[initial.rows] = initial.vectors
    if settings.bucket:
        _save_subwords(np.zeros(0, int), vectors[:0], settings, job)
    return TrainingResult(settings, WordTable(job.corpus.words, job.corpus.counts, vectors.astype(np.float32)))


def _save_subwords(buckets: np.ndarray, vectors: np.ndarray, settings: ResolvedSettings, job: TrainingJob) -> None:
    ngrams = np.zeros((settings.bucket or 0, settings.vector_size), np.float16)
    ngrams[buckets] = vectors
    Subwords(ngrams, settings.model_dump(mode="json")).save(job.directory)


def _create_engine(sampler: WindowSampler, job: TrainingJob) -> Engine:
    if sampler.settings.engine == "gensim":
        from lexmill.models.word2vec.gensim_engine import GensimEngine

        return GensimEngine(sampler.settings, job.corpus, job.threads)
    from lexmill.models.word2vec.fast_engine import FastEngine

    return FastEngine(sampler, job.threads)


def _train_engine(
    engine: Engine, sampler: WindowSampler, initial: InitialWeights | None, job: TrainingJob
) -> TrainingHistory:
    settings, token_count = sampler.settings, len(sampler.text.tokens)
    loss = SampledLoss(sampler, engine)
    # A random initialization can beat the baseline by chance.
    initial_loss = min(loss.baseline, loss.compute())
    if initial:
        engine.set_word_vectors(initial.rows, initial.vectors * compute_training_scale(initial))
        if initial.context_vectors is not None:
            engine.weights["contexts"][initial.rows] = initial.context_vectors

    def train_epoch(epoch: int, progress: Progress) -> float:
        is_frozen = np.zeros(len(job.corpus.words), bool)
        if initial and initial.context_vectors is None:  # The context vectors must be learned first.
            is_frozen[initial.rows] = settings.freeze or epoch + 1 <= settings.epochs * (1 - FINE_TUNING_FRACTION)
        engine.train_epoch(epoch, is_frozen, progress)
        return loss.compute()

    checkpoint = Checkpoint(job.checkpoints, {"weights": engine.weights})
    monitor = LossMonitor(settings.name, loss.baseline, "alpha")
    history = EpochLoop(checkpoint, monitor, settings.epochs, token_count).run(train_epoch)
    monitor.check_not_diverged(history[-1]["loss"], max_ratio=1.1)
    monitor = monitor._replace(baseline_loss=initial_loss)
    monitor.check_learned(history[-1]["loss"], token_count, "increase alpha, epochs or sample")
    return history
