"""Commands that measure a model on the user's data: coverage and evaluate."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import lexmill
from lexmill.cli.loaders import MODEL_HELP, model_argument, open_model, tokenizer_option
from lexmill.cli.output import json_option, print_json, print_table, print_warning
from lexmill.cli.record_input import read_documents
from lexmill.cli.source_options import add_reader_options, build_source, format_as_flag, resolve_files
from lexmill.errors import LexmillError
from lexmill.io.paths import is_existing_path, is_regular_file
from lexmill.release_format.manifest import is_release

if TYPE_CHECKING:
    from lexmill.config.evaluation import EvaluationSettings
    from lexmill.text.tokenizer_function import TokenizerFunction

TASKS = ("similarity", "analogy", "classification", "text_similarity", "retrieval", "perplexity")
SCORE_COLUMNS = ("task", "dataset", "metric", "value", "low", "high", "n", "coverage")


@click.command("coverage", epilog=f"{MODEL_HELP} It may also be a release's directory.")
@model_argument
@click.argument("files", nargs=-1)
@click.option("--words", "is_word_list", is_flag=True, help="Each line is one word or term, and is not tokenized.")
@click.option("-n", "--topn", type=click.IntRange(0), default=20, help="The number of unknown words to list.")
@tokenizer_option
@add_reader_options
@json_option
def measure_coverage(
    model: Path,
    files: tuple[str, ...],
    is_word_list: bool,
    topn: int,
    tokenizer: TokenizerFunction | None,
    as_json: bool,
    **reader_options: Any,
) -> None:
    """Measure a model's coverage of your text, and list the top unknown words.

    FILES are files, directories or globs in any corpus format. Without FILES, standard input is read.
    """
    from lexmill.api.vocabulary import Coverage, Vocabulary
    from lexmill.vectors.word_lists import parse_word_list

    if is_release(model):
        vocabulary = lexmill.Release(model, tokenizer).vocabulary
    elif _is_model_without_vectors(model):
        release, name = open_model(model, tokenizer)
        vocabulary = Vocabulary(release.language_model(name).words, release)
    else:
        vocabulary = lexmill.load_vectors(model, tokenizer)
    is_segmented = is_word_list or vocabulary.tokenizer.kind == "whitespace"
    lines = read_documents(files, is_segmented, has_ids=vocabulary.tokenizer.has_ids, **reader_options)
    if is_word_list:
        coverage = Coverage.from_tokens(parse_word_list(lines), vocabulary.__contains__)
    else:
        coverage = vocabulary.coverage(lines)
    misses = coverage.misses[:topn]
    if as_json:
        print_json(vars(coverage) | {"misses": [{"word": word, "count": count} for word, count in misses]})
    else:
        token_summary = f"{coverage.token_coverage:.1%} of {coverage.tokens:,} tokens"
        click.echo(f"Known: {token_summary}, {coverage.word_coverage:.1%} of {coverage.words:,} distinct words")
        print_table([{"missing": word, "count": count} for word, count in misses])


def _is_model_without_vectors(path: Path) -> bool:
    from lexmill.api.release import locate_model

    if (location := locate_model(path)) is None:
        return False
    models, name = location[0].manifest["models"], location[1]
    return name not in models or not models[name]["dimensions"]


@click.command("evaluate", epilog=MODEL_HELP)
@model_argument
@click.argument("names", metavar="[DATASETS]...", nargs=-1)
@click.option(
    "--task",
    type=click.Choice(TASKS, case_sensitive=False),
    help="The task of your files. Default: similarity, or perplexity for a model without vectors.",
)
@click.option("--language", type=click.Choice(["en", "zh"]), help="Of the standard datasets. Default: the model's.")
@click.option("--label-field", default="label", help="Classification: the column of labels.")
@click.option("--columns", help="The dataset columns to read, by name or number, as in: left,right,median.")
@click.option("--sections", is_flag=True, help="Also show each section of an analogy dataset.")
@tokenizer_option
@add_reader_options
@json_option
def evaluate_model(
    model: Path,
    names: tuple[str, ...],
    task: str | None,
    language: str | None,
    label_field: str,
    columns: str | None,
    sections: bool,
    tokenizer: TokenizerFunction | None,
    as_json: bool,
    **reader_options: Any,
) -> None:
    """Score a model on the standard datasets, or on your own.

    Each of DATASETS is a file, or the name of a built-in dataset such as simlex-999. The default is the language's
    standard datasets. A language model is scored by its perplexity on your text files. A task on texts also shows
    a TF-IDF baseline on the same items, and retrieval shows a BM25 baseline too.
    """
    from lexmill.evaluation.dataset_loader import read_dataset
    from lexmill.evaluation.results import build_metric_rows
    from lexmill.evaluation.scoring import evaluate_with_baselines
    from lexmill.evaluation.text_embedding import load_subwords

    if task == "perplexity" or (task is None and _is_model_without_vectors(model)):
        print_table(_compute_perplexities(model, names, tokenizer, reader_options), as_json)
        return
    if task and not names:
        raise LexmillError("--task applies only to your own files", f"add a file of {task} items, or omit --task")
    if columns and task == "classification":
        raise LexmillError("--columns does not apply to classification", "use --text-field and --label-field")
    vectors = lexmill.load_vectors(model, tokenizer)
    file_settings = {"task": task or "similarity", "label_field": label_field, "columns": _parse_columns(columns)}
    selected = _select_datasets(names, language or vectors.language, reader_options, file_settings)
    format_setting = partial(format_as_flag, evaluate_model)
    try:
        datasets = [
            read_dataset(settings, list(map(resolve_files, settings.sources)), vectors, format_setting)
            for settings in selected
        ]
    except LexmillError as error:
        if not task and any(is_existing_path(Path(name)) for name in names):
            task_hint = "for a task other than similarity, add --task"
            error.hint = t"{error.hint} ({task_hint})" if error.hint else task_hint
        raise
    for dataset in datasets:
        for note in dataset.notes:
            print_warning(note)
    subwords = vectors.release.read_path(vectors.name, load_subwords) if vectors.release else None
    rows = build_metric_rows(model.name, evaluate_with_baselines(vectors.table, datasets, subwords))
    table_rows = (dict(row) for row in rows if sections or not row["section"])
    print_table(rows if as_json else [{key: row[key] for key in SCORE_COLUMNS} for row in table_rows], as_json)


def _parse_columns(columns: str | None) -> list[int | str] | None:
    return [int(name) if name.isdecimal() else name for name in map(str.strip, columns.split(","))] if columns else None


def _select_datasets(
    names: tuple[str, ...], language: str, reader_options: dict[str, Any], file_settings: dict[str, Any]
) -> list[EvaluationSettings]:
    from lexmill.config.evaluation import BUILT_IN_DATASETS, EvaluationSettings, resolve_datasets
    from lexmill.config.validation import format_suggestion, validate_settings

    built_in_names = ["standard", *BUILT_IN_DATASETS]
    selected: list[EvaluationSettings] = []
    for name in names or ("standard",):
        if name in built_in_names and not is_regular_file(Path(name)):
            selected += resolve_datasets(language, (name,))
        elif is_existing_path(Path(name)):
            source = build_source(name, **reader_options)
            settings = validate_settings(EvaluationSettings, {"name": "file", "source": source, **file_settings})
            selected.append(settings.model_copy(update={"name": Path(name).name}))  # Any file name is valid here.
        else:
            raise LexmillError(f"{name} is not a file or a built-in dataset", format_suggestion(name, built_in_names))
    return selected


def _compute_perplexities(
    model: Path, files: tuple[str, ...], tokenizer: TokenizerFunction | None, reader_options: dict[str, Any]
) -> list[dict[str, Any]]:
    release, name = open_model(model, tokenizer)
    language_model, is_segmented = release.language_model(name), release.tokenizer.kind == "whitespace"
    if not files:
        raise LexmillError("perplexity requires text", f"add a file, as in: lexmill evaluate {model} news.txt")
    rows = []
    for file in files:
        documents = read_documents((file,), is_segmented, has_ids=language_model.has_ids, **reader_options)
        result = language_model.perplexity(documents)
        scores = {"value": result.value, "n": result.tokens, "unknown_rate": result.unknown_rate}
        rows.append({"model": name, "dataset": file, "metric": "perplexity", **scores})
    return rows
