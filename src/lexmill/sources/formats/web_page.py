"""HTML pages, with one document per paragraph of the main content."""

import re
from dataclasses import replace
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any

from lexmill.sources.formats.html_text import extract_within_limits, normalize_whitespace, parse_html, split_blocks

if TYPE_CHECKING:  # The sandbox imports this module, and need not load the settings classes.
    from lexmill.sources.member import Member

MAIN_CONTENT = "main, [role=main]"
MAX_MAIN_ELEMENTS = 16
BOILERPLATE_TAGS = {"nav", "footer", "dialog", "label"}
BOILERPLATE_ROLES = {"navigation", "banner", "contentinfo", "search", "menu", "menubar", "dialog", "complementary"}
INLINE_BOILERPLATE_CLASSES = {"headerlink", "sr-only", "visually-hidden", "mw-editsection", "mw-ref"}
PANEL_ROLES = {"tabpanel", "region"}  # A closed tab or accordion panel is hidden, but it is content.
CONTAINER_TAGS = {"div", "ul", "ol", "table"}
STATE_ATTRIBUTES = {"role", "hidden", "aria-hidden", "style"}
# Matched against each class and the id. `has-footer` describes an element that contains the page.
BOILERPLATE_NAME = re.compile(
    r"(?!(?:has|with|no|is|show)[-_])(?:\S*[-_])?"
    r"(?:[a-z]{0,4}nav(?:bar|igation|header|footer)?|[a-z]{0,4}menu|breadcrumbs?|footer|banner|masthead|topbar|toolbar"
    r"|toc|pagination|pager|cookies?|consent|copyright|share|social|skip|sr-only)"
    r"(?:[-_](?:bar|banner|notice|links?|buttons|wrapper|container|top|bottom|list))?",
    re.IGNORECASE,
)
LINK_LISTS = "ul, ol, :is(div, p, td):has(> a + a + a), [class*=sidebar], [id*=sidebar]"
MIN_MENU_LINK_COUNT = 3
MIN_MENU_LINK_FRACTION = 0.8  # Of its text.
MIN_SIDEBAR_LINK_FRACTION = 0.4  # A book's sidebar is prose.
MAX_BOILERPLATE_CHARACTERS = 2000  # An element with more text outside links is content, whatever its class is.


def read_paragraphs(member: Member) -> list[str]:
    return extract_within_limits(extract_paragraphs, apply_declared_encoding(member).read_text())


def extract_paragraphs(markup: bytes) -> list[str]:
    tree = parse_html(markup)
    main_elements = tree.css(MAIN_CONTENT)[:MAX_MAIN_ELEMENTS]
    root = max(filter(_measure_text, main_elements), key=_measure_text, default=tree.body)
    list_ids = {node.mem_id for node in tree.css(LINK_LISTS)}
    return list(map(normalize_whitespace, split_blocks(root, partial(_is_boilerplate, list_ids))))


def apply_declared_encoding(member: Member) -> Member:
    """Use the encoding of a byte-order mark, a <meta> tag or an XML declaration, as a browser does."""
    from w3lib.encoding import html_body_declared_encoding, read_bom

    head = member.stream.peek()
    return replace(member, declared_encoding=read_bom(head)[0] or html_body_declared_encoding(head))


def _is_boilerplate(list_ids: set[int], node: Any, tag: str) -> bool:
    if tag in BOILERPLATE_TAGS or (list_ids and node.mem_id in list_ids and _is_link_list(node)):
        return True
    attributes = node.attributes
    if not STATE_ATTRIBUTES.isdisjoint(attributes):
        role = attributes.get("role")
        if role in BOILERPLATE_ROLES or (_is_hidden(attributes) and role not in PANEL_ROLES):
            return True
    element_id = attributes.get("id") if tag in CONTAINER_TAGS else None
    if tag in ("header", "aside") or element_id == "header":
        return not _is_inside_content(node)
    if _has_boilerplate_name(tag, attributes.get("class"), element_id):
        prose_length = _measure_text(node) - sum(map(_measure_text, node.css("a[href]")))
        return prose_length <= MAX_BOILERPLATE_CHARACTERS and node.css_first("article") is None
    return False


def _is_inside_content(node: Any) -> bool:
    while (node := node.parent) is not None and node.tag != "body":
        if node.tag in ("main", "article", "section") or node.attributes.get("role") == "main":
            return True
    return False


def _is_hidden(attributes: dict[str, str | None]) -> bool:
    return (
        attributes.get("hidden", "until-found") != "until-found"
        or attributes.get("aria-hidden") == "true"
        or ("style" in attributes and "display:none" in (attributes["style"] or "").replace(" ", ""))
    )


@lru_cache(4096)
def _has_boilerplate_name(tag: str, classes: str | None, element_id: str | None) -> bool:
    names = f"{classes or ''} {element_id or ''}".split()
    if tag in CONTAINER_TAGS or tag == "p":  # An inline element with the class `menu` names a menu in prose.
        return any(map(BOILERPLATE_NAME.fullmatch, names))
    return not INLINE_BOILERPLATE_CLASSES.isdisjoint(names) or (tag == "sup" and "reference" in names)


def _is_link_list(node: Any) -> bool:
    if len(links := node.css("a[href]")) < MIN_MENU_LINK_COUNT:
        return False
    is_sidebar = "sidebar" in f"{node.attrs.sget('class')} {node.id}" and node.css_first("h1, article") is None
    min_fraction = MIN_SIDEBAR_LINK_FRACTION if is_sidebar else MIN_MENU_LINK_FRACTION
    return sum(map(_measure_text, links)) >= min_fraction * _measure_text(node)


def _measure_text(node: Any) -> int:
    return len(node.text(strip=True))
