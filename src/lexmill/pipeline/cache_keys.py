"""Cache keys: hashes of a step's input, and of the code that runs it."""

import hashlib
import json
import re
from dataclasses import fields
from functools import cache, partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

from lexmill.code_hash import SOURCE_ROOT, hash_import_closure
from lexmill.config.base import Settings
from lexmill.io.files import compute_sha256
from lexmill.io.paths import is_directory, is_existing_path
from lexmill.libraries import RESULT_LIBRARIES
from lexmill.pipeline.step import Step

# These determine no result. The registry would also make each model type depend on all the others.
EXCLUDED_MODULES = {"lexmill.model_resolution.model_registry", "lexmill.errors", "lexmill.system", "lexmill.progress"}

get_library_version = cache(version)


def compute_step_key(step: Step) -> str:
    return compute_key(compute_code_key(type(step).__module__), step)


def compute_key(*values: object) -> str:
    text = json.dumps(values, sort_keys=True, default=partial(_convert_to_json, is_key=True))
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def serialize_step(step: Step) -> str:
    return json.dumps(step, default=partial(_convert_to_json, is_key=False))


def _convert_to_json(value: Any, is_key: bool) -> object:
    if isinstance(value, Settings):
        return value.model_dump(mode="json", exclude_unset=not is_key)
    if isinstance(value, Path):
        return str(value)
    return {field.name: getattr(value, field.name) for field in fields(value) if field.compare or not is_key}


@cache
def compute_code_key(module: str) -> str:
    """Hash `module`, the modules that it reaches, the data files beside those, and their libraries' versions."""
    hashes, imported_names = hash_import_closure(module, EXCLUDED_MODULES)
    packages = sorted({path.parent for path in hashes} - {SOURCE_ROOT / "lexmill"})
    libraries = {name.partition(".")[0] for name in imported_names} & RESULT_LIBRARIES.keys()
    versions = {name: get_library_version(RESULT_LIBRARIES[name]) for name in libraries}
    return compute_key(list(hashes.values()), list(map(_hash_data_files, packages)), versions)


@cache
def _hash_data_files(directory: Path) -> dict[str, object]:
    """Hash templates and assets, but not subpackages, caches or editors' temporary files."""
    return {
        path.name: _hash_data_files(path) if is_directory(path) else compute_sha256(path)
        for path in directory.iterdir()
        if not re.search(r"^[.#]|^__|~$|\.py$", path.name) and not is_existing_path(path / "__init__.py")
    }
