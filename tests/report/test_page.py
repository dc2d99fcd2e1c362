"""The report's tables, sources and credits, and its layout."""

import contextlib
import shutil

import numpy as np
import pytest

from lexmill.io.files import read_json, write_json
from lexmill.vectors.table import WordTable
from tests.project import SKIPGRAM, Project
from tests.report.browser import PHONE, start_chromium
from tests.report.conftest import LONG_WORD, MARKUP, MEMBER_SIZES, get_report_path
from tests.report.rendering import render_report

# An element whose text is clipped or overflows, unless it is a table's scrolling container.
IS_CLIPPED = """element.clientWidth > 1 && element.scrollWidth > element.clientWidth + 1
    && !element.matches('.scroll, input, select, svg, svg *')"""


def test_table_shows_metrics_json_scores_and_unmeasurable_results(news_project, open_page):
    page = open_page(get_report_path(news_project))
    row = read_json(news_project.latest / "metrics.json")[0]
    name, *cells = page.get_texts("#models [aria-label='Word vectors'] tbody tr:first-child > *")
    assert name.startswith(row["model"])
    assert f"{row['value']:.3f}" in cells[0] and f"{row['low']:.3f} to {row['high']:.3f}" in cells[0]
    assert cells[1] == "not measurable1 of 1 item"
    assert "not comparable with v0001" in next(text for text in page.get_texts("#models tr") if text.startswith("kn2"))
    assert "line 67" in page.get_text("#scores")


def test_history_omits_perplexity_over_a_different_vocabulary(news_project, open_page):
    chart, *other_charts = open_page(get_report_path(news_project)).get_texts("#drift .chart")
    assert [chart.split()[1] for chart in other_charts] == ["ndcg_at_10", "bits_per_character", "bits_per_character"]
    assert "topics spearman" in chart and "skipgram, v0001" in chart and "skipgram, v0002" in chart


def test_markup_in_words_is_escaped(news_project, open_page):
    page = open_page(get_report_path(news_project))
    for word in (*MARKUP, "母亲"):
        page.fill_input("#search", word)
        assert page.get_texts("#map .match text") == [word]
        assert word in page.get_text("#drift")
    assert {word for word, _ in page.get_matches("neighbors")} >= set(MARKUP)
    page.fill_input("#search", f"{MARKUP[2]}<u")
    assert MARKUP[2] in page.get_texts("#suggestions button")
    assert page.count_elements("img, u, .credits i") == 0
    assert "1 file not a text file" in page.get_text("#corpus")


def test_snippet_loads_the_reported_version(news_project, open_page, capsys):
    scope = {}
    with contextlib.chdir(news_project.directory):
        exec(open_page(get_report_path(news_project, "v0001")).get_text("#snippet"), scope)
    assert scope["release"].version == "v0001"
    assert len(capsys.readouterr().out.splitlines()) == 2


def test_sources_show_the_archive_members_that_were_read(chinese_project, open_page):
    cells = open_page(get_report_path(chinese_project)).map_elements("[data-label='Files read']", "element.innerText")
    assert [cell.split("\n") for cell in cells[:3]] == [["2", "21.0 kB"], ["1", "30.0 kB"], ["3", "51.0 kB"]]
    sources, text_directory = chinese_project.manifest["summary"]["sources"], chinese_project.directory / "text"
    expected_size = sum((text_directory / name).stat().st_size for name in ("a.txt", "b.jsonl", "c.txt"))
    assert [source["bytes"] for source in sources[2:]] == [sum(MEMBER_SIZES.values()), expected_size]


def test_research_only_data_is_in_the_manifest_and_the_report(chinese_project, news_project, open_page):
    manifest = chinese_project.manifest
    assert [source["research_only"] for source in manifest["sources"]] == [True, False, False, False]
    assert [dataset["research_only"] for dataset in manifest["evaluation"]] == [True]
    page = open_page(get_report_path(chinese_project))
    assert "allow only research: <u>Reviews</u>." in page.get_text("#research-only")
    assert page.is_in_viewport("#research-only") and page.count_elements("u") == 0
    assert page.get_texts(".credits li") == ["<u>Reviews</u> research only", "News", "pairs research only"]
    assert "research" not in open_page(get_report_path(news_project)).get_text("main")


def test_setting_research_only_republishes_without_training(project):
    assert project.run().succeeded
    project.configure(sources=[{"path": "text", "research_only": True}])
    assert not [job for job in project.run().jobs if job.startswith(("tokenize", "corpus", "train"))]
    assert (project.latest.name, project.manifest["sources"][0]["research_only"]) == ("v0002", True)


