"""Kinds of junk, each made from a good text so that the two have similar lengths."""

import base64
import random
import re
from collections.abc import Callable

import rjieba

SYMBOLS = "!@#$%^&*()_+-=[]{};:,.<>/?|~★☆◆■●※→…—"
SPAM = {"en": ["buy now", "click here to win", "free free money"], "zh": ["加微信", "点击这里领取", "好评返现"]}


def split_words(text: str, language: str) -> list[str]:
    return rjieba.cut(text) if language == "zh" else re.findall(r"\S+\s*", text + " ")


def create_generators(language: str, foreign_texts: list[str], seed: int) -> dict[str, Callable[[str], str]]:
    rng = random.Random(seed)

    def shuffle(items: list[str]) -> str:
        return "".join(rng.sample(items, len(items)))

    def decode_wrongly(text: str) -> str:
        pairs = [("utf-16-le", "cp1252"), ("utf-8", "utf-16-be"), ("cp037", "latin-1")]  # ASCII survives other pairs.
        if language == "zh":
            pairs = [("utf-8", "cp1252"), ("utf-8", "gbk"), ("gb18030", "latin-1"), ("gb18030", "big5")]
        encoding, wrong_encoding = rng.choice(pairs)
        return text.encode(encoding, "ignore").decode(wrong_encoding, "ignore")

    def repeat_phrase(text: str) -> str:
        words = split_words(text, language)
        start = rng.randrange(len(words))
        phrase = rng.choice(["".join(words[start : start + rng.randint(2, 12)]), rng.choice(SPAM[language]) + " "])
        return phrase * max(len(text) // len(phrase), 4)

    return {
        "Shuffled words": lambda text: shuffle(split_words(text, language)),
        "Shuffled characters": lambda text: shuffle(list(text)),
        "Mojibake": decode_wrongly,
        "Another language": lambda text: rng.choice(foreign_texts),
        "Base64": lambda text: base64.b64encode(text.encode()).decode(),
        "Symbols": lambda text: "".join(rng.choices([*SYMBOLS, " ", " ", *text[:6]], k=len(text))),
        "Spam": repeat_phrase,
    }
