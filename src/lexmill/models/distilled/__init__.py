"""Static word vectors fitted to a pretrained sentence model, on the corpus's own text."""

from pathlib import Path

from lexmill.models.distilled.settings import Settings
from lexmill.models.job import TrainingJob, TrainingResult
from lexmill.models.model_type import ModelType
from lexmill.vectors.alignment import Transform
from lexmill.vectors.teacher_subwords import TeacherSubwords


def train(settings: Settings, job: TrainingJob) -> TrainingResult:
    from lexmill.models.distilled.training import train_distilled

    return train_distilled(settings, job)


def transform_teacher_subwords(directory: Path, transform: Transform) -> None:
    TeacherSubwords.load(directory).apply_transform(transform).save_composition(directory)


MODEL_TYPE = ModelType(Settings, train, transform_weights=transform_teacher_subwords)
