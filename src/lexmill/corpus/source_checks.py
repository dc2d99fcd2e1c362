"""Explain why a source or a corpus has no text: its `where`, its date window, or skipped files."""

from collections import defaultdict

from lexmill.config.corpus import CorpusSettings
from lexmill.config.source import SourceSettings
from lexmill.corpus.shard_files import Shard, sum_characters_by_date, sum_counters
from lexmill.errors import LexmillError
from lexmill.sources.record_filter import FILTERED_REASON, create_no_match_error


def validate_where(source: SourceSettings, shards: list[Shard], location: str) -> None:
    """One file may have no match, but a source may not."""
    skip_counts = sum_counters(shards, "skipped")
    has_dated_records = any(shard.metadata["characters_by_day"] for shard in shards)
    if has_dated_records or not skip_counts[FILTERED_REASON]:
        return
    if all("rejected_values" in shard.metadata for shard in shards):
        values_by_field: dict[str, set[str]] = defaultdict(set)
        for field, values in (item for shard in shards for item in shard.metadata["rejected_values"].items()):
            values_by_field[field].update(values)
        raise create_no_match_error(location, source.where, values_by_field, skip_counts)


def create_empty_corpus_error(settings: CorpusSettings, shards_by_source: list[list[Shard]]) -> LexmillError:
    for index, (source, shards) in enumerate(zip(settings.sources, shards_by_source, strict=True)):
        newest_date = max(sum_characters_by_date(shards), default=None)
        if source.min_date and newest_date and newest_date < source.min_date:
            cause = (
                f"the window of sources[{index}] starts on {source.min_date}, after its newest record ({newest_date})"
            )
            hint = "check that new records are exported, or widen the window (`max_age_days`, `min_date`)"
            return LexmillError(f"corpus {settings.name} has no words: {cause}", hint)
    skip_counts = sum_counters([shard for shards in shards_by_source for shard in shards], "skipped")
    if reasons := ", ".join(f"{reason}: {count:,}" for reason, count in sorted(skip_counts.items())):
        return LexmillError(
            f"corpus {settings.name} has no words: its input was skipped ({reasons})", "check its `sources`"
        )
    return LexmillError(f"corpus {settings.name} has no words: its files are empty", "check its `sources`")
