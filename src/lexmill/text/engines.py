"""Load a private instance of jieba or rjieba, which nothing else in the host program can change."""

import sys
import threading
import warnings
from collections.abc import Callable, Mapping
from functools import cache
from importlib.util import module_from_spec, spec_from_file_location
from itertools import compress
from types import ModuleType

from lexmill.libraries import require_library

type SplitFunction = Callable[[str], list[str]]

_PRIVATE_MODULE_NAME = "_lexmill_jieba"
_IMPORT_LOCK = threading.Lock()
# Not an ideograph, so the engines never match it. Its frequency only adds to the dictionary's total.
_PADDING_WORD = "\ue000"


def create_engine(name: str, frequencies: Mapping[str, int]) -> SplitFunction:
    """Return an engine in whose dictionary `frequencies` are added, or replace those that it has."""
    if name == "rjieba":
        import rjieba

        engine = rjieba.Jieba()
        for word, frequency in frequencies.items():
            engine.add_word(word, frequency, None)
        return engine.cut

    jieba_engine = _import_private_jieba().Tokenizer()
    # Its `initialize` would load any jieba.cache in the temporary directory.
    jieba_engine.FREQ, jieba_engine.total = jieba_engine.gen_pfdict((require_library("jieba") / "dict.txt").open("rb"))
    jieba_engine.initialized = True
    for word, frequency in frequencies.items():
        jieba_engine.total -= jieba_engine.FREQ.get(word, 0)
        jieba_engine.add_word(word, frequency)
    return jieba_engine.lcut


@cache
def load_default_engine(name: str) -> SplitFunction:
    return create_engine(name, {})


def read_default_dictionary() -> tuple[list[str], list[str], list[str]]:
    """Return the columns of jieba's dictionary: words, frequencies and tags."""
    fields = (require_library("jieba") / "dict.txt").read_text(encoding="utf-8").split()
    return fields[::3], fields[1::3], fields[2::3]


def pad_frequencies(frequencies: Mapping[str, int], added_total: int) -> dict[str, int]:
    """Make the dictionary's total grow by `added_total`, as in `jieba.load_userdict`, which never subtracts from it."""
    words, default_frequencies, _ = read_default_dictionary()
    replaced_total = sum(map(int, compress(default_frequencies, map(frequencies.__contains__, words))))
    padding = added_total + replaced_total - sum(frequencies.values())
    return {**frequencies, **({_PADDING_WORD: padding} if padding > 0 else {})}


def _import_private_jieba() -> ModuleType:
    """Import a second copy of the package: `jieba.del_word` and patched patterns change its module globals."""
    # jieba has invalid escape sequences and uses pkg_resources.
    with _IMPORT_LOCK, warnings.catch_warnings(action="ignore"):
        if _PRIVATE_MODULE_NAME not in sys.modules:
            spec = spec_from_file_location(_PRIVATE_MODULE_NAME, require_library("jieba") / "__init__.py")
            assert spec and spec.loader
            sys.modules[_PRIVATE_MODULE_NAME] = module = module_from_spec(spec)
            spec.loader.exec_module(module)
        return sys.modules[_PRIVATE_MODULE_NAME]
