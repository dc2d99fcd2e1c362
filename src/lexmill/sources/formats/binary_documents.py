"""Word, PowerPoint and PDF files, with one document per paragraph."""

import io
import zipfile
from collections.abc import Callable
from contextlib import suppress

from lexmill.io.compression import UNPACK_ERRORS
from lexmill.sources.member import RESOURCE_LIMIT_HINT, Member
from lexmill.sources.parsers import office, pdf
from lexmill.sources.sandbox import ResourceLimitError, UnreadableDocumentError, parse_in_sandbox

# An encrypted Office file is an OLE container with a stream of this name.
OLE_SIGNATURE, ENCRYPTED_STREAM_NAME = b"\xd0\xcf\x11\xe0", "EncryptedPackage".encode("utf-16-le")


def read_docx(member: Member) -> list[str]:
    return parse_document(member, office.parse_docx)


def read_pptx(member: Member) -> list[str]:
    return parse_document(member, office.parse_pptx)


def read_pdf(member: Member) -> list[str]:
    paragraphs, has_scanned_pages = parse_document(member, pdf.parse_pdf)
    if has_scanned_pages:
        member.report_skipped("a PDF's scanned pages, with no text layer (its other pages were read)")
    return paragraphs


def parse_document[Result](member: Member, parse: Callable[[bytes], Result]) -> Result:
    """Raise UnreadableDocumentError for a document to skip, and LexmillError for one that exceeds a limit."""
    data = member.stream.read()
    if data.startswith(OLE_SIGNATURE) and ENCRYPTED_STREAM_NAME in data:
        raise UnreadableDocumentError("an encrypted document")
    member.decompressor.count_output(_get_declared_size(data))
    try:
        return parse_in_sandbox(parse, data)
    except ResourceLimitError as error:
        raise member.create_error(str(error), RESOURCE_LIMIT_HINT) from None
    except UnreadableDocumentError:
        if data.startswith(OLE_SIGNATURE):
            raise UnreadableDocumentError("an encrypted or legacy Office document") from None
        raise


def _get_declared_size(data: bytes) -> int:
    """Return the total size of a zip archive's members, or 0 for any other data."""
    with suppress(*UNPACK_ERRORS, RuntimeError, ValueError), zipfile.ZipFile(io.BytesIO(data)) as archive:
        return sum(info.file_size for info in archive.infolist())
    return 0
