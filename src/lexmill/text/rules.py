"""The data that determines a tokenizer's tokens. A release stores it, so new releases can have other rules."""

from functools import cache
from pathlib import Path
from typing import Any, NotRequired, TypedDict

from lexmill.io.files import read_json

DATA_DIRECTORY = Path(__file__).parent / "data"


class SimplificationRules(TypedDict):
    """A line is converted if it has a trigger: a Traditional or ambiguous character, in `trigger_context`."""

    opencc_version: str
    overrides: dict[str, str]  # Their longest match takes precedence over OpenCC.
    ambiguous_characters: str  # Traditional in some words only.
    trigger_context: str  # A lookaround, matched after the character.


DEFAULT_SIMPLIFICATION = SimplificationRules(
    opencc_version="1.4.2",
    overrides={"坏": "坏"},  # OpenCC reads it as an old form of 坯, and would corrupt words such as 打坏.
    ambiguous_characters="沈藉覆瞭哩甦衹",
    trigger_context="",
)


class SubstitutionRule(TypedDict):
    pattern: str  # Verbose and ASCII, for `re`. Only its group `value` is replaced.
    replacement: str  # A template.
    validator: NotRequired[str]  # A key of validators.VALIDATORS, which the value must pass.


class RewriteStage(TypedDict):
    prefilter: str  # A fast pattern. The stage is skipped in a window that does not contain it.
    substitutions: list[SubstitutionRule]


class RewriteRules(TypedDict):
    trigger: list[str]  # A CharacterScanner's character class and lookaround.
    folded_characters: NotRequired[list[str]]  # For `str.maketrans`. Patterns are matched against the folded text.
    stages: list[RewriteStage]


class BlocklistRules(TypedDict):
    salt: str
    entry_hashes: list[str]
    initial_hashes: list[str]  # Of each entry's first unit.
    unit_counts: list[int]  # The entries' distinct lengths, longest first. Empty if entries are verbatim tokens.


class SegmentedLineRules(TypedDict):
    min_gap_count: int  # Of spaces between two ideographs.
    max_mean_word_length: float  # In ideographs.


class TokenizerRules(TypedDict, total=False):
    """A missing pattern or `simplification` has a default, which must never change. Other rules are optional."""

    token_pattern: str
    sentence_end_pattern: str
    protected_pattern: str
    protected_prefilter: list[str]  # A CharacterScanner's character class and lookaround.
    character_map: dict[str, str]
    simplification: SimplificationRules
    segmented_lines: SegmentedLineRules
    spelling: RewriteRules  # Apostrophes and emphasis.
    word_frequencies: dict[str, int]  # For jieba's dictionary.
    phrases_stop_at_punctuation: bool
    masking: RewriteRules
    blocklist: BlocklistRules
    unknown_aliases: list[str]  # Tokens that become `<unk>`.
    stop_words: list[str]
    replacements: dict[str, str]  # No value is also a key.


@cache
def read_data_file(name: str) -> Any:
    """The result is shared, so callers must not modify it."""
    return read_json(DATA_DIRECTORY / f"{name}.json")


def apply_default_rules(rules: TokenizerRules) -> TokenizerRules:
    return read_data_file("default_patterns") | {"simplification": DEFAULT_SIMPLIFICATION} | rules
