"""text_similarity and retrieval: their files, their scores and their baselines."""

import csv
import io
import json
import math
import tracemalloc
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import ndcg_score
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.svm import LinearSVC

from lexmill.config.evaluation import EvaluationSettings
from lexmill.errors import LexmillError
from lexmill.evaluation import text_scoring
from lexmill.evaluation.comparison import compare_results
from lexmill.evaluation.scoring import evaluate_with_baselines
from tests.evaluation.helpers import get_dataset_items, load_dataset, make_dataset, make_table
from tests.support import make_topic_sentences

QUERIES = ["reset my password", "close the account", "reset my password"]
TEXTS = ['open settings, then "security"\nand choose reset', "write to our support team today", "ask an administrator"]
MATCHES = list(zip(QUERIES, TEXTS, strict=True))
PAIRS = list(zip(QUERIES, TEXTS, [4.5, 1, 3], strict=True))


def format_csv(rows, **options):
    csv.writer(buffer := io.StringIO(), **options).writerows(rows)
    return buffer.getvalue()


def evaluate_rows(path, rows, task, table):
    return evaluate_with_baselines(table, [make_dataset(path / "rows.csv", format_csv(rows), task)])


def describe_dataset(dataset):
    return get_dataset_items(dataset), dataset.keys.tolist(), dataset.groups.tolist(), dataset.answers.tolist()


@pytest.fixture
def table():
    words = [f"t{topic}w{word}" for topic in range(6) for word in range(9)]  # The sentences have 12 words a topic.
    return make_table(words, np.random.default_rng(0).standard_normal((len(words), 8)))


@pytest.mark.parametrize(
    ("task", "name", "text"),
    [
        ("retrieval", "a.csv", "\ufeff" + format_csv([("Question", "Answer"), *MATCHES], delimiter=";")),
        ("retrieval", "a.tsv", format_csv([("text", "query"), *(row[::-1] for row in MATCHES)], delimiter="\t")),
        ("retrieval", "a.csv", format_csv([("FAQ",), (), ("id", "问题", "答案"), *((7, *row) for row in MATCHES)])),
        ("retrieval", "a.csv", format_csv([("query", "solution"), *MATCHES, ("", ""), *MATCHES])),
        ("retrieval", "a.txt", format_csv([*MATCHES, (" Reset my  password", TEXTS[2].upper())], delimiter="\t")),
        ("retrieval", "a.jsonl", "\n".join(json.dumps({"passage": text, "q": query}) for query, text in MATCHES)),
        ("retrieval", "a.json", json.dumps([{"query": query, "text": text} for query, text in MATCHES], indent=1)),
        ("text_similarity", "a.csv", format_csv([("sentence1", "sentence2", "label"), *PAIRS])),
        ("text_similarity", "a.tsv", format_csv([(score, a, b) for a, b, score in PAIRS], delimiter="\t")),
        ("text_similarity", "a.csv", format_csv([(number, *row) for number, row in enumerate(PAIRS)])),
        (
            "text_similarity",
            "a.csv",
            format_csv([("Ratings",), ("old", "new", "mark"), *PAIRS], delimiter=";").replace(".", ","),
        ),
        ("text_similarity", "a.jsonl", "\n".join(json.dumps({"score": s, "x": a, "y": b}) for a, b, s in PAIRS)),
    ],
)
def test_file_variants_give_the_items_of_a_plain_csv(tmp_path, task, name, text):
    expected = make_dataset(tmp_path / "plain.csv", format_csv(MATCHES if task == "retrieval" else PAIRS), task)
    assert get_dataset_items(expected)[0] == ["reset", "my", "password"]
    assert len(expected) == (2 if task == "retrieval" else 3)
    assert describe_dataset(make_dataset(tmp_path / name, text, task)) == describe_dataset(expected)


@pytest.mark.parametrize("extension", ["xlsx", "parquet"])
def test_binary_tables_give_the_items_of_a_plain_csv(tmp_path, extension):
    frame, path = pd.DataFrame(PAIRS, columns=["first", "second", "rating"]), tmp_path / f"a.{extension}"
    (frame.to_excel if extension == "xlsx" else frame.to_parquet)(path, index=False)
    dataset = load_dataset(EvaluationSettings(name="mine", task="text_similarity", source={"path": str(path)}))
    expected = make_dataset(tmp_path / "plain.csv", format_csv(PAIRS), "text_similarity")
    assert describe_dataset(dataset) == describe_dataset(expected)


@pytest.mark.parametrize("columns", [["frage", "ANTWORT"], [2, 1]])
def test_columns_selects_by_name_or_number(tmp_path, columns):
    text = format_csv([("Antwort", "Frage"), *(row[::-1] for row in MATCHES)])
    dataset = make_dataset(tmp_path / "a.csv", text, "retrieval", columns=columns)
    assert describe_dataset(dataset) == describe_dataset(
        make_dataset(tmp_path / "b.csv", format_csv(MATCHES), "retrieval")
    )


