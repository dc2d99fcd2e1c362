"""The text layer of a PDF file, as lines with their coordinates."""

import re
from collections.abc import Iterator
from contextlib import closing
from typing import Any

from lexmill.sources.parsers.pdf_layout import LINE_END_HYPHEN, Line, Page, build_paragraphs
from lexmill.sources.sandbox import UnreadableDocumentError

# PDFium ends a line with CRLF or, at a hyphen, with only a marker.
TEXT_LINE = re.compile(f"[^\\s{LINE_END_HYPHEN}][^\r\n{LINE_END_HYPHEN}]*{LINE_END_HYPHEN}?")
UNMAPPED_CHARACTER = re.compile("[\0-\x08\x0e-\x1f\ue000-\uf8ff\ufffd]")
MAX_UNMAPPED_FRACTION = 0.25
MIN_SCANNED_PAGE_FRACTION = 0.25  # Fewer pages without text are covers and illustrations.


def parse_pdf(data: bytes) -> tuple[list[str], bool]:
    """Return the paragraphs, and whether many pages are images without text."""
    import pypdfium2 as pdfium

    try:
        document = pdfium.PdfDocument(data)
    except pdfium.PdfiumError as error:
        if error.err_code in (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY):
            raise UnreadableDocumentError("an encrypted document") from None
        raise
    pages, scanned_count = [], 0
    with closing(document):
        for page in document:
            with closing(page):
                _, bottom, _, top = page.get_bbox()
                pages.append(Page(list(_extract_lines(page.get_textpage())), bottom, top))
                scanned_count += not pages[-1].lines and any(page.get_objects([pdfium.raw.FPDF_PAGEOBJ_IMAGE]))
    text = "".join(line.text for page in pages for line in page.lines)
    if not text:
        raise UnreadableDocumentError("a scanned PDF, with no text layer")
    if len(UNMAPPED_CHARACTER.findall(text)) > MAX_UNMAPPED_FRACTION * len(text):
        raise UnreadableDocumentError("a PDF whose fonts have no Unicode mapping")
    paragraphs = [UNMAPPED_CHARACTER.sub(" ", paragraph) for paragraph in build_paragraphs(pages)]
    return paragraphs, scanned_count >= MIN_SCANNED_PAGE_FRACTION * len(pages)


def _extract_lines(text_page: Any) -> Iterator[Line]:
    from pypdfium2.raw import FPDFText_GetCharIndexFromTextIndex

    page_text = text_page.get_text_range().replace("\x02", LINE_END_HYPHEN)
    max_index = text_page.count_chars() - 1

    def get_box(text_index: int) -> tuple[float, float, float, float]:
        index = FPDFText_GetCharIndexFromTextIndex(text_page, text_index)
        return text_page.get_charbox(index if index >= 0 else max_index, loose=True)

    surrogate_count = 0  # PDFium's text indices count UTF-16 code units.
    for match in TEXT_LINE.finditer(page_text):
        text, start = match[0].rstrip(), match.start() + surrogate_count
        unit_count = len(text.encode("utf-16-le")) // 2
        surrogate_count += unit_count - len(text)
        (left, bottom, _, top), (_, last_bottom, right, last_top) = get_box(start), get_box(start + unit_count - 1)
        # A bullet at the start or a footnote's number at the end is smaller than the line.
        yield Line(text, left, right, min(bottom, last_bottom), max(top - bottom, last_top - last_bottom, 1))
