"""Join events into one document for each group, through a temporary file that is partitioned by the groups' hashes."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryFile

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lexmill.corpus.run_file import RunFile
from lexmill.sources.arrow_arrays import get_string_buffers
from lexmill.sources.events import Events
from lexmill.sources.formats.plain import split_long_lines

PARTITION_BITS = 8  # One partition is in memory at a time.
RUN_BYTES = 16 << 20
# An event's key, the two parts of its order and its text's length; then the texts.
COLUMN_DTYPES = (np.uint64, np.int64, np.float64, np.int32, np.uint8)


def group_events(batches: Iterable[Events], separator: str, temporary_directory: Path) -> Iterator[bytes]:
    """Yield blocks with one line per group: its texts in order, ties as in `batches`, joined by `separator`."""
    with TemporaryFile(dir=temporary_directory) as file:
        runs, pending, byte_count = RunFile(file, COLUMN_DTYPES, 2**PARTITION_BITS), [], 0
        for events in batches:
            pending.append(events)
            if (byte_count := byte_count + sum(column.nbytes for column in events)) >= RUN_BYTES:
                _add_run(runs, pending)
                pending, byte_count = [], 0
        if pending:
            _add_run(runs, pending)
        partitions = (runs.read_partition(index) for index in range(runs.partition_count))
        texts = (_join_groups(separator, *columns) for columns in partitions if len(columns[0]))
        yield from map(str.encode, split_long_lines(texts))


def _add_run(runs: RunFile, batches: list[Events]) -> None:
    keys = np.concatenate([events.keys for events in batches])
    partition_indices = (keys >> (64 - PARTITION_BITS)).astype(np.uint8)
    indices = np.argsort(partition_indices, kind="stable")
    bounds = np.append(0, np.cumsum(np.bincount(partition_indices, minlength=runs.partition_count)))
    offsets, data = get_string_buffers(pa.concat_arrays([events.texts for events in batches]).take(indices))
    order = [
        np.concatenate([events.order[part] for events in batches]).take(indices) for part in ("integer", "fraction")
    ]
    runs.add_run(
        [keys.take(indices), *order, np.diff(offsets).astype(np.int32), data], [*[bounds] * 4, offsets[bounds]]
    )


def _join_groups(
    separator: str, keys: np.ndarray, integers: np.ndarray, fractions: np.ndarray, lengths: np.ndarray, data: np.ndarray
) -> str:
    indices = np.lexsort((fractions, integers, keys) if fractions.any() else (integers, keys))
    keys, offsets = keys.take(indices), np.append(0, np.cumsum(lengths, dtype=np.int64))
    texts = pa.LargeStringArray.from_buffers(len(keys), pa.py_buffer(offsets), pa.py_buffer(data)).take(indices)
    group_offsets = np.flatnonzero(np.concatenate([[True], keys[1:] != keys[:-1], [True]]))
    lines = pc.binary_join(pa.LargeListArray.from_arrays(group_offsets, texts), pa.scalar(separator, pa.large_string()))
    return "\n".join(lines.to_pylist()) + "\n"
