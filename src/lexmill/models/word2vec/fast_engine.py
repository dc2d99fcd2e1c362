"""The engine for lexmill's kernel: it allocates the weights and distributes spans of the text to threads."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from lexmill.models.keyed_random import fill_random_rows, hash_words, mix_key
from lexmill.models.word2vec.engine import Engine
from lexmill.models.word2vec.hot_rows import WINDOWS_PER_BLOCK, HotRows, plan_hot_rows
from lexmill.models.word2vec.huffman import NO_LISTS, RowLists, build_huffman_paths
from lexmill.models.word2vec.kernel import train_windows
from lexmill.models.word2vec.layout import NO_SLOT, SCRATCH_ROWS, STEP_COLUMNS, Model, Shape, Workspace
from lexmill.models.word2vec.ngram_counts import NgramCounts
from lexmill.models.word2vec.settings import ResolvedSettings
from lexmill.models.word2vec.simd import CACHE_LINE, LANES
from lexmill.models.word2vec.step_size import BATCH_SIZES, MAX_BATCH_SIZE, compute_max_stale_groups
from lexmill.models.word2vec.targets import plan_negatives
from lexmill.models.word2vec.windows import WindowSampler, split_into_spans
from lexmill.progress import Progress
from lexmill.vectors.subwords import Subwords

# Short spans keep the threads close to the order of the sentences, and so the vectors close to last night's.
MIN_SPAN_TOKENS, MAX_SPAN_TOKENS, SPANS_PER_THREAD = 8_192, 131_072, 64
MAX_STRIP_REGISTERS = 14
GROUP_SIZES = (6, 5, 7, 4, 8)  # Each target needs a register for its error, and AVX2 has sixteen.
# Overlapping CBOW windows need different negative samples: equal ones cost 0.06 in analogies.
CBOW_NEGATIVE_LAG = 2
SHORT_TRAINING_THRESHOLD = 0.2  # alpha * epochs, which is 0.125 at gensim's defaults.


class FastEngine(Engine):
    def __init__(self, sampler: WindowSampler, thread_count: int) -> None:
        self._sampler, settings, text, words = sampler, sampler.settings, sampler.text, sampler.corpus.words
        span_length = min(max(len(text.tokens) // (SPANS_PER_THREAD * thread_count), MIN_SPAN_TOKENS), MAX_SPAN_TOKENS)
        self._spans = split_into_spans(text.offsets, span_length)
        thread_count = min(thread_count, len(self._spans))

        subword_rows, self.buckets = NO_LISTS, np.zeros(0, np.int64)
        if settings.subwords:
            subwords = Subwords(np.empty((settings.bucket or 0, 0)), settings.model_dump())
            self.ngram_counts, self.buckets = NgramCounts.create(subwords, words).remove_unused_buckets()
            subword_rows = list_subword_rows(self.ngram_counts)
        if settings.objective == "hierarchical":
            self.huffman_paths = build_huffman_paths(sampler.corpus.counts)
        word_rows, shared_rows = 2 * len(words), 2 * len(words) + len(self.buckets)
        is_cbow, size, negative = settings.kind == "cbow", settings.vector_size, settings.negative or 0
        self._shape = choose_shape(size, negative + 1 if is_cbow and negative else GROUP_SIZES[0])
        self._model = Model(
            is_cbow,
            WINDOWS_PER_BLOCK // BATCH_SIZES[settings.kind],  # Smaller batches, for a high alpha, make smaller blocks.
            CBOW_NEGATIVE_LAG if is_cbow else 0,
            *plan_negatives(
                negative,
                sampler.negatives_per_pair,
                sampler.negatives_per_batch,
                2 * settings.window,
                len(self._shape.group),
            ),
            compute_max_stale_groups(settings, sampler.negative_probabilities.max(), len(self._shape.group)),
            self.huffman_paths,
            subword_rows,
            np.zeros(shared_rows, bool),
        )

        hot_rows = plan_hot_rows(sampler, thread_count, self.huffman_paths)
        max_windows = max(end - start for start, end in self._spans)
        self._workspaces, row_count = [], shared_rows
        for _ in range(thread_count):
            self._workspaces.append(create_workspace(row_count, self._model, hot_rows, settings.window, max_windows))
            row_count = self._workspaces[-1].composed_row + 2 * len(self._workspaces[-1].block_words)
        self._matrix = allocate_aligned(row_count, len(self._shape.strip) * len(self._shape.strips) * LANES)

        self.weights = {"words": self._matrix[:word_rows:2, :size], "contexts": self._matrix[1:word_rows:2, :size]}
        self.randomize_word_vectors(words, settings)
        if scale := _get_initial_context_scale(settings) / size**0.5:
            fill_random_rows(self.weights["contexts"], hash_words(words, 2 * settings.seed + 1), scale)
        if settings.subwords:
            self.weights["ngrams"] = self._matrix[word_rows:shared_rows, :size]
            keys = mix_key(self.buckets.astype(np.uint64) + np.uint64(settings.seed << 32))
            fill_random_rows(self.weights["ngrams"], keys, 1 / size)

    def train_epoch(self, epoch: int, is_frozen: np.ndarray, progress: Progress) -> None:
        matrix, settings, token_count = self._matrix, self._sampler.settings, len(self._sampler.text.tokens)
        spans = iter(self._spans)
        self._model.is_frozen[: 2 * len(is_frozen) : 2] = is_frozen
        if self.ngram_counts:
            self._model.is_frozen[2 * len(is_frozen) :] = self.ngram_counts.find_used_ngrams(is_frozen)

        def train_spans(workspace: Workspace) -> None:
            hot_count = len(workspace.hot_rows.periods)
            copies, snapshots = np.split(matrix[workspace.copy_row : workspace.copy_row + 2 * hot_count], 2)
            copies[:] = matrix[:hot_count]
            snapshots[:] = copies
            for start, end in spans:
                windows = self._sampler.draw_windows(start, end, epoch)
                alphas = tuple(settings.get_alpha(epoch + position / token_count) for position in (start, end))
                train_windows(matrix, self._shape, self._model, windows, workspace, alphas)
                progress.advance(end - start)

        with ThreadPoolExecutor(len(self._workspaces)) as pool:
            try:
                list(pool.map(train_spans, self._workspaces))
            finally:
                list(spans)  # Exhaust the iterator, so that the threads stop after Ctrl-C.


def _get_initial_context_scale(settings: ResolvedSettings) -> float:
    """Randomize the context vectors: from zero, training wastes the steps with the highest learning rate.

    The noise causes drift between releases. Except for CBOW's word vectors, it pays off only in a short training.
    """
    if settings.init_from or settings.objective == "hierarchical":
        return 0
    is_short = settings.alpha * settings.epochs < SHORT_TRAINING_THRESHOLD
    if settings.kind == "skipgram":
        return 0.7 if is_short and settings.output == "word" else 0
    return 1.5 if settings.output == "word" else 0.4 * is_short


def choose_shape(vector_size: int, target_count: int) -> Shape:
    """Pad a row to equal strips, and `target_count` to equal groups, as little as possible."""
    register_count = -(-vector_size // LANES)
    strip_count = -(-register_count // MAX_STRIP_REGISTERS)
    group_size = min(GROUP_SIZES, key=lambda size: -(-target_count // size) * (size + 1))
    return Shape(*((0,) * length for length in (-(-register_count // strip_count), strip_count, group_size)))


def list_subword_rows(counts: NgramCounts) -> RowLists:
    """List each word's own row, then its n-grams' rows."""
    offsets, words = counts.matrix.indptr.astype(np.int64), np.arange(counts.matrix.shape[0])
    rows = np.insert(counts.matrix.indices + 2 * len(words), offsets[:-1], 2 * words)
    return RowLists(offsets + np.arange(len(offsets)), rows.astype(np.uint32))


def create_workspace(first_row: int, model: Model, hot_rows: HotRows, window: int, window_count: int) -> Workspace:
    """`window_count` is the most that one call trains on."""
    max_targets = 2 * window * int(np.diff(model.paths.offsets).max(initial=1)) + int(model.negative_counts.max())
    capacity, copy_row = MAX_BATCH_SIZE * (max_targets + CACHE_LINE), first_row + SCRATCH_ROWS
    has_subwords = len(model.subwords.offsets) > 0
    return Workspace(
        first_row,
        copy_row,
        copy_row + 2 * len(hot_rows.periods),
        hot_rows,
        read_rows=np.zeros(window_count, np.uint32),
        write_rows=np.zeros(window_count, np.uint32),
        context_rows=np.zeros(window_count, np.uint32),
        slots=np.full(len(model.subwords.offsets), NO_SLOT, np.int32),
        block_words=np.zeros((WINDOWS_PER_BLOCK + 2 * window) * has_subwords, np.uint32),
        steps=np.zeros((capacity, STEP_COLUMNS), np.uint32),
        targets=np.zeros((1, capacity), np.uint32),
        rates=np.zeros((1, capacity), np.float32),
        errors=allocate_aligned(model.max_stale_groups, CACHE_LINE),
    )


def allocate_aligned(row_count: int, width: int) -> np.ndarray:
    """Return zeros with rows padded to cache lines. NumPy requests huge pages on Linux for arrays of 4 MB or more."""
    width += -width % CACHE_LINE
    buffer = np.zeros(row_count * width + CACHE_LINE, np.float32)
    start = -(buffer.ctypes.data // buffer.itemsize) % CACHE_LINE
    return buffer[start : start + row_count * width].reshape(row_count, width)
