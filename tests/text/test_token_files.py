"""`stop_word_files` and `replacement_files`."""

import random

import pytest

import lexmill
from lexmill.config.tokenizer import TokenizerSettings
from lexmill.errors import LexmillError
from lexmill.pipeline.cache_keys import compute_key
from lexmill.text.tokenizer import Tokenizer
from tests.project import SKIPGRAM, Project


@pytest.fixture
def create_tokenizer(tmp_path):
    def create(language="en", **settings):
        for key in settings.keys() & {"stop_word_files", "replacement_files", "blocklist_files", "user_dicts"}:
            (path := tmp_path / f"{key}.txt").write_bytes(settings[key].encode())
            settings[key] = [str(path)]
        return Tokenizer.create(TokenizerSettings.model_validate(settings), language)

    return create


@pytest.mark.parametrize(
    "content",
    [
        "the\nof\n",
        "\ufeffTHE\r\n\r\n  Ｏf \r\n",
        "# Our stop words\nthe  # an article\nof",
        "#these are our words\nthe\nof",
        "stop_word\nthe\nof",
        "Our own list\nword,\nthe,\nof,\n",
        "sep=,\nword\nthe\nof",
        'Exported today\n""\nword\nthe\nof',
        '"word"\n"the"\n"of"',
        "the, of",
        "the\tof",
        "the of the",
    ],
)
def test_stop_list_variants_have_the_same_entries(create_tokenizer, content):
    assert create_tokenizer(stop_word_files=content).token_filter.stop_words == {"the", "of"}


def test_stop_list_can_contain_punctuation(create_tokenizer):
    tokenizer = create_tokenizer(kind="whitespace", stop_word_files='#\n##\n,\n"\n;\n#tag\nc#\n1,000\n。\n! ?\n"."')
    assert tokenizer.tokenize('# ## , " ; #tag tag c# c 1,000 1 。 ! ? . :') == ["tag", "c", "1", ":"]


@pytest.mark.parametrize(
    "content",
    [
        "colour\tcolor\nu\tyou",
        "\ufeffColour,COLOR\r\n\r\n,\r\nu,you\r\n",
        "# Spelling\ncolour   color  # British\nu you\n#disabled for now",
        "to,from\ncolor,colour\nyou,u",
        "token;replacement\ncolour;color\nu;you",
        'Our spelling list\n"From","To"\n"colour","color"\n"u",you',
        "原词，替换词\ncolour，color\nu，you",
        "colour => color\nu -> you\nColor\tcolor\ncolour\tcolor\t",
    ],
)
def test_replacement_file_variants_have_the_same_entries(create_tokenizer, content):
    assert create_tokenizer(replacement_files=content).token_filter.replacements == {"colour": "color", "u": "you"}


@pytest.mark.parametrize(
    ("key", "content", "message"),
    [
        ("stop_word_files", "a\nthe\t120", "line 2: the line has several words or columns"),
        ("stop_word_files", "a\nthe,120", "line 2: the line has several words or columns"),
        ("stop_word_files", "a\nthank you", "line 2: 'thank you' has a space"),
        ("stop_word_files", "a\n<unk>", "line 2: <unk> is a special token"),
        ("replacement_files", "a\tb\nc\t", "line 2: expected 2 columns, found 1"),
        ("replacement_files", "new york nyc", "line 1: expected 2 columns, found 3"),
        ("replacement_files", "Our list\na,b\nc,d", "line 1: the line lacks the separator"),
        ("replacement_files", "a\tb\nA\tc", "line 2: 'a' is replaced by 'c', but by 'b' in .*, line 1"),
        ("replacement_files", "a\tb\nb\tc\nc\tb", "cycle: a -> b -> c -> b"),
        ("replacement_files", "a\t</s>", "</s> is a special token"),
    ],
)
def test_invalid_file_error_names_the_line_and_cause(create_tokenizer, key, content, message):
    with pytest.raises(LexmillError, match=message):
        create_tokenizer(**{key: content})


@pytest.mark.parametrize("seed", range(5))
def test_tokens_equal_those_of_repeated_replacement_then_removal(create_tokenizer, seed):
    generator, words = random.Random(seed), [f"w{index}" for index in range(20)]
    mapping = {words[index]: generator.choice(words[index + 1 :]) for index in generator.sample(range(19), 10)}
    stop_words, text, expected = generator.sample(words, 4), generator.choices(words, k=60), []
    for word in text:
        target = word
        while target in mapping:
            target = mapping[target]
        expected += [] if word in stop_words or target in stop_words else [target]
    lines = "\n".join(map("\t".join, mapping.items()))
    tokenizer = create_tokenizer(replacement_files=lines, stop_word_files="\n".join(stop_words))
    assert tokenizer.tokenize(" ".join(text).upper()) == tokenizer.tokenize(text) == expected


