"""latest.json: the versions that a mirror has completely, and the one in use."""

import json
import re
from typing import TypedDict

from lexmill.errors import LexmillError
from lexmill.release_format.file_names import VERSION_NAME

MAX_POINTER_BYTES = 2**21  # About 60,000 versions.
MAX_MANIFEST_BYTES = 2**26  # A manifest has about 130 bytes for each source file.
RELEASE_ID = re.compile(r"[0-9a-f]{16}")


class Pointer(TypedDict):
    version: str
    release_ids: dict[str, str]  # By version. Each is the start of its manifest's sha256.


def parse_pointer(content: bytes, uri: str) -> Pointer:
    try:
        stored = json.loads(content)
        pointer = Pointer(version=stored["version"], release_ids=stored["release_ids"])
        is_valid = pointer["version"] in pointer["release_ids"] and all(
            VERSION_NAME.fullmatch(version) and RELEASE_ID.fullmatch(release_id)
            for version, release_id in pointer["release_ids"].items()
        )
    except ValueError, KeyError, TypeError, AttributeError, RecursionError:
        is_valid = False
    if not is_valid:
        raise LexmillError(f"{uri} is corrupted or not lexmill's", "delete it, and the publisher's next run writes it")
    return pointer
