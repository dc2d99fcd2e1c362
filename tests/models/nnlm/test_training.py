import logging

import numpy as np
import pytest

from lexmill.errors import LexmillError
from lexmill.model_resolution.model_registry import load_language_model, train_model
from lexmill.models import nnlm
from lexmill.models.checkpoint import Checkpoint
from lexmill.models.nnlm.trainer import Trainer
from tests.support import make_corpus, make_job, make_topic_sentences

SMALL_SETTINGS = {"name": "nnlm", "order": 6, "vector_size": 16, "hidden_size": 32, "epochs": 3, "batch_size": 64}


def make_chain_sentences(count, seed):
    """Generate consecutive words from one of 40 starts, so only the first of a sentence's 6 targets is uncertain."""
    starts = np.random.default_rng(seed).integers(40, size=count)
    return [" ".join(f"w{(start + step) % 40}" for step in range(5)) for start in starts]


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    return make_corpus(tmp_path_factory.mktemp("corpus"), make_chain_sentences(1200, 0), make_chain_sentences(100, 1))


def train_nnlm(corpus, directory, threads=1, **options):
    result = train_model(nnlm.Settings(**SMALL_SETTINGS | options), make_job(corpus, directory, threads=threads))
    return result, load_language_model(directory)


def compute_perplexity(model, corpus):
    return np.exp(-model.compute_log_probabilities(model.restrict_vocabulary(corpus.split("valid"))).mean())


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"samples": 10},
        {"softmax": "full", "tied": False, "direct": True, "activation": "tanh"},
        {"optimizer": "adagrad", "l2": 1e-5},
        {"activation": "sigmoid", "learning_rate": 0.05},
        {"pooled_words": 4},
        {"threads": 2, "batch_size": 32},
    ],
    ids=str,
)
def test_perplexity_approaches_the_theoretical_minimum(corpus, tmp_path, options):
    _, model = train_nnlm(corpus, tmp_path / "model", **options)
    expected = 40 ** (1 / 6)
    assert 0.98 * expected < compute_perplexity(model, corpus) < 1.15 * expected


def test_each_epoch_logs_the_exact_valid_perplexity_and_error(corpus, tmp_path, caplog):
    with caplog.at_level(logging.INFO, "lexmill"):
        result, model = train_nnlm(corpus, tmp_path / "model", samples=10)
    assert sum("valid perplexity" in line and "top-1 error" in line for line in caplog.messages) == 3
    best = result.history[result.details["best_epoch"] - 1]
    assert best["valid_perplexity"] == pytest.approx(compute_perplexity(model, corpus), rel=1e-4)
    assert best["valid_error"] == pytest.approx(1 / 6, abs=0.02)


def test_early_stopping_keeps_the_best_epoch(tmp_path):
    corpus = make_corpus(tmp_path, make_topic_sentences(100), make_topic_sentences(60, seed=1))
    result, model = train_nnlm(corpus, tmp_path / "model", epochs=60, patience=2, dropout=0, input_dropout=0)
    perplexities = [row["valid_perplexity"] for row in result.history]
    assert len(perplexities) == np.argmin(perplexities) + 3 < 60
    assert compute_perplexity(model, corpus) == pytest.approx(min(perplexities), rel=1e-4)


@pytest.mark.parametrize("interrupt_epoch", [1, 3])
def test_interrupted_training_resumes_to_identical_vectors(corpus, tmp_path, monkeypatch, interrupt_epoch):
    uninterrupted, _ = train_nnlm(corpus, tmp_path / "uninterrupted", samples=10)
    saved_epochs, save = [], Checkpoint.save

    def save_then_interrupt(checkpoint, history):
        save(checkpoint, history)
        saved_epochs.append(len(history))
        if len(saved_epochs) == interrupt_epoch:
            raise KeyboardInterrupt

    monkeypatch.setattr(Checkpoint, "save", save_then_interrupt)
    job, settings = make_job(corpus, tmp_path / "interrupted"), nnlm.Settings(**SMALL_SETTINGS, samples=10)
    with pytest.raises(KeyboardInterrupt):
        train_model(settings, job)
    resumed = train_model(settings, job)
    assert saved_epochs == [1, 2, 3]
    assert resumed.table.vectors.tobytes() == uninterrupted.table.vectors.tobytes()
    assert [row["loss"] for row in resumed.history] == [row["loss"] for row in uninterrupted.history]


def test_max_vocabulary_limits_the_export_and_scoring_ignores_exported_vectors(corpus, tmp_path):
    result, model = train_nnlm(corpus, tmp_path / "model", max_vocabulary=10, epochs=1)
    assert result.table.words == model.words == corpus.words[:10]
    assert result.table.vectors.shape == (10, 16)
    np.save(tmp_path / "model" / "vectors.npy", -result.table.vectors)
    reloaded = load_language_model(tmp_path / "model")
    assert compute_perplexity(reloaded, corpus) == pytest.approx(result.history[0]["valid_perplexity"], rel=1e-4)


