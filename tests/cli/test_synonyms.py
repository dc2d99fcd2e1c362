import os
import subprocess
from itertools import batched
from pathlib import Path

import numpy as np
import pytest

from lexmill.io.files import write_json
from lexmill.vectors.synonyms import NEIGHBOR_COUNT, find_synonym_pairs
from lexmill.vectors.table import WordTable

LUCENE_JARS = sorted(Path("/usr/share/java").glob("lucene-*-8*.jar"))
SPECIAL_WORDS = ["a,b", "c=>d", "#tag", "back\\slash\\", "=cmd", "@all", "c++", "母亲", "e;f", 'say"so', "x=", ">y"]


def write_pairs(project, words):
    """Write vectors in which only the first and second word, the third and fourth, and so on, are similar."""
    vectors = np.repeat(np.eye(len(words) // 2, dtype=np.float32), 2, axis=0)
    np.save(project.directory / "old.npy", vectors)
    write_json(project.directory / "old.vocab.json", words)


def export_synonyms(project, *options, model="old.npy"):
    result = project.invoke("export", model, "synonyms.txt", "--format", "synonyms", "--force", *options)
    assert result.exit_code == 0, result.exception
    return (project.directory / "synonyms.txt").read_text("utf-8").splitlines()[1:]


@pytest.mark.parametrize("seed", range(3))
def test_pairs_equal_a_brute_force_search_for_mutual_neighbors(seed):
    rng = np.random.default_rng(seed)
    table = WordTable([f"w{row}" for row in range(80)], rng.integers(1, 40, 80), rng.normal(size=(80, 4)).astype("f4"))
    rows = np.flatnonzero(table.counts >= 10)
    unit = table.vectors / np.linalg.norm(table.vectors, axis=1, keepdims=True)
    nearest = {row: sorted(rows, key=lambda other: -unit[row] @ unit[other])[1 : NEIGHBOR_COUNT + 1] for row in rows}
    pairs = [(a, b) for a in rows for b in nearest[a] if a < b and a in nearest[b] and unit[a] @ unit[b] >= 0.8]
    expected = [(f"w{a}", f"w{b}") for a, b in sorted(pairs, key=lambda pair: -unit[pair[0]] @ unit[pair[1]])]
    assert len(expected) > 20
    assert find_synonym_pairs(table, 0.8, 10) == expected


@pytest.mark.skipif(not (LUCENE_JARS or os.environ.get("CI")), reason="needs Debian's liblucene8-java and a JDK")
def test_lucene_reads_words_with_any_characters(project):
    write_pairs(project, [*SPECIAL_WORDS, "?", "!", "line\nbreak", "<email>", "1999", "2000"])
    export_synonyms(project)
    command = ["java", "-cp", ":".join(map(str, LUCENE_JARS)), Path(__file__).with_name("PrintSynonyms.java")]
    output = subprocess.check_output([*command, project.directory / "synonyms.txt"], encoding="utf-8")
    expected = {f"{a}\t{b}" for pair in batched(SPECIAL_WORDS, 2, strict=True) for a, b in (pair, pair[::-1])}
    assert set(output.splitlines()) == expected


def test_any_exported_line_rejects_its_own_pair(project):
    write_pairs(project, SPECIAL_WORDS)
    lines = export_synonyms(project)
    assert len(lines) == 6
    for line in lines:
        (project.directory / "rejected.txt").write_text(line, "utf-8")
        assert export_synonyms(project, "--reject", "rejected.txt") == [other for other in lines if other != line]


@pytest.mark.parametrize(
    "content",
    ["hot, cold", "COLD,Hot\r\n\r\n", "\ufeffword\tother\nhot\tcold", "hot;cold;", "# no\nhot cold", '"hot","cold"',
     "hot => cold", "warm, cold, hot", "hot", "hot，cold", "hot, cold\nbig, absent"],
)  # fmt: skip
def test_reject_file_is_read_as_users_save_it(project, content):
    write_pairs(project, ["hot", "cold", "big", "large"])
    (project.directory / "rejected.txt").write_text(content, "utf-8")
    assert export_synonyms(project, "--reject", "rejected.txt") == ["big, large"]


def test_dictionary_entry_is_written_as_the_search_engine_sees_it(project):
    (project.directory / "terms.txt").write_text("t0w0 t0w1\n")
    contexts = [f"t0w{index} t0w{other}" for index in range(2, 12) for other in range(2, 12)]
    project.write("b.txt", [f"{term} {context}" for term in ("t0w0 t0w1", "t0twin") for context in contexts])
    project.configure(tokenizer={"user_dicts": ["terms.txt"]})
    assert project.run().succeeded
    lines = export_synonyms(project, model=project.latest / "skipgram")
    assert any("t0w0 t0w1" in line for line in lines)
    assert all(line[:2] == line.split(", ")[1][:2] for line in lines)
    assert export_synonyms(project, "--min-count", 10_000, model=project.latest / "skipgram") == []


def test_synonym_options_are_refused_for_other_formats(project):
    write_pairs(project, ["hot", "cold"])
    assert "add --format synonyms" in str(project.invoke("export", "old.npy", "out.txt", "--min-count", 3).exception)
