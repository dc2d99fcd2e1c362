"""Build corpora, train word vectors in subprocesses and score them, for the word vector benchmarks."""

import os
import shutil
import time
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from bench.common import THREADS, Cost, call_in_subprocess
from bench.large_texts import load_demo_settings, write_english_text
from lexmill.config.corpus import CorpusSettings
from lexmill.config.evaluation import resolve_datasets
from lexmill.corpus.store import Corpus
from lexmill.io.files import read_json, remove_path, write_directory_atomically, write_json
from lexmill.model_resolution.config_loader import parse_model
from lexmill.model_resolution.model_registry import read_model_file, train_model
from lexmill.models.job import TrainingJob
from lexmill.system import get_peak_memory_mb
from lexmill.text.tokenizer import Tokenizer
from lexmill.vectors.table import WordTable

# gensim's defaults, and the lexmill settings that are equivalent to them.
BASELINE = {"vector_size": 100, "window": 5, "negative": 5, "sample": 1e-3, "alpha": 0.025, "epochs": 5, "seed": 1}
EQUAL_SETTINGS: dict[str, Any] = BASELINE | {"ns_exponent": 0.75, "output": "word", "center": False}
ANALOGY_VOCABULARY_SIZE = 30_000


@dataclass(frozen=True)
class TrainingRun:
    directory: Path
    corpus: Corpus

    @property
    def cost(self) -> Cost:
        return Cost(*read_json(self.directory / "cost.json"))

    @property
    def epochs_cost(self) -> Cost:
        """Excludes initialization, which would dominate a single short epoch."""
        return Cost(sum(row["seconds"] for row in read_model_file(self.directory)["curve"]), self.cost.peak_mb)

    def compute_mean_score(self, *tasks: str) -> float:
        """Average over the language's standard datasets, except those with too few in-vocabulary words."""
        from lexmill.evaluation.scoring import evaluate_vectors

        tasks = tasks or ("similarity", "analogy")
        datasets = [dataset for dataset in read_standard_datasets(self.corpus) if dataset.task in tasks]
        results = evaluate_vectors(WordTable.load(self.directory), datasets)
        return float(np.mean([result.score.value for result in results if result.is_primary and result.score]))


def train_lexmill(
    corpus: Corpus, kind: str, threads: int = THREADS, previous: TrainingRun | None = None, **settings: Any
) -> TrainingRun:
    directory = _get_model_directory(corpus, "lexmill", kind, threads, bool(previous), *settings.items())
    remove_path(directory)
    settings |= {"name": "m", "kind": kind}
    call_in_subprocess(_run_lexmill, corpus.directory, directory, threads, previous and previous.directory, settings)
    return TrainingRun(directory, corpus)


def train_gensim(corpus: Corpus, kind: str, **overrides: Any) -> TrainingRun:
    """Train in `corpus_file` mode. That is slow, so an existing run in the work directory is reused."""
    settings = BASELINE | overrides
    blas_kernel = os.environ.get("OPENBLAS_CORETYPE")
    directory = _get_model_directory(corpus, "gensim", kind, THREADS, blas_kernel, *sorted(settings.items()))
    if not directory.exists():
        call_in_subprocess(_run_gensim, corpus.directory, directory, settings | {"sg": kind == "skipgram"})
    return TrainingRun(directory, corpus)


def train_fasttext(corpus: Corpus, kind: str) -> TrainingRun:
    """Train with subwords at BASELINE's settings."""
    directory = _get_model_directory(corpus, "fasttext", kind)
    remove_path(directory)
    call_in_subprocess(_run_fasttext, corpus.directory, directory, kind)
    return TrainingRun(directory, corpus)


def build_text_corpus(text_path: Path, work_directory: Path) -> Corpus:
    """Build a corpus from segmented English, plain or .xz, with gensim's min_count."""
    directory, plain_path = work_directory / text_path.name.replace(".", "-"), work_directory / "text.txt"
    if not directory.exists():
        work_directory.mkdir(parents=True, exist_ok=True)
        write_english_text(plain_path, text_path, 1)
        settings = {"name": "bench", "sources": [{"path": str(plain_path), "split": "train"}], "min_count": 5}
        settings |= {"tokenizer": {"kind": "whitespace", "normalize": False}, "deduplicate": False}
        call_in_subprocess(_build_corpus, settings, directory)
    return Corpus(directory)


