"""Search a long text for rare characters with a lookup table, four times as fast as a regex does."""

import re
from collections.abc import Callable, Iterator
from functools import cache, cached_property, partial
from itertools import compress, repeat
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import numpy as np

MIN_VECTORIZED_CHARACTERS = 100_000  # A shorter text is not worth importing NumPy and building a table.
_BMP_SIZE = 0x10000
_MAX_SEARCHED_CHARACTERS = 4
_DIGIT_PAIR, _DIGIT_FLAG = re.compile("[0-9]{2}"), 2
_CHUNK_CHARACTERS = 2**14  # A lookup needs 12 temporary bytes per character. Large arrays would cause page faults.


class CharacterScanner:
    """Searches for `character_class + lookaround`, where `character_class` matches one character in any context."""

    def __init__(self, compile_pattern: Callable[[str], Any], character_class: str, lookaround: str = "") -> None:
        self._compile_pattern, self._character_class = compile_pattern, character_class
        self._lookaround = lookaround

    def create_searcher(self, text: str) -> Callable[[int], re.Match[str] | None]:
        """Return a function that finds the first match in `text` at or after a position."""
        if len(text) < MIN_VECTORIZED_CHARACTERS:
            return partial(self._pattern.search, text)
        is_candidate = _map_to_bytes(self._candidate_table, text)

        def search(position: int) -> re.Match[str] | None:
            while (position := is_candidate.find(True, position)) >= 0:
                if match := self._pattern.match(text, position):
                    return match
                position += 1
            return None

        return search

    def find_positions(self, text: str) -> Iterator[int]:
        """Yield the position of every match, except an ASCII digit that follows another."""
        if len(text) < MIN_VECTORIZED_CHARACTERS:
            positions = map(re.Match.start, self._pattern.finditer(text))
            return (position for position in positions if not (position and _DIGIT_PAIR.match(text, position - 1)))
        if self._has_no_ascii_candidate(text):
            return iter(())
        import numpy as np

        flags = np.frombuffer(_map_to_bytes(self._digit_flag_table, text), np.uint8)
        candidates = np.flatnonzero(flags != 0)
        follows_digit = (flags[candidates] == _DIGIT_FLAG) & (flags[candidates - 1] == _DIGIT_FLAG) & (candidates > 0)
        starts = candidates[~follows_digit].tolist()
        return compress(starts, map(self._pattern.match, repeat(text), starts))

    def _has_no_ascii_candidate(self, text: str) -> bool:
        """Test ASCII text for a class of a few characters. `in` is much faster than a table lookup."""
        characters = list(map(chr, self._candidate_table[:128].nonzero()[0]))
        return (
            text.isascii()
            and len(characters) <= _MAX_SEARCHED_CHARACTERS
            and not any(map(text.__contains__, characters))
        )

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        return self._compile_pattern(self._character_class + self._lookaround)

    @property
    def _candidate_table(self) -> np.ndarray:
        return _build_candidate_table(self._compile_pattern, self._character_class)

    @cached_property
    def _digit_flag_table(self) -> np.ndarray:
        table = self._candidate_table.astype("u1")
        table[ord("0") : ord("9") + 1] *= _DIGIT_FLAG
        return table


def convert_matching_lines(
    text: str, search: Callable[[int], re.Match[str] | None], convert_line: Callable[[str], str]
) -> str:
    """Convert each line that has a match. `search` finds the first match in `text` at or after a position."""
    segments, position = list[str](), 0
    while match := search(position):
        start = text.rfind("\n", 0, match.start()) + 1
        end = text.find("\n", start) + 1 or len(text)
        segments += (text[position:start], convert_line(text[start:end]))
        position = end
    return "".join([*segments, text[position:]])


@cache
def _build_candidate_table(compile_pattern: Callable[[str], Any], character_class: str) -> np.ndarray:
    """Whether each code point may match. The last entry covers all beyond the Basic Multilingual Plane."""
    import numpy as np

    table = np.zeros(_BMP_SIZE + 1, bool)
    matches = compile_pattern(character_class).finditer("".join(map(chr, range(_BMP_SIZE))))
    table[[match.start() for match in matches] + [_BMP_SIZE]] = True
    return table


def _map_to_bytes(table: np.ndarray, text: str) -> bytes:
    """Return one byte of `table` per character."""
    return text.encode().translate(table[:256].tobytes()) if text.isascii() else b"".join(map_code_points(table, text))


def map_code_points(table: np.ndarray, text: str) -> Iterator[bytes]:
    """Yield `table[code_point]` for each character, in chunks. A code point beyond `table` gets its last entry."""
    import numpy as np

    for start in range(0, len(text), _CHUNK_CHARACTERS):
        utf32 = text[start : start + _CHUNK_CHARACTERS].encode("utf-32-le", "surrogatepass")
        yield table.take(np.frombuffer(utf32, "<u4"), mode="clip").tobytes()
