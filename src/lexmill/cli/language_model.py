"""Commands that use a language model: score and predict."""

import sys
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from lexmill.cli.loaders import model_argument, open_language_model, read_stdin_lines, tokenizer_option
from lexmill.cli.output import json_option, print_batches, print_table
from lexmill.cli.queries import topn_option
from lexmill.cli.record_input import STDIN, file_option, read_batches, reject_file_names, validate_encoding
from lexmill.cli.source_options import add_reader_options
from lexmill.errors import LexmillError

if TYPE_CHECKING:
    from lexmill.api.language_model import TextLanguageModel
    from lexmill.text.tokenizer_function import TokenizerFunction

MODEL_HELP = "MODEL is a language model's directory, such as releases/ptb/latest/kn5."

type Rows = list[dict[str, Any]]


@click.command("score", epilog=MODEL_HELP)
@model_argument
@click.argument("arguments", metavar="[TEXTS]...", nargs=-1, callback=validate_encoding)
@file_option
@click.option("--rank", is_flag=True, help="List the most probable text first.")
@click.option("--rank-per-token", is_flag=True, help="Rank by the mean over tokens, which does not penalize length.")
@click.option("--tokens", "with_tokens", is_flag=True, help="Show each token's score.")
@tokenizer_option
@add_reader_options
@json_option
def score_texts(
    model: Path,
    arguments: tuple[str, ...],
    file: str | None,
    rank: bool,
    rank_per_token: bool,
    with_tokens: bool,
    tokenizer: TokenizerFunction | None,
    as_json: bool,
    **reader_options: Any,
) -> None:
    """Score or rank texts by log10 probability; closer to 0 is more probable.

    Without TEXTS or --file, each record of standard input is one text. Blank records are skipped.
    """
    reject_file_names(arguments)
    if not (arguments or file) and sys.stdin.isatty():
        raise LexmillError("there is no text to score", "pass quoted texts or --file, or pipe texts in")
    language_model = open_language_model(model, tokenizer)
    text_batches = read_batches(arguments, file, has_ids=language_model.has_ids, **reader_options)
    batches: Iterator[Rows] = (_score_batch(language_model, texts, with_tokens) for texts in text_batches)
    if rank or rank_per_token:
        key = "per_token" if rank_per_token else "log10_probability"
        # A text without words scores only `</s>`, and would otherwise rank first.
        batches = iter([sorted(chain.from_iterable(batches), key=lambda row: (row["tokens"] == 1, -row[key]))])
    print_batches(map(_flatten_token_rows, batches) if with_tokens and not as_json else batches, as_json)


def _score_batch(language_model: TextLanguageModel, texts: list[str], with_tokens: bool) -> Rows:
    rows: Rows = [
        {"log10_probability": total, "per_token": total / tokens, "tokens": tokens, "unknown": unknown, "text": text}
        for text, (total, tokens, unknown) in zip(texts, language_model.score_texts(texts), strict=True)
    ]
    if with_tokens:
        for row, token_scores in zip(rows, language_model.score_tokens(texts), strict=True):
            row["detail"] = [token_score._asdict() for token_score in token_scores]
    return rows


def _flatten_token_rows(rows: Rows) -> Rows:
    return [
        {"log10_probability": entry["log10_probability"], "unknown": int(entry["unknown"]), "text": label}
        for row in rows
        for label, entry in [(row["text"], row), *((f"  {token['token']}", token) for token in row["detail"])]
    ]


@click.command("predict", epilog=MODEL_HELP)
@model_argument
@click.argument("text", nargs=-1, callback=validate_encoding)
@click.option("--prefix", default="", help="List only the words that start with this partly typed word.")
@topn_option
@tokenizer_option
@json_option
def predict_words(
    model: Path, text: tuple[str, ...], prefix: str, topn: int, tokenizer: TokenizerFunction | None, as_json: bool
) -> None:
    """List the most probable next words of a text.

    Without TEXT, or with -, standard input is read. An empty text gives the words that start sentences.
    """
    reject_file_names(text, "<")
    language_model = open_language_model(model, tokenizer)
    if not text and sys.stdin.isatty():
        raise LexmillError("there is no text to continue", f'add one, as in: lexmill predict {model} "it was a"')
    context = "\n".join(read_stdin_lines()).rstrip() if text in ((), (STDIN,)) else " ".join(text)
    predictions = language_model.predict(context, topn, prefix=prefix)
    print_table([{"word": word, "probability": probability} for word, probability in predictions], as_json)
