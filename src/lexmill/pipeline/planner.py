"""Turn a corpus's settings and file hashes into jobs. Nothing here reads an input or writes a file."""

from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

from lexmill.config.corpus import CorpusSettings
from lexmill.config.evaluation import EvaluationSettings
from lexmill.config.model import ModelSettings
from lexmill.model_resolution.grid import Grid
from lexmill.model_resolution.model_registry import MODEL_TYPES
from lexmill.model_resolution.project_config import Config, CorpusEntry
from lexmill.pipeline.cache_keys import compute_code_key, compute_key
from lexmill.pipeline.jobs import Job
from lexmill.pipeline.paths import RELEASES_DIRECTORY
from lexmill.pipeline.provenance import compute_tokenizer_key, describe_configured_models, describe_corpus_settings
from lexmill.pipeline.scan import CorpusFiles
from lexmill.pipeline.sharding import NO_LOCATION, get_merge_settings, get_reader_settings, list_shards
from lexmill.pipeline.step import JobOutput, SourceFile, Step
from lexmill.pipeline.steps.build_corpus import BuildCorpus
from lexmill.pipeline.steps.download import Download
from lexmill.pipeline.steps.evaluate_language_model import EvaluateLanguageModel
from lexmill.pipeline.steps.evaluate_vectors import EvaluateVectors, ReferenceVectors
from lexmill.pipeline.steps.prepare_datasets import DatasetInput, PrepareDatasets
from lexmill.pipeline.steps.publish import Publish, SourceInput
from lexmill.pipeline.steps.tokenize import Tokenize, TokenizerInput
from lexmill.pipeline.steps.train import Train
from lexmill.release_format.file_names import VECTORS_FILE
from lexmill.release_format.manifest import DatasetEntry, Manifest
from lexmill.sources.download import describe_source


@dataclass(frozen=True)
class Plan:
    jobs: dict[JobOutput, Job]  # Each follows its dependencies.
    release: Job[Publish]


def plan_corpus(
    config: Config, corpus: CorpusEntry, files: CorpusFiles, reference: Manifest | None, config_paths: list[Path]
) -> Plan:
    """`reference` is the manifest of the release in use. It does not affect the key of the new release."""
    return _Planner(config, corpus, files, reference, config_paths).plan()


