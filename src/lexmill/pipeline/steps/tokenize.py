"""Tokenize one shard of a source."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

from lexmill.config.source import SourceSettings
from lexmill.config.tokenizer import TokenizerSettings
from lexmill.pipeline.step import SourceFile, Step, StepContext, verify_unchanged

if TYPE_CHECKING:
    from lexmill.text.tokenizer import Tokenizer


@dataclass(frozen=True)
class TokenizerInput:
    settings: TokenizerSettings  # Without file paths, which determine nothing.
    language: str
    files: dict[str, list[SourceFile]]  # By the setting that lists them.

    @classmethod
    def from_settings(cls, settings: TokenizerSettings, language: str, files: dict[str, list[SourceFile]]) -> Self:
        """Leave out `phrases`, which are learned later from all shards together."""
        settings = settings.resolve_for_language(language).remove_file_paths()
        return cls(settings.model_copy(update={"phrases": None}), language, files)

    def create_tokenizer(self) -> Tokenizer:
        from lexmill.text.tokenizer import Tokenizer

        paths = {key: tuple(str(file.path) for file in files) for key, files in self.files.items()}
        with verify_unchanged([file for files in self.files.values() for file in files]):
            return Tokenizer.create(self.settings.model_copy(update=paths), self.language)


@dataclass(frozen=True)
class Tokenize(Step):
    stage = "tokenize"
    tokenizer: TokenizerInput
    source: SourceSettings
    files: list[SourceFile]

    def run(self, context: StepContext) -> None:
        from lexmill.corpus.document_location import locate_document
        from lexmill.corpus.shard import tokenize_shard
        from lexmill.text.tokenizer_function import TokenizerFunctionError

        tokenizer, files = self.tokenizer.create_tokenizer(), [file.to_input_file() for file in self.files]
        with verify_unchanged([*self.files, *self.tokenizer.files.get("function_files", ())]):
            try:
                tokenize_shard(files, self.source, tokenizer, context.directory, context.threads)
            except TokenizerFunctionError as error:
                error.file, error.line = locate_document(error.document, files, self.source)
                raise
