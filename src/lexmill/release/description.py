"""Build a release's manifest, except for its checksums, from the results of the earlier steps."""

from datetime import UTC, datetime

from lexmill.corpus.store import Corpus
from lexmill.corpus.terms import list_corpus_terms
from lexmill.release.baseline import select_next_baseline
from lexmill.release.candidate import Candidate, StagedRelease
from lexmill.release.comparison_result import Comparison, ReleaseDiff
from lexmill.release.gates import Verdict
from lexmill.release.text_change import compute_text_change
from lexmill.release_format.manifest import (
    FORMAT_VERSION,
    Drift,
    ModelDrift,
    ReleaseDescription,
    compute_release_id,
    read_manifest,
)

MAX_SUGGESTED_TERMS = 12


def describe_release(
    candidate: Candidate, staged: StagedRelease, comparison: Comparison, verdict: Verdict
) -> ReleaseDescription:
    diff, previous = comparison.diff, staged.previous
    problems = diff["problems"] if diff else []
    baseline = select_next_baseline(staged.version, comparison, verdict.is_held)
    peak_token_count = candidate.corpus.summary["splits"]["train"]["tokens"]
    if baseline != staged.version and (change := comparison.baseline or comparison.previous):
        peak_token_count = max(peak_token_count, change.corpus.old_token_count, change.corpus.peak_token_count)
    ancestor_ids = [compute_release_id(previous), *read_manifest(previous).get("ancestor_ids", [])] if previous else []
    description: ReleaseDescription = {
        "format_version": FORMAT_VERSION,
        "version": staged.version,
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "previous": previous.name if previous else None,
        "ancestor_ids": ancestor_ids,
        "baseline": baseline,
        "peak_token_count": peak_token_count,
        "warnings": candidate.warnings + comparison.warnings,
        "id_count": len(staged.registry),
        **candidate.provenance,
        "summary": candidate.corpus.summary,
        "suggested_terms": _list_suggested_terms(candidate.corpus, candidate.provenance["settings"]["min_count"]),
        "grids": staged.grids,
        "models": staged.models,
        "libraries": staged.libraries,
        "verdict": "held" if verdict.is_held else "published",
        "gates": verdict.gates,
        "changes": diff["changes"] if diff else [],
        "drift": _describe_drift(diff) if diff else None,
        "continuity": {"kept": not problems, "problems": problems},
    }
    if previous and comparison.previous:
        description["text_change"] = compute_text_change(candidate, previous, comparison.previous.corpus)
    if comparison.since_import:
        description["since_import"] = comparison.since_import
    return description


def _list_suggested_terms(corpus: Corpus, min_count: int) -> list[str]:
    """Omit a term that may have a word below `min_count`, since a release must not reveal such a word."""
    terms, words = [] if corpus.has_ids else list_corpus_terms(corpus, None), set(corpus.words)
    texts = [term.text for term in terms if term.sample_count >= min_count or words.issuperset(term.tokens)]
    return texts[:MAX_SUGGESTED_TERMS]


def _describe_drift(diff: ReleaseDiff) -> Drift:
    models: dict[str, ModelDrift | None] = {name: drift for name, drift in diff["models"].items() if drift}
    # Lost words are only counted, since they may have been erased on purpose.
    return {"new_words": diff["new_words"], "lost_words": diff["lost_words"] | {"commonest": []}, "models": models}
