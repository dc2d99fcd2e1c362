"""The command that compares two releases."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from lexmill.api.locations import format_location
from lexmill.cli.output import format_table, json_option, print_result
from lexmill.cli.releases import PATH_TYPE, resolve_release
from lexmill.cli.remote_releases import fetch_compared_files, locate_sibling_version
from lexmill.errors import LexmillError
from lexmill.io.paths import is_existing_path
from lexmill.io.uris import parse_uri
from lexmill.release_format.manifest import ImportChange, ModelDrift, WordList, read_manifest

if TYPE_CHECKING:
    from lexmill.release.comparison_result import ReleaseDiff

MAX_LISTED_WORDS = 20
MAX_DRIFTED_WORDS = 8
CHANGE_COLUMNS = ["model", "dataset", "metric", "old", "new", "n", "verdict"]


@click.command("diff")
@click.argument("old", type=PATH_TYPE)
@click.argument("new", type=PATH_TYPE, required=False)
@json_option
def diff_releases(old: Path, new: Path | None, as_json: bool) -> None:
    """Show added and removed words, the words that drifted most, and score changes.

    Pass two releases; or one, or releases/<corpus> for its latest, to compare it with its previous release. The newer
    one is also compared with any vectors that were imported into its corpus.
    """
    from lexmill.release.diff import compute_diff, load_compared_release

    new_directory = resolve_release(new or old)
    manifest = read_manifest(new_directory)
    if new is None and manifest["previous"] is None:
        raise LexmillError(
            f"{format_location(new_directory) if parse_uri(old) else old} has no previous release",
            "pass two releases to compare",
        )
    old_directory = resolve_release(old) if new else locate_sibling_version(new_directory, str(manifest["previous"]))
    fetch_compared_files(new_directory)
    import_change = None if manifest.get("is_imported") else _compare_with_import(new_directory)
    result, sections = dict[str, object](new=manifest["version"]), list[str]()
    if new or not import_change or is_existing_path(old_directory):  # Imported vectors outlive any version.
        fetch_compared_files(old_directory)
        old_release = load_compared_release(old_directory, read_manifest(old_directory))
        diff = compute_diff(load_compared_release(new_directory, manifest), old_release)
        result, sections = dict(diff), list(_format_diff_sections(diff))
    if import_change:
        result["since_import"] = import_change
        sections += _format_import_sections(import_change)
    print_result(result, "\n\n".join(sections), as_json)


def _compare_with_import(release: Path) -> ImportChange | None:
    from lexmill.release.import_change import compute_import_change
    from lexmill.release.imported_vectors import ImportedVectors

    imported = ImportedVectors.find(release.parent)
    return compute_import_change(imported, release, is_private=True) if imported else None


def _format_diff_sections(diff: ReleaseDiff) -> Iterator[str]:
    from lexmill.release_format.tables import build_changes_dataframe

    word_rows = [_format_word_row("added", diff["new_words"]), _format_word_row("removed", diff["lost_words"])]
    score_rows = build_changes_dataframe(diff["changes"])[CHANGE_COLUMNS].to_dict("records")
    yield from (f"From {diff['old']} to {diff['new']}", *diff["problems"], format_table(word_rows))
    scope = "Scores on the n items that both releases share, which may differ from their own figures:"
    yield f"{scope}\n{format_table(score_rows)}" if score_rows else "No score can be compared."
    yield from (_format_drift(model, drift) for model, drift in diff["models"].items())


def _format_import_sections(change: ImportChange) -> Iterator[str]:
    counts = f"{change['missing_count']:,} of {change['word_count']:,}"
    yield f"Compared with the imported vectors: {counts} words are missing"
    if rows := [
        {"kept by": words["setting"], **_format_word_row(words["cause"], words)} for words in change["missing"]
    ]:
        yield format_table(rows)
    yield _format_drift(change["model"], change["drift"])


def _format_word_row(label: str, words: WordList) -> dict[str, object]:
    return {"words": label, "count": words["count"], "most frequent": " ".join(words["commonest"][:MAX_LISTED_WORDS])}


def _format_drift(model: str, drift: ModelDrift | None) -> str:
    if drift is None:
        return f"{model}: too few well-trained words to measure drift."
    cosine = "" if drift["centred_cosine"] is None else f"centered cosine {drift['centred_cosine']:.2f}, "
    rows = [
        {
            "largest drift": word_drift["word"],
            "cosine": word_drift["cosine"],
            "old neighbors": " ".join(word_drift["old_neighbours"]),
            "new neighbors": " ".join(word_drift["new_neighbours"]),
        }
        for word_drift in drift["moved_most"][:MAX_DRIFTED_WORDS]
    ]
    return f"{model}: {cosine}neighbor overlap {drift['neighbour_overlap']:.2f}\n{format_table(rows)}"
