"""The neural n-gram language model (Bengio et al. 2003)."""

from pathlib import Path

from lexmill.models.job import TrainingJob, TrainingResult
from lexmill.models.language_model import LanguageModel
from lexmill.models.model_type import LanguageModelLoader, ModelType
from lexmill.models.nnlm.model import NeuralModel
from lexmill.models.nnlm.settings import Settings


def train(settings: Settings, job: TrainingJob) -> TrainingResult:
    from lexmill.models.nnlm.training import train_network  # Imports Numba, which scoring does not need.

    return train_network(settings, job)


def load(directory: Path, load_component: LanguageModelLoader) -> LanguageModel:
    return NeuralModel.load(directory)


MODEL_TYPE = ModelType(Settings, train, load_language_model=load, is_frozen=lambda settings: settings["freeze"])
