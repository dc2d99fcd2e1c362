"""Decide whether a candidate may replace the previous release."""

import math
from collections.abc import Container, Iterator
from dataclasses import dataclass

from lexmill.config.evaluation import HOLDOUT_DATASET
from lexmill.config.gates import GateSettings
from lexmill.evaluation.metrics import LANGUAGE_MODEL_TASK, METRICS
from lexmill.release.comparison_result import Comparison, CorpusChange
from lexmill.release.rolling_window import WindowChange
from lexmill.release_format.manifest import GateResult, GateStatus, ModelDrift, ScoreChange

# Below these sizes, one edited sentence or another seed would fail a gate.
MIN_TOKENS, MIN_WORDS, MIN_WELL_TRAINED_WORDS = 1000, 30, 300
# Format 1's language models memorized their text by default, which is worth up to about this much perplexity.
UPGRADE_ALLOWANCE = 0.3
LARGE_DROP_FACTOR = 3


@dataclass(frozen=True)
class Verdict:
    gates: list[GateResult]

    @property
    def is_held(self) -> bool:
        return any(gate["status"] == "failed" for gate in self.gates)


def apply_gates(settings: GateSettings, comparison: Comparison, rejections: list[GateResult]) -> Verdict:
    """A first release has nothing to be compared with, and so no gates. A gate whose limit is None has no result."""
    if not (comparison.previous and comparison.diff):
        return Verdict([])
    previous, baseline = comparison.previous, comparison.baseline
    allowance = UPGRADE_ALLOWANCE if comparison.is_format_upgrade else 0
    drifts, models = comparison.diff["models"], comparison.models
    gates = check_gates(settings, previous.corpus, previous.scores, drifts, models, allowance, comparison.stable_models)
    gates += _check_new_settings(settings, previous.scores, comparison.reconfigured_models, gates)
    if settings.continuity:
        message = "{} The config has not changed."
        gates += (
            _build_result("continuity", None, 0, message.format(text), 1) for text in comparison.unexpected_breaks
        )
    if baseline:
        failed = {(gate["name"], gate["model"]) for gate in gates if gate["status"] == "failed"}
        gates += (
            gate
            | {"baseline": baseline.version, "message": f"Since the baseline {baseline.version}: {gate['message']}"}
            for gate in check_gates(settings, baseline.corpus, baseline.scores, {})
            if gate["status"] != "skipped" and (gate["name"], gate["model"]) not in failed
        )
    return Verdict(gates + rejections)


def check_gates(
    settings: GateSettings,
    corpus: CorpusChange,
    changes: list[ScoreChange],
    drifts: dict[str, ModelDrift | None],
    models: list[str] | None = None,
    allowance: float = 0,
    stable_models: Container[str] = (),
) -> list[GateResult]:
    """Check the scores of `models`; by default, of those that have a change. Language models get `allowance`."""
    models = models or list(dict.fromkeys(change["model"] for change in changes))
    return [
        *_check_corpus(settings, corpus),
        *_check_scores(settings, changes, models, allowance, corpus.window),
        *_check_drift(settings, drifts, stable_models),
    ]


def _check_corpus(settings: GateSettings, corpus: CorpusChange) -> Iterator[GateResult]:
    window = corpus.window
    old_token_count = max(corpus.old_token_count, 0 if window else corpus.peak_token_count, 1)  # An import has 0.
    shrinkage = max(1 - corpus.new_token_count / (old_token_count * (window.size_ratio if window else 1)), 0)
    removal_rate = window.word_loss_rate if window else corpus.removed_word_count / corpus.old_word_count
    oov_rate, excess_rate = corpus.oov_token_count / corpus.new_token_count, corpus.excess_oov_rate
    token_message = f"The corpus went from {old_token_count:,} to {corpus.new_token_count:,} tokens"
    token_message += f", a loss of {shrinkage:.0%}" if shrinkage else " and lost none"
    word_message = f"{corpus.removed_word_count:,} of {corpus.old_word_count:,} words were lost, or {removal_rate:.0%}"
    if window:
        token_message += " apart from the text that expired"
        word_message = f"{removal_rate:.0%} of the frequent words were lost apart from the text that expired"
    oov_message = f"{oov_rate:.0%} of tokens are new or much more frequent words, {excess_rate:.0%} more than expected"
    has_tokens = corpus.old_token_count >= MIN_TOKENS
    has_words = has_tokens and corpus.old_word_count >= MIN_WORDS
    for name, value, limit, message, is_measurable in (
        ("corpus_shrinkage", shrinkage, settings.max_corpus_shrinkage, token_message, has_tokens),
        ("vocabulary_shrinkage", removal_rate, settings.max_vocabulary_shrinkage, word_message, has_words),
        ("new_word_share", excess_rate, settings.max_new_word_share, oov_message, has_words),
    ):
        if limit is None:
            continue
        if corpus.is_only_retokenized:
            yield _build_result(name, None, limit, "The text is the same, and only the tokenizer has changed.")
        elif corpus.is_retokenized_without_loss and name != "new_word_share":
            yield _build_result(name, None, limit, "The tokenizer has changed, and the sources have not shrunk.")
        elif not is_measurable:
            yield _build_result(name, None, limit, "The previous release has too little text to compare with.")
        else:
            yield _build_result(name, None, limit, f"{message} (limit {limit:.0%}).", value, value <= limit)


