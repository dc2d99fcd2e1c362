import json
import random
from collections import Counter, defaultdict

import numpy as np
import pytest

from lexmill.corpus.holdout import Holdout
from lexmill.corpus.store import SPLITS
from tests.corpus.helpers import build_test_corpus, join_lines, read_corpus_files, read_sentences
from tests.project import SKIPGRAM, Project
from tests.support import make_topic_sentences

FOOTER = "this message is confidential and meant only for its named recipient"
LONG_FOOTER = f"{FOOTER} if you received it in error please delete it and notify the sender"


@pytest.fixture(params=["exhaustive", "anchors"])
def search_mode(request, monkeypatch):
    if request.param == "anchors":
        monkeypatch.setattr("lexmill.corpus.repeats.MAX_EXHAUSTIVE_TOKENS", 0)
        monkeypatch.setattr("lexmill.corpus.batches.BATCH_SCALE", 8)


def make_bodies(count, seed=0):
    return make_topic_sentences(count, seed, words=30)


def build_from_documents(parent, documents, **settings):
    source = {"files": [join_lines(json.dumps({"text": text}) for text in documents)], "format": "jsonl"}
    return build_test_corpus(parent, source, **{"holdout": 0.1, **settings})


def list_windows(tokens):
    return [tuple(tokens[start : start + 8]) for start in range(len(tokens) - 7)]


def read_windows(corpus, split):
    return {window for sentence in read_sentences(corpus, split) for window in list_windows(sentence.split())}


@pytest.mark.parametrize(
    ("template", "passage"),
    [
        ("{body}. {passage}.", FOOTER),
        ("{body} {passage}", FOOTER),
        ("{passage} {body}", FOOTER),
        ("{body} {passage} end{index}", LONG_FOOTER),
        ("{passage}\n{body}", "Home\nProducts\nPricing\nAbout us\nCareers\nSign in\nHelp"),
    ],
)
def test_a_recurring_passage_is_stored_once_in_train(tmp_path, search_mode, template, passage):
    bodies, passage_words = make_bodies(300), passage.lower().split()
    documents = [template.format(body=body, passage=passage, index=index) for index, body in enumerate(bodies)]
    corpus = build_from_documents(tmp_path, documents)
    words = {split: " ".join(read_sentences(corpus, split)).split() for split in SPLITS}
    assert Counter(word for word in words["train"] if word in passage_words) == Counter(passage_words)
    assert len(words["test"]) > 100 and not set(passage_words) & {*words["valid"], *words["test"]}
    assert corpus.summary["repeated_tokens"] == 299 * len(passage_words)
    assert corpus.summary["documents"] == 300


def test_a_line_that_recurs_behind_a_prefix_is_not_held_out(tmp_path, search_mode):
    lines = make_bodies(600)
    corpus = build_from_documents(tmp_path, [*lines, *(f"Orla wrote: {line}" for line in lines[:300])])
    train_lines = Counter(sentence.removeprefix("orla wrote ") for sentence in read_sentences(corpus))
    held_out = {*read_sentences(corpus, "valid"), *read_sentences(corpus, "test")}
    assert max(train_lines[line] for line in lines) == 1
    assert len(held_out) > 30 and held_out == set(lines[300:]) - set(train_lines)


def test_short_sentences_and_repeats_within_a_document_are_kept(tmp_path, search_mode):
    documents = [f"Thank you. {body}. {body}. Let us know if that helps." for body in make_bodies(200)]
    corpus = build_from_documents(tmp_path, documents, holdout=0)
    sentence_counts = Counter(read_sentences(corpus))
    assert sentence_counts["thank you"] == sentence_counts["let us know if that helps"] == 200
    assert (corpus.summary["tokens"], corpus.summary["repeated_tokens"]) == (200 * 28, 0)


def test_passages_are_kept_without_deduplication(tmp_path):
    documents = [f"{body} {FOOTER}" for body in make_bodies(50)]
    corpus = build_from_documents(tmp_path, documents, deduplicate=False, holdout=0)
    assert sorted(read_sentences(corpus)) == sorted(documents) and corpus.summary["repeated_tokens"] == 0


def test_a_passage_is_removed_from_an_explicit_test_split(tmp_path):
    test_source = {"files": [f"a b c d e f {FOOTER}\nf e d c b a\n"], "split": "test"}
    corpus = build_test_corpus(tmp_path, f"a b c d e f. So {FOOTER}\n", test_source)
    assert read_sentences(corpus, "test") == ["a b c d e f", "f e d c b a"]


