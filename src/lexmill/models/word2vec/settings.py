"""The settings of CBOW and skip-gram, under gensim's names."""

from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from pydantic import Field

from lexmill.config.base import MAX_EPOCHS, MAX_LEARNING_RATE, MAX_MEMORY_MB
from lexmill.config.model import ModelSettings
from lexmill.errors import InvalidSettingError
from lexmill.io.paths import is_existing_path
from lexmill.models.initial_vectors import list_input_files

DEFAULT_VECTOR_SIZE = 100
NGRAM_MATRIX_COPIES = 3  # At the peak of training.


def get_default_bucket(word_count: int) -> int:
    """Scale with the vocabulary: fastText's two million would make every model 400 MB, however small its corpus."""
    return min(max(4 * word_count, 10_000), 500_000)


class Settings(ModelSettings):
    """Word vectors learned by predicting a word from its context words."""

    kind: Literal["cbow", "skipgram"]
    """`cbow` predicts from the mean of a window's words, `skipgram` from each of them."""
    objective: Literal["negative", "hierarchical", "softmax"] = "negative"
    """Negative sampling, hierarchical softmax, or an exact softmax with Adam for small vocabularies."""
    engine: Literal["fast", "gensim"] | None = None
    """lexmill's kernel or unmodified gensim. Default: `fast`, the kernel."""
    vector_size: int | None = Field(None, ge=1, le=4096)
    """Dimensions. Default: 100, or those of `init_from`."""
    window: int | None = Field(None, ge=1, le=1000)
    """The maximum number of context words on each side. Default: 5 to 8, by kind."""
    shrink_windows: bool = True
    """Draw each window's width from 1 to `window`, so that nearer words have more weight."""
    negative: int | None = Field(None, ge=1, le=200)
    """Negative samples per positive example, with `objective: negative`. Default: 5 to 20, by kind."""
    ns_exponent: float = Field(0.5, ge=-2, le=2)
    """Negative samples are drawn in proportion to their count raised to this power. gensim's default is 0.75."""
    sample: float | None = Field(None, ge=0, lt=1)
    """Words above this relative frequency are subsampled; 0 keeps all. Default: by corpus size."""
    alpha: float | None = Field(None, gt=0, le=MAX_LEARNING_RATE)
    """The initial learning rate. Default: by kind and corpus size."""
    min_alpha: float | None = Field(None, ge=0, le=MAX_LEARNING_RATE)
    """The final learning rate. Default: 0.0001, or `alpha` if that is less."""
    epochs: int | None = Field(None, ge=1, le=MAX_EPOCHS)
    """Passes over the text. Default: by corpus size."""
    initial_norm: float | None = Field(None, ge=0, le=10)
    """The length of a word's random initial vector; 0 gives word2vec's tiny one. Default: by corpus size for plain
    skip-gram, unless you set `alpha`, `epochs` or `sample`; otherwise 0."""
    seed: int = Field(1, ge=0, lt=2**32)
    """With one thread, one seed always gives the same vectors."""
    output: Literal["word", "context", "sum"] | None = None
    """Publish the input vectors, the output vectors or their sum. Default: `sum` for plain models, else `word`."""
    center: bool | None = None
    """Subtract the mean vector. Default: true, unless vectors are frozen or there are under 100 words."""
    damped_components: int | None = Field(None, ge=0, le=100)
    """Scale this many of the strongest principal components down to the next one. Default: 2 if the vectors are
    centered, unless there is `init_from`; otherwise 0."""
    subwords: bool = False
    """Also learn vectors of character n-grams, as fastText does, so that out-of-vocabulary words get vectors."""
    min_n: int | None = Field(None, ge=1, le=20)
    """The minimum character n-gram length. Default: 1 for Chinese, otherwise 3."""
    max_n: int | None = Field(None, ge=1, le=20)
    """The maximum character n-gram length. Default: 2 for Chinese, otherwise 6."""
    bucket: int | None = Field(None, ge=1, le=100_000_000)
    """The number of vectors that character n-grams are hashed into. Default: by vocabulary size."""
    init_from: Path | None = None
    """Initialize from a model's directory in a release, or from a word2vec, GloVe or .npy file. Default: any vectors
    imported for this model; `null` trains from scratch even then."""
    freeze: bool = False
    """Keep the vectors of `init_from` unchanged, and train only the other words."""
    warm_start: bool = False
    """Continue from this model's weights in the current release, for fewer epochs, instead of training from scratch."""

    @property
    def input_files(self) -> tuple[Path, ...]:
        return list_input_files(self.init_from)

    def estimate_training_memory_mb(self, vocabulary_size: int, token_count: int, thread_count: int) -> float:
        # The size of imported vectors is unknown until they are read; published ones have up to 300 dimensions.
        size = self.vector_size or (300 if self.init_from else DEFAULT_VECTOR_SIZE)
        # Two matrices, the output and a temporary; each thread's hot rows.
        rows = 4 * vocabulary_size + 2_100 * thread_count
        if self.objective == "softmax":
            rows += 6 * vocabulary_size + 2000 * vocabulary_size // size  # Adam's moments, and a batch's scores.
        if self.subwords:
            rows += thread_count * (256 + 4 * (self.window or 5))  # A block's composed words.
            rows += NGRAM_MATRIX_COPIES * (self.bucket or get_default_bucket(vocabulary_size))
        input_bytes = sum(file.stat().st_size for file in self.input_files if is_existing_path(file))
        array_bytes = 4 * rows * (size + 15) + 1000 * vocabulary_size + 3 * input_bytes
        return 400 + array_bytes / 1e6 + thread_count * (5 + (self.negative or 20))

    def get_max_useful_threads(self, token_count: int) -> int:
        return 1 + token_count // 100_000

    def iter_conflicts(self) -> Iterator[InvalidSettingError]:
        objective, uses_contexts = self.objective, self.output in ("context", "sum")
        if self.engine == "gensim" and objective == "softmax":
            yield InvalidSettingError("engine: gensim does not support objective: softmax", "remove engine")
        if self.subwords and objective == "softmax":
            yield InvalidSettingError("objective: softmax does not support subwords", "remove one of them")
        if self.negative is not None and objective != "negative":
            yield InvalidSettingError(t"objective: {objective} draws no negative samples", "remove negative")
        if not self.subwords and any((self.min_n, self.max_n, self.bucket)):
            yield InvalidSettingError("min_n, max_n and bucket require subwords: true", "add it or remove them")
        bucket, vector_size = self.bucket or 0, self.vector_size or DEFAULT_VECTOR_SIZE
        if (memory_mb := 4 * NGRAM_MATRIX_COPIES * bucket * vector_size / 1e6) > MAX_MEMORY_MB:
            sizes = t"bucket={bucket} times vector_size={vector_size}"
            problem = t"{sizes} needs {memory_mb:,.0f} MB, which exceeds the limit of {MAX_MEMORY_MB:,} MB"
            yield InvalidSettingError(problem, "decrease one of them")
        if self.min_n and self.max_n and self.min_n > self.max_n:
            yield InvalidSettingError(t"min_n={self.min_n} exceeds max_n={self.max_n}", "swap them")
        if self.alpha and self.min_alpha and self.min_alpha > self.alpha:
            yield InvalidSettingError(t"min_alpha={self.min_alpha} exceeds alpha={self.alpha}", "decrease min_alpha")
        if uses_contexts and objective == "hierarchical":
            yield InvalidSettingError("objective: hierarchical has no context vectors", "use output: word")
        if uses_contexts and self.subwords:
            yield InvalidSettingError("OOV words have no context vectors", "with subwords, use output: word")
        if self.subwords and self.warm_start:
            yield InvalidSettingError("subwords does not support warm_start", "remove one of them")
        if self.warm_start and objective != "negative":
            yield InvalidSettingError("warm_start requires objective: negative", "remove one of them")
        if self.init_from and self.warm_start:
            yield InvalidSettingError("init_from and warm_start are mutually exclusive", "remove one of them")
        if self.initial_norm and objective == "softmax":
            yield InvalidSettingError("objective: softmax does not support initial_norm", "remove one of them")
        if self.freeze and not self.init_from:
            yield InvalidSettingError("freeze requires init_from", "add init_from")
        if self.freeze and (uses_contexts or self.center or self.damped_components):
            hint = "remove output, center and damped_components, or freeze"
            yield InvalidSettingError("frozen vectors are published unchanged", hint)


class ResolvedSettings(Settings):
    """Settings with every default resolved, as the trainers read them."""

    engine: Literal["fast", "gensim"]
    vector_size: int
    window: int
    sample: float
    alpha: float
    min_alpha: float
    epochs: int
    initial_norm: float
    output: Literal["word", "context", "sum"]
    center: bool
    damped_components: int

    def get_alpha(self, epochs_done: float) -> float:
        """Return the learning rate, which decays linearly from `alpha` to `min_alpha`."""
        return self.alpha + (self.min_alpha - self.alpha) * epochs_done / self.epochs
