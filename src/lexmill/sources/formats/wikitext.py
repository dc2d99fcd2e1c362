"""Convert wiki markup to plain text, in linear time even if brackets are deeply nested or unclosed."""

import re
from collections.abc import Callable, Collection
from itertools import takewhile

from lexmill.sources.formats.markup import decode_entities

DROPPED_TAGS = (
    "ref|references|math|chem|ce|gallery|imagemap|timeline|score|graph|mapframe|maplink|templatedata"
    "|syntaxhighlight|source|pre|table|style|script|includeonly"
)
UNPARSED_SPAN_START = re.compile(rf"<!--|<({DROPPED_TAGS}|nowiki)(?=[\s/>])[^<>]*>", re.IGNORECASE)
BRACKET = re.compile(r"\{\{|\}\}|\[\[|\]\]|-\{(?!\{)|\}-|\n[ :]*\{\||\n *\|\}(?!\})")
OPENER_BY_CLOSER = {"}}": "{{", "]]": "[[", "}-": "-{", "|}": "{|"}
MAX_BRACKET_DEPTH = 40

LINE_BREAK = re.compile(r"<(?:br|/?(?:p|div|li|blockquote))\b[^<>]*>", re.IGNORECASE)
# A name alone or with `attribute=`, unlike `x<y and y>z`.
TAG = re.compile(r"</?[A-Za-z][\w:-]*+(?:\s++[\w:-]++\s*+=[^<>\n]*+|\s*+/?)>")
EXTERNAL_LINK = re.compile(r"\[(?:https?:|ftp:)?//[^\s\[\]]*+ ?([^\[\]\n]*+)\]")
EMPHASIS_OR_SWITCH = re.compile(r"'{2,}|__[A-Z]+__")
# Headings, rows of tables that templates opened, list markers and horizontal rules.
LINE_MARKUP = re.compile(r"\n(?:=.*|[ \t]*[|!].*|[*#:;]+|-{4,})")
EMPTY_PARENTHESES = re.compile(r"[(（][\s,;，；、：:]*+[)）]")

# Templates that render as one character, without which the words on both sides would merge.
TEXT_BY_TEMPLATE = {
    **dict.fromkeys(("ndash", "en dash", "endash", "--"), "–"),
    **dict.fromkeys(("mdash", "em dash", "emdash"), "—"),
    **dict.fromkeys(("snd", "spnd", "sndash", "spaced ndash", "spaced en dash", "dash"), " – "),
    **dict.fromkeys(("nbsp", "sp", "space", "spaces", "thinsp", "break", "br"), " "),
    **dict.fromkeys(("dot", "·", "middot", "bull", "•"), " · "),
    **{"nbhyph": "-", "times": "×", "'s": "'s", "'": "'", "=": "="},
}
RANGE_WORDS = {"to", "and", "or", "by", "x", "×", "-", "–", "+/-", "±", "to(-)", "and(-)"}
LANGUAGE_PREFIX = re.compile(r"[a-z]{2,3}(?:-[a-z]+)*|simple")
CHINESE_NAMESPACES = {"文件", "档案", "檔案", "图像", "圖像", "分类", "分類"}
VARIANT = re.compile(r"(?:^|;|=>)\s*(zh(?:-[a-z]+)?)\s*:", re.IGNORECASE)
PREFERRED_VARIANTS = ("zh-cn", "zh-hans", "zh", "zh-sg", "zh-my")
VARIANT_FLAGS = re.compile(r"\s*([A-Z-](?:;[A-Z])*|zh[a-z;-]*)?\s*\|")


def strip_markup(markup: str, namespace_names: Collection[str]) -> str:
    """Return an article's text, with one paragraph per line."""
    renderers: dict[str, Callable[[str], str]] = {
        "{{": _render_template,
        "[[": lambda content: _render_link(content, namespace_names),
        "-{": _render_variant,
        "{|": lambda content: "\n",
    }
    text = _render_brackets("\n" + _remove_unparsed_spans(markup), renderers)
    text = TAG.sub("", LINE_BREAK.sub("\n", text))
    text = LINE_MARKUP.sub("\n", EMPHASIS_OR_SWITCH.sub("", EXTERNAL_LINK.sub(r"\1", text)))
    text = decode_entities(EMPTY_PARENTHESES.sub("", text))
    return "\n".join(filter(None, map(str.strip, text.split("\n"))))


