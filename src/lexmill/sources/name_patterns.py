"""Match file names against the globs of `exclude` and `file_encodings`."""

import glob
import re
from functools import cache

from lexmill.config.source import SourceSettings


def is_name_match(name: str, pattern: str) -> bool:
    """As in .gitignore, `pattern` may match at any depth, and a directory matches everything below it."""
    return bool(_compile_pattern(pattern).match(_normalize_name(name)))


def find_file_encoding(name: str, source: SourceSettings) -> str | None:
    """Return the encoding of the longest matching pattern in `file_encodings`."""
    if not source.file_encodings:
        return None
    patterns = [pattern for pattern in source.file_encodings if is_name_match(name, pattern)]
    return source.file_encodings[max(sorted(patterns), key=len)] if patterns else None


def _normalize_name(name: str) -> str:
    """Treat `a.zip:b.txt`, as messages name an archive's member, like `a.zip/b.txt`."""
    return name.replace(":", "/").removeprefix("./").strip("/")


@cache
def _compile_pattern(pattern: str) -> re.Pattern[str]:
    pattern = _normalize_name(pattern).removesuffix("/**")
    globs = [f"**/{stem}{suffix}" for stem in (pattern, glob.escape(pattern)) for suffix in ("", "/**")]
    return re.compile("|".join(glob.translate(text, recursive=True, include_hidden=True) for text in globs))
