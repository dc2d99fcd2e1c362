import pytest

import lexmill
from lexmill.config.tokenizer import TokenizerSettings
from lexmill.errors import LexmillError
from lexmill.text.tokenizer import Tokenizer
from tests.corpus.helpers import build_test_corpus, read_sentences

KINDS = ("jieba", "words", "whitespace")


def write_word_file(path, *lines):
    path.write_text("".join(f"{line}\r\n" for line in lines), encoding="utf-8-sig")
    return [str(path)]


@pytest.fixture
def blocklist_files(tmp_path):
    return write_word_file(tmp_path / "names.txt", "王建国", "", "沈思豪", "Tess Varga", "Ann", "Zoë O'Neil", "email")


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("找王建国吧", "找 <unk> 吧"),
        ("找 王 建國 吧", "找 <unk> 吧"),
        ("請沈思豪", "请 <unk>"),
        ("TESS  VARGA and tess_varga", "<unk> and <unk>"),
        ("Ａnn's annual planner", "<unk> annual planner"),
        ("Zoe\u0308 O’Neil", "<unk>"),
        ("Tess alone", "tess alone"),
        ("ann@example.org", "<email>"),
    ],
)
def test_a_listed_word_becomes_one_unknown_token(tmp_path, blocklist_files, kind, text, expected):
    Tokenizer.create(TokenizerSettings(kind=kind, blocklist_files=blocklist_files), "zh").save(tmp_path)
    assert Tokenizer.load(tmp_path).tokenize(text) == expected.split()


def test_an_entry_does_not_span_documents(blocklist_files):
    tokenizer = Tokenizer.create(TokenizerSettings(blocklist_files=blocklist_files), "en")
    assert tokenizer.tokenize_many(["Tess", "Varga"]) == [["tess"], ["varga"]]


def test_a_stored_tokenizer_has_no_listed_word_and_no_path(tmp_path):
    blocklist_files = write_word_file(tmp_path / "names.txt", "王建国", "Tess Varga", "阿栩")
    entries = ("王建国", "王建国团队 5", "tess varga", "tess@corp.example.com", "云杉机")
    settings = TokenizerSettings(blocklist_files=blocklist_files, user_dicts=write_word_file(tmp_path / "d", *entries))
    base = Tokenizer.create(settings, "zh")
    phrases = [("王", "建国"), ("tess", "varga"), ("call", "<phone>"), ("new", "york")]
    tokenizer = Tokenizer(base.settings, base.dictionary_entries, phrases)
    tokenizer.save(tmp_path)
    content = (tmp_path / "tokenizer.json").read_text(encoding="utf-8").lower()
    assert [word for word in ("建国", "tess", "varga", "阿栩", "names.txt", tmp_path.name) if word in content] == []
    assert (tokenizer.dictionary_entries, list(tokenizer.phrases)) == (["云杉机"], [("new", "york")])


def test_a_corpus_whose_only_collocation_is_a_listed_name_has_no_phrase(tmp_path, blocklist_files):
    text = "".join(f"w{number} Tess, Varga v{number}\n" for number in range(200))
    tokenizer = {"blocklist_files": blocklist_files, "phrases": {"threshold": 0.1}}
    corpus = build_test_corpus(tmp_path, text, tokenizer=tokenizer)
    assert "tess_varga" not in corpus.words
    assert "w7 tess varga v7" in read_sentences(corpus)


@pytest.mark.parametrize("line", ["---", "Varga, Tess", "王建国\t12", "a" * 101])
def test_an_invalid_entry_is_reported_by_line_number_without_its_text(tmp_path, line):
    settings = TokenizerSettings(blocklist_files=write_word_file(tmp_path / "names.txt", "Ann", line))
    with pytest.raises(LexmillError, match=r"names\.txt, line 2: the entry has") as raised:
        Tokenizer.create(settings, "en")
    assert line not in raised.value.problem


def test_an_edited_blocklist_removes_the_word_from_the_next_release(project):
    project.write("b.txt", [f"Ticket {number} is from Quillon" for number in range(20)])
    project.configure([{"name": "kn", "kind": "kneser_ney", "order": 2}], tokenizer={"blocklist_files": ["names.txt"]})
    for name, is_known in (("Nobody", True), ("Quillon", False)):
        write_word_file(project.directory / "names.txt", name)
        assert project.run().succeeded
        assert ("quillon" in lexmill.load(project.latest).vocabulary.words) == is_known
