"""The types that steps share. A step is a frozen dataclass of all its inputs, with a `run` method.

Every field is part of the job's cache key, unless it is declared with `compare=False`.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar

from lexmill.errors import LexmillError
from lexmill.io.files import get_file_signature
from lexmill.sources.input_file import InputFile


@dataclass(frozen=True)
class JobOutput:
    """A dependency on another job. The directory's name ends in that job's cache key."""

    directory: Path


@dataclass(frozen=True, order=True)
class SourceFile:
    """A file from outside results/, identified by its content and by how its name says to read it."""

    sha256: str
    reader: str
    path: Path = field(compare=False)
    name: str = field(compare=False)
    size: int | None = field(compare=False)  # None until it is downloaded.
    download: JobOutput | None = field(default=None, compare=False)
    is_appendable: bool = field(default=False, compare=False)  # Only its first `size` bytes are read.

    def get_size(self) -> int:
        return self.path.stat().st_size if self.size is None else self.size

    def to_input_file(self) -> InputFile:
        return InputFile(self.path, self.name, size=self.size if self.is_appendable else None)


@dataclass(frozen=True)
class StepContext:
    key: str
    directory: Path  # Empty. It becomes the job's directory when the step returns.
    checkpoint_directory: Path
    threads: int


@dataclass(frozen=True)
class Step:
    stage: ClassVar[str]  # The subdirectory of results/<corpus>/, and the stage's name in a manifest.

    @property
    def command(self) -> str:
        return type(self).__module__.rpartition(".")[2].replace("_", "-")

    def run(self, context: StepContext) -> None:
        """Import heavy libraries here and not in the module, which every run imports for planning."""
        raise NotImplementedError


@contextmanager
def verify_unchanged(files: Sequence[SourceFile]) -> Iterator[None]:
    """Raise an error unless `files` have their planned content for as long as the block reads them."""
    signatures = [get_file_signature(file.path) for file in files]
    try:
        yield
    finally:  # Also after an error, since a partly written file looks like a malformed one.
        for file, signature in zip(files, signatures, strict=True):
            new_signature = get_file_signature(file.path)
            has_grown = file.is_appendable and new_signature[0] > signature[0]
            if file.to_input_file().compute_sha256() != file.sha256 or not (new_signature == signature or has_grown):
                raise LexmillError(f"{file.name} changed during the run", "run again once it is written")
