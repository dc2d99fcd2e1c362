import copy
import marshal
import os
import random
import subprocess
import sys
import warnings
from itertools import pairwise

import pytest

from lexmill.config.tokenizer import TokenizerSettings
from lexmill.errors import LexmillError, list_errors
from lexmill.text.tokenizer import Tokenizer

ENGINES = ("rjieba", "jieba")


@pytest.fixture
def tokenizer_factory(tmp_path):
    def create_tokenizer(content, encoding="utf-8", **settings):
        (tmp_path / "terms.txt").write_bytes(content.encode(encoding))
        return Tokenizer.create(TokenizerSettings(user_dicts=[str(tmp_path / "terms.txt")], **settings), "zh")

    return create_tokenizer


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    with warnings.catch_warnings(action="ignore"):
        import jieba
    reference = jieba.Tokenizer()
    reference.tmp_dir = str(tmp_path_factory.mktemp("jieba"))
    reference.initialize()
    return reference


def test_both_engines_match_the_reference_jieba_tokens(reference):
    rng = random.Random(0)
    words = rng.sample([word for word, count in reference.FREQ.items() if count > 50], 3000)
    edge_cases = [
        *",。!? -._%+#&7x鿖㐀",
        "24-26",
        "3.5%",
        "a.b_c",
        "1.2.3",
        "C++",
        "AT&T",
        "T恤",
        "4S店",
        "GPU",
        "李小福",
    ]
    texts = [
        "".join(rng.choice(words if rng.random() < 0.7 else edge_cases) for _ in range(length))
        for length in [*[20] * 1500, 4000]
    ]
    texts += ["好.可进房间", "好.\n可进房间", "可进.很旧.真气"]
    expected = [[token for token in reference.cut(text) if token.strip()] for text in texts]
    for engine in ENGINES:
        settings = TokenizerSettings(engine=engine, normalize=False, keep_punctuation=True)
        assert Tokenizer.create(settings, "zh").tokenize_many(texts) == expected


def test_tokens_are_independent_of_jieba_cache_and_of_words_added_by_the_host_program(tmp_path):
    (tmp_path / "jieba.cache").write_bytes(marshal.dumps(({"来": 0, "来到北": 9, "来到": 0}, 9)))
    code = """
import rjieba
from lexmill.config.tokenizer import TokenizerSettings
from lexmill.text.tokenizer import Tokenizer
rjieba.add_word("来到北", 10**9, None)
for engine in ("rjieba", "jieba"):
    assert Tokenizer.create(TokenizerSettings(engine=engine), "zh").tokenize("来到北京") == ["来到", "北京"]
"""
    assert subprocess.run([sys.executable, "-c", code], env={**os.environ, "TMPDIR": str(tmp_path)}).returncode == 0


def test_words_added_to_rjieba_after_loading_do_not_change_the_tokens():
    code = """
from lexmill.config.tokenizer import TokenizerSettings
from lexmill.text.tokenizer import Tokenizer
tokenizer = Tokenizer.create(TokenizerSettings(), "zh")
tokenizer.tokenize("茶")
import rjieba
rjieba.add_word("来到北", 10**9, None)
assert rjieba.cut("来到北京") == ["来到北", "京"]
assert tokenizer.tokenize("来到北京") == ["来到", "北京"]
"""
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(
    ("line", "text", "token"),
    [
        ("云杉豆浆机\t50\tn", "我想买云杉豆浆机", "云杉豆浆机"),
        ("安娜·林 50", "安娜·林来了", "安娜·林"),
        ("云杉豆浆机 50 NZ", "我想买云杉豆浆机", "云杉豆浆机"),
        ("\ufeff云杉豆浆机\u3000nz\r\n\r\n", "我想买云杉豆浆机", "云杉豆浆机"),
        ("想买云", "我想买云杉", "想买云"),
        ("雲杉機", "买云杉机", "云杉机"),
        ("ＧＰＴ-4o 9", "用Gpt-4O写", "gpt-4o"),
        ("GPT-4o nz", "用GPT-4o写", "gpt-4o"),
        ("iPhone 15 9", "买iPhone 15吧", "iphone_15"),
        ("New York", "去new york玩", "new_york"),
        ("Beyoncé乐队", "听Beyoncé乐队唱", "beyoncé乐队"),
        ("你好！李焕英", "看你好！李焕英了", "你好!李焕英"),
        ("^_^", "好^_^", "^_^"),
        ("云杉\n云杉豆", "买云杉豆", "云杉豆"),
    ],
)
def test_a_dictionary_entry_is_a_single_token(tokenizer_factory, engine, line, text, token):
    assert token in tokenizer_factory(line, engine=engine).tokenize(text)


def test_an_entry_does_not_split_a_longer_word_number_or_url(tokenizer_factory):
    tokens = tokenizer_factory("AI\n5G\n", mask_pii=False).tokenize("said 15G的AI在https://example.org/ai/5g")
    assert tokens == ["said", "15g", "的", "ai", "在", "https://example.org/ai/5g"]


