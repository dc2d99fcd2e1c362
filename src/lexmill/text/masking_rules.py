"""The masking rules of a new tokenizer: the patterns of `pii_patterns`, and the trigger that finds their candidates."""

from collections.abc import Collection

from lexmill.text.patterns import PLACEHOLDERS
from lexmill.text.pii_patterns import STAGES, EntityPattern
from lexmill.text.rules import RewriteRules, RewriteStage, SubstitutionRule

# Every match of a pattern has a trigger in it or beside it. The letters are those of a key that has no digit.
# The scan precedes normalization, so it accepts full-width forms. It tests only the first digit of a run.
_TRIGGER_CHARACTERS = r"[0-9０-９@＠/／:：=＝)）\]］JKQVXZ码碼钥鑰]"
_ANY_KEY_CHARACTER = r"[A-Za-z0-9+/_\-Ａ-Ｚａ-ｚ０-９－＿]"
_LONG_KEY = "|".join(
    rf"(?<={_ANY_KEY_CHARACTER}{{{length}}})(?={_ANY_KEY_CHARACTER}{{{13 - length}}})" for length in (1, 5, 9, 13)
)
_HEX_DIGIT, _SECRET_LABEL_END = "[0-9A-Fa-f０-９Ａ-Ｆａ-ｆ]", "(?i:key|ken|ret|ord|.wd)"
# After a digit or a capital: 7 digits, an IPv4 address or a key, but no date. After any other character: `(at)`, a
# secret's label, an IPv6 address, a URL's query or path, an @, or a Chinese password's label.
_TRIGGER_CONTEXT = rf"""(?x:
    (?<=[\dA-Z]) (?:
        (?= (?:[^\w\n,，:]{{0,6}}+\d){{6}} | \d{{0,2}}(?:[.．]\d{{1,3}}){{3}} )
        (?!\d{{3}}-\d\d-\d\d(?![\d\-]|[ ]?\d\d\d))
      | (?: (?={_ANY_KEY_CHARACTER}{{7}}) | (?<={_ANY_KEY_CHARACTER}{{8}}) ) (?:{_LONG_KEY}) )
  | (?<![\dA-Z]) (?:
        (?<=[)）\]］]) (?<=[\[(［（][AaＡａ][TtＴｔ].)
      | (?<=[:：=＝]) (?: (?<={_SECRET_LABEL_END}.) | (?<={_SECRET_LABEL_END}["' ].)
                      | (?<={_HEX_DIGIT}{{4}}[:：]) (?=\w{{0,4}}[:：]) | (?<=\w=)(?=\w) | (?<=[ ]=)(?=[ ]\w) )
      | (?<=/) (?: (?<=[:/ ]/) | (?<=\.\w\w/) | (?<=\.\w{{3}}/) | (?<=\.\w{{4}}/) | (?<=ple/) | (?<=:\d{{4}}/) )
      | (?<=[@＠／]) | (?<=密[码碼钥鑰]) )
)"""

_FULL_WIDTH, _DASHES, _SPACES = "".join(map(chr, range(0xFF01, 0xFF5F))), "‐‑‒–—―−", "\xa0\u2007\u2009\u202f\u3000"
_FOLDED_CHARACTERS = [
    _FULL_WIDTH + _DASHES + _SPACES,
    "".join(map(chr, range(0x21, 0x7F))) + "-" * len(_DASHES) + " " * len(_SPACES),
]


def create_masking_rules(entity_types: Collection[str]) -> RewriteRules:
    stages = [
        RewriteStage(prefilter=prefilter, substitutions=substitutions)
        for prefilter, patterns in STAGES
        if (substitutions := [_create_rule(pattern) for pattern in patterns if pattern.entity_type in entity_types])
    ]
    trigger = [_TRIGGER_CHARACTERS, _TRIGGER_CONTEXT]
    return RewriteRules(trigger=trigger, folded_characters=_FOLDED_CHARACTERS, stages=stages)


def _create_rule(pattern: EntityPattern) -> SubstitutionRule:
    replacement = f"{pattern.kept_text} {PLACEHOLDERS[pattern.entity_type]} "
    rule = SubstitutionRule(pattern=" ".join(pattern.pattern.split()), replacement=replacement)
    if pattern.validator:
        rule["validator"] = pattern.validator
    return rule
