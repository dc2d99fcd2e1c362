import numpy as np
import pytest
from gensim.models import KeyedVectors
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from lexmill.config.evaluation import EvaluationSettings, get_built_in_dataset
from lexmill.errors import LexmillError
from lexmill.evaluation import analogy
from lexmill.evaluation.classifier import fit_discriminant
from lexmill.evaluation.dataset import load_datasets, save_datasets
from lexmill.evaluation.results import build_metric_rows, load_results, save_results
from lexmill.evaluation.scoring import evaluate_vectors
from tests.evaluation.helpers import get_dataset_items, load_dataset, make_dataset, make_table


def to_keyed_vectors(table):
    keyed_vectors = KeyedVectors(table.vectors.shape[1])
    keyed_vectors.add_vectors(table.words, table.vectors)
    return keyed_vectors


@pytest.fixture(scope="module")
def related_pairs():
    """Each `x7` is `w7` plus one noisy offset, among other words and case variants of the same words."""
    rng = np.random.default_rng(0)
    bases = rng.normal(size=(30, 12))
    partners = bases + rng.normal(size=12) + 0.55 * rng.normal(size=(30, 12))
    case_variants = partners[:10] + 0.4 * rng.normal(size=(10, 12))
    words = [
        f"{letter}{row}" for letter, count in (("w", 30), ("x", 30), ("X", 10), ("z", 900)) for row in range(count)
    ]
    vectors = np.vstack([bases, partners, case_variants, rng.normal(size=(900, 12))])
    order = rng.permutation(len(words))
    return make_table([words[row] for row in order], vectors[order])


def make_questions(first, last):
    return "".join(f"w{i} x{i} W{j} x{j}\n" for i in range(first, last) for j in range(first, last))


@pytest.mark.parametrize("name", ["wordsim-353", "simlex-999"])
def test_similarity_equals_gensim_on_built_in_datasets(name):
    settings = get_built_in_dataset(name)
    dataset = load_dataset(settings)
    rng = np.random.default_rng(1)
    words = [word.title() if rng.random() < 0.2 else word for word in dataset.words if rng.random() < 0.9]
    table = make_table(words, rng.normal(size=(len(words), 8)))
    _, expected, unknown_percent = to_keyed_vectors(table).evaluate_word_pairs(settings.source.path)
    (result,) = evaluate_vectors(table, [dataset])
    assert result.total_count == int(name[-3:])
    assert result.score.value == pytest.approx(expected.statistic, abs=1e-6)
    assert result.coverage == pytest.approx(1 - unknown_percent / 100)


@pytest.mark.parametrize("restrict_vocab", [300_000, 800])
def test_analogy_accuracy_equals_gensim_per_section(related_pairs, tmp_path, monkeypatch, restrict_vocab):
    monkeypatch.setattr(analogy, "WORD_BATCH_SIZE", 200)
    monkeypatch.setattr(analogy, "QUESTION_BATCH_SIZE", 150)
    path = tmp_path / "questions.txt"
    dataset = make_dataset(
        path, f": one\n{make_questions(0, 15)}: two\n{make_questions(15, 32)}", "analogy", restrict_vocab=restrict_vocab
    )
    accuracy, sections = to_keyed_vectors(related_pairs).evaluate_word_analogies(path, restrict_vocab=restrict_vocab)
    result, _ = evaluate_vectors(related_pairs, [dataset])
    assert 0.2 < accuracy < 0.8
    assert result.score.value == pytest.approx(accuracy)
    for expected in sections[:-1]:
        section = result.select_section(expected["section"])
        assert section.values.sum() == len(expected["correct"])
        assert section.sample_size == len(expected["correct"]) + len(expected["incorrect"])


@pytest.mark.filterwarnings("ignore:Call to deprecated `init_sims`")
def test_3cosmul_equals_gensim_per_question(related_pairs, tmp_path):
    dataset = make_dataset(tmp_path / "questions.txt", make_questions(10, 30), "analogy")
    keyed_vectors = to_keyed_vectors(related_pairs)
    expected = [
        keyed_vectors.most_similar_cosmul([b, c], [a], topn=1)[0][0] == d for a, b, c, d in get_dataset_items(dataset)
    ]
    cosadd_result, cosmul_result = evaluate_vectors(related_pairs, [dataset])
    assert cosmul_result.values.tolist() == expected != cosadd_result.values.tolist()


def test_one_answerable_question_of_ten_is_not_measurable(tmp_path):
    table = make_table(["man", "woman", "king", "queen"], [[1, 0, 0], [1, 1, 0], [0, 0, 1], [0, 1, 1]])
    dataset = make_dataset(tmp_path / "a.txt", "man woman king queen\n" + "man woman uncle aunt\n" * 9, "analogy")
    results = evaluate_vectors(table, [dataset])
    row = build_metric_rows("cbow", results)[0]
    assert results[0].values.tolist() == [True]
    assert (row["value"], row["low"], row["n"], row["coverage"]) == (None, None, 1, 0.1)


@pytest.mark.parametrize("value", [0, 1])
def test_constant_vectors_have_no_spearman_score_and_zero_analogy_accuracy(related_pairs, tmp_path, value):
    table = make_table(related_pairs.words, np.full((len(related_pairs), 4), value))
    pairs = make_dataset(tmp_path / "p.txt", "".join(f"w{row} x{row} {row}\n" for row in range(30)), "similarity")
    similarity, *analogies = evaluate_vectors(
        table, [pairs, make_dataset(tmp_path / "a.txt", make_questions(0, 9), "analogy")]
    )
    assert similarity.score is None
    assert [result.score.value for result in analogies] == [0, 0]