@pytest.mark.parametrize(
    ("task", "text", "message"),
    [
        ("retrieval", format_csv([("Antwort", "Frage"), *MATCHES]), "its columns are 'Antwort', 'Frage'.*`columns`"),
        ("retrieval", format_csv([(text * 3, query) for query, text in MATCHES]), "cannot tell which columns"),
        ("retrieval", format_csv(PAIRS), "no header, and 3 columns"),
        ("retrieval", "query,text\n", "no row has a query"),
        ("retrieval", "", "no row has a query"),
        ("retrieval", "query,text\nhow,thus\n", "any ranking is perfect"),
        ("retrieval", "query,text\nhow,thus, and so\n", "line 2: the row has over 2 cells"),
        ("retrieval", '{"query": "how", "text": ["thus", "so"]}\n', "'text' has a list"),
        ("text_similarity", format_csv(MATCHES), "two texts and a score"),
        ("text_similarity", format_csv([(*row, 9 - row[2]) for row in PAIRS]), "two texts and a score"),
    ],
)
def test_ambiguous_or_empty_table_is_an_error_that_names_the_cause(tmp_path, task, text, message):
    with pytest.raises(LexmillError, match=message):
        make_dataset(tmp_path / ("a.jsonl" if text.startswith("{") else "a.csv"), text, task)


def test_irrelevant_rows_are_distractors_and_skipped_rows_are_not_quoted_in_the_metadata(tmp_path):
    rows = [
        ("query", "text", "label"),
        ("cat", "feline", 1),
        ("cat", "canine", 0),
        ("", "bovine", ""),
        ("secret", "", 1),
    ]
    dataset = make_dataset(tmp_path / "a.csv", format_csv(rows), "retrieval")
    assert get_dataset_items(dataset) == [["cat"], ["feline"], ["canine"], ["bovine"]]
    assert dataset.groups.tolist() == [[0, 0]]
    assert dataset.metadata["unread"] == ["record 4"] and "secret" not in str(dataset.metadata)


@pytest.mark.parametrize("seed", range(3))
def test_ndcg_equals_scikit_learn_across_blocks(monkeypatch, seed):
    monkeypatch.setattr(text_scoring, "MAX_BLOCK_SCORES", 7 * 60)
    rng = np.random.default_rng(seed)
    queries, texts = rng.standard_normal((40, 5)), rng.standard_normal((60, 5))
    relevance = rng.random((40, 60)) < rng.random((40, 1)) / 3
    relevance[:, 0] = True
    expected = [ndcg_score([row], [scores], k=10) for row, scores in zip(relevance, queries @ texts.T, strict=True)]
    assert text_scoring.compute_ndcg(queries, texts, np.argwhere(relevance)) == pytest.approx(expected)


def test_ndcg_memory_does_not_grow_with_queries_times_texts():
    vectors = np.random.default_rng(0).standard_normal((8000, 4), np.float32)
    tracemalloc.start()
    text_scoring.compute_ndcg(vectors, vectors, np.arange(8000).repeat(2).reshape(-1, 2))
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < 8000 * 8000 * 4 / 8


def test_constant_vectors_earn_nothing_from_ties(tmp_path, table):
    constant = make_table(table.words, np.tile(table.vectors[0], (len(table), 1)))
    rows = list(zip(make_topic_sentences(40), make_topic_sentences(40, seed=1), range(40), strict=True))
    assert evaluate_rows(tmp_path, [row[:2] for row in rows], "retrieval", constant)[0].score.value == 0
    assert evaluate_rows(tmp_path, rows, "text_similarity", constant)[0].score is None


def test_text_without_a_known_word_is_a_miss_and_lowers_coverage(tmp_path, table):
    rows = [("query", "text"), ("t0w0", "t0w0"), ("zebra", "t1w0"), ("t2w0", "yak"), ("???", "!!!")]
    result, tfidf, _ = evaluate_rows(tmp_path, rows, "retrieval", table)
    assert (result.values.tolist(), result.coverage, tfidf.coverage) == ([1, 0, 0, 0], 0.25, 1)
    result, tfidf = evaluate_rows(tmp_path, [("t0w0", "t0w0", 5), ("zebra", "zebra", 4)], "text_similarity", table)
    assert (result.values.tolist(), result.coverage, tfidf.values.tolist()) == ([1, 0], 0.5, [1, 1])


