"""Hyperparameter grids: one model entry that expands to several variants."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import product
from math import prod
from typing import Annotated, Any

from pydantic import Field, field_validator, model_validator

from lexmill.config.base import Settings
from lexmill.config.scalars import PlainScalar, resolve_scalars
from lexmill.errors import InvalidSettingError, raise_errors
from lexmill.evaluation.metrics import LANGUAGE_MODEL_TASK, METRICS
from lexmill.release_format.schemas import MetricName

MAX_VARIANTS = 256
# Published variant names have these numbers as typed, as in `cbow-sample1e-4`, and all others as Python prints them.
VERBATIM_NUMBER = re.compile(r"[-+]?(\d+[eE][-+]?|\d*\.\d*[eE])\d+")


class SelectionSettings(Settings):
    """The criterion that selects the variant to publish. A metric name is short for `{metric: name}`."""

    metric: MetricName
    """The metric to compare. Language models are always compared on the valid split."""
    dataset: str | None = None
    """The evaluation dataset to compare on. Default: the mean over all datasets that have the metric."""

    @model_validator(mode="before")
    @classmethod
    def _expand_metric_shorthand(cls, value: Any) -> Any:
        return {"metric": value} if isinstance(value, str) else value

    @property
    def is_language_model_metric(self) -> bool:
        return LANGUAGE_MODEL_TASK in METRICS[self.metric].tasks

    def iter_conflicts(self) -> Iterator[InvalidSettingError]:
        if self.is_language_model_metric and self.dataset not in (None, "valid"):
            yield InvalidSettingError("a language model is selected on the valid split", "remove `dataset`")


@dataclass(frozen=True)
class Grid:
    """A grid's expanded variants, as publishing needs them."""

    keys: list[str]
    select: SelectionSettings | None
    variant_names: list[str]


class GridSettings(Settings):
    """The grid search keys, which every model entry accepts."""

    grid: dict[str, Annotated[list[Any], Field(min_length=1)]] = Field(default_factory=dict)
    """Maps settings to lists of values; every combination becomes a model, named like `skipgram-window5`."""
    select: SelectionSettings | None = None
    """Publish only the best variant, under the entry's `name`. Default: publish all."""

    @field_validator("grid")
    @classmethod
    def _validate_grid(cls, grid: dict[str, list[Any]]) -> dict[str, list[Any]]:
        if "name" in grid:
            raise InvalidSettingError("variant names are derived from their values", "remove `name` from the grid")
        if (count := prod(map(len, grid.values()))) > MAX_VARIANTS:
            raise InvalidSettingError(f"{count} variants exceed the limit of {MAX_VARIANTS}", "list fewer values")
        return grid

    def iter_conflicts(self) -> Iterator[InvalidSettingError]:
        if self.select and not self.grid:
            yield InvalidSettingError("`select` requires a `grid` of variants", "add one")

    def expand_variants(self, annotations: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
        """Return each variant's settings by its name suffix. An empty grid gives `{"": {}}`.

        `annotations` has the type of each of the model's settings.
        """
        axes = {
            key: {_format_suffix(key, value, annotations.get(key)): value for value in values}
            for key, values in self.grid.items()
        }
        raise_errors(
            InvalidSettingError(f"`{key}` has duplicate values, ignoring case and punctuation")
            for key, axis in axes.items()
            if len(axis) < len(self.grid[key])
        )
        return {
            "".join(suffixes): {key: axes[key][suffix] for key, suffix in zip(axes, suffixes, strict=True)}
            for suffixes in product(*axes.values())
        }


def _format_suffix(key: str, value: Any, annotation: Any) -> str:
    if isinstance(value, PlainScalar) and VERBATIM_NUMBER.fullmatch(value.text):
        value = value.text
    else:
        value = resolve_scalars(value, annotation)
    slug = re.sub(r"[^\w.-]+", "_", str(value).lower()).strip("_")
    return f"-{key}{slug}" if slug[:1].isdigit() else f"-{key}_{slug}"
