"""Build a deduplicated, split, counted and shuffled corpus from shards."""

from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from lexmill.config.corpus import CorpusSettings
from lexmill.corpus.deduplication import merge_without_repeats
from lexmill.corpus.document_sample import SAMPLE_FILE, sample_documents
from lexmill.corpus.merging import MergedShards
from lexmill.corpus.phrases import MAX_LEARNING_TOKENS, learn_phrases
from lexmill.corpus.segmentation_checks import validate_tokenizer_kind
from lexmill.corpus.shard_files import Shard
from lexmill.corpus.source_checks import create_empty_corpus_error, validate_where
from lexmill.corpus.source_summary import count_placeholders, summarize_sources
from lexmill.corpus.splits import EXPIRED, NO_WORDS, TRAIN, assign_splits
from lexmill.corpus.store import SKIPPED_MEMBERS_FILE, SUMMARY_FILE, Corpus
from lexmill.errors import LexmillError
from lexmill.io.files import write_json
from lexmill.release_format.file_names import VOCABULARY_FILE
from lexmill.release_format.schemas import VocabularyFile
from lexmill.text.patterns import UNKNOWN
from lexmill.text.tokenizer import Tokenizer

FREQUENCY_CURVE_POINTS = 120
STORED_SAMPLE_TOKENS = 1_000_000  # For `terms.list_corpus_terms`.


def build_corpus(
    settings: CorpusSettings, tokenizer: Tokenizer, shard_directories: list[list[Path]], directory: Path, threads: int
) -> Corpus:
    """Merge `shard_directories`, one list per source. The result does not depend on which shard has which file."""
    directory.mkdir(parents=True, exist_ok=True)
    shards_by_source = [[Shard(path) for path in paths] for paths in shard_directories]
    merged = merge_shards(settings, shards_by_source, directory, threads)
    merged.sample_training_text(STORED_SAMPLE_TOKENS).save(directory)
    if (phrase_settings := settings.tokenizer.phrases) and (
        pairs := learn_phrases(merged.sample_training_text(MAX_LEARNING_TOKENS), phrase_settings, settings.min_count)
    ):
        tokenizer = tokenizer.copy_with_phrases(pairs)
        merged.set_phrases(tokenizer.phrases)
    size_summary, assignment = _write_vocabulary_and_splits(merged, settings, directory), merged.assignment

    corpus = Corpus(directory)
    tokenizer.save(corpus.tokenizer_directory)
    file_sizes = [file["documents"] for shard in chain(*shards_by_source) for file in shard.metadata["files"]]
    is_current = assignment.split_labels != EXPIRED
    np.save(directory / SAMPLE_FILE, sample_documents(assignment.hashes, np.array(file_sizes), is_current))
    write_json(directory / SKIPPED_MEMBERS_FILE, list(map(_list_skipped_members, shards_by_source)))
    sources = summarize_sources(settings, shards_by_source, assignment)
    ranks = sorted(set(map(round, np.geomspace(1, len(corpus.words), FREQUENCY_CURVE_POINTS))))
    summary = {
        "language": settings.language,
        "tokenizer_kind": tokenizer.kind,
        **size_summary,
        "duplicates": sum(source["duplicates"] for source in sources),
        "repeated_tokens": merged.repeated_token_count,
        "masked": count_placeholders(settings, shards_by_source),
        "phrases": len(tokenizer.phrases),
        "sources": sources,
        "frequency_curve": [(rank, int(corpus.counts[rank - 1]), corpus.words[rank - 1]) for rank in ranks],
    }
    write_json(directory / SUMMARY_FILE, summary, indent=1)
    return corpus


def merge_shards(
    settings: CorpusSettings, shards_by_source: list[list[Shard]], temporary_directory: Path, threads: int
) -> MergedShards:
    """Validate the text, assign its splits, remove duplicates and repeated passages, and subsample."""
    kind = settings.tokenizer.resolve_for_language(settings.language).kind
    for index, source_shards in enumerate(shards_by_source):
        location = f"corpus {settings.name}: sources[{index}]"
        validate_where(settings.sources[index], source_shards, location)
        validate_tokenizer_kind(source_shards, settings.tokenizer, kind, location)
    assignment = assign_splits(settings, shards_by_source)
    if np.isin(assignment.split_labels, (NO_WORDS, EXPIRED)).all():
        raise create_empty_corpus_error(settings, shards_by_source)
    if TRAIN not in assignment.split_labels:
        cause = "every document is also in, or only in, a source with `split: valid` or `split: test`"
        raise LexmillError(f"corpus {settings.name} has no training text: {cause}", "add a source without `split`")
    if settings.deduplicate:
        merged = merge_without_repeats(settings, shards_by_source, assignment, temporary_directory, threads)
    else:
        merged = MergedShards(list(chain(*shards_by_source)), assignment, threads)
    merged.assignment.apply_subsampling()
    if TRAIN not in merged.assignment.split_labels:
        raise LexmillError(f"corpus {settings.name} has no training text: `weight` leaves no document", "increase it")
    return merged


def _write_vocabulary_and_splits(merged: MergedShards, settings: CorpusSettings, directory: Path) -> dict[str, Any]:
    """Return the vocabulary size and the splits' counts, for the summary."""
    counts, removed_counts, repetition_counts = merged.count_training_words()
    # Removed passages count towards `min_count` and repetitions do not. The stored counts are of the text as stored.
    total_counts, unknown_index = np.where(counts > 0, counts + removed_counts, 0), merged.words.index(UNKNOWN)
    counts += repetition_counts
    unknown_token_count, counts[unknown_index], total_counts[unknown_index] = int(counts[unknown_index]), 0, 0
    frequent_ids = np.flatnonzero(total_counts >= settings.min_count)
    if not len(frequent_ids):
        problem = f"corpus {settings.name} has an empty vocabulary: no word reaches `min_count: {settings.min_count}`"
        hint = f"set `min_count` to {total_counts.max()} or less, or add text" if counts.any() else "add text"
        raise LexmillError(problem, hint)
    vocabulary = np.array(sorted(frequent_ids.tolist(), key=merged.words.__getitem__))
    vocabulary = vocabulary[np.argsort(-counts[vocabulary], kind="stable")][: settings.max_vocabulary_size]
    words = list(map(merged.words.__getitem__, vocabulary.tolist()))
    write_json(directory / VOCABULARY_FILE, VocabularyFile(words=words, counts=counts[vocabulary].tolist()))
    splits = merged.write_splits(vocabulary, directory)
    # The Good-Turing (leave-one-out) estimate: a held-out token is also OOV if its word's count equals min_count.
    is_marginal = total_counts[vocabulary] == settings.min_count
    if len(vocabulary) < len(frequent_ids):
        is_marginal |= counts[vocabulary] == counts[vocabulary[-1]]
    expected_oov_count = splits["train"]["unknown_tokens"] + int(counts[vocabulary[is_marginal]].sum())
    return {
        **{key: sum(split[key] for split in splits.values()) for key in splits["train"]},
        "vocabulary": len(vocabulary),
        "unknown_token_count": unknown_token_count,  # Of `<unk>` itself, in train.
        "rare_words": int(np.count_nonzero(counts)) - len(vocabulary),
        "expected_unknown_share": round(expected_oov_count / splits["train"]["tokens"], 4),
        "splits": splits,
    }


def _list_skipped_members(shards: list[Shard]) -> list[tuple[int, str, str]]:
    files = (file for shard in shards for file in shard.metadata["files"])
    return [(index, member, reason) for index, file in enumerate(files) for member, reason in file["skipped_members"]]
