import random
import time

import pytest
from pydantic import ValidationError

import lexmill
from lexmill.config.entity_types import ENTITY_TYPES
from lexmill.config.tokenizer import TokenizerSettings
from lexmill.text.patterns import ENTITY_TYPES_BY_PLACEHOLDER
from lexmill.text.scanning import MIN_VECTORIZED_CHARACTERS
from lexmill.text.tokenizer import Tokenizer
from tests.corpus.helpers import build_test_corpus, read_sentences
from tests.text.personal_data import (
    BASE62,
    FULL_WIDTH,
    fill_template,
    generate_card_number,
    generate_chinese_id,
    generate_iban,
    generate_string,
    generate_uuid,
    split_into_groups,
)

KINDS = ("jieba", "words", "whitespace")
TEMPLATES = {
    "email": [
        *(
            "tess###@example.org",
            "a=b#@example.org",
            "T.Varga+tag#@mail.example.co.uk",
            "#########@qq.com",
            "josé_#@example.es",
        ),
        *("o'neil#@example.ie", "tess# @example.org", "tess# [at] example [dot] org", "tess . varga# @ example . org"),
    ],
    "phone": [
        *("138########", "159 #### ####", "186-####-####", "+86 177########", "0086-135-####-####", "(+86)199########"),
        *("138 - #### - ####", "010-N#######", "(0755) N### ####", "021 N#######", "400-###-####", "138****####"),
        "135 ### ## ###",
        *("(N1#) N##-####", "N1#-N##-####", "N1#.N##.####", "1-800-N##-####", "+1 N1# N## ####", "N1#N######"),
        *("+44 20 #### ####", "+49 (0)30 #######", "+33 6 ## ## ## ##", "+81-3-####-####", "07700 9#####"),
    ],
    "ssn": ["N1#-N#-N###", "N1# N# N###"],
    "ip_address": ["192.168.#.1##", "10.#.N#.#", "2001:db8::N#a", "fe80:0:0:0:N#a:b3ff:fe1e:N###", "::ffff:10.0.0.#"],
}


def create_tokenizer(kind="words", **settings):
    return Tokenizer.create(TokenizerSettings(kind=kind, **settings), "zh" if kind == "jieba" else "en")


def generate_values(rng, entity_type):
    if entity_type in TEMPLATES:
        return [fill_template(rng, template) for template in TEMPLATES[entity_type]]
    if entity_type == "chinese_id":
        number = generate_chinese_id(rng)
        return [
            number,
            number.lower(),
            f"{number[:6]} {number[6:14]} {number[14:]}",
            f"{number[:6]}850101{number[14:17]}",
        ]
    if entity_type == "credit_card":
        numbers = [generate_card_number(rng, *issuer) for issuer in (("4", 16), ("55", 16), ("62", 19), ("37", 15))]
        grouped = [split_into_groups(number, separator) for number in numbers for separator in " -"]
        return [*numbers, *grouped, fill_template(rng, "#### ###### #####", numbers[-1])]
    if entity_type == "iban":
        formats = (("DE", "#" * 18), ("GB", "WEST" + "#" * 14), ("NO", "#" * 11), ("BE", "#" * 12))
        numbers = [generate_iban(rng, *iban_format) for iban_format in formats]
        return [*numbers, *map(split_into_groups, numbers), numbers[1].lower()]
    key = generate_string(rng, BASE62, 36)
    return [
        key,
        f"ghp_{key}",
        f"sk-{key}",
        f"eyJhbGciOiJIUzI1NiJ9.{key}.{key}",
        generate_uuid(rng),
        rng.randbytes(20).hex(),
    ]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("entity_type", sorted(set(ENTITY_TYPES) - {"url"}))
def test_every_format_becomes_one_placeholder(kind, entity_type):
    rng, tokenizer = random.Random(0), create_tokenizer(kind)
    for value in (value for _ in range(12) for value in generate_values(rng, entity_type)):
        assert tokenizer.tokenize(f"see {value} from here") == ["see", f"<{entity_type}>", "from", "here"], value
        for typed_value in (value, value.translate(FULL_WIDTH)):
            assert tokenizer.tokenize(f"是{typed_value}吗") == ["是", f"<{entity_type}>", "吗"], typed_value


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("https://example.org/reset?token=secret9f8e7d", "https://example.org <url>"),
        ("https://bob:hunter2pw@example.org/x", "https://example.org <url>"),
        ("ftp://bob:p@ss@example.org", "ftp://example.org <url>"),
        ("www.example.org/u/tess.varga#bio", "www.example.org <url>"),
        ("https://example.org?user=tess", "https://example.org <url>"),
        ("https://example.org/用户/tess?a=b吗", "https://example.org <url> 吗"),
        ("https://example.org/", "https://example.org/"),
        ("4111 1111 1111 1111 123", "<credit_card> 123"),
        ("4999 4111 1111 1111 1111", "4999 <credit_card>"),
        ("13912345678 13987654321", "<phone> <phone>"),
        ("139\u200b1234\xa05678", "<phone>"),
        ("call 555-0187", "call <phone>"),
        ("ssn 219099999", "ssn <ssn>"),
        ("dns 8.8.8.8", "dns <ip_address>"),
        ("<email>", "<email>"),
    ],
)
def test_only_the_personal_part_is_masked(kind, text, expected):
    assert create_tokenizer(kind).tokenize(text) == expected.split()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Ｍail Tess@example.org, or not.", "Mail <email> , or not."),
        ("postgres://app:hunter2@db.internal:5432/crm", "postgres://db.internal:5432 <url>"),
        ("http://10.20.30.40/admin", "http:// <ip_address> <url>"),
        ("example.org/reset?id=7", "example.org <url>"),
        ("https : / / example . org / reset ? id = a7 好", "https : / / example . org <url> 好"),
        ("password: hunter2pw", "password: <secret>"),
        ("密码是abc12345吗", "密码是 <secret> 吗"),
    ],
)
def test_preprocess_text_normalizes_and_masks_without_splitting(text, expected):
    assert create_tokenizer().preprocess_text(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        *("in 1998-2004", "2019 2020 2021 2022", "on 2024-01-15 10:30:45", "01-02-2024 10:30", "20240115103045"),
        *("$1,234,567.89", "3.14159265358979", "+1234567.89", "500-1000", "1700000000000", "¥2999999999"),
        *("v10.2.3.4", "version 10.0.12.1", "4.2.1.3", "120.0.6099.109", "error 0x80070005", "ORA-12541", "2147483647"),
        *(
            "order 4152345678",
            "订单号:4152345678",
            "SKU13912345678",
            "WH-1000XM4",
            "STM32F103C8T6",
            "978-7-111-54742-6",
        ),
        *("4111 1111 1111 1112", "110105194912310021", "GB82 WEST 1234 5698 7654 33", "call on 2024-01-15"),
        *("getElementsByTagName", "x86_64-linux-gnu/libpython3", "std::vector a[1::2]", "icon@2x.png", "and/or"),
        *("password: required", "react@18.2.0", "internationalization"),
    ],
)
def test_years_prices_versions_codes_and_invalid_checksums_are_not_masked(text):
    assert create_tokenizer().preprocess_text(text) == text


