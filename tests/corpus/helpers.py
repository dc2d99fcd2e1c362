"""Build a corpus from texts in one call, and read it back as words."""

from itertools import pairwise
from pathlib import Path
from tempfile import mkdtemp

import numpy as np

from lexmill.config.corpus import CorpusSettings
from lexmill.corpus.build import build_corpus
from lexmill.corpus.document_sample import SAMPLE_FILE
from lexmill.corpus.shard import tokenize_shard
from lexmill.sources.input_file import InputFile
from lexmill.text.tokenizer import Tokenizer


def build_test_corpus(parent, *sources, threads=1, shard_per_file=False, **settings):
    """Build a corpus. A source is a file's text, or a dict of its settings with the texts of its `files`."""
    directory = Path(mkdtemp(dir=parent))
    sources = [{"files": [source]} if isinstance(source, str) else dict(source) for source in sources]
    texts = [source.pop("files") for source in sources]
    source_settings = [{"path": "text", **source} for source in sources]
    settings = CorpusSettings(**{"name": "test", "min_count": 1, "sources": source_settings, **settings})
    tokenizer = Tokenizer.create(settings.tokenizer, settings.language)
    shards = []
    for source, contents in zip(settings.sources, texts, strict=True):
        files = [InputFile(directory / f"{len(shards)}-{index}.txt", "text.txt") for index in range(len(contents))]
        for file, content in zip(files, contents, strict=True):
            file.path.write_bytes(content.encode(source.encoding))
        groups = [[file] for file in files] if shard_per_file else [files]
        shards.append([group[0].path.with_suffix("") for group in groups])
        for group, shard in zip(groups, shards[-1], strict=True):
            tokenize_shard(group, source, tokenizer, shard, threads)
    return build_corpus(settings, tokenizer, shards, directory / "corpus", threads)


def read_sentences(corpus, split="train"):
    sentences, words = corpus.split(split), [*corpus.words, "<unk>"]
    return [
        " ".join(words[token] for token in sentences.tokens[start:end]) for start, end in pairwise(sentences.offsets)
    ]


def read_corpus_files(corpus):
    files = {path.name: path.read_bytes() for path in corpus.directory.rglob("*") if path.is_file()}
    # The sample's file indices follow the order of the files.
    return files | {SAMPLE_FILE: sorted(np.load(corpus.directory / SAMPLE_FILE)["hash"].tolist())}


def make_numbered_lines(count, start=0):
    return [f"line {number} of w{number % 7}" for number in range(start, start + count)]


def join_lines(lines):
    return "".join(f"{line}\n" for line in lines)
