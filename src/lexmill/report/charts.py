"""The geometry of the report's line charts, which `draw_chart` in templates/macros.html draws."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from lexmill.progress import format_count


class Point(NamedTuple):
    x: float
    y: float
    tooltip: str = ""
    low: float | None = None
    high: float | None = None


class Series(NamedTuple):
    name: str
    color: int
    points: Sequence[Point]


@dataclass(frozen=True)
class Axis:
    ticks: dict[float, str]
    start: float
    end: float
    scale: Callable[[float], float] = float

    def to_pixels(self, value: float, start_pixel: int, end_pixel: int) -> float:
        start, end = self.scale(self.start), self.scale(self.end)
        fraction = (self.scale(value) - start) / (end - start) if end > start else 0.5
        return round(start_pixel + fraction * (end_pixel - start_pixel), 1)


@dataclass(frozen=True)
class Chart:
    title: str
    x_label: str
    series: Sequence[Series]
    x_axis: Axis
    y_axis: Axis
    note: str = ""

    width, height = 290, 175
    left, right, top, bottom = 38, 280, 10, 140  # The plot area.
    max_markers = 40  # A longer series is drawn without markers.

    def scale_x(self, value: float) -> float:
        return self.x_axis.to_pixels(value, self.left, self.right)

    def scale_y(self, value: float) -> float:
        return self.y_axis.to_pixels(value, self.bottom, self.top)


def build_linear_axis(values: Sequence[float]) -> Axis:
    """Cover `values` with about four round steps."""
    minimum, maximum = min(values), max(values)
    step = _round_step(max(maximum - minimum, abs(maximum) / 100) / 4 or 0.25)
    positions = [index * step for index in range(math.floor(minimum / step), math.ceil(maximum / step) + 1)]
    decimals = max(-math.floor(math.log10(step)), 0)
    ticks = {tick: format_count(tick) if step >= 1000 else f"{tick:.{decimals}f}" for tick in positions}
    return Axis(ticks, positions[0], positions[-1])


def build_integer_axis(maximum: int) -> Axis:
    step = max(round(_round_step(maximum / 6)), 1)
    return Axis({tick: str(tick) for tick in (1, *range(step, maximum + 1, step))}, 1, maximum)


def build_log_axis(minimum: float, maximum: float) -> Axis:
    powers = range(math.floor(math.log10(minimum)), math.ceil(math.log10(maximum)) + 1)
    ticks = {10.0**power: format_count(10**power).replace(".0", "") for power in powers}
    return Axis(ticks, min(ticks), max(ticks), math.log10)


def _round_step(min_step: float) -> float:
    power = 10.0 ** math.floor(math.log10(min_step))
    return next(factor * power for factor in (1, 2, 5, 10) if factor * power >= min_step * (1 - 1e-9))
