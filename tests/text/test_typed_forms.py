"""The same words give the same tokens, however they were typed or extracted."""

import pytest

from lexmill.config.tokenizer import TokenizerSettings
from lexmill.errors import LexmillError
from lexmill.text.tokenizer import Tokenizer
from tests.corpus.helpers import build_test_corpus, read_sentences


def create_tokenizer(kind):
    return Tokenizer.create(TokenizerSettings(kind=kind), "zh")


@pytest.mark.parametrize("kind", ["jieba", "words"])
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The ﬁnal ofﬁce report is ﬂuﬀy", "the final office report is fluffy"),
        ("I don´t think so, it‘s not and won`t be", "i don't think so it's not and won't be"),
        ("It is Maya 's coat and we 'll go", "it is maya's coat and we'll go"),
        ("They ’re sure I do n't", "they're sure i don't"),
        ("the letter 's' and the 'd' key", "the letter s and the d key"),
        ("It was _never_ locked, _not even once_.", "it was never locked not even once"),
        ("Node.js, R&D, F#, g++, the U.S. and ASP.NET", "node.js r&d f# g++ the u.s. and asp.net"),
    ],
)
def test_english_variants_give_the_usual_tokens(kind, text, expected):
    assert create_tokenizer(kind).tokenize(text) == expected.split()


def test_identifiers_keep_their_underscores():
    identifiers = ["user_id", "__init__", "_private", "a_b_c"]
    assert create_tokenizer("words").tokenize(" ".join(identifiers)) == identifiers


def test_segmented_text_keeps_its_detached_clitics():
    assert create_tokenizer("whitespace").tokenize("maya 's _a_ don´t") == ["maya", "'s", "_a_", "don't"]


def test_queries_are_normalized_like_text():
    assert list(map(create_tokenizer("words").normalize_word, ["Ofﬁce", "don´t", "⻔⼝"])) == [
        "office",
        "don't",
        "门口",
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("⼯⼈在⼤⻔⼝检查⽔管", "工人 在 大门口 检查 水管"),
        ("后端用Node.js，R&D部门写F#", "后端 用 node.js r&d 部门 写 f#"),
        ("火车 站 的 售票 员 下班 了", "火车站 的 售票员 下班 了"),
        ("火车\u3000站\u3000的  售票  员", "火车站 的 售票员"),
        ("我们一起去看火车 站在山上看得很清楚 真的很不错", "我们 一起 去 看 火车 站 在 山上 看得 很 清楚 真的 很 不错"),
    ],
)
def test_chinese_variants_give_the_usual_tokens(text, expected):
    assert create_tokenizer("jieba").tokenize(text) == expected.split()


def test_a_corpus_with_spaces_has_the_words_of_unspaced_queries(tmp_path):
    corpus = build_test_corpus(tmp_path, "火车 站 的 售票 员 下班 了\n", language="zh")
    tokens = Tokenizer.load(corpus.tokenizer_directory).tokenize("火车站的售票员下班了")
    assert read_sentences(corpus) == [" ".join(tokens)] == ["火车站 的 售票员 下班 了"]


@pytest.mark.parametrize(
    "text",
    ["萧乾和沈思豪参观乾清宫", "王丙乾读鲁迅著《呐喊》", "显示覆盖率。颠覆信念", "一片狼藉此时", "文徵明和毕昇吃菜薹"],
)
def test_simplified_text_is_not_converted(text):
    assert create_tokenizer("jieba").normalize_text(text) == text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("他笑著說別著急", "他笑着说别着急"),
        ("著名的著作有顯著效果，配合著讀", "著名的著作有显著效果,配合着读"),
        ("萧乾說乾清宫很乾燥", "萧乾说乾清宫很干燥"),
        ("乾杯", "干杯"),
        ("接著", "接着"),
    ],
)
def test_traditional_text_is_converted(text, expected):
    assert create_tokenizer("jieba").normalize_text(text) == expected


def test_unsegmented_chinese_is_an_error_under_kind_whitespace():
    tokenizer, vocabulary = create_tokenizer("whitespace"), {"男人", "吉他", "ok", "中华人民共和国"}
    valid_texts = ["一个 男人 在 弹 吉他", "男人 去 阿尔巴尼亚", "中华人民共和国", "钢琴", "hello", ""]
    tokenizer.validate_segmentation(tokenizer.tokenize_many(valid_texts), vocabulary)
    with pytest.raises(LexmillError, match=r"'一个男人在弹吉他' has no spaces.*segment the text first"):
        tokenizer.validate_segmentation(tokenizer.tokenize_many([*valid_texts, "ok 一个男人在弹吉他"]), vocabulary)
