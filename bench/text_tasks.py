"""Labelled tasks for text vectors. Each has unlabelled text to train on, and scores any function from texts to rows."""

import csv
import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import issparse
from scipy.stats import spearmanr
from sklearn.metrics.pairwise import cosine_similarity, paired_cosine_distances
from sklearn.preprocessing import normalize

type Embed = Callable[[list[str]], Any]  # Returns a dense or sparse matrix.

EXAMPLES_PER_CLASS, DRAW_COUNT, CUTOFF_RANK = 10, 5, 10


@dataclass(frozen=True)
class TextTask:
    language: str
    corpus: list[str]
    score: Callable[[Embed], float]


def read_classification_task(language: str, train_path: Path, test_path: Path) -> TextTask:
    """Each file has a header, then a text and a label in each row."""
    train, test = (read_csv_rows(path)[1:] for path in (train_path, test_path))
    return TextTask(language, [text for text, _ in train], partial(_score_classification, train, test))


def read_similarity_task(language: str, train_path: Path, test_path: Path) -> TextTask:
    """Each row has two texts and a score."""
    corpus = sorted({text for row in read_csv_rows(train_path) for text in row[:2]})
    return TextTask(language, corpus, partial(_score_similarity, read_csv_rows(test_path)))


def read_retrieval_task(language: str, path: Path) -> TextTask:
    """The file is in SQuAD's format, or is a CSV file with a query and its paragraph in each row."""
    pairs = read_csv_rows(path) if path.suffix == ".csv" else read_question_pairs(path)
    corpus = list(dict.fromkeys(paragraph for _, paragraph in pairs))
    return TextTask(language, corpus, partial(_score_retrieval, corpus, pairs))


TASK_READERS: dict[str, Callable[..., TextTask]] = {
    "classification": read_classification_task,
    "similarity": read_similarity_task,
    "retrieval": read_retrieval_task,
}


def read_csv_rows(path: Path) -> list[list[str]]:
    with path.open(encoding="utf-8", newline="") as stream:
        return [[" ".join(cell.split()) for cell in row] for row in csv.reader(stream)]


def read_question_pairs(path: Path) -> list[list[str]]:
    """Return each question of a file in SQuAD's format, with its paragraph."""
    paragraphs = (paragraph for article in json.loads(path.read_bytes())["data"] for paragraph in article["paragraphs"])
    return [[item["question"], " ".join(entry["context"].split())] for entry in paragraphs for item in entry["qas"]]


def _score_classification(train: list[list[str]], test: list[list[str]], embed: Embed) -> float:
    """Return the mean accuracy of nearest centroids, each from a draw of EXAMPLES_PER_CLASS texts."""
    train_vectors, test_vectors = (normalize(embed([text for text, _ in rows])) for rows in (train, test))
    train_labels, test_labels = (np.array([label for _, label in rows]) for rows in (train, test))
    classes, accuracies = np.unique(train_labels), []
    for rng in map(np.random.default_rng, range(DRAW_COUNT)):
        draws = (rng.choice(np.flatnonzero(train_labels == label), EXAMPLES_PER_CLASS, False) for label in classes)
        examples = (train_vectors[rows] for rows in draws)
        centroids = [(vectors.toarray() if issparse(vectors) else vectors).mean(axis=0) for vectors in examples]
        accuracies.append(np.mean(classes[cosine_similarity(test_vectors, centroids).argmax(axis=1)] == test_labels))
    return float(np.mean(accuracies))


def _score_similarity(rows: list[list[str]], embed: Embed) -> float:
    left, right, scores = map(list, zip(*rows, strict=True))
    return float(spearmanr(-paired_cosine_distances(embed(left), embed(right)), np.array(scores, float)).statistic)


def _score_retrieval(corpus: list[str], pairs: list[list[str]], embed: Embed) -> float:
    """Return nDCG at CUTOFF_RANK. A tie counts against the query."""
    cosines = cosine_similarity(embed([query for query, _ in pairs]), embed(corpus))
    answer_cosines = cosines[np.arange(len(pairs)), [corpus.index(paragraph) for _, paragraph in pairs]]
    ranks = (cosines >= answer_cosines[:, None]).sum(axis=1)
    return float(np.mean((ranks <= CUTOFF_RANK) / np.log2(1 + ranks)))
