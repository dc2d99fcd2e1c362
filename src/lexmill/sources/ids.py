"""Records under `tokenizer: {kind: ids}`, where a value is a sequence of verbatim ids."""

import csv
import re
from typing import ClassVar, Self

from lexmill.config.source import SourceSettings
from lexmill.sources.delimiters import escape_id

# A list in a cell, as JSON, pandas and Postgres write it.
LIST_LITERAL = re.compile(r"\[([^\[\]]*)\]|\{([^{}]*,[^{}]*|\w*)\}")


class IdSourceSettings(SourceSettings):
    """A source as the readers see it in a corpus of ids."""

    has_ids: ClassVar[bool] = True

    @classmethod
    def from_source(cls, source: SourceSettings) -> Self:
        return cls.model_construct(None, **dict(source) | {"strip_markup": False, "allow_metadata": True})


def expand_list_literal(text: str) -> str:
    """Return a list's ids, one per line. Any other text is returned as it is."""
    if not (text.startswith(("[", "{")) and (match := LIST_LITERAL.fullmatch(text.strip()))):
        return text
    content = " ".join((match[1] or match[2] or "").strip().splitlines())
    quote, separator = "'" if content.startswith("'") else '"', "," if "," in content else " "  # NumPy has no commas.
    items = next(csv.reader([content], delimiter=separator, quotechar=quote, skipinitialspace=True), [])
    return "\n".join(map(escape_id, items))
