"""Divide a source's files into shards, and its settings between tokenizing and merging."""

import re
from collections.abc import Iterator
from datetime import date

from lexmill.config.source import SourceSettings
from lexmill.pipeline.step import SourceFile

# Enough work to be worth a job's start-up, and little enough to redo when one more file joins the shard.
MAX_SHARD_BYTES = 16 * 2**20
FILE_OVERHEAD_BYTES = 2048  # Opening a file costs about as much as reading this.
HASH_BITS = 256
# Where a source is determines nothing, and a URL may contain credentials.
NO_LOCATION = {"path": ".", "url": None, "pypi": None, "sha256": None}


def list_shards(source: SourceSettings, files: list[SourceFile]) -> list[list[SourceFile]]:
    """A group may span files, so a source with `group_by` is one shard. The names order its events' ties."""
    return [sorted(files, key=_get_name_key)] if source.group_by else list(split_into_shards(files))


def split_into_shards(files: list[SourceFile], bit: int = 0) -> Iterator[list[SourceFile]]:
    """Bisect by the bits of the content hash, so that a new file changes only the shard that it joins."""
    size = sum((file.size or 0) + FILE_OVERHEAD_BYTES for file in files)
    if len(files) == 1 or bit == HASH_BITS or size <= MAX_SHARD_BYTES:
        yield files
        return
    for value in (0, 1):
        if half := [file for file in files if int(file.sha256, 16) >> bit & 1 == value]:
            yield from split_into_shards(half, bit + 1)


def get_reader_settings(source: SourceSettings, run_date: date) -> SourceSettings:
    """A shard stores every date, unless its documents are groups, from which single records expire."""
    min_date = source.compute_min_date(run_date) if source.group_by else date.min if source.date_field else None
    window = {"max_age_days": None, "min_date": min_date}
    attribution = {"credit": None, "research_only": False}
    return source.model_copy(update=NO_LOCATION | window | attribution | {"split": None, "weight": 1.0})


def get_merge_settings(source: SourceSettings, run_date: date) -> SourceSettings:
    return SourceSettings(
        path=".",
        split=source.split,
        weight=source.weight,
        where=source.where,
        date_field=source.date_field,
        min_date=source.compute_min_date(run_date),
    )


def _get_name_key(file: SourceFile) -> list[str | int]:
    """Sort `part-2` before `part-10`."""
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"(\d+)", file.name))]
