import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st
from opencc import OpenCC

from lexmill.config.tokenizer import TokenizerSettings
from lexmill.text.normalize import normalize_unicode
from lexmill.text.tokenizer import Tokenizer

KINDS = ("jieba", "words", "whitespace")
FAMILY_EMOJI = "👨\u200d👩\u200d👧"
SCOTLAND_FLAG = "🏴\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f"


def create_tokenizer(kind, language="zh", **settings):
    return Tokenizer.create(TokenizerSettings(kind=kind, **settings), language)


@pytest.mark.parametrize("kind", ["jieba", "whitespace"])
def test_every_kind_of_whitespace_separates_words(kind):
    assert create_tokenizer(kind).tokenize("小猫 喝水\u3000小狗\t吃饭\xa0好\r\n") == [
        "小猫",
        "喝水",
        "小狗",
        "吃饭",
        "好",
    ]


def test_width_is_folded_before_tokenization():
    assert create_tokenizer("jieba").tokenize("２０２５年新款ＧＰＵ降价３．５％") == [
        "2025",
        "年",
        "新款",
        "gpu",
        "降价",
        "3.5%",
    ]
    assert create_tokenizer("words").tokenize("ｶﾞｽ") == ["ガス"]


@pytest.mark.parametrize("kind", KINDS)
def test_superscripts_and_fractions_keep_their_meaning(kind):
    assert "".join(create_tokenizer(kind).tokenize("面积10²米1½")) == "面积10²米1½"


@pytest.mark.parametrize("kind", KINDS)
def test_invisible_characters_are_stripped_and_accents_composed(kind):
    assert create_tokenizer(kind).tokenize("\ufeffsof\u00adt\u200b \x1b[1;32mwa\x07ter\x1b[0m\u202c cafe\u0301") == [
        "soft",
        "water",
        "café",
    ]


@pytest.mark.parametrize("kind", KINDS)
def test_ansi_escape_sequences_are_removed(kind):
    grep, tput, link = "\x1b[01;31m\x1b[Kred\x1b[m\x1b[K", "\x1b[38:5:2mkite\x1b(B\x1b[m", "\x1b]8;;http://a.b\x1b\\"
    assert create_tokenizer(kind).tokenize(f"\x1b[?25l{grep} {tput} {link}flies\x1b]8;;\x07") == [
        "red",
        "kite",
        "flies",
    ]


def test_traditional_is_simplified_by_default_in_chinese_only():
    assert create_tokenizer("jieba").tokenize("母親節") == ["母亲节"]
    assert create_tokenizer("whitespace", simplify=False).tokenize("母親") == ["母親"]
    assert create_tokenizer("whitespace", "en").tokenize("母親") == ["母親"]


def test_simplified_text_is_unchanged():
    assert create_tokenizer("whitespace").tokenize("打坏 拉坏 乾隆 著名 打壞") == [
        "打坏",
        "拉坏",
        "乾隆",
        "著名",
        "打坏",
    ]


def test_simplification_with_the_line_prefilter_matches_opencc():
    words = ["沈默", "藉口", "回覆", "瞭解", "英哩", "甦醒", "衹得", *map(chr, range(0x3400, 0xA000, 7)), "𡻕"]
    expected = map(OpenCC("t2s").convert, words)
    assert create_tokenizer("whitespace").tokenize_many(words) == [[word] for word in expected]


def test_combining_marks_are_truncated_to_30():
    assert create_tokenizer("whitespace").tokenize("x" + "\u0301\u0316" * 5000) == ["x" + "\u0316" * 15 + "\u0301" * 15]


def test_normalize_false_preserves_every_character():
    words = ["N", "Ｆull", "母親", "u.s.", '"', "so\u00adft"]
    assert create_tokenizer("whitespace", normalize=False).tokenize_sentences(" ".join(words)) == [words]


