"""A man page is roff markup, whatever its name."""

import pytest

from lexmill.config.source import SourceSettings
from lexmill.sources.listing import list_files
from tests.sources.helpers import read_source_documents

PAGE = '.\\" Generated.\n.de Sh\nmacro text\n..\n\n.TH OTTER 1\n.SH NAME\n\\fBotter\\fP swims\n'


def read_texts(path, **settings):
    source = SourceSettings(path=str(path), **settings)
    return [text for file in list_files(source).files for text in read_source_documents(file, source)]


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_man_page_is_skipped_unless_the_source_has_a_format(tmp_path, line_end):
    (path := tmp_path / "otter.1").write_text(PAGE, newline=line_end)
    assert read_texts(path) == []
    assert ".SH NAME" in read_texts(path, format="text")


def test_prose_that_quotes_a_roff_request_is_read(tmp_path):
    (path := tmp_path / "notes.txt").write_text("Start a page with this line.\n.TH OTTER 1\n")
    assert read_texts(path)[0].startswith("Start a page")
