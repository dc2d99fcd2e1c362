"""Score a language model in bits per character, which is comparable across vocabularies and tokenizers.

An item is a few sentences of one held-out document, keyed by their characters. Two releases are compared on the items
that both held out, so neither trained on them.
"""

import math
from itertools import pairwise

import numpy as np
from xxhash import xxh3_64_intdigest

from lexmill.corpus.holdout import Holdout
from lexmill.corpus.store import Sentences
from lexmill.evaluation.metrics import LANGUAGE_MODEL_TASK
from lexmill.evaluation.results import EvaluationResult
from lexmill.models.language_model import LanguageModel
from lexmill.models.spelling import SpellingModel, get_characters
from lexmill.text.patterns import UNKNOWN

MAX_ITEM_SENTENCES = 5
MAX_TRAINED_FRACTION = 0.25


def evaluate_bits_per_character(
    model: LanguageModel, holdout: Holdout, split: str, log_probabilities: np.ndarray | None = None
) -> EvaluationResult:
    """`model` may have another corpus's vocabulary. Pass `log_probabilities` for each position if they are known."""
    ids, text = {word: index for index, word in enumerate(model.words)}, holdout.text
    used_indices, tokens = np.unique(text.tokens, return_inverse=True)
    words, spelling = [holdout.words[index] for index in used_indices.tolist()], SpellingModel(model.words)
    model_ids = np.array([ids.get(word, model.unknown) for word in words], np.int32)[tokens]
    if log_probabilities is None:
        model_text = Sentences(model_ids, text.offsets)
        log_probabilities = model.compute_log_probabilities(model_text) if len(text) else np.zeros(0)
    # The characters behind a literal `<unk>` are not known.
    penalties = [0 if word in ids or word == UNKNOWN else spelling.compute_log_probability(word) for word in words]
    token_penalties = np.insert(np.array(penalties, np.float64)[tokens], text.offsets[1:], 0)
    cumulative_bits = np.append(0, np.cumsum(log_probabilities + token_penalties)) / -math.log(2)

    starts = (range(start, end, MAX_ITEM_SENTENCES) for start, end in pairwise(holdout.document_offsets.tolist()))
    bounds = np.array([*(start for document_starts in starts for start in document_starts), len(text)])
    characters = np.array(list(map(get_characters, words)), object)[tokens]
    item_texts = ["".join(characters[start:end]) for start, end in pairwise(text.offsets[bounds].tolist())]
    keys = np.array([xxh3_64_intdigest(item.encode()) for item in item_texts], np.uint64)
    keys, item_indices = np.unique(keys, return_inverse=True)  # Without deduplication, a text can repeat.
    character_counts = np.bincount(item_indices, list(map(len, item_texts))).astype(np.int64)
    return EvaluationResult(
        LANGUAGE_MODEL_TASK,
        split,
        "bits_per_character",
        int(character_counts.sum()),
        item_keys=keys,
        values=np.bincount(item_indices, np.diff(cumulative_bits[text.offsets[bounds] + bounds])),
        token_counts=character_counts,
        unknown_rate=float(np.sum(model_ids == model.unknown) / len(token_penalties)) if len(text) else None,
        metadata={"words": len(model.words), "tokens": len(token_penalties)},
    )


def drop_memorized_items(old: EvaluationResult, new: EvaluationResult) -> EvaluationResult:
    """Drop the items on which `old` gains most over `new`, on the same holdout.

    Another tokenizer splits some documents differently, so a rescored model may have trained on them.
    """
    assert old.token_counts is not None
    gains = (new.values - old.values) / old.token_counts
    return old.select_items(np.argsort(gains)[: math.ceil(len(gains) * (1 - MAX_TRAINED_FRACTION))])
