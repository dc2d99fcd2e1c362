"""Masking: the fraction of invented details that it finds, the fraction of ordinary tokens that it masks, and its cost.

    python -m bench.masking ENGLISH_TEXT CHINESE_TEXT [--seed 0]

Each text has one document per line. masking_formats.py has the details. A detail is masked if none of its runs of
three or more letters or digits remains, apart from a URL's scheme and host. Real personal data in a text counts as
masked wrongly, so that figure is an upper bound. Times are CPU seconds in one process, without its start-up.
"""

import random
import re
import time
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.common import create_parser, print_row, print_table_header
from bench.masking_formats import generate_held_out_details, generate_tuning_details
from lexmill.config.tokenizer import TokenizerSettings
from lexmill.text.patterns import ENTITY_TYPES_BY_PLACEHOLDER
from lexmill.text.tokenizer import Tokenizer
from tests.corpus.helpers import build_test_corpus
from tests.text import personal_data

type DetailGenerator = Callable[[random.Random], Iterator[tuple[str, str]]]

DETAILS_PER_FORMAT = 20
PUBLIC_TEXT = re.compile(r"<\w+>|[\w+]+://|(?:www\.|shop\.)?acme\.(?:com\.cn|com|io|store)")


def list_leaked_runs(masked_text: str, original_text: str, value: str) -> set[str]:
    def find_runs(text: str) -> set[str]:
        return set(re.findall(r"[a-z0-9]{3,}", PUBLIC_TEXT.sub(" ", unicodedata.normalize("NFKC", text).lower())))

    # Labels, ports, extensions and a vendor's key prefix identify no one.
    value = re.sub(
        r"mailto:|tel:|ssn:|%eth0|\[link]|:(?:8080|2222|443)(?=/|$)|^ya29|转.*| x1\d",
        "",
        unicodedata.normalize("NFKC", value),
    )
    return (find_runs(masked_text) - find_runs(original_text)) & find_runs(value)


def measure_recall(
    tokenizer: Tokenizer, documents: list[str], language: str, generate: DetailGenerator, rng: random.Random
) -> str:
    """Insert each detail, with no label: between English words, or between ideographs without a space."""
    boundary = re.compile(
        r"(?<=[\u4e00-\u9fff])(?=[\u4e00-\u9fff])" if language == "zh" else r"(?<=\w)(?=[ ,.] )|(?= )"
    )
    documents = [document[:300] for document in documents if boundary.search(document[:300])]
    details = list(chain.from_iterable(generate(rng) for _ in range(DETAILS_PER_FORMAT)))
    misses: Counter[str] = Counter()
    for entity_type, value in details:
        document = rng.choice(documents)
        position = rng.choice([match.start() for match in boundary.finditer(document)])
        if language == "zh" and entity_type not in ("url", "secret") and rng.random() < 0.2:
            value = value.translate(personal_data.FULL_WIDTH)
        text = document[:position] + (value if language == "zh" else f" {value}") + document[position:]
        if list_leaked_runs(" ".join(tokenizer.tokenize(text)), document, value):
            misses[f"{entity_type} {re.sub(r'\d', '9', unicodedata.normalize('NFKC', value))}"] += 1
    print(f"{language}, missed: {dict(misses.most_common(12))}")
    return f"{1 - misses.total() / len(details):.2%} of {len(details):,}"


def measure_wrong_masks(documents: list[str], language: str) -> tuple[int, int]:
    """Return the number of tokens that masking removes or adds, whichever is higher, and the number of tokens."""
    masked, unmasked = (
        Counter(chain.from_iterable(Tokenizer.create(settings, language).tokenize_many(documents)))
        for settings in (TokenizerSettings(), TokenizerSettings(mask_pii=False))
    )
    placeholder_count = sum(masked[placeholder] for placeholder in ENTITY_TYPES_BY_PLACEHOLDER)
    return max((unmasked - masked).total(), placeholder_count), unmasked.total()


def measure_slowdown(text: str, language: str, repeat_count: int = 5) -> float:
    """Return the ratio of the time from text to ids with masking to that without."""
    seconds: dict[bool, list[float]] = {True: [], False: []}
    for mask_pii in [True, False] * repeat_count:
        with TemporaryDirectory() as directory:
            start_time = time.process_time()
            build_test_corpus(directory, text, language=language, tokenizer={"mask_pii": mask_pii})
            seconds[mask_pii].append(time.process_time() - start_time)
    return min(seconds[True]) / min(seconds[False])


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("english", type=Path)
    parser.add_argument("chinese", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    rows = []
    for language, path in (("en", arguments.english), ("zh", arguments.chinese)):
        text = path.read_text(encoding="utf-8")
        documents, tokenizer = text.splitlines(), Tokenizer.create(TokenizerSettings(), language)
        recalls = [
            measure_recall(tokenizer, documents, language, generate, random.Random(arguments.seed))
            for generate in (generate_tuning_details, generate_held_out_details)
        ]
        wrong_count, token_count = measure_wrong_masks(documents, language)
        wrong_fraction = f"{wrong_count / token_count:.4%} of {token_count:,}"
        rows.append((language, *recalls, wrong_fraction, measure_slowdown(text, language)))
    print_table_header(
        "Language",
        "Masked, tuning formats",
        "Masked, held-out formats",
        "Tokens masked wrongly",
        "Time with masking / without",
    )
    for row in rows:
        print_row(*row)


if __name__ == "__main__":
    main()
