"""The engine that runs unmodified gensim, one epoch at a time."""

import logging
from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from gensim.models import FastText, Word2Vec
from gensim.models.word2vec import MAX_WORDS_IN_BATCH

from lexmill.corpus.store import Corpus
from lexmill.models.word2vec.engine import Engine
from lexmill.models.word2vec.huffman import RowLists
from lexmill.models.word2vec.ngram_counts import NgramCounts
from lexmill.models.word2vec.settings import ResolvedSettings
from lexmill.progress import Progress
from lexmill.vectors.subwords import Subwords

SENTENCES_PER_CHUNK = 1024  # Per-sentence NumPy calls would starve gensim's threads.

# gensim warns of an increased learning rate and of too few jobs when it runs one epoch at a time.
logging.getLogger("gensim.models.word2vec").setLevel(logging.ERROR)


class GensimEngine(Engine):
    def __init__(self, settings: ResolvedSettings, corpus: Corpus, thread_count: int) -> None:
        self.settings, self.corpus = settings, corpus
        shared_keys = {"vector_size", "window", "shrink_windows", "ns_exponent", "sample", "alpha", "min_alpha", "seed"}
        self.model = (FastText if settings.subwords else Word2Vec)(
            **settings.model_dump(include=shared_keys | {"min_n", "max_n", "bucket"}, exclude_none=True),
            sg=settings.kind == "skipgram",
            hs=settings.objective == "hierarchical",
            negative=settings.negative or 0,
            min_count=1,
            sorted_vocab=False,
            workers=thread_count,
        )
        self.model.build_vocab_from_freq(dict(zip(corpus.words, corpus.counts.tolist(), strict=True)))
        vectors, contexts = self.model.wv, self.model.syn1 if self.model.hs else self.model.syn1neg
        self.weights = {"words": vectors.vectors, "contexts": contexts}
        if self.model.hs:
            paths = [
                2 * point + code
                for point, code in zip(vectors.expandos["point"], vectors.expandos["code"], strict=True)
            ]
            self.huffman_paths = RowLists(np.cumsum([0, *map(len, paths)]), np.concatenate(paths))
        if settings.subwords:
            self.weights |= {"words": vectors.vectors_vocab, "ngrams": vectors.vectors_ngrams}
            self.ngram_counts = NgramCounts.create(
                Subwords(vectors.vectors_ngrams, settings.model_dump()), corpus.words
            )
            self.buckets = np.arange(vectors.bucket)
            # Training never updates these buckets, and their random initial values would add noise to OOV vectors.
            vectors.vectors_ngrams[self.ngram_counts.matrix.sum(axis=0) == 0] = 0
        if settings.initial_norm:
            self.randomize_word_vectors(corpus.words, settings)

    def train_epoch(self, epoch: int, is_frozen: np.ndarray, progress: Progress) -> None:
        vectors = self.model.wv
        vectors.vectors_lockf = (~is_frozen).astype(np.float32)
        if self.ngram_counts:
            vectors.vectors_vocab_lockf = vectors.vectors_lockf
            vectors.vectors_ngrams_lockf = (~self.ngram_counts.find_used_ngrams(is_frozen)).astype(np.float32)
        self.model.random = np.random.RandomState([self.settings.seed, epoch])
        self.model.train(
            _SentenceIterable(self.corpus, progress),
            total_words=int(self.corpus.counts.sum()),
            epochs=1,
            start_alpha=self.settings.get_alpha(epoch),
            end_alpha=self.settings.get_alpha(epoch + 1),
        )


class _SentenceIterable:
    """Each sentence's in-vocabulary words. A long one is split, because gensim truncates it at MAX_WORDS_IN_BATCH."""

    def __init__(self, corpus: Corpus, progress: Progress) -> None:
        self.text, self.progress = corpus.split("train"), progress
        self.words = np.array(corpus.words, object)

    def __iter__(self) -> Iterator[list[str]]:
        for first_sentence in range(0, len(self.text), SENTENCES_PER_CHUNK):
            offsets = self.text.offsets[first_sentence : first_sentence + SENTENCES_PER_CHUNK + 1]
            tokens = self.text.tokens[offsets[0] : offsets[-1]]
            known_positions = np.flatnonzero(tokens < len(self.words))
            words = self.words[tokens[known_positions]].tolist()
            for start, end in pairwise(known_positions.searchsorted(offsets - offsets[0]).tolist()):
                for chunk_start in range(start, end, MAX_WORDS_IN_BATCH):
                    yield words[chunk_start : min(chunk_start + MAX_WORDS_IN_BATCH, end)]
            self.progress.advance(len(tokens))
