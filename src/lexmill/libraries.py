"""The libraries that determine results, and those that `pip install` does not install with lexmill."""

from importlib.util import find_spec
from pathlib import Path

from lexmill.errors import LexmillError

# Distributions by import name. Their versions are part of cache keys, and are recorded in each manifest.
RESULT_LIBRARIES = {
    **{name: name for name in ("gensim", "jieba", "numba", "numpy", "opencc", "pyarrow", "regex", "rjieba", "scipy")},
    **{name: name for name in ("conllu", "pypdfium2", "pyromark", "pysubs2", "selectolax", "w3lib")},
    "dateutil": "python-dateutil",
    "docx": "python-docx",
    "pptx": "python-pptx",
    "python_calamine": "python-calamine",
    "sklearn": "scikit-learn",
}
INSTALL_COMMANDS = {"gensim": "lexmill setup"}
EXTRA_MODULES = {
    "s3": ("s3fs",),
    "teacher": ("huggingface_hub", "sentence_transformers", "tokenizers", "torch", "transformers"),
}


def get_installed_version(name: str) -> str | None:
    """Return None unless both the package and its metadata are present."""
    from importlib.metadata import PackageNotFoundError, version

    try:
        return version(name) if find_spec(name) else None
    except PackageNotFoundError:
        return None


def is_extra_installed(extra: str) -> bool:
    return all(map(find_spec, EXTRA_MODULES[extra]))


def format_extra_hint(extra: str) -> str:
    """lexmill is not on PyPI, so the command names the checkout."""
    return f"run `pip install '.[{extra}]'` in lexmill's source directory"


def require_extra(extra: str, user: str) -> None:
    if not is_extra_installed(extra):
        raise LexmillError(f"{user} needs the extra `{extra}`, which is not installed", format_extra_hint(extra))


def require_library(name: str) -> Path:
    """Return the package's directory without importing it, or raise an error that names its install command."""
    spec = find_spec(name)
    if not (spec and spec.origin and get_installed_version(name)):
        raise LexmillError(f"{name} is not installed", f"run `{INSTALL_COMMANDS[name]}`")
    return Path(spec.origin).parent
