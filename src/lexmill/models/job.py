"""A trainer's input and output."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from lexmill.config.model import ModelSettings
from lexmill.corpus.store import Corpus
from lexmill.models.language_model import LanguageModel
from lexmill.vectors.table import WordTable

type TrainingHistory = list[dict[str, float]]  # One row per epoch: `epoch`, `loss`, `seconds` and any other metrics.


@dataclass(frozen=True)
class TrainingJob:
    corpus: Corpus
    directory: Path  # Exists and is empty. Files written here go into the release.
    checkpoints: Path  # May not exist yet. Survives an interruption, and holds only this job's files.
    threads: int = 1
    components: Mapping[str, LanguageModel] = field(default_factory=dict)  # By `settings.component_names`.
    previous: Path | None = None  # The model's directory in the current release, if kind and tokenizer match.
    input_files: Sequence[Path] = ()  # From `settings.find_input_files`.
    # May not exist yet. It survives between runs, until the input files or the code change, or `lexmill clean` runs.
    # Its siblings belong to the corpus's models with the same input files, and may be read.
    cache_directory: Path | None = None


@dataclass(frozen=True)
class TrainingResult:
    settings: ModelSettings  # With the corpus-dependent defaults resolved.
    table: WordTable | None = None
    history: TrainingHistory = field(default_factory=list)
    details: dict[str, Any] = field(default_factory=dict)  # Additional data for the manifest.
