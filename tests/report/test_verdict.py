"""The first screen: the verdict, the way forward, the score changes and the recommendation."""

import shutil
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import numpy as np
import pytest
from selenium.webdriver import Keys

from lexmill.corpus.document_sample import sample_documents
from lexmill.io.files import read_json
from lexmill.release.text_change import count_changed_documents
from tests.evaluation.helpers import make_accuracy_result
from tests.project import SKIPGRAM, Project
from tests.report.browser import DESKTOP, PHONE, PLAIN_HTTP_HOST
from tests.report.conftest import get_report_path
from tests.report.rendering import render_report
from tests.support import make_topic_sentences


@pytest.fixture
def http_url(news_project):
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=news_project.directory))
    Thread(target=server.serve_forever, args=[0.01]).start()
    yield f"http://{PLAIN_HTTP_HOST}:{server.server_port}"
    server.shutdown()
    server.server_close()


@pytest.mark.parametrize("viewport", [DESKTOP, PHONE])
def test_summary_fits_the_viewport_and_shows_verdict_change_and_recommendation(news_project, open_page, viewport):
    page = open_page(get_report_path(news_project), viewport)
    verdict, change, recommendation = page.get_texts(".answer")
    assert "Published" in verdict and "replaced v0001" in verdict and "30 documents added, 0 removed" in verdict
    assert "better than v0001" in change and "within noise" in change
    assert "skipgram for word vectors" in recommendation and "kn2 to score" in recommendation
    assert page.is_in_viewport("#answers") and page.count_elements("#promote") == 0
    page.map_elements("details", "element.open = true")
    assert page.evaluate("document.documentElement.scrollWidth") <= viewport[0]


@pytest.mark.parametrize("viewport", [DESKTOP, PHONE])
def test_held_release_shows_reason_text_change_and_command_in_the_first_screen(news_project, open_page, viewport):
    page, manifest = open_page(get_report_path(news_project, "v0003"), viewport), news_project.newest_manifest
    verdict = page.get_text(".answer")
    assert "Held" in verdict and "v0002 stayed the latest" in verdict and "The corpus went from" in verdict
    old, new = (release["summary"]["splits"]["train"]["tokens"] for release in (news_project.manifest, manifest))
    old_lines, new_lines = set(make_topic_sentences(600)), set(make_topic_sentences(100))
    expected = f"{len(new_lines - old_lines)} documents added, {len(old_lines - new_lines)} removed; "
    assert page.get_text("#text-change") == f"{expected}{old:,} → {new:,} training tokens."
    assert page.is_in_viewport("#failed-gates, #text-change, #promote, [data-copy=promote]")
    assert sorted(page.get_texts(".gates .badge")) == sorted(gate["status"] for gate in manifest["gates"])


def test_document_counts_of_a_large_corpus_are_extrapolated():
    hashes = np.random.default_rng(0).integers(2**63, size=500_000, dtype=np.uint64)
    old, new = (sample_documents(part, np.array([len(part)])) for part in (hashes[:400_000], hashes[50_000:]))
    assert count_changed_documents(old, new) == (pytest.approx(100_000, 0.05), pytest.approx(50_000, 0.05), True)


def test_documents_are_not_counted_across_tokenizers(project):
    assert project.run().succeeded
    project.configure(tokenizer={"kind": "whitespace"})
    project.run()
    assert list(project.newest_manifest["text_change"]) == ["old_token_count", "new_token_count"]


@pytest.mark.parametrize("is_plain_http", [True, False])
def test_copy_button_fills_the_clipboard(news_project, open_page, http_url, is_plain_http):
    # The versions differ, so that neither case can pass on the other's clipboard.
    version, source_id = ("v0003", "promote") if is_plain_http else ("v0001", "snippet")
    url = f"{http_url}/releases/news/{version}/report.html"
    page = open_page(url if is_plain_http else get_report_path(news_project, version))
    assert page.evaluate("navigator.clipboard === undefined") == is_plain_http
    page.click_element(f"[data-copy={source_id}]")
    page.wait_until(f"document.querySelector('[data-copy={source_id}]').textContent === 'Copied'")
    page.evaluate("document.body.appendChild(document.createElement('textarea')).focus()")
    page.press_keys("v", Keys.CONTROL)
    assert page.get_value("textarea") == page.get_text(f"#{source_id}")


def test_old_report_dates_its_verdict_and_links_to_the_current_index(news_project, open_page, tmp_path):
    project = Project(tmp_path)
    shutil.copytree(news_project.directory / "releases", tmp_path / "releases", symlinks=True)
    path, date = get_report_path(project, "v0003"), project.newest_manifest["created"][:16].replace("T", " ")
    stored_report = path.read_bytes()
    for command, expected_states in (
        (open_page(path).get_text("#promote"), ["latest", "superseded", "superseded"]),
        ("lexmill rollback releases/news --to v0001", ["held", "rolled back", "latest"]),
    ):
        assert project.invoke(*command.split()[1:]).exit_code == 0
        page = open_page(path)
        assert f"That was on {date} UTC." in page.get_text(".answer")
        page.click_element("#verdict-date a")
        assert page.get_texts(".badge") == expected_states
    assert path.read_bytes() == stored_report
    page = open_page(project.releases.directory / "latest/report.html")
    page.click_element("#verdict-date a")
    assert page.get_text("h1") == "Releases"


