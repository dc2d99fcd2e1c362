import json
import pickle
import shutil

import numpy as np
import pytest
from gensim.models import FastText, KeyedVectors, Word2Vec
from gensim.models.fasttext import save_facebook_model

import lexmill
from lexmill.errors import LexmillError
from tests.project import SKIPGRAM
from tests.support import make_topic_sentences

SENTENCES = [line.split() for line in make_topic_sentences(600)]


@pytest.fixture(scope="module")
def old_model():
    return Word2Vec(SENTENCES, vector_size=16, sg=1, min_count=1, workers=1, epochs=10, sample=0)


def run_import(project, name, *options):
    return project.invoke("import-vectors", name, *(options or ("--corpus", "news", "--model", "skipgram")))


def import_model(project, model):
    model.save(str(project.directory / "old.model"))
    result = run_import(project, "old.model")
    assert result.exit_code == 0, result.exception


def import_words(project, words, counts=None):
    vectors = KeyedVectors(16)
    vectors.add_vectors(words, np.random.default_rng(0).normal(size=(len(words), 16)))
    vectors.expandos["count"] = np.array(counts or [50] * len(words))
    import_model(project, vectors)
    return vectors


def compute_relative_error(table, old_vectors):
    expected = old_vectors[table.words]
    return np.linalg.norm(table.vectors - expected) / np.linalg.norm(expected - expected.mean(axis=0))


def save_npy(model, path):
    np.save(path, model.wv.vectors)
    path.with_suffix(".words.txt").write_text("\r\n".join(model.wv.index_to_key))


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("old.model", lambda model, path: model.save(str(path))),
        ("old.model", lambda model, path: model.save(str(path), sep_limit=0)),
        ("old.kv.gz", lambda model, path: model.wv.save(str(path))),
        ("old.bin", lambda model, path: model.wv.save_word2vec_format(str(path), binary=True)),
        ("old.model", lambda model, path: model.wv.save_word2vec_format(str(path))),
        ("glove.txt", lambda model, path: model.wv.save_word2vec_format(str(path), write_header=False)),
        ("old.npy", save_npy),
    ],
)
def test_first_release_has_the_old_vectors_and_each_id_is_the_row_plus_2(project, old_model, name, save):
    save(old_model, project.directory / name)
    assert run_import(project, name).exit_code == 0
    vectors = lexmill.load(project.latest).vectors("skipgram")
    assert vectors.words == old_model.wv.index_to_key
    np.testing.assert_array_equal(vectors.embedding_matrix()[2:], old_model.wv.vectors)
    assert vectors.encode("T0W0").tolist() == [old_model.wv.key_to_index["t0w0"] + 2]
    assert project.invoke("verify", project.latest).exit_code == 0
    assert "Imported" in (project.directory / "releases/index.html").read_text()


@pytest.mark.parametrize("is_binary_file", [False, True])
def test_later_releases_stay_near_the_imported_vectors_after_cleaning(project, old_model, is_binary_file):
    if is_binary_file:  # It has no counts.
        old_model.wv.save_word2vec_format(str(project.directory / "old.bin"), binary=True)
        assert run_import(project, "old.bin").exit_code == 0
    else:
        import_model(project, old_model)
    for night in range(1, 3):
        project.write(f"night{night}.txt", [*make_topic_sentences(30, night), f"t0w1 new{night} t0w2"])
        assert project.run().succeeded
        assert project.corpus_status["continuity_problems"] == []
        table = project.load_table().select_rows(slice(72))
        assert table.ids.tolist() == [old_model.wv.key_to_index[word] + 2 for word in table.words]
        assert compute_relative_error(table, old_model.wv) < 0.1
        assert project.manifest["models"]["skipgram"]["details"] == {"words_started_from_earlier_vectors": 72}
        assert project.invoke("clean", "--keep-releases", 1).exit_code == 0
    assert project.run().jobs == []
    diff = json.loads(project.invoke("diff", "releases/news", "--json").stdout)
    assert diff["since_import"]["drift"]["centred_cosine"] > 0.95
    assert "Compared with the imported vectors: 0 of 72" in project.invoke("diff", "releases/news").stdout