@pytest.mark.parametrize("order", [1, 2, 5])
@pytest.mark.parametrize(("epochs", "max_perplexity"), [(None, 2), (10, 1.5)])
def test_two_sentences_without_valid_split_train_successfully(tmp_path, order, epochs, max_perplexity):
    corpus = make_corpus(tmp_path, ["I love watching movie", "I like watching movie"])
    train_model(nnlm.Settings(name="nnlm", order=order, epochs=epochs), make_job(corpus, tmp_path / "model", threads=2))
    model, text = load_language_model(tmp_path / "model"), corpus.split("train")
    assert np.exp(-model.compute_log_probabilities(text).mean()) < (6.5 if order == 1 else max_perplexity)


@pytest.mark.parametrize("freeze", [False, True])
def test_init_from_sets_the_embeddings_and_vector_size(corpus, tmp_path, freeze):
    pretrained = np.random.default_rng(0).standard_normal((30, 12), np.float32) * 3
    lines = [" ".join([f"w{row}", *map(str, vector)]) for row, vector in enumerate(pretrained)]
    (tmp_path / "glove.txt").write_text("\n".join(lines))
    options = {"init_from": tmp_path / "glove.txt", "freeze": freeze, "vector_size": None, "epochs": 8}
    result, model = train_nnlm(corpus, tmp_path / "model", **options)
    actual = result.table.vectors[[result.table.rows[f"w{row}"] for row in range(30)]]
    assert np.array_equal(actual, pretrained) == freeze
    assert np.corrcoef(actual.ravel(), pretrained.ravel())[0, 1] > 0.4
    assert compute_perplexity(model, corpus) < 10


@pytest.mark.parametrize(
    ("learning_rate", "expected_problem"), [(3, "diverged"), (1000, "diverged"), (1e-12, "learned nothing")]
)
def test_extreme_learning_rate_raises_and_saves_no_model(corpus, tmp_path, learning_rate, expected_problem):
    with pytest.raises(LexmillError, match=f"model nnlm {expected_problem}.*learning_rate"):
        train_nnlm(corpus, tmp_path / "model", learning_rate=learning_rate)
    assert not list((tmp_path / "model").iterdir())


@pytest.mark.parametrize(
    ("position_count", "expected_examples"),
    [
        (1000, 3000),
        (200_000, 520_000),
        (10**6, 2_600_000),
        (2 * 10**6, 2_800_000),
        (13 * 10**6, 13 * 10**6),
        (10**9, 30 * 10**6),
    ],
)
def test_default_example_count_scales_with_the_corpus_and_is_bounded(position_count, expected_examples):
    settings = nnlm.Settings(name="nnlm").resolve_for_corpus(position_count)
    assert settings.epochs * settings.epoch_size == pytest.approx(expected_examples, rel=0.01)
    assert settings.epochs >= 4


def test_explicit_epochs_are_full_passes():
    settings = nnlm.Settings(name="nnlm", epochs=2).resolve_for_corpus(10**8)
    assert (settings.epochs, settings.epoch_size) == (2, 10**8)


def test_batches_of_an_epoch_have_equal_sizes_and_cover_every_example(corpus, tmp_path, monkeypatch):
    batches, train_batch = [], Trainer._train_batch

    def record_batch(trainer, contexts, targets, *arguments):
        batches.append(targets)
        return train_batch(trainer, contexts, targets, *arguments)

    monkeypatch.setattr(Trainer, "_train_batch", record_batch)
    _, model = train_nnlm(corpus, tmp_path / "model", epochs=1, batch_size=313)  # 7,200 examples are 23 * 313 + 1.
    assert {len(targets) for targets in batches} == {300}
    assert sorted(np.concatenate(batches)) == sorted(model.get_targets(corpus.split("train")))


def test_count_initialization_trains_reproducibly_and_exports_centered_vectors(corpus, tmp_path, monkeypatch):
    monkeypatch.setattr("lexmill.models.nnlm.training.SMALL_CORPUS_POSITIONS", 0)
    (result, model), (repeated, _) = (train_nnlm(corpus, tmp_path / name) for name in ("first", "second"))
    assert compute_perplexity(model, corpus) < 1.15 * 40 ** (1 / 6)
    assert result.table.vectors.tobytes() == repeated.table.vectors.tobytes()
    np.testing.assert_allclose(result.table.vectors.mean(axis=0), 0, atol=1e-6)
