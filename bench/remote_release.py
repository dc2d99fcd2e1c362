"""Bytes that a consumer downloads from a bucket to answer one query, as a fraction of the release.

    python -m bench.remote_release releases/ptb releases/zh

Each corpus is mirrored to SeaweedFS on loopback, so `weed` must be on PATH. Each query runs in an empty directory
with an empty cache. A TCP proxy counts the bytes, headers included.
"""

import os
import sys
import tempfile
from pathlib import Path
from unittest import mock

from bench.common import create_parser, get_size_mb, print_row, print_table_header, run_lexmill
from lexmill.io.files import read_json
from lexmill.release.mirror import Mirror
from lexmill.release.mirror_sync import sync_mirror
from lexmill.release.store import ReleaseStore
from lexmill.remote.fsspec_storage import FsspecStorage
from tests.integration.s3_server import S3Server, run_s3_server

QUERIES = (("similar", "skipgram"), ("predict", "kn5"))


def measure_corpus(server: S3Server, store: ReleaseStore) -> None:
    corpus, uri = store.directory.name, f"s3://team/vectors/{store.directory.name}"
    latest = store.get_latest() or sys.exit(f"{store.directory} has no latest release")
    release_mb = get_size_mb(latest)
    sync_mirror(store, Mirror(FsspecStorage(uri)))
    word = read_json(latest / "words.json")[100]
    for command, model in QUERIES:
        expected = run_lexmill(command, latest / model, word)
        with tempfile.TemporaryDirectory() as directory, mock.patch.dict(os.environ, LEXMILL_CACHE=directory):
            for cache_state in ("empty", "filled"):
                server.proxy.reset()
                arguments = (command, f"{uri}/latest/{model}", word)
                cost = run_lexmill(*arguments, cwd=Path(directory))
                if cost.output != expected.output:
                    sys.exit(f"{arguments} differs from the local release's answer")
                downloaded_mb = server.proxy.downloaded_bytes / 1e6
                sizes = (f"{release_mb:.0f}", downloaded_mb, f"{downloaded_mb / release_mb:.1%}")
                print_row(corpus, f"{command} {model}", cache_state, *sizes, cost.seconds, expected.seconds)


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("corpora", nargs="+", type=Path, help="directories such as releases/ptb")
    directories = parser.parse_args().corpora
    print_table_header(
        "Corpus", "Query", "Cache", "Release MB", "Downloaded MB", "Fraction", "Seconds", "Local seconds"
    )
    with run_s3_server() as server, mock.patch.dict(os.environ, server.create_environment(), clear=True):
        for directory in directories:
            measure_corpus(server, ReleaseStore(directory))


if __name__ == "__main__":
    main()
