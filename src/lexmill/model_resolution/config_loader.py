"""Parse config.yaml into settings, and reject an invalid config, with all its errors, before any job runs."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from lexmill.config.model import ModelSettings
from lexmill.config.scalars import get_scalar_value, resolve_scalars
from lexmill.config.validation import describe_non_mapping, find_closest_name, format_suggestion, validate_settings
from lexmill.config.yaml_file import read_yaml
from lexmill.errors import LexmillError, list_errors, raise_errors
from lexmill.model_resolution.config_checks import PartialConfig, iter_config_errors, remove_repeated_errors
from lexmill.model_resolution.grid import GridSettings
from lexmill.model_resolution.model_registry import MODEL_TYPES
from lexmill.model_resolution.project_config import DEFAULT_MODELS, Config, ConfigFile, CorpusEntry, ModelGroup


def load_config(*paths: Path, overrides: Mapping[str, Any] | None = None) -> Config:
    """Merge the files in order, then `overrides`. A later top-level key replaces the earlier value entirely."""
    merged: dict[str, Any] = {}
    files_by_key: dict[str, str] = {}
    errors: list[LexmillError] = []
    for path in paths:
        with _collect_errors(errors):
            content = read_yaml(path)
            if not isinstance(content, dict):
                raise LexmillError(*describe_non_mapping(content), file=path)
            merged |= content
            files_by_key |= dict.fromkeys(content, str(path))
    raise_errors(errors)
    try:
        return parse_config({**merged, **(overrides or {})})
    except LexmillError as raised_error:
        for error in list_errors(raised_error):
            top_level_key = re.split(r"[.\[]", error.key)[0]
            error.file = files_by_key.get(top_level_key) or " and ".join(map(str, paths))
        raise


def parse_config(content: Any) -> Config:
    errors: list[LexmillError] = []
    with _collect_errors(errors):
        config_file = validate_settings(ConfigFile, content)
    if not isinstance(content, Mapping):
        raise_errors(errors)
    corpus_entries, rule_files = _list_items(content.get("corpora")), _list_items(content.get("rule_files"))
    config = PartialConfig(corpus_entries, _list_model_entries(content), rule_files)
    for index, entry in enumerate(config.corpus_entries):
        with suppress(LexmillError):  # Reported with ConfigFile.
            config.corpora[index] = validate_settings(CorpusEntry, entry)
    for index, entry in enumerate(config.model_entries):
        if isinstance(entry, Mapping):
            with _collect_errors(errors):
                config.groups[index] = _parse_model_group(entry, f"models[{index}]")
    for index in config.corpora:
        _validate_overrides(config, index, errors)
    raise_errors([*errors, *iter_config_errors(config)])
    return Config(
        config_file.corpora,
        tuple(config.groups.values()),
        config_file.rule_files,
        config_file.keep_releases,
        config_file.notify_command,
        config_file.publish_uri,
    )


def parse_model(content: Mapping[str, Any], key: str = "") -> ModelSettings:
    kind, kind_key = resolve_scalars(content.get("kind"), str | None), f"{key}.kind".lstrip(".")
    if isinstance(kind, list | dict):
        raise LexmillError("expected one model type", format_suggestion("", MODEL_TYPES), key=kind_key)
    if kind not in MODEL_TYPES:
        problem = "this key is required" if kind is None else f"unknown model type `{kind}`"
        raise LexmillError(problem, format_suggestion(kind, MODEL_TYPES), key=kind_key)
    return validate_settings(MODEL_TYPES[kind].settings_class, content, key, extra_keys=GridSettings.model_fields)


def _validate_overrides(config: PartialConfig, index: int, errors: list[LexmillError]) -> None:
    models = {model.name: model for group in config.groups.values() for model in group.variants}
    for name, overrides in config.corpora[index].model_overrides.items():
        key = f"corpora[{index}].model_overrides.{name}"
        with _collect_errors(errors):
            if name not in models:
                if len(config.groups) < len(config.model_entries):  # It may name an invalid entry.
                    continue
                raise LexmillError(f"no model is named `{name}`", format_suggestion(name, models), key=key)
            if fixed_keys := overrides.keys() & {"name", "kind", "of"}:
                raise LexmillError(f"`{min(fixed_keys)}` cannot be overridden", "define another model", key=key)
            models[name].apply_overrides(overrides, key)


@contextmanager
def _collect_errors(errors: list[LexmillError]) -> Iterator[None]:
    try:
        yield
    except LexmillError as error:
        errors += list_errors(error)


def _list_items(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else []


def _list_model_entries(content: Mapping[str, Any]) -> list[Any]:
    """Return the entries of `models`, or none if that key is invalid or misspelled."""
    if get_scalar_value(content.get("models")) is not None:
        return _list_items(content["models"])
    unknown_keys = content.keys() - ConfigFile.model_fields.keys()
    return [] if any(find_closest_name(key, ["models"]) for key in unknown_keys) else list(DEFAULT_MODELS)


def _parse_model_group(entry: Mapping[str, Any], key: str) -> ModelGroup:
    shared = {name: value for name, value in entry.items() if name not in GridSettings.model_fields}
    errors: list[LexmillError] = []
    overrides: dict[str, dict[str, Any]] = {}
    with _collect_errors(errors):
        grid_settings = validate_settings(
            GridSettings, {name: entry[name] for name in entry if name not in shared}, key
        )
        overrides = grid_settings.expand_variants(_get_setting_annotations())
    for error in errors:
        error.key = error.key or f"{key}.grid"
    variants, variant_errors = [], list[LexmillError]()
    for suffix, values in (overrides or {"": {}}).items():
        with _collect_errors(variant_errors):
            model = parse_model(shared | values, key)
            variants.append(model.model_copy(update={"name": model.name + suffix}))
    if errors:  # The invalid grid may supply a missing key or resolve a conflict, so only keys that are set count.
        prefixes = tuple(f"{key}.{name}" for name in shared)
        variant_errors = [error for error in variant_errors if error.key.startswith(prefixes)]
    raise_errors([*errors, *remove_repeated_errors(variant_errors)])
    return ModelGroup(model.name, tuple(variants), tuple(grid_settings.grid), grid_settings.select)


def _get_setting_annotations() -> dict[str, Any]:
    """Return the type of each model key. A grid can vary `kind`, and a key that is text in one kind is so in all."""
    classes = [model_type.settings_class for model_type in MODEL_TYPES.values()]
    return {name: field.annotation for settings in classes for name, field in settings.model_fields.items()}
