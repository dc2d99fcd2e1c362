"""Remove from stored settings what would show consumers a local path, a file name or a credential."""

from typing import Any

REDACTED = "(private)"
PRIVATE_KEYS = frozenset(
    {
        "path",
        "url",
        "member",
        "exclude",
        "file_encodings",
        "query",
        "where",
        "text_pattern",
        "user_dicts",
        "blocklist_files",
        "stop_word_files",
        "replacement_files",
        "function_files",
        "init_from",
    }
)


def redact_settings(value: Any, is_private: bool = False) -> Any:
    """Replace each value of one of PRIVATE_KEYS, at any depth."""
    if isinstance(value, dict) and not is_private:
        return {key: redact_settings(item, key in PRIVATE_KEYS) for key, item in value.items()}
    if isinstance(value, list):
        return [redact_settings(item, is_private) for item in value]
    return REDACTED if is_private and value else value
