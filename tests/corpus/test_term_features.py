import math
import random
import re

import numpy as np
import pytest

from lexmill.corpus.substring_counts import SubstringCounter
from lexmill.corpus.word_formation import Lexicon, compute_formation_features
from tests.corpus.test_terms import CHINESE_WORDS, embed_in_contexts, list_terms


@pytest.mark.parametrize("seed", range(5))
def test_substring_counts_equal_those_of_a_regex(seed):
    rng = random.Random(seed)
    text = "".join(rng.choices("工作a\n𠀀", k=rng.choice([0, 3, 500])))
    strings = ["".join(rng.choices("工作a𠀀", k=rng.randint(1, 5))) for _ in range(200)]
    expected = [
        len(re.findall(f"(?={string})", text)) if len(string.encode("utf-16-be")) <= 8 else -1 for string in strings
    ]
    assert SubstringCounter(text).count_occurrences(strings, np.full(len(strings), -1)).tolist() == expected


def test_formation_features_match_their_definitions():
    words = ["筛选", "处理", "显示", "器", "时", "处理器", "显示器", "筛选法", "微处理器"]
    lexicon = Lexicon(dict(zip(words, "vvvnnnnnn", strict=True)))
    candidates = [("筛选", "器"), ("筛选", "时"), ("处理", "器")]
    features = compute_formation_features(candidates, [("筛选", "器"), ("筛选", "时"), ("显示", "时")], words, lexicon)
    # 筛选 + noun is no word (法 is not in the lexicon) and 2 bigrams. Verb + 器 is 2 words and 1 bigram.
    assert np.exp(features["join_odds"][:2]) == pytest.approx([1 / 3 * 3 / 2, 1 / 3 * 1 / 3])
    assert features["analogy"] == pytest.approx([math.log(2), 0, math.log(2)])
    assert features["nesting"] == pytest.approx([0, 0, math.log(2)])
    assert features["in_dictionary"].tolist() == [False, False, True]


def test_a_phrase_like_candidate_ranks_after_a_term_with_a_lower_score(tmp_path):
    lines = embed_in_contexts(["桌面 上"], CHINESE_WORDS) + embed_in_contexts(["筛选 器"], CHINESE_WORDS, count=6)
    terms = [term for term in list_terms(tmp_path, lines, top=1000, tokenizer="whitespace") if len(term.text) == 3]
    assert [term.text for term in terms] == ["筛选器", "桌面上"]
    assert terms[0].score < terms[1].score


def test_a_constant_neighbour_makes_a_fragment_unless_it_is_a_function_word(tmp_path):
    lines = embed_in_contexts(["的 筛选 器", "指纹 收集 仪"], CHINESE_WORDS)
    texts = {term.text for term in list_terms(tmp_path, lines, tokenizer="whitespace") if term.sample_count == 30}
    assert texts == {"筛选器", "指纹收集仪"}
