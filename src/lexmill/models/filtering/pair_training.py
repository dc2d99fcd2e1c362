"""Train the pair model by noise-contrastive estimation (Gutmann and Hyvärinen 2010), with AdaGrad."""

import numpy as np

from lexmill.corpus.store import Corpus, Sentences
from lexmill.jit import compile_kernel
from lexmill.models.filtering.pair_model import FIRST_WORD_ROW, MAX_WORD_ROWS, OOV_ROW, RANK, build_row_table
from lexmill.models.language_model import LanguageModel

MAX_EPOCHS, MAX_TRAINED_TOKENS = 3, 2_000_000  # Over all epochs. A larger corpus's language model needs less help.
BATCH_POSITIONS = 64
LEARNING_RATE, INITIAL_ACCUMULATOR, INITIAL_SCALE = 0.04, 0.1, 0.02
# A negative sample is a nearby token, which has the same topic as the true successor.
NEGATIVE_COUNT, NEGATIVE_OFFSETS = 4, (-4, -3, -2, -1, 2, 3, 4, 5)
DROPOUT_COUNT = 3  # A word with this count is OOV half of the time, so that rare words train the spelling features.


def train_pair_model(model: LanguageModel, corpus: Corpus, counts: np.ndarray) -> np.ndarray:
    """Return the weights, given each id's training count. No spelling outside `model.words` affects them."""
    weights = np.zeros((FIRST_WORD_ROW + min(model.unknown, MAX_WORD_ROWS), 2 * RANK), np.float32)
    text = _read_training_text(model, corpus)
    if model.has_pruned_bigrams(text):  # A trained pair scores slightly higher, which would reveal it.
        return weights.astype(np.float16)
    rng, row_table, targets = np.random.default_rng(0), build_row_table(model.words), model.get_targets(text)
    weights[OOV_ROW:] = rng.normal(0, INITIAL_SCALE, weights[OOV_ROW:].shape)
    accumulators = np.full(len(weights), INITIAL_ACCUMULATOR, np.float32)
    dropout_probabilities = DROPOUT_COUNT / (DROPOUT_COUNT + counts)
    for _ in range(np.clip(MAX_TRAINED_TOKENS // len(targets), 1, MAX_EPOCHS)):
        rows = row_table[targets]
        rows[rng.random(len(targets)) < dropout_probabilities[targets], 0] = OOV_ROW
        offsets = rng.choice(NEGATIVE_OFFSETS, (len(targets) // BATCH_POSITIONS, 1 + NEGATIVE_COUNT))
        offsets[:, 0] = 1
        _train_epoch(weights, accumulators, rows, offsets)
    return weights.astype(np.float16)


def _read_training_text(model: LanguageModel, corpus: Corpus) -> Sentences:
    """Take a prefix of the shuffled train split, without the copies that `weight` added, which would be memorized."""
    train = corpus.split("train")
    offsets = train.offsets[: np.searchsorted(train.offsets, MAX_TRAINED_TOKENS) + 1]  # Whole sentences.
    text = model.restrict_vocabulary(Sentences(train.tokens[: offsets[-1]], offsets))
    if (is_repetition := corpus.load_repetition_flags()) is None:
        return text
    lengths, is_original = np.diff(text.offsets), ~is_repetition[: len(text)]
    return Sentences(text.tokens[is_original.repeat(lengths)], np.append(0, np.cumsum(lengths[is_original])))


@compile_kernel(fastmath=True)
def _train_epoch(weights: np.ndarray, accumulators: np.ndarray, rows: np.ndarray, offsets: np.ndarray) -> None:
    """`rows` has each position's rows of `weights`. `offsets` has each batch's positive offset, then its negatives."""
    for batch in range(len(offsets)):
        batch_rows = rows[batch * BATCH_POSITIONS : (batch + 1) * BATCH_POSITIONS]
        embeddings = np.zeros((BATCH_POSITIONS, 2 * RANK), np.float32)
        gradients = np.zeros((BATCH_POSITIONS, 2 * RANK), np.float32)
        for position in range(BATCH_POSITIONS):
            for row in batch_rows[position]:
                for k in range(2 * RANK):
                    embeddings[position, k] += weights[row, k]
        for offset in offsets[batch]:
            for left in range(max(-offset, 0), BATCH_POSITIONS - max(offset, 0)):
                right, score = left + offset, np.float32(0)
                for k in range(RANK):
                    score += embeddings[left, k] * embeddings[right, RANK + k]
                error = np.float32((offset == 1) - 1 / (1 + NEGATIVE_COUNT * np.exp(-score)))
                for k in range(RANK):
                    gradients[left, k] += error * embeddings[right, RANK + k]
                    gradients[right, RANK + k] += error * embeddings[left, k]
        for position in range(BATCH_POSITIONS):
            squared_norm = np.float32(0)
            for k in range(2 * RANK):
                squared_norm += gradients[position, k] ** 2
            for row in batch_rows[position]:
                accumulators[row] += squared_norm / (2 * RANK)
                step_size = np.float32(LEARNING_RATE / np.sqrt(accumulators[row]))
                for k in range(2 * RANK):
                    weights[row, k] += step_size * gradients[position, k]
