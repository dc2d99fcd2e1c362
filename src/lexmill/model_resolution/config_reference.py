"""Generate the config reference and its JSON Schema from the settings classes. `make docs` runs this module."""

import json
import sys
from collections.abc import Container, Iterator
from pathlib import Path
from typing import Any

from pydantic import BaseModel
from pydantic.fields import FieldInfo
from pydantic.json_schema import models_json_schema

from lexmill.config import yaml_file
from lexmill.config.annotations import format_range, iter_settings_classes
from lexmill.config.base import MAX_MEMORY_MB
from lexmill.config.gates import GateSettings
from lexmill.config.model import ModelSettings
from lexmill.model_resolution.grid import GridSettings
from lexmill.model_resolution.model_registry import MODEL_TYPES
from lexmill.model_resolution.project_config import ConfigFile, CorpusEntry

type Fields = dict[str, tuple[FieldInfo, dict[str, Any]]]  # By name, each with its JSON Schema.

INTRODUCTION = f"""\
# Config reference

Every key of `config.yaml`. `make docs` writes this page and [config.schema.json](config.schema.json), for editors, from
the settings classes.

- An omitted or blank key takes its default.
- An invalid config fails before any work, with one line for each mistake. Conflicts between the keys of one entry are
  checked once each of its keys is valid.
- The file is YAML 1.2, with anchors and `<<`: `2e6` is a number, and `010` is ten. Keys and text stay as typed, so the
  labels `1.1` and `1.10` differ. A boolean key also takes `yes`, `no`, `on` and `off`. A boolean is never a number.
- Paths are relative to the working directory.
- `--configfile other.yaml` is read instead of `config.yaml`, and inherits nothing from it. [examples/](../examples) has
  examples. With several such files, each top-level key takes its entire value from the last file that has it.

| Limit | Value |
|---|---|
| File size | {yaml_file.MAX_FILE_BYTES:,} bytes |
| Nesting depth | {yaml_file.MAX_DEPTH} levels |
| Size with aliases expanded | {yaml_file.MAX_VALUE_COUNT:,} values and {yaml_file.MAX_CHARACTER_COUNT:,} characters |
| Memory that a model's settings imply, such as `bucket` times `vector_size` | {MAX_MEMORY_MB:,} MB |
"""


def render_reference() -> str:
    visited: set[type[BaseModel]] = set()
    sections = [
        *_render_sections("", _get_fields(ConfigFile), visited),
        *_render_sections("models[]", _get_fields(ModelSettings) | _get_fields(GridSettings), visited),
    ]
    for settings_class, kinds in _group_kinds_by_class().items():
        fields = _get_fields(settings_class, exclude=ModelSettings.model_fields)
        sections += _render_sections(f"kind: {' or '.join(kinds)}", fields, visited)
    return "\n".join([INTRODUCTION, *sections])


def build_json_schema() -> dict[str, Any]:
    kinds_by_class = _group_kinds_by_class()
    classes: list[type[BaseModel]] = [ConfigFile, CorpusEntry, GateSettings, GridSettings, *kinds_by_class]
    references, schema = models_json_schema([(settings_class, "validation") for settings_class in classes])

    def get_properties(settings_class: type[BaseModel]) -> dict[str, Any]:
        return schema["$defs"][references[settings_class, "validation"]["$ref"].rpartition("/")[2]]["properties"]

    grid, corpus = get_properties(GridSettings), get_properties(CorpusEntry)
    shorthands = [(grid, "select", "string"), (corpus, "tokenizer", "string"), (corpus, "gates", "boolean")]
    shorthands += [(get_properties(GateSettings), key, "boolean") for key in GateSettings.model_fields]
    for properties, key, shorthand_type in shorthands:
        properties[key] = {"anyOf": [properties[key], {"type": shorthand_type}]}
    for settings_class, kinds in kinds_by_class.items():
        get_properties(settings_class).update(grid, kind={"enum": kinds})
    model_schemas = [references[settings_class, "validation"] for settings_class in kinds_by_class]
    get_properties(ConfigFile)["models"]["items"] = {"anyOf": model_schemas}
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **references[ConfigFile, "validation"], **schema}


def _group_kinds_by_class() -> dict[type[BaseModel], list[str]]:
    kinds_by_class: dict[type[BaseModel], list[str]] = {}
    for kind, model_type in MODEL_TYPES.items():
        kinds_by_class.setdefault(model_type.settings_class, []).append(kind)
    return kinds_by_class


def _get_fields(settings_class: type[BaseModel], exclude: Container[str] = ()) -> Fields:
    schemas = settings_class.model_json_schema()["properties"]
    return {name: (field, schemas[name]) for name, field in settings_class.model_fields.items() if name not in exclude}


def _render_sections(path: str, fields: Fields, visited: set[type[BaseModel]]) -> Iterator[str]:
    """Yield a table of `fields`, then one for each nested settings class that is not in `visited`."""
    rows = "".join(_render_row(name, field, schema) for name, (field, schema) in fields.items())
    title = f"`{path}`" if path else "Top level"
    yield f"## {title}\n\n| Key | Default | Range | Description |\n|---|---|---|---|\n{rows}"
    for name, (field, schema) in fields.items():
        for nested_class in iter_settings_classes(field.annotation):
            if nested_class not in visited:
                visited.add(nested_class)
                is_list = any(member.get("type") == "array" for member in schema.get("anyOf", [schema]))
                nested_path = f"{path}.{name}{'[]' * is_list}".lstrip(".")
                yield from _render_sections(nested_path, _get_fields(nested_class), visited)


def _render_row(name: str, field: FieldInfo, schema: dict[str, Any]) -> str:
    default = schema.get("default")
    default_text = f"`{json.dumps(default).strip('"')}`" if isinstance(default, str | int | float) else ""
    choices = [f"`{choice}`" for member in schema.get("anyOf", [schema]) for choice in member.get("enum", ())]
    description = " ".join((field.description or "").split()) + (f" One of {', '.join(choices)}." if choices else "")
    cells = (f"`{name}`", "required" if field.is_required() else default_text, format_range(field), description)
    return f"| {' | '.join(cell.replace('|', r'\|') for cell in cells)} |\n"


if __name__ == "__main__":
    Path(sys.argv[1], "config.md").write_text(render_reference(), encoding="utf-8")
    Path(sys.argv[1], "config.schema.json").write_text(json.dumps(build_json_schema(), indent=1) + "\n", "utf-8")
