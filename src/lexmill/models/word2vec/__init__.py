"""CBOW and skip-gram (Mikolov et al. 2013)."""

from lexmill.models.job import TrainingJob, TrainingResult
from lexmill.models.model_type import ModelType
from lexmill.models.word2vec.settings import Settings
from lexmill.models.word2vec.subwords import transform_subwords, write_fasttext
from lexmill.release_format.schemas import StoredSettings

MAX_STABLE_ALPHA = 0.05  # The highest default.


def train(settings: Settings, job: TrainingJob) -> TrainingResult:
    from lexmill.models.word2vec.training import train_word2vec

    return train_word2vec(settings, job)


def is_stable(settings: StoredSettings) -> bool:
    """`initial_norm` is absent from models whose randomness was not keyed by content."""
    is_keyed = "initial_norm" in settings and settings["engine"] == "fast" and settings["objective"] == "negative"
    return is_keyed and not settings["subwords"] and settings["alpha"] <= MAX_STABLE_ALPHA


MODEL_TYPE = ModelType(
    Settings,
    train,
    is_frozen=lambda settings: settings["freeze"],
    is_stable=is_stable,
    transform_weights=transform_subwords,
    exporters={"fasttext": write_fasttext},
)
