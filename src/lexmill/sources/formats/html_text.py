"""Convert HTML to paragraphs. Web pages, Markdown and the markup in a record's field all pass through here."""

import re
from collections.abc import Callable
from typing import Any

from lexmill.sources.line_joining import join_wrapped_lines
from lexmill.sources.sandbox import parse_in_sandbox

BLOCK_TAGS = {
    *("address", "article", "aside", "blockquote", "caption", "center", "dd", "details", "div", "dl", "dt"),
    *("fieldset", "figcaption", "figure", "footer", "form", "h1", "h2", "h3", "h4", "h5", "h6", "header", "hr"),
    *("legend", "li", "main", "nav", "ol", "p", "pre", "section", "summary", "table", "td", "th", "tr", "ul"),
}
NON_TEXT_TAGS = {
    *("-comment", "script", "style", "noscript", "template", "title", "svg", "math", "canvas", "iframe", "object"),
    *("video", "audio", "select", "textarea", "button", "rt", "rp"),
}
PARAGRAPH_BREAK, LINE_BREAK = "\u2029", "\u2028"
REPEATED_LINE_BREAK = re.compile(f"{LINE_BREAK}[^\\S{LINE_BREAK}]*{LINE_BREAK}")
BLANK_LINE = re.compile(r"\n[ \t]*\n")
# Unclosed tags make an HTML5 parser's time and memory quadratic. With this many, it needs at most 50 MB.
MAX_UNSANDBOXED_TAGS = 1000
MAX_EXAMINED_DEPTH = 64  # Examining an element reads its subtree. Only unclosed tags nest deeper than this.


def extract_within_limits(extract: Callable[[bytes], list[str]], markup: str) -> list[str]:
    """Call a module-level function that parses `markup`. It may raise ResourceLimitError."""
    data = markup.encode(errors="ignore")
    return parse_in_sandbox(extract, data) if data.count(b"<") > MAX_UNSANDBOXED_TAGS else extract(data)


def parse_html(markup: bytes) -> Any:
    from selectolax.lexbor import LexborHTMLParser, SelectolaxError

    try:
        return LexborHTMLParser(markup)
    except SelectolaxError as error:  # HTML5 has no syntax errors, so an allocation has failed.
        raise MemoryError from error


def split_blocks(root: Any, is_skipped: Callable[[Any, str], bool]) -> list[str]:
    """Return the raw text between the boundaries of block elements, with LINE_BREAK for each <br>.

    Scripts, controls and code blocks are left out, as is each element for which `is_skipped(element, tag)` is true.
    One walk is several times faster than selecting and removing those elements.
    """
    if root is None:  # A frameset has no body.
        return []
    parts = []
    ancestors: list[tuple[Any, str]] = []  # Each with the text that ends it.
    node = root.first_child
    while node is not None or ancestors:
        if node is None:
            node, boundary = ancestors.pop()
            parts.append(boundary)
        elif (tag := node.tag) == "-text":
            parts.append(node.text_content)
        elif tag == "br":
            parts.append(LINE_BREAK)
        elif tag not in NON_TEXT_TAGS:
            parts.append(boundary := PARAGRAPH_BREAK if tag in BLOCK_TAGS else "")
            child = node.first_child
            if child is not None and not (len(ancestors) < MAX_EXAMINED_DEPTH and is_skipped(node, tag)):
                if tag != "pre":
                    ancestors.append((node, boundary))
                    node = child
                    continue
                parts += [_extract_preformatted_prose(node), boundary]
        node = node.next
    blocks = REPEATED_LINE_BREAK.sub(PARAGRAPH_BREAK, "".join(parts)).split(PARAGRAPH_BREAK)
    return list(filter(str.strip, blocks))


def _extract_preformatted_prose(node: Any) -> str:
    """A <pre> with a class or highlighting is code. A bare one is often prose, as in a mailing list's archive."""
    is_code = "class" in node.attrs or node.css_first("code, span") is not None
    return "" if is_code else BLANK_LINE.sub(PARAGRAPH_BREAK, node.text())


def normalize_whitespace(block: str) -> str:
    """Return a block of `split_blocks` as a browser shows it."""
    return "\n".join(map(join_wrapped_lines, block.split(LINE_BREAK)))
