"""Split blocks of text into pre-tokens. This does not import Numba, so workers can run while Numba loads."""

from collections.abc import Iterable, Iterator
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager
from functools import partial
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from lexmill.corpus.parallel import create_process_pool
from lexmill.errors import LexmillError
from lexmill.sources.delimiters import LINE_CONTINUES
from lexmill.text.tokenizer import Tokenizer

PREFETCH_BLOCKS = 6  # Per worker: about as many as it pre-tokenizes while Numba loads.
FUNCTION_BLOCK_BYTES = 2**16  # A function can be slow enough for a small corpus to need every core.
_worker_tokenizer: Tokenizer


class PreTokenizedBlock(NamedTuple):
    pre_tokens: bytes  # Space-terminated.
    is_continued: np.ndarray  # Per document: whether it is a segment of a long line, other than the last.


def pre_tokenize_block(tokenizer: Tokenizer, block: bytes) -> PreTokenizedBlock:
    data = np.frombuffer(block, np.uint8)
    is_continued = data[np.flatnonzero(data == ord("\n")) - 1] == ord(LINE_CONTINUES)
    return PreTokenizedBlock(tokenizer.pre_tokenize_bytes(block), is_continued)


@contextmanager
def pre_tokenize_blocks(
    blocks: Iterator[bytes], tokenizer: Tokenizer, threads: int
) -> Iterator[Iterable[PreTokenizedBlock]]:
    """Run jieba or the user's function in processes, which start on entry: threads would wait for the GIL."""
    if is_function := tokenizer.kind == "function":
        blocks = chain.from_iterable(map(_split_block, blocks))
    first_blocks = list(islice(blocks, threads))
    worker_count, blocks = len(first_blocks), chain(first_blocks, blocks)
    if not is_function and (tokenizer.kind != "jieba" or worker_count < 2):
        yield map(partial(pre_tokenize_block, tokenizer), blocks)
        return
    if not is_function:  # A function is imported after the fork, since it may own threads or a connection.
        tokenizer.tokenize("词")  # Loads the dictionaries, so that forked workers share one copy.
    worker_count = max(worker_count, 1)
    with create_process_pool(worker_count, partial(_set_worker_tokenizer, tokenizer)) as pool:
        try:
            yield pool.map(_pre_tokenize_in_worker, blocks, buffersize=PREFETCH_BLOCKS * worker_count)
        except BrokenExecutor as error:
            problem = f"a process that ran {tokenizer.settings.get('function', 'jieba')} crashed or was killed"
            raise LexmillError(problem, "if memory ran out, use fewer --cores") from error


def _split_block(block: bytes) -> Iterator[bytes]:
    start = 0
    while start < len(block):
        end = block.find(b"\n", start + FUNCTION_BLOCK_BYTES) + 1 or len(block)
        yield block[start:end]
        start = end


def _set_worker_tokenizer(tokenizer: Tokenizer) -> None:
    global _worker_tokenizer
    _worker_tokenizer = tokenizer


def _pre_tokenize_in_worker(block: bytes) -> PreTokenizedBlock:
    return pre_tokenize_block(_worker_tokenizer, block)
