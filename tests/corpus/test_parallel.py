import subprocess
import sys
from itertools import count

import pytest

from lexmill.config.tokenizer import TokenizerSettings
from lexmill.corpus.encoding import encode_blocks
from lexmill.corpus.pre_tokenize import PREFETCH_BLOCKS, pre_tokenize_block, pre_tokenize_blocks
from lexmill.text.tokenizer import Tokenizer


def test_results_keep_their_order_and_read_ahead_is_bounded():
    tokenizer, numbers = Tokenizer.create(TokenizerSettings(), "en"), count()
    results = encode_blocks(
        (pre_tokenize_block(tokenizer, b"w%d\n" % number) for number in numbers), tokenizer, threads=2
    )
    assert [next(results)[1].split()[-1] for _ in range(3)] == [b"w0", b"w1", b"w2"]
    assert next(numbers) == 3 + 3 * 2  # Each of the three stages reads `threads` blocks ahead.


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_blocks_are_submitted_before_a_result_is_requested():
    tokenizer, numbers = Tokenizer.create(TokenizerSettings(), "zh"), count()
    with pre_tokenize_blocks((b"%d\n" % number for number in numbers), tokenizer, threads=2):
        assert next(numbers) == 2 * PREFETCH_BLOCKS


def test_workers_exit_when_their_parent_is_killed():
    code = """
import os, signal
from lexmill.corpus.parallel import create_process_pool
pool = create_process_pool(2, int)
print(pool.submit(abs, -7).result(), flush=True)
os.kill(os.getpid(), signal.SIGKILL)
"""
    # The workers share the pipe, so it only closes once they have all exited.
    assert subprocess.run([sys.executable, "-c", code], stdout=subprocess.PIPE, timeout=60).stdout == b"7\n"
