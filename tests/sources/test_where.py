import json
from collections import Counter

import pyarrow
import pytest

from lexmill.config.source import SourceSettings
from lexmill.config.validation import validate_settings
from lexmill.config.yaml_file import read_yaml
from lexmill.errors import LexmillError
from lexmill.release_format.redaction import redact_settings
from tests.sources.documents import save_to_bytes
from tests.sources.tables import EXTENSIONS, get_reader_settings, serialize_rows

ROWS = [
    {"text": "kept", "status": " Closed ", "stars": 1.0, "public": True},
    {"text": "other status", "status": "open", "stars": 1.0, "public": True},
    {"text": "other number", "status": "closed", "stars": 10.0, "public": True},
    {"text": "private", "status": "closed", "stars": 1.0, "public": False},
    {"text": "no status", "status": None, "stars": 1.0, "public": True},
    {"text": "kept too", "status": "SOLVED", "stars": 1.0, "public": True},
]


@pytest.mark.parametrize("extension", EXTENSIONS)
def test_where_selects_the_same_records_in_every_format(read, extension):
    where, skipped = {"Status": ["closed", "solved"], "stars": 1, "public": True}, Counter()
    content, settings = serialize_rows(extension, ROWS), get_reader_settings(extension)
    assert read(f"a.{extension}", content, skipped, where=where, **settings) == ["kept", "kept too"]
    assert skipped == {"no match for where": 4}


@pytest.mark.parametrize("extension", EXTENSIONS)
def test_a_misspelled_where_field_is_named_with_the_key(read, extension):
    with pytest.raises(LexmillError, match=r"no field 'staus', only .*; use one of them in `where`"):
        read(f"a.{extension}", serialize_rows(extension, ROWS), where={"staus": "x"}, **get_reader_settings(extension))


@pytest.mark.parametrize(
    ("yaml_value", "expected_values"),
    [
        ("1", ["1", "1.0", "+1"]),
        ('"1.00"', ["1", "1.0", "+1"]),
        ("007", ["007"]),
        ("TRUE", ["1", "1.0", "+1", "true", "t"]),
        ("no", ["NO"]),
        ("null", ["", "NULL"]),
        ("[7, 2026-01-05]", ["7", "2026-01-05"]),
    ],
)
def test_yaml_scalars_match_their_spellings(tmp_path, read, yaml_value, expected_values):
    (path := tmp_path / "source.yaml").write_text(f"path: a.csv\nwhere: {{value: {yaml_value}}}")
    where = validate_settings(SourceSettings, read_yaml(path)).where
    values = ["1", "1.0", "+1", "007", "7", "true", "t", "NO", "0", "", "NULL", "2026-01-05"]
    table = "text,value\n" + "".join(f"row {value}.,{value}\n" for value in values)
    assert read("a.csv", table, where=where) == [f"row {value}." for value in expected_values]


def test_where_ignores_width_a_final_period_and_number_formats(read):
    table = "text;status;price\na;ｃｌｏｓｅｄ;2,500.50\nb;closed.;2500,5\nc;closed;２５００.５\nd;closed;2,5005\n"
    assert read("a.csv", table, where={"status": "closed", "price": 2500.5}) == ["a", "b", "c"]


def test_a_sqlite_text_column_may_have_spaces_around_its_name(read):
    content = serialize_rows("db", [{"id": "T1", "text": "body"}])
    assert read("a.db", content, query='select id, text as " Text " from records') == ["body"]


def test_where_follows_nested_fields_and_lists_and_rejected_records_need_no_text(read):
    records = [
        {"type": "join", "meta": {"tags": [7]}},
        {"type": "message", "text": "kept", "meta": {"tags": ["faq", 7]}},
        {"type": "file", "text": {"size": 1}},
        {"type": "message", "text": "no tags"},
    ]
    lines = "\n".join(map(json.dumps, records))
    assert read("a.jsonl", lines, where={"type": "message", "meta.tags": 7}) == ["kept"]


@pytest.mark.parametrize("settings", [{"where": {"a": 1}}, {"date_field": "a", "max_age_days": 1}])
def test_a_format_without_fields_refuses_the_key(read, settings):
    with pytest.raises(LexmillError, match=f"`{next(iter(settings))}` requires records with fields"):
        read("a.txt", "plain text\n", **settings)
    with pytest.raises(LexmillError, match="`format: html` has none"):
        validate_settings(SourceSettings, {"path": "a", "format": "html", **settings})


@pytest.mark.parametrize(
    ("settings", "expected_message"),
    [
        ({"max_age_days": 3}, "`max_age_days` requires `date_field`"),
        ({"date_field": "a"}, "requires `max_age_days` or `min_date`"),
        ({"order_by": "a"}, "requires `group_by`"),
        ({"weight": 2, "split": "test"}, "train only"),
        ({"weight": 0}, "greater than 0"),
        ({"where": {"a": []}}, "no values"),
        ({"where": "status = 'closed'"}, "expected a mapping"),
    ],
)
def test_invalid_selection_settings_name_the_cause(settings, expected_message):
    with pytest.raises(LexmillError, match=expected_message):
        validate_settings(SourceSettings, {"path": "a", **settings})


def test_stored_settings_omit_where():
    source = SourceSettings(path="a", where={"customer": "Tess Varga"})
    assert "Varga" not in json.dumps(redact_settings(source.model_dump(mode="json")))


@pytest.mark.parametrize("megabyte_count", [300, 600])
def test_a_compressed_arrow_batch_is_measured_before_this_process_decompresses_it(read, megabyte_count):
    byte_count = megabyte_count << 20
    offsets = pyarrow.array([0, byte_count], pyarrow.int32()).buffers()[1]
    table = pyarrow.table({"text": pyarrow.StringArray.from_buffers(1, offsets, pyarrow.py_buffer(bytes(byte_count)))})

    def save(file):
        options = pyarrow.ipc.IpcWriteOptions(compression="zstd")
        with pyarrow.ipc.new_stream(file, table.schema, options=options) as writer:
            writer.write_table(table)

    content, pool = save_to_bytes(save), pyarrow.system_memory_pool()
    allocated_bytes = pool.total_bytes_allocated()
    with pytest.raises(LexmillError, match="expands"):
        read("a.arrow", content)
    assert pool.total_bytes_allocated() - allocated_bytes < 1 << 20