def build_demo_corpus(name: str, work_directory: Path) -> Corpus:
    return build_configured_corpus(name, work_directory / name)


def build_configured_corpus(spec: str | dict[str, Any], directory: Path) -> Corpus:
    if not directory.exists():
        call_in_subprocess(_build_corpus, spec, directory)
    return Corpus(directory)


def truncate_corpus(corpus: Corpus, fraction: float, min_count: int | None = None) -> Corpus:
    """Keep the first `fraction` of the shuffled sentences. The vocabulary is rebuilt only if `min_count` is given."""
    sentences = corpus.split("train")
    offsets = sentences.offsets[: round(fraction * len(sentences)) + 1]
    tokens, words, counts = sentences.tokens[: offsets[-1]], corpus.words, corpus.counts
    if min_count:
        counts = np.bincount(tokens, minlength=len(words) + 1)[:-1]
        rows = sorted(np.flatnonzero(counts >= min_count), key=lambda row: (-counts[row], words[row]))
        new_ids = np.full(len(words) + 1, len(rows), np.int32)
        new_ids[rows] = range(len(rows))
        tokens, words, counts = new_ids[tokens], [words[row] for row in rows], counts[rows]
    directory = corpus.directory.with_name(f"{corpus.directory.name}-{fraction}-{min_count}")
    return write_corpus(directory, words, counts, tokens, offsets, template=corpus)


def write_corpus(
    directory: Path, words: list[str], counts: np.ndarray, tokens: np.ndarray, offsets: np.ndarray, template: Corpus
) -> Corpus:
    write_json(directory / "vocab.json", {"words": words, "counts": counts.tolist()})
    write_json(directory / "summary.json", {"language": template.language})
    shutil.copytree(template.tokenizer_directory, directory / "tokenizer", dirs_exist_ok=True)
    np.save(directory / "train.tokens.npy", tokens.astype(np.int32))
    np.save(directory / "train.offsets.npy", offsets)
    np.save(directory / "train.keys.npy", template.load_sentence_keys()[: len(offsets) - 1])
    return Corpus(directory)


def list_source_files(source: Any) -> list[Any]:
    from lexmill.sources.download import fetch_source
    from lexmill.sources.listing import list_files

    return list_files(source).files if source.path else [fetch_source(source)]


def _get_model_directory(corpus: Corpus, *cache_key: Any) -> Path:
    from xxhash import xxh3_64_hexdigest

    return corpus.directory.parent / "models" / xxh3_64_hexdigest(repr((corpus.directory.name, cache_key)).encode())


@cache
def read_standard_datasets(corpus: Corpus) -> list[Any]:
    from lexmill.evaluation.dataset_loader import read_dataset

    tokenizer, datasets = Tokenizer.load(corpus.tokenizer_directory), []
    for settings in resolve_datasets(corpus.language, None):
        if settings.task == "analogy":
            settings = settings.model_copy(update={"restrict_vocab": ANALOGY_VOCABULARY_SIZE})
        datasets.append(read_dataset(settings, list(map(list_source_files, settings.sources)), tokenizer))
    return datasets


def _build_corpus(spec: str | dict[str, Any], directory: Path) -> None:
    """Build the demo corpus that `spec` names, or the corpus that it configures."""
    from lexmill.corpus.build import build_corpus
    from lexmill.corpus.shard import tokenize_shard

    settings = load_demo_settings(spec) if isinstance(spec, str) else CorpusSettings(**spec)
    tokenizer = Tokenizer.create(settings.tokenizer, settings.language)
    with write_directory_atomically(directory) as output_directory:
        shards = [output_directory / f"shard{index}" for index in range(len(settings.sources))]
        for source, shard in zip(settings.sources, shards, strict=True):
            tokenize_shard(list_source_files(source), source, tokenizer, shard, THREADS)
        build_corpus(settings, tokenizer, [[shard] for shard in shards], output_directory, THREADS)


