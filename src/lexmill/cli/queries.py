"""Commands that query word vectors or a tokenizer."""

import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import lexmill
from lexmill.cli.loaders import MODEL_HELP, model_argument, open_release, read_stdin_lines, tokenizer_option
from lexmill.cli.output import (
    format_json,
    json_option,
    print_batches,
    print_json,
    print_result,
    print_table,
    print_warning,
)
from lexmill.cli.record_input import STDIN, file_option, read_batches, reject_file_names, validate_encoding
from lexmill.cli.source_options import add_reader_options
from lexmill.errors import LexmillError

if TYPE_CHECKING:
    from lexmill.text.tokenizer_function import TokenizerFunction
    from lexmill.vectors.search import AnalogyMethod

METRIC_TYPE = click.Choice(["cosine", "euclidean", "manhattan", "pearson"], case_sensitive=False)
METHOD_TYPE = click.Choice(["3cosadd", "3cosmul"], case_sensitive=False)
MAX_HINTS = 20  # A hint searches the whole vocabulary for close spellings.

topn_option = click.option("-n", "--topn", type=click.IntRange(1), default=10, help="The number of words to list.")


@click.command("similar", epilog=MODEL_HELP)
@model_argument
@click.argument("words", nargs=-1, callback=validate_encoding)
@file_option
@topn_option
@click.option("--positive", multiple=True, metavar="WORD", help="Add this word to one combined query. Repeatable.")
@click.option("--negative", multiple=True, metavar="WORD", help="Subtract this word from that query. Repeatable.")
@click.option(
    "--candidates",
    "candidates_file",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="List only the words in this file, which has one per line.",
)
@click.option("--min-similarity", type=click.FloatRange(-1, 1), help="List only the words with at least this cosine.")
@add_reader_options
@json_option
def list_similar_words(
    model: Path,
    words: tuple[str, ...],
    file: str | None,
    topn: int,
    positive: tuple[str, ...],
    negative: tuple[str, ...],
    candidates_file: Path | None,
    min_similarity: float | None,
    as_json: bool,
    **reader_options: Any,
) -> None:
    """List each word's nearest neighbors, by cosine.

    Without WORDS or --file, the words are read from a pipe, one per line. An unknown word is reported and skipped, and
    the exit status is then 1. With --positive or --negative, WORDS are positive too, and all form one query.
    """
    if file and (positive or negative):
        raise LexmillError("--file lists separate queries, and --positive and --negative form one", "omit either")
    if not (words or file or positive or negative) and sys.stdin.isatty():
        raise LexmillError("no word was given", f"add one, as in: lexmill similar {model} bank")
    vectors = lexmill.load_vectors(model)
    candidates = _read_candidates(candidates_file, vectors) if candidates_file else None
    if positive or negative:
        ranking = vectors.most_similar(
            positive=words + positive,
            negative=negative,
            topn=topn,
            candidates=candidates,
            min_similarity=min_similarity,
        )
        print_table([{"word": word, "cosine": cosine} for word, cosine in ranking], as_json, header=False)
        return
    has_query_column = as_json or bool(file) or len(words) != 1 or words == (STDIN,)
    unknown_words = UnknownWords(vectors)

    def rank_batch(batch: list[str]) -> list[dict[str, Any]]:
        queries = unknown_words.select_known(batch)
        rankings = vectors.most_similar_many(queries, topn, candidates=candidates, min_similarity=min_similarity)
        return [
            {**({"query": query} if has_query_column else {}), "word": word, "cosine": cosine}
            for query, ranking in zip(queries, rankings, strict=True)
            for word, cosine in ranking
        ]

    print_batches(map(rank_batch, read_batches(words, file, **reader_options)), as_json, header=False)
    if unknown_words.count:
        sys.exit(1)


class UnknownWords:
    """Reports and counts the words that have no vector."""

    def __init__(self, vectors: lexmill.Vectors) -> None:
        self._vectors, self.count = vectors, 0

    def select_known(self, words: list[str]) -> list[str]:
        known_words = []
        for word in words:
            if self._vectors.has_vector(word):
                known_words.append(word)
            else:
                self.count += 1
                print_warning(str(self._vectors.create_unknown_word_error(word, self.count <= MAX_HINTS)))
        return known_words


def _read_candidates(path: Path, vectors: lexmill.Vectors) -> list[str]:
    from lexmill.vectors.word_lists import read_word_list

    candidates = read_word_list(path)
    if not any(map(vectors.__contains__, candidates)):
        raise LexmillError("no candidate is in the vocabulary", "write one word per line", file=path)
    return candidates


