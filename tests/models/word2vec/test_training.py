from dataclasses import replace
from itertools import count

import numpy as np
import pytest
from gensim.models.fasttext import ft_ngram_hashes, load_facebook_vectors
from hypothesis import given
from hypothesis import strategies as st

from lexmill.errors import LexmillError
from lexmill.evaluation.drift import compute_model_drift
from lexmill.model_resolution.model_registry import train_model
from lexmill.models import checkpoint
from lexmill.models.convergence import LossMonitor
from lexmill.models.word2vec import Settings
from lexmill.models.word2vec.defaults import resolve_settings
from lexmill.models.word2vec.subwords import write_fasttext
from lexmill.vectors.search import normalize_rows
from lexmill.vectors.subwords import Subwords
from tests.support import make_corpus, make_job, make_topic_sentences

KINDS = pytest.mark.parametrize("kind", ["cbow", "skipgram"])
ENGINES = pytest.mark.parametrize("engine", ["fast", "gensim"])
TWO_SENTENCES = ["i love watching movie", "i like watching movie"]


@pytest.fixture
def train(tmp_path):
    """The nth model is written to tmp_path / f"model{n}"."""
    indices = count()

    def run_training(lines=None, threads=1, previous=None, language="en", **options):
        index = next(indices)
        corpus = make_corpus(tmp_path / f"corpus{index}", lines or make_topic_sentences(400), language=language)
        job = make_job(corpus, tmp_path / f"model{index}", threads=threads, previous=previous)
        return train_model(Settings(**{"name": "m", "kind": "skipgram", "vector_size": 16, "epochs": 5} | options), job)

    return run_training


def compute_topic_accuracy(table):
    """Return the fraction of words whose nearest neighbor has the same topic."""
    unit_vectors = normalize_rows(table.vectors)
    topics = np.array([word.partition("w")[0] for word in table.words])
    return np.mean(topics[(unit_vectors @ unit_vectors.T - 2 * np.eye(len(unit_vectors))).argmax(axis=1)] == topics)


@KINDS
@pytest.mark.parametrize(
    "options", [{}, {"engine": "gensim"}, {"objective": "hierarchical"}, {"objective": "softmax"}, {"subwords": True}]
)
def test_every_variant_clusters_topics_and_decreases_the_loss(train, kind, options):
    result = train(kind=kind, **options)
    assert compute_topic_accuracy(result.table) == 1
    assert [row["epoch"] for row in result.history] == [1, 2, 3, 4, 5]
    assert result.history[-1]["loss"] < result.history[0]["loss"]


@KINDS
@pytest.mark.parametrize("options", [{}, {"objective": "hierarchical"}, {"subwords": True}])
def test_both_engines_reach_the_same_loss(train, kind, options):
    fast_loss, gensim_loss = (
        train(kind=kind, engine=engine, epochs=20, **options).history[-1]["loss"] for engine in ("fast", "gensim")
    )
    assert fast_loss == pytest.approx(gensim_loss, rel=0.03)


