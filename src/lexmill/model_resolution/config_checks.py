"""Check what spans a config's entries: names, references and files. An invalid entry causes no further errors."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from lexmill.config.evaluation import BUILT_IN_DATASETS, HOLDOUT_DATASET, check_dataset_name, resolve_datasets
from lexmill.config.scalars import resolve_scalars
from lexmill.config.validation import format_suggestion, get_problem_and_hint
from lexmill.errors import LexmillError
from lexmill.evaluation.metrics import METRICS
from lexmill.io.paths import is_regular_file
from lexmill.model_resolution.model_registry import MODEL_TYPES
from lexmill.model_resolution.project_config import CorpusEntry, ModelGroup
from lexmill.release_format import file_names

# Models and corpora are directories next to files with these names.
RESERVED_NAMES = {
    file_names.TOKENIZER_DIRECTORY,
    file_names.MANIFEST_FILE,
    file_names.METRICS_FILE,
    file_names.WORDS_FILE,
    file_names.REPORT_FILE,
    "index.html",
    "status.json",
}


@dataclass
class PartialConfig:
    """A config's lists before validation, and the valid entries by their index."""

    corpus_entries: list[Any]
    model_entries: list[Any]
    rule_files: list[Any]
    corpora: dict[int, CorpusEntry] = field(default_factory=dict)
    groups: dict[int, ModelGroup] = field(default_factory=dict)


def iter_config_errors(config: PartialConfig) -> Iterator[LexmillError]:
    yield from _check_names(filter(None, map(_get_name, config.corpus_entries)), "corpora")
    yield from _check_model_names(config)
    for index, group in config.groups.items():
        yield from remove_repeated_errors(_check_selection_metric(group, f"models[{index}].select"))
    for index in range(len(config.model_entries)):
        yield from remove_repeated_errors(_check_components(config, index))
    yield from remove_repeated_errors(
        error for index in range(len(config.corpus_entries)) for error in _check_corpus(config, index)
    )
    for index, path in enumerate(resolve_scalars(config.rule_files, Path)):
        if isinstance(path, str | Path) and not is_regular_file(Path(path)):
            hint = "paths are relative to the working directory"
            yield LexmillError(f"no such file: {path}", hint, key=f"rule_files[{index}]")


def remove_repeated_errors(errors: Iterable[LexmillError]) -> list[LexmillError]:
    """Keep the first error for each key and problem. A t-string's values, which vary in a grid, are ignored."""
    distinct_errors: dict[object, LexmillError] = {}
    for error in errors:
        distinct_errors.setdefault((error.key, getattr(error.problem, "strings", error.problem)), error)
    return list(distinct_errors.values())


def _get_name(entry: Any) -> str | None:
    name = resolve_scalars(entry.get("name"), str) if isinstance(entry, Mapping) else None
    return name if isinstance(name, str) else None


def _list_strings(entry: Any, key: str) -> list[str]:
    items = resolve_scalars(entry.get(key), str) if isinstance(entry, Mapping) else None
    return [item for item in items if isinstance(item, str)] if isinstance(items, list) else []


def _check_names(names: Iterable[str], key: str) -> Iterator[LexmillError]:
    seen_names: set[str] = set()
    for name in names:
        # Names are directory names, and some file systems are case-insensitive.
        if name.lower() in RESERVED_NAMES:
            yield LexmillError(f"the name `{name}` is reserved for a release's files", "choose another", key=key)
        elif name.lower() in seen_names:
            yield LexmillError(f"duplicate name `{name}`", "make each name unique", key=key)
        seen_names.add(name.lower())


def _check_model_names(config: PartialConfig) -> Iterator[LexmillError]:
    # One grid per name: a duplicate entry name would otherwise be reported again for each variant.
    grids = {group.name.lower(): group for group in config.groups.values() if group.grid_keys}
    variant_names = [model.name for group in grids.values() for model in group.variants]
    return _check_names([*filter(None, map(_get_name, config.model_entries)), *variant_names], "models")


def _check_selection_metric(group: ModelGroup, key: str) -> Iterator[LexmillError]:
    if not (select := group.select):
        return
    for model in group.variants:
        if select.is_language_model_metric and not MODEL_TYPES[model.kind].is_language_model:
            yield LexmillError(f"only language models have {select.metric}", "use spearman or accuracy", key=key)
        if not select.is_language_model_metric and not MODEL_TYPES[model.kind].has_vectors:
            yield LexmillError(f"{model.kind} has no word vectors", "use perplexity or error", key=key)


