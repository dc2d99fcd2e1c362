"""Sixty nights of growth with no labelled dataset, then five kinds of damage, each sudden and gradual.

python -m bench.sixty_nights {en,zh} [--english TEXT] [--nights 60]

The corpus grows from 150,000 to 300,000 tokens, with default CBOW and 5-gram models and default gates. A held healthy
night is promoted. Each damage starts from the last night, while growth goes on. On clean text that is not in the
corpus, the table compares the release in use at the first hold with the last healthy one.
"""

import codecs
import contextlib
import io
import random
import shutil
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import lexmill
from bench.common import create_parser, print_row, print_table_header
from bench.large_texts import open_text, read_chinese_documents
from lexmill.config.tokenizer import TokenizerSettings
from lexmill.evaluation.text_scoring import compute_expected_ndcg
from lexmill.text.tokenizer import Tokenizer
from tests.project import Project

INITIAL_TOKENS, NIGHTLY_TOKENS, CLEAN_TOKENS = 150_000, 2_500, 50_000
SUDDEN_FRACTION, GRADUAL_STEP, MAX_GRADUAL_NIGHTS = 0.4, 0.04, 15
SPAM_WORDS = {
    "en": "buy cheap pills now click here free bonus casino winner offer best price today only visit our site",
    "zh": "加微信 免费 领取 优惠 代开 发票 贷款 点击 链接 中奖 兼职 日结 高薪 返利 包邮 秒杀",
}


def make_models(damage: float = 0) -> list[dict]:
    cbow, kn5 = {"name": "cbow", "kind": "cbow"}, {"name": "kn5", "kind": "kneser_ney"}
    return [cbow | {"epochs": max(round(36 * 1e-4**damage), 1)} if damage else cbow, kn5]


def run_quietly(project: Project) -> str:
    """Return the run's state."""
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        project.run()
    assert project.status["state"] != "failed", project.status
    return project.status["state"]


class Simulation:
    def __init__(self, language: str, documents: Iterable[str]) -> None:
        self.language, self.documents, self.rng = language, iter(documents), random.Random(0)
        self.tokenizer = Tokenizer.create(TokenizerSettings(), language)
        self.clean_texts = self.read_next_documents(CLEAN_TOKENS)

    def read_next_documents(self, token_count: int) -> list[str]:
        documents = []
        while token_count > 0:
            documents.append(next(self.documents))
            token_count -= len(self.tokenizer.tokenize(documents[-1]))
        return documents

    def run_night(self, project: Project, lines: list[str], models: list[dict]) -> bool:
        project.write("a.txt", lines)
        project.configure(models, language=self.language, min_count=5)
        return run_quietly(project) == "held"

    def measure_latest(self, project: Project) -> tuple[float, float]:
        """Return bits per character and retrieval nDCG on the clean text."""
        release = lexmill.load(project.latest)
        bits = release.language_model("kn5").compute_bits_per_character(self.clean_texts)
        halves = [(text[: len(text) // 2], text[len(text) // 2 :]) for text in self.clean_texts]
        ndcg = compute_expected_ndcg(*map(release.vectors("cbow").embed, zip(*halves, strict=True)))
        return float(np.average(bits, weights=list(map(len, self.clean_texts)))), float(ndcg.mean())

    def list_damages(self) -> dict[str, Callable[[list[str]], list[str]] | None]:
        """Each function replaces some of the lines. Spam adds twice their length."""
        return {
            "lost text": lambda lines: [],
            "spam": lambda lines: [*lines, *(self.make_spam(line, seed) for seed in "ab" for line in lines)],
            "wrong encoding": lambda lines: list(map(self.make_mojibake, lines)),
            "shuffled words": self.shuffle_words,
            "fewer epochs": None,
        }

    def make_spam(self, line: str, seed: str) -> str:
        return " ".join(
            random.Random(seed + line).choices(SPAM_WORDS[self.language].split(), k=len(self.tokenizer.tokenize(line)))
        )

    def make_mojibake(self, line: str) -> str:
        """ASCII survives every common wrong encoding, so English gets ROT13."""
        return codecs.encode(line, "rot13") if self.language == "en" else line.encode().decode("gb18030", "ignore")

    def shuffle_words(self, lines: list[str]) -> list[str]:
        documents = self.tokenizer.tokenize_many(lines)
        words = list(chain.from_iterable(documents))
        self.rng.shuffle(words)
        shuffled = iter(words)
        return [" ".join(islice(shuffled, len(document))) for document in documents]


def measure_damage(simulation: Simulation, healthy: Project, lines: list[str]) -> None:
    growth = [simulation.read_next_documents(NIGHTLY_TOKENS) for _ in range(MAX_GRADUAL_NIGHTS)]
    healthy_bits, healthy_ndcg = simulation.measure_latest(healthy)
    print_table_header("Damage", "Held at", "By", "Bits per character in use", "nDCG@10 in use")
    for label, damage in simulation.list_damages().items():
        for step in (SUDDEN_FRACTION, GRADUAL_STEP):
            project = Project(healthy.directory.with_name("damaged"))
            shutil.copytree(healthy.directory / "releases", project.directory / "releases", symlinks=True)
            hold_description = "never"
            for night in range(1, 2 if step == SUDDEN_FRACTION else MAX_GRADUAL_NIGHTS + 1):
                count, new_lines = round(night * step * len(lines)), list(chain(*growth[:night]))
                text = [*damage(lines[:count]), *lines[count:]] if damage else lines
                if simulation.run_night(project, text + new_lines, make_models(0 if damage else night * step)):
                    hold_description = f"night {night}, {night * step:.0%}"
                    break
            gates = sorted({gate["name"] for gate in project.newest_manifest["gates"] if gate["status"] == "failed"})
            bits, ndcg = simulation.measure_latest(project)
            name = f"{label}, {'sudden' if step == SUDDEN_FRACTION else 'gradual'}"
            print_row(
                name,
                hold_description,
                ", ".join(gates),
                f"{bits / healthy_bits - 1:+.1%}",
                f"{ndcg - healthy_ndcg:+.3f}",
            )
            shutil.rmtree(project.directory)


def read_documents(language: str, english_path: Path) -> Iterator[str]:
    if language == "zh":
        documents = read_chinese_documents()
        random.Random(1).shuffle(documents)
        yield from documents
    else:
        with open_text(english_path) as file:
            yield from map(str.strip, file)


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("language", choices=["en", "zh"])
    parser.add_argument("--english", type=Path, help="text, plain or .xz")
    parser.add_argument("--nights", type=int, default=60)
    arguments = parser.parse_args()
    simulation = Simulation(arguments.language, read_documents(arguments.language, arguments.english))
    with TemporaryDirectory() as directory:
        project, held_nights = Project(Path(directory, "healthy")), []
        lines = simulation.read_next_documents(INITIAL_TOKENS)
        for night in range(1, arguments.nights + 1):
            lines += simulation.read_next_documents(NIGHTLY_TOKENS)
            if simulation.run_night(project, lines, make_models()):
                held_nights.append((night, project.corpus_status["reasons"]))
                project.invoke("promote", "releases/news")
        print(
            f"\n{arguments.language}: {len(held_nights)} of {arguments.nights} healthy nights held {held_nights or ''}"
        )
        measure_damage(simulation, project, lines)


if __name__ == "__main__":
    main()
