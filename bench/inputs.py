"""Write the input files of the benchmarks in suite.py, each on first use."""

import csv
import json
import random
import zipfile
from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from itertools import chain
from pathlib import Path

import regex

from bench.large_texts import load_demo_settings, read_chinese_documents, read_source, write_english_text
from bench.text_tasks import read_csv_rows, read_question_pairs
from lexmill.config.source import SourceSettings
from lexmill.sources.download import fetch_source
from lexmill.sources.listing import list_files
from lexmill.sources.reading import read_blocks

WORDFREQ = {"pypi": "wordfreq==3.1.1", "sha256": "4b1c6ecffc6198be3396d5cf871c4423ca71c907c231348d352dd54d62b97473"}
LIBREOFFICE_PROGRAMS = ("sbasic", "scalc", "schart", "sdatabase", "sdraw", "shared", "simpress", "smath", "swriter")
LIBREOFFICE_TEST_ROWS, LIBREOFFICE_TUNING_ROWS = 2500, 2000
MIN_PARAGRAPH_CHARACTERS, MIN_PARAGRAPH_IDEOGRAPHS = 21, 11


class MissingDataError(Exception):
    def __init__(self, name: str) -> None:
        self.name = name


def read_paragraphs(pattern: Path) -> list[str]:
    """Return the distinct paragraphs of the files that match the glob `pattern`."""
    source = SourceSettings(path=str(pattern))
    blocks = (block for file in list_files(source).files for block in read_blocks(file, source, Counter(), False, []))
    lines = (line for block in blocks for line in block.decode().split("\n") if len(line) >= MIN_PARAGRAPH_CHARACTERS)
    return list(dict.fromkeys(" ".join(line.split()) for line in lines))


class Inputs:
    def __init__(self, directory: Path, english_source: Path, data_directory: Path | None) -> None:
        self.directory, self._english_source, self._data_directory = directory, english_source, data_directory

    def get_data_path(self, name: str) -> Path:
        if not self._data_directory or not (self._data_directory / name).exists():
            raise MissingDataError(name)
        return (self._data_directory / name).resolve()

    def write_lines(self, name: str, lines: Iterable[str]) -> Path:
        (path := self.directory / name).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
        return path

    def write_config(self, name: str, corpus: dict, models: list[dict]) -> Path:
        config = {"corpora": [corpus | {"name": name, "evaluation": []}], "models": models}
        return self.write_lines(f"{name}.yaml", [json.dumps(config)])

    @cached_property
    def english(self) -> Path:
        return write_english_text(self.directory / "english.txt", self._english_source, 1)

    @cached_property
    def chinese(self) -> Path:
        return self.write_lines("chinese.txt", read_chinese_documents())

    def write_sample(self, path: Path, megabytes: float) -> Path:
        """Write random lines of `path`, about `megabytes` in all."""
        lines = path.read_text("utf-8").splitlines()
        line_count = min(round(len(lines) * megabytes * 1e6 / path.stat().st_size), len(lines))
        return self.write_lines(f"{path.stem}-{megabytes:g}MB.txt", random.Random(0).sample(lines, line_count))

    def write_ptb_split(self, split: str) -> Path:
        source = next(source for source in load_demo_settings("ptb").sources if source.split == split)
        (path := self.directory / f"ptb.{split}.txt").write_bytes(read_source(source, is_segmented=True))
        return path

    def write_wordfreq_dictionary(self) -> Path:
        with zipfile.ZipFile(fetch_source(SourceSettings(**WORDFREQ)).path) as archive:
            return Path(archive.extract("wordfreq/data/jieba_zh.txt", self.directory))

    def write_texts(self, *names: str) -> Path:
        """Write the distinct texts of labelled datasets, without their labels and questions."""
        texts: list[str] = []
        for path in map(self.get_data_path, names):
            if path.suffix == ".json":
                texts += (paragraph for _, paragraph in read_question_pairs(path))
            else:
                rows = read_csv_rows(path)
                is_similarity = len(rows[0]) == 3
                texts += chain(*(row[:2] for row in rows)) if is_similarity else (row[0] for row in rows[1:])
        return self.write_lines("+".join(Path(name).stem for name in names) + ".txt", dict.fromkeys(texts))

    def write_questions(self, name: str) -> Path:
        pairs = read_question_pairs(self.get_data_path(name))
        return self.write_lines(f"{Path(name).stem}-questions.txt", (question for question, _ in pairs))

    def write_handbook(self, *locales: str) -> Path:
        """Write the Debian handbook's paragraphs in `locales`. A translation's untranslated ones are left out."""
        directory = self.get_data_path("debian-handbook") / "usr/share/doc/debian-handbook/html"
        if not (path := self.directory / f"handbook-{'+'.join(locales)}.txt").exists():
            texts = list(chain(*(read_paragraphs(directory / locale / "*.html") for locale in locales)))
            if "en-US" not in locales:  # A translation also has paragraphs of older English editions.
                english_texts = set(read_paragraphs(directory / "en-US/*.html"))
                texts = [text for text in texts if text not in english_texts and " the " not in text]
            self.write_lines(path.name, texts)
        return path

    @cached_property
    def python_docs(self) -> Path:
        directory = self.get_data_path("python3.11-doc") / "usr/share/doc/python3.11/html"
        sections = (read_paragraphs(directory / section / "*.html") for section in ("tutorial", "howto", "faq"))
        return self.write_lines("python-docs.txt", chain(*sections))

    @cached_property
    def _libreoffice_programs(self) -> dict[str, str]:
        """Map each Chinese help paragraph to the first program that it is about."""
        directory = self.get_data_path("libreoffice-help-zh-cn") / "usr/share/libreoffice/help/zh-CN/text"
        programs: dict[str, str] = {}
        for program in LIBREOFFICE_PROGRAMS:
            for text in read_paragraphs(directory / program / "**/*.html"):
                if len(regex.findall(r"\p{Han}", text)) >= MIN_PARAGRAPH_IDEOGRAPHS:
                    programs.setdefault(text, program)
        return programs

    @cached_property
    def libreoffice_help(self) -> Path:
        return self.write_lines("libreoffice-help.txt", self._libreoffice_programs)

    @cached_property
    def libreoffice_task(self) -> list[Path]:
        """The train and test files. The rows that defaults were tuned on are in neither."""
        rows = list(self._libreoffice_programs.items())
        random.Random(1).shuffle(rows)
        splits = {
            self.directory / "libreoffice-train.csv": rows[LIBREOFFICE_TEST_ROWS + LIBREOFFICE_TUNING_ROWS :],
            self.directory / "libreoffice-test.csv": rows[:LIBREOFFICE_TEST_ROWS],
        }
        for path, split_rows in splits.items():
            with path.open("w", encoding="utf-8", newline="") as file:
                csv.writer(file).writerows([("text", "label"), *split_rows])
        return list(splits)
