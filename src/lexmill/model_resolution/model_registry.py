"""The table of model types, and the operations that dispatch on a model's `kind`."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from lexmill.config.model import ModelSettings
from lexmill.io.files import read_json, write_json
from lexmill.models import distilled, kneser_ney, mixture, nnlm, svd, word2vec
from lexmill.models.filtering.calibration import Calibration
from lexmill.models.job import TrainingJob, TrainingResult
from lexmill.models.language_model import LanguageModel
from lexmill.models.model_type import ModelType
from lexmill.release_format.file_names import MODEL_FILE
from lexmill.release_format.redaction import redact_settings
from lexmill.release_format.schemas import ModelFile

MODEL_TYPES: dict[str, ModelType] = {
    "cbow": word2vec.MODEL_TYPE,
    "skipgram": word2vec.MODEL_TYPE,
    "svd": svd.MODEL_TYPE,
    "distilled": distilled.MODEL_TYPE,
    "nnlm": nnlm.MODEL_TYPE,
    "kneser_ney": kneser_ney.MODEL_TYPE,
    "mixture": mixture.MODEL_TYPE,
}


def train_model(settings: ModelSettings, job: TrainingJob) -> TrainingResult:
    """Train a model of any kind, and write all its files to `job.directory`."""
    start_time = time.perf_counter()
    result = MODEL_TYPES[settings.kind].train(settings, job)
    description = ModelFile(
        kind=settings.kind,
        settings=redact_settings(result.settings.model_dump(mode="json")),
        train_seconds=round(time.perf_counter() - start_time, 3),
        curve=result.history,
        details=result.details,
    )
    if result.table is not None:
        result.table.save(job.directory)
    write_json(job.directory / MODEL_FILE, description, indent=1)
    return result


def read_model_file(directory: Path) -> ModelFile:
    return read_json(directory / MODEL_FILE)


def load_language_model(directory: Path, verify: Callable[[Path], None] = lambda directory: None) -> LanguageModel:
    """`verify` is called with the directory of the model, and of each of its components, before that is read."""
    verify(directory)
    load = MODEL_TYPES[read_model_file(directory)["kind"]].load_language_model
    assert load, directory
    model = load(directory, partial(load_language_model, verify=verify))
    model.calibration = Calibration.load(directory)
    return model