def test_first_screen_summarizes_the_text_and_links_to_the_details(chinese_project, open_page):
    page = open_page(get_report_path(chinese_project))
    assert page.is_in_viewport("#text-summary")
    expected = ["1 file could not be read.", "1 malformed record skipped.", "1 personal detail masked."]
    assert page.get_texts("#text-summary a")[:3] == expected
    assert all(page.map_elements("a[href^='#']", "Boolean(document.querySelector(element.hash))"))


@pytest.mark.parametrize("path", ["index.html", "news/v0002/report.html"])
def test_phone_layout_clips_no_text_and_announces_scrolling_tables(chinese_project, open_page, path):
    page = open_page(chinese_project.directory / "releases" / path, PHONE)
    if path != "index.html":
        page.fill_input("#search", "北京大学")
        assert LONG_WORD in page.get_text("#drift")
    page.map_elements("details", "element.open = true")
    page.wait_for_frame()
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE[0]
    assert list(filter(None, page.map_elements("body *", f"{IS_CLIPPED} && element.outerHTML.slice(0, 200)"))) == []
    is_overflowing = page.map_elements(".scroll", "element.scrollWidth > element.clientWidth + 1")
    assert page.map_elements(".scroll-hint", "element.checkVisibility()") == is_overflowing
    assert any(is_overflowing) == (path != "index.html")
    assert all(page.map_elements(".stacked", "element.offsetWidth <= element.parentNode.clientWidth + 1"))
    assert all(page.map_elements(".stacked td", "element.checkVisibility() && element.dataset.label"))


@pytest.mark.parametrize("kinds", [("skipgram", "kneser_ney"), ("kneser_ney",)])
def test_two_sentence_corpus_renders_a_complete_report(tmp_path, open_page, kinds):
    project = Project(tmp_path, [{"name": kind, "kind": kind} for kind in kinds], evaluation=["wordsim-353"])
    project.write("a.txt", ["The cat sat.", "The dog ran."])
    assert project.run().succeeded
    page = open_page(project.latest / "report.html")
    assert "not measurable" in page.get_text("#models")
    assert page.count_elements("#map circle") == (5 if "skipgram" in kinds else 0)
    assert page.count_elements("#corpus polyline") == 1
    if "skipgram" in kinds:
        page.fill_input("#search", "cat")
        assert page.count_elements("#map .neighbor circle") == 4


def test_million_word_report_fits_in_eight_megabytes(news_project, open_page, tmp_path):
    rng = np.random.default_rng(0)
    words = [f"词<{row}" for row in range(1_000_000)]
    manifest = news_project.manifest
    manifest["models"] = {"skipgram": manifest["models"]["skipgram"]}
    write_json(tmp_path / "skipgram/model.json", {"curve": []})
    shutil.copytree(news_project.latest / "tokenizer", tmp_path / "tokenizer")
    WordTable(words, np.ones(len(words), np.int64), rng.random((len(words), 16), np.float32) - 0.5).save(
        tmp_path / "skipgram"
    )
    path = render_report(tmp_path, manifest, {}, ["skipgram"])
    assert 7_000_000 < path.stat().st_size <= 8_000_000
    page = open_page(path)
    page.fill_input("#search", "词<50000")
    assert len(page.get_matches("neighbors")) == 10
    assert page.get_texts("#map .match text") == ["词<50000"]
    page.fill_input("#search", "词<999999")
    assert "words in this page" in page.get_text("#search-status")
    assert "of 1,000,000 words" in page.get_text("#explorer-scope")


def test_grid_table_shows_every_variant_and_highlights_the_best(news_project, open_page, tmp_path):
    grid = {
        **SKIPGRAM,
        "seed": 2,
        "grid": {"vector_size": [1, 16]},
        "select": {"metric": "spearman", "dataset": "topics"},
    }
    topics = {"name": "topics", "task": "similarity", "source": {"path": str(news_project.directory / "pairs.tsv")}}
    project = Project(tmp_path, [grid], evaluation=[topics])
    assert project.run().succeeded
    page = open_page(project.latest / "report.html")
    assert page.count_elements("[aria-label=Variant] tbody tr") == 2
    (best_variant,) = page.get_texts("[aria-label=Variant] tr:has(.best) .model")
    assert "16" in best_variant


@pytest.mark.parametrize(("variable", "expected"), [("true", pytest.fail.Exception), ("", pytest.skip.Exception)])
def test_missing_browser_fails_only_in_ci(monkeypatch, tmp_path, variable, expected):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("CI", variable)
    with pytest.raises((pytest.fail.Exception, pytest.skip.Exception), match="need `chromium` on PATH") as raised:
        start_chromium()
    assert raised.type is expected