def _remove_unparsed_spans(markup: str) -> str:
    """Drop comments, references, formulas and code first: the brackets inside them are not markup."""
    chunks, position = [], 0
    unclosed_tags = set()
    while opener := UNPARSED_SPAN_START.search(markup, position):
        chunks.append(markup[position : opener.start()])
        position, tag = opener.end(), (opener[1] or "").lower()
        if opener[0].endswith("/>") or tag in unclosed_tags:
            continue
        if not (closer := re.compile(rf"</{tag}\s*>" if tag else "-->", re.IGNORECASE).search(markup, position)):
            unclosed_tags.add(tag)
            continue
        if tag == "nowiki":
            chunks.append(re.sub(r"[][{}<'|]", lambda match: f"&#{ord(match[0])};", markup[position : closer.start()]))
        position = closer.end()
    return "".join(chunks) + markup[position:]


def _render_brackets(markup: str, renderers: dict[str, Callable[[str], str]]) -> str:
    """Replace each pair of brackets, innermost first. An unmatched bracket is dropped and its text kept."""
    chunks: list[str] = []
    openers: list[str] = []
    starts: list[int] = []  # For each opener, the index of its first chunk.
    position = 0
    while bracket := BRACKET.search(markup, position):
        chunks.append(markup[position : bracket.start()])
        position, delimiter = bracket.end(), bracket[0][-2:]
        if delimiter in renderers:
            if len(openers) == MAX_BRACKET_DEPTH:
                del openers[0], starts[0]
            openers.append(delimiter)
            starts.append(len(chunks))
        elif (opener := OPENER_BY_CLOSER[delimiter]) in openers:
            depth = len(openers) - 1 - openers[::-1].index(opener)
            chunks[starts[depth] :] = [renderers[opener]("".join(chunks[starts[depth] :]))]
            del openers[depth:], starts[depth:]
    return "".join(chunks) + markup[position:]


def _render_template(content: str) -> str:
    """Drop a template, unless it is a common one that renders as inline text."""
    name, _, argument_text = content.partition("|")
    name = name.strip().lower()
    if name in ("convert", "cvt"):  # A value, any more values of a range, and the unit.
        arguments = [argument.strip() for argument in argument_text.split("|") if "=" not in argument]
        range_count = len(list(takewhile(RANGE_WORDS.__contains__, arguments[1::2])))
        return " ".join(arguments[: 2 + 2 * range_count]).replace("(-)", "")
    if name in ("lang", "nowrap", "le", "tsl") or name.startswith(("lang-", "link-")):
        arguments = [argument for argument in argument_text.split("|") if "=" not in argument]
        return " ".join(arguments[{"lang": slice(1, 2), "tsl": slice(2, 3)}.get(name, slice(0, 1))])
    return TEXT_BY_TEMPLATE.get(name, "")


def _render_link(content: str, namespace_names: Collection[str]) -> str:
    target, _, label = content.partition("|")
    prefix, colon, _ = target.strip().partition(":")
    if colon and prefix:
        is_other_language = LANGUAGE_PREFIX.fullmatch(prefix) and not label
        if is_other_language or prefix.lower() in namespace_names or prefix in CHINESE_NAMESPACES:
            return ""
    return label or target.lstrip(":")


def _render_variant(content: str) -> str:
    """Select one variant of Chinese Wikipedia's `-{zh-cn:软件;zh-tw:軟體}-`, preferring zh-cn."""
    if flags := VARIANT_FLAGS.match(content):
        if set(flags[1] or "") & set("HT") or flags[1] == "-":  # Invisible page or title conversion rules.
            return ""
        content = content[flags.end() :]
    _, *parts = VARIANT.split(content)
    variants = {name.lower(): text.strip("; ") for name, text in zip(parts[::2], parts[1::2], strict=True)}
    preferred = (variants[name] for name in PREFERRED_VARIANTS if name in variants)
    return next(preferred, next(iter(variants.values()), content))
