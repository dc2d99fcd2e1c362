"""Load releases and models from command arguments, and lines from standard input."""

import sys
from collections.abc import Iterator
from io import BufferedReader
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast, override

import click

from lexmill.api.locations import resolve_location
from lexmill.errors import LexmillError
from lexmill.io.decoding import decode_chunks
from lexmill.io.paths import is_directory
from lexmill.io.uris import parse_uri
from lexmill.release_format.manifest import is_release

if TYPE_CHECKING:
    from lexmill.api.language_model import TextLanguageModel
    from lexmill.api.release import Release
    from lexmill.text.tokenizer_function import TokenizerFunction

MODEL_HELP = (
    "MODEL is a model's directory or URI, such as releases/ptb/latest/skipgram or s3://team/vectors/ptb/latest/skipgram,"
    " or any word2vec, GloVe or .npy file."
)


class LocationType(click.Path):
    """A path, or the URI of a release or a model, which becomes its directory in the cache."""

    @override
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Path:
        return resolve_location(value) if parse_uri(value) else cast(Path, super().convert(value, param, ctx))


model_argument = click.argument("model", type=LocationType(path_type=Path))


def _import_tokenizer(context: click.Context, option: click.Parameter, name: str | None) -> TokenizerFunction | None:
    if name is None:
        return None
    from lexmill.text.tokenizer_function import import_function

    return import_function(name)


tokenizer_option = click.option(
    "--tokenizer",
    metavar="MODULE:FUNCTION",
    callback=_import_tokenizer,
    help="The release's tokenizer, if it has `kind: function`. MODULE is installed or in the working directory.",
)


def open_release(directory: Path, tokenizer: TokenizerFunction | None = None) -> Release:
    """Open a release, given its directory or URI, or that of one of its models."""
    from lexmill.api.release import Release

    directory = resolve_location(directory)
    parent = directory.resolve().parent
    return Release(parent if is_directory(directory) and is_release(parent) else directory, tokenizer)


def open_model(directory: Path, tokenizer: TokenizerFunction | None = None) -> tuple[Release, str]:
    """Return the release that contains a model directory, and the model's name."""
    from lexmill.api.release import locate_model

    if (location := locate_model(directory, tokenizer)) is None:
        raise LexmillError("not a model in a release", "specify one such as releases/news/latest/kn5", file=directory)
    return location


def open_language_model(directory: Path, tokenizer: TokenizerFunction | None = None) -> TextLanguageModel:
    release, name = open_model(directory, tokenizer)
    return release.language_model(name)


def read_stdin_lines() -> Iterator[str]:
    """Yield each line of standard input as soon as it arrives, without its newline."""
    chunks = iter(cast(BufferedReader, sys.stdin.buffer).read1, b"")
    remainder = ""
    for _, text in decode_chunks(chunks, "standard input", hint="convert it, as with iconv -f gb18030 -t utf-8"):
        *lines, remainder = (remainder + text).split("\n")
        yield from lines
    if remainder:
        yield remainder
