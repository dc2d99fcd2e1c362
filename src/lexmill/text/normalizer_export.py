"""A tokenizer's rules as the normalizers of Hugging Face's `tokenizers`, which run without lexmill or Python."""

from collections.abc import Iterator

from tokenizers import Regex
from tokenizers.normalizers import NFC, Normalizer, Precompiled, Replace

from lexmill.text.charsmap import compile_charsmap
from lexmill.text.oniguruma import MATCH_START, translate_branches
from lexmill.text.rules import SubstitutionRule, TokenizerRules
from lexmill.text.tokenizer import Tokenizer

_GUARD = "\ue000"  # Temporarily follows a number that must not be masked.
_KEY_CHARACTER, _DIGIT_CHANGE = r"[A-Za-z0-9+/_\-]", "[A-Za-z](?=[0-9])|[0-9](?=[A-Za-z])"
# A regex cannot run a validator, so these approximate two. A number with a wrong checksum is masked too.
_VALIDATOR_LOOKAHEADS = {
    "iban": r"(?<![_\-])(?!ID)",
    "random": (
        f"(?=(?:{_KEY_CHARACTER}{{0,12}}?(?:{_DIGIT_CHANGE})){{3}}"
        f"|{_KEY_CHARACTER}{{0,20}}?(?:{_KEY_CHARACTER}{{0,3}}?(?:{_DIGIT_CHANGE}|[a-z](?=[A-Z]))){{5}})"
    ),
}


def iter_character_normalizers(tokenizer: Tokenizer, rules: TokenizerRules) -> Iterator[Normalizer]:
    """Reproduce `tokenizer.normalize_text`, except that Traditional Chinese is converted without its context."""
    code_points = (*range(1, 0xD800), *range(0xE000, 0x10000))
    characters = [character for character in map(chr, code_points) if character not in "\r\n"]
    normalized = tokenizer.normalize_text("\n".join(characters)).split("\n")
    replacements = {old: new for old, new in zip(characters, normalized, strict=True) if old != new}
    if not tokenizer.settings["keep_punctuation"]:  # Masking accepts any dash or space in a number.
        folded = zip(*rules.get("masking", {}).get("folded_characters", ["", ""]), strict=True)
        replacements = {old: new for old, new in folded if new in "- "} | replacements
    if tokenizer.settings["normalize"]:
        yield Replace(Regex(r"\e\[[0-?]*[@-~]"), "")
    if replacements:
        yield Precompiled(compile_charsmap(replacements))
    if tokenizer.settings["normalize"]:
        yield NFC()
        yield Replace(Regex(r"(?<=\p{Latin})’(?=\p{Latin})"), "'")


def iter_rewrite_normalizers(rules: TokenizerRules) -> Iterator[Normalizer]:
    """Reproduce masking and the spelling rules."""
    for rewrite_rules in filter(None, (rules.get("masking"), rules.get("spelling"))):
        for stage in rewrite_rules["stages"]:
            for substitution in stage["substitutions"]:
                if "\\" not in substitution["replacement"]:  # `Replace` cannot insert a group.
                    yield from _translate_substitution(substitution)


def _translate_substitution(rule: SubstitutionRule) -> Iterator[Normalizer]:
    branches = translate_branches(rule["pattern"], is_ascii=True)
    pattern = "|".join(branch for branch in branches if MATCH_START in branch)
    pattern = pattern.replace(MATCH_START, MATCH_START + _VALIDATOR_LOOKAHEADS.get(rule.get("validator", ""), ""))
    if protected_pattern := "|".join(branch for branch in branches if MATCH_START not in branch):
        yield Replace(Regex(f"(?:{protected_pattern}){MATCH_START}"), _GUARD)
        yield Replace(Regex(f"(?:{pattern})(?!{_GUARD})"), rule["replacement"])
        yield Replace(_GUARD, "")
    else:
        yield Replace(Regex(pattern), rule["replacement"])
