"""A regex for a set of strings that tests each character once. A flat alternation tries its branches one by one."""

import re
from collections.abc import Callable, Iterable
from itertools import groupby
from operator import itemgetter


def create_trie_pattern(
    strings: Iterable[str],
    format_character: Callable[[str, str], str] = lambda character, _: re.escape(character),
    previous_character: str = "",
) -> str:
    """Return a pattern for the longest of `strings`. `format_character` takes a character and the one before it."""
    suffixes = sorted(set(strings))
    branches = [
        format_character(initial, previous_character)
        + create_trie_pattern((suffix[1:] for suffix in group), format_character, initial)
        for initial, group in groupby(filter(None, suffixes), itemgetter(0))
    ]
    if "" in suffixes:
        branches.append("")
    return branches[0] if len(branches) == 1 else f"(?:{'|'.join(branches)})"
