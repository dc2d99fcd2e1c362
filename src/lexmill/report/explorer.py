"""The vectors and t-SNE maps embedded in the page, so that it answers queries without a server."""

import json
from collections.abc import Mapping

import numpy as np
from threadpoolctl import threadpool_limits

from lexmill.report.tsne import compute_tsne
from lexmill.report.word_forms import build_word_forms
from lexmill.text.tokenizer import Tokenizer
from lexmill.vectors.search import normalize_rows
from lexmill.vectors.table import WordTable

MAP_WORDS = 800
MAX_FULL_SIZE_MAPS = 4  # With more models, the maps shrink so that their total time stays constant.
STOP_WORD_COUNT = 100  # The most frequent words of a large vocabulary are uninformative on a map.
MAX_LABEL_LENGTH = 40
MAP_SIZE = 1000
BYTES_PER_MAP_WORD = 24

MAX_EXAMPLE_RANK = 5000
EXAMPLE_WORDS = {
    "en": ("bank", "monday", "japan", "computer", "oil", "court"),
    "zh": ("银行", "母亲", "北京", "足球", "酒店", "电脑"),
}
EXAMPLE_ANALOGIES = {
    "en": (("he", "his", "she"), ("man", "king", "woman")),
    "zh": (("中国", "北京", "日本"), ("父亲", "母亲", "儿子")),
}

# A coordinate is quantized to a character from `?` to `}`, which changes a cosine by about 0.004. See vectors.js.
ZERO_CHARACTER, MAX_LEVEL = 94, 31


def build_explorer_json(tables: Mapping[str, WordTable], tokenizer: Tokenizer, max_bytes: int) -> str:
    """Serialize each model's most frequent words, the same number for all, in at most `max_bytes`."""
    map_word_count = round(MAP_WORDS * min(MAX_FULL_SIZE_MAPS / len(tables), 1) ** 0.5)
    max_bytes -= len(tables) * map_word_count * BYTES_PER_MAP_WORD
    max_word_count = _count_fitting_words(tables, max_bytes)
    candidate_words = dict.fromkeys(word for table in tables.values() for word in table.words[:max_word_count])
    word_forms = None if tokenizer.has_ids else build_word_forms(tokenizer, list(candidate_words))
    word_count = _count_fitting_words(tables, max_bytes - len(_serialize_for_script(word_forms).encode()))
    models = []
    for name, table in tables.items():
        words, unit_vectors = table.words[:word_count], normalize_rows(table.vectors[:word_count])
        map_rows = _select_map_rows(words, map_word_count)
        with threadpool_limits(1):  # The matrices are too small to parallelize.
            points = np.column_stack([map_rows, _scale_to_map(compute_tsne(unit_vectors[map_rows]))]).tolist()
        vectors = _quantize_vectors(unit_vectors)
        models.append({"name": name, "words": words, "vocabularySize": len(table), "vectors": vectors, "map": points})
    return _serialize_for_script({"models": models, "wordForms": word_forms})


def _serialize_for_script(value: object, separator: str = ",") -> str:
    """Serialize to JSON with `<` escaped, so that no word can close a <script> element."""
    return json.dumps(value, ensure_ascii=False, separators=(separator, ":")).replace("<", "\\u003c")


def _count_fitting_words(tables: Mapping[str, WordTable], max_bytes: int) -> int:
    max_count = max(max_bytes // min(table.vectors.shape[1] + 4 for table in tables.values()), 1)
    row_sizes = np.zeros(max_count)
    for table in tables.values():
        lines = _serialize_for_script(table.words[:max_count], ",\n").encode(errors="backslashreplace").split(b"\n")
        row_sizes[: len(lines)] += np.fromiter(map(len, lines), int) + table.vectors.shape[1]
    return max(int(np.searchsorted(row_sizes.cumsum(), max_bytes, "right")), 1)


def _quantize_vectors(unit_vectors: np.ndarray) -> str:
    scales = np.maximum(np.abs(unit_vectors).max(axis=1, keepdims=True), 1e-12)
    characters = (np.rint(unit_vectors / scales * MAX_LEVEL) + ZERO_CHARACTER).astype(np.uint8)
    return characters.tobytes().decode("ascii").replace("\\", "~")  # A backslash takes two bytes in JSON.


def _select_map_rows(words: list[str], count: int) -> np.ndarray:
    start = STOP_WORD_COUNT if len(words) >= count + 10 * STOP_WORD_COUNT else 0
    rows = range(start, min(start + 4 * count, len(words)))
    return np.sort(sorted(rows, key=lambda row: not _is_good_label(words[row]))[:count])


def _is_good_label(word: str) -> bool:
    """Reject numbers, punctuation, single characters and long URLs."""
    return word.isalpha() and 1 < len(word) <= MAX_LABEL_LENGTH


def _scale_to_map(coordinates: np.ndarray) -> np.ndarray:
    center = (coordinates.max(axis=0) + coordinates.min(axis=0)) / 2
    extents = np.maximum(np.ptp(coordinates, axis=0), 1e-12)
    return np.rint(((coordinates - center) / extents + 0.5) * MAP_SIZE).astype(np.int64)


def select_examples(language: str, tables: Mapping[str, WordTable]) -> dict[str, list[str]]:
    """Select example words and an analogy that are in every model's vocabulary."""
    table = min(tables.values(), key=len)
    vocabulary = table.words[:MAX_EXAMPLE_RANK]
    # A stock word that is rare in this corpus has arbitrary neighbors.
    words = [word for word in EXAMPLE_WORDS[language] if word in vocabulary[: len(table) // 4]]
    words += filter(_is_good_label, (vocabulary[row] for row in _select_map_rows(vocabulary, MAP_WORDS)[:50]))
    analogies = (list(analogy) for analogy in EXAMPLE_ANALOGIES[language] if set(analogy) <= set(vocabulary))
    return {"words": list(dict.fromkeys(words or vocabulary))[:6], "analogy": next(analogies, [])}
