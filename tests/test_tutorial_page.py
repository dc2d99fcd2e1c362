"""Run docs/tutorial.md as a reader does: write each file, run each command in a shell, and compare the output."""

import os
import re
import subprocess
from pathlib import Path

import pytest
from selectolax.lexbor import LexborHTMLParser

from tests.project import LEXMILL

ROOT = Path(__file__).parents[1]
PAGE = (ROOT / "docs/tutorial.md").read_text("utf-8")
# The paragraph before a file's block ends with the file's name. Other blocks, such as the installation, are not run.
BLOCK = re.compile(r"(?:`(?P<file_name>[\w.]+)`:\n\n)?```(?P<language>\w+)\n(?P<content>.*?)```", re.DOTALL)
COMMAND = re.compile(r"^\$ (.+)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
FIGURE_TOLERANCE = 0.1  # For a figure that is marked with `~`.


def normalize_output(text):
    """A table has tabs in a pipe and spaces on a terminal."""
    return "".join(" ".join(line.split()) + "\n" for line in text.splitlines())


def is_output_match(expected, actual):
    """In `expected`, a line of `...` matches any lines, another `...` any text on its line, and `~` a close figure."""
    patterns, figures = [], []
    for index, part in enumerate(re.split(r"(?m)(^\.\.\.\n|\.\.\.|~[\d.]+)", normalize_output(expected))):
        if index % 2 == 0:
            patterns.append(re.escape(part))
        elif part.startswith("~"):
            patterns.append(r"([\d.]+)")
            figures.append(float(part[1:]))
        else:
            patterns.append(r"(?:.*\n)*" if part.endswith("\n") else ".+")
    match = re.fullmatch("".join(patterns), normalize_output(actual))
    return bool(match) and list(map(float, match.groups())) == pytest.approx(figures, abs=FIGURE_TOLERANCE)


def run_page(home_directory):
    path = os.pathsep.join([str(Path(LEXMILL).parent), os.environ["PATH"]])
    environment = os.environ | {"HOME": str(home_directory), "PATH": path}
    directory = ROOT
    for block in BLOCK.finditer(PAGE):
        if block["language"] in ("yaml", "text", "python"):
            (directory / block["file_name"]).write_text(block["content"], "utf-8")
        for command, expected in COMMAND.findall(block["content"]):
            if command.startswith("cd ~/"):
                directory = home_directory / command.removeprefix("cd ~/")
                continue
            result = subprocess.run(
                ["sh", "-c", f"exec 2>&1; {command}"], cwd=directory, env=environment, capture_output=True, text=True
            )
            assert is_output_match(expected, result.stdout), f"$ {command}\n{result.stdout}"
            assert result.returncode == (1 if ": held: " in expected else 0), command


def test_the_commands_and_the_report_show_what_the_page_says(tmp_path):
    run_page(tmp_path)

    report = LexborHTMLParser((tmp_path / "tutorial/releases/support/v0001/report.html").read_text("utf-8"))
    first_screen = " ".join(" ".join(node.text().split()) for node in report.css("#answers, #advice"))
    table = PAGE.partition("| Under | It says | That means |\n|---|---|---|\n")[2].partition("\n\n")[0]
    rows = re.findall(r"^\| (.+?) \| (.+?) \|", table, re.MULTILINE)
    assert len(rows) == 7
    for heading, statement in rows:
        assert statement in first_screen.partition(heading)[2], heading

    exported_paths = [path for path in (tmp_path / "search-team").rglob("*") if path.is_file()]
    exported_bytes = b"".join(path.read_bytes().lower() for path in exported_paths)
    assert b"quick_pay" in exported_bytes and b"varga" not in exported_bytes


@pytest.mark.parametrize(
    ("actual", "is_expected_match"),
    [
        ("log\nlog\nv1\t2027\t0.43\nend\n", True),
        ("v1 2027 0.39\nend\n", True),
        ("v1 2027 0.19\nend\n", False),
        ("v2 2027 0.39\nend\n", False),
        ("v1 2027 0.39\nwarning\nend\n", False),
        ("v1 2027 0.39\n", False),
    ],
)
def test_only_marked_output_may_differ(actual, is_expected_match):
    assert is_output_match("...\nv1  ...  ~0.39\nend\n", actual) == is_expected_match
