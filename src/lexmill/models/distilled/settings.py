"""The settings of distilled vectors."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal, Self

from pydantic import Field, field_serializer

from lexmill.config.base import MAX_SEED
from lexmill.config.model import ModelSettings
from lexmill.errors import LexmillError
from lexmill.io.files import compute_sha256
from lexmill.libraries import require_extra
from lexmill.models.distilled.teacher_files import find_teacher_files, is_hub_name
from lexmill.release_format.redaction import REDACTED

# Both are under Apache 2.0, need no prompt, and are fast enough on a CPU.
DEFAULT_TEACHERS = {
    "en": "sentence-transformers/all-MiniLM-L6-v2",
    "zh": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
}


class Settings(ModelSettings):
    """`kind: distilled`: word vectors whose mean imitates a pretrained sentence model. Needs the extra `teacher`."""

    kind: Literal["distilled"] = "distilled"
    """The model type."""
    teacher_model: str | None = Field(None, min_length=1)
    """A sentence-transformers model: its name on the Hugging Face hub, or a directory. Default:
    `sentence-transformers/all-MiniLM-L6-v2` for English, and
    `sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2` for Chinese."""
    teacher_revision: str | None = Field(None, pattern=r"^\w[\w.-]*$")
    """A commit, tag or branch on the hub. Default: `main`, as it was when it was downloaded."""
    vector_size: int = Field(768, ge=2, le=4096)
    """Dimensions. Half of them, and at most 256, hold the teacher's meanings, and the others hold spellings."""
    lexical_weight: float | None = Field(None, ge=0, le=100)
    """The weight of a rare word's spelling, relative to its meaning. Default: selected on the corpus's own text."""
    max_spans: int = Field(30_000, ge=1, le=1_000_000)
    """The teacher reads at most this many spans of up to 24 tokens, and as many single words."""
    seed: int = Field(1, ge=0, le=MAX_SEED)
    """Seeds the vectors of spellings."""

    @field_serializer("teacher_model", when_used="json-unless-none")
    def _redact_directory(self, teacher_model: str) -> str:
        """Neither a release nor a cache key has a directory's path. A job gets it with its input files."""
        return teacher_model if is_hub_name(teacher_model) else REDACTED

    def resolve_teacher(self, language: str) -> Self:
        return self.apply_defaults({"teacher_model": DEFAULT_TEACHERS[language]})

    def find_input_files(self, language: str, tokenizer_kind: str | None, may_download: bool) -> Sequence[Path]:
        if tokenizer_kind == "ids":
            problem = f"the model `{self.name}` needs text, since its teacher knows no tokens of `kind: ids`"
            raise LexmillError(problem, "give this corpus a `models` list without it, such as [skipgram]")
        require_extra("teacher", f"the model `{self.name}`")
        return find_teacher_files(self.teacher_model or DEFAULT_TEACHERS[language], self.teacher_revision, may_download)

    def describe_teacher(self, input_files: Sequence[Path]) -> dict[str, str]:
        """A hub model's revision is its commit. A directory's is the SHA-256 of its weights."""
        if self.teacher_model and is_hub_name(self.teacher_model):
            return {"name": self.teacher_model, "revision": input_files[0].parent.name}
        return {"name": REDACTED, "revision": compute_sha256(input_files[-1])}

    def estimate_training_memory_mb(self, vocabulary_size: int, token_count: int, thread_count: int) -> float:
        # PyTorch with a small teacher, the spans with their targets, and the vectors of the sample's words.
        span_count, word_count = min(self.max_spans, token_count / 4), vocabulary_size + min(token_count / 8, 1e5)
        return 1900 + span_count * 0.012 + word_count * self.vector_size * 8 / 2**20

    def get_max_useful_threads(self, token_count: int) -> int:
        return 8  # The teacher's subwords alone take half a minute on one thread.
