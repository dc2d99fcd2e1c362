"""The input of every command that takes records: arguments, files or standard input."""

import os
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from lexmill.cli.output import print_warning
from lexmill.cli.source_options import build_source, resolve_files
from lexmill.errors import LexmillError
from lexmill.io.paths import is_directory, is_existing_path, is_regular_file

if TYPE_CHECKING:
    from lexmill.config.source import SourceSettings
    from lexmill.sources.input_file import InputFile

STDIN = "-"

file_option = click.option("-f", "--file", metavar="PATH", help="Read the records of this file, directory or glob.")


def validate_encoding(context: click.Context, parameter: click.Parameter, texts: tuple[str, ...]) -> tuple[str, ...]:
    try:
        "".join(texts).encode()
    except UnicodeEncodeError:
        raise LexmillError("a text is not in the terminal's encoding", "convert it to UTF-8") from None
    return texts


def reject_file_names(texts: tuple[str, ...], option: str = "--file") -> None:
    for text in texts:
        # Not is_regular_file, which raises on a text that is too long for a file name.
        if Path(text).suffix and os.path.isfile(text):  # noqa: PTH113 (a text may be no valid path)
            raise LexmillError(f"{text} is a file, not a text", f"read it with {option} {text}")


@contextmanager
def open_input(
    name: str, has_ids: bool = False, **reader_options: Any
) -> Iterator[tuple[list[InputFile], SourceSettings, Counter[str]]]:
    """Yield the files that `name` selects, their settings, and a counter of skipped records to report on exit."""
    from lexmill.sources.ids import IdSourceSettings
    from lexmill.sources.pipe import open_pipe

    source, skip_counts, path = build_source(name, **reader_options), Counter[str](), Path(name)
    source = IdSourceSettings.from_source(source) if has_ids else source
    if name != STDIN and (is_regular_file(path) or is_directory(path) or not is_existing_path(path)):
        yield resolve_files(source), source, skip_counts
    else:
        stream: Any = sys.stdin.buffer if name == STDIN else path.open("rb")
        with stream, open_pipe(stream, label := "standard input" if name == STDIN else name) as file:
            yield [file], source.model_copy(update={"path": label}), skip_counts
    for reason, count in skip_counts.items():
        print_warning(f"skipped ({reason}): {count:,}")


def read_batches(
    arguments: tuple[str, ...], file: str | None, is_positional: bool = False, **reader_options: Any
) -> Iterator[list[str]]:
    """Yield `arguments`, then the texts of `file`. Without either, read standard input.

    Unless `is_positional`, a record's text is stripped, and is skipped if it is blank.
    """
    if arguments and arguments != (STDIN,):
        yield list(arguments)
        if not file:
            return
    from lexmill.sources.record_batches import read_text_batches  # Slow to import, and arguments need no reader.

    with open_input(file or STDIN, **reader_options) as (files, source, skip_counts):
        for input_file in files:
            batches = read_text_batches(input_file, source, skip_counts, is_positional)
            yield from batches if is_positional else (list(filter(None, map(str.strip, batch))) for batch in batches)


def read_documents(names: tuple[str, ...], is_segmented: bool, **reader_options: Any) -> Iterator[str]:
    """Yield documents as a corpus has them, for a statistic that is comparable with the release's."""
    from lexmill.sources.reading import read_blocks

    if is_segmented:  # A word list may have a column of counts.
        reader_options["allow_metadata"] = True
    for name in names or (STDIN,):
        with open_input(name, **reader_options) as (files, source, skip_counts):
            for file in files:
                for block in read_blocks(file, source, skip_counts, is_segmented):
                    yield from filter(str.strip, block.decode().split("\n"))
