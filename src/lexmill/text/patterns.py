"""Delimiters, special tokens, and the regular expressions that a new tokenizer stores in its rules."""

from collections.abc import Iterable
from functools import cache

import regex

from lexmill.config.entity_types import ENTITY_TYPES
from lexmill.sources.delimiters import INNER_LINE_BREAK, LINE_CONTINUES

# Python treats every delimiter as whitespace, so no token can contain one.
DOCUMENT_END, SENTENCE_END = "\n", INNER_LINE_BREAK
PROTECTED_PREFIX = "\x1c"  # Starts a pre-token that must not be split further.
PRE_TOKEN_END = "\x1f"  # Follows each pre-token's tokens in the input of the corpus encoder.
PUNCTUATION_DELIMITER = "\t"  # Replaces dropped punctuation in the tokens of a pre-token.
_DELIMITERS = PROTECTED_PREFIX + LINE_CONTINUES + SENTENCE_END + PRE_TOKEN_END  # Not whitespace to `regex`.

UNKNOWN = "<unk>"
END_TOKEN = "</s>"
SENTENCE_BOUNDARY_TOKENS = ("<s>", END_TOKEN)
PLACEHOLDERS = {entity_type: f"<{entity_type}>" for entity_type in ENTITY_TYPES}
ENTITY_TYPES_BY_PLACEHOLDER = {placeholder: entity_type for entity_type, placeholder in PLACEHOLDERS.items()}
PLACEHOLDER_PATTERN = f"<(?:{'|'.join(ENTITY_TYPES)})>"

MAX_TOKEN_CHARACTERS = 100
MAX_VERBATIM_TOKEN_CHARACTERS = 2000  # An id can be a URL.
MAX_SENTENCE_TOKENS = 1000

_FLAGS = regex.VERBOSE | regex.V1  # VERBOSE ignores a literal delimiter unless it is in a character class.

# A letter, digit or combining mark of a script that is written with spaces, or that has no dictionary.
_LETTER = r"[[\p{L}\p{M}\p{N}_]--\p{Han}]"
_NON_ASCII_LETTER = r"[[\p{L}\p{M}]--[\p{Han}\p{ASCII}]]"
_SPECIAL_TOKEN = rf"<(?i:unk|/?s)> | {PLACEHOLDER_PATTERN}"
_URL = r"""(?i:https?://|ftp://|www\.) [[!-~]--["<>]]* [A-Za-z0-9/=_]"""
_EMAIL = r"[A-Za-z0-9][A-Za-z0-9._+\-]{0,63}+ @ [A-Za-z0-9\-]{1,63}+ (?:\.[A-Za-z0-9\-]+)+"
_PICTOGRAPH = r"[\p{Extended_Pictographic}--[©®™]] [\ufe0f\p{Emoji_Modifier}\U000e0020-\U000e007f]*"
_EMOJI = rf"\p{{Regional_Indicator}}{{2}} | [0-9\#*]\ufe0f?\u20e3 | {_PICTOGRAPH} (?:\u200d{_PICTOGRAPH})*"
# After Unicode Standard Annex 29: an apostrophe or a period joins letters, and a comma or a period joins digits.
_WORD = rf"""
    {_LETTER}+ (?: (?: (?<=[\p{{L}}\p{{M}}])['’.&·](?=\p{{L}}) | (?<=\d)[.,](?=\d) ) {_LETTER}+ )*
    (?: (?<=\d)% | (?<=\p{{L}})(?:\+\+|\#)(?!{_LETTER}) | (?<=(?<!{_LETTER})\p{{L}}\.\p{{L}})\. )?
"""
_SINGLE_CHARACTER = rf"[^\s{_DELIMITERS}] | [{SENTENCE_END}]"
TOKEN_PATTERN = rf"{_SPECIAL_TOKEN} | {_URL} | {_EMAIL} | {_EMOJI} | {_WORD} | {_SINGLE_CHARACTER}"