def test_fasttext_model_is_continued_with_subwords(project):
    model = FastText(SENTENCES, vector_size=16, sg=1, min_count=1, workers=1, epochs=10, bucket=2000, sample=0)
    save_facebook_model(model, str(project.directory / "old.bin"))
    project.configure([SKIPGRAM | {"subwords": True}])
    assert run_import(project, "old.bin").exit_code == 0
    np.testing.assert_allclose(project.load_table().vectors, model.wv.vectors, atol=1e-6)
    assert project.run().succeeded
    assert compute_relative_error(project.load_table(), model.wv) < 0.2
    assert lexmill.load(project.latest).vectors("skipgram").most_similar("t3w77", 1)[0][0].startswith("t3")


def test_skipped_rows_keep_their_ids_unused(project):
    (project.directory / "names.txt").write_text("Varga\n")
    project.configure(tokenizer={"blocklist_files": ["names.txt"]})
    import_words(project, ["t0w0", " ", "ann@example.org", "varga", 17, "t0w1", "new york"])
    assert dict(zip((table := project.load_table()).words, table.ids.tolist(), strict=True)) == {
        "t0w0": 2,
        "17": 6,
        "t0w1": 7,
        "new_york": 8,
    }
    assert [project.invoke("find-text", word).exit_code for word in ("ann@example.org", "varga")] == [0, 0]


def test_repeated_and_corrupt_rows_do_not_shift_ids(project):
    project.configure([SKIPGRAM | {"vector_size": 2}])
    (project.directory / "old.txt").write_bytes(b"a 1 2\nb 3 4\na 5 6\n\xe4\xb8 7 8\nc 9 1\n")
    assert run_import(project, "old.txt").exit_code == 0
    assert project.load_table().ids.tolist() == [2, 3, 6]
    assert project.load_table().vectors.tolist() == [[1, 2], [3, 4], [9, 1]]


def test_report_names_the_settings_that_keep_missing_words_and_they_work(project):
    project.write("b.txt", [f"Paris , t0w{index} ｆｕｌｌ t1w{index}" for index in range(12)])
    words = [*sorted({word for sentence in SENTENCES for word in sentence}), "Paris", ",", "ｆｕｌｌ", "gone"]
    import_words(project, words)
    assert project.run().succeeded
    missing = {row["setting"]: row["commonest"] for row in project.manifest["since_import"]["missing"]}
    expected = {
        "lowercase: false": ["Paris"],
        "keep_punctuation: true": [","],
        "normalize: false": ["ｆｕｌｌ"],
        None: [],
    }
    assert missing == expected
    page = (project.latest / "report.html").read_text()
    assert "<bdi>Paris</bdi>" in page and "<code>lowercase: false</code>" in page
    assert "lacks 4 of the 76 imported words" in project.corpus_status["continuity_problems"][0]
    assert "gone" in project.invoke("diff", "releases/news").stdout
    project.configure(tokenizer={"lowercase": False, "keep_punctuation": True, "normalize": False})
    assert project.run().succeeded
    assert project.manifest["since_import"]["missing_count"] == 1
    table = project.load_table()
    assert table.ids[table.rows["Paris"]] == words.index("Paris") + 2


def test_cleaning_erases_imported_words_that_no_release_has(project):
    project.write("b.txt", ["paris t0w0 t0w1"] * 2)
    words = [*sorted({word for sentence in SENTENCES for word in sentence}), "Paris", "varga"]
    old_vectors = import_words(project, words)
    assert project.run().succeeded
    assert project.invoke("find-text", "varga").exit_code == 1
    assert project.invoke("clean", "--keep-releases", 1).exit_code == 0
    assert project.invoke("find-text", "varga").exit_code == 0
    remaining = lexmill.load_vectors(project.releases.directory / "imported")
    np.testing.assert_array_equal(remaining["paris"], old_vectors["Paris"])
    assert not remaining.table.vectors[-1].any()


