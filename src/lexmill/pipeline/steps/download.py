"""Download a file that has a checksum into the cache."""

import json
import os
from dataclasses import dataclass, field
from pathlib import Path

from lexmill.config.evaluation import resolve_datasets
from lexmill.errors import LexmillError
from lexmill.model_resolution.config_loader import load_config
from lexmill.pipeline.step import Step, StepContext
from lexmill.sources.download import fetch_source

OVERRIDES_VARIABLE = "LEXMILL_CONFIG_OVERRIDES"  # The values of Snakemake's --config, as JSON.


@dataclass(frozen=True)
class Download(Step):
    """The job reads its URL from the config, so that credentials reach no command line or stored file."""

    stage = "download"
    sha256: str
    config_paths: list[Path] = field(compare=False)

    def run(self, context: StepContext) -> None:
        config = load_config(*self.config_paths, overrides=json.loads(os.environ.get(OVERRIDES_VARIABLE, "{}")))
        sources = [source for corpus in config.corpora for source in corpus.sources]
        for corpus in config.corpora:
            datasets = resolve_datasets(corpus.language, corpus.evaluation)
            sources += (source for dataset in datasets for source in dataset.sources)
        source = next((source for source in sources if source.sha256 == self.sha256), None)
        if source is None:
            raise LexmillError("the config changed during the run", "run again")
        # The rule's output is a symlink, since Snakemake deletes outputs and other projects share the cache.
        (context.directory / "file").symlink_to(fetch_source(source).path)
