"""Convert raw texts to a language model's token ids."""

import threading
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np

from lexmill.corpus.shard_files import decode_strings
from lexmill.corpus.store import Sentences
from lexmill.text.patterns import join_documents
from lexmill.text.tokenizer import Text, Tokenizer

if TYPE_CHECKING:
    from lexmill.corpus.encoding import BlockEncoder

MIN_BULK_TEXTS = 200  # For fewer texts, loading the compiled tokenization kernels takes longer than it saves.
MAX_CACHED_WORDS = 1_000_000


class TextEncoder:
    """Thread-safe."""

    def __init__(self, tokenizer: Tokenizer, words: list[str]) -> None:
        self._tokenizer, self._oov_id = tokenizer, len(words)
        self._ids = dict(zip(words, range(len(words)), strict=True))
        self._lock = threading.Lock()
        self._bulk_encoder: BlockEncoder | None = None
        # Indexed by the bulk encoder's word id.
        self._bulk_words, self._model_ids = np.empty(0, object), np.empty(0, np.int32)

    def encode_texts(self, texts: list[Text]) -> tuple[Sentences, np.ndarray, list[str]]:
        """Return the sentences of all `texts`, each text's sentence count, and the OOV tokens in order."""
        raw_texts = [text for text in texts if isinstance(text, str)]
        if len(raw_texts) == len(texts) >= MIN_BULK_TEXTS and not self._tokenizer.phrases:
            return self._encode_in_bulk(raw_texts)
        tokenized = self.tokenize_texts(texts)
        sentences = list(chain.from_iterable(tokenized))
        oov_words = [token for sentence in sentences for token in sentence if token not in self._ids]
        return Sentences.from_lists(map(self._get_ids, sentences)), np.array(list(map(len, tokenized))), oov_words

    def tokenize_texts(self, texts: list[Text]) -> list[list[list[str]]]:
        """Return each text's sentences as tokens. Lone surrogates are dropped, as in `_encode_in_bulk`."""
        valid_texts = [text.encode(errors="ignore").decode() if isinstance(text, str) else text for text in texts]
        return [sentences or [[]] for sentences in self._tokenizer.tokenize_sentences_many(valid_texts, self._ids)]

    def _encode_in_bulk(self, texts: list[str]) -> tuple[Sentences, np.ndarray, list[str]]:
        from lexmill.corpus.encoding import BlockEncoder

        block = join_documents(texts).encode(errors="ignore")
        with self._lock:
            # Restored only on success, so that an interrupt cannot leave the encoder and the id map inconsistent.
            encoder, words, ids, self._bulk_encoder = self._bulk_encoder, self._bulk_words, self._model_ids, None
            if encoder is None or encoder.words.count > MAX_CACHED_WORDS:
                encoder, words, ids = BlockEncoder(self._tokenizer), words[:0], ids[:0]
            batch, encoded_words = encoder.encode(block)
            new_words = decode_strings(encoded_words)
            words = np.append(words, np.array(new_words, object))
            ids = np.append(ids, np.array(self._get_ids(new_words), np.int32))
            self._bulk_words, self._model_ids, self._bulk_encoder = words, ids, encoder
        counts = batch.documents["sentences"]
        lengths = np.insert(batch.lengths, np.cumsum(counts)[counts == 0], 0)
        sentences = Sentences(ids[batch.tokens], np.append(0, np.cumsum(lengths, dtype=np.int64)))
        return sentences, np.maximum(counts, 1), words[batch.tokens[sentences.tokens == self._oov_id]].tolist()

    def _get_ids(self, tokens: list[str]) -> list[int]:
        return [self._ids.get(token, self._oov_id) for token in tokens]
