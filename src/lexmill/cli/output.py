"""Command output: aligned on a terminal, tab-separated in a pipe, or JSON."""

import csv
import io
import json
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import click

type Row = Mapping[str, Any]

json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")

# Control characters in a user's words must not break a row or reach the terminal.
CONTROL_ESCAPES = {code: repr(chr(code))[1:-1] for code in (*range(0x20), *range(0x7F, 0xA0))}
FORMULA_PREFIXES = ("=", "+", "-", "@")


def print_json(value: Any) -> None:
    """Print one line, so that repeated calls write JSON Lines."""
    click.echo(format_json(value))


def print_result(value: Any, text: str, as_json: bool) -> None:
    click.echo(format_json(value) if as_json else text)


def print_table(rows: Sequence[Row], as_json: bool = False, header: bool = True) -> None:
    """Print `rows`, which must all have the same keys."""
    print_batches([rows], as_json, header)


def print_batches(batches: Iterable[Sequence[Row]], as_json: bool = False, header: bool = True) -> None:
    """Print one table, or one JSON array, and flush it after each batch of rows."""
    is_first = True
    for rows in filter(None, batches):
        if as_json:
            click.echo(("[" if is_first else ", ") + format_json(rows)[1:-1], nl=False)
        elif sys.stdout.isatty():
            click.echo(format_table(rows, header and is_first))
        else:
            click.echo(_format_tsv(rows, header and is_first), nl=False)
        is_first = False
    if as_json:
        click.echo("[]" if is_first else "]")


def print_warning(message: str) -> None:
    click.echo(f"lexmill: {message}", err=True)


def format_table(rows: Sequence[Row], header: bool = True) -> str:
    """Align text left and numbers right. No cell is parsed as markup, wrapped or truncated."""
    from rich.cells import cell_len
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    cells = _format_cells(rows, header)
    table = Table.grid(padding=(0, 2))
    for key, column in zip(rows[0], zip(*cells, strict=True), strict=True):
        is_numeric = any(isinstance(row[key], int | float) for row in rows)
        # rich's own measurement ends a line at U+2028, and would truncate a cell that contains it.
        table.add_column(justify="right" if is_numeric else "left", width=max(map(cell_len, column)), no_wrap=True)
    for row_cells in cells:
        table.add_row(*map(Text, row_cells))
    Console(file=(buffer := io.StringIO()), width=sys.maxsize, force_terminal=False).print(table)
    return "\n".join(line.rstrip() for line in buffer.getvalue().split("\n")[:-1])


def format_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, allow_nan=False)


def _format_tsv(rows: Sequence[Row], header: bool) -> str:
    """Quote cells as in CSV, and escape those that a spreadsheet would evaluate."""
    writer = csv.writer(buffer := io.StringIO(), csv.excel_tab, lineterminator="\n")
    writer.writerows(_format_cells(rows, header, _escape_formula))
    return buffer.getvalue()


def _escape_formula(text: str) -> str:
    return f"'{text}" if text.lstrip().startswith(FORMULA_PREFIXES) else text


def _format_cells(rows: Sequence[Row], header: bool, escape_text: Callable[[str], str] = str) -> list[list[str]]:
    def format_cell(value: Any) -> str:
        value = ", ".join(value) if isinstance(value, list) else value
        if isinstance(value, str):
            return escape_text(value if value.isprintable() else value.translate(CONTROL_ESCAPES))
        return "-" if value is None else f"{value:.4f}" if isinstance(value, float) else str(value)

    keys = list(rows[0])
    return [keys] * header + [[format_cell(row[key]) for key in keys] for row in rows]
