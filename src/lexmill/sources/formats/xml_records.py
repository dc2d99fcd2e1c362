"""XML, and sequences of XML records with no root element. A record is an element that contains a requested field."""

import re
from collections.abc import Iterator, Sequence
from typing import Any
from xml.etree.ElementTree import Element, ParseError, XMLPullParser
from xml.parsers.expat import ErrorString

from lexmill.errors import Setting
from lexmill.sources.file_types import get_extension
from lexmill.sources.formats.fields import (
    MAX_LISTED_FIELDS,
    NumberedRecord,
    Row,
    create_missing_field_error,
    select_fields,
)
from lexmill.sources.formats.web_page import apply_declared_encoding
from lexmill.sources.member import Member
from lexmill.sources.sandbox import UnreadableDocumentError

XML_START = re.compile(r"\s*(?:<\?xml |<(?!s>)([A-Za-z][\w:.-]*)(?:\s[^<>]*)?>\s*<(?s:.*)</\1>)")
# Without a DTD, no entity can expand or read a file.
PROLOG_OR_CONTROL = re.compile(r"<\?xml\s[^<>]*>|<!DOCTYPE[^<>[]*(?:\[[^]]*\]\s*)?>|[\x01-\x08\x0b\x0c\x0e-\x1f\ufeff]")
# Exports leave `&` unescaped in URLs, and use HTML's entities, which `strip_markup` resolves.
AMPERSAND = re.compile(r"&(?!(?:amp|lt|gt|quot|apos);)(?:#([0-9]{1,7});|#x([0-9A-Fa-f]{1,6});)?")
LITERAL_AMPERSAND = "\ufdd1"  # A noncharacter. `&amp;` would stay escaped inside a CDATA section.
# The characters that XML allows, except those that HTML reads as cp1252.
VALID_CODE_POINTS = ((9, 10), (13, 13), (0x20, 0x7E), (0xA0, 0xD7FF), (0xE000, 0xFFFD), (0x10000, 0x10FFFF))
MAX_ELEMENT_DEPTH = 200


def read_rows(member: Member, fields: Sequence[str]) -> Iterator[Row]:
    member = apply_declared_encoding(member)
    return select_fields(member, _parse_records(member, fields), fields)


def _parse_records(member: Member, fields: Sequence[str]) -> Iterator[NumberedRecord]:
    """With one field, each of its elements is a record. With several, their parent is."""
    paths = {field: field.strip().casefold().split(".") for field in fields}
    top_names = {path[0] for path in paths.values()}
    selector_fields = member.source.selector_fields.keys() - member.source.text_fields
    text_names: dict[str, None] = {}
    attribute_names: dict[str, None] = {}
    stack: list[Element] = []
    open_field_count = record_count = 0
    for line_number, event, element in _parse_events(member):
        is_field = _get_local_name(element.tag) in top_names
        if event == "start":
            stack.append(element)
            open_field_count += is_field
            if len(stack) > MAX_ELEMENT_DEPTH:
                raise member.create_error("the XML is nested too deeply", "close each element", line_number)
            continue
        stack.pop()
        open_field_count -= is_field
        if open_field_count or (is_field and len(top_names) > 1):
            continue  # It is read with the enclosing element.
        parent = element
        if is_field:
            parent = Element("record")
            parent.append(element)
        record = {
            field: [value.replace(LITERAL_AMPERSAND, "&") for value in values]
            for field, path in paths.items()
            if (values := _find_values(parent, path))
        }
        if record.keys() - selector_fields:
            record_count += 1
            yield line_number, record
        elif len(text_names) + len(attribute_names) < 100 * MAX_LISTED_FIELDS:
            attribute_names |= dict.fromkeys(map(_get_local_name, element.attrib))
            if (element.text or "").strip():
                text_names[_get_local_name(element.tag)] = None
        if stack:
            stack[-1].remove(element)
    if record_count:
        return
    if not (text_names or member.source.text_field):
        raise UnreadableDocumentError("XML with no text outside attributes, which `text_field` can name")
    # `format` would also apply to the other files of a directory, and the extension makes it unnecessary.
    format_hint = t", with {Setting('format', 'xml')}" if get_extension(member.name) != "xml" else ""
    suffix = t" or to a list of them{format_hint}"
    raise create_missing_field_error(member, fields, text_names | attribute_names, suffix)


def _parse_events(member: Member) -> Iterator[tuple[int, str, Element]]:
    """Yield the events of the content inside one added root, each with its chunk's first line number."""
    parser: Any = XMLPullParser(("start", "end"))
    line_number, remainder, unparsed_length = 1, "", 0
    try:
        parser.feed("<lexmill-root>")
        for chunk in member.read_chunks():
            text, bracket, remainder = (remainder + chunk).rpartition(">")  # Never inside an entity.
            parser.feed(AMPERSAND.sub(_escape_ampersand, PROLOG_OR_CONTROL.sub("", text + bracket)))
            unparsed_length += len(chunk)
            for event, element in parser.read_events():
                unparsed_length = 0
                yield line_number, event, element
            member.validate_record_length(unparsed_length, line_number)
            line_number += chunk.count("\n")
        parser.feed(f"{remainder}</lexmill-root>")
        parser.close()
        yield from ((line_number, event, element) for event, element in parser.read_events())
    except ParseError as error:
        hint = t"fix the file or add it to {Setting('exclude')}"
        raise member.create_error(f"invalid XML ({ErrorString(error.code)})", hint, error.position[0]) from None


def _escape_ampersand(match: re.Match[str]) -> str:
    """Leave a valid character reference to the parser."""
    code_point = int(match[1]) if match[1] else int(match[2] or "0", 16)
    is_valid = any(first <= code_point <= last for first, last in VALID_CODE_POINTS)
    return match[0] if is_valid else LITERAL_AMPERSAND + match[0][1:]


def _find_values(element: Element, path: list[str]) -> list[str]:
    """Return the text of the attributes and children at `path`."""
    if not path:
        return [_extract_text(element)]
    values = [value for name, value in element.attrib.items() if [_get_local_name(name)] == path]
    children = (child for child in element if _get_local_name(child.tag) == path[0])
    return values + [value for child in children for value in _find_values(child, path[1:])]


def _extract_text(element: Element) -> str:
    """Children amid text are inline; any others are paragraphs."""
    if (element.text or "").strip() or any((child.tail or "").strip() for child in element):
        return "".join(element.itertext())
    return "\n".join(map(_extract_text, element))


def _get_local_name(name: str) -> str:
    return name.rpartition("}")[2].casefold()
