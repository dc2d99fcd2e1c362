"""Builders for the small inputs that many tests share."""

from collections import Counter, defaultdict
from itertools import count

import numpy as np
from xxhash import xxh3_64_intdigest

from lexmill.corpus.holdout import write_holdout
from lexmill.corpus.store import Corpus, Sentences
from lexmill.io.files import write_json
from lexmill.models.job import TrainingJob


def make_corpus(directory, train, valid=(), test=(), min_count=1, language="en"):
    """Write a corpus, without a tokenizer, from sentences of space-separated words."""
    counts = Counter(word for sentence in train for word in sentence.split() if word != "<unk>")
    words = sorted((word for word in counts if counts[word] >= min_count), key=lambda word: (-counts[word], word))
    ids = {word: row for row, word in enumerate(words)}
    write_json(directory / "vocab.json", {"words": words, "counts": [counts[word] for word in words]})
    write_json(directory / "summary.json", {"language": language})
    for split, lines in {"train": train, "valid": valid, "test": test}.items():
        sentences = Sentences.from_lists([ids.get(word, len(words)) for word in line.split()] for line in lines)
        np.save(directory / f"{split}.tokens.npy", sentences.tokens)
        np.save(directory / f"{split}.offsets.npy", sentences.offsets)
        np.save(directory / f"{split}.keys.npy", make_sentence_keys(lines))
        if split != "train":
            write_holdout(directory, split, ["<unk>"], len(words), np.arange(len(sentences)))
    return Corpus(directory)


def make_sentence_keys(lines):
    """Hash each line with the number of its earlier copies."""
    copy_indices = defaultdict(count)
    return np.array([xxh3_64_intdigest(line.encode(), next(copy_indices[line])) for line in lines], np.uint64)


def make_job(corpus, directory, **fields):
    directory.mkdir(parents=True)
    return TrainingJob(corpus, directory, directory.with_name(f"{directory.name}-checkpoints"), **fields)


def make_topic_sentences(count, seed=0, topics=6, words=12, length=10):
    """Sample each sentence from one topic, so that `t2w5` co-occurs with `t2w0` and never with `t3w0`."""
    rng = np.random.default_rng(seed)
    return [
        " ".join(f"t{topic}w{word}" for word in rng.integers(words, size=length))
        for topic in rng.integers(topics, size=count)
    ]
