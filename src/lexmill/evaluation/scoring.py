"""Score word vectors on evaluation datasets."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from lexmill.evaluation.analogy import score_analogies
from lexmill.evaluation.classifier import predict_held_out
from lexmill.evaluation.dataset import EvaluationDataset
from lexmill.evaluation.metrics import BASELINES_BY_TASK
from lexmill.evaluation.results import EvaluationResult
from lexmill.evaluation.text_embedding import TextEmbedder
from lexmill.evaluation.text_scoring import compute_ndcg, normalize_vectors, round_cosines, score_segments
from lexmill.release_format.schemas import MetricName
from lexmill.vectors.lookup import CaseMatching
from lexmill.vectors.search import normalize_rows
from lexmill.vectors.subwords import Subwords
from lexmill.vectors.table import WordTable


def evaluate_vectors(
    table: WordTable, datasets: Iterable[EvaluationDataset], subwords: Subwords | None = None
) -> list[EvaluationResult]:
    """Return each dataset's primary result, followed by its variants. Only the text tasks use `subwords`."""
    results = []
    for dataset in datasets:
        if dataset.task in WORD_EVALUATORS:
            results += WORD_EVALUATORS[dataset.task](table, dataset)
        else:
            results += TEXT_EVALUATORS[dataset.task](TextEmbedder.create(table, subwords, dataset), dataset)
    return results


def evaluate_with_baselines(
    table: WordTable, datasets: Iterable[EvaluationDataset], subwords: Subwords | None = None
) -> list[EvaluationResult]:
    """As `evaluate_vectors`, with each baseline as one more variant, on the items that the model answers."""
    results: list[EvaluationResult] = []
    for dataset in datasets:
        primary, *variants = evaluate_vectors(table, [dataset], subwords)
        mask = np.isin(dataset.keys, primary.item_keys)
        for name, values in zip(BASELINES_BY_TASK.get(dataset.task, ()), dataset.baseline_values, strict=True):
            variants.append(replace(primary, values=values[mask], variant=name, unknown_rate=None))
        results += primary, *variants
    return results


def _get_case_matching(dataset: EvaluationDataset) -> CaseMatching:
    return "exact" if dataset.has_ids else "most_frequent"


def _find_answerable_items(table: WordTable, dataset: EvaluationDataset) -> tuple[np.ndarray, np.ndarray]:
    """Return a mask of the items whose words are all in the vocabulary, and those words' rows."""
    rows = table.find_rows(dataset.words, _get_case_matching(dataset))[dataset.tokens].reshape(len(dataset), -1)
    mask = ((rows >= 0) & (rows < (dataset.restrict_vocab or len(table)))).all(axis=1)
    return mask, rows[mask]


def _build_result(
    dataset: EvaluationDataset, metric: MetricName, mask: np.ndarray, values: np.ndarray
) -> EvaluationResult:
    item_keys, metadata = dataset.keys[mask], dataset.metadata
    return EvaluationResult(dataset.task, dataset.name, metric, len(dataset), item_keys, values, metadata=metadata)


def _evaluate_similarity(table: WordTable, dataset: EvaluationDataset) -> list[EvaluationResult]:
    mask, rows = _find_answerable_items(table, dataset)
    pairs = normalize_rows(table.vectors[rows]).astype(np.float64)
    # Rounding would otherwise rank the pairs that repeat a word, and differently after each rotation.
    cosines = np.where(rows[:, 0] == rows[:, 1], 1.0, np.einsum("pd,pd->p", pairs[:, 0], pairs[:, 1]))
    return [replace(_build_result(dataset, "spearman", mask, cosines), gold_scores=dataset.answers[mask])]


def _evaluate_analogy(table: WordTable, dataset: EvaluationDataset) -> list[EvaluationResult]:
    mask, questions = _find_answerable_items(table, dataset)
    candidates = slice(dataset.restrict_vocab if mask.any() else 0)
    canonical_rows = table.find_rows(table.words[candidates], _get_case_matching(dataset))
    cosadd_values, cosmul_values = score_analogies(normalize_rows(table.vectors[candidates]), questions, canonical_rows)
    result = replace(
        _build_result(dataset, "accuracy", mask, cosadd_values),
        cluster_keys=dataset.groups[mask],
        section_indices=dataset.answers[mask],
        section_sizes=dict(zip(dataset.classes, np.bincount(dataset.answers).tolist(), strict=False)),
    )
    return [result, replace(result, values=cosmul_values, variant="3cosmul")]


def _evaluate_classification(embedder: TextEmbedder, dataset: EvaluationDataset) -> list[EvaluationResult]:
    mask = embedder.has_known_word
    if len(np.unique(dataset.answers[mask])) < 2:  # With one label left, any classifier is always correct.
        mask[:] = False
    features, labels = embedder.embed_texts()[mask], dataset.answers[mask]
    predictions, majority_predictions = predict_held_out(features, labels, dataset.groups[mask])
    result = _build_result(dataset, "accuracy", mask, predictions == labels)
    return [result, replace(result, values=majority_predictions == labels, variant="majority")]


def _evaluate_text_similarity(embedder: TextEmbedder, dataset: EvaluationDataset) -> list[EvaluationResult]:
    """Every item counts: a text without a known word has a cosine of 0, as it would for a consumer."""
    vectors = embedder.embed_texts().astype(np.float64)
    vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), np.finfo(np.float64).tiny)
    cosines = round_cosines(np.einsum("pd,pd->p", vectors[0::2], vectors[1::2]))
    result = _build_result(dataset, "spearman", np.ones(len(dataset), bool), cosines)
    unknown_rate = float(1 - embedder.has_known_word.reshape(-1, 2).all(axis=1).mean())
    return [replace(result, gold_scores=dataset.answers, cluster_keys=dataset.groups, unknown_rate=unknown_rate)]


def _evaluate_retrieval(embedder: TextEmbedder, dataset: EvaluationDataset) -> list[EvaluationResult]:
    """Every item counts: a query or a text without a known word is a miss, as it would be for a consumer."""
    mask = np.ones(len(dataset), bool)
    if dataset.is_holdout:
        values = score_segments(dataset.offsets, embedder.embed_texts, normalize_vectors)
        return [_build_result(dataset, "ndcg_at_10", mask, values)]
    queries, texts = np.split(normalize_rows(embedder.embed_texts()), [len(dataset)])
    result = _build_result(dataset, "ndcg_at_10", mask, compute_ndcg(queries, texts, dataset.groups))
    is_known, (query_indices, text_indices) = embedder.has_known_word, dataset.groups.T
    covered_queries = np.unique(query_indices[is_known[query_indices] & is_known[len(dataset) + text_indices]])
    return [replace(result, fingerprint=dataset.fingerprint, unknown_rate=1 - len(covered_queries) / len(dataset))]


WORD_EVALUATORS = {"similarity": _evaluate_similarity, "analogy": _evaluate_analogy}
TEXT_EVALUATORS = {
    "classification": _evaluate_classification,
    "text_similarity": _evaluate_text_similarity,
    "retrieval": _evaluate_retrieval,
}
