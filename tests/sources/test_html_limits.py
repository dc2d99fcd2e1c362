import pytest

from lexmill.errors import LexmillError
from lexmill.sources.formats import web_page

UNCLOSED_FORMATTING = "".join(f"<p><b id={index}>x" for index in range(4000))  # 8 million elements in a parser.


def test_page_with_thousands_of_unclosed_tags_examines_a_bounded_number_of_elements(monkeypatch):
    examined = []
    monkeypatch.setattr(web_page, "_is_link_list", lambda node: examined.append(node))
    paragraphs = web_page.extract_paragraphs("".join(f"<ul><li>item {index}" for index in range(2000)).encode())
    assert paragraphs == [f"item {index}" for index in range(2000)]
    assert len(examined) < 100


def test_large_page_gives_the_same_paragraphs_in_the_sandbox(read):
    expected = [f"段落 number {index}" for index in range(700)]
    assert read("a.html", "<nav>Home</nav>" + "".join(f"<p>{text}</p>" for text in expected)) == expected


@pytest.mark.parametrize(
    ("name", "content"),
    [("a.html", UNCLOSED_FORMATTING), ("a.csv", f"text\n{UNCLOSED_FORMATTING}\n")],
    ids=["page", "cell"],
)
def test_markup_that_expands_quadratically_is_refused(read, name, content):
    with pytest.raises(LexmillError, match=rf"{name}: .*expands past the limit"):
        read(name, content)


def test_markup_that_expands_quadratically_in_an_event_is_refused(project):
    project.configure(sources=[{"path": "events.csv", "text_field": "text", "group_by": "session"}])
    (project.directory / "events.csv").write_text(f"session,text\n1,{UNCLOSED_FORMATTING}\n")
    with pytest.raises(LexmillError, match=r"events\.csv: expands past the limit"):
        project.run()
