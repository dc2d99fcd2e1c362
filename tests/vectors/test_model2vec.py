"""The model2vec export, read with `tokenizers` and NumPy. tests/integration loads it with the real libraries."""

import json
import random

import numpy as np
import pytest
import tokenizers
from hypothesis import given
from hypothesis import strategies as st
from safetensors.numpy import load_file
from tokenizers.normalizers import Precompiled, Replace, Sequence

import lexmill
from bench.masking_formats import generate_tuning_details
from lexmill.config.tokenizer import TokenizerSettings
from lexmill.text import patterns
from lexmill.text.charsmap import compile_charsmap
from lexmill.text.normalizer_export import iter_character_normalizers, iter_rewrite_normalizers
from lexmill.text.oniguruma import translate_branches
from lexmill.text.tokenizer import Tokenizer
from lexmill.text.trie_pattern import create_trie_pattern
from lexmill.vectors.search import normalize_rows
from tests.project import Project
from tests.vectors.model2vec_projects import CHINESE_TEXTS, ENGLISH_TEXTS, make_chinese_project, make_english_project

TOKEN_REGEX = tokenizers.Regex("|".join(translate_branches(patterns.TOKEN_PATTERN)))


def export_model(project, *options, model="skipgram"):
    result = project.invoke("export", project.latest / model, "out", "--format", "model2vec", "--force", *options)
    assert result.exit_code == 0, result.exception
    return result


def embed_with_export(directory, texts):
    tokenizer = tokenizers.Tokenizer.from_file(str(directory / "tokenizer.json"))
    vectors = load_file(directory / "model.safetensors")["embeddings"]
    assert len(vectors) == tokenizer.get_vocab_size()
    return normalize_rows(np.array([vectors[tokenizer.encode(text).ids].sum(axis=0, dtype="f") for text in texts]))


def assert_export_agrees(project, texts):
    expected = normalize_rows(lexmill.load_vectors(project.latest / "skipgram").embed(texts))
    errors = np.abs(embed_with_export(project.directory / "out", texts) - expected).max(axis=1)
    assert [text for text, error in zip(texts, errors, strict=True) if error > 1e-5] == []


@pytest.fixture(scope="module")
def english_project(tmp_path_factory):
    project = make_english_project(tmp_path_factory.mktemp("english"))
    assert project.run().succeeded
    return project


def test_export_reproduces_masking_replacements_stop_words_entries_and_phrases(english_project):
    result = export_model(english_project)
    words = lexmill.load(english_project.latest).vocabulary.words
    assert {"<email>", "<phone>", "new_york", "york_city", "color_card", "mail_merge_form"} <= set(words)
    assert_export_agrees(english_project, ENGLISH_TEXTS)
    assert not result.stderr and "1.0000 on 1,000 generated texts" in result.stdout
    origin = json.loads((english_project.directory / "out/config.json").read_bytes())["lexmill"]["release"]
    assert (origin["corpus"], origin["version"], origin["model"]) == ("news", "v0001", "skipgram")
    assert b"zorblat" not in (english_project.directory / "out/tokenizer.json").read_bytes().lower()


@pytest.mark.parametrize(
    "tokenizer",
    [{"lowercase": False, "phrases": False}, {"keep_punctuation": True, "phrases": False}, {"kind": "whitespace"}],
)
def test_export_reproduces_other_tokenizer_settings(tmp_path, tokenizer):
    project = make_english_project(tmp_path, **tokenizer)
    assert project.run().succeeded
    export_model(project)
    assert_export_agrees(project, [*ENGLISH_TEXTS[:3], ENGLISH_TEXTS[4], "My CARD isn’t Right"])


def test_chinese_export_splits_like_jieba_and_converts_traditional_characters(tmp_path):
    project = make_chinese_project(tmp_path)
    assert project.run().succeeded
    (tmp_path / "names.txt").write_text("王在麒喜欢银行\n\n黄和麒\n", "utf-8-sig")
    result = export_model(project, "--sample", "names.txt", "--json")
    assert_export_agrees(project, CHINESE_TEXTS)
    assert json.loads(result.stdout)["agreement"]["text_count"] == 2
    assert "because it cannot run jieba's HMM" in result.stderr


