"""The tables with which the page's search normalizes a word as the release's tokenizer does. See lookup.js."""

from collections.abc import Sequence
from typing import TypedDict

from lexmill.text.simplify import load_converter
from lexmill.text.tokenizer import Tokenizer

MAX_ALIASES = 20_000
# Radicals, which text from a PDF has in place of ideographs, and the ideographs of the Basic Multilingual Plane.
HAN_CODE_POINTS = (*range(0x2E80, 0x2FE0), *range(0x3400, 0xA000), *range(0xF900, 0xFB00))
TRADITIONAL_CONFIG_NAMES = ("s2t", "s2tw")


class WordForms(TypedDict):
    characters: dict[str, str]  # Such as 親 to 亲.
    aliases: list[tuple[str, str]]  # Whole words that `characters` does not convert, such as 藉口 to 借口.


def build_word_forms(tokenizer: Tokenizer, words: Sequence[str]) -> WordForms:
    """Keep only what leads to one of `words`, which are by descending frequency."""
    aliases = dict(tokenizer.token_filter.replacements)
    characters = _build_character_map(tokenizer, set("".join([*words, *aliases])))
    if tokenizer.settings["simplify"] and characters:
        table, version = str.maketrans(characters), tokenizer.settings["rules"]["simplification"]["opencc_version"]
        han_words = [word for word in words if not word.isascii() and word.isalnum()]
        for config_name in TRADITIONAL_CONFIG_NAMES:
            forms = map(load_converter(config_name, version), han_words)
            for form, word in zip(forms, han_words, strict=True):
                if form.translate(table) != word.translate(table):
                    aliases[form] = tokenizer.normalize_word(form)
    rows = {word: row for row, word in enumerate(words)}
    pairs = sorted((pair for pair in aliases.items() if pair[1] in rows), key=lambda pair: rows[pair[1]])
    return WordForms(characters=characters, aliases=pairs[:MAX_ALIASES])


def _build_character_map(tokenizer: Tokenizer, used_characters: set[str]) -> dict[str, str]:
    characters = list(map(chr, HAN_CODE_POINTS))
    if used_characters.isdisjoint(characters):
        return {}
    # On one line, which is then Traditional, so that characters of both scripts are converted too.
    normalized_characters = tokenizer.normalize_text(" ".join(characters)).split(" ")
    return {
        character: normalized
        for character, normalized in zip(characters, normalized_characters, strict=True)
        if normalized != character and normalized in used_characters
    }
