"""The keys of a release's JSON files, other than the manifest. Code converts to and from these by name."""

from typing import Any, Literal, NotRequired, TypedDict

MetricName = Literal["spearman", "accuracy", "ndcg_at_10", "perplexity", "error", "bits_per_character"]
type StoredSettings = dict[str, Any]  # A settings class as JSON. Only the package that defines the class reads it.
type StoredMetadata = dict[str, Any]  # A result's `about`: its dataset's credit, notes and unread lines, or `words`.


class ModelDescription(TypedDict):
    kind: str
    settings: StoredSettings
    train_seconds: float


class ModelFile(ModelDescription):
    curve: list[dict[str, float]]  # The training history, one row per epoch.
    details: dict[str, Any]


class TokenizerFile(TypedDict):
    settings: StoredSettings
    entries: list[str]  # Of the user dictionaries.
    phrases: list[list[str]]


class VocabularyFile(TypedDict):
    words: list[str]
    ids: NotRequired[list[int]]  # Assigned on publishing.
    counts: list[int]


class NgramsFile(TypedDict):
    order: int
    words: list[str]


class NetworkFile(TypedDict):
    shape: StoredSettings
    weights: list[str]
    words: list[str]


class MixtureFile(TypedDict):
    parts: list[str]  # The component models' names.
    gates: list[list[float]]
    votes: list[list[float]]  # The log weights of the cache counts.


class ExportOrigin(TypedDict):
    """The model that an exported file came from."""

    corpus: str
    version: str
    release_id: str
    model: str


class MetricRow(TypedDict):
    model: str
    task: str
    dataset: str
    metric: MetricName
    value: float | None
    n: int
    coverage: float
    low: float | None
    high: float | None
    total: int
    section: str | None
    variant: str | None
    unknown_rate: NotRequired[float | None]
    basis: NotRequired[str]
    unread_lines: NotRequired[int]


# outcomes.npz has a JSON list of results under RESULTS_MEMBER, and each result's arrays as `<index>.<key>`.
RESULTS_MEMBER = "outcomes"
# The stored key of each field of EvaluationResult.
RESULT_KEYS = {
    "task": "task",
    "dataset": "dataset",
    "metric": "metric",
    "total_count": "total",
    "item_keys": "items",
    "values": "values",
    "gold_scores": "gold",
    "token_counts": "sizes",
    "cluster_keys": "groups",
    "section_indices": "section_of",
    "section_sizes": "sections",
    "section": "section",
    "variant": "variant",
    "fingerprint": "basis",
    "unknown_rate": "unknown_rate",
    "metadata": "about",
}
