"""Make a release of a corpus's evaluated models, and point `latest` at it unless a gate holds it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lexmill.config.gates import GateSettings
from lexmill.errors import LexmillError
from lexmill.io.files import read_json
from lexmill.model_resolution.grid import Grid
from lexmill.pipeline.paths import JOB_METADATA_FILE, RELEASES_DIRECTORY
from lexmill.pipeline.step import JobOutput, SourceFile, Step, StepContext
from lexmill.release.store import ReleaseStore
from lexmill.release_format.file_names import RESULTS_FILE
from lexmill.release_format.manifest import DatasetEntry, Provenance, SourceEntry, StageEntry
from lexmill.release_format.schemas import StoredSettings

if TYPE_CHECKING:
    from lexmill.release.candidate import Candidate


@dataclass(frozen=True)
class SourceInput:
    description: str = field(compare=False)
    credit: str | None
    research_only: bool
    split: str | None
    package: str | None = field(compare=False)  # Public, unlike a path or a URL.
    files: list[SourceFile]
    skipped_files: list[tuple[str, str]] = field(compare=False)
    is_stale: bool = field(compare=False)
    notices: tuple[str, ...] = field(compare=False)

    def list_skipped_files(self, skipped_members: list[tuple[int, str, str]]) -> list[tuple[str, str]]:
        """Add those that were skipped while reading to those skipped by name."""
        return self.skipped_files + [
            (self.files[index].name + (f": {member}" if member else ""), reason)
            for index, member, reason in skipped_members
        ]

    def to_entry(self, index: int, skipped_members: list[tuple[int, str, str]]) -> SourceEntry:
        return {
            "source": self.package or f"sources[{index}]",
            "credit": self.credit,
            "research_only": self.research_only,
            "split": self.split,
            "files": [{"sha256": file.sha256, "bytes": file.get_size()} for file in self.files],
            "passed_over": [{"reason": reason} for _, reason in self.list_skipped_files(skipped_members)],
        }


@dataclass(frozen=True)
class Publish(Step):
    stage = "publish"
    corpus: JobOutput
    sources: list[SourceInput]
    datasets: list[DatasetEntry]
    models: dict[str, JobOutput]
    model_inputs: dict[str, list[str]]
    grids: dict[str, Grid]
    align: bool
    gates: GateSettings
    tokenizer_key: str
    scoring_key: str
    # These follow from the fields above and the release in use. In the key, they would make each release outdated.
    vector_evaluations: dict[str, JobOutput] = field(compare=False)
    language_model_evaluations: dict[str, JobOutput] = field(compare=False)
    reference_version: str | None = field(compare=False)
    # These only describe the run.
    run_date: str | None = field(compare=False)  # None without `max_age_days`.
    settings: StoredSettings = field(compare=False)
    configured_models: dict[str, StoredSettings] = field(compare=False)
    warnings: list[str] = field(compare=False)
    stages: list[JobOutput] = field(compare=False)

    def list_source_warnings(self, summary: dict[str, Any], is_public: bool) -> Iterator[str]:
        for index, (source, counts) in enumerate(zip(self.sources, summary["sources"], strict=True)):
            label = f"sources[{index}]" + ("" if is_public else f" ({source.description})")
            if source.is_stale:
                yield f"The server of {label} is unreachable, so its cached file was used."
            if not counts["documents"] + counts["duplicates"]:
                yield f"{label} has no record in its date window." if "window" in counts else f"{label} is empty."

    def run(self, context: StepContext) -> None:
        from lexmill.pipeline.publisher import publish_candidate

        store = ReleaseStore(RELEASES_DIRECTORY / self.settings["name"])
        with store.lock():
            # A forced rerun finds the release that it made before.
            if (version := store.find_version_by_key(context.key)) is None:
                latest_name = latest.name if (latest := store.get_latest()) else None
                if latest_name != self.reference_version:
                    raise LexmillError(
                        f"latest moved from {self.reference_version} to {latest_name} during the run", "run again"
                    )
                version = publish_candidate(self._load_candidate(context.key, store), store)
        (context.directory / "version.txt").write_text(f"{version.name}\n", encoding="utf-8")

    def _load_candidate(self, key: str, store: ReleaseStore) -> Candidate:
        from lexmill.corpus.store import Corpus
        from lexmill.evaluation.aligned_vectors import AlignedVectors
        from lexmill.evaluation.results import REFERENCE_RESULTS_FILE
        from lexmill.release.candidate import Candidate, EvaluatedModel
        from lexmill.release.item_keys import load_key_secret, load_publishable_results

        corpus, models, secret = Corpus(self.corpus.directory), {}, load_key_secret(store)
        for name, output in self.models.items():
            vector_output = self.vector_evaluations.get(name)
            evaluations = list(filter(None, (vector_output, self.language_model_evaluations.get(name))))
            results, reference_results = (
                load_publishable_results([evaluation.directory / file_name for evaluation in evaluations], secret)
                for file_name in (RESULTS_FILE, REFERENCE_RESULTS_FILE)
            )
            vectors = AlignedVectors.load(vector_output.directory) if vector_output else None
            models[name] = EvaluatedModel(
                output.directory, self.model_inputs[name], vectors, results, reference_results
            )
        provenance: Provenance = {
            "corpus": self.settings["name"],
            "language": self.settings["language"],
            "settings": self.settings,
            "configured_models": self.configured_models,
            "tokenizer_key": self.tokenizer_key,
            "scoring_key": self.scoring_key,
            "sources": [
                source.to_entry(index, corpus.skipped_members[index]) for index, source in enumerate(self.sources)
            ],
            "evaluation": self.datasets,
            "key": key,
            "stages": [_read_stage(output.directory) for output in self.stages],
        }
        if self.run_date:
            provenance["run_date"] = self.run_date
        warnings = [*self.warnings, *self.list_source_warnings(corpus.summary, is_public=True)]
        return Candidate(corpus, models, self.grids, self.gates, provenance, warnings)


def _read_stage(directory: Path) -> StageEntry:
    metadata = read_json(directory / JOB_METADATA_FILE)
    return {
        "step": directory.parent.name,
        "name": directory.name.rpartition("-")[0],
        "folder": directory.as_posix(),
        "seconds": metadata["seconds"],
        "peak_memory_mb": metadata["peak_memory_mb"],
    }
