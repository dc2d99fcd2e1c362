"""Align vectors with the release in use, then score them, so that scores belong to the published bytes."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from lexmill.pipeline.step import JobOutput, Step, StepContext
from lexmill.release_format.file_names import RESULTS_FILE

if TYPE_CHECKING:
    from lexmill.evaluation.aligned_vectors import AlignedVectors
    from lexmill.vectors.subwords import Subwords


@dataclass(frozen=True)
class ReferenceVectors:
    """The same model in the release in use."""

    directory: Path
    sha256: str
    should_align: bool
    is_same_kind: bool
    should_rescore: bool  # Its stored scores come from other datasets or other scoring code.


@dataclass(frozen=True)
class EvaluateVectors(Step):
    stage = "align"
    model: JobOutput
    datasets: JobOutput
    reference: ReferenceVectors | None

    def run(self, context: StepContext) -> None:
        from lexmill.evaluation.aligned_vectors import AlignedVectors
        from lexmill.evaluation.dataset import load_datasets
        from lexmill.evaluation.results import REFERENCE_RESULTS_FILE, save_results
        from lexmill.evaluation.scoring import evaluate_vectors, evaluate_with_baselines
        from lexmill.evaluation.text_embedding import load_subwords
        from lexmill.vectors.table import WordTable

        reference, datasets = self.reference, load_datasets(self.datasets.directory)
        aligned = AlignedVectors.create(
            WordTable.load(self.model.directory),
            reference.directory if reference and reference.should_align else None,
            keeps_anchors=bool(reference and reference.is_same_kind),
        )
        aligned.save(context.directory)
        with _open_aligned_subwords(self.model.directory, aligned, context.directory) as subwords:
            save_results(evaluate_with_baselines(aligned.table, datasets, subwords), context.directory / RESULTS_FILE)
        if reference and reference.should_rescore:
            results = evaluate_vectors(
                WordTable.load(reference.directory), datasets, load_subwords(reference.directory)
            )
            save_results(results, context.directory / REFERENCE_RESULTS_FILE)


@contextmanager
def _open_aligned_subwords(model: Path, aligned: AlignedVectors, job_directory: Path) -> Iterator[Subwords | None]:
    """Yield the subword vectors as they will be published. The model type transforms files, so it gets a copy."""
    from lexmill.evaluation.text_embedding import load_subwords
    from lexmill.model_resolution.model_registry import MODEL_TYPES, read_model_file

    if not ((subwords := load_subwords(model)) and aligned.transform):
        yield subwords
        return
    with tempfile.TemporaryDirectory(dir=job_directory) as copy:
        shutil.copytree(model, copy, dirs_exist_ok=True, copy_function=shutil.copyfile)
        MODEL_TYPES[read_model_file(model)["kind"]].transform_weights(Path(copy), aligned.transform)
        aligned.table.save(Path(copy))  # A distilled model composes from its vocabulary too.
        yield load_subwords(Path(copy))
