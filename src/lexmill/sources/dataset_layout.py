"""Recognize a published dataset's directory, whose files are named after their splits."""

import re
from collections.abc import Iterable

SPLIT_NAME = re.compile(r"(?<![a-z])(train|valid(?:ation)?|val|dev|test)(?![a-z ])")
METADATA_NAME = re.compile(r"(?:readme|licen[cs]e|citation)(?:\.\w+)?", re.IGNORECASE)
MIN_SPLIT_FILE_FRACTION = 0.5  # A help center may have pages about training and testing among many others.


def find_split_names(relative_names: Iterable[str]) -> list[str]:
    """Return the splits that the files or their directories are named after, if `train` and another are."""
    names = [name.lower() for name in relative_names]
    if not any("train" in name for name in names):
        return []
    data_names = [name for name in names if not is_metadata_name(name)]
    splits = [match[1] for name in data_names if (match := SPLIT_NAME.search(name))]
    is_dataset = "train" in splits and len(set(splits)) > 1 and len(splits) >= MIN_SPLIT_FILE_FRACTION * len(data_names)
    return sorted(set(splits)) if is_dataset else []


def is_metadata_name(name: str) -> bool:
    return bool(METADATA_NAME.fullmatch(name.rpartition("/")[2]))
