"""Merge shards into the token ids that every model reads."""

from dataclasses import dataclass

from lexmill.config.corpus import CorpusSettings
from lexmill.pipeline.step import JobOutput, Step, StepContext
from lexmill.pipeline.steps.tokenize import TokenizerInput


@dataclass(frozen=True)
class BuildCorpus(Step):
    stage = "corpus"
    settings: CorpusSettings
    tokenizer: TokenizerInput
    shards: list[list[JobOutput]]  # By source.

    def run(self, context: StepContext) -> None:
        from lexmill.corpus.build import build_corpus

        shards = [[shard.directory for shard in source_shards] for source_shards in self.shards]
        build_corpus(self.settings, self.tokenizer.create_tokenizer(), shards, context.directory, context.threads)
