"""Find the files that a tokenizer function depends on by reading its source. Nothing is imported."""

import ast
import os
import site
import sys
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec
from pathlib import Path

from lexmill.errors import LexmillError
from lexmill.io.paths import expand_user

MAX_PARSED_BYTES = 2**19  # A larger module is a table, such as jieba's probabilities, and takes seconds to parse.
MAX_DIRECTORY_DEPTH = 4  # Of a path that is joined from several strings.
OUTPUT_SUFFIXES = (".log", ".cache")  # A module writes these, so they change in every run.


def list_function_files(reference: str) -> tuple[Path, ...]:
    """Return the modules that `reference` (`module:function`) imports, and the files that their strings name.

    Of an installed library other than the function's own, only the imported modules are listed, and none is read.
    """
    module_name, _, function_name = reference.partition(":")
    if not _find_module(module_name):
        hint = f"put {module_name.replace('.', '/')}.py beside config.yaml, or install the module"
        raise LexmillError(f"`tokenizer.function` names the module {module_name}, which was not found", hint)
    walker = _SourceWalker(module_name, function_name)
    modules = {Path(spec.origin) for spec in walker.modules.values() if spec and spec.origin and spec.has_location}
    directories = {Path.cwd(), *(path.parent for path in walker.parsed_paths)}
    return tuple(sorted(modules | _find_data_files(walker.strings - walker.output_strings, directories)))


class _SourceWalker:
    """Visits the code that importing a module and calling its function can run.

    A definition is visited only if visited code uses its name, so an old script's `main` and its corpus are not.
    """

    def __init__(self, module_name: str, function_name: str) -> None:
        self.modules: dict[str, ModuleSpec | None] = {}
        self.parsed_paths: list[Path] = []
        self.strings: set[str] = set()
        self.output_strings: set[str] = set()
        self._own_package = module_name.partition(".")[0]
        self._used_names = set(function_name.split("."))
        self._definitions: dict[str, list[tuple[ast.stmt, str]]] = defaultdict(list)
        self._pending: list[tuple[ast.stmt, str]] = []  # Each statement with its module's package.
        self._add_module(module_name)
        while statements := self._pop_reached_statements():
            for statement, package in statements:
                self._visit_statement(statement, package)

    def _pop_reached_statements(self) -> list[tuple[ast.stmt, str]]:
        statements, self._pending = self._pending, []
        for name in self._definitions.keys() & self._used_names:
            statements += self._definitions.pop(name)
        return statements

    def _add_module(self, name: str) -> None:
        if not name or name in self.modules:
            return
        self._add_module(name.rpartition(".")[0])
        spec = self.modules[name] = _find_module(name)
        if spec and spec.origin and spec.origin.endswith(".py") and self._should_parse(name, Path(spec.origin)):
            self.parsed_paths.append(Path(spec.origin))
            for statement in _parse_module(Path(spec.origin)):
                defined_name = _get_defined_name(statement)
                statements = self._definitions[defined_name] if defined_name else self._pending
                statements.append((statement, spec.parent or ""))

    def _should_parse(self, name: str, path: Path) -> bool:
        package, library_directories = name.partition(".")[0], [*site.getsitepackages(), site.getusersitepackages()]
        is_library = package == "lexmill" or any(map(path.is_relative_to, library_directories))
        return (package == self._own_package or not is_library) and path.stat().st_size <= MAX_PARSED_BYTES

    def _visit_statement(self, statement: ast.stmt, package: str) -> None:
        for node in ast.walk(statement):
            match node:
                case ast.Name(id=name) | ast.Attribute(attr=name):
                    self._used_names.add(name)
                case ast.Constant(value=str(value)):
                    self.strings.add(value)
                case ast.Import(names=aliases):
                    for alias in aliases:
                        self._add_module(alias.name)
                case ast.ImportFrom(module=module, names=aliases, level=level):
                    parent = package.rsplit(".", level - 1)[0] if level else None
                    for alias in aliases:
                        self._used_names.add(alias.name)
                        self._add_module(".".join(filter(None, (parent, module, alias.name))))
                case ast.Call() if _is_opened_for_writing(node):
                    self.output_strings.update(_iter_strings(node))


def _find_module(name: str) -> ModuleSpec | None:
    """Search the working directory, then the installed packages. The standard library is not searched."""
    parent_name, _, child_name = name.rpartition(".")
    if parent_name:
        parent = _find_module(parent_name)
        directories = list(parent.submodule_search_locations or ()) if parent else []
        spec = PathFinder.find_spec(child_name, directories)
        if spec and spec.origin:
            spec.name = name
        return spec
    local_spec = PathFinder.find_spec(name, [str(Path.cwd())])
    if (local_spec and local_spec.origin) or name in sys.stdlib_module_names or name == "__main__":
        return local_spec
    installed_spec = find_spec(name)  # As in Python, it takes precedence over a directory without __init__.py.
    return installed_spec if installed_spec and installed_spec.origin else local_spec or installed_spec


def _parse_module(path: Path) -> list[ast.stmt]:
    """Return the statements outside `if __name__ == "__main__"`. Importing the module reports any syntax error."""
    try:
        with warnings.catch_warnings(action="ignore"):
            statements = ast.parse(path.read_bytes()).body
    except SyntaxError:
        return []
    return [node for node in statements if not (isinstance(node, ast.If) and "__main__" in _iter_strings(node.test))]


def _get_defined_name(statement: ast.stmt) -> str | None:
    match statement:
        case ast.FunctionDef(name=name) | ast.ClassDef(name=name):
            return name
        case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
            return name
    return None


def _iter_strings(node: ast.AST) -> Iterator[str]:
    return (item.value for item in ast.walk(node) if isinstance(item, ast.Constant) and isinstance(item.value, str))


def _is_opened_for_writing(call: ast.Call) -> bool:
    arguments = [*call.args, *(keyword.value for keyword in call.keywords)]
    modes = {str(argument.value).strip("bt+") for argument in arguments if isinstance(argument, ast.Constant)}
    return ast.unparse(call.func).rpartition(".")[2] == "open" and not modes.isdisjoint(("w", "a", "x"))


def _find_data_files(strings: Iterable[str], directories: set[Path]) -> set[Path]:
    """Join each string to `directories`, and to the directories that other strings name, as `os.path.join` would."""
    # An f-string such as f"{directory}/stop.txt" has the string "/stop.txt".
    names = {name for text in strings if text.strip("./") for name in (text, text.lstrip("/")) if "\n" not in name}
    expanded_names = {expand_user(name) for name in names if "\0" not in name}
    files: set[Path] = set()
    for _ in range(MAX_DIRECTORY_DEPTH):
        paths = {directory / name for directory in directories for name in expanded_names}
        files.update(filter(os.path.isfile, paths))  # Not is_regular_file: a string may be no valid path.
        directories = set(filter(os.path.isdir, paths))
    return {Path(os.path.normpath(path)) for path in files if path.suffix not in OUTPUT_SUFFIXES}