def test_chinese_dataset_is_normalized_by_the_corpus_tokenizer(tmp_path):
    (tmp_path / "pairs.txt").write_text("電腦\tＧＰＵ\t7\n", encoding="utf-8")
    settings = EvaluationSettings(name="mine", task="similarity", source={"path": str(tmp_path / "pairs.txt")})
    assert get_dataset_items(load_dataset(settings, "zh", simplify=True)) == [["电脑", "gpu"]]


def test_classifier_equals_scikit_learn_lda():
    rng = np.random.default_rng(2)
    classes = rng.choice(3, 200, p=[0.6, 0.3, 0.1])
    features = rng.normal(size=(200, 5)) @ rng.normal(size=(5, 5)) + classes[:, None]
    reference = LinearDiscriminantAnalysis(solver="lsqr", shrinkage=5 / 205).fit(features, classes)
    weights, intercepts = fit_discriminant(features, classes)
    np.testing.assert_allclose(features @ weights + intercepts, reference.decision_function(features), atol=1e-8)


def make_reviews(count):
    """Make CSV text in which three of four rows have the label `good`."""
    return "text,label\n" + "".join(f"z{row} {'fine,good' if row % 4 else 'poor,bad'}\n" for row in range(count))


def test_classifier_beats_majority_baseline_on_predictive_words(tmp_path):
    table = make_table(["fine", "poor"], np.eye(2))
    dataset = make_dataset(tmp_path / "reviews.csv", make_reviews(200) + "wholly unknown,good\n", "classification")
    classifier, baseline = evaluate_vectors(table, [dataset])
    assert (classifier.score.value, baseline.score.value) == (1, 0.75)
    assert (classifier.sample_size, classifier.total_count) == (200, 201)


def test_duplicate_texts_do_not_leak_labels_across_folds(tmp_path):
    """Labels are random and each text has an orthogonal vector, so only a leaked duplicate could beat chance."""
    labels = np.random.default_rng(3).integers(2, size=120)
    text = "".join(f"{prefix}{row},{label}\n" for prefix in ("w", "W", " w") for row, label in enumerate(labels))
    dataset = make_dataset(tmp_path / "copies.csv", f"text,label\n{text}w0,{1 - labels[0]}\n", "classification")
    classifier, _ = evaluate_vectors(make_table([f"w{row}" for row in range(120)], np.eye(120)), [dataset])
    assert classifier.sample_size == 119
    assert classifier.score.value < 0.65
    assert dataset.metadata["notes"] == [
        "Duplicate texts removed before the split: 241",
        "Texts dropped because they have more than one label: 1",
    ]


def test_labels_setting_reads_one_source_per_label(tmp_path):
    (tmp_path / "yes.txt").write_text("fine tea\n\nfine road\n")
    (tmp_path / "no.txt").write_text("poor tea\n")
    labels = {1: {"path": str(tmp_path / "yes.txt")}, 0: {"path": str(tmp_path / "no.txt")}}
    dataset = load_dataset(EvaluationSettings(name="mine", task="classification", labels=labels))
    assert get_dataset_items(dataset) == [["fine", "tea"], ["fine", "road"], ["poor", "tea"]]
    assert [dataset.classes[answer] for answer in dataset.answers] == ["1", "1", "0"]


def test_row_without_label_is_quoted_in_the_log_and_only_numbered_for_the_release(tmp_path, caplog):
    dataset = make_dataset(tmp_path / "r.csv", "Text;Label\nfine;Good\nodd;\npoor;bad\nnice;good \n", "classification")
    assert dataset.classes == ["bad", "good"]
    assert "record 2: no label: 'odd'" in caplog.text
    assert dataset.metadata["unread"] == ["record 2"]


def test_skipped_malformed_rows_are_counted(tmp_path):
    (tmp_path / "r.jsonl").write_text('{"text": "fine", "label": 1}\n{"text": \n{"text": "poor", "label": 0}\n')
    source = {"path": str(tmp_path / "r.jsonl"), "skip_malformed": True}
    dataset = load_dataset(EvaluationSettings(name="mine", task="classification", source=source))
    (note,) = dataset.metadata["notes"]
    assert dataset.classes == ["0", "1"]
    assert note.startswith("Skipped") and note.endswith(": 1")


def test_dataset_with_one_label_is_rejected(tmp_path):
    with pytest.raises(LexmillError, match=r"needs 2 to .*`label_field`"):
        make_dataset(tmp_path / "r.csv", "text,label\nfine,good\nnice,good\n", "classification")


def test_datasets_and_results_round_trip_and_metric_rows_are_unique(related_pairs, tmp_path):
    dataset = make_dataset(
        tmp_path / "a.txt", f": one\n{make_questions(0, 9)}: two\n{make_questions(29, 32)}", "analogy"
    )
    expected = build_metric_rows("cbow", evaluate_vectors(related_pairs, [dataset]))
    save_datasets([dataset], tmp_path / "sets")
    save_results(evaluate_vectors(related_pairs, load_datasets(tmp_path / "sets")), tmp_path / "results.npz")
    assert build_metric_rows("cbow", load_results(tmp_path / "results.npz")) == expected
    assert [(row["dataset"], row["n"], row["total"]) for row in expected] == [
        ("mine", 82, 90),
        ("mine/one", 81, 81),
        ("mine/two", 1, 9),
        ("mine:3cosmul", 82, 90),
        ("mine/one:3cosmul", 81, 81),
        ("mine/two:3cosmul", 1, 9),
    ]
