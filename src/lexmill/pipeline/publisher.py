"""Publish a candidate: stage, compare, gate, describe and render, each on the results of the earlier steps."""

import shutil
from pathlib import Path

from lexmill.corpus.document_sample import SAMPLE_FILE
from lexmill.release.baseline import find_baseline
from lexmill.release.candidate import Candidate, stage_release
from lexmill.release.comparison import compare_release
from lexmill.release.description import describe_release
from lexmill.release.gates import apply_gates
from lexmill.release.holds import find_active_rejections
from lexmill.release.ids import save_registry
from lexmill.release.imported_vectors import ImportedVectors
from lexmill.release.store import ReleaseStore
from lexmill.report.page import write_report


def publish_candidate(candidate: Candidate, store: ReleaseStore) -> Path:
    """Add a version to `store`, whose lock the caller holds, and return its directory."""
    with store.create_staging_directory() as directory:
        staged = stage_release(candidate, store, directory)
        imported = ImportedVectors.find(store.directory)
        comparison = compare_release(candidate, staged, store.list_versions(), find_baseline(store), imported)
        verdict = apply_gates(candidate.gates, comparison, find_active_rejections(candidate, staged, store))
        description = describe_release(candidate, staged, comparison, verdict)
        write_report(directory, description, comparison)
        shutil.copyfile(candidate.corpus.directory / SAMPLE_FILE, store.get_sample_path(staged.version))
        if not verdict.is_held:
            save_registry(store, staged.registry)
        return store.add_version(directory, description, publish=not verdict.is_held)
