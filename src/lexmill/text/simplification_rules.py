"""A new tokenizer's exceptions to OpenCC's conversion, which leave Simplified text unchanged."""

from collections.abc import Iterable
from itertools import filterfalse

from lexmill.text.rules import DEFAULT_SIMPLIFICATION, SimplificationRules
from lexmill.text.simplify import Simplifier, load_converter

# Characters that Simplified text also uses, mostly in names, and the model-written contexts that are Traditional.
_TRADITIONAL_CONTEXTS = {
    "乾": "(?=[燥杯脆旱枯涸咳洗粮净爹妈])|(?<=[饼晒烘吹擦烤肉萄].)",
    "沈": "(?=[默迷睡浸溺湎痛陷寂甸])|(?<=[深消].)(?!阳)",
    "著": "(?<=[接跟有看笑拿睡坐站味沿穿].)(?![名作称述者书录有文译])|(?=急)",
    "藉": "(?<![慰狼枕蕴].)(?=[口故此助以由着机])",
    "覆": "(?<=[回答反重批].)(?![盖灭没辙膜])",
    "瞭": "(?=[解然如若])|(?<=明.)(?!望)",
    "昇": "(?=[级高华])|(?<=[上提].)",
    "徵": "(?=[求收集兆])|(?<=[特象].)",
    "甦": "(?=[醒生])|(?<=复.)",
    "哩": "(?<=[英海].)",
    "吒": "(?<=叱.)",
    "衹": "(?=得)",
    **dict.fromkeys("脩薹袷", "(?!)"),
}
# Taiwan writes 著 for 着, which `t2s` leaves. In these words it is 著 in Simplified too.
_WORDS_WITH_ZHU = """
    著名 著作 著述 著者 著有 著文 著稱 著称 著書 著书 著錄 著录 顯著 显著 名著 原著 土著 卓著 昭著 巨著 鉅著 拙著 撰著
    所著 合著 專著 专著 論著 论著 編著 编著 譯著 译著 遺著 遗著 見微知著 见微知著
"""
_WORDS_WITH_ZHE = "配合著 結合著 混合著 融合著 迎合著 討論著 談論著 議論著"  # Each ends in one of the words above.
# OpenCC leaves 乾 in these only if the other characters are Traditional.
_SIMPLIFIED_NAMES = "萧乾 王丙乾 李承乾 乾清宫 乾清门 乾县 乾安县 扭转乾坤"


def create_simplification_rules() -> SimplificationRules:
    from opencc import __version__ as opencc_version

    convert = load_converter("t2s", opencc_version)
    overrides = {"著": "着"} | {word: convert(word) for word in _WORDS_WITH_ZHU.split()}
    overrides |= {word: convert(word).replace("著", "着") for word in _WORDS_WITH_ZHE.split()}
    ambiguous_characters = "".join(_TRADITIONAL_CONTEXTS)
    contexts = "|".join(f"(?<={character})(?:{context})" for character, context in _TRADITIONAL_CONTEXTS.items())
    rules = SimplificationRules(
        opencc_version=opencc_version,
        overrides=DEFAULT_SIMPLIFICATION["overrides"] | overrides,
        ambiguous_characters=ambiguous_characters,
        trigger_context=f"(?:(?<![{ambiguous_characters}])|{contexts})",
    )
    return protect_words(rules, _SIMPLIFIED_NAMES.split())


def protect_words(rules: SimplificationRules, words: Iterable[str]) -> SimplificationRules:
    """Return rules that leave `words`, which are Simplified, unchanged in a Traditional line too."""
    ambiguous_characters, convert = set(rules["ambiguous_characters"]), Simplifier(rules).convert_text
    candidates = (word for word in filterfalse(ambiguous_characters.isdisjoint, words) if len(word) > 1)
    protected_words = {word: word for word in sorted(candidates) if convert(word) != word}
    return rules | {"overrides": rules["overrides"] | protected_words}