def test_mask_pii_selects_the_entity_types():
    text = "a@example.org 13912345678"
    assert create_tokenizer(mask_pii=False).tokenize(text) == text.split()
    assert create_tokenizer(mask_pii=["phone"]).tokenize(text) == ["a@example.org", "<phone>"]
    tokens = create_tokenizer(mask_pii=True).tokenize(text)
    assert [ENTITY_TYPES_BY_PLACEHOLDER[token] for token in tokens] == ["email", "phone"]
    with pytest.raises(ValidationError, match="ip_address"):
        TokenizerSettings(mask_pii=["name"])


def test_unnormalized_segmented_text_is_masked_and_otherwise_unchanged():
    tokenizer = create_tokenizer("whitespace", normalize=False)
    assert tokenizer.tokenize("Ｎ ， １３９１２３４５６７８ 。") == ["Ｎ", "，", "<phone>", "。"]
    treebank_tokens = ["$", "N", "1\\/2", "30-year", "u.s.", "<unk>", "'s", "n't", "a.m.", "s&p", "#", "1980s"]
    assert tokenizer.tokenize(" ".join(treebank_tokens)) == treebank_tokens


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("is_ascii", [True, False])
def test_masking_is_independent_of_batching(kind, is_ascii):
    rng, tokenizer = random.Random(1), create_tokenizer(kind)
    values = [value for entity_type in ENTITY_TYPES for value in generate_values(rng, entity_type)]
    values = [
        value for value in [*values, *["call", "order", "7", "好", "x" * 50] * 10] if value.isascii() or not is_ascii
    ]
    texts = [" ".join(rng.choices(values, k=rng.randrange(4))) for _ in range(300)]
    padding = "word " * (MIN_VECTORIZED_CHARACTERS // 5)
    assert tokenizer.tokenize_many([*texts, padding])[:-1] == list(map(tokenizer.tokenize, texts))


@pytest.mark.parametrize(
    "unit",
    [
        *("1", "1 ", "1.", "1-", "a@", "a.", "a", "a1", "a:", "a/", "a://", "://a:", "a . ", "+1", "aB3-", "4111 "),
        *("DE00 ", "token=", "call ", "a.com/(", "www.", "'", "a @ ", "http : / / ", "https://a/好", "(at)a", "eyJ"),
    ],
)
def test_masking_takes_linear_time(unit):
    preprocess_text = create_tokenizer().preprocess_text

    def measure_seconds(length):
        start_time = time.process_time()
        preprocess_text(f"a@b/1234567890={unit * (length // len(unit))}=1234567890/a@b")
        return time.process_time() - start_time

    measure_seconds(100)  # Compiles the patterns.
    assert measure_seconds(16_000) < 24 * measure_seconds(2000) + 0.02  # Quadratic time would give a factor of 64.


def test_a_corpus_of_segmented_text_is_masked(tmp_path):
    corpus = build_test_corpus(tmp_path, "请 打 139 1234 5678 找 我\n", language="zh", tokenizer="whitespace")
    assert read_sentences(corpus) == ["请 打 <phone> 找 我"]


def test_no_published_file_contains_a_masked_value(project):
    lines = [f"工单{number}：联系人王建国，手机13800138000，邮箱wang.jg@corp.example.com" for number in range(12)]
    lines += [f"第{number}次请打开https://example.org/reset?token=secret9f8e7d" for number in range(6)]
    project.write("tickets.txt", lines)
    models = [{"name": "kn", "kind": "kneser_ney", "order": 3}, {"name": "svd", "kind": "svd", "vector_size": 4}]
    project.configure(models, language="zh")
    assert project.run().succeeded
    content = b"".join(path.read_bytes() for path in project.releases.directory.rglob("*") if path.is_file())
    assert [value for value in (b"13800138000", b"wang.jg", b"secret9f8e7d") if value in content] == []
    release = lexmill.load(project.latest)
    assert release.tokenize("手机13912345678") == ["手机", "<phone>"]
    assert release.language_model("kn").predict("王建国，手机", topn=1)[0][0] == "<phone>"
