"""The entry point. Command modules import their libraries inside each command, so that `--help` is fast."""

import sys
from functools import partial
from typing import Any, override

import click

from lexmill.cli import (
    clean,
    diff,
    embed,
    evaluate,
    export,
    filtering,
    find_text,
    import_vectors,
    init,
    language_model,
    queries,
    releases,
    run,
    terms,
)
from lexmill.cli.source_options import format_as_flag
from lexmill.errors import LexmillError
from lexmill.system import configure_garbage_collector

SECTIONS = {
    "Make releases": [
        *(init.set_up_gensim, init.init_project, run.run_workflow, releases.list_releases),
        *(diff.diff_releases, releases.promote_release, releases.roll_back_release, releases.verify_release),
        *(import_vectors.import_vectors, terms.print_terms, clean.clean_project, find_text.find_text),
    ],
    "Use a release": [
        *(queries.list_similar_words, queries.compare_words, queries.solve_analogy, queries.cluster_words),
        *(queries.tokenize_texts, embed.embed_file, language_model.score_texts, language_model.predict_words),
        *(filtering.filter_records, evaluate.measure_coverage, evaluate.evaluate_model, export.export_model),
    ],
}


class LexmillGroup(click.Group):
    @override
    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, commands in SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(str(command.name), command.get_short_help_str(80)) for command in commands])

    @override
    def invoke(self, ctx: click.Context) -> Any:
        """Run the command. Its errors name its flags instead of config keys."""
        try:
            return super().invoke(ctx)
        except LexmillError as error:
            command = self.commands[str(ctx.invoked_subcommand)]
            raise LexmillError(error.format(partial(format_as_flag, command))) from error


@click.group(
    "lexmill",
    cls=LexmillGroup,
    commands=[command for commands in SECTIONS.values() for command in commands],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100, "show_default": True},
)
@click.version_option(package_name="lexmill")
def run_lexmill() -> None:
    """Turn text into versioned word vectors and language models, and use them."""


def main() -> None:
    configure_garbage_collector()
    try:
        run_lexmill()
    except (LexmillError, OSError) as error:
        sys.exit(f"lexmill: {error}")
