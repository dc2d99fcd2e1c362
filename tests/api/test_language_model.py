import math
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lexmill.api import text_encoder
from lexmill.api.language_model import ScoringRules, TextLanguageModel
from lexmill.config.tokenizer import TokenizerSettings
from lexmill.errors import LexmillError
from lexmill.model_resolution.model_registry import load_language_model
from lexmill.text.tokenizer import Tokenizer
from tests.models.language_models import train_language_model
from tests.support import make_corpus

# As in the Penn Treebank, `<unk>` appears literally, and is more frequent after "football" than any word.
TRAIN = [
    *["how long is a football <unk>"] * 6,
    *["how long is a football game", "the game is long", "a new york game"] * 2,
    "母亲 喜欢 康乃馨",
    "a rarity",
]


@pytest.fixture(scope="module")
def models_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("models")
    corpus = make_corpus(directory / "corpus", TRAIN, TRAIN[::2])
    train_language_model(corpus, directory, "kn", "kneser_ney")
    train_language_model(corpus, directory, "nn", "nnlm", vector_size=8, hidden_size=8)
    train_language_model(corpus, directory, "mix", "mixture", of=("kn", "nn"), cache=True)
    train_language_model(make_corpus(directory / "tiny-corpus", ["a b"]), directory, "tiny", "kneser_ney", order=2)
    return directory


FORMAT_1_RULES = ScoringRules(charges_characters=False, has_unknown_token=True)


def load_model(directory, language="en", rules=FORMAT_1_RULES, **settings):
    return TextLanguageModel(
        load_language_model(directory), Tokenizer.create(TokenizerSettings(**settings), language), rules
    )


def test_score_is_the_log10_probability_of_the_tokens_and_the_end_token(models_directory):
    # With the fallback discounts, each seen bigram has half of its context and half of its unigram's probability.
    unigram = 0.5 / 3 + 0.5 / 4
    seen, unseen = math.log10(0.5 + 0.5 * unigram), math.log10(0.5 * unigram)
    scores = load_model(models_directory / "tiny").score(["a b", "A, b!", "a", "a b! A b.", "a b\na b", "", "?"])
    assert scores == pytest.approx([3 * seen, 3 * seen, seen + unseen, 6 * seen, 6 * seen, unseen, unseen])


@pytest.mark.parametrize("name", ["kn", "nn", "mix"])
@pytest.mark.parametrize("oov_word", ["bame", "x" * 200])
def test_oov_word_scores_below_the_rarest_known_word(models_directory, name, oov_word):
    texts = [f"how long is a football {word}" for word in ("game", "rarity", oov_word)]
    game, rarity, oov_score = load_model(models_directory / name).score(texts)
    assert oov_score < min(game, rarity)


def test_perplexity_scores_oov_words_as_one_class_and_skips_empty_texts(models_directory):
    model = load_model(models_directory / "kn")
    [class_score] = model.score(["a football <unk>"])
    assert model.score(["a football bame"]) == pytest.approx([class_score - 7])
    assert model.perplexity(iter(["", "a football bame"])) == pytest.approx((10 ** (-class_score / 4), 4, 0.25))
    with pytest.raises(LexmillError, match="no words"):
        model.perplexity(["..."])


def test_token_scores_list_the_tokens_and_sum_to_the_text_score(models_directory):
    model, text = load_model(models_directory / "mix", "zh"), "母親喜歡玫瑰。A game"
    empty, tokens = model.score_tokens(["", text])
    assert [token.token for token in empty] == ["</s>"]
    assert [token.token for token in tokens] == ["母亲", "喜欢", "玫瑰", "</s>", "a", "game", "</s>"]
    assert [token.token for token in tokens if token.unknown] == ["玫瑰"]
    assert model.score_texts([text])[0] == pytest.approx((sum(token.log10_probability for token in tokens), 7, 1))


fragments = ["a", "game", " ", " ", "The", ". ", "\n", "\r\n", "\t", "<unk>", "</s>", "bame", "母亲", "。", "\ud800"]
text_batches = st.lists(
    st.lists(st.sampled_from(fragments) | st.text(max_size=2), max_size=12).map("".join), max_size=6
)


@pytest.mark.parametrize("kind", ["whitespace", "words", "jieba"])
def test_text_score_does_not_depend_on_the_batch(models_directory, kind, monkeypatch):
    model = load_model(models_directory / "mix", rules=ScoringRules(True, True), kind=kind)
    monkeypatch.setattr(text_encoder, "MIN_BULK_TEXTS", 2)
    monkeypatch.setattr("lexmill.api.validation.CHARACTERS_PER_BATCH", 1)

    @given(text_batches)
    def assert_batch_independence(texts):
        assert model.score(texts) == pytest.approx([model.score([text])[0] for text in texts], abs=1e-4)

    assert_batch_independence()
    long_text = "a game " * 1500
    assert model.score([long_text, long_text]) == pytest.approx(model.score([long_text]) * 2)


def test_model_is_thread_safe(models_directory):
    model = load_model(models_directory / "kn")
    batches = [[f"a game w{batch}x{text}" for text in range(300)] for batch in range(8)]
    with ThreadPoolExecutor(4) as pool:
        scores = {score for batch in pool.map(model.score, batches) for score in batch}
    assert list(scores) == pytest.approx(model.score(["a game bame"]))


def test_cache_boosts_a_word_only_within_the_same_text(models_directory):
    first, second = load_model(models_directory / "mix").score_tokens(["a rarity. a rarity", "a rarity"])
    assert first[4].log10_probability > first[1].log10_probability == pytest.approx(second[1].log10_probability)


def test_phrases_are_joined_in_a_batch_of_any_size(models_directory):
    tokenizer = Tokenizer.create(TokenizerSettings(), "en")
    model = TextLanguageModel(
        load_language_model(models_directory / "kn"),
        Tokenizer(tokenizer.settings, phrases=[("new", "york")]),
        FORMAT_1_RULES,
    )
    assert {score.tokens for score in model.score_texts(["a new york game"] * 300)} == {4}


def test_predict_returns_words_and_no_special_tokens(models_directory):
    model = load_model(models_directory / "kn")
    predictions = model.predict("How long is a FOOTBALL", topn=1000)
    assert predictions[0][0] == "game"
    assert sorted(word for word, _ in predictions) == sorted(model.words)
    [tokens] = model.score_tokens(["how long is a football game"])
    assert predictions[0][1] == pytest.approx(10 ** tokens[5].log10_probability)


def test_predict_starts_a_sentence_after_end_punctuation(models_directory):
    model = load_model(models_directory / "tiny")
    assert [model.predict(text, 1)[0][0] for text in ("a", "a ", "a!", "")] == ["b", "b", "a", "a"]
    assert load_model(models_directory / "kn", "zh").predict("母亲喜欢", 1)[0][0] == "康乃馨"


def test_invalid_arguments_are_rejected(models_directory):
    with pytest.raises(TypeError, match="not one string"):
        load_model(models_directory / "kn").score("a game")
    with pytest.raises(LexmillError, match="must be a string, not nan"):
        load_model(models_directory / "kn").score(["a game", float("nan")])
    with pytest.raises(LexmillError, match="topn is 0"):
        load_model(models_directory / "kn").predict("a", 0)
