"""The command that checks that no stored file still contains an erased word."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from lexmill.cli.output import json_option, print_result, print_warning
from lexmill.cli.project import require_project_directory
from lexmill.errors import LexmillError
from lexmill.io.paths import list_directory, walk_files

if TYPE_CHECKING:
    from lexmill.release.store import ReleaseStore


@click.command("find-text")
@click.argument("text")
@json_option
def find_text(text: str, as_json: bool) -> None:
    """List the stored files that contain a word.

    It searches releases/, results/ and the download cache, in any letter case and encoding, and inside archives. The
    exit status is 1 if a file contains the word. It is 2 if none does but the search is incomplete: a file could not be
    read, or `publish_uri` has a version that releases/ lacks.

    For a text of several tokens, such as a full name, it is also 2 if a file contains each token separately.
    """
    from lexmill.config.tokenizer import TokenizerSettings
    from lexmill.io.search import WordSearcher
    from lexmill.pipeline.paths import RELEASES_DIRECTORY, RESULTS_DIRECTORY
    from lexmill.release.store import list_release_stores
    from lexmill.sources.download import WHEELS_DIRECTORY, get_cache_directory
    from lexmill.text.tokenizer import Tokenizer

    require_project_directory("find-text")
    if not (text := text.strip()):
        raise LexmillError("TEXT is empty", "pass a word")
    tokenizers = (Tokenizer.create(TokenizerSettings(), language) for language in ("en", "zh"))
    searcher = WordSearcher([text, *(tokenizer.normalize_word(text) for tokenizer in tokenizers)])
    # A corpus's directory may be a symlink to another disk.
    stores = (store.directory for store in list_release_stores(RELEASES_DIRECTORY))
    downloads = (path for path in list_directory(get_cache_directory()) if path.name != WHEELS_DIRECTORY)
    directories = (RELEASES_DIRECTORY, *stores, RESULTS_DIRECTORY)
    project_paths = list(dict.fromkeys(path for directory in directories for path in walk_files(directory)))
    matches, unread = [], []
    for path in dict.fromkeys([*project_paths, *(path for directory in downloads for path in walk_files(directory))]):
        try:
            if searcher.search_bytes(os.fsencode(path.name)) or searcher.search_file(path):
                matches.append(str(path))
        except (LexmillError, OSError) as error:
            print_warning(f"not searched: {error}")
            unread.append(str(path))
    for store in list_release_stores(RELEASES_DIRECTORY):
        unread += _list_unsearched_mirror_versions(store)
    partial_matches = [] if matches or unread else _list_files_with_all_tokens(text, project_paths)
    if matches or as_json:
        result = {"files": matches, "unread": unread, "partial_matches": partial_matches}
        print_result(result, "\n".join(matches), as_json)
    sys.exit(1 if matches else 2 if unread or partial_matches else 0)


def _list_files_with_all_tokens(text: str, paths: list[Path]) -> list[str]:
    """A vocabulary stores the tokens of `Tess Varga` or `沈思豪` separately, so the whole text matches no file."""
    from lexmill.config.tokenizer import TokenizerSettings
    from lexmill.io.search import WordSearcher
    from lexmill.text.tokenizer import Tokenizer

    tokens = Tokenizer.create(TokenizerSettings(mask_pii=()), "zh").tokenize(text)
    if len(tokens) < 2:
        return []
    searchers = [WordSearcher([token]) for token in tokens]
    matches = [str(path) for path in paths if all(searcher.search_file(path) for searcher in searchers)]
    if matches:
        print_warning(
            f"inconclusive: {matches[0]} contains each of the tokens {', '.join(tokens)} separately; "
            "run find-text on each token that identifies the person"
        )
    return matches


def _list_unsearched_mirror_versions(store: ReleaseStore) -> list[str]:
    """The mirror's other versions are identical to local ones, which were searched."""
    from lexmill.pipeline.mirroring import find_mirror
    from lexmill.release.mirror_sync import list_versions_only_in_mirror

    try:
        if not (mirror := find_mirror(store)):
            return []
        uris = [str(mirror.storage.join_name(name)) for name in list_versions_only_in_mirror(store, mirror)]
    except (LexmillError, OSError) as error:
        print_warning(f"not searched: {error}")
        return [f"the mirror of {store.directory}"]
    for uri in uris:
        print_warning(
            f"not searched: {uri} is only in the mirror; `lexmill clean --keep-releases` deletes old versions"
        )
    return uris