@KINDS
def test_keyed_randomness_keeps_vectors_closer_than_another_seed_after_growth(train, kind):
    old_lines, added_lines = make_topic_sentences(1000, topics=12), make_topic_sentences(100, seed=1, topics=12)
    grown_lines = [
        line
        for index, old_line in enumerate(old_lines)
        for line in [old_line, *added_lines[index // 10 :][: index % 10 == 0]]
    ]
    old = train(old_lines, kind=kind, epochs=20).table
    same_seed, other_seed = (
        compute_model_drift(train(grown_lines, kind=kind, epochs=20, seed=seed).table, old)["centred_cosine"]
        for seed in (1, 2)
    )
    assert 1 - same_seed < (1 - other_seed) / 1.5


@pytest.mark.parametrize(
    "options", [{"window": 100}, {"negative": 100, "alpha": 0.05}, {"window": 30, "shrink_windows": False}]
)
def test_a_skipgram_word_with_very_many_targets_does_not_overshoot(train, options):
    result = train(make_topic_sentences(60, topics=12, length=150), epochs=3, **options)
    assert compute_topic_accuracy(result.table) == 1


@KINDS
@pytest.mark.parametrize("alpha", [0.03, 0.06, 0.15])
@pytest.mark.parametrize("options", [{"ns_exponent": 1, "sample": 0}, {"window": 40}, {"subwords": True}])
def test_long_documents_with_a_dominant_word_do_not_diverge(train, kind, alpha, options):
    """Each side of a threshold in alpha takes steps of another size."""
    lines = [line.replace("w0 ", "w0 the the ") for line in make_topic_sentences(60, topics=12, length=150)]
    result = train(lines, kind=kind, alpha=alpha, epochs=3, vector_size=100, center=False, **options)
    assert np.linalg.norm(result.table.vectors, axis=1).max() < 30
    assert result.history[-1]["loss"] < 1.1 * result.history[0]["loss"]


@ENGINES
def test_initial_norm_is_the_length_of_an_untrained_vector(train, engine):
    lines = [*make_topic_sentences(400), "hermit"]
    table = train(lines, engine=engine, initial_norm=2, vector_size=400, output="word", center=False).table
    assert np.linalg.norm(table.vectors[table.rows["hermit"]]) == pytest.approx(2, rel=0.1)


@pytest.mark.parametrize("options", [{}, {"subwords": True}])
def test_damping_caps_the_strongest_components_and_keeps_the_others(train, options):
    def compute_singular_values(component_count):
        table = train(make_topic_sentences(400, topics=12), damped_components=component_count, **options).table
        return np.linalg.svd(table.vectors * np.sqrt(table.counts)[:, None], compute_uv=False)

    original = compute_singular_values(0)
    assert original[0] > 1.01 * original[3]
    np.testing.assert_allclose(compute_singular_values(3), np.minimum(original, original[3]), rtol=1e-3)


def test_a_user_who_shortens_training_or_keeps_raw_vectors_gets_no_initial_norm_or_damping(tmp_path):
    corpus = make_corpus(tmp_path, make_topic_sentences(2000, topics=12))

    def resolve(**options):
        settings = resolve_settings(Settings(name="m", kind="skipgram", **options), corpus)
        return settings.initial_norm > 0, settings.damped_components > 0

    assert resolve() == (True, True)
    assert resolve(epochs=2) == resolve(alpha=0.01) == resolve(sample=1e-5) == (False, True)
    assert resolve(center=False) == resolve(vector_size=8) == (True, False)


@ENGINES
def test_one_thread_is_deterministic_for_a_seed(train, engine):
    first, repeated, other = (train(engine=engine, seed=seed).table.vectors.tobytes() for seed in (1, 1, 2))
    assert first == repeated != other


@KINDS
def test_32_threads_reach_the_same_loss_as_one(train, kind):
    """The threads finish in any order, so the last steps may have the learning rate of the last epoch's start."""
    lines = make_topic_sentences(55_000, topics=50)
    one, many = (train(lines, threads, kind=kind, sample=0, epochs=15) for threads in (1, 32))
    assert compute_topic_accuracy(many.table) == 1
    assert many.history[-1]["loss"] == pytest.approx(one.history[-1]["loss"], rel=0.03)


@ENGINES
def test_the_end_of_a_very_long_sentence_is_trained(train, engine):
    lines = ["red kite " * 20_000 + "slow otter " * 50]
    table = train(lines, engine=engine, sample=0, output="word", center=False).table
    max_initial_norm = 16**-0.5
    assert all(np.linalg.norm(table.vectors[table.rows[word]]) > 2 * max_initial_norm for word in ("slow", "otter"))


@KINDS
@pytest.mark.parametrize("options", [{}, {"sample": 1e-9}, {"engine": "gensim"}, {"objective": "hierarchical"}])
def test_two_sentences_give_finite_nonzero_vectors(train, kind, options):
    vectors = train(TWO_SENTENCES, kind=kind, **{"epochs": None} | options).table.vectors
    assert np.isfinite(vectors).all()
    assert vectors.any(axis=1).all()


@pytest.mark.parametrize("options", [{}, {"engine": "gensim"}, {"objective": "hierarchical"}])
def test_a_vocabulary_of_one_word_is_rejected(train, options):
    with pytest.raises(LexmillError, match="only one word"):
        train(["otter otter otter"] * 400, **options)


def test_a_short_list_of_words_is_rejected(train):
    with pytest.raises(LexmillError, match="no sentence has two known words"):
        train([f"word{index}" for index in range(20)])


@pytest.mark.parametrize("options", [{}, {"objective": "hierarchical"}, {"objective": "softmax"}, {"subwords": True}])
@pytest.mark.parametrize("lines", [["otter"], ["otter otter"], ["otter", "badger"]])
def test_trivial_corpus_only_warns(train, caplog, lines, options):
    assert train(lines, **options).table.vectors.all()
    assert "learned nothing" in caplog.text


@KINDS
@ENGINES
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"alpha": 50}, "diverged.*decrease alpha"),
        ({"alpha": 1e-9}, "learned nothing.*increase alpha"),
        ({"alpha": 1e-9, "seed": 2, "output": "word"}, "learned nothing.*increase alpha"),
        ({"sample": 1e-14}, "learned nothing.*sample"),
        ({"lines": ["one", "word", "a", "line"] * 500}, "no sentence has two known words.*tokenizer"),
    ],
)
def test_failed_training_raises_with_the_cause_and_a_hint(train, kind, engine, options, message):
    with pytest.raises(LexmillError, match=message):
        train(kind=kind, engine=engine, **options)


