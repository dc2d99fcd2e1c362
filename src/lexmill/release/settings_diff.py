"""Compare two releases' settings."""

from collections.abc import Iterator, Mapping
from typing import Any

from lexmill.release_format.manifest import ModelEntry, Provenance

# These determine no token and no vector. The corpus's `models` are covered by `configured_models`.
IGNORED_KEYS = ("name", "gates", "evaluation", "models")
MAX_GRADUAL_RATIO = 1.25
DEFAULT_CHANGE_CAUSE = "with the corpus's size or lexmill's version; no action is needed"


def flatten_settings(provenance: Provenance) -> dict[str, Any]:
    """Return what the config says, by keys such as `min_count` and `models.cbow.window`."""
    settings = {key: value for key, value in provenance["settings"].items() if key not in IGNORED_KEYS}
    return dict(_flatten_mapping(settings | {"models": provenance.get("configured_models", {})}))


def list_changed_keys(new: Mapping[str, Any], old: Mapping[str, Any]) -> list[str]:
    return [key for key in {**old, **new} if new.get(key) != old.get(key)]


def describe_changed_defaults(
    provenance: Provenance, models: Mapping[str, ModelEntry], old_models: Mapping[str, ModelEntry]
) -> Iterator[str]:
    """Yield each jump in a setting that the config leaves to its default, which may depend on the corpus's size."""
    for name, configured in provenance.get("configured_models", {}).items():
        if name not in models or name not in old_models or models[name]["kind"] != old_models[name]["kind"]:
            continue
        new, old = models[name]["settings"], old_models[name]["settings"]
        for key in list_changed_keys(new, old):
            if key in old and key in new and key not in configured and not _is_gradual(new[key], old[key]):
                yield f"{name}'s default {key} changed from {old[key]} to {new[key]}, {DEFAULT_CHANGE_CAUSE}."


def _is_gradual(new: Any, old: Any) -> bool:
    is_numeric = all(type(value) in (int, float) for value in (new, old))
    return is_numeric and max(new, old) <= MAX_GRADUAL_RATIO * min(new, old)


def _flatten_mapping(mapping: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in mapping.items():
        yield from _flatten_mapping(value, f"{prefix}{key}.") if isinstance(value, dict) else [(prefix + key, value)]
