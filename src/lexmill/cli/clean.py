"""The command that deletes intermediate files and old releases."""

import click

from lexmill.cli.output import json_option, print_result
from lexmill.cli.project import require_project_directory
from lexmill.errors import LexmillError, raise_errors


@click.command("clean")
@click.option(
    "--keep-releases", type=click.IntRange(1), metavar="N", help="Delete old releases too. Default: keep all."
)
@json_option
def clean_project(keep_releases: int | None, as_json: bool) -> None:
    """Delete intermediate files, which a run can rebuild, and optionally old releases.

    With --keep-releases, each corpus keeps its newest N releases and the last N that were in use. The others are
    deleted, here and at `publish_uri`, and words that no remaining release has are erased from ids.json.
    """
    from lexmill.pipeline.cleanup import remove_all_outputs
    from lexmill.pipeline.mirroring import update_mirror
    from lexmill.pipeline.paths import RELEASES_DIRECTORY
    from lexmill.pipeline.run_lock import acquire_run_lock
    from lexmill.pipeline.status import remove_input_details
    from lexmill.release.retention import delete_old_versions
    from lexmill.release.store import list_release_stores
    from lexmill.report.index import update_index_or_warn

    require_project_directory("clean")
    click.get_current_context().with_resource(acquire_run_lock())
    stores = list_release_stores(RELEASES_DIRECTORY) if keep_releases else []
    for store in stores:
        store.recover()  # For every corpus first, so that an error here deletes nothing.
    deleted_paths = remove_all_outputs()
    for store in stores:
        with store.lock():
            deleted_paths += delete_old_versions(store, keep_releases or 1)
        update_index_or_warn(RELEASES_DIRECTORY)
    remove_input_details()
    text = "\n".join(f"Deleted {path}" for path in deleted_paths) or "Nothing to delete."
    print_result({"deleted": list(map(str, deleted_paths))}, text, as_json)
    errors = []
    for store in stores:
        try:
            update_mirror(store)
        except LexmillError as error:
            errors.append(error)
    raise_errors(errors)
