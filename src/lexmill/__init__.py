"""Versioned, evaluated word vectors and n-gram language models."""

from typing import TYPE_CHECKING, Any

from lexmill.errors import LexmillError

if TYPE_CHECKING:
    from lexmill.api.release import Release, load, load_vectors
    from lexmill.api.vectors import UnknownWordError, Vectors

__all__ = ["LexmillError", "Release", "UnknownWordError", "Vectors", "load", "load_vectors"]


def __getattr__(name: str) -> Any:
    """Import the API, and NumPy with it, on first use: every command and every job imports this package."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from lexmill.api import release, vectors

    return getattr(vectors if hasattr(vectors, name) else release, name)
