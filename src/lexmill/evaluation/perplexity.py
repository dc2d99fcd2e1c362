"""Score a language model on held-out text."""

import hashlib

import numpy as np

from lexmill.corpus.holdout import HOLDOUT_SPLITS, Holdout
from lexmill.corpus.store import Corpus, Sentences
from lexmill.errors import LexmillError
from lexmill.evaluation.bits_per_character import evaluate_bits_per_character
from lexmill.evaluation.metrics import LANGUAGE_MODEL_TASK, MIN_SAMPLE_SIZE
from lexmill.evaluation.results import EvaluationResult
from lexmill.models.language_model import LanguageModel
from lexmill.release_format.schemas import MetricName

# The losses of adjacent tokens are correlated, so intervals come from long segments of text (batch means).
MAX_SEGMENTS, MIN_SEGMENT_LENGTH = 100, 20
# Positions x words. A top-1 prediction scores every word, so above this the error rate is sampled.
MAX_CANDIDATES = 2_000_000_000


def evaluate_language_model(model: LanguageModel, corpus: Corpus) -> list[EvaluationResult]:
    """Compute every metric on valid and on test. Unknown words and sentence ends are scored."""
    results = []
    for split in HOLDOUT_SPLITS:
        text = model.restrict_vocabulary(corpus.split(split))
        targets = model.get_targets(text)
        log_probabilities, errors = _score_text(model, text, targets)
        if not np.isfinite(log_probabilities).all():
            problem = f"the model gives a token of the {split} split a non-finite log probability, so training failed"
            raise LexmillError(problem, "check the model's settings, starting with the learning rate")
        fingerprint = _compute_fingerprint(model.words, targets)
        token_values: dict[MetricName, np.ndarray] = {"perplexity": -log_probabilities, "error": errors}
        for metric, values in token_values.items():
            segment_count = min(max(len(values) // MIN_SEGMENT_LENGTH, MIN_SAMPLE_SIZE), MAX_SEGMENTS, len(values))
            segment_indices = np.arange(len(values)) * segment_count // max(len(values), 1)
            result = EvaluationResult(
                LANGUAGE_MODEL_TASK,
                split,
                metric,
                len(targets),
                item_keys=np.arange(segment_count, dtype=np.uint64),
                values=np.bincount(segment_indices, values),
                token_counts=np.bincount(segment_indices),
                fingerprint=fingerprint,
                unknown_rate=float(np.mean(targets == model.unknown)) if len(targets) else None,
                metadata={"words": len(model.words)},
            )
            results.append(result)
        results.append(evaluate_bits_per_character(model, Holdout.load(corpus, split), split, log_probabilities))
    return results


def _score_text(model: LanguageModel, text: Sentences, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return every position's log probability, and whether the top-1 prediction is wrong at each sampled position.

    The sample depends only on the text's length and the vocabulary's size, so comparable models share it.
    """
    length = max(MAX_CANDIDATES // model.end // MAX_SEGMENTS, MIN_SEGMENT_LENGTH)
    if len(targets) <= length * MAX_SEGMENTS:
        log_probabilities, predicted_ids = model.score_and_predict(text) if len(targets) else (np.zeros(0), targets)
        return log_probabilities, predicted_ids != targets
    errors = [
        model.compute_distribution_range(text, start, start + length).argmax(axis=1) != targets[start : start + length]
        for start in (len(targets) * segment // MAX_SEGMENTS for segment in range(MAX_SEGMENTS))
    ]
    return model.compute_log_probabilities(text), np.concatenate(errors)


def _compute_fingerprint(words: list[str], targets: np.ndarray) -> str:
    """Hash the vocabulary and the text. Ids become ranks in sorted order, so word frequencies do not affect it."""
    order = sorted(range(len(words)), key=words.__getitem__)
    ranks = np.arange(len(words) + 2, dtype="<i4")
    ranks[order] = np.arange(len(words))
    vocabulary_hash = hashlib.sha256("\n".join(words[row] for row in order).encode()).digest()
    return hashlib.sha256(vocabulary_hash + ranks[targets].tobytes()).hexdigest()[:16]
