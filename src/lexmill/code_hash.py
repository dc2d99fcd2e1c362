"""Hash modules together with every module of their package that they import, without importing any."""

import hashlib
import io
import re
import tokenize
from collections.abc import Collection
from functools import cache
from pathlib import Path

from lexmill.io.paths import is_regular_file

SOURCE_ROOT = Path(__file__).parent.parent
IMPORT_STATEMENT = re.compile(r"^ *(?:from ([\w.]+) import (\([^)]*\)|.*)|import ([\w.]+))", re.MULTILINE)


def hash_import_closure(
    module: str, excluded: Collection[str] = (), root: Path = SOURCE_ROOT
) -> tuple[dict[Path, str], set[str]]:
    """Return the hash of each file that `module` reaches, and every name that those files import."""
    hashes, pending, imported_names = {}, {module}, {module}
    while pending:
        name = pending.pop()
        is_followed = name.partition(".")[0] == module.partition(".")[0] and name not in excluded
        if is_followed and (path := _find_source(root, name)):
            hashes[path], names = _scan_source(path)
            pending |= names - imported_names
            imported_names |= names
    return dict(sorted(hashes.items())), imported_names


@cache
def _find_source(root: Path, module: str) -> Path | None:
    stem = root.joinpath(*module.split("."))
    return next(filter(is_regular_file, (stem.with_suffix(".py"), stem / "__init__.py")), None)


@cache
def _scan_source(path: Path) -> tuple[str, set[str]]:
    text = path.read_text(encoding="utf-8")
    names = set()
    for package, members, module in IMPORT_STATEMENT.findall(text):
        names |= {package or module, *(f"{package}.{member}" for member in re.findall(r"\w+", members))}
    return hashlib.sha256(repr(_list_code_tokens(text)).encode()).hexdigest(), names


def _list_code_tokens(text: str) -> list[str]:
    """Drop comments, blank lines and docstrings. Tokenizing is several times faster than dumping a syntax tree."""
    code_tokens: list[str] = []
    statement: list[tokenize.TokenInfo] = []
    for token in tokenize.generate_tokens(io.StringIO(text).readline):
        if token.type in (tokenize.INDENT, tokenize.DEDENT):
            code_tokens.append(tokenize.tok_name[token.type])
        elif token.type == tokenize.NEWLINE:
            if any(part.type != tokenize.STRING for part in statement):
                code_tokens += [*(part.string for part in statement), "\n"]
            statement.clear()
        elif token.type not in (tokenize.COMMENT, tokenize.NL):
            statement.append(token)
    return code_tokens
