"""Count what each source contributes."""

from collections import Counter
from typing import Any

import numpy as np

from lexmill.config.corpus import CorpusSettings
from lexmill.config.source import SourceSettings
from lexmill.corpus.segmentation_scores import compute_segmentation_scores
from lexmill.corpus.shard_files import Shard, sum_characters_by_date, sum_counters
from lexmill.corpus.splits import DUPLICATE, EXPIRED, NO_WORDS, REPEATED, SUBSAMPLED, SplitAssignment
from lexmill.corpus.store import SPLITS
from lexmill.sources.dates import EXPIRED_REASON
from lexmill.text.patterns import ENTITY_TYPES_BY_PLACEHOLDER


def count_placeholders(settings: CorpusSettings, shards_by_source: list[list[Shard]]) -> dict[str, int]:
    """Count each entity type in all the text that has not expired, duplicates included."""
    counts: Counter[str] = Counter()
    for source, shards in zip(settings.sources, shards_by_source, strict=True):
        for shard in shards:
            counts.update(shard.count_words(ENTITY_TYPES_BY_PLACEHOLDER, source.min_date))
    return {ENTITY_TYPES_BY_PLACEHOLDER[placeholder]: count for placeholder, count in sorted(counts.items())}


def summarize_sources(
    settings: CorpusSettings, shards_by_source: list[list[Shard]], assignment: SplitAssignment
) -> list[dict[str, Any]]:
    totals = assignment.sum_by_label(), assignment.sum_by_label(assignment.token_counts)
    return list(map(_summarize_source, settings.sources, shards_by_source, *totals, strict=True))


def _summarize_source(
    source: SourceSettings, shards: list[Shard], document_counts: np.ndarray, token_counts: np.ndarray
) -> dict[str, Any]:
    """`document_counts` and `token_counts` are indexed by split label."""
    blank_count = sum(file["blank"] for shard in shards for file in shard.metadata["files"])
    skip_counts = sum_counters(shards, "skipped") + Counter(
        {
            "no words": int(document_counts[NO_WORDS]) - blank_count,
            EXPIRED_REASON: int(document_counts[EXPIRED]),
            "subsampled by weight": int(document_counts[SUBSAMPLED]),
        }
    )
    read_counts = sum_counters(shards, "read")
    summary: dict[str, Any] = {
        "files": read_counts["files"],
        "bytes": read_counts["bytes"],
        "documents": int(document_counts[: len(SPLITS)].sum()),
        "tokens": int(token_counts[: len(SPLITS)].sum()),
        "duplicates": int(document_counts[DUPLICATE] + document_counts[REPEATED]),
        "skipped": dict(sorted(skip_counts.items())),
    }
    if (gold_counts := sum_counters(shards, "gold"))["gold"]:
        summary["segmentation"] = compute_segmentation_scores(gold_counts)
    if min_date := source.min_date:
        counts = {str(day): count for day, count in sum_characters_by_date(shards).items() if day >= min_date}
        summary["window"] = {"min_date": str(min_date), "characters_by_date": counts}
    return summary
