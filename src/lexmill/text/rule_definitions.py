"""The rules of a new tokenizer. A change here affects no stored tokenizer."""

import unicodedata

from lexmill.release_format.schemas import StoredSettings
from lexmill.text import patterns
from lexmill.text.masking_rules import create_masking_rules
from lexmill.text.rules import (
    RewriteRules,
    RewriteStage,
    SegmentedLineRules,
    SubstitutionRule,
    TokenizerRules,
    read_data_file,
)
from lexmill.text.simplification_rules import create_simplification_rules

_LATIN_LIGATURES, _KANGXI_RADICALS = range(0xFB00, 0xFB07), range(0x2F00, 0x2FD6)
_CLITIC = r"(?i:s|ll|re|ve|d|m)(?![\w'’`])"
_APOSTROPHE_RULES = [
    SubstitutionRule(pattern=rf"(?P<value>[´‘ʼ′]) (?<=[A-Za-z].) (?:{_CLITIC}|[Tt]\b)", replacement="'"),
    SubstitutionRule(pattern=r"(?P<value>`) (?<=[A-Za-z][Nn]`) [Tt]\b", replacement="'"),
]
_APOSTROPHE_TRIGGER = r"(?<=[A-Za-z][´‘ʼ′`])(?=[A-Za-z])"
_WORD_RULES = [
    SubstitutionRule(pattern=rf"(?<=[A-Za-z]) (?P<value>[ ]['’]) {_CLITIC}", replacement="'"),
    SubstitutionRule(pattern=r"(?<=[A-Za-z]) (?P<value>[ ]) [Nn]['’][Tt]\b", replacement=""),
    SubstitutionRule(
        pattern=r"(?P<value> _ (?<![\w/\\.=\-]_) (?P<text>[A-Za-z\xc0-\u024f][^_\n\x1e]{0,38}+) (?<!\s) _ ) (?!\w)",
        replacement=r"\g<text>",
    ),
]
_WORD_TRIGGER = rf"(?<=[ ]['’])(?={_CLITIC})|(?<=[ ][Nn]['’])|(?<=_)(?<![A-Za-z0-9_]_)(?=[^\W_])"
_SEGMENTED_LINES = SegmentedLineRules(min_gap_count=2, max_mean_word_length=2.5)  # Words average 1.6 ideographs.


def create_rules(settings: StoredSettings) -> TokenizerRules:
    """Return the rules that `settings` call for, except those that come from files."""
    rules, kind = TokenizerRules(phrases_stop_at_punctuation=True), settings["kind"]
    if kind == "words":
        rules["token_pattern"] = patterns.TOKEN_PATTERN
    if kind == "jieba":
        rules["protected_pattern"] = patterns.PROTECTED_SPAN_PATTERN
        rules["protected_prefilter"] = list(patterns.PROTECTED_SPAN_PREFILTER)
    if kind in ("words", "jieba"):
        rules["sentence_end_pattern"] = patterns.SENTENCE_END_PATTERN
    if settings["normalize"]:
        rules["character_map"] = _create_character_map()
        rules["spelling"] = _create_spelling_rules(kind)
        if kind == "jieba":
            rules["protected_pattern"] += f"| {patterns.COMPOUND_NAME_PATTERN}"
            rules["segmented_lines"] = _SEGMENTED_LINES
    if not settings["lowercase"]:
        rules["unknown_aliases"] = ["<UNK>"]  # KenLM reads it as `<unk>`, so no ARPA file can have it as a word.
    if settings["simplify"]:
        rules["simplification"] = create_simplification_rules()
    if settings["mask_pii"]:
        rules["masking"] = create_masking_rules(settings["mask_pii"])
    return rules


def _create_spelling_rules(kind: str) -> RewriteRules:
    stages = [RewriteStage(prefilter="[´‘ʼ′`]", substitutions=_APOSTROPHE_RULES)]
    if kind not in ("words", "jieba"):  # Segmented text has the tokens that its author chose.
        return RewriteRules(trigger=["[´‘ʼ′`]", _APOSTROPHE_TRIGGER], stages=stages)
    stages.append(RewriteStage(prefilter="['’_]", substitutions=_WORD_RULES))
    return RewriteRules(trigger=["[´‘ʼ′`'’_]", f"(?:{_APOSTROPHE_TRIGGER}|{_WORD_TRIGGER})"], stages=stages)


def _create_character_map() -> dict[str, str]:
    """Map the forms that text extracted from a PDF has in place of letters and ideographs."""
    characters, supplement = map(chr, [*_LATIN_LIGATURES, *_KANGXI_RADICALS]), read_data_file("cjk_radicals")
    character_map = {character: unicodedata.normalize("NFKC", character) for character in characters}
    return character_map | dict(zip(supplement["radicals"], supplement["ideographs"], strict=True))
