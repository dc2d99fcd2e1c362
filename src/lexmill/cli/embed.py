"""The embed command: a file's records as the rows of a .npy file."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import lexmill
from lexmill.cli.export import check_output
from lexmill.cli.loaders import MODEL_HELP, model_argument, tokenizer_option
from lexmill.cli.output import json_option, print_result
from lexmill.cli.record_input import STDIN, open_input
from lexmill.cli.source_options import add_reader_options
from lexmill.errors import LexmillError
from lexmill.io.files import write_atomically
from lexmill.io.paths import expand_user, is_existing_path

if TYPE_CHECKING:
    from lexmill.text.tokenizer_function import TokenizerFunction


@click.command("embed", epilog=MODEL_HELP)
@model_argument
@click.argument("input_file", default=STDIN)
@click.option("-o", "--output", required=True, type=click.Path(path_type=Path), help="The .npy file to write.")
@click.option(
    "--weighting",
    type=click.Choice(["mean", "frequency"]),
    default="mean",
    help="`frequency` gives frequent words less weight in a record's mean vector.",
)
@tokenizer_option
@add_reader_options
@json_option
def embed_file(
    model: Path,
    input_file: str,
    output: Path,
    weighting: Any,
    tokenizer: TokenizerFunction | None,
    as_json: bool,
    **reader_options: Any,
) -> None:
    """Write a vector for each record of a file, in order, to a .npy file.

    A record is a line of text, a row of a table, or a paragraph of a document. One that is empty, has no known word or
    is skipped as malformed gets a row of zeros. Without INPUT_FILE, or with -, standard input is read.
    """
    from lexmill.sources.record_batches import read_text_batches

    if output.suffix.lower() != ".npy":
        raise LexmillError(f"--output is {output}, which does not end in .npy", "choose a name such as vectors.npy")
    check_output(output, "npy", force=True)
    vectors = lexmill.load_vectors(model, tokenizer)
    with open_input(input_file, vectors.tokenizer.has_ids, **reader_options) as (files, source, skip_counts):
        input_paths = filter(is_existing_path, [expand_user(model), *(file.path for file in files)])
        if is_existing_path(output) and any(map(output.samefile, input_paths)):
            raise LexmillError(f"--output is {output}, which is an input of this command", "choose another name")
        batches = (
            batch for file in files for batch in read_text_batches(file, source, skip_counts, is_positional=True)
        )
        with write_atomically(output) as temporary_path:
            embeddings = (vectors.embed(batch, weighting) for batch in batches)
            row_count, zero_count = _write_rows(embeddings, vectors.dimensions, temporary_path)
    summary = f"Wrote {row_count:,} rows x {vectors.dimensions} to {output}."
    if zero_count:
        summary += f" Rows of zeros, for records that are empty, malformed or without a known word: {zero_count:,}."
    result = {"output": str(output), "rows": row_count, "dimensions": vectors.dimensions, "zero_rows": zero_count}
    print_result(result, summary, as_json)


def _write_rows(batches: Iterable[Any], dimensions: int, path: Path) -> tuple[int, int]:
    """Return the number of rows, and of zero rows. NumPy pads a header so that its row count can grow in place."""
    import numpy as np

    row_count = zero_count = 0
    header = {"descr": "<f4", "fortran_order": False}
    with path.open("wb") as file:
        np.lib.format.write_array_header_1_0(file, header | {"shape": (0, dimensions)})
        for batch in batches:
            file.write(np.ascontiguousarray(batch, "<f4").data)
            row_count, zero_count = row_count + len(batch), zero_count + int((~batch.any(axis=1)).sum())
        file.seek(0)
        np.lib.format.write_array_header_1_0(file, header | {"shape": (row_count, dimensions)})
    return row_count, zero_count
