import gzip
import json
import os
from pathlib import Path

import pytest

from lexmill.config.source import SourceSettings
from lexmill.errors import LexmillError
from lexmill.sources.file_types import is_unread_document
from lexmill.sources.listing import list_files
from tests.sources.documents import make_arrow
from tests.sources.helpers import make_zip, read_source_documents


@pytest.fixture(autouse=True)
def empty_working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def create_files(*names):
    for name in names:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(gzip.compress(b"otter\n") if name.endswith(".gz") else b"otter\n")


def list_names(path):
    return [file.name for file in list_files(SourceSettings(path=path)).files]


@pytest.mark.parametrize("path", ["in", "in/", "./in", "in/*", "in/**", "in/*.txt", "in/**/*.txt"])
def test_any_name_is_read_and_hidden_files_are_listed(path):
    create_files("in/._a.txt", "in/B.TXT", "in/c.txt.gz", "in/news{1} 语料.txt")
    source = SourceSettings(path=path)
    listing = list_files(source)
    assert [file.name for file in listing.files] == ["in/B.TXT", "in/c.txt.gz", "in/news{1} 语料.txt"]
    assert [read_source_documents(file, source) for file in listing.files] == [["otter"]] * 3
    assert listing.skipped_files == [("in/._a.txt", "hidden")]


def test_non_text_files_are_skipped_with_a_reason():
    create_files(
        "in/.DS_Store", "in/.git/HEAD", "in/Thumbs.db", "in/a.txt~", "in/cover.JPG", "in/deep/text8", "in/old.doc"
    )
    os.mkfifo("in/pipe")
    listing = list_files(SourceSettings(path="in"))
    assert [file.name for file in listing.files] == ["in/deep/text8"]
    assert dict(listing.skipped_files) == {
        "in/.DS_Store": "hidden",
        "in/.git": "hidden",
        "in/Thumbs.db": "a system file",
        "in/a.txt~": "a temporary file",
        "in/cover.JPG": "not a text file",
        "in/old.doc": "an unsupported document format",
        "in/pipe": "a broken link or a special file",
    }
    assert [name for name, reason in listing.skipped_files if is_unread_document(reason)] == ["in/old.doc"]


def test_only_a_double_star_crosses_directories():
    create_files("in/a.txt", "in/a.csv", "in/may/b.txt", "in/may/1/c.txt")
    assert list_names("in/*.txt") == ["in/a.txt"]
    assert list_names("in/*/b.txt") == ["in/may/b.txt"]
    assert list_names("in/**/*.txt") == ["in/a.txt", "in/may/1/c.txt", "in/may/b.txt"]


def test_brackets_in_an_existing_name_match_literally():
    create_files("in[1]/a[2].txt", "in1/a2.txt")
    assert list_names("in[1]") == list_names("in[1]/*.txt") == list_names("in[1]/a[2].txt") == ["in[1]/a[2].txt"]
    assert list_names("in[0-9]") == ["in1/a2.txt"]


def test_an_explicit_hidden_path_is_read(tmp_path, monkeypatch):
    create_files(".notes/.a.txt", ".notes/b.txt")
    monkeypatch.setenv("HOME", str(tmp_path))
    assert list_names(".notes/.a.txt") == [".notes/.a.txt"]
    assert list_names("~/.notes") == [f"{tmp_path}/.notes/b.txt"]


@pytest.mark.parametrize("path", ["in", "in/**/*.txt"])
def test_symlinks_are_followed_without_cycles(path):
    create_files("in/a.txt", "elsewhere/b.txt")
    Path("in/more").symlink_to("../elsewhere")
    Path("elsewhere/back").symlink_to("../in")
    assert list_names(path) == ["in/a.txt", "in/more/b.txt"]


@pytest.mark.parametrize("path", [".", "**/*.txt"])
def test_generated_files_are_skipped(path):
    create_files("a.txt", "config.yaml", "releases/news/1/cbow/vectors.txt", "results/log.txt", "sport/results/b.txt")
    create_files("run.log", "profiles/slurm/config.yaml", "corpora/README.md")
    assert list_names(path) == ["a.txt", "sport/results/b.txt"]


