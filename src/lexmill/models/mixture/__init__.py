"""An interpolation of language models, and optionally of a cache of recent words."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Literal

from pydantic import Field

from lexmill.config.base import Name
from lexmill.config.model import ModelSettings
from lexmill.errors import InvalidSettingError
from lexmill.models.job import TrainingJob, TrainingResult
from lexmill.models.language_model import LanguageModel
from lexmill.models.model_type import LanguageModelLoader, ModelType


class Settings(ModelSettings):
    """`kind: mixture`: language models interpolated with weights that are fitted on the valid split."""

    kind: Literal["mixture"] = "mixture"
    """The model type."""
    of: tuple[Name, ...] = Field(min_length=1)
    """The names of the component language models."""
    cache: bool = False
    """Also interpolate a cache of the words and phrases in the last 2,048 tokens of the same text."""

    def iter_conflicts(self) -> Iterator[InvalidSettingError]:
        if len(set(self.of)) < len(self.of):
            yield InvalidSettingError("`of` lists a model twice", "remove the duplicate")
        if len(self.of) == 1 and not self.cache:
            yield InvalidSettingError("`of` has only one component", "add a second model to `of`, or set `cache: true`")

    @property
    def component_names(self) -> tuple[str, ...]:
        return self.of

    def estimate_training_memory_mb(self, vocabulary_size: int, token_count: int, thread_count: int) -> float:
        """Estimate the peak, which is mostly the components' memory-mapped pages. The OS can evict those."""
        return 600 + vocabulary_size * 1e-3 + token_count * 3.5e-5

    def check_components(self, components: Mapping[str, ModelSettings]) -> None:
        for name, component in components.items():
            if component.kind == "mixture":
                raise InvalidSettingError(f"{name} is itself a mixture", "list its components in `of` instead")


def train(settings: Settings, job: TrainingJob) -> TrainingResult:
    from lexmill.models.mixture.fit import fit_mixture

    return TrainingResult(settings, details=fit_mixture(job, settings.of, settings.cache))


def load(directory: Path, load_component: LanguageModelLoader) -> LanguageModel:
    from lexmill.models.mixture.model import load_mixture

    return load_mixture(directory, load_component)


MODEL_TYPE = ModelType(Settings, train, has_vectors=False, load_language_model=load)