def test_vectors_of_other_text_hold_the_first_run(project):
    import_words(project, ["t0w0", *(f"other{index}" for index in range(50))])
    assert not project.run().succeeded
    assert project.latest.name == "v0001"
    assert "lacks 50 of the 51 imported words" in project.corpus_status["message"]


def test_lost_imported_vectors_fail_the_run_until_the_config_opts_out(project, old_model):
    import_model(project, old_model)
    (project.releases.directory / "imported").rename(project.directory / "moved")
    assert not project.run().succeeded
    assert "imported is missing" in project.corpus_status["message"]
    project.configure([SKIPGRAM | {"init_from": None}])
    assert project.run().succeeded
    assert "since_import" not in project.manifest


def test_every_variant_of_a_selected_grid_starts_from_the_import(project, old_model):
    select = {"dataset": "holdout-retrieval", "metric": "ndcg_at_10"}
    project.configure([SKIPGRAM | {"grid": {"window": [2, 5]}, "select": select}], holdout=0.2)
    import_model(project, old_model)
    assert project.run().succeeded
    assert project.manifest["since_import"]["model"] == "skipgram"


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (SKIPGRAM | {"vector_size": 32}, "have 16 dimensions, but the model `skipgram` has vector_size=32"),
        ({"name": "skipgram", "kind": "svd"}, "of kind svd, which cannot start from vectors"),
        (SKIPGRAM | {"warm_start": True}, "sets warm_start"),
        (SKIPGRAM | {"name": "other"}, "publishes no model named `skipgram`"),
    ],
)
def test_import_is_refused_with_the_cause_and_writes_nothing(project, old_model, model, message):
    project.configure([model])
    old_model.save(str(project.directory / "old.model"))
    assert message in str(run_import(project, "old.model").exception)
    assert not (project.directory / "releases").exists()


def test_corpus_with_releases_refuses_an_import(project, old_model):
    assert project.run().succeeded
    old_model.save(str(project.directory / "old.model"))
    assert "already has releases" in str(run_import(project, "old.model").exception)
    assert project.list_states() == ["latest"]


def test_damaged_models_are_named(project, old_model):
    old_model.save(str(project.directory / "old.model"), sep_limit=0)
    (project.directory / "old.model.wv.vectors.npy").unlink()
    assert "old.model.wv.vectors.npy is missing" in str(run_import(project, "old.model").exception)
    (project.directory / "cut.model").write_bytes((project.directory / "old.model").read_bytes()[:200])
    assert "gensim cannot load it" in str(run_import(project, "cut.model").exception)
    (project.directory / "dict.pkl").write_bytes(pickle.dumps({"a": [1.0]}))
    assert isinstance(run_import(project, "dict.pkl").exception, LexmillError)


def test_no_other_reader_opens_a_pickle(project, old_model):
    old_model.wv.save(str(project.directory / "old.kv"))
    assert "is a pickle" in str(project.invoke("similar", "old.kv", "t0w0").exception)
    project.configure([SKIPGRAM | {"init_from": "old.kv"}])
    with pytest.raises(LexmillError, match="is a pickle"):
        project.run()


def test_ids_start_only_from_their_own_case_and_keep_their_spaces(project):
    (project.directory / "sessions.jsonl").write_text('{"text": ["SKU 12", "Ab3X", "t0w0"]}\n' * 5)
    project.configure(tokenizer="ids", sources=[{"path": "text"}, {"path": "sessions.jsonl"}])
    import_words(project, ["aB3x", "SKU 12", *sorted({word for sentence in SENTENCES for word in sentence})])
    assert project.run().succeeded
    assert project.manifest["models"]["skipgram"]["details"] == {"words_started_from_earlier_vectors": 73}
    vectors = lexmill.load(project.latest).vectors("skipgram")
    assert vectors.table.ids[vectors.rows[vectors.find("SKU 12")]] == 3
    assert "aB3x" not in vectors


def test_import_after_deleting_the_releases_is_not_compared_by_their_documents(project, old_model):
    project.run()
    shutil.rmtree(project.releases.directory)
    import_model(project, old_model)
    project.run()
    assert project.newest_manifest["text_change"].keys() == {"old_token_count", "new_token_count"}