@pytest.mark.parametrize(
    ("path", "message"),
    [("nowhere", "no file matches nowhere"), ("in/*.csv", "no file matches"), ("empty", "no files"), ("in", "a.doc")],
)
def test_a_source_that_matches_nothing_is_an_error(path, message):
    create_files("in/a.doc")
    Path("empty").mkdir()
    with pytest.raises(LexmillError, match=message):
        list_names(path)


@pytest.mark.parametrize("path", ["in", "in/*", "in/**/*.txt", "in/*/b.txt", "in/share/*.txt"])
def test_a_dangling_symlink_is_an_error_that_names_it(path):
    create_files("in/a.txt", "in/may/b.txt")
    Path("in/share").symlink_to("/unmounted/share")
    with pytest.raises(LexmillError, match=r"^in/share: the symlink's target /unmounted/share does not exist"):
        list_names(path)


@pytest.mark.parametrize("path", ["in", "in/**/*.txt"])
def test_a_dangling_symlink_that_would_be_skipped_is_no_error(path):
    create_files("in/a.txt")
    for name in (".#a.txt", "logo.png", "jquery.js", "old"):
        Path("in", name).symlink_to("nowhere")
    assert [file.name for file in list_files(SourceSettings(path=path, exclude="old")).files] == ["in/a.txt"]


@pytest.mark.parametrize(
    "pattern", ["**/drafts/**", "drafts", "drafts/", "may/dr*", "b[1].txt", "drafts/in/may/drafts"]
)
def test_exclude_matches_below_the_source_and_inside_archives(read, pattern):
    create_files("drafts/in/olddrafts/a.txt", "drafts/in/may/drafts/b[1].txt")
    listing = list_files(SourceSettings(path="drafts/in", exclude=[pattern]))
    assert [file.name for file in listing.files] == ["drafts/in/olddrafts/a.txt"]
    assert read("a.zip", make_zip({"a.txt": "a", "drafts/in/may/drafts/b[1].txt": "b"}), exclude=["may"]) == ["a"]


@pytest.mark.parametrize("name", ["other.yaml", "nightly.yml", "config.yaml.bak", "prod.json", "settings"])
def test_a_config_is_never_corpus_text(name):
    url = "https://bob:hunter2pw@example.org/x"
    as_json = json.dumps({"corpora": [{"name": "a", "sources": [{"url": url}]}]})
    as_yaml = f"# Nightly.\nmodels: []\ncorpora:\n- name: a\n  sources: [{{url: {url}}}]\n"
    Path(name).write_text(as_json if name.endswith("json") else as_yaml)
    Path("faq.yaml").write_text("question: otter\n")
    source = SourceSettings(path=".")
    texts = [text for file in list_files(source).files for text in read_source_documents(file, source)]
    assert texts == ["question: otter"]


def test_a_saved_dataset_is_read_without_its_metadata_and_its_splits_are_named():
    for split in ("train", "test"):
        create_files(f"in/{split}/dataset_info.json", f"in/{split}/cache-0123456789abcdef.arrow")
        Path(f"in/{split}/state.json").write_text('{\n  "_data_files": []\n}')
        Path(f"in/{split}/data-00000-of-00001.arrow").write_bytes(make_arrow(text=[split]))
    create_files("in/dataset_dict.json", "in/README.md")
    source = SourceSettings(path="in")
    listing = list_files(source)
    assert [text for file in listing.files for text in read_source_documents(file, source)] == ["test", "train"]
    assert ["`split: train`" in notice for notice in listing.notices] == [True]
    assert list_files(SourceSettings(path="in/train")).notices == ()


def test_a_generated_site_is_read_without_its_assets_and_page_sources():
    create_files("in/a.html", "in/search.js", "in/a.css", "in/_sources/a.rst.txt", "in/_static/glossary.json")
    assert list_names("in") == ["in/a.html"]
