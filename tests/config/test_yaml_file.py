import pytest

from lexmill.config.scalars import PlainScalar
from lexmill.config.yaml_file import read_yaml
from lexmill.errors import LexmillError


@pytest.fixture
def read_text(tmp_path):
    def write_and_read(text):
        (tmp_path / "config.yaml").write_text(text, encoding="utf-8")
        return read_yaml(tmp_path / "config.yaml")

    return write_and_read


@pytest.mark.parametrize(
    ("text", "expected"),
    [("010", 10), ("0o10", 8), ("0x10", 16), ("2e6", 2e6), ("1_000", 1000), ("Off", False), ("~", None), ("", None)],
)
def test_plain_scalar_keeps_its_text_and_value(read_text, text, expected):
    assert read_text(f"a: {text}") == {"a": PlainScalar(text, expected)}


@pytest.mark.parametrize("text", ["1:30", "2024-13-45", "=", "0x_", "9" * 5000], ids=lambda text: text[:10])
def test_other_scalar_is_text(read_text, text):
    assert read_text(f"a: {text}\nb: 'on'") == {"a": text, "b": "on"}


def test_own_keys_override_merged_keys_and_earlier_merges_override_later(read_text):
    content = read_text("- &a {x: a, y: a}\n- &b {<<: *a, y: b, z: b}\n- {z: c, <<: [*a, *b]}")
    assert content[1:] == [{"x": "a", "y": "b", "z": "b"}, {"x": "a", "y": "a", "z": "c"}]


def test_every_duplicate_key_is_reported_once(read_text):
    with pytest.raises(LexmillError) as exc_info:
        read_text("a: &a {x: 1, x: 2}\nb: {<<: *a, y: 1, 'y': 2}")
    assert [(error.line, error.problem) for error in exc_info.value.errors] == [
        (1, "invalid YAML: duplicate key `x`"),
        (2, "invalid YAML: duplicate key `y`"),
    ]


def nest_aliases(template, count):
    return "a0: &a0 {x: y}\n" + "".join(
        f"a{n + 1}: &a{n + 1} {template.replace('@', f'*a{n}')}\n" for n in range(count)
    )


INVALID_DOCUMENTS = {
    "aliases": (nest_aliases("[@, @, @, @, @, @, @, @, @]", 9), "limit of 200,000 values"),
    "merges": (nest_aliases("{<<: [@, @, @, @, @, @, @, @, @]}", 9), "limit of 200,000 values"),
    "long-aliases": (f"a: &a {'x' * 20_000}\nb: [{'*a, ' * 600}]", "10,000,000 characters"),
    "brackets": ("a: " + "[" * 2000, "limit of 32 levels"),
    "alias-chain": (nest_aliases("[@]", 100), "limit of 32 levels"),
    "cycle": ("a: &a [*a, *a]", "limit of 32 levels"),
    "file-size": ("#" * 2_000_001, "limit of 2,000,000 bytes"),
    "tag": ("a: !ENV HOME", "unsupported tag `!ENV`"),
    "mapping-key": ("a: {{name}}", "a key is a list or a mapping"),
    "scalar-merge": ("<<: a", "requires a mapping"),
    "escape": (r'a: "\UFFFFFFFF"', "invalid YAML"),
    "windows-path": (r'a: "C:\Users"', "single-quote"),
    "version": ("%YAML 1.3\n---\na: b", "invalid YAML"),
    "two-documents": ("a: b\n---\nc: d", "another document"),
}


@pytest.mark.parametrize(("text", "message"), INVALID_DOCUMENTS.values(), ids=INVALID_DOCUMENTS)
def test_invalid_document_is_rejected_in_one_line(read_text, text, message):
    with pytest.raises(LexmillError, match=message) as exc_info:
        read_text(text)
    assert "\n" not in str(exc_info.value)
