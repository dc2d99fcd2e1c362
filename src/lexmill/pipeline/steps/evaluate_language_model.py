"""Score one language model on the corpus's held-out text."""

from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from lexmill.corpus.store import Corpus
from lexmill.model_resolution.model_registry import load_language_model
from lexmill.pipeline.step import JobOutput, Step, StepContext
from lexmill.release_format.file_names import RESULTS_FILE


@dataclass(frozen=True)
class EvaluateLanguageModel(Step):
    stage = "evaluate"
    name: str
    models: dict[str, JobOutput]  # This model and its components.
    corpus: JobOutput
    reference: Path | None  # The same model in the release in use, if that stores no bits per character.

    def run(self, context: StepContext) -> None:
        from lexmill.corpus.holdout import Holdout
        from lexmill.evaluation.bits_per_character import drop_memorized_items, evaluate_bits_per_character
        from lexmill.evaluation.perplexity import evaluate_language_model
        from lexmill.evaluation.results import REFERENCE_RESULTS_FILE, save_results

        corpus = Corpus(self.corpus.directory)
        # A mixture finds its components beside itself, under their names, as in a release.
        with TemporaryDirectory(dir=context.directory) as directory:
            for name, output in self.models.items():
                Path(directory, name).symlink_to(output.directory.resolve())
            model = load_language_model(Path(directory, self.name))
            results = evaluate_language_model(model, corpus)
        save_results(results, context.directory / RESULTS_FILE)
        if self.reference:
            old_model = load_language_model(self.reference)
            old_results = [
                drop_memorized_items(
                    evaluate_bits_per_character(old_model, Holdout.load(corpus, new.dataset), new.dataset), new
                )
                for new in results
                if new.metric == "bits_per_character"
            ]
            save_results(old_results, context.directory / REFERENCE_RESULTS_FILE)
