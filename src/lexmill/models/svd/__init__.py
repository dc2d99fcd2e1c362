"""Count-based word vectors: positive PMI, then a truncated SVD (Levy, Goldberg and Dagan 2015)."""

from lexmill.models.job import TrainingJob, TrainingResult
from lexmill.models.model_type import ModelType
from lexmill.models.svd.settings import Settings


def train(settings: Settings, job: TrainingJob) -> TrainingResult:
    from lexmill.models.svd.training import train_svd  # Imports Numba and SciPy, so not at module level.

    return train_svd(settings, job)


MODEL_TYPE = ModelType(Settings, train)