def _run_lexmill(corpus_directory: Path, directory: Path, threads: int, previous: Path | None, settings: dict) -> None:
    """Train on a warm-up corpus first: importing and compiling are not timed, for either library."""
    corpus = Corpus(corpus_directory)
    with write_directory_atomically(directory) as output_directory:
        if settings["kind"] != "svd":
            words, ids, offsets = corpus.words[:50], np.arange(200) % 50, np.array([0, 200])
            warmup = write_corpus(output_directory / "warmup", words, np.bincount(ids), ids, offsets, corpus)
            train_model(parse_model(settings | {"epochs": 1}), TrainingJob(warmup, warmup.directory, warmup.directory))
            remove_path(warmup.directory)
        job = TrainingJob(corpus, output_directory, output_directory / "checkpoints", threads, previous=previous)
        train_model(parse_model(settings), job)
        remove_path(job.checkpoints)
        _write_cost(output_directory, read_model_file(output_directory)["train_seconds"])


def _run_gensim(corpus_directory: Path, directory: Path, settings: dict[str, Any]) -> None:
    """Time only `train`."""
    from gensim.models import FastText, Word2Vec

    corpus, model_class = Corpus(corpus_directory), FastText if settings.pop("subwords", False) else Word2Vec
    if settings.pop("objective", None) == "hierarchical":
        settings |= {"hs": 1, "negative": 0}
    with write_directory_atomically(directory) as output_directory:
        token_count = _write_known_words(corpus, text_path := output_directory / "text.txt")
        model = model_class(**settings, min_count=1, workers=THREADS)
        model.build_vocab_from_freq(dict(zip(corpus.words, corpus.counts.tolist(), strict=True)))
        start_time = time.perf_counter()
        model.train(corpus_file=str(text_path), total_words=token_count, epochs=model.epochs)
        _write_cost(output_directory, time.perf_counter() - start_time)
        text_path.unlink()
        rows = [model.wv.key_to_index[word] for word in corpus.words]
        WordTable(corpus.words, corpus.counts, model.wv.vectors[rows]).save(output_directory)


def _run_fasttext(corpus_directory: Path, directory: Path, kind: str) -> None:
    """fastText cannot time its epochs alone, so its start-up is removed by also timing a single epoch."""
    import fasttext

    corpus, epochs, seconds = Corpus(corpus_directory), BASELINE["epochs"], []
    names = {"vector_size": "dim", "window": "ws", "negative": "neg", "sample": "t", "alpha": "lr"}
    options = {name: BASELINE[key] for key, name in names.items()} | {"minCount": 1, "thread": THREADS, "verbose": 0}
    with write_directory_atomically(directory) as output_directory:
        _write_known_words(corpus, text_path := output_directory / "text.txt")
        for epoch_count in (1, epochs):
            model, start_time = None, time.perf_counter()
            model = fasttext.train_unsupervised(str(text_path), model=kind, epoch=epoch_count, **options)
            seconds.append(time.perf_counter() - start_time)
        _write_cost(output_directory, (seconds[1] - seconds[0]) * epochs / (epochs - 1))
        text_path.unlink()
        WordTable(corpus.words, corpus.counts, np.stack([model[word] for word in corpus.words])).save(output_directory)


def _write_known_words(corpus: Corpus, path: Path) -> int:
    """Write a sentence a line, and return the number of tokens. A peer then need not look up words under min_count."""
    sentences, words, token_count = corpus.split("train"), np.array(corpus.words, object), 0
    with path.open("w", encoding="utf-8") as output:
        for span in map(slice, sentences.offsets[:-1], sentences.offsets[1:], strict=True):
            ids = sentences.tokens[span][sentences.tokens[span] < len(words)]
            token_count += len(ids)
            print(" ".join(words[ids]), file=output)
    return token_count


def _write_cost(directory: Path, seconds: float) -> None:
    """Record `seconds` and this process's peak memory. On Linux ru_maxrss starts at the parent's; VmHWM does not."""
    status = Path("/proc/self/status")
    peak_mb = (
        int(status.read_text().partition("VmHWM:")[2].split()[0]) / 1024 if status.exists() else get_peak_memory_mb()
    )
    write_json(directory / "cost.json", [seconds, peak_mb])
