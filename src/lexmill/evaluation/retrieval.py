"""`holdout-retrieval`: find one half of a held-out segment, given the other. It needs no labels."""

from itertools import pairwise

import numpy as np
from xxhash import xxh3_64_intdigest

from lexmill.config.evaluation import HOLDOUT_DATASET
from lexmill.config.tokenizer_kinds import VERBATIM_KINDS
from lexmill.corpus.holdout import HOLDOUT_SPLITS, Holdout
from lexmill.corpus.store import Corpus, Sentences
from lexmill.evaluation.baselines import add_baselines
from lexmill.evaluation.dataset import EvaluationDataset

MIN_SEGMENT_TOKENS, MAX_SEGMENT_TOKENS = 4, 40
MAX_SEGMENTS = 2000


def build_holdout_dataset(corpus: Corpus) -> EvaluationDataset:
    """The lowest keys are kept, so that releases share most segments."""
    segments: dict[int, list[str]] = {}
    for holdout in (Holdout.load(corpus, split) for split in HOLDOUT_SPLITS):
        words = np.array(holdout.words, object)
        for start, end in pairwise(holdout.text.offsets[holdout.document_offsets].tolist()):
            for tokens in np.array_split(holdout.text.tokens[start:end], -((start - end) // MAX_SEGMENT_TOKENS)):
                if len(segment := words[tokens].tolist()) >= MIN_SEGMENT_TOKENS:
                    segments[xxh3_64_intdigest(" ".join(segment).encode())] = segment
    keys = sorted(segments)[:MAX_SEGMENTS]
    ids: dict[str, int] = {}
    texts = Sentences.from_lists([ids.setdefault(word, len(ids)) for word in segments[key]] for key in keys)
    empty, item_keys = np.zeros(0), np.array(keys, np.uint64)
    arrays = texts.tokens, texts.offsets, item_keys, empty, empty
    is_verbatim = corpus.summary.get("tokenizer_kind") in VERBATIM_KINDS
    dataset = EvaluationDataset(
        HOLDOUT_DATASET, "retrieval", list(ids), *arrays, is_holdout=True, has_verbatim_tokens=is_verbatim
    )
    return add_baselines(dataset)
