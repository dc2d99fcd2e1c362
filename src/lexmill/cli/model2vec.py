"""`lexmill export --format model2vec`."""

from itertools import islice
from pathlib import Path
from typing import TypedDict

import lexmill
from lexmill.cli.output import print_warning
from lexmill.errors import LexmillError
from lexmill.io.decoding import read_utf8_lines
from lexmill.release_format.schemas import ExportOrigin
from lexmill.vectors.model2vec.agreement import compute_mean_cosine, generate_texts
from lexmill.vectors.model2vec.files import write_model2vec
from lexmill.vectors.model2vec.tokenizer import TokenizerExporter
from lexmill.vectors.model2vec.vocabulary import ExportedModel, create_vocabulary
from lexmill.vectors.subwords import Subwords
from lexmill.vectors.table import WordTable

MIN_MEAN_COSINE = 0.99
MAX_SAMPLE_TEXTS = 10_000


class Agreement(TypedDict):
    mean_cosine: float
    text_count: int
    is_generated: bool


def export_model2vec(
    vectors: lexmill.Vectors,
    table: WordTable,
    output: Path,
    origin: ExportOrigin | None,
    sample_path: Path | None,
) -> Agreement:
    """Export `table`, which has all or some of the words of `vectors`, and compare it with `vectors.embed`."""
    release, tokenizer = vectors.release, vectors.tokenizer
    teacher_subwords = None
    if release and vectors.has_subwords:
        teacher_subwords = release.read_path(vectors.name, Subwords.load).teacher_subwords
    exporter = TokenizerExporter(tokenizer, vectors.language, is_distilled=teacher_subwords is not None)
    if sample_path:
        texts = _read_sample(sample_path)
    elif tokenizer.kind == "function":  # Generated texts consist of its output, so they would always agree.
        problem = "the export cannot run the release's tokenizer function, so it must be compared on raw text"
        raise LexmillError(problem, "pass --sample and --tokenizer")
    else:
        is_unsegmented = exporter.splits_chinese and tokenizer.kind != "whitespace"
        texts = generate_texts(vectors.table, _get_oov_fraction(vectors), is_unsegmented)
    expected = vectors.embed(texts)

    embed = lexmill.Vectors(table, release, vectors.name).embed
    model = ExportedModel(table, tokenizer, vectors.language, embed, teacher_subwords)
    scores, token_vectors = create_vocabulary(model, exporter)
    exported_tokenizer = exporter.create_tokenizer(scores)
    mean_cosine = round(compute_mean_cosine(exported_tokenizer, token_vectors, texts, expected), 4)
    agreement = Agreement(mean_cosine=mean_cosine, text_count=len(texts), is_generated=not sample_path)
    write_model2vec(exported_tokenizer, token_vectors, {"release": origin, "agreement": agreement}, output)
    if mean_cosine < MIN_MEAN_COSINE:
        causes = {
            "it omits some of the words": len(table) < len(vectors),
            "it cannot run jieba's HMM or all of its dictionary": tokenizer.kind == "jieba" and not teacher_subwords,
            "it cannot run the tokenizer function": tokenizer.kind == "function",
            "it cannot hash an OOV word's character n-grams": vectors.has_subwords and not teacher_subwords,
        }
        cause = " and ".join(filter(causes.get, causes)) or "it tokenizes some texts differently"
        print_warning(
            f"the export's mean cosine with `embed` is {mean_cosine:.3f}, under {MIN_MEAN_COSINE}, because {cause}; "
            "do not compare its text vectors with lexmill's"
        )
    return agreement


def format_agreement(agreement: Agreement) -> str:
    source = "generated texts; --sample measures yours" if agreement["is_generated"] else "sample texts"
    return f"Mean cosine with `embed`: {agreement['mean_cosine']:.4f} on {agreement['text_count']:,} {source}."


def _read_sample(path: Path) -> list[str]:
    if not (texts := list(islice(filter(str.strip, read_utf8_lines(path)), MAX_SAMPLE_TEXTS))):
        raise LexmillError("contains no text", "write one text per line", file=path)
    return texts


def _get_oov_fraction(vectors: lexmill.Vectors) -> float:
    """External and imported vectors have no corpus, so theirs is unknown."""
    summary = vectors.release.manifest.get("summary", {}) if vectors.release else {}
    return summary.get("unknown_tokens", 0) / max(summary.get("tokens", 0), 1)
