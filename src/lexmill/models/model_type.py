"""What a model package declares, so that no other package reads its settings or its files."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from lexmill.config.model import ModelSettings
from lexmill.models.job import TrainingJob, TrainingResult
from lexmill.models.language_model import LanguageModel
from lexmill.release_format.schemas import StoredSettings
from lexmill.vectors.alignment import Transform

type LanguageModelLoader = Callable[[Path], LanguageModel]


@dataclass(frozen=True)
class ModelType:
    """Reading a config imports every type, so its functions import Numba, SciPy and gensim only when called."""

    settings_class: type[ModelSettings]
    train: Callable[[Any, TrainingJob], TrainingResult]  # Takes an instance of `settings_class`.
    has_vectors: bool = True
    # Takes the model's directory, and a loader for its components.
    load_language_model: Callable[[Path, LanguageModelLoader], LanguageModel] | None = None
    # Whether the vectors must be published as given, and so are never aligned.
    is_frozen: Callable[[StoredSettings], bool] = lambda settings: False
    # Whether a little more text moves the vectors so little that the drift gates can be strict.
    is_stable: Callable[[StoredSettings], bool] = lambda settings: False
    # Applies an alignment to any other weights in the model's directory that share the vectors' space.
    transform_weights: Callable[[Path, Transform], None] = lambda directory, transform: None
    # By format name, functions that write the whole model from its directory to an output path.
    exporters: Mapping[str, Callable[[Path, Path], None]] = field(default_factory=dict)

    @property
    def is_language_model(self) -> bool:
        return self.load_language_model is not None
