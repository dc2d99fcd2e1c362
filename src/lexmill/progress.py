"""Progress as plain log lines, which suit a terminal, a log file and output interleaved with other jobs'."""

import logging
import time

log = logging.getLogger("lexmill")

LOG_INTERVAL_SECONDS = 5.0


class Progress:
    """Logs a step's progress, rate and remaining time. A step shorter than LOG_INTERVAL_SECONDS logs nothing."""

    def __init__(self, label: str, total: float | None, unit: str) -> None:
        self.label, self.total, self.unit = label, total, unit
        self.completed = 0.0
        self._initial_completed = 0.0
        self._start_time = self._last_log_time = time.monotonic()

    def advance(self, amount: float = 1) -> None:
        self.completed += amount
        now = time.monotonic()
        if not self._initial_completed:  # The rate excludes the time before the first amount, such as compilation.
            self._initial_completed, self._start_time, self._last_log_time = self.completed, now, now
        if self.completed <= self._initial_completed or now - self._last_log_time < LOG_INTERVAL_SECONDS:
            return
        self._last_log_time = now
        rate = (self.completed - self._initial_completed) / (now - self._start_time)
        speed = f"{format_count(rate)} {self.unit}/s"
        if self.total:
            eta = format_duration(max(self.total - self.completed, 0) / rate)
            log.info("%s: %.0f%%, %s, %s left", self.label, min(100 * self.completed / self.total, 100), speed, eta)
        else:
            log.info("%s: %s %s, %s", self.label, format_count(self.completed), self.unit, speed)


def format_count(number: float) -> str:
    for scale, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if number >= scale:
            return f"{number / scale:.1f}{suffix}"
    return f"{number:.3g}"


def format_duration(seconds: float) -> str:
    if seconds < 10:
        return f"{seconds:.1f} s"
    minutes, seconds = divmod(round(seconds), 60)
    return f"{minutes} min {seconds} s" if minutes else f"{seconds} s"
