"""Checks on a matched value that a regular expression cannot make. Stored rules name them, so none may change."""

import ipaddress
import re
from collections.abc import Callable
from itertools import pairwise, starmap

MIN_UNUSUAL_PAIR_FRACTION = 0.5  # About 0.75 in random text, and 0.2 in a camel-case identifier.
_ALPHANUMERIC_RUN = re.compile(r"[A-Za-z0-9]+")
_BIRTH_DATE = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])")
_CLASS_CHANGE = re.compile(r"(?=[a-z][A-Z0-9]|[A-Z][0-9]|[0-9][A-Za-z])")
_COMMON_SUCCESSORS = {  # The letters that often follow each letter in English.
    **{"a": "bcdgiklmnprstuvy", "b": "aeiloruy", "c": "acehiklortu", "d": "adeiorsu", "e": "acdefglmnpqrstvwxy"},
    **{"f": "aefiloru", "g": "aehilnoru", "h": "aeiotu", "i": "abcdefglmnoprstvz", "j": "eo", "k": "eis"},
    **{"l": "adeilostuy", "m": "abeimopu", "n": "acdefginostuv", "o": "bcdfgilmnoprstuvw", "p": "aehiloprtu"},
    **{"q": "u", "r": "acdegimnorstuy", "s": "acehiopstuy", "t": "aehiorstuy", "u": "abcelmnprst", "v": "aei"},
    **{"w": "aehio", "x": "pt", "y": "nps", "z": "e"},
}


def has_luhn_checksum(value: str) -> bool:
    digits = [int(character) for character in reversed(value) if character.isdigit()]
    return (sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])) % 10 == 0


def is_chinese_id(value: str) -> bool:
    """Check the birth date, and the checksum by ISO 7064 MOD 11-2, in which X is 10."""
    number = "".join(filter(str.isalnum, value))
    digits = [10 if character in "Xx" else int(character) for character in reversed(number)]
    return (
        bool(_BIRTH_DATE.fullmatch(number[6:14]))
        and sum(digit << index for index, digit in enumerate(digits)) % 11 == 1
    )


def has_iban_checksum(value: str) -> bool:
    """ISO 7064 MOD 97-10, with the first four characters moved to the end."""
    numbers = [str(int(character, 36)) for character in value if character.isalnum()]
    return len(numbers) >= 15 and int("".join(numbers[4:] + numbers[:4])) % 97 == 1


def is_ipv6_address(value: str) -> bool:
    try:
        ipaddress.IPv6Address(value)
    except ValueError:
        return False
    return True


def is_random_string(value: str) -> bool:
    """Whether `value`, or its longest run of letters and digits, is unlike an identifier or a product number."""
    runs = _ALPHANUMERIC_RUN.findall(value)
    return bool(runs) and (_is_random([max(runs, key=len)], 16, 2) or _is_random(runs, 20, 5))


def _is_random(runs: list[str], min_length: int, min_class_changes: int) -> bool:
    text = "".join(runs)
    if len(text) < min_length or sum(map(str.isalpha, text)) < 4:
        return False
    if len(_CLASS_CHANGE.findall(" ".join(runs))) < min_class_changes:
        return False
    pairs = [(first, second) for run in runs for first, second in pairwise(run) if not (first + second).isdigit()]
    return sum(starmap(_is_unusual_pair, pairs)) >= MIN_UNUSUAL_PAIR_FRACTION * len(pairs)


def _is_unusual_pair(first: str, second: str) -> bool:
    return (first.islower() and second.isupper()) or second.lower() not in _COMMON_SUCCESSORS.get(first.lower(), "")


VALIDATORS: dict[str, Callable[[str], bool]] = {
    "luhn": has_luhn_checksum,
    "chinese_id": is_chinese_id,
    "iban": has_iban_checksum,
    "ipv6": is_ipv6_address,
    "random": is_random_string,
}
