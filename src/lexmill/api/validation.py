"""Validation of callers' arguments."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from lexmill.errors import LexmillError
from lexmill.io.batching import batch_by_length

if TYPE_CHECKING:
    from lexmill.text.tokenizer import Text

CHARACTERS_PER_BATCH = 2**17


def iter_text_batches(texts: Iterable[Text], size_factor: int = 1) -> Iterator[list[Text]]:
    """Yield batches of about equal length, so that any number of texts is tokenized in bounded memory."""
    # The padding bounds a batch of empty texts too.
    return batch_by_length(validate_texts(texts), size_factor * CHARACTERS_PER_BATCH, padding=1)


def validate_texts(texts: Iterable[Text]) -> Iterator[Text]:
    if isinstance(texts, str):
        raise TypeError("`texts` must be an iterable of strings, not one string; pass [text]")
    if isinstance(texts, Mapping):
        raise LexmillError("`texts` is a mapping, which iterates over its keys", "pass its values()")
    return map(validate_text, validate_iterable("texts", texts))


def validate_iterable[Item](name: str, items: Iterable[Item]) -> Iterable[Item]:
    if hasattr(items, "columns"):  # pandas, Polars and Arrow
        problem = f"`{name}` is a table ({type(items).__name__}), which iterates over its columns"
        raise LexmillError(problem, "pass one column, as in table['text'], or a list of its rows")
    if isinstance(items, bytes) or not np.iterable(items):
        raise LexmillError(f"`{name}` must be an iterable, not {items!r:.40}", "pass a list")
    return items


def validate_text(text: Text) -> Text:
    """Return a string, or a list of string tokens."""
    if isinstance(text, str):
        return text
    if isinstance(text, bytes) or not isinstance(text, Sequence | np.ndarray):
        problem = f"a text must be a string, not {text!r:.40}"
        raise LexmillError(problem, "pass '' for a missing text, or a list for a text that is already tokenized")
    for token in text:
        if not isinstance(token, str):
            raise LexmillError(f"a token must be a string, not {token!r:.40}", "convert it with str()")
    return list(text)


def validate_positive(name: str, value: int) -> int:
    if value < 1:
        raise LexmillError(f"{name} is {value}", "it must be at least 1")
    return value


def validate_choice(name: str, value: str, choices: Collection[str]) -> None:
    if value not in choices:
        raise LexmillError(f"{name} is {value!r}", f"choose from {', '.join(choices)}")
