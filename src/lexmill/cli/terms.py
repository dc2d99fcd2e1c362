"""The command that lists the terms that a corpus's tokenizer splits."""

import logging
import sys
from typing import TYPE_CHECKING

import click

from lexmill.cli.output import print_warning
from lexmill.cli.project import select_corpus
from lexmill.errors import LexmillError

if TYPE_CHECKING:
    from lexmill.corpus.text_sample import TextSample
    from lexmill.pipeline.corpus_run import CorpusRun

MAX_SAMPLE_TOKENS = 5_000_000  # Bounds the time and memory of the extraction.


@click.command("extract-terms")
@click.argument("corpus_name", metavar="CORPUS")
@click.option("--top", type=click.IntRange(min=1), default=200, help="The maximum number of terms.")
def print_terms(corpus_name: str, top: int) -> None:
    """Print the terms that the tokenizer splits, as a user dictionary.

    CORPUS is the name of a corpus in this directory's config.yaml. It needs no release. The best term comes first.
    Save the output, delete the lines that are not terms, and list the file in `tokenizer.user_dicts`.
    """
    from lexmill.corpus.terms import MIN_TERM_DOCUMENTS, extract_terms

    if terms := extract_terms(_sample_corpus(corpus_name), top):
        # As bytes, since a user dictionary is UTF-8 in any locale.
        click.echo("\n".join(term.format_dictionary_line() for term in terms).encode())
    else:
        print_warning(f"corpus {corpus_name} has no term that occurs in at least {MIN_TERM_DOCUMENTS} documents")


def _sample_corpus(corpus_name: str) -> TextSample:
    from lexmill.pipeline.paths import CONFIG_FILE
    from lexmill.pipeline.run import Run
    from lexmill.progress import log

    run = Run([CONFIG_FILE], {})
    if run.error:
        raise LexmillError(run.error)
    select_corpus(run.config, corpus_name)  # Rejects an unknown name before the lock is taken.
    logging.basicConfig(format=f"[{corpus_name}] %(message)s")
    log.setLevel(logging.INFO)
    run.start()
    try:
        corpus = run.get_corpus(corpus_name, needs_jobs=True)
        if corpus.planning_error:
            sys.exit(1)  # `finish` prints it.
        return _tokenize_and_sample(corpus)
    finally:
        run.finish()


def _tokenize_and_sample(corpus: CorpusRun) -> TextSample:
    """Run the missing jobs that tokenize the sources, which the workflow then reuses, and sample their output."""
    from lexmill.corpus.build import merge_shards
    from lexmill.corpus.shard_files import Shard
    from lexmill.corpus.terms import MIN_TERM_DOCUMENTS
    from lexmill.pipeline.__main__ import run_step
    from lexmill.pipeline.jobs import is_complete, list_dependencies
    from lexmill.pipeline.paths import RESULTS_DIRECTORY
    from lexmill.pipeline.steps.build_corpus import BuildCorpus
    from lexmill.system import get_cpu_count

    steps, threads = {job.output: job.step for job in corpus.jobs}, get_cpu_count()
    build = next(step for step in steps.values() if isinstance(step, BuildCorpus))
    for shard_output in list_dependencies(build):
        for output in (*list_dependencies(steps[shard_output]), shard_output):
            if not is_complete(output):
                run_step(steps[output], output, threads)
    shards_by_source = [[Shard(output.directory) for output in outputs] for outputs in build.shards]
    merged = merge_shards(build.settings, shards_by_source, RESULTS_DIRECTORY, threads)
    return merged.sample_training_text(MAX_SAMPLE_TOKENS, MIN_TERM_DOCUMENTS)
