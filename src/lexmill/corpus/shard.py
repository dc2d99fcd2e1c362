"""Tokenize some of a source's files. The result depends only on their content and the tokenizer."""

from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import date
from itertools import chain, repeat
from pathlib import Path
from typing import Any

import numpy as np
import xxhash

from lexmill.config.source import SourceSettings
from lexmill.corpus.pre_tokenize import pre_tokenize_blocks
from lexmill.corpus.segmentation_checks import SPACE_SPLITTING_KINDS, count_script_statistics
from lexmill.corpus.segmentation_scores import count_gold_matches
from lexmill.corpus.shard_files import DAYS_FILE, METADATA_FILE, write_batches
from lexmill.io.batching import batch_by_length
from lexmill.io.files import write_json
from lexmill.progress import Progress
from lexmill.sources.delimiters import INNER_LINE_BREAK
from lexmill.sources.ids import IdSourceSettings
from lexmill.sources.input_file import InputFile
from lexmill.sources.member import SkippedMember
from lexmill.sources.metadata_guard import MetadataGuard
from lexmill.sources.reading import Selection, read_blocks, read_gold_words
from lexmill.sources.record_filter import RecordFilter
from lexmill.text.tokenizer import Tokenizer

MIN_BLOCK_BYTES = 2**19  # A smaller block is not worth sending to a worker.


def tokenize_shard(
    files: list[InputFile], source: SourceSettings, tokenizer: Tokenizer, directory: Path, threads: int
) -> None:
    directory.mkdir(parents=True, exist_ok=True)
    metadata: dict[str, Any] = {"files": [], "skipped": Counter(), "gold": Counter()}
    if tokenizer.kind in SPACE_SPLITTING_KINDS:
        metadata["script"] = Counter()
    source = IdSourceSettings.from_source(source) if tokenizer.kind == "ids" else source
    selection = Selection(RecordFilter(source.where))
    if source.group_by:
        file_blocks = _read_groups(files, source, selection, metadata, directory)
    else:
        file_blocks = _read_files(files, source, tokenizer.kind in ("whitespace", "ids"), selection, metadata)
    blocks = map(b"".join, batch_by_length(file_blocks, MIN_BLOCK_BYTES))
    with pre_tokenize_blocks(blocks, tokenizer, threads) as pre_tokenized_blocks:
        from lexmill.corpus.encoding import encode_blocks  # Numba loads while the workers pre-tokenize.

        write_batches(encode_blocks(pre_tokenized_blocks, tokenizer, threads), directory)
    if source.format == "tagged" and tokenizer.kind == "jieba":
        for file in files:
            metadata["gold"].update(count_gold_matches(read_gold_words(file, source), tokenizer))
    if source.date_field:
        (directory / DAYS_FILE).write_bytes(selection.days)
    metadata["characters_by_day"] = selection.characters_by_day
    metadata["read"] = selection.read_counts
    if not any(file["documents"] for file in metadata["files"]):
        rejected_values = selection.record_filter.rejected_values
        metadata["rejected_values"] = {field: sorted(values) for field, values in rejected_values.items()}
    write_json(directory / METADATA_FILE, metadata)


def _read_files(
    files: list[InputFile], source: SourceSettings, is_segmented: bool, selection: Selection, metadata: dict[str, Any]
) -> Iterator[bytes]:
    progress, guard = Progress("tokenizing", None, "bytes"), MetadataGuard()
    for file in files:
        skipped_members: list[SkippedMember] = []
        blocks = read_blocks(file, source, metadata["skipped"], is_segmented, skipped_members, guard, selection)
        yield from _record_file(blocks, skipped_members, metadata, progress)


def _read_groups(
    files: list[InputFile], source: SourceSettings, selection: Selection, metadata: dict[str, Any], directory: Path
) -> Iterator[bytes]:
    """A group may span files, so all documents are recorded under the last file."""
    from lexmill.corpus.sessions import group_events
    from lexmill.sources.events import read_events

    progress, guard = Progress("tokenizing", None, "bytes"), MetadataGuard()
    skipped_members: list[list[SkippedMember]] = [[] for _ in files]
    events = chain.from_iterable(
        read_events(file, source, metadata["skipped"], skipped, guard, selection)
        for file, skipped in zip(files, skipped_members, strict=True)
    )
    separator = " " if source.has_ids else INNER_LINE_BREAK
    for skipped in skipped_members:
        blocks = group_events(events, separator, directory) if skipped is skipped_members[-1] else ()
        yield from _record_file(blocks, skipped, metadata, progress)
    if source.min_date:  # `read_events` has already removed the expired records.
        selection.days.extend(repeat(date.max.toordinal(), metadata["files"][-1]["documents"]))


def _record_file(
    blocks: Iterable[bytes], skipped_members: list[SkippedMember], metadata: dict[str, Any], progress: Progress
) -> Iterator[bytes]:
    """Yield one file's `blocks`, and record its digest and counts in `metadata`."""
    digest, document_count, blank_count = xxhash.xxh3_64(), 0, 0
    for block in blocks:
        if not document_count and "script" in metadata:
            metadata["script"].update(count_script_statistics(block))
        digest.update(block)
        line_ends = np.flatnonzero(np.frombuffer(block, np.uint8) == ord("\n"))
        document_count += len(line_ends)
        blank_count += int(np.count_nonzero(np.diff(line_ends, prepend=-1) == 1))
        progress.advance(len(block))
        yield block
    counts = {"documents": document_count, "blank": blank_count}
    metadata["files"].append({"digest": digest.hexdigest(), **counts, "skipped_members": skipped_members})