def _check_components(config: PartialConfig, index: int) -> Iterator[LexmillError]:
    key, variants = f"models[{index}]", config.groups[index].variants if index in config.groups else ()
    names = [name for model in variants for name in model.component_names]
    # A grid with `select` cannot be a component: its best variant is unknown until all are trained.
    eligible = {model.name: model for group in config.groups.values() if not group.select for model in group.variants}
    invalid_names = [
        _get_name(entry) for other_index, entry in enumerate(config.model_entries) if other_index not in config.groups
    ]
    for name in names or _list_strings(config.model_entries[index], "of"):
        may_be_invalid_entry = any(not other or f"{name}-".startswith(f"{other}-") for other in invalid_names)
        if name not in eligible and not may_be_invalid_entry:
            problem = f"`{name}` is not a single model in this config"
            yield LexmillError(problem, format_suggestion(name, eligible), key=f"{key}.of")
    for model in variants:
        for name in filter(eligible.__contains__, model.component_names):
            component = eligible[name]
            try:
                model.check_components({name: component})  # Rejects nested mixtures, and so any dependency cycle.
            except ValueError as error:
                yield LexmillError(*get_problem_and_hint(error), key=key)
            if not MODEL_TYPES[component.kind].is_language_model:
                problem = f"`{name}` is a {component.kind} model, which predicts no words"
                yield LexmillError(problem, "use nnlm or kneser_ney components", key=key)


def _check_corpus(config: PartialConfig, index: int) -> Iterator[LexmillError]:
    key, entry = f"corpora[{index}]", config.corpus_entries[index]
    group_names = list(filter(None, map(_get_name, config.model_entries)))
    if group_names and len(group_names) == len(config.model_entries):
        for name in _list_strings(entry, "models"):
            if name not in group_names:
                hint = format_suggestion(name, group_names)
                yield LexmillError(f"no model is named `{name}`", hint, key=f"{key}.models")
    for name in _list_strings(entry, "evaluation"):
        try:
            check_dataset_name(name)
        except ValueError as error:
            yield LexmillError(*get_problem_and_hint(error), key=f"{key}.evaluation")
    if corpus := config.corpora.get(index):
        yield from _check_datasets(config, corpus, key)


def _check_datasets(config: PartialConfig, corpus: CorpusEntry, key: str) -> Iterator[LexmillError]:
    try:
        datasets = resolve_datasets(corpus.language, corpus.evaluation)
    except ValueError as error:
        yield LexmillError(*get_problem_and_hint(error), key=f"{key}.evaluation")
        return
    yield from _check_names((dataset.name for dataset in datasets), f"{key}.evaluation")
    for name in filter(BUILT_IN_DATASETS.__contains__, (dataset.name for dataset in datasets)):
        if corpus.tokenizer.kind == "ids" and name in (corpus.evaluation or ()):
            yield LexmillError(f"`{name}` has words, and this corpus has ids", "remove it", key=f"{key}.evaluation")
    for dataset in datasets:
        if any(source.date_field or source.group_by or source.weight != 1 for source in dataset.sources):
            problem = f"`date_field`, `group_by` and `weight` do not apply to the dataset `{dataset.name}`"
            yield LexmillError(problem, "remove them from its source", key=f"{key}.evaluation")
    has_valid_split = corpus.holdout > 0 or any(source.split == "valid" for source in corpus.sources)
    for index, group in config.groups.items():
        select, select_key = group.select, f"models[{index}].select"
        if not select or group.name not in (corpus.models or [group.name]) or any(_check_selection_metric(group, "")):
            continue
        names = [dataset.name for dataset in datasets if dataset.task in METRICS[select.metric].tasks]
        names += [HOLDOUT_DATASET] * (select.metric == "ndcg_at_10")
        if select.is_language_model_metric:
            if not has_valid_split:
                hint = "set `holdout`, or add a source with `split: valid`"
                yield LexmillError(f"`{group.name}` requires a valid split", hint, key=key)
        elif not names:
            yield LexmillError(f"{key}.evaluation has no dataset with the metric {select.metric}", key=select_key)
        elif select.dataset not in (None, *names):
            hint = format_suggestion(select.dataset, names)
            yield LexmillError(f"`{select.dataset}` has no {select.metric}", hint, key=f"{select_key}.dataset")
