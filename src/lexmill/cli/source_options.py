"""Read a command's input files like a corpus's sources, with a flag in place of each config key."""

import shlex
from collections import defaultdict
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from lexmill.cli.output import print_warning
from lexmill.errors import LexmillError, Setting

if TYPE_CHECKING:
    from lexmill.config.source import SourceSettings
    from lexmill.sources.input_file import InputFile

ARGUMENT_LABELS = {"path": "the path", "source": "the file"}  # Config keys that commands take as arguments.


def _parse_collection(context: click.Context, option: click.Parameter, value: str | None) -> Any:
    """Parse a list or a mapping as in a config, so that a hint's value works in both."""
    if not value or value[0] + value[-1] not in ("[]", "{}"):
        return value
    if value == "{}":
        return {}
    from ruamel.yaml import YAML, YAMLError

    try:
        return YAML(typ="base").load(value)
    except YAMLError:
        raise click.BadParameter("not a valid YAML list or mapping") from None


def add_reader_options[Command: Callable[..., Any]](command: Command) -> Command:
    for option in (
        click.option("--skip-malformed", is_flag=True, help="Report malformed records instead of stopping."),
        click.option("--allow-metadata", is_flag=True, help="Accept lines with ids, timestamps, labels or tags."),
        click.option(
            "--strip-markup/--keep-markup",
            default=None,
            help="Remove HTML and Markdown. Default: from records' fields, and not from plain text.",
        ),
        click.option("--text-pattern", help="A regular expression whose group `text` is the text of a line."),
        click.option("--query", help="The SQL query that selects the text of a SQLite database."),
        click.option("--escape-character", help="The character that escapes a quote in a table."),
        click.option("--separator", help="The string between a table's cells."),
        click.option("--exclude", multiple=True, help="A name or glob of files to leave out. Repeatable."),
        click.option("--member", help="A name or glob that selects files inside an archive."),
        click.option("--format", help="The input format, such as text, csv or jsonl. Default: detected."),
        click.option(
            "--text-field",
            callback=_parse_collection,
            help="The field or column that has the text. For several: '[a, b]'.",
        ),
        click.option(
            "--file-encodings",
            default="{}",
            callback=_parse_collection,
            help="The encodings of single files, as in '{old.txt: cp1252}'.",
        ),
        click.option("--encoding", default="utf-8", help="The files' encoding."),
    ):
        command = option(command)
    return command


def format_as_flag(command: click.Command, setting: Setting) -> str:
    """Format `setting` as the flag that `command` has for it, or else as in a config."""
    for option in command.params:
        if isinstance(option, click.Option) and option.name == setting.key:
            flag = max(option.opts, key=len)
            if option.is_flag or setting.value is None:
                return flag
            value = str(setting.value)  # A value that is quoted for YAML is also quoted for a shell.
            return f"{flag} {shlex.quote(value) if value.startswith(('[', '{')) else value}"
    return ARGUMENT_LABELS.get(setting.key, str(setting))


def build_source(path: str, **reader_options: Any) -> SourceSettings:
    from lexmill.config.source import SourceSettings
    from lexmill.config.validation import validate_settings

    if "://" in path:
        raise LexmillError("this command reads files, not URLs", "download the file first")
    return validate_settings(SourceSettings, {"path": path, **reader_options})


def resolve_files(source: SourceSettings) -> list[InputFile]:
    from lexmill.sources.download import fetch_source
    from lexmill.sources.file_types import is_unread_document
    from lexmill.sources.listing import list_files

    if source.path is None:
        return [fetch_source(source)]
    listing = list_files(source)
    names_by_reason = defaultdict(list)
    for name, reason in listing.skipped_files:
        names_by_reason[reason].append(name)
    for reason, names in names_by_reason.items():
        if len(names) > 1 and not is_unread_document(reason):  # A web site has thousands of images.
            names = [f"{len(names):,} files, such as {names[0]}"]
        for name in names:
            print_warning(f"skipped {name}: {reason}")
    return listing.files
