import random
import re
import shlex
from collections import Counter

import pytest
import yaml

from lexmill.errors import LexmillError
from lexmill.sources.metadata_guard import MetadataGuard
from lexmill.sources.reading import read_blocks
from tests.project import Project
from tests.sources.helpers import write_source
from tests.sources.test_tables import make_csv
from tests.sources.test_text_formats import CHINESE, ENGLISH

RNG = random.Random(0)
MESSAGES = [" ".join(RNG.choices(re.findall(r"[a-z]{2,}", ENGLISH[0]), k=RNG.randint(3, 9))) for _ in range(300)]
TITLES = ["".join(RNG.choices(re.findall(r"\w", CHINESE[0]), k=RNG.randint(6, 15))) for _ in range(300)]


def format_lines(template, texts):
    names = ["Orla Quist", "Ben", "王芳"]
    return "".join(
        template.format(text=text, id=6552 + index, label=index % 3, name=names[index % 3], second=10 + index % 50)
        + "\n"
        for index, text in enumerate(texts)
    )


def get_hint_settings(error):
    settings = yaml.safe_load("\n".join(re.findall(r"`(\w+: .*?)`", str(error))))
    assert settings.pop("allow_metadata") is True
    return settings


@pytest.mark.parametrize("texts", [MESSAGES, TITLES], ids=["en", "zh"])
@pytest.mark.parametrize(
    "template",
    [
        "{id}_!_10{label}_!_news_film_!_{text}",
        "{text}\t{label}",
        "{name}\t{text}",
        "{id},{text}",
        "{label} {text}",
        "__label__{label} {text}",
        "[2026-03-04, 2:15:{second} PM] {name}: {text}",
        "3/4/26, 14:{second} - {name}: {text}",
        "[14:{second}] <user{label}> {text}",
        "2026-03-04T14:15:{second}.123Z INFO {text}",
        "2026-03-04 14:15:{second},123 - INFO - {text}",
        "2026-03-04 14:15:{second},{name},{text}",
        "INFO 2026-03-04 14:15:{second} {text}",
        "{name} (2:{second} PM): {text}",
        '{id},"{text}"',
        "Mar  4 14:15:{second} {text}",
        "2026-03-04 14:15:{second} {name}(100{label})\n{text}\n",
        "{name} 2026/3/4 14:15:{second}\n{text}",
        "{name}: {text}",
        "<p>{text}</p>",
    ],
)
def test_metadata_is_refused_and_the_hint_reads_the_text_alone(read, template, texts):
    content = format_lines(template, texts)
    with pytest.raises(LexmillError, match=r"^a\.txt: .*most frequent words") as exc_info:
        read("a.txt", content)
    assert read("a.txt", content, **get_hint_settings(exc_info.value)) == texts
    assert read("a.txt", content, allow_metadata=True) == list(filter(None, content.split("\n")))


@pytest.mark.parametrize(("texts", "split"), [(MESSAGES, str.split), (TITLES, list)], ids=["en", "zh"])
@pytest.mark.parametrize("separator", " \t")
def test_bio_tags_are_refused_and_the_hint_reads_the_sentences(read, texts, split, separator):
    tags = ["B-LOC", "I-LOC", *["O"] * 20]
    rows = ([f"{token}{separator}{tag}\n" for token, tag in zip(split(text), tags, strict=False)] for text in texts)
    content = "\n".join(map("".join, rows))
    with pytest.raises(LexmillError, match="a token and its tag") as exc_info:
        read("a.txt", content)
    assert read("a.txt", content, **get_hint_settings(exc_info.value)) == texts


def test_a_header_names_the_columns_in_the_hint(read):
    content = "id\tbody\n" + format_lines("{id}\t{text}", MESSAGES)
    with pytest.raises(LexmillError) as exc_info:
        read("a.txt", content)
    assert read("a.txt", content, **get_hint_settings(exc_info.value)) == MESSAGES


def test_transcripts_in_cells_and_a_column_of_ids_are_refused(read):
    table = make_csv([("id", "text"), *((index, f"[10:15] Ben: {text}") for index, text in enumerate(MESSAGES))])
    with pytest.raises(LexmillError, match="timestamps") as exc_info:
        read("a.csv", table)
    assert read("a.csv", table, **get_hint_settings(exc_info.value)) == MESSAGES
    with pytest.raises(LexmillError, match=r"only ids.*correct `text_field`"):
        read("a.csv", table, text_field="id")


def test_short_files_are_pooled(tmp_path):
    file, source = write_source(tmp_path, "a.txt", format_lines("[14:{second}] {name}: {text}", MESSAGES[:10]))
    guard = MetadataGuard()
    with pytest.raises(LexmillError, match=r"a\.txt and other short files: its lines have timestamps"):
        [list(read_blocks(file, source, Counter(), guard=guard)) for _ in range(30)]


@pytest.mark.parametrize(
    "template",
    ["{text}, {text}", "{text}\t{text}", "<s> {text} <unk> </s>", "{id} {text}", "Note: {text}", "{text}: so"],
)
def test_prose_is_not_refused(read, template):
    assert len(read("a.txt", format_lines(template, MESSAGES))) == len(MESSAGES)


def test_lines_that_text_pattern_does_not_match_are_counted(read, caplog):
    skip_counts, pattern = Counter(), r"^\[.*?\] .*?: (?P<text>.*)"
    chat = "[2:15 PM] Orla: the kettle: it leaks\n[2:16 PM] Ben left\n"
    assert read("a.txt", chat, skip_counts, text_pattern=pattern) == ["the kettle: it leaks"]
    assert skip_counts == {"no match for text_pattern": 1}
    assert read("b.txt", "prose", text_pattern=pattern) == []
    assert "b.txt: no line matches `text_pattern`" in caplog.text


def test_a_commands_hint_works_as_flags(tmp_path):
    project = Project(tmp_path)
    project.run()
    (tmp_path / "chat.txt").write_text(format_lines("[2:15:{second} PM] {name}: {text}", MESSAGES), "utf-8")
    arguments = ("coverage", str(project.latest / "skipgram"), "chat.txt")
    flags = re.search(r"set (--.*), or set --allow-metadata", project.run_command(*arguments).stderr)[1]
    process = project.run_command(*arguments, *shlex.split(flags))
    assert process.returncode == 0
    assert "meadow" in process.stdout
    assert "orla" not in process.stdout
