"""Factories for small datasets, word tables and evaluation results."""

from itertools import pairwise

import numpy as np

from lexmill.config.evaluation import EvaluationSettings
from lexmill.config.tokenizer import TokenizerSettings
from lexmill.evaluation.dataset_loader import read_dataset
from lexmill.evaluation.results import EvaluationResult
from lexmill.sources.listing import list_files
from lexmill.text.tokenizer import Tokenizer
from lexmill.vectors.table import WordTable


def make_table(words, vectors):
    return WordTable(list(words), np.arange(len(words), 0, -1), np.asarray(vectors, np.float32))


def load_dataset(settings, language="en", **tokenizer):
    files = [list(list_files(source).files) for source in settings.sources]
    return read_dataset(settings, files, Tokenizer.create(TokenizerSettings(**tokenizer), language))


def make_dataset(path, text, task, **settings):
    path.write_bytes(text.encode())
    return load_dataset(EvaluationSettings(name="mine", task=task, source={"path": str(path)}, **settings))


def get_dataset_items(dataset):
    return [[dataset.words[token] for token in dataset.tokens[start:end]] for start, end in pairwise(dataset.offsets)]


def make_accuracy_result(is_correct, first_item=0, total_count=None, **fields):
    """Make a classifier's result on the items whose keys start at `first_item`."""
    item_keys = np.arange(first_item, first_item + len(is_correct), dtype=np.uint64)
    values = np.asarray(is_correct, bool)
    return EvaluationResult(
        "classification", "mine", "accuracy", total_count or len(values), item_keys, values, **fields
    )


def make_similarity_result(gold_scores, values):
    item_keys = np.arange(len(gold_scores), dtype=np.uint64)
    return EvaluationResult("similarity", "mine", "spearman", len(item_keys), item_keys, values, gold_scores)
