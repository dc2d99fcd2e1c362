"""Write the tutorial's sample: the help pages and tickets of Ledgerfern, an invented invoicing service."""

import argparse
import csv
import random
import re
import shutil
import tomllib
from pathlib import Path

SOURCE_DIRECTORY = Path(__file__).parent
MONTHS = ("2026-10", "2026-11", "2026-12")
NIGHT = "2027-01-01"
TICKETS_PER_MONTH = 1000
TICKETS_PER_NIGHT = 60
FIRST_NAMES = (
    "Ada",
    "Ben",
    "Chen",
    "Dara",
    "Emil",
    "Farah",
    "Gus",
    "Hana",
    "Ivo",
    "Jun",
    "Kofi",
    "Lena",
    "Mei",
    "Noor",
)

type Grammar = dict[str, str]


def expand_symbol(symbol: str, grammar: Grammar, rng: random.Random) -> str:
    """Expand a random alternative of `symbol`. A capitalized `symbol` capitalizes the result."""
    alternative = rng.choice(grammar[symbol.lower()].split("|"))
    text = re.sub(r"\{(\w+)\}", lambda match: expand_symbol(match[1], grammar, rng), alternative)
    return text[0].upper() + text[1:] if symbol[0].isupper() else text


def generate_contact(rng: random.Random) -> Grammar:
    """Use the domain and the telephone numbers that are reserved for examples."""
    name = rng.choice(FIRST_NAMES)
    return {
        "name": name,
        "email": f"{name.lower()}{rng.randrange(100)}@example.org",
        "phone": f"(202) 555-01{rng.randrange(100):02}",
    }


def write_tickets(path: Path, dates: list[str], grammars: list[Grammar], rng: random.Random) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["created", "subject", "body"])
        for date in dates:
            grammar = rng.choice(grammars) | generate_contact(rng)
            writer.writerow([date, expand_symbol("subject", grammar, rng), expand_symbol("body", grammar, rng)])


def write_sample(output_directory: Path) -> None:
    phrases = tomllib.loads((SOURCE_DIRECTORY / "tickets.toml").read_text("utf-8"))
    grammars = [phrases["common"] | topic for topic in phrases["topics"].values()]
    new_grammars = [phrases["common"] | topic for topic in phrases["new_topics"].values()]
    rng = random.Random(0)
    shutil.copytree(SOURCE_DIRECTORY / "pages", output_directory / "support/pages")
    for month in MONTHS:
        dates = sorted(f"{month}-{rng.randint(1, 30):02}" for _ in range(TICKETS_PER_MONTH))
        write_tickets(output_directory / f"support/tickets/{month}.csv", dates, grammars, rng)
    night_path = output_directory / f"incoming/{NIGHT}.csv"
    write_tickets(night_path, [NIGHT] * TICKETS_PER_NIGHT, grammars + 2 * new_grammars, rng)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output_directory", type=Path, help="a new or empty directory")
    output_directory = parser.parse_args().output_directory
    if output_directory.is_file() or any(output_directory.glob("*")):
        parser.error(f"{output_directory} exists and is not an empty directory; pass a new one")
    write_sample(output_directory)


if __name__ == "__main__":
    main()
