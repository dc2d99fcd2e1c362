"""The command that publishes vectors that were trained elsewhere, for later runs to continue."""

from pathlib import Path

import click

from lexmill.cli.output import json_option, print_result
from lexmill.cli.project import select_corpus


@click.command("import-vectors")
@click.argument("path", metavar="FILE", type=click.Path(path_type=Path))
@click.option("--corpus", "corpus_name", metavar="NAME", help="Required if config.yaml has several corpora.")
@click.option("--model", "model_name", metavar="NAME", required=True, help="The model to start from these vectors.")
@click.option(
    "--configfile", "config_path", type=click.Path(path_type=Path), default="config.yaml", help="The project's config."
)
@json_option
def import_vectors(path: Path, corpus_name: str | None, model_name: str, config_path: Path, as_json: bool) -> None:
    """Make existing vectors a corpus's first release.

    FILE is a word2vec, GloVe or .npy file, fastText's .bin, or gensim's .model or .kv. The last two are pickles, which
    can run code, so import only your own. A word's id is its row plus 2, and each later run starts from these vectors.
    """
    from lexmill.model_resolution.config_loader import load_config
    from lexmill.pipeline import importer
    from lexmill.pipeline.run_lock import acquire_run_lock
    from lexmill.release_format.manifest import read_manifest
    from lexmill.report.index import update_index_or_warn

    config = load_config(config_path)
    corpus = select_corpus(config, corpus_name)
    with acquire_run_lock():
        version = importer.import_vectors(path, config, corpus, model_name)
    update_index_or_warn(version.parents[1])
    model = read_manifest(version)["models"][model_name]
    result = {"release": str(version), "model": model_name, "words": model["words"], "dimensions": model["dimensions"]}
    text = f"Published {model['words']:,} words x {model['dimensions']} as {version / model_name}. Next: lexmill run"
    print_result(result, text, as_json)
