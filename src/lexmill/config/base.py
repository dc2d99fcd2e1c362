"""The base class of all settings."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, StringConstraints, model_validator

from lexmill.config.scalars import BLANK, resolve_scalars
from lexmill.errors import InvalidSettingError, raise_errors

# Names become directory names, so they exclude characters that are special in a shell, a URL or a wildcard.
NAME_PATTERN = r"^\w[\w.-]*$"
Name = Annotated[str, StringConstraints(pattern=NAME_PATTERN, max_length=64)]

# Upper bounds that several settings share. They are far above real use, and catch a mistyped value.
MAX_WORD_COUNT = 10**9
MAX_TOKEN_COUNT = 10**12
MAX_EPOCHS = 1_000_000
MAX_LEARNING_RATE = 1000
MAX_MEMORY_MB = 1_000_000
MAX_SEED = 2**63 - 1


class Settings(BaseModel):
    """Immutable, and rejects unknown keys. A field's docstring is its description in the config reference."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", use_attribute_docstrings=True, allow_inf_nan=False, coerce_numbers_to_str=True
    )

    @model_validator(mode="before")
    @classmethod
    def _resolve_scalars(cls, content: Any) -> Any:
        """Read each YAML scalar as its key's type. A blank value is the same as an omitted key."""
        if not isinstance(content, Mapping):
            return content
        fields = cls.model_fields
        return {
            key: resolve_scalars(value, fields[key].annotation) if key in fields else value
            for key, value in content.items()
            if not (key in fields and value == BLANK)
        }

    @model_validator(mode="after")
    def _reject_conflicts(self) -> Self:
        raise_errors(self.iter_conflicts())
        return self

    def iter_conflicts(self) -> Iterator[InvalidSettingError]:
        """Yield an error for each invalid combination of keys. With t-strings, a grid reports each one once."""
        yield from ()

    def apply_defaults(self, defaults: Mapping[str, Any]) -> Self:
        """Return a copy in which each key that is None has its value from `defaults`."""
        return self.model_copy(update={key: value for key, value in defaults.items() if getattr(self, key) is None})