def test_the_outputs_are_words_contexts_or_their_sum(train):
    """A shorter training would initialize the context vectors by `output`."""
    names = ("word", "context", "sum")
    word, context, both = (train(output=name, center=False, epochs=10).table.vectors for name in names)
    assert not np.allclose(word, context)
    np.testing.assert_allclose(both, word + context)
    centered = train(output="sum", center=True, epochs=10).table.vectors
    np.testing.assert_allclose(centered, both - both.mean(axis=0), atol=1e-6)


@pytest.mark.parametrize("options", [{}, {"engine": "gensim"}, {"subwords": True}, {"objective": "softmax"}])
@pytest.mark.parametrize("is_corrupted", [False, True])
def test_interrupted_training_resumes_to_identical_vectors(train, tmp_path, monkeypatch, options, is_corrupted):
    uninterrupted = train(**options)
    job = make_job(make_corpus(tmp_path / "corpus", make_topic_sentences(400)), tmp_path / "interrupted")
    loss_checks = []

    def raise_in_fourth_epoch(*arguments, **keywords):
        loss_checks.append(arguments)
        if len(loss_checks) == 4:
            raise KeyboardInterrupt

    monkeypatch.setattr(checkpoint, "MIN_SECONDS_BETWEEN_SAVES", 0)
    monkeypatch.setattr(checkpoint, "BYTES_SAVED_PER_SECOND_TRAINED", np.inf)
    monkeypatch.setattr(LossMonitor, "check_not_diverged", raise_in_fourth_epoch)
    with pytest.raises(KeyboardInterrupt):
        train_model(uninterrupted.settings, job)
    if is_corrupted:
        (checkpoint_path,) = job.checkpoints.iterdir()
        checkpoint_path.write_bytes(checkpoint_path.read_bytes()[:-100])
    resumed = train_model(uninterrupted.settings, job)
    final_checks = 1
    assert len(loss_checks) - 4 - final_checks == (5 if is_corrupted else 2)
    assert resumed.table.vectors.tobytes() == uninterrupted.table.vectors.tobytes()
    assert [row["loss"] for row in resumed.history] == [row["loss"] for row in uninterrupted.history]


