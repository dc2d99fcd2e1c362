"""Fit `lexmill.corpus.terms.CHINESE_WEIGHTS` by logistic regression, on the Chinese demo corpus.

    python -m bench.term_weights

Each seed removes words from jieba's dictionary as `bench.terms` does, and those are the positive examples. The words
that `bench.terms` removes by default are neither positive nor negative examples.
"""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from bench.terms import TEST_SEED, RemovalExperiment, write_demo_text
from lexmill.corpus.term_candidates import list_chinese_candidates
from lexmill.corpus.terms import CHINESE_WEIGHTS, MIN_TERM_DOCUMENTS

TUNING_SEEDS = range(1, 9)
L2_PENALTY = 0.1
# A dictionary word is never a positive example, so a fitted weight would hide those that are terms, such as 字段.
FIXED_WEIGHTS = {"in_dictionary": CHINESE_WEIGHTS["in_dictionary"]}


def generate_examples(experiment: RemovalExperiment) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield each seed's features, in the order of CHINESE_WEIGHTS, and labels."""
    test_words = experiment.remove_words(TEST_SEED)
    for seed in TUNING_SEEDS:
        removed_words, sample, lexicon = experiment.run_trial(seed)
        sample = sample.replace_rare_words(MIN_TERM_DOCUMENTS)
        candidates = list_chinese_candidates(sample, MIN_TERM_DOCUMENTS, lexicon)
        texts = list(map("".join, candidates.tokens))
        is_example = ~np.isin(texts, list(test_words))
        features = np.column_stack([candidates.features[name] for name in CHINESE_WEIGHTS])
        yield features[is_example], np.isin(texts, list(removed_words))[is_example]


def fit_weights(features: np.ndarray, labels: np.ndarray) -> dict[str, float]:
    features = np.column_stack([features, np.ones(len(labels))])  # The intercept, which changes no rank.

    def compute_loss_and_gradient(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logits = features @ weights
        loss = (np.logaddexp(0, logits) - labels * logits).sum() + L2_PENALTY * weights @ weights
        return loss, features.T @ (expit(logits) - labels) + 2 * L2_PENALTY * weights

    bounds = [(FIXED_WEIGHTS.get(name),) * 2 for name in (*CHINESE_WEIGHTS, "intercept")]
    result = minimize(compute_loss_and_gradient, np.zeros(len(bounds)), jac=True, method="L-BFGS-B", bounds=bounds)
    return dict(zip(CHINESE_WEIGHTS, result.x[:-1].round(2).tolist(), strict=True))


def main() -> None:
    with TemporaryDirectory() as name:
        examples = list(generate_examples(RemovalExperiment([write_demo_text(Path(name))])))
    print(fit_weights(*map(np.concatenate, zip(*examples, strict=True))))


if __name__ == "__main__":
    main()
