"""Distill a teacher into a table of word vectors."""

from importlib.metadata import version
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from lexmill.corpus.store import Corpus
from lexmill.corpus.text_sample import TextSample
from lexmill.errors import LexmillError
from lexmill.models.distilled import lexical
from lexmill.models.distilled.regression import Regression
from lexmill.models.distilled.settings import Settings
from lexmill.models.distilled.spans import Spans, count_words, format_word
from lexmill.models.distilled.subwords import select_subwords
from lexmill.models.distilled.teacher import Teacher
from lexmill.models.distilled.teacher_cache import compute_teacher_vectors
from lexmill.models.job import TrainingJob, TrainingResult
from lexmill.text.tokenizer import Tokenizer
from lexmill.vectors.search import normalize_rows
from lexmill.vectors.table import WordTable
from lexmill.vectors.teacher_subwords import TeacherSubwords, create_spelling_matrix, create_weight_matrix, split_word

MAX_SEMANTIC_DIMENSIONS = 256
ZIPF_RANK_OFFSET = 50


class _Rows:
    """The rows of the regression: the teacher's subwords, then the words that are not a subword themselves."""

    def __init__(self, subwords: list[str], words: list[str]) -> None:
        self.subword_count = len(subwords)
        self._subword_rows = {subword: row for row, subword in enumerate(subwords)}
        self._word_rows = self._subword_rows.copy()
        self.words = [word for word in words if word not in self._word_rows]
        self._word_rows |= {word: row for row, word in enumerate(self.words, len(subwords))}

    def __len__(self) -> int:
        return self.subword_count + len(self.words)

    def create_composition(self, words: list[str]) -> csr_array:
        """Return words x rows. A word without a row is composed as consumers compose it."""
        entries = [
            ([self._word_rows[word]], 1.0) if word in self._word_rows else split_word(word, self._subword_rows)
            for word in words
        ]
        return create_weight_matrix(entries, len(self))


def train_distilled(settings: Settings, job: TrainingJob) -> TrainingResult:
    corpus, teacher = job.corpus, Teacher(job.input_files[0].parent, job.threads)
    sample = TextSample.load(corpus.directory)
    spans = Spans.create(sample, settings.max_spans)
    if not (subwords := select_subwords(teacher.tokenizer, corpus.language)):
        hint = "choose another `teacher_model`"
        raise LexmillError(f"the teacher has no subwords of the language `{corpus.language}`", hint)
    words, phrase_matrix = _split_phrases(corpus)
    rows = _Rows(list(subwords), words[: settings.max_spans])

    assert job.cache_directory
    sequences = teacher.wrap_token_ids(list(subwords.values()))
    sequences += teacher.tokenize_texts([*map(format_word, rows.words), *spans.texts])
    teacher_vectors = compute_teacher_vectors(teacher, sequences, job.cache_directory).astype(np.float32)
    is_published = np.array(list(map(set(words).__contains__, sample.words)))
    regression = _create_regression(teacher_vectors, rows, spans, sample, is_published, settings.vector_size)
    semantic_size = regression.span_vectors.shape[1]

    buckets = lexical.create_bucket_vectors(settings.vector_size - semantic_size, settings.seed)
    word_weights = lexical.compute_word_weights(sample, is_published)
    if (lexical_weight := settings.lexical_weight) is None:
        held_out_rows, _ = regression.fit_rows(~lexical.select_query_spans(spans))
        lexical_vectors = create_spelling_matrix(sample.words, list(subwords)) @ buckets * word_weights[:, None]
        lexical_weight = lexical.select_lexical_weight(spans, regression.composition @ held_out_rows, lexical_vectors)
    fitted_rows, teacher_cosine = regression.fit_rows(np.ones(len(spans.texts), bool))

    buckets = np.pad(lexical_weight * buckets, ((0, 0), (semantic_size, 0))).astype(np.float16)
    weights_by_word = dict(zip(sample.words, word_weights.tolist(), strict=True))
    weights = np.array([[weights_by_word.get(word, 1)] for word in words], np.float32)
    spellings = create_spelling_matrix(words, list(subwords))
    vectors = phrase_matrix @ spellings.multiply(weights) @ buckets.astype(np.float32)
    vectors[:, :semantic_size] = phrase_matrix @ rows.create_composition(words) @ fitted_rows
    TeacherSubwords(
        fitted_rows[: rows.subword_count].astype(np.float16),
        list(subwords),
        np.eye(semantic_size, settings.vector_size, dtype=np.float32),
        buckets,
        np.zeros(settings.vector_size, np.float32),
    ).save(job.directory)

    settings = settings.resolve_teacher(corpus.language)
    details: dict[str, Any] = {
        "teacher": settings.describe_teacher(job.input_files),
        "libraries": {name: version(name) for name in ("sentence-transformers", "transformers", "torch")},
        "span_count": len(spans.texts),
        "semantic_dimensions": semantic_size,
        "lexical_weight": lexical_weight,
        "teacher_cosine": round(teacher_cosine, 4),
    }
    return TrainingResult(settings, WordTable(corpus.words, corpus.counts, vectors), details=details)


def _split_phrases(corpus: Corpus) -> tuple[list[str], csr_array]:
    """Return the vocabulary's single words, and the matrix of vocabulary x those words.

    The sample has no phrases. A phrase is the sum of its words, so joining them does not change a text's direction.
    """
    phrases = {phrase: pair for pair, phrase in Tokenizer.load(corpus.tokenizer_directory).phrases.items()}
    indices: dict[str, int] = {}
    token_lists = [
        [indices.setdefault(word, len(indices)) for word in phrases.get(token, [token])] for token in corpus.words
    ]
    return list(indices), count_words(token_lists, len(indices))


def _create_regression(
    teacher_vectors: np.ndarray, rows: _Rows, spans: Spans, sample: TextSample, is_published: np.ndarray, size: int
) -> Regression:
    """`teacher_vectors` has the rows' vectors, then the spans'. `is_published` is a mask of the sample's words."""
    isolated_vectors = teacher_vectors[: len(rows)] - teacher_vectors[: rows.subword_count].mean(axis=0)
    axes = _compute_principal_axes(isolated_vectors[: rows.subword_count], min(MAX_SEMANTIC_DIMENSIONS, size // 2))
    composition = rows.create_composition(sample.words)
    # A fitted row reveals that its subword occurs, and beside what. So it must be more frequent than any OOV word.
    word_counts = spans.counts.sum(axis=0)
    oov_count = word_counts[~is_published].max(initial=0)
    is_fitted = (word_counts @ composition.sign() > oov_count) | (is_published @ composition > 0)
    # Zipf's law: the teacher lists its subwords by descending frequency.
    prior_weights, ranks = np.ones(len(rows)), np.arange(rows.subword_count) + ZIPF_RANK_OFFSET
    prior_weights[: rows.subword_count] = np.log(ranks) / np.log(np.quantile(ranks, 0.25))
    span_vectors = normalize_rows(teacher_vectors[len(rows) :]) @ axes
    return Regression(
        spans, composition, isolated_vectors @ axes, span_vectors, is_fitted, prior_weights, rows.subword_count
    )


def _compute_principal_axes(subword_vectors: np.ndarray, count: int) -> np.ndarray:
    """These depend on the teacher alone, so that every release has the same axes."""
    axes = np.linalg.eigh((subword_vectors.T @ subword_vectors).astype(np.float64))[1][:, : -count - 1 : -1]
    return (axes * np.where(axes.sum(axis=0) < 0, -1, 1)).astype(np.float32)
