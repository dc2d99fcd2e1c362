"""Arrow's IPC formats, in which a compressed batch can only be decompressed whole."""

import os
from collections.abc import Iterator
from typing import Any


def open_reader(file: Any, column_indices: list[int] | None = None) -> Any:
    """Open the file format (Feather), or the stream format that Hugging Face's `save_to_disk` writes."""
    import pyarrow.ipc

    file.seek(0)
    is_file_format = file.read(6) == b"ARROW1"
    file.seek(0)
    options = pyarrow.ipc.IpcReadOptions(included_fields=column_indices, use_threads=False)
    # The default pool reserves address space, which would count against the sandbox's limit.
    open_format = pyarrow.ipc.open_file if is_file_format else pyarrow.ipc.open_stream
    return open_format(file, options=options, memory_pool=pyarrow.system_memory_pool())


def iter_batches(reader: Any) -> Iterator[Any]:
    return map(reader.get_batch, range(reader.num_record_batches)) if hasattr(reader, "get_batch") else iter(reader)


def measure_batches(column_indices: list[int], max_bytes: int, path: bytes) -> int:
    """Return the decompressed size of the largest batch, or of the first above `max_bytes`. Runs in the sandbox."""
    import pyarrow

    byte_count = 0
    try:
        with pyarrow.memory_map(os.fsdecode(path)) as file:
            for batch in iter_batches(open_reader(file, column_indices)):
                if (byte_count := max(byte_count, batch.get_total_buffer_size())) > max_bytes:
                    break
    except MemoryError:
        raise
    except pyarrow.ArrowException, OSError:
        pass  # The reader stops at the same batch, and reports the error.
    return byte_count
