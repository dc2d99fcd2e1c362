"""Markdown files, and the HTML or Markdown inside a record's field. Prose such as `x<y` is not markup."""

import html
import re
from typing import Any

from lexmill.sources.formats import html_text
from lexmill.sources.member import Member

# Not `s`, which also delimits sentences.
INLINE_TAGS = "a abbr b big body br cite code del em font head html i img ins kbd link meta small span strong sub sup u"
KNOWN_TAGS = {*html_text.BLOCK_TAGS, *INLINE_TAGS.split()}
TAG_START = re.compile(r"<(?:(/?)([A-Za-z][\w:.-]*+)((?:\s[^<>]*+)?/?)>|!--|!doctype|\?xml)?", re.IGNORECASE)
CLOSING_TAG = re.compile(r"</([A-Za-z][\w:.-]*)\s*>")
ATTRIBUTE = re.compile(r"\s+[\w:-]+\s*=")
# Unlike a tag that prose mentions, HTML has a closing tag, a line break, a quoted attribute or a comment.
HTML_EVIDENCE = re.compile(r"""</(?!s>)[A-Za-z][\w:.-]*>|<(?:br|hr|p|li) ?/?>|<\w+ [\w:-]+=["'][^<>]*>|<!--""", re.I)
MARKDOWN_EVIDENCE = re.compile(r"```|\]\((?:https?:|mailto:|[./#]|[\w/-]+\.\w)[^()\n]{0,2000}\)")
AUTOLINK = re.compile(r"<https?://[^\s<>]*>")
ENTITY = re.compile(r"&#?\w{1,30};")  # html.unescape fails on a number of thousands of digits.
LITERAL_LESS_THAN = "\ufdd0"  # A noncharacter. Unlike `&lt;`, it also survives a Markdown code span.
# The admonitions and templates of static site generators, and MDX's imports.
SITE_DIRECTIVE = re.compile(r"""^(?::::.*|!!! .*|import .* from ["'].*)|\{%[^{}]*%\}|\{\{[<%][^{}]*[>%]\}\}""", re.M)
FRONT_MATTER = re.compile(r"\A\s*(---|\+\+\+)[ \t]*\n(?=\S).*?\n(?:\1|\.\.\.)[ \t]*$", re.DOTALL | re.MULTILINE)
MAX_PARAGRAPH_LINES = 50  # A longer Markdown paragraph is a list of one-line documents.


def read_markdown(member: Member) -> list[str]:
    paragraphs: list[str] = []
    for block in _split_markup(SITE_DIRECTIVE.sub("", member.read_text()), is_markdown=True):
        lines = block.split("\n") if block.count("\n") > MAX_PARAGRAPH_LINES else [block]
        paragraphs += map(html_text.normalize_whitespace, lines)
    return paragraphs


def strip_markup(text: str) -> str:
    """Return a field's prose, with one paragraph per line. Text without markup is returned as it is."""
    if "&" in text and not HTML_EVIDENCE.search(text):
        text = decode_entities(text)  # This may reveal HTML that an export escaped.
    is_markdown = ("](" in text or "```" in text) and bool(MARKDOWN_EVIDENCE.search(text))
    if not (is_markdown or ("<" in text and HTML_EVIDENCE.search(text))):
        return text
    if not re.search(r"<(?:p|div|br)\b", text, re.IGNORECASE):  # Otherwise, newlines only wrap the HTML.
        return "\n".join(map(str.strip, _split_markup(text, is_markdown))).replace(html_text.LINE_BREAK, "\n")
    return "\n".join(map(html_text.normalize_whitespace, _split_markup(text, is_markdown)))


def decode_entities(text: str) -> str:
    return ENTITY.sub(lambda entity: html.unescape(entity[0]), text)


def _split_markup(text: str, is_markdown: bool) -> list[str]:
    text = _escape_literal_brackets(AUTOLINK.sub("", text) if is_markdown else text)
    blocks = html_text.extract_within_limits(_extract_blocks, _render_markdown(text) if is_markdown else text)
    return [block.replace(LITERAL_LESS_THAN, "<") for block in blocks]


def _extract_blocks(markup: bytes) -> list[str]:
    return html_text.split_blocks(html_text.parse_html(markup).body, _is_footnote_number)


def _is_footnote_number(node: Any, tag: str) -> bool:
    return tag == "sup" and node.attrs.sget("class").startswith("footnote-")


def _render_markdown(text: str) -> str:
    import pyromark

    flags = pyromark.Options
    options = flags.ENABLE_TABLES | flags.ENABLE_FOOTNOTES | flags.ENABLE_STRIKETHROUGH | flags.ENABLE_TASKLISTS
    options |= flags.ENABLE_GFM | flags.ENABLE_HEADING_ATTRIBUTES
    text = FRONT_MATTER.sub("", text)
    return pyromark.html(text.encode("utf-8", "ignore").decode(), options=options)


def _escape_literal_brackets(text: str) -> str:
    """Replace each `<` that starts no tag, as in `x<y and y>z`, `List<String>` or `<unk>`."""
    closed_names = {name.lower() for name in CLOSING_TAG.findall(text)} - {"s"}

    def escape_bracket(match: re.Match[str]) -> str:
        if not match[2]:
            return LITERAL_LESS_THAN if match[0] == "<" else match[0]
        name, attributes = match[2].lower(), match[3].rstrip()
        if not attributes:
            is_tag = name in KNOWN_TAGS or name in closed_names
        else:
            is_tag = (
                bool(ATTRIBUTE.match(attributes)) or attributes[-1] == "/" or (name in closed_names and len(name) > 1)
            )
        return match[0] if is_tag else LITERAL_LESS_THAN + match[0][1:]

    return TAG_START.sub(escape_bracket, text)