# Spans that jieba would split into characters, and rare ideographs, on which its two engines disagree.
# Not even a user dictionary entry splits the group `atomic`.
PROTECTED_SPAN_PATTERN = rf"""
      (?P<atomic> {_SPECIAL_TOKEN} | (?<![A-Za-z0-9]) (?: {_URL} | {_EMAIL} ) )
    | {_EMOJI} | [\p{{Han}}--[\u4e00-\u9fd5]]
    | (?<![A-Za-z0-9]) [A-Za-z0-9]*+ (?: {_NON_ASCII_LETTER} | (?<=[A-Za-z])'[A-Za-z] ) {_LETTER}*
"""
# Names that jieba would split and _WORD does not: Node.js, R&D, U.S., F# and g++.
COMPOUND_NAME_PATTERN = r"""
    (?<![A-Za-z0-9]) (?: [A-Za-z]\.[A-Za-z]\.(?![A-Za-z]) | [A-Za-z]\#(?![A-Za-z0-9])
    | [A-Za-z0-9]++ (?: (?: (?<=[A-Za-z])[.&](?=[A-Za-z]) [A-Za-z0-9]++ )+ | (?<=[A-Za-z])\+\+(?![A-Za-z0-9]) ) )
"""
# Anything but common ideographs, common punctuation, and ASCII other than ' / < @, the start of www. and . & # +
# after a letter.
PROTECTED_SPAN_PREFILTER = (
    r"[^\u4e00-\u9fd5\0-\"$%(-*,\-0-;=-?A-VX-vx-~、。“”‘’《》—…]",
    r"(?<![Ww](?![Ww]{2}\.))(?<![.&#+](?<![A-Za-z].))",
)

_ABBREVIATIONS = "mr|mrs|ms|dr|prof|sr|jr|st|mt|vs|inc|ltd|co|corp|gen|gov|sen|rep|rev|fig|vol|approx|dept|al|cf|ph\\.d"
_MONTHS = "jan|feb|apr|aug|sep|sept|oct|nov|dec"
_CLOSING_PUNCTUATION = r"""["'”’»)\]」』】》）]*+"""
# No lookaround crosses whitespace, so pre-tokens can be processed one at a time.
SENTENCE_END_PATTERN = rf"""
    [.!?。！？]
    (?: (?<=[。！？]|\p{{Han}}[!?])
      | (?={_CLOSING_PUNCTUATION}(?:[\s{SENTENCE_END}\p{{Han}}]|$))
        (?<!\.\.|(?<![\w'])(?i:\p{{Latin}}|{_ABBREVIATIONS}|{_MONTHS})\.|\d\.(?=\p{{Han}}))
    )
    [!?。！？]*+ {_CLOSING_PUNCTUATION}
"""
_WORD_CHARACTER = regex.compile(rf"[\p{{L}}\p{{N}}] | {_EMOJI}", _FLAGS)
_SPACE_BETWEEN_IDEOGRAPHS = regex.compile(r"(?<=\p{Han}) (?=\p{Han})")


def join_documents(texts: Iterable[str]) -> str:
    """Return one line per text. A line break inside a text becomes SENTENCE_END."""
    return "".join([text.replace("\n", SENTENCE_END) + DOCUMENT_END for text in texts]).replace("\r", SENTENCE_END)


@cache
def compile_pattern(pattern: str) -> regex.Pattern:
    return regex.compile(pattern, _FLAGS)


def insert_sentence_ends(text: str, sentence_end_pattern: str) -> str:
    return compile_pattern(sentence_end_pattern).sub(rf"\g<0>{SENTENCE_END}", text)


def is_punctuation(token: str) -> bool:
    return not (token.isalnum() or _WORD_CHARACTER.search(token))


def join_words(words: list[str] | tuple[str, ...]) -> str:
    """Join `words` into one token: `new_york`, but `机器学习`."""
    return _SPACE_BETWEEN_IDEOGRAPHS.sub("", " ".join(words)).replace(" ", "_")
