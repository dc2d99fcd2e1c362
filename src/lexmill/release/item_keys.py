"""Hide the keys of texts. They are hashes, with which a consumer could confirm a guessed sentence."""

import hashlib
import secrets
from dataclasses import replace
from pathlib import Path

import numpy as np

from lexmill.evaluation.metrics import TEXT_TASKS
from lexmill.evaluation.results import EvaluationResult, load_results
from lexmill.io.files import write_atomically
from lexmill.io.paths import is_existing_path
from lexmill.release.store import ReleaseStore

SECRET_FILE = "item-secret"


def load_key_secret(store: ReleaseStore) -> bytes:
    """Create it on first use. If it is lost, one release shares no such item with those before."""
    if not is_existing_path(path := store.create_private_directory() / SECRET_FILE):
        with write_atomically(path) as temporary_path:
            temporary_path.write_bytes(secrets.token_bytes(32))
    return path.read_bytes()


def load_publishable_results(paths: list[Path], secret: bytes) -> list[EvaluationResult]:
    """Load those of `paths` that exist."""
    return [_hash_keys(result, secret) for path in paths if is_existing_path(path) for result in load_results(path)]


def _hash_keys(result: EvaluationResult, secret: bytes) -> EvaluationResult:
    if not (result.is_on_holdout or result.task in TEXT_TASKS):
        return result
    digests = b"".join(hashlib.blake2b(secret + key.tobytes(), digest_size=8).digest() for key in result.item_keys)
    keys = np.frombuffer(digests, "<u8")
    return replace(result, item_keys=keys).select_items(np.argsort(keys))
