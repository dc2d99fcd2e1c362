"""Word and PowerPoint files. Their XML is walked directly: the libraries' `text` omits text boxes and insertions."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

# Deleted or moved text, pronunciation guides, and the second copy of a text box for older programs.
DROPPED_ELEMENTS = ("{*}del", "{*}moveFrom", "{*}rt", "{*}Fallback")
TEXT_BY_ELEMENT = {"tab": " ", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
TEXT_ELEMENTS = ("{*}t", *(f"{{*}}{name}" for name in TEXT_BY_ELEMENT))
FOOTER_SHAPES = ".//p:sp[p:nvSpPr/p:nvPr/p:ph[@type='ftr' or @type='hdr' or @type='dt' or @type='sldNum']]"


def parse_docx(data: bytes) -> list[str]:
    """Return the paragraphs of the body, tables, text boxes and notes, without page headers and footers."""
    import docx
    from docx.oxml import parse_xml

    with _translate_memory_errors():
        document = docx.Document(io.BytesIO(data))
        relationships = document.part.rels.values()
        notes = [item.target_part for item in relationships if item.reltype.endswith(("/footnotes", "/endnotes"))]
        roots = [document.element, *(parse_xml(part.blob) for part in notes)]
    for paragraph in document.element.xpath(".//w:p[w:pPr/w:pStyle[starts-with(@w:val, 'TOC')]]"):
        paragraph.clear()
    return [text for root in roots for text in _extract_paragraphs(root)]


def parse_pptx(data: bytes) -> list[str]:
    """Return the paragraphs of each slide and its speaker notes, without footers."""
    import pptx

    roots: list[Any] = []
    with _translate_memory_errors():
        for slide in pptx.Presentation(io.BytesIO(data)).slides:
            roots += [slide.element, slide.notes_slide.element] if slide.has_notes_slide else [slide.element]
    for root in roots:
        for shape in root.xpath(FOOTER_SHAPES):
            shape.clear()
    return [text for root in roots for text in _extract_paragraphs(root)]


@contextmanager
def _translate_memory_errors() -> Iterator[None]:
    """libxml2 reports a failed allocation as a syntax error."""
    from lxml import etree

    try:
        yield
    except etree.XMLSyntaxError as error:
        if error.code == etree.ErrorTypes.ERR_NO_MEMORY:
            raise MemoryError from None
        raise


def _extract_paragraphs(root: Any) -> list[str]:
    for element in list(root.iter(*DROPPED_ELEMENTS)):
        element.clear()
    texts = []
    for paragraph in reversed(list(root.iter("{*}p"))):  # A text box's paragraphs precede the one that contains it.
        elements = paragraph.iter(*TEXT_ELEMENTS)
        texts.append("".join([TEXT_BY_ELEMENT.get(item.tag.rpartition("}")[2], item.text or "") for item in elements]))
        paragraph.clear()
    return texts[::-1]
