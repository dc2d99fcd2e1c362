"""The top-level structure of config.yaml."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import Field, ValidationInfo, field_validator

from lexmill.config.base import Name, Settings
from lexmill.config.corpus import CorpusSettings
from lexmill.config.evaluation import EvaluationSettings
from lexmill.config.gates import GateSettings
from lexmill.config.locations import validate_location
from lexmill.config.model import ModelSettings
from lexmill.config.scalars import get_scalar_value
from lexmill.model_resolution.grid import SelectionSettings

DEFAULT_MODELS: tuple[dict[str, Any], ...] = (
    {"name": "cbow", "kind": "cbow"},
    {"name": "skipgram", "kind": "skipgram"},
    {"name": "nnlm", "kind": "nnlm"},
    {"name": "kn5", "kind": "kneser_ney", "order": 5},
    {"name": "mix", "kind": "mixture", "of": ["nnlm", "kn5"]},
)


class CorpusEntry(CorpusSettings):
    """A corpus, with its models, evaluation datasets and release settings."""

    models: tuple[Name, ...] | None = Field(None, min_length=1)
    """Names from `models`; a mixture's components are included. Default: all."""
    model_overrides: dict[Name, dict[str, Any]] = Field(default_factory=dict)
    """Settings of a model that differ for this corpus, by the model's name: `{kn5: {prune: [0]}}`."""
    evaluation: tuple[EvaluationSettings | str, ...] | None = Field(None, validate_default=True)
    """Replaces the language's standard datasets. A string names a built-in dataset, or is `standard` for those.
    A corpus of ids has no standard datasets."""
    align: bool = True
    """Rotate, scale and translate each release's vectors to match the earlier releases'."""
    gates: GateSettings = GateSettings()
    """The thresholds that block a release. `off` or `null` disables one gate, `on` keeps its default, and
    `gates: off` disables all."""

    @field_validator("evaluation")
    @classmethod
    def _remove_language_datasets(cls, datasets: tuple[Any, ...] | None, info: ValidationInfo) -> Any:
        if (tokenizer := info.data.get("tokenizer")) and tokenizer.kind == "ids":
            return tuple(dataset for dataset in datasets or () if dataset != "standard")
        return datasets


class NotificationSettings(Settings):
    notify_command: tuple[str, ...] = ()
    """A program and its arguments. It gets status.json on standard input after a run that is held, fails or breaks
    continuity."""


class MirrorSettings(Settings):
    publish_uri: str | None = Field(None, min_length=1)
    """An fsspec URI, such as `s3://team/vectors`, or a directory. Each corpus's releases are mirrored under its name.
    Credentials come from the environment."""

    @field_validator("publish_uri")
    @classmethod
    def _validate_publish_uri(cls, uri: str | None) -> str | None:
        return validate_location(uri, "name the bucket or directory that the server reads, such as s3://team/vectors")


class ConfigFile(MirrorSettings, NotificationSettings):
    """The top-level keys."""

    corpora: tuple[CorpusEntry, ...] = Field(min_length=1)
    """Each corpus is published independently, under releases/."""
    models: tuple[dict[str, Any], ...] = Field(DEFAULT_MODELS, min_length=1)
    """Default: `cbow`, `skipgram`, `nnlm`, `kn5` (5-gram Kneser-Ney) and `mix` (of the last two)."""
    rule_files: tuple[Path, ...] = ()
    """Files of your own Snakemake rules, in which `get_release_manifest("corpus")` is an input."""
    keep_releases: int | None = Field(None, ge=1, le=1_000_000)
    """After a run, delete each corpus's older versions, except the rollback target and the baseline. Default: never."""

    @field_validator("models", mode="before")
    @classmethod
    def _replace_null_with_default(cls, value: Any) -> Any:
        return DEFAULT_MODELS if get_scalar_value(value) is None else value


@dataclass(frozen=True)
class ModelGroup:
    """An entry of `models`, with its grid expanded."""

    name: str
    variants: tuple[ModelSettings, ...]
    grid_keys: tuple[str, ...] = ()
    select: SelectionSettings | None = None


@dataclass(frozen=True)
class Config:
    corpora: tuple[CorpusEntry, ...]
    model_groups: tuple[ModelGroup, ...]
    rule_files: tuple[Path, ...] = ()
    keep_releases: int | None = None
    notify_command: tuple[str, ...] = ()
    publish_uri: str | None = None

    def get_corpus_groups(self, corpus: CorpusEntry) -> list[ModelGroup]:
        """Return the entries of `models` that `corpus` trains, a mixture's components included."""
        models = self.get_corpus_models(corpus)
        return [group for group in self.model_groups if any(model.name in models for model in group.variants)]

    def get_corpus_models(self, corpus: CorpusEntry) -> dict[str, ModelSettings]:
        """Return the models to train on `corpus` by name, in dependency order."""
        all_models = {model.name: model for group in self.model_groups for model in group.variants}
        corpus_models: dict[str, ModelSettings] = {}

        def add_model(model: ModelSettings) -> None:
            for name in model.component_names:
                add_model(all_models[name])
            if overrides := corpus.model_overrides.get(model.name):
                model = model.apply_overrides(overrides)
            corpus_models[model.name] = model

        for group in self.model_groups:
            if corpus.models is None or group.name in corpus.models:
                for model in group.variants:
                    add_model(model)
        return corpus_models
