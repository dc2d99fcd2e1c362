"""Build a release whose vectors are simple enough to compute every expected value by hand."""

import numpy as np

from lexmill.config.tokenizer import TokenizerSettings
from lexmill.io.files import read_json, write_json
from lexmill.model_resolution.config_loader import parse_model
from lexmill.model_resolution.model_registry import train_model
from lexmill.release_format.integrity import compute_checksums
from lexmill.text.tokenizer import Tokenizer
from lexmill.vectors.formats import write_word2vec_binary
from lexmill.vectors.table import WordTable
from tests.support import make_corpus, make_job

# Word: stable id, count, and how male, female, parental and financial it is. Id 5 is a removed word's.
WORDS = {
    "的": (2, 900, [-1, -1, -1, -1]),
    "母亲": (7, 40, [0, 1, 1, 0]),
    "父亲": (3, 30, [1, 0, 1, 0]),
    "女人": (4, 15, [0, 2, 0, 0]),
    "男人": (8, 10, [2, 0, 0, 0]),
    "bank": (6, 4, [0, 0, 0, 3]),
    "money": (9, 1, [0, 0, 3, 4]),
}
SENTENCES = ["母亲 的 money", "父亲 的 bank", "男人 女人", "母亲 的 bank"]


def make_release(directory, scale=1):
    ids, counts, vectors = zip(*WORDS.values(), strict=True)
    table = WordTable(list(WORDS), np.array(counts), scale * np.float32(vectors), np.array(ids))
    table.save(directory / "skipgram")
    write_word2vec_binary(table, directory / "skipgram/vectors.bin")
    Tokenizer.create(TokenizerSettings(), "zh").save(directory / "tokenizer")
    models = {"skipgram": {"kind": "skipgram", "settings": {}, "dimensions": 4, "language_model": False}}
    manifest = {"format_version": 1, "corpus": "zh", "language": "zh", "version": directory.name, "id_count": 11}
    write_json(directory / "manifest.json", manifest | {"models": models, "files": {}})
    write_json(directory / "metrics.json", [])
    write_json(directory / "words.json", list(WORDS))
    return directory


def add_trained_model(release, work_directory, sentences=SENTENCES, **settings):
    corpus = make_corpus(work_directory / "corpus", sentences, language="zh")
    job = make_job(corpus, work_directory / settings["name"])
    result = train_model(parse_model(settings), job)
    job.directory.rename(release / settings["name"])
    manifest = read_json(release / "manifest.json")
    manifest["models"][settings["name"]] = {
        "kind": settings["kind"],
        "settings": result.settings.model_dump(mode="json"),
        "dimensions": None if result.table is None else result.table.vectors.shape[1],
        "language_model": result.table is None,
    }
    manifest["files"] = compute_checksums(release)
    write_json(release / "manifest.json", manifest)
