"""Convert the files of evaluation datasets to items, normalized by the corpus's tokenizer."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from itertools import chain, groupby
from operator import itemgetter
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from lexmill.config.evaluation import EvaluationSettings
from lexmill.config.source import DEFAULT_TEXT_FIELD
from lexmill.corpus.store import Sentences
from lexmill.errors import LexmillError, Setting, SettingFormatter, format_message
from lexmill.evaluation.baselines import add_baselines
from lexmill.evaluation.benchmark_reader import Entry, ParseResult, read_benchmark_table
from lexmill.evaluation.classifier import FOLD_COUNT
from lexmill.evaluation.dataset import EvaluationDataset, compute_item_keys, hash_strings
from lexmill.evaluation.text_reader import read_matches, read_text_pairs
from lexmill.io.batching import batch_by_length
from lexmill.progress import log
from lexmill.sources.input_file import InputFile
from lexmill.sources.reading import read_blocks, read_lines, read_records

MAX_REPORTED_LINES = 20
MAX_LABELS = 1000
CHARACTERS_PER_BATCH = 2**17


class DatasetTokenizer(Protocol):
    """The tokenizer methods that datasets require."""

    @property
    def has_ids(self) -> bool: ...

    @property
    def has_verbatim_tokens(self) -> bool: ...

    def normalize_word(self, word: str, /) -> str: ...

    def tokenize_many(self, texts: list[str], /) -> Iterable[list[str]]: ...


def read_dataset(
    settings: EvaluationSettings,
    files: list[list[InputFile]],
    tokenizer: DatasetTokenizer,
    format_setting: SettingFormatter | None = None,
) -> EvaluationDataset:
    """Log a warning for the lines that cannot be parsed. `format_setting` formats the Settings in the notes."""
    result = ParseResult()
    rows, arrays = ITEM_READERS[settings.task](settings, files, tokenizer, result)
    for line in result.skipped_lines[:MAX_REPORTED_LINES]:
        log.warning("evaluation dataset %s: skipped %s", settings.name, line)
    if (unreported_count := len(result.skipped_lines) - MAX_REPORTED_LINES) > 0:
        log.warning("evaluation dataset %s: %d more lines were skipped", settings.name, unreported_count)
    notes = [format_message(note, format_setting) for note in (*result.notes, *result.release_notes)]
    for note in notes:
        log.info("evaluation dataset %s: %s", settings.name, note)
    word_ids: dict[str, int] = {}
    items = Sentences.from_lists([word_ids.setdefault(word, len(word_ids)) for word in row] for row in rows)
    metadata = {
        "credit": settings.credits,
        "notes": notes[len(result.notes) :],
        "unread_count": len(result.skipped_lines),
        "unread": result.skipped_positions[:MAX_REPORTED_LINES],
    }
    dataset = EvaluationDataset(
        settings.name,
        settings.task,
        list(word_ids),
        items.tokens,
        items.offsets,
        metadata=metadata,
        notes=notes,
        has_ids=tokenizer.has_ids,
        has_verbatim_tokens=tokenizer.has_verbatim_tokens,
        **arrays,
    )
    return add_baselines(dataset)


def _read_text_items(
    settings: EvaluationSettings, files: list[list[InputFile]], tokenizer: DatasetTokenizer, result: ParseResult
) -> tuple[Iterable[list[str]], dict[str, Any]]:
    read_texts = read_matches if settings.task == "retrieval" else read_text_pairs
    texts, arrays = read_texts(settings, files[0], result)
    return chain.from_iterable(map(tokenizer.tokenize_many, batch_by_length(texts, CHARACTERS_PER_BATCH))), arrays


def _read_word_items(
    settings: EvaluationSettings, files: list[list[InputFile]], tokenizer: DatasetTokenizer, result: ParseResult
) -> tuple[list[list[str]], dict[str, Any]]:
    lines = chain.from_iterable(read_lines(file, settings.sources[0]) for file in files[0])
    tables = [
        (name, read_benchmark_table(name, (text for _, _, text in file_lines), settings))
        for name, file_lines in groupby(lines, itemgetter(0))
    ]
    entries: list[Entry] = []
    for name, table in tables:
        file_section = Path(name).stem if len(tables) > 1 else None
        entries += [entry._replace(section=entry.section or file_section) for entry in table.entries]
        result.skipped_lines += table.skipped_lines
        result.skipped_positions += table.skipped_positions
        result.notes += table.notes
    if not entries:
        raise LexmillError(f"evaluation dataset {settings.name} is empty", t"check {Setting('source')}")
    arrays: dict[str, Any] = {
        "keys": compute_item_keys((*entry.words, str(entry.score)) for entry in entries),
        "restrict_vocab": settings.restrict_vocab,
    }
    if settings.task == "similarity":
        arrays |= {"answers": np.array([entry.score for entry in entries]), "groups": np.zeros(0)}
    else:
        sections: dict[str, int] = {}
        answers = [sections.setdefault(entry.section or "other", len(sections)) for entry in entries]
        # A pair is about equally difficult in either direction, so both directions form one group.
        groups = [(hash_strings(sorted(entry.words[:2])), hash_strings(sorted(entry.words[2:]))) for entry in entries]
        arrays |= {
            "answers": np.array(answers, np.int32),
            "groups": np.array(groups, np.uint64).astype(np.uint32),
            "classes": list(sections) if any(entry.section for entry in entries) else [],
        }
    normalize_word = cache(tokenizer.normalize_word)
    return [list(map(normalize_word, entry.words)) for entry in entries], arrays


def _read_classification_items(
    settings: EvaluationSettings, files: list[list[InputFile]], tokenizer: DatasetTokenizer, result: ParseResult
) -> tuple[list[tuple[str, ...]], dict[str, Any]]:
    """Deduplicate the texts by their tokens, so that no text leaks between folds."""
    example_counts = Counter(_read_labeled_texts(settings, files, result))
    labels_by_tokens: dict[tuple[str, ...], dict[str, str]] = {}
    tokenized = tokenizer.tokenize_many([text for text, _ in example_counts])
    for (text, label), tokens in zip(example_counts, tokenized, strict=True):
        labels_by_tokens.setdefault(tuple(tokens), {}).setdefault(label, text)
    examples = {tokens: next(iter(labels.items())) for tokens, labels in labels_by_tokens.items() if len(labels) == 1}
    if duplicate_count := example_counts.total() - len(labels_by_tokens):
        result.release_notes.append(f"Duplicate texts removed before the split: {duplicate_count:,}")
    if conflict_count := len(labels_by_tokens) - len(examples):
        result.release_notes.append(f"Texts dropped because they have more than one label: {conflict_count:,}")
    if not example_counts:
        example = f" ({result.skipped_lines[0]})" if result.skipped_lines else ""
        raise LexmillError(f"evaluation dataset {settings.name} has no text with a label{example}", "check its files")
    classes = {label: index for index, label in enumerate(sorted({label for label, _ in examples.values()}))}
    if not 2 <= len(classes) <= MAX_LABELS:
        problem = f"evaluation dataset {settings.name} needs 2 to {MAX_LABELS:,} labels, and has {len(classes):,}"
        raise LexmillError(problem, t"check {Setting('labels' if settings.labels else 'label_field')}")
    return list(examples), {
        "keys": compute_item_keys(examples.values()),
        "answers": np.array([classes[label] for label, _ in examples.values()], np.int32),
        "groups": np.array([hash_strings(tokens) % FOLD_COUNT for tokens in examples], np.int8),
        "classes": list(classes),
    }


def _read_labeled_texts(
    settings: EvaluationSettings, files: list[list[InputFile]], result: ParseResult
) -> Iterator[tuple[str, str]]:
    skip_counts: Counter[str] = Counter()
    if settings.labels:
        for (label, source), label_files in zip(settings.labels.items(), files, strict=True):
            for block in chain.from_iterable(read_blocks(file, source, skip_counts) for file in label_files):
                yield from ((text, label) for line in block.decode().split("\n") if (text := line.strip()))
    else:
        source = settings.sources[0]
        fields = (source.text_field or DEFAULT_TEXT_FIELD, settings.label_field)
        for file in files[0]:
            for record_number, record in enumerate(read_records(file, source, fields, skip_counts), 1):
                text, label = map(str.strip, record)
                if text and label:
                    yield text, unicodedata.normalize("NFKC", label).casefold().rstrip(".。") or label
                elif text or label:
                    result.skip_record(file.name, record_number, "no label" if text else "no text", text or label)
    result.release_notes += [f"Skipped ({reason}): {count:,}" for reason, count in skip_counts.items()]


ITEM_READERS: dict[str, Callable[..., tuple[Iterable[Sequence[str]], dict[str, Any]]]] = {
    "similarity": _read_word_items,
    "analogy": _read_word_items,
    "classification": _read_classification_items,
    "text_similarity": _read_text_items,
    "retrieval": _read_text_items,
}
