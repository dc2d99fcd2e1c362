"""The filter command: a file's records that read like the corpus."""

import codecs
from collections import Counter
from itertools import compress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from lexmill.cli.language_model import MODEL_HELP
from lexmill.cli.loaders import model_argument, open_language_model, tokenizer_option
from lexmill.cli.output import print_warning
from lexmill.cli.record_input import STDIN, open_input
from lexmill.cli.source_options import add_reader_options
from lexmill.errors import LexmillError
from lexmill.io.paths import is_regular_file

if TYPE_CHECKING:
    from lexmill.sources.record_batches import VerbatimBatch
    from lexmill.text.tokenizer_function import TokenizerFunction


@click.command("filter", epilog=MODEL_HELP)
@model_argument
@click.argument("input_file", default=STDIN)
@click.option("--threshold", type=float, help="The minimum score for word order. Default: the model's calibrated one.")
@click.option("--invert", is_flag=True, help="Write the records that would be dropped instead.")
@tokenizer_option
@add_reader_options
def filter_records(
    model: Path,
    input_file: str,
    threshold: float | None,
    invert: bool,
    tokenizer: TokenizerFunction | None,
    **reader_options: Any,
) -> None:
    """Write the records that read like the corpus to standard output.

    Records are lines of text or JSON, or the rows of a CSV or TSV file under its header. They are written unchanged and
    in order. Without INPUT_FILE, or with -, standard input is read. A summary goes to standard error.

    Convert a document, a workbook or a database to one of those formats first.
    """
    from lexmill.sources.record_batches import read_verbatim_batches

    language_model = open_language_model(model, tokenizer)
    threshold = language_model.resolve_threshold(threshold)
    writer, reason_counts = RecordWriter(), Counter[str | None]()
    with open_input(input_file, language_model.has_ids, **reader_options) as (files, source, skip_counts):
        _reject_output_as_input([file.path for file in files])
        for batch in (batch for file in files for batch in read_verbatim_batches(file, source, skip_counts)):
            reasons = [reason for reason, _ in language_model.assess_texts(batch.texts, threshold)]
            writer.write_batch(batch, [(reason is None) != invert for reason in reasons])
            reason_counts.update(reasons)
    record_count, kept_count = reason_counts.total(), reason_counts.pop(None, 0)
    dropped = ", ".join(f"{reason} {count:,}" for reason, count in reason_counts.most_common())
    summary = f"{kept_count:,} of {record_count:,} records read like the corpus, at threshold {threshold:g}"
    print_warning(summary + (f". The others: {dropped}" if dropped else ""))


def _reject_output_as_input(paths: list[Path]) -> None:
    """With `> data/kept.txt` for the input `data`, the command would read its own output without end."""
    output = Path("/dev/stdout")
    for path in paths if is_regular_file(output) else ():
        if is_regular_file(path) and output.samefile(path):
            raise LexmillError(f"standard output goes to {path}, which is an input", "redirect it to another file")


class RecordWriter:
    """Writes the records of one or more files as one file."""

    def __init__(self) -> None:
        self._first_batch: VerbatimBatch | None = None
        self._needs_newline = False

    def write_batch(self, batch: VerbatimBatch, is_selected: list[bool]) -> None:
        data = b"".join(compress(batch.records, is_selected))
        if self._first_batch is None:
            self._first_batch, data = batch, batch.preamble + data
        elif _get_header(batch) != _get_header(self._first_batch):
            problem = f"its format or header differs from that of {self._first_batch.file_name}"
            raise LexmillError(problem, "filter each file separately", file=batch.file_name)
        if data:
            click.echo(b"\n" * self._needs_newline + data, nl=False)
            self._needs_newline = not data.endswith((b"\n", b"\r", codecs.BOM_UTF8))


def _get_header(batch: VerbatimBatch) -> tuple[str, list[bytes]]:
    return batch.format_name, batch.preamble.removeprefix(codecs.BOM_UTF8).splitlines()
