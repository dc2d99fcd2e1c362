"""The settings of a corpus: its sources, tokenizer and splits."""

from collections.abc import Mapping
from typing import Any, Literal

from pydantic import Field, model_validator

from lexmill.config.base import MAX_TOKEN_COUNT, MAX_WORD_COUNT, Name, Settings
from lexmill.config.scalars import BLANK
from lexmill.config.source import SourceSettings
from lexmill.config.tokenizer import TokenizerSettings


class CorpusSettings(Settings):
    """The settings that determine a corpus's token ids."""

    name: Name
    """The corpus's directory name under releases/."""
    language: Literal["en", "zh"] = "en"
    """Selects the default tokenizer and evaluation datasets."""
    tokenizer: TokenizerSettings = TokenizerSettings()
    """How text is normalized and tokenized."""
    sources: tuple[SourceSettings, ...] = Field(min_length=1)
    """The files and downloads that contain the text."""
    min_count: int = Field(5, ge=1, le=MAX_WORD_COUNT)
    """Words with a lower count in the train split, before repeated passages are removed, are out of vocabulary."""
    max_vocabulary_size: int | None = Field(None, ge=1, le=MAX_WORD_COUNT)
    """Keep only this many of the most frequent words that reach `min_count`. Default: all."""
    deduplicate: bool = True
    """Keep one copy of documents that have the same tokens, and of each passage of 8 or more tokens that occurs in
    several documents, such as a footer. The copy of a passage is never in valid or test. Default: false for
    `tokenizer: {kind: ids}`."""
    holdout: float = Field(0.01, ge=0, lt=0.5)
    """The fraction of documents held out for each of the valid and test splits; 0 for none. If repeats would
    leave a split empty, it takes that fraction of the documents that have text of their own, and at least one."""
    max_holdout_tokens: int = Field(250_000, ge=1, le=MAX_TOKEN_COUNT)
    """The maximum number of tokens that `holdout` assigns to each of valid and test; the rest go to train."""
    seed: int = Field(1, ge=0, lt=2**32)
    """The random seed for shuffling the training sentences. It does not affect a document's split."""

    @model_validator(mode="before")
    @classmethod
    def _disable_deduplication_of_ids(cls, content: Any) -> Any:
        """Equal sequences of ids are separate observations, not copies."""
        if isinstance(content, Mapping) and content.get("deduplicate", BLANK) == BLANK:
            tokenizer = content.get("tokenizer")
            kind = tokenizer.get("kind") if isinstance(tokenizer, Mapping) else getattr(tokenizer, "kind", tokenizer)
            return {**content, "deduplicate": False} if kind == "ids" else content
        return content
