"""Checks that keep a model that diverged or learned nothing from being published."""

import math
from typing import NamedTuple

from lexmill.errors import LexmillError
from lexmill.progress import log

TINY_CORPUS_TOKENS = 1_000  # Below this, learning nothing is only a warning.
MIN_LOSS_REDUCTION = 0.01  # As a fraction of the baseline, on a million tokens or more.


class LossMonitor(NamedTuple):
    model_name: str
    baseline_loss: float  # Of the untrained model.
    learning_rate_key: str

    def check_not_diverged(self, loss: float, max_ratio: float = 1.25) -> None:
        if not math.isfinite(loss) or loss > max_ratio * self.baseline_loss:
            problem = f"model {self.model_name} diverged: its loss went from {self.baseline_loss:.3g} to {loss:.3g}"
            raise LexmillError(problem, f"decrease {self.learning_rate_key}")

    def check_learned(self, loss: float, token_count: int, hint: str) -> None:
        # Two matrices with small initial values scale each other up, so early gains are quadratic in the step count.
        min_reduction = MIN_LOSS_REDUCTION * min(1.0, token_count / 1e6) ** 2
        if not loss < self.baseline_loss * (1 - min_reduction):
            reason = f"its loss went from {self.baseline_loss:.4g} to {loss:.4g}"
            report_nothing_learned(self.model_name, reason, hint, token_count)


def report_nothing_learned(model_name: str, reason: str, hint: str, token_count: int) -> None:
    error = LexmillError(f"model {model_name} learned nothing: {reason}", hint)
    if token_count >= TINY_CORPUS_TOKENS:
        raise error
    log.warning("%s, or use a larger corpus", error)
