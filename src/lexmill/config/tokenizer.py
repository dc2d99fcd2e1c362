"""The settings for text normalization and tokenization."""

from collections.abc import Iterator, Mapping
from functools import partial
from operator import not_
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from lexmill.config.base import MAX_WORD_COUNT, Settings
from lexmill.config.entity_types import ENTITY_TYPES, EntityType
from lexmill.config.function_files import list_function_files
from lexmill.config.scalars import BLANK
from lexmill.config.tokenizer_kinds import VERBATIM_KINDS
from lexmill.errors import InvalidSettingError
from lexmill.io.paths import expand_user

# The settings that list files, whose content determines tokens.
FILE_KEYS = ("user_dicts", "blocklist_files", "stop_word_files", "replacement_files", "function_files")


class PhraseSettings(Settings):
    """The parameters of gensim's `Phrases`."""

    min_count: int = Field(5, ge=1, le=MAX_WORD_COUNT)
    """A bigram with this count or lower is never a phrase."""
    threshold: float = Field(10.0, gt=0, le=10**12)
    """The score that a bigram must exceed; a higher value gives fewer phrases."""


class TokenizerSettings(Settings):
    """Defaults depend on the corpus's language. `tokenizer: words` is short for `tokenizer: {kind: words}`."""

    # `exclude_if` keeps a setting that is not used out of a release.
    kind: Literal["jieba", "words", "whitespace", "function", "ids"] | None = None
    """`jieba` segments Chinese and mixed text, `words` splits at Unicode word boundaries, and `whitespace` reads
    pre-segmented text, one sentence per line. `function` calls your own tokenizer. `ids` takes each document as one
    sequence of verbatim tokens, separated by whitespace. Default: `jieba` for Chinese, `words` otherwise."""
    function: str | None = Field(default=None, exclude_if=not_)
    """For `kind: function`: `module:function`, which maps a string to a list of tokens. The module is beside
    config.yaml or installed. Editing it, or a module or file that its source names, retokenizes the corpus."""
    function_files: tuple[str, ...] = Field(default=(), exclude_if=not_)
    """Other files or directories that `function` reads. A change to one retokenizes the corpus."""
    engine: Literal["rjieba", "jieba"] = "rjieba"
    """The implementation of `kind: jieba`. Both produce the same tokens; `jieba` is much slower."""
    user_dicts: tuple[str, ...] = ()
    """UTF-8 dictionaries, one `word [frequency] [tag]` per line. Under `kind: jieba`, an entry with a frequency is
    weighted as in jieba. Any other entry is always one token: `mail merge` becomes `mail_merge`."""
    mask_pii: tuple[EntityType, ...] | None = None
    """Replace personal data with placeholders such as `<email>`: `true`, `false`, or a list of entity types. Default:
    every type, and none for `kind: ids`."""
    blocklist_files: tuple[str, ...] = ()
    """UTF-8 files with one word or name per line. Each always becomes `<unk>`, and a release stores only its hash."""
    stop_word_files: tuple[str, ...] = Field(default=(), exclude_if=not_)
    """UTF-8 files with one token per line. Each is removed from the corpus and from consumers' text."""
    replacement_files: tuple[str, ...] = Field(default=(), exclude_if=not_)
    """UTF-8 files with two columns: a token and its replacement, in the corpus and in consumers' text and words."""
    normalize: bool = True
    """Fold full-width forms, ligatures and apostrophes, compose accents and strip invisible characters. False leaves
    every character unchanged, unless `lowercase` or `simplify` is true. Masking still applies. Default: false for
    `function` and `ids`."""
    lowercase: bool | None = None
    """Convert every token to lowercase. Default: same as `normalize`."""
    simplify: bool | None = None
    """Convert Traditional Chinese to Simplified. Default: same as `normalize` for Chinese or `jieba`, else false."""
    keep_punctuation: bool | None = None
    """Keep punctuation and symbols as tokens. Default: true for `whitespace`, `function` and `ids`, else false."""
    phrases: PhraseSettings | None = None
    """`true`, or a mapping of settings, joins collocated word pairs into one token (`new_york`)."""

    @model_validator(mode="before")
    @classmethod
    def _expand_kind_shorthand(cls, value: Any) -> Any:
        """Also set the kind's default for `normalize`, whose declared default is part of a stored `tokenizer_key`."""
        value = {"kind": value} if isinstance(value, str | None) else value
        is_verbatim = isinstance(value, Mapping) and value.get("kind") in VERBATIM_KINDS
        return {**value, "normalize": False} if is_verbatim and value.get("normalize", BLANK) == BLANK else value

    @field_validator("function")
    @classmethod
    def _validate_function(cls, value: str | None) -> str | None:
        module, _, name = (value or "").partition(":")
        is_valid = all(map(str.isidentifier, f"{module}.{name}".split("."))) and not module.endswith(".py")
        if value is not None and not is_valid:
            hint = 'write "our_text:tokenize_text" for the function tokenize_text in our_text.py'
            raise InvalidSettingError(f"{value!r} is not `module:function`", hint)
        return value

    @field_validator("phrases", mode="before", json_schema_input_type=PhraseSettings | bool | None)
    @classmethod
    def _expand_phrases_shorthand(cls, value: Any) -> Any:
        return {True: {}, False: None}[value] if isinstance(value, bool) else value

    @field_validator("mask_pii", mode="before", json_schema_input_type=tuple[EntityType, ...] | bool | None)
    @classmethod
    def _expand_mask_pii_shorthand(cls, value: Any) -> Any:
        return (ENTITY_TYPES if value else ()) if isinstance(value, bool) else value

    def iter_conflicts(self) -> Iterator[InvalidSettingError]:
        if self.kind != "function":
            for key in filter(partial(getattr, self), ("function", "function_files")):
                yield InvalidSettingError(f"`{key}` applies only to `kind: function`", "add `kind: function`")
        elif not self.function:
            yield InvalidSettingError("`kind: function` needs `function`", 'add `function: "our_text:tokenize_text"`')
        elif self.user_dicts:
            hint = "load the dictionary in your function, as with jieba.load_userdict"
            yield InvalidSettingError("`user_dicts` does not apply to `kind: function`", hint)

    def get_listed_paths(self) -> dict[str, tuple[Path, ...]]:
        return {key: tuple(map(expand_user, getattr(self, key))) for key in FILE_KEYS}

    def get_file_paths(self) -> dict[str, tuple[Path, ...]]:
        """Return every file that determines tokens: the listed ones, and those that `function` depends on."""
        paths = self.get_listed_paths()
        if self.function:
            paths["function_files"] += list_function_files(self.function)
        return paths

    def remove_file_paths(self) -> Self:
        """Return a copy that lists no file."""
        return self.model_copy(update=dict.fromkeys(FILE_KEYS, ()))

    def resolve_for_language(self, language: str) -> Self:
        """Return a copy with every default filled in."""
        kind = self.kind or ("jieba" if language == "zh" else "words")
        defaults = {
            "kind": kind,
            "mask_pii": () if kind == "ids" else ENTITY_TYPES,
            "lowercase": self.normalize,
            "simplify": self.normalize and (language == "zh" or kind == "jieba"),
            "keep_punctuation": kind in ("whitespace", *VERBATIM_KINDS),
        }
        return self.apply_defaults(defaults)
