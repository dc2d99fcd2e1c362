"""Compile a map of characters to SentencePiece's `precompiled_charsmap`, which applies all of it in one pass.

The format is a double-array trie over UTF-8 bytes, as in Darts-clone, followed by the NUL-terminated replacements.
"""

import struct
from collections.abc import Mapping

BLOCK_SIZE = 256  # The child of a node at `base` for a byte is the unit at `base ^ byte`.
HAS_LEAF, IS_VALUE, OFFSET_SHIFT = 1 << 8, 1 << 31, 10


def compile_charsmap(replacements: Mapping[str, str]) -> bytes:
    """Each key is one character other than NUL."""
    # Unit 0 is the root. Each inner node has a block of its own. A value unit has no label, so those can share blocks.
    units = [IS_VALUE] * (BLOCK_SIZE * (2 + len(replacements) // BLOCK_SIZE))
    bases, strings = dict[bytes, int](), bytearray()

    def add_node(prefix: bytes, base: int, flags: int) -> None:
        index = get_base(prefix[:-1]) ^ prefix[-1] if prefix else 0
        units[index] = (index ^ base) << OFFSET_SHIFT | flags | (prefix[-1] if prefix else 0)

    def get_base(prefix: bytes) -> int:
        if prefix not in bases:
            bases[prefix] = len(units)
            units.extend([IS_VALUE] * BLOCK_SIZE)
            add_node(prefix, bases[prefix], 0)
        return bases[prefix]

    for value_index, (character, replacement) in enumerate(replacements.items(), BLOCK_SIZE):
        add_node(character.encode(), value_index, HAS_LEAF)
        units[value_index] = IS_VALUE | len(strings)
        strings += replacement.encode() + b"\0"
    return struct.pack(f"<I{len(units)}I", 4 * len(units), *units) + strings
