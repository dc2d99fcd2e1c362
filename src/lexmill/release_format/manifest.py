"""manifest.json: a release's inputs, its comparison with the previous release, and its files' checksums."""

from pathlib import Path
from typing import Any, Literal, NotRequired, TypedDict

from lexmill.errors import LexmillError
from lexmill.io.files import compute_sha256, read_json
from lexmill.io.paths import is_directory, is_regular_file
from lexmill.release_format.file_names import MANIFEST_FILE, TOKENIZER_DIRECTORY
from lexmill.release_format.schemas import ExportOrigin, MetricName, ModelDescription, StoredSettings

FORMAT_VERSION = 2  # A key that format 1 lacks is NotRequired.
type ChangeVerdict = Literal["better", "worse", "within noise"]
type GateStatus = Literal["passed", "failed", "skipped"]


class ModelEntry(ModelDescription):
    details: dict[str, Any]
    input_sha256: list[str]
    words: int | None  # None without vectors, as is `dimensions`.
    dimensions: int | None
    language_model: bool
    aligned_to: str | None


class GridEntry(TypedDict):
    varied: list[str]
    select: StoredSettings | None
    variants: dict[str, ModelDescription]
    chosen: str | None


class FileEntry(TypedDict):
    name: NotRequired[str]  # Format 1 only.
    sha256: str
    bytes: int


class SourceEntry(TypedDict):
    source: str
    credit: str | None
    research_only: NotRequired[bool]
    split: str | None
    files: list[FileEntry]
    passed_over: list[dict[str, str]]  # Each skipped file's `reason`.


class DatasetEntry(TypedDict):
    name: str
    task: str
    credit: str | None
    research_only: NotRequired[bool]
    sha256: list[str]


class StageEntry(TypedDict):
    step: str
    name: str
    folder: str
    seconds: float
    peak_memory_mb: int


class GateResult(TypedDict):
    name: str
    model: str | None
    status: GateStatus
    value: float | None
    limit: float | None
    message: str
    baseline: NotRequired[str]  # The version that was compared with, if not the previous one.
    rejected_version: NotRequired[str]


class ScoreChange(TypedDict):
    model: str
    task: str
    dataset: str
    metric: MetricName
    value: float  # `new` minus `old`, with the 95% interval `low` to `high`, on the `n` shared items.
    low: float
    high: float
    new: float
    old: float
    n: int
    verdict: ChangeVerdict
    is_paired: NotRequired[bool]  # Bits per character only, as is the next key.
    characters_per_token: NotRequired[float]


class WordList(TypedDict):
    count: int
    commonest: list[str]


class WordDrift(TypedDict):
    word: str
    cosine: float | None
    overlap: float
    old_neighbours: list[str]
    new_neighbours: list[str]


class ModelDrift(TypedDict):
    n: int
    centred_cosine: float | None
    neighbour_overlap: float
    residual: NotRequired[float | None]
    moved_most: list[WordDrift]


class Drift(TypedDict):
    new_words: WordList
    lost_words: WordList
    models: dict[str, ModelDrift | None]  # None for too few well-trained words; a manifest omits those models.


class MissingWords(WordList):
    """Imported words that a release lacks for one cause. `commonest` has none that the corpus may have erased."""

    cause: str
    setting: str | None  # The tokenizer setting that would keep them.
    fraction: float  # Of the tokens that the imported vectors were trained on.


class ImportChange(TypedDict):
    """A release compared with its corpus's imported vectors."""

    model: str
    word_count: int
    missing_count: int
    missing_fraction: float  # As in MissingWords.
    missing: list[MissingWords]  # A word can have several causes.
    drift: ModelDrift | None


class TextChange(TypedDict):
    """The corpus compared with the previous release's."""

    old_token_count: int  # Of the train split, as is `new_token_count`.
    new_token_count: int
    added_document_count: NotRequired[int]  # With the next two keys, absent if the documents are not comparable.
    removed_document_count: NotRequired[int]
    is_estimate: NotRequired[bool]


class Continuity(TypedDict):
    kept: bool
    problems: list[str]


class Provenance(TypedDict):
    corpus: str
    language: str
    settings: StoredSettings
    configured_models: NotRequired[dict[str, StoredSettings]]  # Only the keys that the config sets.
    key: str
    run_date: NotRequired[str]  # The UTC date from which `max_age_days` counts back, as YYYY-MM-DD.
    tokenizer_key: str
    scoring_key: str
    sources: list[SourceEntry]
    evaluation: list[DatasetEntry]
    stages: list[StageEntry]


class ReleaseDescription(Provenance):
    grids: dict[str, GridEntry]
    format_version: int
    version: str
    created: str
    previous: str | None
    ancestor_ids: NotRequired[list[str]]
    baseline: NotRequired[str]
    peak_token_count: NotRequired[int]  # Since the baseline.
    suggested_terms: NotRequired[list[str]]
    is_imported: NotRequired[bool]  # Made by `lexmill import-vectors`, so it has no corpus and no scores.
    since_import: NotRequired[ImportChange]
    text_change: NotRequired[TextChange]
    warnings: NotRequired[list[str]]
    id_count: int
    summary: dict[str, Any]  # Corpus.summary
    models: dict[str, ModelEntry]
    libraries: dict[str, str]
    verdict: Literal["published", "held"]
    gates: list[GateResult]
    changes: list[ScoreChange]
    drift: Drift | None
    continuity: Continuity


class Subset(TypedDict):
    """Marks a release that `lexmill export` copied from a part of another."""

    release_id: str  # Of the full release.
    top: int | None


class Manifest(ReleaseDescription):
    files: dict[str, str]  # Includes the report, which is rendered from the other keys.
    file_signatures: NotRequired[dict[str, str]]
    subset: NotRequired[Subset]


def is_release(directory: Path) -> bool:
    return is_regular_file(directory / MANIFEST_FILE)


def is_inside_release(path: Path) -> bool:
    """Other programs write a manifest.json too, so this also requires a tokenizer."""
    return any(is_release(parent) and is_directory(parent / TOKENIZER_DIRECTORY) for parent in (path, *path.parents))


def compute_release_id(release: Path) -> str:
    """Unlike its version name, this differs between two histories of a corpus. A subset has its full release's."""
    subset = read_json(release / MANIFEST_FILE).get("subset")
    return subset["release_id"] if subset else compute_sha256(release / MANIFEST_FILE)[:16]


def describe_origin(release: Path, model: str) -> ExportOrigin:
    manifest, release_id = read_manifest(release), compute_release_id(release)
    return ExportOrigin(corpus=manifest["corpus"], version=manifest["version"], release_id=release_id, model=model)


def read_manifest(release: Path) -> Manifest:
    if not is_release(release):
        raise LexmillError(
            f"{release} is not a release: it has no {MANIFEST_FILE}", "pass a path such as releases/<corpus>/latest"
        )
    try:
        manifest = read_json(release / MANIFEST_FILE)
        is_newer = (format_version := manifest["format_version"]) > FORMAT_VERSION
    except ValueError, KeyError, TypeError:
        problem = f"{release / MANIFEST_FILE} is corrupted or not lexmill's"
        raise LexmillError(problem, "copy the release again") from None
    if is_newer:
        problem = f"{release} has format_version {format_version}, and this lexmill reads up to {FORMAT_VERSION}"
        raise LexmillError(problem, "upgrade lexmill")
    return manifest
