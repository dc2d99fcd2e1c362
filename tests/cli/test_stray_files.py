"""A real directory of help pages also has images, indexes and files of unknown types."""

import pytest


@pytest.mark.parametrize(
    ("name", "content"), [("index.xml", b"<site><title>Help</title></site>"), ("animation.mng", b"\x8aMNG\r\n")]
)
def test_an_error_offers_exclude_only_for_a_file_in_a_directory(project, name, content):
    assert project.run().succeeded
    (project.directory / "text" / name).write_bytes(content)
    arguments = ("tokenize", "releases/news/latest", "--file")

    result = project.invoke(*arguments, "text")
    assert result.exit_code == 1
    assert "add its name to --exclude" in str(result.exception) and "--format" not in str(result.exception)
    assert project.invoke(*arguments, "text", "--exclude", name).exit_code == 0

    result = project.invoke(*arguments, f"text/{name}")
    assert result.exit_code == 1 and "--exclude" not in str(result.exception)


def test_images_share_one_warning_and_an_unreadable_document_is_skipped(project, caplog):
    assert project.run().succeeded
    for name in ("1.png", "2.png", "3.png", "1.doc", "2.doc", "0.pdf"):
        project.write(name, ["data"])

    result = project.invoke("tokenize", "releases/news/latest", "--file", "text")
    assert (result.exit_code, len(result.stdout.splitlines())) == (0, 600)
    assert "skipped 3 files, such as text/1.png: not a text file" in result.stderr and "2.png" not in result.stderr
    assert all(f"skipped text/{name}" in result.stderr + caplog.text for name in ("1.doc", "2.doc", "0.pdf"))
    assert project.invoke("tokenize", "releases/news/latest", "--file", "text/0.pdf").exit_code == 1