def write_glove(path, vectors):
    path.write_text("".join(f"{word} {' '.join(map(str, vector))}\n" for word, vector in vectors.items()))
    return path


@pytest.mark.parametrize("options", [{}, {"engine": "gensim"}, {"objective": "hierarchical"}, {"objective": "softmax"}])
def test_frozen_vectors_are_unchanged_and_new_words_align_with_them(train, tmp_path, options):
    axes = np.eye(16, dtype=np.float32) * np.float32(0.3)
    pretrained = {f"T{topic}W{word}": axes[topic] for topic in range(6) for word in range(9)}
    path = write_glove(tmp_path / "glove.txt", pretrained | {"absent": axes[9]})
    table = train(init_from=path, freeze=True, vector_size=None, epochs=20, **options).table
    assert all(np.array_equal(table.vectors[table.rows[word.lower()]], row) for word, row in pretrained.items())
    assert [table.vectors[table.rows[f"t{topic}w11"], :6].argmax() for topic in range(6)] == list(range(6))


def test_fine_tuning_on_a_small_corpus_preserves_pretrained_clusters(train, tmp_path):
    large = train().table
    small = make_topic_sentences(15, seed=1, topics=3, length=2)
    tuned = train(small, init_from=tmp_path / "model0", epochs=None).table
    assert compute_topic_accuracy(tuned) == 1 > compute_topic_accuracy(train(small, epochs=None).table)
    assert not np.allclose(tuned.vectors, large.vectors[[large.rows[word] for word in tuned.words]])


@pytest.mark.parametrize(
    ("vectors", "message"), [({"t0w0": [1, 2]}, "set vector_size to 2"), ({"otter": [1] * 16}, "no word of the corpus")]
)
def test_incompatible_init_from_vectors_are_rejected(train, tmp_path, vectors, message):
    with pytest.raises(LexmillError, match=message):
        train(init_from=write_glove(tmp_path / "glove.txt", vectors))


def test_init_from_resolves_a_release_to_its_only_model(train, tmp_path):
    first = train().table
    (tmp_path / "manifest.json").touch()
    assert np.array_equal(train(init_from=tmp_path, freeze=True).table.vectors, first.vectors)
    with pytest.raises(LexmillError, match=r"2 models with vectors; use .*model0 or .*model1"):
        train(init_from=tmp_path)


def test_input_files_include_the_word_file_of_a_npy_file(tmp_path):
    (tmp_path / "custom.words.txt").touch()
    settings = Settings(name="m", kind="cbow", init_from=tmp_path / "custom.npy")
    assert settings.input_files == (tmp_path / "custom.npy", tmp_path / "custom.words.txt")


@pytest.mark.parametrize("was_warm", [True, False])
def test_a_warm_start_keeps_the_axes_and_learns_new_words(train, tmp_path, was_warm):
    old = train(warm_start=was_warm, epochs=None).table
    grown = make_topic_sentences(400) + make_topic_sentences(150, seed=1, topics=7)
    warm = train(grown, previous=tmp_path / "model0", warm_start=True, epochs=None, seed=2)
    from_scratch = train(grown, previous=tmp_path / "model0", epochs=None, seed=2)

    def compute_cosines_with_old(table):
        return (
            normalize_rows(table.vectors[[table.rows[word] for word in old.words]]) * normalize_rows(old.vectors)
        ).sum(1)

    assert compute_cosines_with_old(warm.table).mean() > 0.8 > compute_cosines_with_old(from_scratch.table).mean()
    assert compute_topic_accuracy(warm.table) == 1
    assert not was_warm or len(warm.history) < len(from_scratch.history)


def test_warm_start_with_a_different_vector_size_trains_from_scratch(train, tmp_path):
    train(warm_start=True, vector_size=8)
    assert np.array_equal(train(previous=tmp_path / "model0", warm_start=True).table.vectors, train().table.vectors)


