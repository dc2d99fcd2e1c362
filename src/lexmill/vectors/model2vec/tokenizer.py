"""The exported tokenizer.json.

Its normalizer delimits the tokens, so that `New York's` becomes `⟦new⟧⟦york's⟧`. The delimiters tell a whole word from
a subword, and let one entry of the vocabulary span the tokens of a phrase.
"""

import re
from collections.abc import Mapping
from itertools import filterfalse

import tokenizers
from tokenizers import Regex, models, normalizers, pre_tokenizers

from lexmill.text import patterns
from lexmill.text.normalizer_export import iter_character_normalizers, iter_rewrite_normalizers
from lexmill.text.oniguruma import MATCH_START, translate_branches
from lexmill.text.rules import apply_default_rules
from lexmill.text.tokenizer import Tokenizer
from lexmill.text.trie_pattern import create_trie_pattern
from lexmill.vectors.teacher_subwords import ASCII_RUN, HAN_RUN

START, END, UNKNOWN_TOKEN = "⟦", "⟧", "[UNK]"
# As `iter_segments` splits an OOV word. A word of the vocabulary that has several segments is exported like a phrase.
_SEGMENT_PATTERN = rf"{patterns.UNKNOWN}|{patterns.PLACEHOLDER_PATTERN}|{ASCII_RUN}|[\p{{L}}&&[^a-z\p{{Han}}]]+|\S"
_HAN_RUN, _DELIMITED_HAN_RUN = re.compile(HAN_RUN), re.compile(f"{START}({HAN_RUN}){END}")


class TokenizerExporter:
    def __init__(self, tokenizer: Tokenizer, language: str, is_distilled: bool) -> None:
        rules, kind = apply_default_rules(tokenizer.settings.get("rules", {})), tokenizer.kind
        is_segmented = kind in ("whitespace", "ids")
        # Whether the model of the exported tokenizer splits runs of ideographs into words.
        self.splits_chinese = kind == "jieba" or (
            language == "zh" and (kind == "function" or (is_segmented and is_distilled))
        )
        self.is_lowercased = tokenizer.settings["lowercase"] or is_distilled
        if is_distilled:
            pattern = _SEGMENT_PATTERN
        else:
            pattern = r"\S+" if is_segmented else "|".join(translate_branches(rules["token_pattern"]))
        pattern = f"{HAN_RUN}|{pattern}" if self.splits_chinese else pattern
        character_steps = list(iter_character_normalizers(tokenizer, rules))
        token_steps = [
            *[normalizers.Lowercase()] * self.is_lowercased,
            *[normalizers.NFD(), normalizers.Replace(Regex("[\u0300-\u036f]"), "")] * is_distilled,
            normalizers.Replace(Regex(f"[{START}{END}]"), " "),
            normalizers.Replace(Regex(rf"(?:{pattern}|\n){MATCH_START}"), END + START),  # No phrase spans a newline.
            normalizers.Replace(Regex(r"[^\S\n]+"), ""),
            normalizers.Prepend(START),
        ]
        self._word_normalizer = normalizers.Sequence([*character_steps, *token_steps])
        self._normalizer = normalizers.Sequence([*character_steps, *iter_rewrite_normalizers(rules), *token_steps])

    def create_token(self, text: str) -> str:
        """Return the entry of the vocabulary that matches a word or a phrase."""
        token = self._word_normalizer.normalize_str(text).removesuffix(START)
        return match[1] if self.splits_chinese and (match := _DELIMITED_HAN_RUN.fullmatch(token)) else token

    def create_tokenizer(self, scores: Mapping[str, float]) -> tokenizers.Tokenizer:
        """`scores` has each token in the order of its id, from UNKNOWN_TOKEN. Only splitting Chinese uses its value."""
        if self.splits_chinese:  # Like jieba, Unigram finds the most probable split. Other tokens match greedily.
            model = models.Unigram(list(scores.items()), unk_id=0)
            isolated_tokens, run_pattern = list(filterfalse(_HAN_RUN.fullmatch, list(scores)[1:])), HAN_RUN
        else:
            model = models.WordPiece(
                {token: index for index, token in enumerate(scores)},
                unk_token=UNKNOWN_TOKEN,
                continuing_subword_prefix="",
                max_input_chars_per_word=max(patterns.MAX_TOKEN_CHARACTERS + 2, *map(len, scores)),
            )
            isolated_tokens, run_pattern = [token for token in scores if END + START in token], f"{START}[^{END}]+{END}"
        pattern = f"{create_trie_pattern(isolated_tokens)}|{run_pattern}" if isolated_tokens else run_pattern
        tokenizer = tokenizers.Tokenizer(model)
        tokenizer.normalizer = self._normalizer
        tokenizer.pre_tokenizer = pre_tokenizers.Split(Regex(pattern), "removed", invert=True)
        return tokenizer
