"""Export a Kneser-Ney model as ARPA text, which KenLM, SRILM and most decoders read.

ARPA lists interpolated probabilities, and the trie stores discounted ones. Interpolation needs the probability of the
suffix (the n-gram without its first word), so each order writes its suffixes and probabilities to disk for the next.
"""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

import numpy as np

from lexmill.io.files import write_atomically
from lexmill.models.kneser_ney import trie
from lexmill.models.kneser_ney.arpa_lines import LineFormatter
from lexmill.models.kneser_ney.model import KneserNey
from lexmill.progress import Progress, log
from lexmill.release_format.manifest import describe_origin, is_release
from lexmill.system import get_cpu_count
from lexmill.vectors.export_formats import format_origin_comment

BLOCK_NGRAMS = 1 << 15
MAX_THREADS = 8
KENLM_UNKNOWN_ALIAS = "<UNK>"  # KenLM reserves no other spelling: <Unk>, <S> and </S> are words.
LOG_ZERO = -99.0  # ARPA's value for log10(0).

type _Interpolation = tuple[np.ndarray, np.ndarray]  # By n-gram: uint32 suffix nodes, and float64 probabilities.


def write_arpa(directory: Path, output_path: Path) -> None:
    model, threads = KneserNey(directory), min(get_cpu_count(), MAX_THREADS)
    origin = describe_origin(directory.parent, directory.name) if is_release(directory.parent) else None
    # `model.end` is </s> as a target and <s> as a context. No word collides with these: the tokenizer drops them.
    formatter = LineFormatter([*_rename_unknown_alias(model.words), "<unk>", "</s>", "<s>"])
    sizes = [len(model.unigrams) + 1, *(len(level.words) for level in model.levels)]
    sizes += [0] * (model.order == 1)  # KenLM rejects a file without a bigram section.
    progress = Progress("writing ARPA", sum(sizes[1:]), "n-grams")
    with write_atomically(output_path) as path, path.open("wb") as file, ThreadPoolExecutor(threads) as pool:
        header = "".join(f"ngram {order}={size}\n" for order, size in enumerate(sizes, 1))
        file.write(f"{format_origin_comment(origin)}\\data\\\n{header}\n\\1-grams:\n".encode())
        file.write(_format_unigrams(model, formatter).data)
        lower_order = np.empty(0, np.uint32), model.unigrams
        for order, size in enumerate(sizes[1:], 2):
            file.write(f"\n\\{order}-grams:\n".encode())
            blocks = (np.arange(start, min(start + BLOCK_NGRAMS, size)) for start in range(0, size, BLOCK_NGRAMS))
            format_block = partial(_format_block, model, formatter, order, lower_order)
            with TemporaryFile(dir=path.parent) as suffix_file, TemporaryFile(dir=path.parent) as probability_file:
                for lines, (suffixes, probabilities) in pool.map(format_block, blocks, buffersize=2 * threads):
                    file.write(lines.data)
                    if order < model.order:
                        suffix_file.write(suffixes.data)
                        probability_file.write(probabilities.data)
                    progress.advance(len(suffixes))
                lower_order = _map_file(suffix_file, np.uint32), _map_file(probability_file, np.float64)
        file.write(b"\n\\end\\\n")


def _rename_unknown_alias(words: list[str]) -> list[str]:
    """KenLM would store this word's n-grams as those of <unk>. Only a tokenizer without `unknown_aliases` keeps it."""
    if KENLM_UNKNOWN_ALIAS not in words:
        return words
    new_name = KENLM_UNKNOWN_ALIAS
    while new_name in words:
        new_name += "_"
    log.warning("KenLM reserves %s, so it is written as %s; do so in KenLM's input too", KENLM_UNKNOWN_ALIAS, new_name)
    return [new_name if word == KENLM_UNKNOWN_ALIAS else word for word in words]


def _format_unigrams(model: KneserNey, formatter: LineFormatter) -> np.ndarray:
    """Format <s> first, with the backoff of `model.end`, and then every id."""
    ids = np.arange(len(model.unigrams))
    log_values = [np.append(LOG_ZERO, np.log10(model.unigrams))]
    if model.levels:
        log_values.append(np.log10(trie.compute_backoffs(model.levels[0], np.r_[model.end, ids[:-1], trie.NO_NODE])))
    return formatter.format_lines(np.append(model.end + 1, ids).astype(np.uint32)[None], np.array(log_values))


def _format_block(
    model: KneserNey, formatter: LineFormatter, order: int, lower_order: _Interpolation, nodes: np.ndarray
) -> tuple[np.ndarray, _Interpolation]:
    """Format consecutive `nodes` of one order, and return what the next order needs of them."""
    level, (lower_suffixes, lower_probabilities) = model.levels[order - 2], lower_order
    contexts, words = trie.find_contexts(level, nodes), level.words.take(nodes).astype(np.uint32)
    suffixes = words if order == 2 else trie.find_nodes(model.levels[order - 3], lower_suffixes[contexts], words)
    discounted = np.diff(level.cumulative_probabilities[nodes[0] : nodes[-1] + 2]) / trie.PROBABILITY_SCALE
    probabilities = discounted + trie.compute_backoffs(level, contexts) * lower_probabilities.take(suffixes)
    backoffs = [trie.compute_backoffs(model.levels[order - 1], nodes)] if order < model.order else []
    ngrams = np.array([*_get_context_words(model, order - 1, contexts), words], np.uint32)
    return formatter.format_lines(ngrams, np.log10([probabilities, *backoffs])), (suffixes, probabilities)


def _get_context_words(model: KneserNey, order: int, nodes: np.ndarray) -> list[np.ndarray]:
    """Return the word ids of context `nodes`, one array per word position, by following parents to the root."""
    if order == 1:
        return [nodes + (nodes == model.end)]  # <s> follows </s> in the formatter's vocabulary.
    level = model.levels[order - 2]
    return [*_get_context_words(model, order - 1, trie.find_contexts(level, nodes)), level.words.take(nodes)]


def _map_file(file: IO[bytes], dtype: type) -> np.ndarray:
    """Memory-map the bytes written to `file`. The mapping stays valid after the file is closed."""
    file.flush()
    return np.asarray(np.memmap(file, dtype, "r")) if file.tell() else np.empty(0, dtype)
