"""Interpolated modified Kneser-Ney (Chen and Goodman 1998), estimated as KenLM does (Heafield et al. 2013)."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from lexmill.config.base import MAX_MEMORY_MB, MAX_WORD_COUNT
from lexmill.config.model import ModelSettings
from lexmill.errors import InvalidSettingError
from lexmill.models.job import TrainingJob, TrainingResult
from lexmill.models.language_model import LanguageModel
from lexmill.models.model_type import LanguageModelLoader, ModelType

DEFAULT_PRUNE = (0, 0, 1)  # Singleton n-grams of order 3 and up can be chained into the training sentences.
TOKENS_PER_THREAD = 2_000_000
MAX_THREADS = 4  # Merging and counting are one sequential pass, which more threads do not speed up.


class Settings(ModelSettings):
    """`kind: kneser_ney`: n-gram counts, smoothed by interpolated modified Kneser-Ney."""

    kind: Literal["kneser_ney"] = "kneser_ney"
    """The model type."""
    order: int = Field(5, ge=1, le=6)
    """The maximum n-gram length: a word is predicted from the preceding `order - 1` words."""
    prune: tuple[Annotated[int, Field(ge=0, le=MAX_WORD_COUNT)], ...] | None = None
    """Drop n-grams whose count in the training text is at most this threshold: one per order, the last applying to all
    higher orders. Default: `[0, 0, 1]`, which drops n-grams of three or more words that occur once. `[0]` keeps every
    n-gram, so that the training sentences can be extracted from the model."""
    memory_mb: int = Field(600, ge=300, le=MAX_MEMORY_MB)
    """The memory budget for training. A larger corpus is sorted in more runs; the model is the same."""

    def iter_conflicts(self) -> Iterator[InvalidSettingError]:
        if not self.prune:
            return
        if (count := len(self.prune)) > self.order:
            yield InvalidSettingError(t"prune has {count} thresholds but order is {self.order}", "give one per order")
        if self.prune[0]:
            hint = "increase the corpus's min_count to drop rare words"
            yield InvalidSettingError("prune must start with 0, as in [0, 1]", hint)
        if list(self.prune) != sorted(self.prune):
            yield InvalidSettingError(t"prune={list(self.prune)} must be non-decreasing", "write it as in [0, 1, 2]")

    def estimate_training_memory_mb(self, vocabulary_size: int, token_count: int, thread_count: int) -> float:
        return self.memory_mb

    def get_max_useful_threads(self, token_count: int) -> int:
        return min(1 + token_count // TOKENS_PER_THREAD, MAX_THREADS)


def train(settings: Settings, job: TrainingJob) -> TrainingResult:
    from lexmill.models.kneser_ney.estimate import estimate_model

    prune = DEFAULT_PRUNE[: settings.order] if settings.prune is None else settings.prune
    details = estimate_model(job, settings.order, prune, settings.memory_mb)
    return TrainingResult(settings.apply_defaults({"prune": prune}), details=details)


def load(directory: Path, load_component: LanguageModelLoader) -> LanguageModel:
    from lexmill.models.kneser_ney.model import KneserNey

    return KneserNey(directory)


def export_arpa(directory: Path, output_path: Path) -> None:
    from lexmill.models.kneser_ney.arpa import write_arpa

    write_arpa(directory, output_path)


MODEL_TYPE = ModelType(Settings, train, has_vectors=False, load_language_model=load, exporters={"arpa": export_arpa})
