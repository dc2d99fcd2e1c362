"""releases/index.html, which links every corpus and version."""

from pathlib import Path

from lexmill.errors import LexmillError
from lexmill.io.paths import is_existing_path
from lexmill.progress import log
from lexmill.release.store import list_release_stores
from lexmill.report.changes import summarize_changes
from lexmill.report.rendering import render_template, write_page

TITLE = b"<title>lexmill releases</title>"  # templates/index.html


def write_index(root: Path) -> None:
    """Write the index, unless the existing file is up to date or was not written by lexmill."""
    corpora = {store.directory.name: store.iter_version_states() for store in list_release_stores(root)}
    path = root / "index.html"
    page = render_template("index.html", corpora=corpora, summarize_changes=summarize_changes)
    if not is_existing_path(path) or (TITLE in (old_page := path.read_bytes()) and old_page != page):
        write_page(path, page)


def update_index_or_warn(root: Path) -> None:
    """Call this after changing a store: that change stands, so an outdated index must not fail the command."""
    try:
        write_index(root)
    except (LexmillError, OSError) as error:
        log.warning("the index of releases was not updated: %s", error)