@pytest.mark.parametrize("kind", ["jieba", "words"])
@pytest.mark.parametrize(
    "word",
    [
        *("naïve", "élan", "привет", "한국어", "नमस्ते", "مرحبا", "カタカナ", "don't", "c++", "3.5%"),
        *("https://example.org/a_b?q=1&r=2", "www.example.org", "a.b@example.org"),
        *(FAMILY_EMOJI, SCOTLAND_FLAG, "👍🏽", "🇫🇷", "❤\ufe0f", "1\ufe0f\u20e3"),
    ],
)
def test_words_urls_and_emoji_are_single_tokens(kind, word):
    assert create_tokenizer(kind, mask_pii=False).tokenize(f"我{word}的 ({word}).") == ["我", word, "的", word]


def test_english_follows_unicode_word_rules():
    text = "The U.S. didn’t pay $1,000.50 to AT&T—well-known, isn't it?"
    expected = ["the", "u.s.", "didn't", "pay", "1,000.50", "to", "at&t", "well", "known", "isn't", "it"]
    assert create_tokenizer("words").tokenize(text) == expected


@pytest.mark.parametrize("kind", ["jieba", "words"])
def test_english_sentences_do_not_end_at_abbreviations_or_numbers(kind):
    text = 'Dr. J. Lee paid 3.5 more... "Why?" Nobody knows. Ask\nagain'
    expected = [["dr", "j", "lee", "paid", "3.5", "more", "why"], ["nobody", "knows"], ["ask"], ["again"]]
    assert create_tokenizer(kind).tokenize_sentences(text) == expected


def test_a_chinese_sentence_ends_after_its_closing_quote():
    sentences = create_tokenizer("jieba", keep_punctuation=True).tokenize_sentences("他说：“好。”我们走！真的？？好.走")
    assert list(map("".join, sentences)) == ["他说:“好。”", "我们走!", "真的??", "好.", "走"]


def test_segmented_text_has_one_sentence_per_line():
    assert create_tokenizer("whitespace").tokenize_sentences("it rains . it pours .\n\nyes") == [
        ["it", "rains", ".", "it", "pours", "."],
        ["yes"],
    ]


@pytest.mark.parametrize("kind", KINDS)
def test_sentence_boundary_tokens_are_dropped_and_unk_is_preserved(kind):
    assert create_tokenizer(kind).tokenize("<s> one <UNK> two </s>") == ["one", "<unk>", "two"]


@pytest.mark.parametrize("kind", KINDS)
def test_token_and_sentence_lengths_are_limited(kind):
    assert create_tokenizer(kind).tokenize(f"{'a' * 100} {'a' * 101}") == ["a" * 100, "<unk>"]
    assert list(map(len, create_tokenizer(kind).tokenize_sentences("go " * 2001))) == [1000, 1000, 1]


def test_queries_are_normalized_like_the_corpus():
    normalize_word = create_tokenizer("jieba").normalize_word
    assert list(map(normalize_word, ["Ｂank ", "母親", "New  York", "机器 学习", "T恤", ""])) == [
        *("bank", "母亲", "new_york", "机器学习", "t恤", "")
    ]


def test_phrases_join_from_the_left_and_never_across_sentences():
    tokenizer = Tokenizer(create_tokenizer("words").settings, phrases=[("new", "york"), ("york", "times")])
    assert tokenizer.tokenize("New York Times is new. York times") == ["new_york", "times", "is", "new", "york_times"]


def test_a_saved_or_pickled_tokenizer_does_not_need_the_dictionary_file(tmp_path):
    dictionary = tmp_path / "terms.txt"
    dictionary.write_text("云杉豆浆机\n", encoding="utf-8")
    base = create_tokenizer("jieba", user_dicts=[str(dictionary)])
    tokenizer = Tokenizer(base.settings, base.dictionary_entries, [("new", "york")])
    tokenizer.save(tmp_path / "saved")
    dictionary.unlink()
    for copy in (Tokenizer.load(tmp_path / "saved"), pickle.loads(pickle.dumps(tokenizer))):
        assert copy.tokenize("New York的云杉豆浆机") == ["new_york", "的", "云杉豆浆机"]
    assert str(tmp_path) not in (tmp_path / "saved/tokenizer.json").read_text(encoding="utf-8")


