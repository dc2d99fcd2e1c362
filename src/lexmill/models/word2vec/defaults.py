"""Corpus-dependent defaults. docs/word-vectors.md says how they were chosen.

They are interpolated by corpus size, so that a growing corpus causes no discontinuity between releases.
"""

import math
from typing import Any

import numpy as np

from lexmill.corpus.store import Corpus
from lexmill.errors import LexmillError
from lexmill.models.initial_vectors import InitialWeights
from lexmill.models.word2vec.settings import DEFAULT_VECTOR_SIZE, ResolvedSettings, Settings, get_default_bucket

TOKEN_COUNTS = (1e5, 2.5e5, 1e6, 1.3e7, 1e8, 1e9)
EPOCHS = {"skipgram": (40, 31, 16, 8, 5, 5), "cbow": (50, 40, 25, 14, 8, 5)}
# A higher rate would fit a small corpus more closely, but in directions that a little more text replaces.
ALPHAS = {"skipgram": (0.022, 0.017, 0.021, 0.04, 0.04, 0.04), "cbow": (0.036, 0.031, 0.045, 0.05, 0.05, 0.05)}
NEGATIVES = {"skipgram": (20, 20, 20, 20, 20, 20), "cbow": (11, 11, 5, 5, 5, 5)}
# Directions that the text does not determine keep their initial values, which are the same every night.
SKIPGRAM_INITIAL_NORMS = (2.5, 2.5, 1.3, 0.25, 0.25, 0.25)
FULL_INITIAL_NORM_TOKENS = 50_000  # With less text, training would not outweigh the initial vectors.
WINDOWS = {"skipgram": 7, "cbow": 8}
DAMPED_COMPONENTS, MIN_DAMPED_VECTOR_SIZE = 2, 32

MAX_SOFTMAX_WORDS = 50_000
TINY_VOCABULARY_SIZE = 100  # Below this, every window repeats the same few words, and large steps overshoot.
MIN_WARM_START_FRACTION = 0.25  # Of the default epochs.
NGRAM_LENGTHS = {"zh": (1, 2), "en": (3, 6)}


def resolve_settings(settings: Settings, corpus: Corpus, initial: InitialWeights | None = None) -> ResolvedSettings:
    word_count, token_count = len(corpus.words), int(corpus.counts.sum())
    defaults: dict[str, Any] = {
        "engine": "fast",
        "vector_size": initial.vectors.shape[1] if initial else DEFAULT_VECTOR_SIZE,
        "center": not settings.freeze and word_count >= TINY_VOCABULARY_SIZE,
        "min_alpha": min(1e-4, settings.alpha or 1),
        "window": 5,
        "initial_norm": 0,
        "output": "word",
    }
    if settings.objective != "softmax":
        defaults |= _get_sgd_defaults(settings, token_count)
        if word_count < TINY_VOCABULARY_SIZE:
            defaults |= {"window": 5, "alpha": 0.025, "output": "word", "initial_norm": 0}
    elif word_count <= MAX_SOFTMAX_WORDS:
        defaults |= {"sample": 0, "alpha": 0.01, "epochs": max(5, math.ceil(5000 / token_count))}
    else:
        raise LexmillError(
            f"model {settings.name}: objective: softmax takes at most {MAX_SOFTMAX_WORDS:,} words, not {word_count:,}",
            "increase the corpus's min_count, or use objective: negative",
        )
    if settings.subwords:
        min_n, max_n = NGRAM_LENGTHS[corpus.language]
        defaults |= {"min_n": min(min_n, settings.max_n or min_n), "max_n": max(max_n, settings.min_n or max_n)}
        defaults["bucket"] = get_default_bucket(word_count)
    if initial:
        defaults["epochs"] = math.ceil(defaults["epochs"] * max(initial.new_text_fraction, MIN_WARM_START_FRACTION))
    if settings.init_from:
        defaults["output"] = "word"
    if initial or settings.model_dump(include={"alpha", "epochs", "sample"}, exclude_none=True):
        defaults["initial_norm"] = 0  # A shorter training would leave mostly noise.
    defaults["alpha"] = max(defaults["alpha"], settings.min_alpha or 0)
    values = defaults | settings.model_dump(exclude_none=True)
    is_damped = values["center"] and not settings.init_from and values["vector_size"] >= MIN_DAMPED_VECTOR_SIZE
    values.setdefault("damped_components", DAMPED_COMPONENTS if is_damped else 0)
    return ResolvedSettings(**values)


def _get_sgd_defaults(settings: Settings, token_count: int) -> dict[str, Any]:
    def interpolate(values: tuple[float, ...]) -> float:
        return float(np.interp(math.log(token_count), np.log(TOKEN_COUNTS), values))

    epochs = interpolate(EPOCHS[settings.kind])
    sample = float(f"{max(1e-4, 100 / token_count):.2g}") if token_count > 1000 else 0
    defaults: dict[str, Any] = {"sample": sample, "alpha": 0.05, "epochs": round(epochs)}
    if settings.objective == "hierarchical":
        return defaults | {"epochs": round(epochs / 2)}
    defaults |= {"window": WINDOWS[settings.kind], "negative": 5}
    if settings.subwords:
        return defaults
    defaults |= {"alpha": round(interpolate(ALPHAS[settings.kind]), 4), "output": "sum"}
    defaults["negative"] = round(interpolate(NEGATIVES[settings.kind]))
    if settings.kind == "cbow":
        return defaults
    initial_norm = interpolate(SKIPGRAM_INITIAL_NORMS) * min(token_count / FULL_INITIAL_NORM_TOKENS, 1)
    return defaults | {"initial_norm": round(initial_norm, 2)}
