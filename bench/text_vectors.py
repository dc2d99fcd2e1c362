"""Distilled text vectors, from the real workflow and `embed`, beside skip-gram, TF-IDF, model2vec and the teacher.

python -m bench.text_vectors WORK_DIRECTORY \\
    --task banking77 classification en banking77-train.csv banking77-test.csv \\
    --task stsb-en similarity en stsb-en-train.csv stsb-en-test.csv \\
    --task xquad-en retrieval en xquad.en.json \\
    --nights english.txt --ptb
"""

import sys
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics.pairwise import paired_cosine_distances

import lexmill
from bench.common import Cost, create_parser, measure_call, print_row, print_table_header, run_project
from bench.large_texts import dump_demo_corpus
from bench.text_tasks import TASK_READERS, Embed, TextTask
from lexmill.io.files import read_json, remove_path
from lexmill.models.distilled.settings import DEFAULT_TEACHERS
from lexmill.models.distilled.teacher_files import find_teacher_files

DISTILLED, SKIPGRAM = {"name": "distilled", "kind": "distilled"}, {"name": "skipgram", "kind": "skipgram"}
FIRST_NIGHT_WORDS, NIGHTLY_GROWTH = 200_000, 0.01


def publish_release(directory: Path, corpus: dict[str, Any], models: list[dict]) -> tuple[Cost, Any]:
    cost = run_project(directory, {"corpora": [corpus | {"name": "bench"}], "models": models})
    return cost, lexmill.load(directory / "releases/bench/latest")


def write_corpus(directory: Path, language: str, lines: list[str]) -> dict[str, Any]:
    directory.mkdir(parents=True, exist_ok=True)
    (directory / "text.txt").write_text("".join(f"{line}\n" for line in lines), "utf-8")
    return {"language": language, "sources": [{"path": "text.txt"}], "evaluation": []}


@cache
def load_teacher(language: str) -> Embed:
    from sentence_transformers import SentenceTransformer

    return SentenceTransformer(DEFAULT_TEACHERS[language], device="cpu").encode


@cache
def load_model2vec(language: str) -> Embed:
    """Distill the same teacher with model2vec's defaults, which give 256 dimensions."""
    from model2vec.distill import distill

    return distill(DEFAULT_TEACHERS[language], device="cpu").encode


def score_task(directory: Path, task: TextTask, arguments: Any) -> dict[str, float]:
    corpus = write_corpus(directory, task.language, task.corpus) | {"min_count": arguments.min_count}
    remove_path(directory / "releases")  # Otherwise the vectors would be aligned with an earlier run's.
    _, release = publish_release(directory, corpus, [DISTILLED, SKIPGRAM])
    scores = {
        "Distilled": task.score(release.vectors("distilled").embed),
        "Skip-gram": task.score(release.vectors("skipgram").embed),
        "TF-IDF": task.score(TfidfVectorizer(analyzer=release.tokenize, sublinear_tf=True).fit(task.corpus).transform),
    }
    for name, load in {"model2vec": load_model2vec, "teacher": load_teacher}.items():
        if name in arguments.peers:
            scores[name] = task.score(load(task.language))
    return scores | {"Selected `lexical_weight`": release.manifest["models"]["distilled"]["details"]["lexical_weight"]}


def measure_nights(directory: Path, text_path: Path, night_count: int) -> None:
    """Train on the text's first lines, and add 1% each night. Its last lines are unseen texts to embed."""
    lines = text_path.read_text("utf-8").splitlines()
    word_counts, unseen_texts = np.cumsum([len(line.split()) for line in lines]), lines[-2000:]
    remove_path(directory)
    find_teacher_files(DEFAULT_TEACHERS["en"], None, may_download=True)  # The download is not timed.
    print_table_header("Run", "Tokens", "Wall seconds", "CPU seconds", "Mean cosine with the first run's text vectors")
    embeddings = []
    for night in range(night_count + 1):
        line_count = np.searchsorted(word_counts, FIRST_NIGHT_WORDS * (1 + night * NIGHTLY_GROWTH))
        corpus = write_corpus(directory, "en", lines[:line_count])
        cost, release = publish_release(directory, corpus, [DISTILLED])
        embed_cost = measure_call(partial(release.vectors("distilled").embed, unseen_texts))
        embeddings.append(embed_cost.output)
        cosine = 1 - paired_cosine_distances(embeddings[0], embeddings[-1]).mean()
        print_row(
            f"Night {night}", release.manifest["summary"]["tokens"], cost.seconds, cost.cpu_seconds, f"{cosine:.4f}"
        )
    unchanged_cost, _ = publish_release(directory, corpus, [DISTILLED])
    teacher_cost = measure_call(partial(load_teacher("en"), unseen_texts))
    word_count = len(" ".join(unseen_texts).split())
    for label, count, cost in (
        ("Unchanged", "", unchanged_cost),
        ("`embed`, first call", word_count, embed_cost),
        ("The teacher, on the same texts", word_count, teacher_cost),
    ):
        print_row(label, count, cost.seconds, cost.cpu_seconds, "")


def score_ptb(directory: Path) -> None:
    publish_release(directory, dump_demo_corpus("ptb"), [DISTILLED, SKIPGRAM])
    rows = [row for row in read_json(directory / "releases/bench/latest/metrics.json") if row["task"] == "similarity"]
    print_table_header("Model", "Mean word similarity on PTB")
    for name in ("distilled", "skipgram"):
        print_row(name, float(np.mean([row["value"] for row in rows if row["model"] == name and row["value"]])))


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("work_directory", type=Path)
    parser.add_argument("--task", nargs="+", action="append", default=[], help="NAME KIND LANGUAGE FILE...")
    parser.add_argument("--peers", nargs="*", choices=["model2vec", "teacher"], default=["model2vec", "teacher"])
    parser.add_argument("--min-count", type=int, default=5)
    parser.add_argument("--nights", type=Path, help="English text of 300,000 words or more, to time nightly runs on")
    parser.add_argument("--night-count", type=int, default=3)
    parser.add_argument("--ptb", action="store_true", help="score word similarity on the demo corpus")
    arguments = parser.parse_args()
    columns = {}
    for name, kind, language, *paths in arguments.task:
        task = TASK_READERS[kind](language, *map(Path, paths))
        columns[name] = score_task(arguments.work_directory / name, task, arguments)
        print(name, columns[name], file=sys.stderr)
    if columns:
        print_table_header("", *columns)
        for row_name in next(iter(columns.values())):
            print_row(row_name, *(scores[row_name] for scores in columns.values()))
    if arguments.nights:
        measure_nights(arguments.work_directory / "nights", arguments.nights, arguments.night_count)
    if arguments.ptb:
        score_ptb(arguments.work_directory / "ptb")


if __name__ == "__main__":
    main()