def test_low_agreement_is_measured_recorded_and_explained(english_project):
    texts, directory = ENGLISH_TEXTS[:5], english_project.directory
    (directory / "sample.txt").write_text("\r\n".join(texts), "utf-8")
    result = export_model(english_project, "--top", 2, "--sample", "sample.txt")
    expected = normalize_rows(lexmill.load_vectors(english_project.latest / "skipgram").embed(texts))
    cosine = (embed_with_export(directory / "out", texts) * expected).sum(axis=1).mean()
    agreement = json.loads((directory / "out/config.json").read_bytes())["lexmill"]["agreement"]
    assert agreement == {"mean_cosine": pytest.approx(cosine, abs=1e-4), "text_count": 5, "is_generated": False}
    assert "under 0.99, because it omits some of the words" in result.stderr


@pytest.mark.parametrize(
    ("options", "sample", "message"),
    [(["--unit"], "card", "omit --unit"), ([], " \n", "contains no text"), ([], "qqq", "no sample text contains")],
)
def test_invalid_export_writes_nothing(english_project, options, sample, message):
    (english_project.directory / "sample.txt").write_text(sample)
    model = english_project.latest / "skipgram"
    result = english_project.invoke("export", model, "invalid", "-f", "model2vec", "--sample", "sample.txt", *options)
    assert message in str(result.exception) and not (english_project.directory / "invalid").exists()


def test_tokenizer_function_must_be_compared_on_raw_text(tmp_path):
    (tmp_path / "our_stems.py").write_text("def tokenize_text(text):\n    return [word[:4] for word in text.split()]\n")
    project = Project(tmp_path, tokenizer={"kind": "function", "function": "our_stems:tokenize_text"})
    assert project.run().succeeded
    assert "--sample" in str(project.invoke("export", project.latest / "skipgram", "out", "-f", "model2vec").exception)
    (tmp_path / "sample.txt").write_text("t1w1s t2w2s\n")
    result = export_model(project, "--sample", "sample.txt", "--tokenizer", "our_stems:tokenize_text")
    assert "is 0.000, under 0.99, because it cannot run the tokenizer function" in result.stderr


def test_translated_masking_rules_agree_on_nearly_every_format():
    tokenizer = Tokenizer.create(TokenizerSettings(), "en")
    rules = tokenizer.settings["rules"]
    normalizer = Sequence([*iter_character_normalizers(tokenizer, rules), *iter_rewrite_normalizers(rules)])
    texts = [f"Please use {value} for this." for _, value in generate_tuning_details(random.Random(0))]
    is_equal = [normalizer.normalize_str(text).split() == tokenizer.preprocess_text(text).split() for text in texts]
    assert np.mean(is_equal) > 0.95


@given(st.text("aéZ09 .,'&%+#_<>/@:-中ω👍\u200d\ufe0f", max_size=30))
def test_translated_token_pattern_finds_the_same_tokens(text):
    splitter = tokenizers.pre_tokenizers.Split(TOKEN_REGEX, "removed", invert=True)
    expected = patterns.compile_pattern(patterns.TOKEN_PATTERN).findall(text)
    assert [token for token, _ in splitter.pre_tokenize_str(text)] == expected


@given(st.sets(st.text("ab.+[\\", min_size=1, max_size=4), min_size=1), st.text("ab.+[\\", max_size=5))
def test_trie_pattern_matches_the_longest_string(strings, text):
    longest = max(filter(text.startswith, strings), key=len, default="")
    replace = Replace(tokenizers.Regex(rf"\A{create_trie_pattern(strings)}"), "")
    assert replace.normalize_str(text) == text.removeprefix(longest)


LETTERS = st.characters(categories=["Ll", "Lu"]) | st.sampled_from("中国𠮷")


@given(st.dictionaries(LETTERS, st.text(LETTERS, min_size=1, max_size=3), min_size=1), st.text(LETTERS))
def test_charsmap_replaces_like_str_translate(replacements, text):
    text += "".join(replacements)
    assert Precompiled(compile_charsmap(replacements)).normalize_str(text) == text.translate(
        str.maketrans(replacements)
    )