class _Planner:
    def __init__(
        self,
        config: Config,
        corpus: CorpusEntry,
        files: CorpusFiles,
        reference: Manifest | None,
        config_paths: list[Path],
    ) -> None:
        self.config, self.corpus, self.files, self.reference = config, corpus, files, reference
        self.config_paths = config_paths
        self.jobs: dict[JobOutput, Job] = {}
        self.trained: dict[str, JobOutput] = {}
        self.tokenizer_key = compute_tokenizer_key(corpus, files.tokenizer_files)
        self.models = config.get_corpus_models(corpus)
        has_vectors = any(MODEL_TYPES[model.kind].has_vectors for model in self.models.values())
        self.datasets = [
            DatasetInput(_remove_locations(settings), list(map(self._plan_downloads, sources)))
            for settings, sources in (files.datasets if has_vectors else ())
        ]
        code_keys = [
            compute_code_key(step.__module__) for step in (PrepareDatasets, EvaluateVectors, EvaluateLanguageModel)
        ]
        self.scoring_key = compute_key(code_keys, self.datasets, self.tokenizer_key)

    def plan(self) -> Plan:
        corpus = self.corpus
        sources = [
            SourceInput(
                describe_source(source),
                source.credit,
                source.research_only,
                source.split,
                source.pypi,
                # In the order of the corpus's document sample.
                list(chain(*list_shards(source, self._plan_downloads(listing.files)))),
                listing.skipped_files,
                listing.is_stale,
                listing.notices,
            )
            for source, listing in zip(corpus.sources, self.files.sources, strict=True)
        ]
        tokens = self._plan_tokens(sources)
        vector_evaluations, language_model_evaluations = {}, {}
        for name, model in self.models.items():
            self.trained[name] = self._plan_training(model, tokens)
            if MODEL_TYPES[model.kind].has_vectors:
                datasets = self._add_job("sets", PrepareDatasets(tokens, self.datasets))
                step = EvaluateVectors(self.trained[name], datasets, self._get_reference_vectors(model))
                vector_evaluations[name] = self._add_job(name, step)
            if MODEL_TYPES[model.kind].is_language_model:
                outputs = {member: self.trained[member] for member in (name, *model.component_names)}
                language_model_evaluations[name] = self._add_job(
                    name, EvaluateLanguageModel(name, outputs, tokens, self._get_unscored_reference(model))
                )
        has_rolling_window = any(source.max_age_days is not None for source in corpus.sources)
        publish = Publish(
            settings=describe_corpus_settings(corpus),
            configured_models=describe_configured_models(self.models),
            warnings=self.files.warnings,
            corpus=tokens,
            sources=sources,
            datasets=[
                DatasetEntry(
                    name=dataset.settings.name,
                    task=dataset.settings.task,
                    credit=dataset.settings.credits or None,
                    research_only=any(source.research_only for source in dataset.settings.sources),
                    sha256=[file.sha256 for files in dataset.files for file in files],
                )
                for dataset in self.datasets
            ],
            models=self.trained,
            model_inputs={name: [file.sha256 for file in files] for name, files in self.files.models.items()},
            vector_evaluations=vector_evaluations,
            language_model_evaluations=language_model_evaluations,
            grids={
                group.name: Grid(list(group.grid_keys), group.select, [model.name for model in group.variants])
                for group in self.config.model_groups
                if group.grid_keys and all(model.name in self.models for model in group.variants)
            },
            align=corpus.align,
            gates=corpus.gates,
            tokenizer_key=self.tokenizer_key,
            scoring_key=self.scoring_key,
            run_date=str(self.files.run_date) if has_rolling_window else None,
            reference_version=self.reference["version"] if self.reference else None,
            stages=[output for output, job in self.jobs.items() if not isinstance(job.step, Download)],
        )
        release = Job(corpus.name, "release", publish)
        return Plan(self.jobs | {release.output: release}, release)

    def _add_job(self, name: str, step: Step) -> JobOutput:
        job = Job(self.corpus.name, name, step)
        return self.jobs.setdefault(job.output, job).output

    def _plan_downloads(self, files: list[SourceFile]) -> list[SourceFile]:
        return [
            replace(file, download=self._add_job("file", Download(file.sha256, self.config_paths)))
            if file.size is None
            else file
            for file in files
        ]

    def _plan_tokens(self, sources: list[SourceInput]) -> JobOutput:
        corpus = self.corpus
        tokenizer = TokenizerInput.from_settings(corpus.tokenizer, corpus.language, self.files.tokenizer_files)
        shards = []
        for settings, source in zip(corpus.sources, sources, strict=True):
            reader_settings = get_reader_settings(settings, self.files.run_date)
            steps = (Tokenize(tokenizer, reader_settings, files) for files in list_shards(settings, source.files))
            shards.append([self._add_job("shard", step) for step in steps])
        values = {name: getattr(corpus, name) for name in CorpusSettings.model_fields}
        values["sources"] = [get_merge_settings(source, self.files.run_date) for source in corpus.sources]
        values["tokenizer"] = corpus.tokenizer.remove_file_paths()
        return self._add_job("tokens", BuildCorpus(CorpusSettings(**values), tokenizer, shards))

    def _plan_training(self, model: ModelSettings, tokens: JobOutput) -> JobOutput:
        previous, reference = self._get_reference_directory(model), self.reference
        if previous and reference:
            is_same_kind = reference["models"][previous.name]["kind"] == model.kind
            # Every format 1 key differs, whatever the config says.
            is_same_tokenizer = reference["tokenizer_key"] == self.tokenizer_key or reference["format_version"] == 1
            previous = previous if is_same_kind and is_same_tokenizer else None
        code_key = compute_code_key(MODEL_TYPES[model.kind].train.__module__)
        components = {name: self.trained[name] for name in model.component_names}
        return self._add_job(
            model.name, Train(model, code_key, tokens, components, self.files.models[model.name], previous)
        )

    def _get_reference_directory(self, model: ModelSettings) -> Path | None:
        """Return the directory, in the release in use, of the model that this one would replace."""
        group = next(
            group for group in self.config.model_groups if any(variant.name == model.name for variant in group.variants)
        )
        name = group.name if group.select else model.name
        if self.reference is None or name not in self.reference["models"]:
            return None
        return RELEASES_DIRECTORY / self.corpus.name / self.reference["version"] / name

    def _get_reference_vectors(self, model: ModelSettings) -> ReferenceVectors | None:
        directory, reference = self._get_reference_directory(model), self.reference
        if not (directory and reference and (sha256 := reference["files"].get(f"{directory.name}/{VECTORS_FILE}"))):
            return None
        should_align = self.corpus.align and not MODEL_TYPES[model.kind].is_frozen(model.model_dump(mode="json"))
        is_same_kind = reference["models"][directory.name]["kind"] == model.kind
        return ReferenceVectors(
            directory, sha256, should_align, is_same_kind, reference["scoring_key"] != self.scoring_key
        )

    def _get_unscored_reference(self, model: ModelSettings) -> Path | None:
        """Format 1 stores no bits per character."""
        directory, reference = self._get_reference_directory(model), self.reference
        if not (directory and reference and reference["format_version"] == 1):
            return None
        return directory if reference["models"][directory.name]["language_model"] else None


def _remove_locations(dataset: EvaluationSettings) -> EvaluationSettings:
    sources = [source.model_copy(update=NO_LOCATION) for source in dataset.sources]
    update = {"labels": dict(zip(dataset.labels, sources, strict=True))} if dataset.labels else {"source": sources[0]}
    return dataset.model_copy(update=update)
