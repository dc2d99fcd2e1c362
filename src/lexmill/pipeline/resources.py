"""Estimate a job's threads, memory and run time from the size of its inputs. bench/scale.py checks the estimates."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from lexmill.corpus.store import Corpus
from lexmill.io.paths import walk_files
from lexmill.pipeline.jobs import is_complete, iter_instances, list_dependencies
from lexmill.pipeline.step import JobOutput, SourceFile, Step
from lexmill.pipeline.steps.build_corpus import BuildCorpus
from lexmill.pipeline.steps.evaluate_language_model import EvaluateLanguageModel
from lexmill.pipeline.steps.evaluate_vectors import EvaluateVectors
from lexmill.pipeline.steps.prepare_datasets import PrepareDatasets
from lexmill.pipeline.steps.publish import Publish
from lexmill.pipeline.steps.tokenize import Tokenize
from lexmill.pipeline.steps.train import Train
from lexmill.release_format.file_names import VOCABULARY_FILE

INTERPRETER_MB = 400  # Python with NumPy and Numba, compilation included.
MIN_MINUTES = 30
MB_PER_WORD = 3e-4  # A word's string, with its entries in a list and a dictionary.
MB_PER_TOKEN = 5e-6  # Memory-mapped ids and offsets count as resident once they are read.
MB_PER_THREAD = 4  # The input that makes a thread worth starting. Other jobs use the remaining cores.
FUNCTION_MB_PER_THREAD = 0.1  # A tokenizer function can be a hundred times slower than the built-in ones.
WORDS_PER_THREAD = 50_000
VOCABULARY_BYTES_PER_WORD = 12  # In vocab.json, at least.
MAX_THREADS = 32


class Resources(NamedTuple):
    threads: int = 1
    memory_mb: int = INTERPRETER_MB
    minutes: int = MIN_MINUTES


def estimate_resources(step: Step, max_threads: int = MAX_THREADS) -> Resources:
    """Return the minimum until the dependencies exist. Snakemake asks again just before it starts the job."""
    if not all(map(is_complete, list_dependencies(step))):
        return Resources()
    threads, memory_mb, minutes = _estimate_usage(step, max_threads)
    return Resources(min(int(threads), max_threads), round(INTERPRETER_MB + memory_mb), round(MIN_MINUTES + minutes))


def _estimate_usage(step: Step, max_threads: int) -> tuple[float, float, float]:
    """Return threads, and the MB and minutes beyond the minimum."""
    match step:
        case Tokenize():
            size = sum(file.get_size() for file in step.files) / 1e6
            mb_per_thread = FUNCTION_MB_PER_THREAD if step.tokenizer.settings.function else MB_PER_THREAD
            threads = min(1 + size // mb_per_thread, max_threads)
            grouping_mb = 150 + size / 10 if step.source.group_by else 0
            return threads, 150 * threads + 20 * size**0.6 + grouping_mb, size / 20
        case BuildCorpus():
            size = _measure_mb(list_dependencies(step.shards))
            weight = max(1, *(source.weight for source in step.settings.sources))
            return 1 + size // (4 * MB_PER_THREAD), 200 + 2 * size + weight * size**0.5, weight * size / 100
        case PrepareDatasets():
            size = sum(file.get_size() for file in iter_instances(step, SourceFile)) / 1e6
            return 1, 200 + 20 * size, size / 10
        case Train():
            summary = Corpus(step.corpus.directory).summary
            words, tokens = summary["vocabulary"], summary["tokens"]
            threads = min(step.settings.get_max_useful_threads(tokens), max_threads)
            model_mb = step.settings.estimate_training_memory_mb(words, tokens, threads) + _measure_mb(
                step.components.values()
            )
            # Settings can make training any length. A job that reaches its limit resumes from its checkpoint.
            return threads, model_mb + words * MB_PER_WORD + tokens * MB_PER_TOKEN, 210 + tokens / 1e6
        case EvaluateVectors():
            # The reference's table and the aligned copy are each as large as the trained one.
            words, size = _estimate_word_count(step.model.directory), _measure_mb([step.model, step.datasets])
            return 1 + words // WORDS_PER_THREAD, 300 + 4 * size + 4 * words * MB_PER_WORD, size / 50
        case EvaluateLanguageModel():
            words, size = _estimate_word_count(step.corpus.directory), _measure_mb(step.models.values())
            return 1 + words // WORDS_PER_THREAD, 300 + 2 * size + 2 * words * MB_PER_WORD, size / 100
        case Publish():
            words, size = _estimate_word_count(step.corpus.directory), _measure_mb(step.vector_evaluations.values())
            return 1 + words // WORDS_PER_THREAD, 400 + 6 * size + 6 * words * MB_PER_WORD, size / 50
    return 1, 0, 0


def _estimate_word_count(directory: Path) -> int:
    return (directory / VOCABULARY_FILE).stat().st_size // VOCABULARY_BYTES_PER_WORD


def _measure_mb(outputs: Iterable[JobOutput]) -> float:
    return sum(path.stat().st_size for output in outputs for path in walk_files(output.directory)) / 1e6
