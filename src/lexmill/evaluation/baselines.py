"""TF-IDF and BM25 on all of a dataset's tokens: what keyword matching scores without any model."""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy.sparse import csr_array

from lexmill.evaluation.dataset import EvaluationDataset
from lexmill.evaluation.text_scoring import compute_ndcg, round_cosines, score_segments

BM25_K1, BM25_B = 1.2, 0.75  # Lucene's defaults.


def add_baselines(dataset: EvaluationDataset) -> EvaluationDataset:
    """Return the dataset with its `baseline_values`, in the order of `BASELINES_BY_TASK`."""
    if dataset.task not in SCORERS:
        return dataset
    return replace(dataset, baseline_values=np.array(SCORERS[dataset.task](dataset)))


def count_tokens(dataset: EvaluationDataset, mask: np.ndarray | None = None) -> csr_array:
    """Return texts x words, counting the tokens that `mask` selects; by default, all."""
    weights = np.ones(len(dataset.tokens)) if mask is None else mask.astype(np.float64)
    shape = len(dataset.offsets) - 1, len(dataset.words)
    counts = csr_array((weights, dataset.tokens, dataset.offsets), shape=shape, copy=True)
    counts.sum_duplicates()
    counts.eliminate_zeros()
    return counts


# Equals scikit-learn's TfidfTransformer(sublinear_tf=True), whose import would add a second to every corpus's run.
def compute_tfidf_weights(counts: csr_array, collection: csr_array) -> csr_array:
    """Return unit rows, with the document frequencies of `collection`."""
    idf = np.log((1 + collection.shape[0]) / (1 + _count_documents(collection))) + 1
    weights = counts.copy()
    weights.data = (1 + np.log(counts.data)) * idf[counts.indices]
    weights.data /= np.repeat(np.sqrt(weights.power(2).sum(axis=1)), np.diff(counts.indptr))
    return weights


def compute_bm25_weights(counts: csr_array) -> csr_array:
    """Return each word's score in each text (Robertson and Zaragoza 2009), with an IDF that is never negative."""
    document_counts, lengths = _count_documents(counts), counts.sum(axis=1)
    idf = np.log1p((counts.shape[0] - document_counts + 0.5) / (document_counts + 0.5))
    relative_lengths = np.repeat(lengths, np.diff(counts.indptr)) * len(lengths) / max(lengths.sum(), 1)
    weights = counts.copy()
    saturation = BM25_K1 * (1 - BM25_B + BM25_B * relative_lengths)
    weights.data = idf[counts.indices] * counts.data / (counts.data + saturation)
    return weights


def _count_documents(counts: csr_array) -> np.ndarray:
    return np.bincount(counts.indices, minlength=counts.shape[1])


def _apply_tfidf(queries: csr_array, texts: csr_array) -> tuple[csr_array, csr_array]:
    return compute_tfidf_weights(queries, texts), compute_tfidf_weights(texts, texts)


def _apply_bm25(queries: csr_array, texts: csr_array) -> tuple[csr_array, csr_array]:
    return queries, compute_bm25_weights(texts)


def _score_retrieval(dataset: EvaluationDataset) -> list[np.ndarray]:
    weightings = _apply_tfidf, _apply_bm25
    if dataset.is_holdout:
        return [score_segments(dataset.offsets, partial(count_tokens, dataset), weighting) for weighting in weightings]
    counts = count_tokens(dataset)
    queries, texts = counts[: len(dataset)], counts[len(dataset) :]
    return [compute_ndcg(*weighting(queries, texts), dataset.groups) for weighting in weightings]


def _score_text_similarity(dataset: EvaluationDataset) -> list[np.ndarray]:
    weights = compute_tfidf_weights(counts := count_tokens(dataset), counts)
    return [round_cosines((weights[0::2] * weights[1::2]).sum(axis=1))]


def _score_classification(dataset: EvaluationDataset) -> list[np.ndarray]:
    """Cross-validate a linear SVM, one label at a time: the weights of all labels could exhaust memory."""
    from sklearn.svm import LinearSVC

    features, labels = compute_tfidf_weights(counts := count_tokens(dataset), counts), dataset.answers
    features.indices, features.indptr = features.indices.astype(np.int32), features.indptr.astype(np.int32)
    predictions, best_margins = np.full(len(dataset), -1), np.full(len(dataset), -np.inf)
    for fold in np.unique(dataset.groups):
        held_out, train = np.flatnonzero(dataset.groups == fold), np.flatnonzero(dataset.groups != fold)
        train_features, held_out_features = features[train], features[held_out]
        if len(train_labels := np.unique(labels[train])) == 1:
            predictions[held_out] = train_labels[0]
            continue
        for label in train_labels:
            classifier = LinearSVC(dual=True, tol=0.01, random_state=0).fit(train_features, labels[train] == label)
            margins = classifier.decision_function(held_out_features)
            predictions[held_out[margins > best_margins[held_out]]] = label
            best_margins[held_out] = np.maximum(margins, best_margins[held_out])
    return [predictions == labels]


SCORERS = {
    "classification": _score_classification,
    "text_similarity": _score_text_similarity,
    "retrieval": _score_retrieval,
}
