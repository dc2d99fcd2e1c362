"""Train one model."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

from pydantic import PlainValidator

from lexmill.config.model import ModelSettings
from lexmill.corpus.store import Corpus
from lexmill.model_resolution.model_registry import MODEL_TYPES, load_language_model, train_model
from lexmill.models.job import TrainingJob
from lexmill.pipeline.cache_keys import compute_key
from lexmill.pipeline.paths import CACHE_DIRECTORY_NAME
from lexmill.pipeline.step import JobOutput, SourceFile, Step, StepContext, verify_unchanged


@dataclass(frozen=True)
class Train(Step):
    stage = "train"
    settings: Annotated[ModelSettings, PlainValidator(lambda value: MODEL_TYPES[value["kind"]].settings_class(**value))]
    code_key: str  # Of the model type's package.
    corpus: JobOutput
    components: dict[str, JobOutput]
    input_files: list[SourceFile]
    # For `warm_start`. As part of the key, it would make each release invalidate its own inputs.
    previous_model: Path | None = field(compare=False)

    @property
    def cache_directory(self) -> Path:
        key = compute_key(self.code_key, self.input_files)
        return self.corpus.directory.parents[1] / CACHE_DIRECTORY_NAME / key / self.settings.name

    def run(self, context: StepContext) -> None:
        components = {name: load_language_model(output.directory) for name, output in self.components.items()}
        job = TrainingJob(
            Corpus(self.corpus.directory),
            context.directory,
            context.checkpoint_directory,
            context.threads,
            components,
            self.previous_model,
            [file.path for file in self.input_files],
            self.cache_directory,
        )
        with verify_unchanged(self.input_files):
            train_model(self.settings, job)
        if load := MODEL_TYPES[self.settings.kind].load_language_model:
            from lexmill.models.filtering.fit import calibrate_filter

            model = load(job.directory, lambda directory: components[directory.name])
            calibrate_filter(model, job.corpus).save(job.directory)