def make_quoting_documents(count, seed):
    """Return documents of random sentences, some of which quote the end of an earlier sentence."""
    rng, sentences, documents = random.Random(seed), [], []
    for _ in range(count):
        document = []
        for _ in range(rng.randint(1, 3)):
            words = [f"w{rng.randrange(60)}" for _ in range(rng.randint(1, 20))]
            if sentences and rng.random() < 0.3:
                words = words[: rng.randrange(4)] + rng.choice(sentences)[-rng.randint(5, 20) :]
            document.append(words)
        sentences += document
        documents.append(" ".join(" ".join(words) + "." for words in document))
    return list(dict.fromkeys(documents))


@pytest.mark.parametrize("seed", range(3))
def test_removal_matches_a_brute_force_search_and_the_summary(tmp_path, search_mode, seed):
    documents = make_quoting_documents(400, seed)
    corpus = build_from_documents(tmp_path, documents)
    unmodified = build_from_documents(tmp_path, documents, deduplicate=False)
    documents_by_window = defaultdict(set)
    for document in documents:
        for window in list_windows(document.replace(".", "").split()):
            documents_by_window[window].add(document)
    repeated_windows = {window for window, matches in documents_by_window.items() if len(matches) > 1}
    affected = set().union(*map(documents_by_window.get, repeated_windows))
    unaffected = {document.replace(".", "") for document in documents if document not in affected}

    assert not (read_windows(corpus, "valid") | read_windows(corpus, "test")) & repeated_windows
    assert set(corpus.words) == set(unmodified.words)
    assert corpus.counts.tolist() == np.bincount(corpus.split("train").tokens).tolist()
    assert corpus.summary["tokens"] + corpus.summary["repeated_tokens"] == unmodified.summary["tokens"]
    assert corpus.summary["documents"] + corpus.summary["duplicates"] == len(documents)
    for split in SPLITS:
        sizes, stored = corpus.summary["splits"][split], corpus.split(split)
        assert (sizes["sentences"], sizes["tokens"]) == (len(stored), len(stored.tokens))
    for split in ("valid", "test"):
        held_out, original = (read_held_out_documents(source, split) for source in (corpus, unmodified))
        assert len(held_out) == corpus.summary["splits"][split]["documents"] and all(held_out)
        assert [text for text in held_out if text in unaffected] == [text for text in original if text in unaffected]


def read_held_out_documents(corpus, split):
    holdout = Holdout.load(corpus, split)
    documents = np.split(holdout.text.tokens, holdout.text.offsets[holdout.document_offsets[1:-1]])
    return [" ".join(holdout.words[token] for token in tokens) for tokens in documents]


def test_held_out_text_was_never_training_text_of_a_smaller_corpus(tmp_path, search_mode):
    documents, trained_windows = make_quoting_documents(800, seed=5), set()
    random.Random(0).shuffle(documents)
    for count in (50, 200, 400, 800):
        corpus = build_from_documents(tmp_path, documents[:count], holdout=0.2)
        assert not (read_windows(corpus, "valid") | read_windows(corpus, "test")) & trained_windows
        trained_windows |= read_windows(corpus, "train")
    assert len(read_windows(corpus, "test")) > 500


@pytest.mark.parametrize("phrases", [False, {"min_count": 1, "threshold": 0.1}])
def test_removal_is_independent_of_shards_file_order_and_thread_count(tmp_path, search_mode, monkeypatch, phrases):
    documents, settings = make_quoting_documents(400, seed=7), {"holdout": 0.1, "tokenizer": {"phrases": phrases}}
    files = [join_lines(documents[start::10]) for start in range(10)]
    expected = build_test_corpus(tmp_path, {"files": files}, **settings)
    monkeypatch.setattr("lexmill.corpus.shard.MIN_BLOCK_BYTES", 300)
    corpus = build_test_corpus(tmp_path, {"files": files[::-1]}, shard_per_file=True, threads=3, **settings)
    assert read_corpus_files(corpus) == read_corpus_files(expected)
    assert corpus.summary["repeated_tokens"] > 500 and bool(corpus.summary["phrases"]) == bool(phrases)


def test_words_of_removed_passages_reach_min_count_and_every_model_trains(tmp_path):
    models = [
        SKIPGRAM,
        {**SKIPGRAM, "name": "gensim", "engine": "gensim"},
        {"name": "svd", "kind": "svd", "vector_size": 8},
        {"name": "nnlm", "kind": "nnlm", "epochs": 1},
        {"name": "kn", "kind": "kneser_ney", "order": 3},
    ]
    project = Project(tmp_path, models, min_count=10, holdout=0)
    project.write("b.txt", (f"{body}. Quist reports that the kettle leaks from its base." for body in make_bodies(12)))
    assert project.run().succeeded
    assert project.manifest["summary"]["repeated_tokens"] == 11 * 9
    for model in ("skipgram", "gensim", "svd", "nnlm"):
        table = project.load_table(model)
        assert table.counts[table.words.index("quist")] == 1 and np.isfinite(table.vectors).all()
