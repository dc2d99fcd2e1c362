"""Commands read a file of ids as the corpus did."""

import json
import random

import numpy as np
from click.testing import CliRunner

import lexmill
from lexmill.cli.main import run_lexmill
from tests.project import SKIPGRAM, Project


def test_list_of_ids_is_read_as_in_the_corpus(tmp_path):
    models = [SKIPGRAM, {"name": "kn3", "kind": "kneser_ney", "order": 3}]
    project, generator = Project(tmp_path, models, tokenizer="ids"), random.Random(0)
    ids = [7, 8, *(f"SKU {index}" for index in range(10))]
    project.write("a.jsonl", [json.dumps({"text": generator.choices(ids, k=8)}) for _ in range(300)])
    assert project.run().succeeded
    (path := tmp_path / "input.jsonl").write_text('{"text": ["SKU 1", "SKU 2"]}\n{"text": [7, 8]}\n')

    def run_command(command, model, *arguments):
        result = CliRunner().invoke(run_lexmill, [command, str(project.latest / model), *map(str, arguments)])
        assert result.exit_code == 0, result.exception
        return result.stdout

    run_command("embed", "skipgram", path, "--output", tmp_path / "output.npy")
    expected = lexmill.load(project.latest).vectors("skipgram").embed(["SKU␣1 SKU␣2", "7 8"])
    np.testing.assert_array_equal(np.load(tmp_path / "output.npy"), expected)
    (text_path := tmp_path / "input.txt").write_text("SKU␣1 SKU␣2\n7 8\n")
    for arguments in (("coverage", "skipgram"), ("score", "kn3", "--file"), ("tokenize", "", "--file")):
        # `score` prints each text, with a list's items on separate lines.
        assert run_command(*arguments, path).replace("\\n", " ") == run_command(*arguments, text_path)