@pytest.mark.parametrize("name", ["service/model", "mirror/news/v0002", "releases/copies/v0002"])
def test_copied_report_names_a_command_instead_of_linking_to_no_index(news_project, open_page, tmp_path, name):
    page = open_page(shutil.copytree(news_project.latest, tmp_path / name) / "report.html")
    assert page.get_texts("#verdict-date a") == []
    assert "lexmill releases shows which version is in use" in page.get_text("#verdict-date")


def test_index_links_every_version_with_its_state(news_project, open_page):
    page = open_page(news_project.directory / "releases/index.html", PHONE)
    assert page.get_texts(".badge") == ["held", "latest", "superseded"]
    page.click_element("a[href*=v0001]")
    assert page.get_text("h1") == "news v0001"


def test_index_lists_a_version_whose_manifest_is_corrupted(news_project, open_page, tmp_path):
    project = Project(tmp_path)
    shutil.copytree(news_project.directory / "releases", tmp_path / "releases", symlinks=True)
    (manifest_path := project.releases.directory / "v0003/manifest.json").unlink()
    manifest_path.write_text("")
    assert project.invoke("rollback", "releases/news").exit_code == 0
    assert open_page(tmp_path / "releases/index.html").get_texts(".badge") == ["damaged", "rolled back", "latest"]


def test_every_failed_gate_and_worse_score_is_shown_or_announced(news_project, open_page, tmp_path):
    topics = {"name": "topics", "task": "similarity", "source": {"path": str(news_project.directory / "pairs.tsv")}}
    models = [{**SKIPGRAM, "name": f"model{seed}", "seed": seed} for seed in range(4)]
    project = Project(tmp_path, models, evaluation=[topics], holdout=0.2)
    assert project.run().succeeded
    project.configure([model | {"epochs": 1, "alpha": 0.0002} for model in models], evaluation=[topics], holdout=0.2)
    project.run()
    manifest = read_json(project.releases.directory / "v0002/manifest.json")
    failed_count = sum(gate["status"] == "failed" for gate in manifest["gates"])
    worse_count = sum(change["verdict"] == "worse" for change in manifest["changes"])
    assert failed_count > 3 and worse_count > 5
    page = open_page(get_report_path(project), PHONE)
    assert page.is_in_viewport("#failed-gates, #promote")
    *gates, remainder = page.get_texts("#failed-gates li")
    assert remainder.startswith(f"And {failed_count - len(gates)} more failed gate")
    *changes, remainder = page.get_texts(".top-changes li")
    assert remainder == f"And {worse_count - len(changes)} more, in the tables."
    colors = page.map_elements(".rankings td:has(.delta.bad)", "getComputedStyle(element).backgroundColor")
    assert colors == page.map_elements(".answer.bad", "getComputedStyle(element).backgroundColor")[:1] * worse_count


def test_link_to_passed_gates_reveals_them(news_project, open_page):
    page = open_page(get_report_path(news_project))
    assert page.map_elements("#gates", "element.checkVisibility()") == [False]
    page.click_element("a[href='#gates']")
    page.wait_until("document.getElementById('gates').checkVisibility()")


@pytest.mark.parametrize(
    ("correct_counts", "expected_model", "expected_reason"),
    [
        # skipgram has the higher mean, but only within noise. cbow is significantly ahead of it on the third dataset.
        (
            {"skipgram": (64, 64, 20), "cbow": (61, 61, 25), "nnlm": (20, 20, 60)},
            "cbow",
            "on 2 of 3 datasets. It beats skipgram on third. On third, nnlm is better.",
        ),
        (
            {"skipgram": (64, 64, 60), "cbow": (61, 61, 61), "nnlm": (20, 20, 60)},
            "skipgram",
            "on 3 of 3 datasets. It ties with cbow on every dataset.",
        ),
    ],
)
def test_recommendation_follows_from_the_table(
    news_project, open_page, tmp_path, correct_counts, expected_model, expected_reason
):
    results = {
        model: [
            replace(make_accuracy_result(np.arange(100) < count), dataset=dataset)
            for dataset, count in zip(("first", "second", "third"), counts, strict=True)
        ]
        for model, counts in correct_counts.items()
    }
    manifest = news_project.manifest
    manifest["models"] = dict.fromkeys(results, manifest["models"]["skipgram"])
    shutil.copytree(news_project.latest / "tokenizer", tmp_path / "tokenizer")
    shutil.copytree(news_project.latest / "skipgram", tmp_path / expected_model)
    page = open_page(render_report(tmp_path, manifest, results, [expected_model]))
    assert page.get_texts(".recommendation p") == [
        f"{expected_model} for word vectors",
        f"Best, or within noise of the best, {expected_reason}",
    ]
    win_counts = page.map_elements(".rankings tbody tr", "element.querySelectorAll('.best').length")
    assert f"on {dict(zip(results, win_counts, strict=True))[expected_model]} of 3" in expected_reason
