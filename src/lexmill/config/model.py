"""The settings common to all model types."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from pydantic import field_validator

from lexmill.config.base import Name, Settings
from lexmill.config.validation import validate_settings
from lexmill.io.paths import expand_user, is_symlink
from lexmill.release_format.file_names import LATEST_LINK


class ModelSettings(Settings):
    """The base class of each model type's settings."""

    name: Name
    """The model's directory name in a release."""
    kind: str
    """The model type."""

    @field_validator("init_from", check_fields=False)
    @classmethod
    def _resolve_latest_link(cls, path: Path | None) -> Path | None:
        """Resolve a `latest` symlink at load time, since this run may repoint it. Not every type has `init_from`."""
        if path is None:
            return None
        resolved = Path()
        for part in expand_user(path).parts:
            is_latest = part == LATEST_LINK and is_symlink(resolved / part)
            resolved /= (resolved / part).readlink() if is_latest else part
        return resolved

    @property
    def component_names(self) -> tuple[str, ...]:
        """Names of the models that must be trained first."""
        return ()

    @property
    def input_files(self) -> tuple[Path, ...]:
        """Files other than the corpus whose content determines the result."""
        return ()

    def find_input_files(self, language: str, tokenizer_kind: str | None, may_download: bool) -> Sequence[Path]:
        """Return `input_files` and any that depend on the corpus. Raise an error if the model cannot be trained."""
        return self.input_files

    def estimate_training_memory_mb(self, vocabulary_size: int, token_count: int, thread_count: int) -> float:
        """Estimate peak memory, excluding the interpreter, the vocabulary and the memory-mapped token ids."""
        return 500 + vocabulary_size * 4e-3

    def get_max_useful_threads(self, token_count: int) -> int:
        """Return the thread count beyond which training is no faster; other jobs get the remaining cores."""
        return 1 + token_count // 250_000

    def apply_overrides(self, overrides: dict[str, Any], key: str = "") -> Self:
        """Return a validated copy with a corpus's `model_overrides`. `key` is their path, for errors."""
        return validate_settings(type(self), self.model_dump(exclude_unset=True) | overrides, key)

    def check_components(self, components: Mapping[str, ModelSettings]) -> None:
        """Raise ValueError if the model cannot be built from `components`."""
