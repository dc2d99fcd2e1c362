"""Relative links in the Markdown pages, with anchors as GitHub derives them from headings."""

import re
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pyromark
import pytest
from selectolax.lexbor import LexborHTMLParser

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]


def select_elements(page, selector):
    html = pyromark.html(page.read_text("utf-8"), options=pyromark.Options.ENABLE_TABLES)
    return LexborHTMLParser(html).css(selector)


def list_anchors(page):
    anchors = []
    for heading in select_elements(page, "h1, h2, h3, h4, h5, h6"):
        anchor = slug = re.sub(r"[^\w -]", "", heading.text().lower()).replace(" ", "-")
        duplicate_count = 0
        while anchor in anchors:
            duplicate_count += 1
            anchor = f"{slug}-{duplicate_count}"
        anchors.append(anchor)
    return anchors


def find_broken_links(page):
    broken_links = []
    for element in select_elements(page, "a[href], img[src]"):
        link = element.attributes.get("href") or element.attributes["src"]
        if (url := urlsplit(link)).scheme:
            continue
        target = page.parent / unquote(url.path) if url.path else page
        if not target.exists() or (url.fragment and unquote(url.fragment) not in list_anchors(target)):
            broken_links.append(link)
    return broken_links


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_relative_links_and_anchors_resolve(page):
    assert find_broken_links(page) == []


def test_missing_files_and_anchors_are_reported(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# `a.json` file\n## Usage\n## Usage\n```sh\n# comment\n```\n"
        "[1](#ajson-file) [2](page.md#usage-1) [3](https://example.org) `[4](code.md)`\n"
        "[5](#comment) [6](absent.md) ![7](absent.png)\n",
        "utf-8",
    )
    assert find_broken_links(page) == ["#comment", "absent.md", "absent.png"]