@click.command("similarity", epilog=MODEL_HELP)
@model_argument
@click.argument("words", nargs=-1)
@click.option("--metric", type=METRIC_TYPE, default="cosine", help="euclidean and manhattan: smaller is closer.")
@json_option
def compare_words(model: Path, words: tuple[str, ...], metric: str, as_json: bool) -> None:
    """Compute the similarity of two words.

    Without WORDS, it prompts for pairs, or reads them from a pipe, one per line.
    """
    if len(words) not in (0, 2):
        raise LexmillError(f"similarity compares two words, not {len(words)}", "pass two, or none to be prompted")
    vectors = lexmill.load_vectors(model)
    if words:
        row = _compare_pair(vectors, words[0], words[1], metric)
        print_result(row, f"{row[metric]:.4f}", as_json)
    else:
        _compare_input_pairs(vectors, metric, as_json)


def _compare_pair(vectors: lexmill.Vectors, first: str, second: str, metric: str) -> dict[str, str | float]:
    return {"first": first, "second": second, metric: vectors.similarity(first, second, metric)}


def _compare_input_pairs(vectors: lexmill.Vectors, metric: str, as_json: bool) -> None:
    """Report an invalid line and continue. With piped input, such a line also makes the exit status 1."""
    prompt = "Two words (Ctrl-D ends): " if sys.stdin.isatty() else ""
    has_failed = False
    click.echo(prompt, nl=False, err=True)
    for line_number, line in enumerate(map(str.strip, read_stdin_lines()), 1):
        try:
            if line:
                row = _compare_pair(vectors, *_parse_pair(line), metric)
                if as_json:
                    print_json(row)
                else:
                    print_table([row], header=False)
        except LexmillError as error:
            click.echo(error if prompt else f"lexmill: line {line_number}: {error}", err=True)
            has_failed = True
        click.echo(prompt, nl=False, err=True)
    if prompt:
        click.echo(err=True)
    elif has_failed:
        sys.exit(1)


def _parse_pair(line: str) -> tuple[str, str]:
    for separator in (r"\t+", r"\s*[,;，；、]\s*", r"\s+"):
        words = [word for word in re.split(separator, line) if word]
        if len(words) == 2:
            return words[0], words[1]
    raise LexmillError(f"{line!r} is not two words", "write them as: bank money")


@click.command("analogy", epilog=MODEL_HELP)
@model_argument
@click.argument("a")
@click.argument("b")
@click.argument("c")
@topn_option
@click.option("--method", type=METHOD_TYPE, default="3cosadd", help="Add or multiply the three cosines.")
@json_option
def solve_analogy(model: Path, a: str, b: str, c: str, topn: int, method: AnalogyMethod, as_json: bool) -> None:
    """Solve an analogy: A is to B as C is to what?

    For example: lexmill analogy MODEL man king woman
    """
    ranking = lexmill.load_vectors(model).analogy(a, b, c, topn, method)
    print_table([{"word": word, "score": score} for word, score in ranking], as_json, header=False)


@click.command("clusters", epilog=MODEL_HELP)
@model_argument
@click.option("-k", "--count", type=click.IntRange(1), default=50, help="The number of clusters.")
@click.option("--top", type=click.IntRange(1), default=5000, help="Cluster this many of the most frequent words.")
@click.option("--seed", type=click.IntRange(0, 2**32 - 1), default=0, help="The random seed of k-means.")
@json_option
def cluster_words(model: Path, count: int, top: int, seed: int, as_json: bool) -> None:
    """Cluster words by k-means, and print one cluster per line."""
    clusters = lexmill.load_vectors(model).clusters(count, top, seed)
    if as_json:
        print_json(clusters)
    else:
        print_table([{"words": " ".join(words)} for words in clusters], header=False)


@click.command("tokenize")
@click.argument("release")
@click.argument("texts", nargs=-1, callback=validate_encoding)
@file_option
@tokenizer_option
@add_reader_options
@json_option
def tokenize_texts(
    release: Path,
    texts: tuple[str, ...],
    file: str | None,
    tokenizer: TokenizerFunction | None,
    as_json: bool,
    **reader_options: Any,
) -> None:
    """Tokenize texts exactly as a release's corpus was tokenized.

    Without TEXTS or --file, each record of standard input is one text. Each text gives one line of tokens.
    """
    reject_file_names(texts)
    opened_release = open_release(release, tokenizer)
    tokenize_many, has_ids = opened_release.tokenize_many, opened_release.tokenizer.has_ids
    for batch in read_batches(texts, file, is_positional=True, has_ids=has_ids, **reader_options):
        click.echo("\n".join(map(format_json if as_json else " ".join, tokenize_many(batch))))