@pytest.mark.parametrize(
    "line",
    ["云杉 0", "云杉 -3 n", "云杉,50,n", "云杉;50", "云杉\t豆浆\t50", "云杉 豆浆", "云杉 n 50", "<unk>", "云" * 101],
)
def test_an_invalid_entry_raises_an_error_with_its_line_number(tokenizer_factory, line):
    with pytest.raises(LexmillError, match=r"terms\.txt, line 3: "):
        tokenizer_factory(f"豆浆机\n\n{line}\n")


def test_a_dictionary_in_another_encoding_raises_an_error_with_its_line_number(tokenizer_factory):
    with pytest.raises(LexmillError, match="line 2: not UTF-8"):
        tokenizer_factory("GPU\n云杉\n", "gb18030")
    with pytest.raises(LexmillError, match="line 1: not UTF-8"):
        tokenizer_factory("GPU\n云杉\n", "utf-16")


@pytest.mark.parametrize("kind", ["words", "whitespace"])
def test_entries_are_forced_under_other_kinds(tokenizer_factory, kind):
    tokenizer = tokenizer_factory("云杉 50\n", kind=kind)
    assert tokenizer.tokenize("云 杉 和 云杉") == ["云杉", "和", "云杉"]


def test_an_entry_with_a_frequency_is_weighted_and_one_without_is_forced(tokenizer_factory):
    text = "发展中国家，大学生，云南"
    assert tokenizer_factory("中国 100 ns\n大学 100 n\n云 5 n\n").tokenize(text) == ["发展中国家", "大学生", "云南"]
    assert tokenizer_factory("中国\n大学 n\n云\n").tokenize(text) == ["发展", "中国", "家", "大学", "生", "云", "南"]


def test_entries_that_jieba_already_keeps_or_cannot_match_change_no_token(tokenizer_factory):
    tokenizer = tokenizer_factory("。 900\n3 50\nB超 3\n")
    assert tokenizer.tokenize_sentences("做B超。超过3.5%") == [["做", "b超"], ["超过", "3.5%"]]


@pytest.mark.parametrize(
    ("line", "word", "frequency"),
    [
        ("我们\t770027797\tPRON,", "我们", 770027797),
        ("我们 77 PRON,", "我们", 77),
        ("柴塔村\t3?", "柴塔村", 3),
        ("丁香\t125472s", "丁香", 125472),
        ("丁香 \t 1,200", "丁香", 1200),
    ],
)
def test_stray_characters_after_a_frequency_are_ignored(tokenizer_factory, line, word, frequency):
    tokenizer = tokenizer_factory(line)
    assert (tokenizer.settings["rules"]["word_frequencies"][word], tokenizer.dictionary_entries) == (frequency, [])


def test_invalid_lines_are_listed_together(tokenizer_factory):
    with pytest.raises(LexmillError) as raised:
        tokenizer_factory("螺蛳粉,名词\n云杉\n螺蛳粉，云计算\n华为 5G\n一寸光阴一寸金，寸金难买寸光阴\t12\n丁香 0\n")
    assert [error.line for error in list_errors(raised.value)] == [1, 3, 4, 6]
    with pytest.raises(LexmillError, match=r"line 20: .*\n50 lines of `user_dicts` are invalid"):
        tokenizer_factory("云杉,5\n" * 50)


def test_del_word_in_the_host_program_does_not_change_the_tokens():
    code = """
import jieba
from lexmill.config.tokenizer import TokenizerSettings
from lexmill.text.tokenizer import Tokenizer
jieba.dt.initialized = True  # Skips loading the shared dictionary.
jieba.del_word("杭研")
assert "杭研" not in jieba.finalseg.cut("杭研")
assert "杭研" in Tokenizer.create(TokenizerSettings(engine="jieba"), "zh").tokenize("他来到了网易杭研大厦")
"""
    assert subprocess.run([sys.executable, "-W", "ignore", "-c", code]).returncode == 0


def test_both_engines_match_jieba_with_a_dictionary_that_has_frequencies(tokenizer_factory, tmp_path, reference):
    reference, rng = copy.copy(reference), random.Random(0)
    reference.FREQ = dict(reference.FREQ)
    words = rng.sample([word for word, count in reference.FREQ.items() if count > 500], 300)
    entries = {*words[:150], *(first[-1] + second for first, second in pairwise(words))}
    content = "".join(f"{word} {int(10 ** rng.uniform(0, 6))} n\n" for word in sorted(entries))
    texts = ["".join(words[start : start + 8]) for start in range(300)]
    default_tokens = list(map(reference.lcut, texts))
    reference.load_userdict(content.splitlines())
    expected = list(map(reference.lcut, texts))
    assert expected != default_tokens
    for engine in ENGINES:
        tokenizer_factory(content, engine=engine, normalize=False).save(tmp_path)
        assert Tokenizer.load(tmp_path).tokenize_many(texts) == expected


def test_dictionary_entries_are_not_converted_to_other_words(tokenizer_factory):
    tokenizer = tokenizer_factory("沈思豪\n郭乾明 900 nr\n")
    assert tokenizer.tokenize_many(["沈思豪，郭乾明", "沈思豪說，郭乾明"]) == [
        ["沈思豪", "郭乾明"],
        ["沈思豪", "说", "郭乾明"],
    ]