def _check_scores(
    settings: GateSettings, changes: list[ScoreChange], models: list[str], allowance: float, window: WindowChange | None
) -> Iterator[GateResult]:
    """Yield one result per model, for the score that dropped most."""
    if (limit := settings.max_score_drop) is None:
        return

    changes = window.select_comparable_scores(changes) if window else changes

    def compute_drop(change: ScoreChange) -> float:
        is_language_model = change["task"] == LANGUAGE_MODEL_TASK
        window_allowance = window.compute_score_allowance(is_language_model) if window else 0
        return _compute_min_drop(change) - allowance * is_language_model - window_allowance

    for model in models:
        worst = max((change for change in changes if change["model"] == model), key=compute_drop, default=None)
        if worst is None:
            cause = "it is new, or needs more held-out text (`holdout`)"
            if allowance:
                cause = "the upgrade has changed its text"
            elif window:
                cause = "its window has rolled too far, or it needs more held-out text (`holdout`)"
            yield _build_result("score_drop", model, limit, f"No score of {model} is comparable: {cause}.")
            continue
        message = f"No score of {model} dropped significantly."
        if window and window.size_ratio < 1:
            message = f"No score of {model} dropped by more than noise and the smaller window explain."
        if allowance:
            message = f"No score of {model} dropped by more than noise and the upgrade's new defaults explain."
        if drop := max(compute_drop(worst), 0):
            metric = METRICS[worst["metric"]]
            is_paired, spec = worst.get("is_paired", True), metric.display_format
            scope = f"on the {worst['n']:,} {metric.unit} that both share" if is_paired else "each on its own text"
            amount = f"{drop / _get_drop_weight(worst):.3f} (limit {limit / _get_drop_weight(worst):g})"
            if metric.scale in ("log", "linear"):
                amount = f"{drop:.1%} of perplexity (limit {limit:.1%})"
            message = (
                f"{model}'s {worst['metric']} on {worst['dataset']} went from {worst['old']:{spec}} to "
                f"{worst['new']:{spec}} ({scope}), worse by at least {amount}."
            )
        yield _build_result("score_drop", model, limit, message, drop, drop <= limit)


def _check_new_settings(
    settings: GateSettings, changes: list[ScoreChange], models: list[str], gates: list[GateResult]
) -> list[GateResult]:
    """A small dataset's interval is too wide to prove a large drop. After new settings, its estimate counts."""
    limit, failed_models = settings.max_score_drop, {gate["model"] for gate in gates if gate["status"] == "failed"}
    return [
        _build_result(
            "score_drop",
            change["model"],
            LARGE_DROP_FACTOR * limit,
            f"With new settings, {change['model']}'s {change['metric']} on {change['dataset']} went from "
            f"{change['old']:.3f} to {change['new']:.3f} (on the {change['n']:,} items that both share).",
            abs(change["value"]),
        )
        for change in changes
        if limit is not None
        and change["model"] in set(models) - failed_models
        and change["task"] != LANGUAGE_MODEL_TASK
        and change["verdict"] == "worse"
        and abs(change["value"]) > LARGE_DROP_FACTOR * limit
    ]


def _compute_min_drop(change: ScoreChange) -> float:
    """Return the smallest drop within the difference's 95% interval; for a language model, in relative perplexity."""
    metric = METRICS[change["metric"]]
    drop = -change["high"] if metric.higher_is_better else change["low"]
    if "characters_per_token" in change:
        # The interval does not cover the randomness of training itself, which is larger for a smaller corpus.
        training_noise = math.sqrt(change["characters_per_token"] / change["n"])
        return math.expm1(min(drop * change["characters_per_token"] * math.log(2), 100)) - training_noise
    return drop / change["old"] if metric.scale == "log" else drop * _get_drop_weight(change)


def _get_drop_weight(change: ScoreChange) -> float:
    return METRICS[change["metric"]].drop_weight if change["dataset"] == HOLDOUT_DATASET else 1


def _check_drift(
    settings: GateSettings, drifts: dict[str, ModelDrift | None], stable_models: Container[str]
) -> Iterator[GateResult]:
    for model, drift in drifts.items():
        limits = settings.tighten_drift_limits() if model in stable_models else settings
        for name, value, limit in (
            ("centred_cosine", drift["centred_cosine"] if drift else None, limits.min_centred_cosine),
            ("neighbour_overlap", drift["neighbour_overlap"] if drift else None, limits.min_neighbour_overlap),
        ):
            if limit is None:
                continue
            if drift is None or drift["n"] < MIN_WELL_TRAINED_WORDS:
                yield _build_result(name, model, limit, "The releases share too few well-trained words.")
            elif value is None:
                yield _build_result(name, model, limit, f"{model}'s vector size differs from the previous release's.")
            else:
                message = f"{model}'s {name} with the previous release is {value:.2f} (minimum {limit})."
                yield _build_result(name, model, limit, message, value, value >= limit)


def _build_result(
    name: str, model: str | None, limit: float, message: str, value: float | None = None, has_passed: bool = False
) -> GateResult:
    """Build a gate's result, which is `skipped` without a `value`."""
    status: GateStatus = "skipped" if value is None else "passed" if has_passed else "failed"
    return {"name": name, "model": model, "status": status, "value": value, "limit": limit, "message": message}
