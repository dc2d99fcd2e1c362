"""Select the teacher's subwords from which OOV words are composed. The corpus has no influence on the choice."""

import re

from tokenizers import Tokenizer

from lexmill.vectors.teacher_subwords import ASCII_RUN, CONTINUATION_PREFIX, HAN_RUN, MAX_SUBWORD_CHARACTERS

WORD_START_MARKERS = ("▁", "Ġ")  # Of SentencePiece and byte-level BPE. WordPiece marks continuations instead.
# A multilingual teacher has several times as many. Vocabularies list frequent subwords first.
MAX_ASCII_SUBWORDS = {"en": 30_000, "zh": 4000}
MAX_HAN_SUBWORDS = {"en": 0, "zh": 30_000}


def select_subwords(tokenizer: Tokenizer, language: str) -> dict[str, int]:
    """Return each subword's token id, in the teacher's order. Subwords are spelled as `split_word` looks them up."""
    tokens = sorted(tokenizer.get_vocab().items(), key=lambda item: item[1])
    marks_word_starts = sum(token.startswith(WORD_START_MARKERS) for token, _ in tokens) > len(tokens) / 20
    texts = tokenizer.decode_batch([[token_id] for _, token_id in tokens])
    ascii_run, han_run = re.compile(ASCII_RUN), re.compile(HAN_RUN)
    subwords: dict[str, int] = {}
    ascii_count = han_count = 0
    for (token, token_id), decoded_text in zip(tokens, texts, strict=True):
        text = decoded_text.strip().removeprefix(CONTINUATION_PREFIX).lstrip("".join(WORD_START_MARKERS))
        if len(text) > MAX_SUBWORD_CHARACTERS:
            continue
        if ascii_run.fullmatch(text) and (ascii_count < MAX_ASCII_SUBWORDS[language] or len(text) == 1):
            is_start = token.startswith(WORD_START_MARKERS) if marks_word_starts else token[0] != "#"
            subwords.setdefault(text if is_start else CONTINUATION_PREFIX + text, token_id)
            ascii_count += 1
        elif han_count < MAX_HAN_SUBWORDS[language] and han_run.fullmatch(text):
            subwords.setdefault(text, token_id)
            han_count += 1
    return subwords
