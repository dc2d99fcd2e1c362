"""Find a teacher's files in a directory or in the hub's cache, and refuse a model that needs its own code."""

import logging
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lexmill.errors import LexmillError
from lexmill.io.files import read_json
from lexmill.io.paths import expand_user, is_directory, is_regular_file

CONFIG_FILE, MODULES_FILE = "config.json", "modules.json"
TOKENIZER_FILE, WEIGHTS_FILE = "tokenizer.json", "model.safetensors"
HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)
# Class names in modules.json are compared with this, and never imported.
MODULE_SEQUENCE = re.compile(r"Transformer Pooling( Dense)*( Normalize)?")
MODULE_FILES = {"Pooling": (CONFIG_FILE,), "Dense": (CONFIG_FILE, WEIGHTS_FILE)}
# These keys of config.json select code: the model's own, or a quantization library's.
CODE_KEYS = ("auto_map", "quantization_config")
UNSUPPORTED_HINT = "lexmill runs no code that comes with a model, so choose another `teacher_model`"
FILE_HINTS = {
    WEIGHTS_FILE: "lexmill loads no pickled weights, so save the model as one safetensors file",
    TOKENIZER_FILE: "save its tokenizer with a current version of transformers",
}


def is_hub_name(teacher_model: str) -> bool:
    """A directory takes precedence, as it does in transformers."""
    return bool(HUB_NAME.fullmatch(teacher_model)) and not is_directory(Path(teacher_model))


def find_teacher_files(teacher_model: str, revision: str | None, may_download: bool) -> list[Path]:
    """Return every file that is loaded, with config.json first; none if that would take a forbidden download."""
    if is_hub_name(teacher_model):
        source: _Directory | _HubRepository = _HubRepository(teacher_model, revision, may_download)
    elif revision:
        raise LexmillError(f"`teacher_revision` is set, but {teacher_model} is not a hub name", "remove it")
    else:
        source = _Directory(teacher_model)
    try:
        config_path = source.get_file(CONFIG_FILE)
        if keys := [key for key in CODE_KEYS if _read_json_as(dict, config_path).get(key)]:
            raise LexmillError(f"the teacher {teacher_model} has `{keys[0]}` in {CONFIG_FILE}", UNSUPPORTED_HINT)
        paths = [config_path]
        if isinstance(source, _HubRepository) or is_regular_file(config_path.with_name(MODULES_FILE)):
            paths.append(source.get_file(MODULES_FILE))
        module_files = [
            f"{directory}/{name}"
            for class_name, directory in list_modules(config_path.parent)
            for name in MODULE_FILES[class_name]
        ]
        return [*paths, *map(source.get_file, (*module_files, TOKENIZER_FILE, WEIGHTS_FILE))]
    except _NotCachedError:
        return []


def list_modules(directory: Path) -> list[tuple[str, str]]:
    """Return the class name and subdirectory of each Pooling and Dense module. A plain encoder has none."""
    if not is_regular_file(path := directory / MODULES_FILE):
        return []
    entries = [entry if isinstance(entry, dict) else {} for entry in _read_json_as(list, path)]
    types = [str(entry.get("type")) for entry in entries]
    class_names = [re.sub(r"^sentence_transformers\.[\w.]+\.", "", module_type) for module_type in types]
    if not MODULE_SEQUENCE.fullmatch(" ".join(class_names)):
        raise LexmillError(f"unsupported modules: {', '.join(types)}", UNSUPPORTED_HINT, file=path)
    modules = [(name, str(entry.get("path"))) for name, entry in zip(class_names, entries, strict=True)]
    if not all(re.fullmatch(r"\w+", subdirectory) for _, subdirectory in modules[1:]):
        raise LexmillError("a module's `path` is not a subdirectory", "choose another `teacher_model`", file=path)
    return [module for module in modules if module[0] in MODULE_FILES]


def _read_json_as(expected_type: type, path: Path) -> Any:
    try:
        if isinstance(content := read_json(path), expected_type):
            return content
    except ValueError:
        pass
    raise LexmillError("this is not a valid model file", "download or save the teacher again", file=path)


class _NotCachedError(Exception):
    pass


@dataclass
class _Directory:
    name: str

    def get_file(self, file_name: str) -> Path:
        directory = expand_user(self.name)
        if not is_directory(directory):
            hint = "name a model's directory, or a model on the hub as owner/name"
            raise LexmillError(f"`teacher_model` names {self.name}, which is not a directory", hint)
        if not is_regular_file(path := directory / file_name):
            hint = FILE_HINTS.get(path.name, "name a directory that sentence-transformers has saved")
            raise LexmillError(f"the teacher {self.name} has no {file_name}", hint)
        return path


@dataclass
class _HubRepository:
    """A cached file is used with no request, so a nightly run works offline and keeps its revision."""

    name: str
    revision: str | None
    may_download: bool

    def get_file(self, file_name: str) -> Path:
        from huggingface_hub import try_to_load_from_cache

        try:
            cached_path = try_to_load_from_cache(self.name, file_name, revision=self.revision)
        except ValueError as error:
            raise LexmillError(f"`teacher_model` names {self.name}, which is not a valid hub name") from error
        path = Path(cached_path) if isinstance(cached_path, str) else self._download_file(file_name)
        if file_name == CONFIG_FILE:
            self.revision = path.parent.name  # The commit, so that all files come from one.
        return path

    def _download_file(self, file_name: str) -> Path:
        from httpx2 import HTTPError
        from huggingface_hub import hf_hub_download
        from huggingface_hub.errors import EntryNotFoundError

        if not self.may_download:
            raise _NotCachedError
        logging.getLogger("huggingface_hub").setLevel(logging.ERROR)  # It would log each retry.
        try:
            return Path(hf_hub_download(self.name, file_name, revision=self.revision))
        except (EntryNotFoundError, HTTPError, OSError) as error:
            raise self._describe_failure(file_name, error) from error

    def _describe_failure(self, file_name: str, error: Exception) -> LexmillError:
        response = getattr(error, "response", None) or getattr(error.__cause__, "response", None)
        status = getattr(response, "status_code", None)
        if status in (401, 403, 404) and file_name != CONFIG_FILE:
            hint = FILE_HINTS.get(file_name, "choose a sentence-transformers model")
            return LexmillError(f"the teacher {self.name} has no {file_name}", hint)
        if status in (401, 403, 404):
            problem = f"the teacher {self.name} is neither a directory nor available on the hub (HTTP {status})"
            return LexmillError(problem, "check `teacher_model` and `teacher_revision`; a private model needs HF_TOKEN")
        cause = f"HTTP {status}" if status else getattr(error, "strerror", None) or "the hub is unreachable"
        hint = "check the network, set HF_ENDPOINT to a mirror, or set `teacher_model` to a directory"
        return LexmillError(f"the teacher {self.name} is not cached, and its download failed ({cause})", hint)
