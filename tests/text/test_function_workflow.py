"""A tokenizer function with phrases and stop words, through the installed command."""

from lexmill.config.source import SourceSettings
from lexmill.config.tokenizer import TokenizerSettings
from lexmill.pipeline.resources import estimate_resources
from lexmill.pipeline.step import SourceFile
from lexmill.pipeline.steps.tokenize import Tokenize, TokenizerInput
from tests.project import Project

SETTINGS = {"kind": "function", "function": "our_text:tokenize_text"}


def test_workflow_publishes_a_release_that_commands_use_with_the_function(tmp_path):
    project = Project(tmp_path, tokenizer={**SETTINGS, "phrases": {"threshold": 1}, "stop_word_files": ["private.txt"]})
    project.write("b.txt", [f"item{index} the New York shop{index}" for index in range(20)])
    (tmp_path / "our_text.py").write_text("def tokenize_text(text):\n    return text.split()\n")
    (tmp_path / "private.txt").write_text("the\n")
    (tmp_path / "query.txt").write_text("the New York\n")
    result = project.run_workflow()
    assert result.succeeded, result.output
    assert "private.txt" not in (project.latest / "manifest.json").read_text("utf-8")
    command = ["coverage", project.latest / "skipgram", "query.txt"]
    assert "--tokenizer our_text:tokenize_text" in project.run_command(*command).stderr
    assert "100.0% of 1 tokens" in project.run_command(*command, "--tokenizer", SETTINGS["function"]).stdout


def test_function_gets_every_core_for_a_small_file(tmp_path):
    tokenizer = TokenizerInput(TokenizerSettings(**SETTINGS), "en", {})
    step = Tokenize(tokenizer, SourceSettings(path="."), [SourceFile("", "", tmp_path, "a.txt", 10**6)])
    assert estimate_resources(step, max_threads=8).threads == 8
