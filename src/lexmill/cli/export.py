"""The export command."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

import lexmill
from lexmill.cli.loaders import MODEL_HELP, model_argument, open_model, open_release, tokenizer_option
from lexmill.cli.output import json_option, print_result, print_warning
from lexmill.errors import LexmillError
from lexmill.io.paths import is_directory, is_existing_path, is_regular_file, is_symlink, list_directory
from lexmill.release_format.manifest import describe_origin, is_inside_release
from lexmill.release_format.schemas import ExportOrigin
from lexmill.vectors.export_formats import EXPORT_FORMATS, FLOAT16_FORMATS, FORMATS_BY_EXTENSION

if TYPE_CHECKING:
    from lexmill.text.tokenizer_function import TokenizerFunction

COMPRESSION_EXTENSIONS = (".gz", ".bz2", ".xz", ".zst")


@click.command("export", epilog=MODEL_HELP)
@model_argument
@click.argument("output", type=click.Path(path_type=Path))
@click.option("--models", "model_list", metavar="A,B", help="For a release: only these models. Default: all.")
@click.option(
    "-f",
    "--format",
    "format_name",
    type=click.Choice(list(EXPORT_FORMATS), case_sensitive=False),
    help=f"Default: by OUTPUT's extension ({', '.join(FORMATS_BY_EXTENSION)}).",
)
@click.option("--top", type=click.IntRange(1), help="Only this many of the most frequent words.")
@click.option("--words", "word_list", type=click.Path(path_type=Path), help="Only this file's words, in its order.")
@click.option("--unit", is_flag=True, help="Normalize each vector to length 1.")
@click.option("--float16", is_flag=True, help=f"Half precision, for {', '.join(FLOAT16_FORMATS)}.")
@click.option("--min-similarity", type=click.FloatRange(-1, 1), default=0.6, help="For synonyms: the minimum cosine.")
@click.option("--min-count", type=click.IntRange(1), default=10, help="For synonyms: the minimum word count.")
@click.option("--reject", "reject_path", type=click.Path(path_type=Path), help="For synonyms: a file of pairs to omit.")
@click.option(
    "--sample",
    "sample_path",
    type=click.Path(path_type=Path),
    help="For model2vec: a file of texts, one per line, on which to compare the export with the model.",
)
@tokenizer_option
@click.option("--force", is_flag=True, help="Overwrite OUTPUT if it exists.")
@json_option
def export_model(
    model: Path,
    output: Path,
    model_list: str | None,
    format_name: str | None,
    top: int | None,
    word_list: Path | None,
    unit: bool,
    float16: bool,
    min_similarity: float,
    min_count: int,
    reject_path: Path | None,
    sample_path: Path | None,
    tokenizer: TokenizerFunction | None,
    force: bool,
    as_json: bool,
) -> None:
    """Write a model in another tool's format, or a smaller release.

    If MODEL is a whole release, such as releases/ptb/latest, the directory OUTPUT becomes a copy of it with only the
    models in --models, and only their --top most frequent words.
    """
    from lexmill.vectors.export import export_table

    format_name = format_name or _infer_format(output)
    _check_options(format_name)
    if format_name is None:
        from lexmill.cli.subset import export_subset

        export_subset(_open_whole_release(model, output), output, model_list, top, force, as_json)
        return
    check_output(output, format_name, force)
    if reject_path and reject_path.resolve() == output.resolve():
        raise LexmillError(f"{output} is also the file of rejected pairs", "choose another OUTPUT")
    result: dict[str, object] = {"path": str(output), "format": format_name}
    if EXPORT_FORMATS[format_name].is_whole_model:
        result["version"] = _export_whole_model(model, output, format_name)
        print_result(result, f"Wrote the model to {output} as {format_name}.", as_json)
        return
    vectors = lexmill.load_vectors(model, tokenizer)
    rows, oov_words = _find_listed_rows(vectors, word_list) if word_list else (slice(top), [])
    table, origin = vectors.table.select_rows(rows), _get_origin(vectors)
    result |= {"words": len(table), "dimensions": vectors.dimensions, "missing": oov_words}
    text = f"Wrote {len(table):,} words x {vectors.dimensions} to {output} as {format_name}."
    if format_name == "synonyms":
        from lexmill.cli.synonyms import export_synonyms

        result["pairs"] = export_synonyms(vectors, table, output, min_similarity, min_count, reject_path)
        text = f"Wrote {result['pairs']:,} pairs to {output} as {format_name}."
    elif format_name == "model2vec":
        from lexmill.cli.model2vec import export_model2vec, format_agreement

        result["agreement"] = agreement = export_model2vec(vectors, table, output, origin, sample_path)
        text += f"\n{format_agreement(agreement)}"
    else:
        export_table(table, output, format_name, unit, float16, origin)
    if oov_words:
        print_warning(f"unknown words skipped ({len(oov_words):,}): {', '.join(oov_words[:10])}")
    print_result(result | {"version": origin and origin["version"]}, text, as_json)


def _check_options(format_name: str | None) -> None:
    """Reject the options that do not apply. `format_name` is None for a release."""
    if _is_passed("top") and _is_passed("word_list"):
        raise LexmillError("--top and --words both select the words", "pass only one of them")
    if format_name != "synonyms" and _is_passed("min_similarity", "min_count", "reject_path"):
        raise LexmillError("--min-similarity, --min-count and --reject select synonyms", "add --format synonyms")
    if format_name != "model2vec" and _is_passed("sample_path", "tokenizer"):
        raise LexmillError("--sample and --tokenizer measure a model2vec export", "add --format model2vec")
    if format_name in ("model2vec", "synonyms") and _is_passed("unit", "float16"):
        raise LexmillError(f"--unit and --float16 do not apply to {format_name}", "omit --unit and --float16")
    if format_name is None:
        if _is_passed("word_list", "unit", "float16"):
            raise LexmillError("--words, --unit and --float16 do not apply to a release", "omit them, or add --format")
    elif _is_passed("model_list"):
        hint = "omit --models, or else omit --format and name a directory"
        raise LexmillError(f"--models writes a release, but {format_name} stores one model", hint)
    elif EXPORT_FORMATS[format_name].is_whole_model and _is_passed("top", "word_list", "unit", "float16"):
        raise LexmillError(f"{format_name} stores a whole model", "omit --top, --words, --unit and --float16")


def _is_passed(*parameters: str) -> bool:
    sources = map(click.get_current_context().get_parameter_source, parameters)
    return any(source != click.core.ParameterSource.DEFAULT for source in sources)


def _infer_format(output: Path) -> str | None:
    name = Path(output.name.lower())
    extension = name.with_suffix("").suffix if name.suffix in COMPRESSION_EXTENSIONS else name.suffix
    return FORMATS_BY_EXTENSION.get(extension)


def _open_whole_release(argument: Path, output: Path) -> lexmill.Release:
    """A model or a vector file in place of a release means that the user omitted the format."""
    is_model = is_regular_file(argument)
    with suppress(LexmillError):
        is_model = is_model or bool(open_model(argument))
    if is_model:
        hint = f"add --format {'|'.join(EXPORT_FORMATS)}, or export a whole release"
        raise LexmillError(f"cannot infer a format from the name {output}", hint)
    return open_release(argument)


def _get_origin(vectors: lexmill.Vectors) -> ExportOrigin | None:
    if not isinstance(release := vectors.release, lexmill.Release):
        return None
    return describe_origin(release.directory, vectors.name)


def check_output(output: Path, format_name: str, force: bool) -> None:
    from lexmill.vectors.export import get_vocabulary_path

    target, export_format = output.resolve(), EXPORT_FORMATS[format_name]
    if is_inside_release(target):
        raise LexmillError(f"{output} is inside a release, which is immutable", "choose a path outside it")
    if output.suffix.lower() in COMPRESSION_EXTENSIONS and not export_format.is_compressible:
        raise LexmillError(f"{format_name} is not written compressed", f"remove {output.suffix} from the name")
    if is_existing_path(output) and is_directory(output) != export_format.is_directory:
        raise LexmillError(f"{output} is {'a' if is_directory(output) else 'not a'} directory", "choose another name")
    for path in (output, get_vocabulary_path(output)) if format_name == "npy" else (output,):
        # The final rename would replace a symlink or a device instead of writing through it.
        if not is_directory(path) and (is_symlink(path) or (is_existing_path(path) and not is_regular_file(path))):
            raise LexmillError(f"{path} is a symlink, a pipe or a device", "pass the path of a regular file")
        if not force and (is_regular_file(path) or list_directory(path)):
            raise LexmillError(f"{path} exists", "choose another name, or add --force to overwrite it")


def _find_listed_rows(vectors: lexmill.Vectors, word_list: Path) -> tuple[list[int], list[str]]:
    """Return the distinct rows of the words in `word_list`, and its OOV words."""
    from lexmill.vectors.word_lists import read_word_list

    matches = {word: vectors.find(word) for word in read_word_list(word_list)}
    rows = [vectors.rows[match] for match in dict.fromkeys(matches.values()) if match is not None]
    if not rows:
        raise LexmillError("none of its words is in the vocabulary", "list one word per line", file=word_list)
    return rows, [word for word, match in matches.items() if match is None]


def _export_whole_model(model: Path, output: Path, format_name: str) -> str:
    """Return the release's version."""
    from lexmill.model_resolution.model_registry import MODEL_TYPES

    release, name = open_model(model)
    directory = release.get_verified_model_directory(name)
    exporter = MODEL_TYPES[release.manifest["models"][name]["kind"]].exporters.get(format_name)
    if exporter is None:
        kinds = " or ".join(kind for kind, model_type in MODEL_TYPES.items() if format_name in model_type.exporters)
        raise LexmillError(f"{model} cannot be written as {format_name}", f"pass a model of kind {kinds}")
    exporter(directory, output)
    return release.version
