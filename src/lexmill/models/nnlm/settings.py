"""The neural model's settings, and the defaults that depend on the corpus size."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, Self

from pydantic import Field

from lexmill.config.base import MAX_EPOCHS, MAX_LEARNING_RATE, MAX_MEMORY_MB, MAX_SEED, MAX_TOKEN_COUNT, MAX_WORD_COUNT
from lexmill.config.model import ModelSettings
from lexmill.errors import InvalidSettingError
from lexmill.models.initial_vectors import list_input_files

Activation = Literal["relu", "tanh", "sigmoid"]

MIN_EXAMPLES, MAX_EXAMPLES = 2_800_000, 30_000_000
# On a smaller corpus the embeddings start from random values: from counts, the network would memorize its sentences.
SMALL_CORPUS_POSITIONS = 100_000
# With more passes, it memorizes sentences that occur once; see bench/memorization.py. A toy corpus needs the steps.
MAX_PASSES_BY_MIN_POSITIONS = {SMALL_CORPUS_POSITIONS: 2.6, 100: 3, 0: 4}
MIN_EPOCHS, MAX_EPOCH_SIZE = 4, 3_000_000
MAX_BATCH_SIZE, MIN_BATCH_COUNT = 512, 100
# These bound the co-occurrence counts that initialize the embeddings. Rarer words start from the unknown word's vector.
MAX_COUNTED_EXAMPLES, MAX_COUNTED_WORDS = 2_000_000, 30_000
BYTES_PER_COUNTED_EXAMPLE, BYTES_PER_COUNTED_WEIGHT = 150, 32
DEFAULT_VECTOR_SIZE = 128
OPTIMIZER_DEFAULTS = {
    "adam": {"learning_rate": 0.012, "weight_decay": 0.1},
    # AdaGrad's step size shrinks over time, so a constant weight decay would soon dominate it.
    "adagrad": {"learning_rate": 0.3, "weight_decay": 0.0},
}
DROPOUT_BY_MIN_PASSES = {3: (0.1, 0.1), 2: (0.0, 0.07), 0: (0.0, 0.0)}  # Of hidden units, and of inputs.
# Lock-free threads compute stale gradients, which hurts with many threads or few steps.
MAX_THREADS, STEPS_PER_THREAD = 4, 100


class Settings(ModelSettings):
    """`kind: nnlm`: the previous words' embeddings, concatenated, then a hidden layer and a softmax."""

    kind: Literal["nnlm"] = "nnlm"
    """The model type."""
    order: int = Field(5, ge=1, le=1000)
    """Each word is predicted from the `order` - 1 words before it in its sentence."""
    pooled_words: int = Field(0, ge=0, le=1000)
    """The number of earlier words that are pooled into one more input, with higher weights for nearer words."""
    vector_size: int | None = Field(None, ge=1, le=4096)
    """The width of a word's embedding. Default: 128, or that of `init_from`."""
    hidden_size: int = Field(384, ge=1, le=100_000)
    """Units in the hidden layer."""
    activation: Activation = "relu"
    """The hidden layer's activation function."""
    direct: bool = False
    """Also connect the embeddings directly to the output, bypassing the hidden layer."""
    tied: bool = True
    """Use the embedding table as the output layer's weights too, through a linear projection."""
    init_from: Path | None = None
    """Initialize the embeddings from a model's directory in a release, or from a word2vec, GloVe or .npy file.
    Default: from the co-occurrence counts of the train split, or at random under 100,000 tokens."""
    freeze: bool = False
    """Keep the vectors of `init_from` unchanged."""
    max_vocabulary: int | None = Field(30_000, ge=1, le=MAX_WORD_COUNT)
    """The number of most frequent words that are modeled and exported. The rest are unknown; null for all."""
    dropout: float | None = Field(None, ge=0, lt=1)
    """The fraction of hidden units dropped in training. Default: 0.1, or 0 for under 3 passes over the text."""
    input_dropout: float | None = Field(None, ge=0, lt=1)
    """The fraction of embedding components dropped in training. Default: 0.1 from 3 passes, 0.07 from 2, else 0."""
    l2: float = Field(0, ge=0, le=1000)
    """Adds this times half the sum of the squared weights that a batch uses to its mean loss."""
    weight_decay: float | None = Field(None, ge=0, le=1000)
    """A step shrinks the weights it uses by this times the learning rate. Default: 0.1 for adam, 0 for adagrad."""
    optimizer: Literal["adam", "adagrad"] = "adam"
    """The optimization algorithm."""
    learning_rate: float | None = Field(None, gt=0, le=MAX_LEARNING_RATE)
    """The peak learning rate, between warm-up and linear decay to zero. Default: 0.012 for adam, 0.3 for adagrad."""
    softmax: Literal["sampled", "full"] = "sampled"
    """The softmax used in training. Validation and scoring always use the full one."""
    samples: int = Field(512, ge=1, le=10_000_000)
    """Words drawn for each batch's sampled softmax, besides the batch's own targets."""
    batch_size: int | None = Field(None, ge=1, le=65_536)
    """Examples in a step. Default: 512, or fewer on a tiny corpus."""
    epochs: int | None = Field(None, ge=1, le=MAX_EPOCHS)
    """The maximum number of epochs. Default: one pass, but 2.8 to 30 million examples and at most 2.6 passes
    (3 under 100,000 tokens). With more passes, sentences that occur once can be extracted from the model."""
    epoch_size: int | None = Field(None, ge=1, le=MAX_TOKEN_COUNT)
    """Examples between validations. Default: one pass, or less on a large corpus unless `epochs` is set."""
    patience: int = Field(3, ge=1, le=MAX_EPOCHS)
    """Stop after this many epochs without a lower validation perplexity. The best epoch is kept."""
    valid_size: int | None = Field(10_000, ge=1, le=MAX_TOKEN_COUNT)
    """The number of tokens sampled from the valid split and scored after each epoch; null for all."""
    seed: int = Field(1, ge=0, le=MAX_SEED)
    """Seeds the weights, the order of examples, dropout and sampling."""

    @property
    def context_size(self) -> int:
        return self.order - 1 + self.pooled_words

    @property
    def input_files(self) -> tuple[Path, ...]:
        return list_input_files(self.init_from)

    def get_max_useful_threads(self, token_count: int) -> int:
        return min(1 + token_count // (self.batch_size or MAX_BATCH_SIZE) // STEPS_PER_THREAD, MAX_THREADS)

    def estimate_training_memory_mb(self, vocabulary_size: int, token_count: int, thread_count: int) -> float:
        vocabulary_size, vector_size = (
            min(vocabulary_size, self.max_vocabulary or vocabulary_size),
            self.vector_size or DEFAULT_VECTOR_SIZE,
        )
        batch_size = self.batch_size or MAX_BATCH_SIZE
        inputs = self.order * vector_size
        features = self.hidden_size + inputs * self.direct
        weights = (
            vocabulary_size * vector_size
            + inputs * self.hidden_size
            + features * (vector_size if self.tied else vocabulary_size)
        )
        outputs = vocabulary_size if self.softmax == "full" else min(vocabulary_size, self.samples + batch_size)
        per_thread = (
            weights + batch_size * (outputs + 4 * (self.context_size * vector_size + features)) + 128 * vocabulary_size
        )
        # Besides the weights: their best copy, two moments and a checkpoint's copy.
        training_bytes = 4 * (4 * weights + thread_count * per_thread)
        initialization_bytes = (
            BYTES_PER_COUNTED_EXAMPLE * min(token_count, MAX_COUNTED_EXAMPLES)
            + BYTES_PER_COUNTED_WEIGHT * min(vocabulary_size, MAX_COUNTED_WORDS) * vector_size
        )
        # Numba; the weights; an offset per sentence.
        return 300 + (4 * (weights + token_count) + max(training_bytes, initialization_bytes)) / 2**20

    def iter_conflicts(self) -> Iterator[InvalidSettingError]:
        if self.freeze and not self.init_from:
            yield InvalidSettingError("freeze requires init_from", "add init_from")
        if (memory_mb := self.estimate_training_memory_mb(1, 0, 1)) > MAX_MEMORY_MB:
            problem = t"the network needs at least {memory_mb:,.0f} MB, which exceeds the limit of {MAX_MEMORY_MB:,} MB"
            yield InvalidSettingError(problem, "decrease order, pooled_words, vector_size, hidden_size or batch_size")

    def resolve_for_corpus(self, position_count: int, vector_size: int | None = None) -> Self:
        """Resolve every default for a text with `position_count` tokens and sentence ends."""
        max_passes = next(count for minimum, count in MAX_PASSES_BY_MIN_POSITIONS.items() if position_count >= minimum)
        budget = min(max(position_count, MIN_EXAMPLES), MAX_EXAMPLES, max_passes * position_count)
        epoch_size = position_count
        if self.epochs is None and MIN_EPOCHS * position_count > budget:
            epoch_size = math.ceil(budget / max(MIN_EPOCHS, math.ceil(budget / MAX_EPOCH_SIZE)))
        epoch_size = self.epoch_size or epoch_size
        epochs = self.epochs or max(1, round(budget / epoch_size))
        passes = epochs * epoch_size / position_count
        dropout, input_dropout = next(rates for minimum, rates in DROPOUT_BY_MIN_PASSES.items() if passes >= minimum)
        defaults = {
            "vector_size": vector_size or DEFAULT_VECTOR_SIZE,
            "epoch_size": epoch_size,
            "epochs": epochs,
            "dropout": dropout,
            "input_dropout": input_dropout,
            "batch_size": min(max(position_count // MIN_BATCH_COUNT, 4), MAX_BATCH_SIZE),
            **OPTIMIZER_DEFAULTS[self.optimizer],
        }
        return self.apply_defaults(defaults)
