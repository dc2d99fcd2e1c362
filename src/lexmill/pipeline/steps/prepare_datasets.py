"""Read the evaluation datasets through the corpus's tokenizer, and derive one from its held-out text."""

from dataclasses import dataclass

from lexmill.config.evaluation import EvaluationSettings
from lexmill.pipeline.step import JobOutput, SourceFile, Step, StepContext, verify_unchanged


@dataclass(frozen=True)
class DatasetInput:
    settings: EvaluationSettings
    files: list[list[SourceFile]]  # By source.


@dataclass(frozen=True)
class PrepareDatasets(Step):
    stage = "sets"
    corpus: JobOutput
    datasets: list[DatasetInput]

    def run(self, context: StepContext) -> None:
        from lexmill.corpus.store import Corpus
        from lexmill.evaluation.dataset import save_datasets
        from lexmill.evaluation.dataset_loader import read_dataset
        from lexmill.evaluation.retrieval import build_holdout_dataset
        from lexmill.text.tokenizer import Tokenizer
        from lexmill.text.tokenizer_function import LazyFunction, TokenizerFunctionError

        corpus, datasets = Corpus(self.corpus.directory), []
        tokenizer = Tokenizer.load(corpus.tokenizer_directory)
        if reference := tokenizer.settings.get("function"):  # This run's config names it, not a release.
            tokenizer = Tokenizer(tokenizer.settings, (), tokenizer.phrases, LazyFunction(reference))
        with verify_unchanged([file for dataset in self.datasets for files in dataset.files for file in files]):
            for dataset in self.datasets:
                input_files = [[file.to_input_file() for file in files] for files in dataset.files]
                try:
                    datasets.append(read_dataset(dataset.settings, input_files, tokenizer))
                except TokenizerFunctionError as error:
                    error.file = f"evaluation dataset {dataset.settings.name}"
                    raise
        save_datasets([*datasets, build_holdout_dataset(corpus)], context.directory)
