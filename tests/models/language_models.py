"""Train small language models in sibling directories, as in a release, and read their exports."""

import re

import numpy as np

from lexmill.model_resolution.model_registry import MODEL_TYPES, load_language_model, train_model
from tests.support import make_job


def train_language_model(corpus, root, name, kind, threads=1, **overrides):
    settings = MODEL_TYPES[kind].settings_class(name=name, kind=kind, **overrides)
    components = {component: load_language_model(root / component) for component in settings.component_names}
    train_model(settings, make_job(corpus, root / name, threads=threads, components=components))
    return load_language_model(root / name)


def make_zipf_sentences(count, seed=0, word_count=60, max_length=9):
    """Generate half the words from the preceding word, so that n-grams of every order and count occur."""
    random = np.random.default_rng(seed)
    sentences = []
    for length in random.integers(1, max_length + 1, size=count):
        ids = [0]
        for _ in range(length):
            ids.append((7 * ids[-1] + 1 if random.random() < 0.5 else random.zipf(1.4)) % word_count)
        sentences.append(" ".join(f"w{word}" for word in ids[1:]))
    return sentences


def read_arpa(path):
    """Return each n-gram's log10 probability and backoff."""
    header, *sections, end = re.sub(r"\A#.*\n", "", path.read_text(encoding="utf-8")).split("\n\n")
    assert header.startswith("\\data\\\n")
    assert end == "\\end\\\n"
    entries = {}
    for (order, size), section in zip(re.findall(r"ngram (\d)=(\d+)", header), sections, strict=True):
        section_header, *lines = section.split("\n")
        assert (section_header, len(lines)) == (f"\\{order}-grams:", int(size))
        for line in lines:
            probability, ngram_text, *backoff = line.split("\t")
            ngram = tuple(ngram_text.split(" "))
            assert len(ngram) == int(order)
            assert ngram not in entries
            assert len(ngram) == 1 or {ngram[:-1], ngram[1:]} <= entries.keys()
            entries[ngram] = float(probability), sum(map(float, backoff))
    return entries


def to_lists(text):
    return [sentence.tolist() for sentence in np.split(text.tokens, text.offsets[1:-1])]