def test_loading_and_tokenizing_import_no_slow_library(tmp_path):
    create_tokenizer("jieba").save(tmp_path)
    code = f"""
import pathlib, sys
from lexmill.text.tokenizer import Tokenizer
Tokenizer.load(pathlib.Path({str(tmp_path)!r})).tokenize("你好")
print(*sorted({{"gensim", "numba", "snakemake", "pydantic", "jieba"}} & set(sys.modules)), end="")
"""
    assert subprocess.check_output([sys.executable, "-c", code]) == b""


def test_threads_can_share_a_tokenizer_whose_cache_overflows(monkeypatch):
    monkeypatch.setattr("lexmill.text.tokenizer.MAX_CACHED_PRE_TOKENS", 5)
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(create_tokenizer("jieba").tokenize, (f"母親买了 W{number}" for number in range(300))))
    assert results == [["母亲", "买", "了", f"w{number}"] for number in range(300)]


FRAGMENTS = [
    *"aÉ1.!?'\" \t\r\n\x1c\x1e\x1f\x85\u2028\u200d\ufe0f\x00。，“我们親²@/-",
    "<s>",
    "<unk>",
    "www.",
    "Mr",
    "👩",
]
TEXTS = st.lists(st.sampled_from(FRAGMENTS) | st.characters(), max_size=30).map("".join)


@pytest.mark.parametrize("kind", KINDS)
@given(texts=st.lists(TEXTS, max_size=5), keep_punctuation=st.booleans())
def test_tokens_are_valid_and_independent_of_batching(kind, texts, keep_punctuation):
    tokenizer = create_tokenizer(kind, keep_punctuation=keep_punctuation)
    for text, tokens in zip(texts, tokenizer.tokenize_many(texts), strict=True):
        assert tokens == [token for sentence in tokenizer.tokenize_sentences(text) for token in sentence]
        assert all(token.split() == [token] and token not in ("<s>", "</s>") for token in tokens)


def test_a_long_chinese_text_is_tokenized_like_its_lines():
    lines = [
        "母親打坏了𠮷野家的碗",
        "见www.example.org/a和we的café",
        "",
        f"他说don't{FAMILY_EMOJI}\u200b好",
        "最後一行",
    ]
    tokenizer = create_tokenizer("jieba")
    assert tokenizer.tokenize_many(lines * 3000) == list(map(tokenizer.tokenize, lines)) * 3000


def test_a_long_text_is_normalized_like_its_lines():
    unicode_blocks = "".join(map(chr, [*range(0x10000), *range(0x1BC00, 0x1D200), *range(0xE0000, 0xE1100)]))
    lines = [unicode_blocks, *[f"{FAMILY_EMOJI}\u200d{SCOTLAND_FLAG}Ａ\ufe0f❤\ufe0f" * 1000] * 2]
    assert normalize_unicode("\n".join(lines)) == "\n".join(map(normalize_unicode, lines))


@pytest.mark.parametrize("kind", KINDS)
@given(text=TEXTS.filter(lambda text: "s>" not in text))
def test_tokenization_removes_only_whitespace(kind, text):
    tokens = create_tokenizer(kind, normalize=False, keep_punctuation=True).tokenize(text)
    assert "".join(tokens) == "".join(text.split())


@pytest.mark.parametrize(("suffix", "expected"), [("don`t", "don't"), ("do", "do")])
def test_spelling_rule_applies_at_the_end_of_a_long_ascii_text(suffix, expected):
    tokenizer = Tokenizer.create(TokenizerSettings(kind="whitespace"), "en")
    assert tokenizer.tokenize("word " * 30_000 + suffix)[-1] == expected
