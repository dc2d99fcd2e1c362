"""results/status.json: the state of each corpus of the project directory, whichever config or target last ran it."""

import json
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal, NotRequired, TypedDict

from lexmill.io.files import read_json, write_json
from lexmill.io.paths import is_existing_path
from lexmill.pipeline.paths import CONFIG_FILE, RELEASES_DIRECTORY, STATUS_FILE
from lexmill.release.store import ReleaseStore

type CorpusState = Literal["published", "unchanged", "held", "failed", "unfinished"]


class CorpusStatus(TypedDict):
    state: CorpusState
    message: str
    version: str | None
    latest: str | None
    configs: NotRequired[list[str]]
    reasons: NotRequired[list[str]]  # For a hold.
    changes: NotRequired[list[str]]
    continuity_problems: NotRequired[list[str]]
    warnings: NotRequired[list[str]]
    skipped_gates: NotRequired[list[str]]
    mirror: NotRequired[str]  # The URI of its `latest`, if the mirror is up to date.


class StatusFile:
    """Call under the run lock. `errors` holds, by config, the failures that belong to no corpus."""

    def __init__(self, config_paths: list[Path], corpus_names: list[str]) -> None:
        """`corpus_names` is empty if the config is invalid."""
        self._configs, self._start_time = list(map(str, config_paths)), _get_timestamp()
        self._corpora: dict[str, CorpusStatus] = {}
        self._errors: dict[str, str] = {}
        with suppress(OSError, ValueError, KeyError, TypeError):
            stored = read_json(STATUS_FILE)
            for name, status in stored["corpora"].items():
                configs = status.get("configs", [str(CONFIG_FILE)])
                is_removed = configs == self._configs and corpus_names and name not in corpus_names
                if not is_removed and all(is_existing_path(Path(config)) for config in configs):
                    self._corpora[name] = _refresh_status(name, status)
            self._errors = {
                config: error for config, error in stored["errors"].items() if is_existing_path(Path(config))
            }

    def has_corpus(self, name: str) -> bool:
        return name in self._corpora

    def write(
        self, corpora: dict[str, CorpusStatus] | None = None, error: str | None = None, notify_error: str | None = None
    ) -> str:
        """Without `corpora`, mark the run as active. Return the content as JSON, even if it cannot be stored."""
        if corpora is not None:
            self._corpora |= {name: status | {"configs": self._configs} for name, status in corpora.items()}
            self._errors.pop(self._configs[-1], None)
            self._errors |= {self._configs[-1]: error} if error else {}
        states = {status["state"] for status in self._corpora.values()} | ({"failed"} if self._errors else set())
        final_state = next((state for state in ("failed", "held") if state in states), "ok")
        content = {
            "state": "running" if corpora is None else final_state,
            "message": "\n".join(self._errors.values()) or None,
            "started": self._start_time,
            "finished": None if corpora is None else _get_timestamp(),
            "corpora": self._corpora,
            "errors": self._errors,
            "notify_error": notify_error,
        }
        with suppress(OSError):  # On a full disk, the cause must still be printed.
            write_json(STATUS_FILE, content, indent=1)
        return json.dumps(content, indent=1)


def remove_input_details() -> None:
    """Remove what may name a deleted file or quote its text."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        content = read_json(STATUS_FILE)
        for status in content["corpora"].values():
            status |= {"changes": [], "warnings": []}
        write_json(STATUS_FILE, content, indent=1)


def create_status(corpus: str, state: CorpusState, message: str, version: Path | None = None) -> CorpusStatus:
    return CorpusStatus(
        state=state, message=message, version=version.name if version else None, latest=_get_latest_name(corpus)
    )


def _get_latest_name(corpus: str) -> str | None:
    with suppress(OSError):
        if latest := ReleaseStore(RELEASES_DIRECTORY / corpus).get_latest():
            return latest.name
    return None


def _refresh_status(corpus: str, status: CorpusStatus) -> CorpusStatus:
    """An operator may have promoted or rolled back since the corpus last ran."""
    latest = _get_latest_name(corpus)
    if status["state"] == "held" and latest and latest == status["version"]:
        return status | {"state": "unchanged", "message": latest, "latest": latest, "reasons": []}
    return status | {"latest": latest}


def _get_timestamp() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")