def test_source_that_the_tokenizer_would_split_is_replaced(create_tokenizer):
    tokenizer = create_tokenizer(replacement_files="e-mail\temail\nNew York\tnyc\n&\tand\nla\tLos Angeles")
    assert tokenizer.tokenize("E-mail new york & LA, e-book") == ["email", "nyc", "and", "los_angeles", "e", "book"]
    assert tokenizer.normalize_word("New York") == "nyc"


def test_traditional_entries_match_simplified_text(create_tokenizer):
    tokenizer = create_tokenizer("zh", stop_word_files="我們\n的\n", replacement_files="手提式電腦\t筆記本\n大學\t高校")
    assert tokenizer.tokenize("我们的手提式电脑，大学生的大学") == ["笔记本", "大学生", "高校"]


def test_phrase_in_a_user_dictionary_can_be_a_stop_word(create_tokenizer):
    tokenizer = create_tokenizer(stop_word_files="a\nthank you", user_dicts="thank you")
    assert tokenizer.tokenize("Thank you, you") == ["you"]


def test_personal_data_is_masked_first_and_never_stored(create_tokenizer, tmp_path):
    tokenizer = create_tokenizer(
        blocklist_files="Varga",
        stop_word_files="varga\nann@example.com\nthe",
        replacement_files="Varga\tmanager\nboss\tVarga\nbob@example.com\tbob",
    )
    assert tokenizer.tokenize("the boss Varga bob@example.com") == ["<unk>", "<unk>", "<email>"]
    tokenizer.save(tmp_path)
    stored = (tmp_path / "tokenizer.json").read_text("utf-8").lower()
    assert "varga" not in stored and "example.com" not in stored


def test_phrases_skip_no_stop_word_and_are_replaced(create_tokenizer):
    tokenizer = create_tokenizer(stop_word_files="of\nkind_regards", replacement_files="new_york\tnyc")
    tokenizer = tokenizer.copy_with_phrases([("new", "york"), ("kind", "regards")])
    assert tokenizer.tokenize("new york new of york kind regards") == ["nyc", "new", "york", "kind", "regards"]


def test_unused_settings_are_not_stored_or_hashed():
    settings = TokenizerSettings().resolve_for_language("en").remove_file_paths()
    new_keys = {"stop_word_files", "replacement_files", "function", "function_files"}
    assert new_keys.isdisjoint(settings.model_dump())
    assert new_keys.isdisjoint(Tokenizer.create(settings, "en").settings["rules"])
    rules = settings.model_dump(mode="json", exclude={"engine"}, exclude_defaults=True)
    assert compute_key(rules, {}) == "4d031a7aa8025602"  # That of stored releases.


def test_release_treats_consumer_text_and_words_like_the_corpus(tmp_path):
    models = [SKIPGRAM, {"name": "kn", "kind": "kneser_ney", "order": 2}]
    project = Project(tmp_path, models, tokenizer={"stop_word_files": ["stop.txt"], "replacement_files": ["map.tsv"]})
    project.write("b.txt", [f"The colour of item{index} is a color" for index in range(30)])
    (tmp_path / "stop.txt").write_text("the\nof\n")
    (tmp_path / "map.tsv").write_text("colour\tcolor\n")
    assert project.run().succeeded
    first_key = project.manifest["tokenizer_key"]
    release = lexmill.load(project.latest)
    vectors, model = release.vectors("skipgram"), release.language_model("kn")
    assert {"the", "of", "colour"}.isdisjoint(vectors.words)
    assert vectors.find("Colour") == "color"
    assert vectors.encode(["The colour of"]).tolist() == vectors.encode(["color"]).tolist()
    bits = model.compute_bits_per_character(["is a color", "the the the is of of a colour", "is a color $%^&*()$%^&*"])
    assert bits[0] == bits[1] < bits[2]
    with pytest.raises(lexmill.UnknownWordError, match="stop words"):
        vectors["The"]
    (tmp_path / "stop.txt").write_text("the\n")
    assert project.run().succeeded
    assert project.manifest["tokenizer_key"] != first_key
    assert "of" in project.load_table().words


def test_file_name_may_start_with_a_tilde(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "~stop.txt").write_text("the\n")
    assert Tokenizer.create(TokenizerSettings(stop_word_files=["~stop.txt"]), "en").tokenize("the end") == ["end"]
