"""Invent personal data. The checksums follow each standard's own description, not the code under test."""

import string
import uuid

BASE62 = string.ascii_letters + string.digits
FULL_WIDTH = {code_point: code_point + 0xFEE0 for code_point in range(0x21, 0x7F)} | {0x20: 0x3000}


def generate_string(rng, alphabet, length):
    return "".join(rng.choices(alphabet, k=length))


def fill_template(rng, template, characters=None):
    """Replace each # with the next of `characters`, or a digit; each N with a digit from 2 to 8."""
    remaining = iter(characters or generate_string(rng, string.digits, 40))
    return "".join(
        next(remaining) if symbol == "#" else rng.choice("2345678") if symbol == "N" else symbol for symbol in template
    )


def generate_card_number(rng, prefix, length):
    payload = prefix + generate_string(rng, string.digits, length - len(prefix) - 1)
    doubled = "".join(str(int(digit) * (2 - index % 2)) for index, digit in enumerate(reversed(payload)))
    return payload + str(-sum(map(int, doubled)) % 10)


def generate_chinese_id(rng):
    birth_date = f"{rng.randrange(1940, 2020)}{rng.randrange(1, 13):02}{rng.randrange(1, 29):02}"
    payload = f"{rng.choice(['110105', '310104', '440305', '510107', '330106'])}{birth_date}{rng.randrange(1000):03}"
    weights = (7, 9, 10, 5, 8, 4, 2, 1, 6, 3, 7, 9, 10, 5, 8, 4, 2)
    return (
        payload + "10X98765432"[sum(int(digit) * weight for digit, weight in zip(payload, weights, strict=True)) % 11]
    )


def generate_iban(rng, country, account_template):
    account = fill_template(rng, account_template)
    number = "".join(str(ord(symbol) - 55) if symbol.isalpha() else symbol for symbol in f"{account}{country}00")
    return f"{country}{98 - int(number) % 97:02}{account}"


def generate_uuid(rng):
    return str(uuid.UUID(int=rng.getrandbits(128), version=4))


def split_into_groups(text, separator=" "):
    return separator.join(text[start : start + 4] for start in range(0, len(text), 4))