def test_repeated_pairs_do_not_narrow_intervals(tmp_path, table):
    rows = list(zip(make_topic_sentences(40), make_topic_sentences(40, seed=1), range(40), strict=True))
    margins = []
    for result, tfidf in (evaluate_rows(tmp_path, rows * count, "text_similarity", table) for count in (1, 5)):
        difference = compare_results(result, replace(tfidf, variant=None))
        margins.append((result.score.high - result.score.low, difference.high - difference.low))
    assert margins[1] == pytest.approx(margins[0], rel=0.05)


def test_retrieval_among_other_texts_is_not_comparable(tmp_path, table):
    rows = list(zip(make_topic_sentences(40), make_topic_sentences(40, seed=1), strict=True))
    old, same, grown = (
        evaluate_rows(tmp_path, part, "retrieval", table)[0] for part in (rows[:30], rows[29::-1], rows)
    )
    assert compare_results(same, old).value == pytest.approx(0) and compare_results(grown, old) is None


def test_similarity_baseline_equals_scikit_learn(tmp_path, table):
    left, right = make_topic_sentences(80, topics=2), make_topic_sentences(80, seed=1, topics=2)
    _, tfidf = evaluate_rows(tmp_path, zip(left, right, range(80), strict=True), "text_similarity", table)
    weights = TfidfVectorizer(analyzer=str.split, sublinear_tf=True).fit_transform(left + right).toarray()
    cosines = (weights[:80] * weights[80:]).sum(axis=1)
    assert tfidf.variant == "tfidf" and tfidf.values == pytest.approx(cosines)
    assert tfidf.score.value == pytest.approx(spearmanr(cosines, range(80)).statistic)


def test_retrieval_baselines_equal_scikit_learn_and_the_bm25_formula(tmp_path, table):
    texts = [" ".join(text.split()[: 5 + row % 15]) for row, text in enumerate(make_topic_sentences(60, length=20))]
    queries = [f"{' '.join(text.split()[:3])} query{row}" for row, text in enumerate(texts)]
    rows = [("query", "text"), *zip(queries, texts, strict=True)]
    _, tfidf, bm25 = evaluate_rows(tmp_path, rows, "retrieval", table)
    vectorizer = TfidfVectorizer(analyzer=str.split, sublinear_tf=True).fit(texts)
    documents = list(map(str.split, texts))
    mean_length = np.mean(list(map(len, documents)))

    def score_word(word, document):
        frequency, count = sum(word in other for other in documents), document.count(word)
        idf = math.log(1 + (60 - frequency + 0.5) / (frequency + 0.5))
        return idf * count * 2.2 / (count + 1.2 * (0.25 + 0.75 * len(document) / mean_length))

    tfidf_scores = (vectorizer.transform(queries) @ vectorizer.transform(texts).T).toarray()
    bm25_scores = [[sum(score_word(word, text) for word in query.split()) for text in documents] for query in queries]
    for result, scores in ((tfidf, tfidf_scores), (bm25, bm25_scores)):
        expected = ndcg_score(np.eye(60), scores - 1e-9 * np.eye(60), k=10)  # A match loses a tie.
        assert 0.3 < expected < 0.95 and result.score.value == pytest.approx(expected)


def test_classification_baseline_equals_scikit_learn_on_the_items_of_the_model(tmp_path, table):
    topics = zip(*(make_topic_sentences(150, seed, topics=3, length=2) for seed in (0, 1)), strict=True)
    rows = [("text", "label"), ("zebra", "t0"), *((f"{first} {second}", first[:2]) for first, second in topics)]
    dataset = make_dataset(tmp_path / "a.csv", format_csv(rows), "classification")
    result, _, tfidf = evaluate_with_baselines(table, [dataset])
    features = TfidfVectorizer(analyzer=list, sublinear_tf=True).fit_transform(get_dataset_items(dataset))
    predictions = cross_val_predict(LinearSVC(), features, dataset.answers, cv=PredefinedSplit(dataset.groups))
    assert tfidf.item_keys.tolist() == result.item_keys.tolist() and result.sample_size < len(dataset)
    assert tfidf.score.value == pytest.approx(np.mean(predictions == dataset.answers), abs=0.015)


@pytest.mark.parametrize(
    ("tokenizer", "expected_cosine"),
    [({"kind": "words", "lowercase": False}, 1), ({"kind": "function", "function": "shlex:split"}, 0)],
)
def test_text_tokens_match_in_lowercase_unless_a_function_made_them(tmp_path, tokenizer, expected_cosine):
    (path := tmp_path / "pairs.csv").write_text("text1,text2,score\nApple,apple,5\n")
    settings = EvaluationSettings(name="mine", task="text_similarity", source={"path": str(path)})
    result, _ = evaluate_with_baselines(make_table(["apple"], [[1, 2]]), [load_dataset(settings, **tokenizer)])
    assert result.values.tolist() == [expected_cosine]
