"""Read the items of `text_similarity` and `retrieval` datasets."""

import unicodedata
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np

from lexmill.config.evaluation import EvaluationSettings
from lexmill.errors import LexmillError, Setting
from lexmill.evaluation.benchmark_reader import ParseResult
from lexmill.evaluation.columns import parse_number
from lexmill.evaluation.dataset import compute_item_keys, hash_strings
from lexmill.evaluation.text_columns import parse_relevance, select_columns
from lexmill.sources.input_file import InputFile
from lexmill.sources.reading import read_records
from lexmill.sources.table_sample import read_table_sample

# For a format whose field names cannot be listed.
DEFAULT_COLUMNS = {"text_similarity": ("text1", "text2", "score"), "retrieval": ("query", "text")}

type TextItems = tuple[list[str], dict[str, Any]]  # The texts, and the dataset's other fields.


def read_text_pairs(settings: EvaluationSettings, files: list[InputFile], result: ParseResult) -> TextItems:
    pairs: list[tuple[str, str, float]] = []
    for file, number, (first, second, cell) in _read_rows(settings, files, result):
        if not (first and second):
            result.skip_record(file.name, number, "a text is missing", first or second or cell)
        elif (score := parse_number(cell)) is None:
            result.skip_record(file.name, number, "the score is not a number", cell)
        else:
            pairs.append((first, second, score))
    if not pairs:
        raise _create_empty_error(settings, "two texts and a score", result)
    folded_pairs = [tuple(sorted(map(_fold_text, pair[:2]))) for pair in pairs]
    pair_ids: dict[tuple[str, ...], int] = {}
    clusters = [pair_ids.setdefault(pair, len(pair_ids)) for pair in folded_pairs]
    scores = [score for _, _, score in pairs]
    if repeat_count := len(pairs) - len(pair_ids):
        result.release_notes.append(f"Rows that repeat a pair, and so do not narrow the intervals: {repeat_count:,}")
    return [text for pair in pairs for text in pair[:2]], {
        "keys": compute_item_keys((*pair, str(score)) for pair, score in zip(folded_pairs, scores, strict=True)),
        "answers": np.array(scores),
        "groups": 2 * np.array(clusters, np.uint32)[:, None] + np.arange(2, dtype=np.uint32),
    }


def read_matches(settings: EvaluationSettings, files: list[InputFile], result: ParseResult) -> TextItems:
    """Every distinct query is an item, and every distinct text is a candidate for each."""
    queries: dict[str, str] = {}  # The first spelling of each folded text, as in `texts`.
    texts: dict[str, str] = {}
    matches: dict[str, set[str]] = {}
    distractor_count = 0
    for file, number, (query, text, *relevance) in _read_rows(settings, files, result):
        is_match = bool(query) and (parse_relevance(relevance[0]) if relevance else True)
        if not text or is_match is None:
            problem = "the relevance is not a number, yes or no" if text else "the text is missing"
            result.skip_record(file.name, number, problem, relevance[0] if text else query)
            continue
        texts.setdefault(text_key := _fold_text(text), text)
        distractor_count += not is_match
        if is_match:
            queries.setdefault(query_key := _fold_text(query), query)
            matches.setdefault(query_key, set()).add(text_key)
    if not matches:
        raise _create_empty_error(settings, "a query and a text that matches it", result)
    if all(len(text_keys) == len(texts) for text_keys in matches.values()):
        problem = f"evaluation dataset {settings.name}: every text matches every query, so any ranking is perfect"
        raise LexmillError(problem, t"add other queries and texts, or check {Setting('columns')}")
    result.release_notes.append(f"Distinct texts that each query is ranked against: {len(texts):,}")
    if distractor_count:
        result.release_notes.append(
            f"Rows with no query or no relevance, whose text is only a distractor: {distractor_count:,}"
        )
    text_indices = {key: index for index, key in enumerate(texts)}
    pairs = [(index, text_indices[key]) for index, text_keys in enumerate(matches.values()) for key in text_keys]
    return [*queries.values(), *texts.values()], {
        "keys": compute_item_keys((query, *sorted(text_keys)) for query, text_keys in matches.items()),
        "answers": np.zeros(0),
        "groups": np.array(sorted(pairs), np.int64),
        "fingerprint": f"{hash_strings(sorted(texts)):016x}",  # Other candidates make the same query harder or easier.
    }


def _read_rows(
    settings: EvaluationSettings, files: list[InputFile], result: ParseResult
) -> Iterator[tuple[InputFile, int, list[str]]]:
    skip_counts: Counter[str] = Counter()
    for file in files:
        if not (fields := _select_fields(settings, file, result)):
            continue
        source = settings.sources[0].model_copy(update={"text_field": tuple(fields[:2])})
        try:
            for number, record in enumerate(read_records(file, source, fields, skip_counts), 1):
                if any(cells := list(map(str.strip, record))):
                    yield file, number, cells
        except LexmillError as error:
            if {Setting("text_field"), Setting("label_field")} & set(getattr(error.hint, "values", ())):
                error.hint = t"set {Setting('columns')} to the fields to read"
            raise
    result.release_notes += [f"Skipped ({reason}): {count:,}" for reason, count in skip_counts.items()]


def _select_fields(settings: EvaluationSettings, file: InputFile, result: ParseResult) -> list[str]:
    """Return none for an empty file."""
    columns = settings.columns
    has_names = columns and all(isinstance(column, str) for column in columns)
    if has_names or (sample := read_table_sample(file, settings.sources[0])) is None:
        return list(map(str, columns or DEFAULT_COLUMNS[settings.task]))
    fields = select_columns(file.name, sample, settings.task, columns) if sample else []
    if fields and not columns and (fields[0].isdecimal() or max(map(len, sample)) > len(fields)):
        result.notes.append(t"{file.name}: read the columns {', '.join(fields)}. {Setting('columns')} chooses others")
    return fields


def _fold_text(text: str) -> str:
    """Copies of a text may differ in case, width and whitespace."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def _create_empty_error(settings: EvaluationSettings, expected: str, result: ParseResult) -> LexmillError:
    example = f" ({result.skipped_lines[0]})" if result.skipped_lines else ""
    problem = f"evaluation dataset {settings.name}: no row has {expected}{example}"
    return LexmillError(problem, t"check {Setting('task')} and {Setting('columns')}")
