"""Replace listed words with the unknown token. A release stores only their salted hashes, since they are names.

Text is compared in units: an ideograph, a run of letters or a run of digits. So an entry matches however jieba would
split it, and never matches a part of an English word.
"""

import hashlib
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache, partial
from itertools import compress, count
from pathlib import Path

from lexmill.errors import LexmillError
from lexmill.text.patterns import MAX_TOKEN_CHARACTERS, PLACEHOLDER_PATTERN, UNKNOWN
from lexmill.text.rules import BlocklistRules
from lexmill.text.word_files import read_word_file

_IDEOGRAPH = "\u2e80-\u2fdf\u3040-\u30fa\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
_UNIT = re.compile(rf"([^\W\d_{_IDEOGRAPH}]+|[{_IDEOGRAPH}]|\d+|{UNKNOWN}|{PLACEHOLDER_PATTERN})")
_IGNORED_SEPARATORS = re.compile(r"[^\S\n]|[-_.'’·・•]")
_POSSESSIVE = (["'", "s"], ["’", "s"])
_ENTRY_HASH_BYTES = 8
_INITIAL_HASH_BYTES = 2  # Enough to skip most units, and too few to identify one.
_MAX_CACHED_UNITS = 2**18


def read_blocklist(path: Path) -> Iterator[str]:
    for line_number, line in read_word_file(path, "blocklist_files"):
        # The errors do not quote the line, which would put a name in a log.
        create_error = partial(LexmillError, file=path, line=line_number)
        if not _UNIT.search(line):
            raise create_error("the entry has no letter or digit", "delete the line")
        if len(line) > MAX_TOKEN_CHARACTERS or re.search(r"[\t,，;；、]", line):
            problem = f"the entry has a tab, a comma, a semicolon or over {MAX_TOKEN_CHARACTERS} characters"
            raise create_error(problem, "write one word or name per line, with no other column")
        yield line


def create_blocklist_rules(entries: Iterable[str]) -> BlocklistRules:
    """`entries` are normalized."""
    entry_parts = [_UNIT.split(entry)[1:-1] for entry in entries]
    rules = create_verbatim_blocklist_rules(map(_create_key, entry_parts))
    initial_keys = {_create_key(parts[:1]) for parts in entry_parts}
    rules["initial_hashes"] = sorted({_hash_key(key, rules["salt"], _INITIAL_HASH_BYTES) for key in initial_keys})
    rules["unit_counts"] = sorted({len(parts[::2]) for parts in entry_parts}, reverse=True)
    return rules


def create_verbatim_blocklist_rules(keys: Iterable[str]) -> BlocklistRules:
    """Each key matches only an equal token. The salt derives from them, so that equal lists give equal releases."""
    keys = sorted(set(keys))
    salt = hashlib.sha256("\n".join(keys).encode()).hexdigest()[:32]
    entry_hashes = sorted(_hash_key(key, salt, _ENTRY_HASH_BYTES) for key in keys)
    return BlocklistRules(salt=salt, entry_hashes=entry_hashes, initial_hashes=[], unit_counts=[])


class Blocklist:
    def __init__(self, rules: BlocklistRules) -> None:
        self._salt, self._unit_counts = rules["salt"], rules["unit_counts"]
        self._entry_hashes, self._initial_hashes = set(rules["entry_hashes"]), set(rules["initial_hashes"])
        self._is_initial: Callable[[str], bool] = lru_cache(_MAX_CACHED_UNITS)(self._has_initial_hash)

    def contains_entry(self, text: str) -> bool:
        if self._unit_counts:
            return self.replace_entries(text) != text
        return _hash_key(text, self._salt, _ENTRY_HASH_BYTES) in self._entry_hashes

    def replace_entries(self, text: str) -> str:
        """Replace the leftmost, longest entries. Units are at the odd indices of `parts`."""
        if not self._unit_counts:
            return text
        parts, end = _UNIT.split(text), 0
        for start in compress(count(1, 2), map(self._is_initial, parts[1::2])):
            if start >= end and (end := self._find_entry_end(parts, start)):
                end += 2 * (parts[end : end + 2] in _POSSESSIVE)
                parts[start:end] = [f" {UNKNOWN} ", *[""] * (end - start - 1)]
        return "".join(parts)

    def _find_entry_end(self, parts: list[str], start: int) -> int:
        """Return the index after the longest entry at `start`, or 0."""
        for unit_count in self._unit_counts:
            if (end := start + 2 * unit_count - 1) < len(parts):
                key_hash = _hash_key(_create_key(parts[start:end]), self._salt, _ENTRY_HASH_BYTES)
                if key_hash in self._entry_hashes:
                    return end
        return 0

    def _has_initial_hash(self, unit: str) -> bool:
        return _hash_key(_create_key([unit]), self._salt, _INITIAL_HASH_BYTES) in self._initial_hashes


def _create_key(parts: list[str]) -> str:
    """`parts` alternates units and separators. `Tess Varga` and `tess_varga` have one key."""
    units, separators = " ".join(parts[::2]), _IGNORED_SEPARATORS.sub("", "".join(parts[1::2]))
    return unicodedata.normalize("NFKC", units + separators).casefold()


def _hash_key(key: str, salt: str, byte_count: int) -> str:
    return hashlib.blake2b((salt + key).encode(errors="replace"), digest_size=byte_count).hexdigest()
