"""Each example config, with its URL replaced by that of a small local file of the same structure."""

import bz2
import gzip
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import yaml

from lexmill.corpus.store import Corpus
from lexmill.model_resolution.config_loader import load_config
from tests.project import Project
from tests.sources.helpers import compute_digest, make_tar, make_wiki_dump, make_wiki_page, make_zip
from tests.support import make_topic_sentences

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def corpus_builder(http_server, tmp_path):
    def build_corpus(example, download):
        load_config(EXAMPLES / example)
        (corpus,) = yaml.safe_load((EXAMPLES / example).read_text(encoding="utf-8"))["corpora"]
        for source in corpus["sources"]:
            path = urlsplit(source["url"]).path
            http_server.files[path], source["url"] = download, http_server.address + path
            if "sha256" in source:
                source["sha256"] = compute_digest(download)
        project = Project(tmp_path, models=[{"name": "kn", "kind": "kneser_ney", "order": 2}], **corpus)
        assert project.run().succeeded
        (tokens,) = (tmp_path / "results").rglob("train.tokens.npy")
        return Corpus(tokens.parent)

    return build_corpus


def test_the_treebank_archive_keeps_its_own_splits(corpus_builder):
    texts = {"train": " the <unk> swam N miles \n" * 30, "valid": " the miles \n", "test": " swam \n N \n"}
    files = {f"./simple-examples/data/ptb.{split}.txt": text for split, text in texts.items()}
    files |= {"./simple-examples/data/ptb.char.train.txt": "t h e", "./simple-examples/models/rnn": "\0"}
    corpus = corpus_builder("ptb-archive.yaml", gzip.compress(make_tar(files)))
    assert dict(zip(corpus.words, corpus.counts, strict=True)) == {"N": 30, "miles": 30, "swam": 30, "the": 30}
    assert [len(corpus.split(name)) for name in texts] == [30, 1, 2]


def test_every_word_of_the_single_line_of_text8_is_kept(corpus_builder):
    line = " " + " ".join(make_topic_sentences(5000))
    corpus = corpus_builder("text8.yaml", make_zip({"text8": line}))
    assert set(corpus.words) == set(line.split())
    assert sum(len(corpus.split(name).tokens) for name in ("train", "valid", "test")) == 50_000


def test_chinese_wikipedia_gives_simplified_words_without_markup(corpus_builder):
    markup = (
        "{{Infobox|name=x}}'''數學'''使用-{zh-tw:軟體;zh-cn:软件}-和[[计算机|電腦]]<ref>cite</ref>。%d[[Category:科學]]"
    )
    pages = [make_wiki_page(markup % number) for number in range(40)] + [make_wiki_page("讨论", namespace=1)] * 40
    corpus = corpus_builder("wikipedia-zh.yaml", bz2.compress(make_wiki_dump(*pages).encode()))
    assert set(corpus.words) == {"数学", "使用", "软件", "和", "电脑"}