@given(st.text(st.characters(exclude_categories=["Cs"]), max_size=8), st.integers(1, 3), st.integers(3, 6))
def test_ngrams_are_hashed_as_gensim_hashes_them(word, min_n, max_n):
    subwords = Subwords(np.zeros((1009, 1)), {"min_n": min_n, "max_n": max_n})
    assert sorted(subwords.hash_ngrams_many([word])[0]) == sorted(ft_ngram_hashes(word, min_n, max_n, 1009))


def test_oov_vectors_depend_on_character_ngrams_and_match_the_fasttext_export(train, tmp_path):
    topic_characters = str.maketrans(dict(zip("012345", "猫狗茶路灯风", strict=True)))
    lines = [
        " ".join(word[1].translate(topic_characters) + word[3:] for word in line.split())
        for line in make_topic_sentences(400)
    ]
    table = train(lines, language="zh", subwords=True, center=True).table
    oov_vectors = Subwords.load(tmp_path / "model0").compose_vectors(["小猫", "绿茶"])
    assert [table.words[row][0] for row in (oov_vectors @ normalize_rows(table.vectors).T).argmax(axis=1)] == [
        "猫",
        "茶",
    ]

    write_fasttext(tmp_path / "model0", tmp_path / "model.bin")
    loaded = load_facebook_vectors(tmp_path / "model.bin")
    assert loaded.index_to_key == table.words
    np.testing.assert_allclose(loaded[[*table.words, "小猫", "绿茶"]], [*table.vectors, *oov_vectors], atol=1e-5)


def test_larger_corpora_get_fewer_epochs_and_explicit_settings_override_defaults(tmp_path):
    corpus = make_corpus(tmp_path, make_topic_sentences(1000))

    def resolve_scaled(scale, **options):
        larger = replace(corpus)
        larger.__dict__["counts"] = corpus.counts * scale
        return resolve_settings(Settings(name="m", kind="cbow", **options), larger)

    assert resolve_scaled(100).epochs > resolve_scaled(2_000).epochs > resolve_scaled(1_000_000).epochs
    overrides = {"epochs": 3, "sample": 0, "window": 2, "alpha": 0.01, "center": False, "output": "context"}
    assert resolve_scaled(100, **overrides).model_dump(include=set(overrides)) == overrides


@pytest.mark.parametrize(
    "options",
    [
        {"objective": "softmax", "initial_norm": 1},
        {"engine": "gensim", "objective": "softmax"},
        {"objective": "softmax", "subwords": True},
        {"objective": "hierarchical", "negative": 5},
        {"objective": "hierarchical", "output": "sum"},
        {"subwords": True, "output": "context"},
        {"subwords": True, "min_n": 5, "max_n": 3},
        {"subwords": True, "warm_start": True},
        {"bucket": 10},
        {"alpha": 0.01, "min_alpha": 0.1},
        {"freeze": True},
        {"freeze": True, "init_from": "a.txt", "center": True},
        {"freeze": True, "init_from": "a.txt", "damped_components": 1},
        {"warm_start": True, "init_from": "a.txt"},
        {"warm_start": True, "objective": "softmax"},
    ],
)
def test_invalid_combinations_are_rejected_with_the_key_name(options):
    with pytest.raises(ValueError, match=f"Value error, [^[]*{list(options)[-1]}"):
        Settings(name="m", kind="cbow", **options)


@KINDS
@pytest.mark.parametrize(
    "lines",
    [["red kite " * 5000 + "slow otter " * 50], ["a b c d e " * 3000], make_topic_sentences(2000) + ["ha " * 40] * 50],
    ids=["two words", "five words", "spam"],
)
def test_repetitive_text_does_not_diverge_at_the_defaults(train, kind, lines):
    assert np.linalg.norm(train(lines, kind=kind, vector_size=100, epochs=None).table.vectors, axis=1).max() < 30
