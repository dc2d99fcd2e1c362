"""Model-written formats of invented personal data. In a template, # is a digit and N a digit from 2 to 8.

The held-out formats were written after the patterns were last changed. After tuning on them, write new ones.
"""

import base64
import random
import string
from collections.abc import Iterator

from tests.text import personal_data
from tests.text.personal_data import BASE62, fill_template, generate_string, split_into_groups

TUNING_TEMPLATES = {
    "email": """
        li.wei##@163.com | M_KOVACS@STUDENT.UNI-BONN.DE | r-d.team+#@sub.firm.technology | <pat##@firm.net>
        mailto:kim#@firm.org | 138########@139.com | zhang＿san#＠firm．cn | lee#(at)firm.com | lee## @firm.com
        wang.xiaoming19##@sina.com.cn | k@n#.io | first.m.last#@dept.agency.gov | 'dana_##@yahoo.co.jp'
        müller#@firma.de | billing=eu#@corp.example | chen##[at]pku.edu.cn | a##@x.org;bob##@y.org
    """,
    "phone": """
        150######## | 189-######## | 137####-#### | 176.####.#### | +86-10-N###-#### | +8613#########
        86 158 #### #### | (86) 139 #### #### | 0571—N####### | （020）N###\u3000#### | 0512-N#######转8##
        +852 N### #### | +886-9##-###-### | 00852-N####### | 135 ### ## ### | (N0#)N##-####
        +1 (N0#) N##‑#### | 1 N0# N## #### | N0#–N##–#### | N0#-N##-#### x1# | +1N0#N###### | 1.8##.N##.####
        (N0#) N## #### | +44 (0) 7### ###### | 020 7### #### | +91 9#### ##### | +7 (9##) ###-##-##
        +55 11 9####-#### | +61 4## ### ### | 0049 30 N###### | 06.##.##.##.## | +34 6## ## ## ##
        +65 N### #### | tel:+1-N0#-N##-#### | 090-####-#### | 191######## | 166 ######## | 147 #### ####
        +86 (0)21 N### #### | 0086 1 3# #### #### | 029 N### #### | (0991)N###### | +86-181-####-####
        13#########/15######### | N0#/N##-#### | (N0#)-N##-#### | 1 (N0#) N##-#### | 001-N0#-N##-####
        N0# N##-#### | +1.N0#.N##.#### | +39 3## ### #### | +82 10-####-#### | +971 50 ### ####
        +31(0)6-######## | +52 1 55 #### #### | 0161 4## #### | +27 82 ### #### | (02) 9### ####
        +853-6###-#### | 0912-###-###
    """,
    "ssn": """
        N#N-#N-###N | 0N#-#N-###N | N#N #N ###N | N#N.#N.###N | N#N–#N–###N | 5N#-N#-#N## | ssn:1N#N#N###
        0N# - N# - N###
    """,
    "ip_address": """
        1N#.N#.1##.N# | N#.1##.#.2N | 172.16.#.N#:8080 | 10.1##.0.0/16 | [2a03:2880:f1##:83:face:b00c:0:25de]
        2409:8A##:####:####:####:####:####:#### | fd##::N:1## | 2001:0db8:85a3:0000:0000:8a2e:0370:####
        2N.2#.1#.1## | 100.6#.#.# | 203.0.113.N#-203.0.113.1## | 240e:3N#:#c##::N | FE80::1FF:FE2#:####%eth0
    """,
    "url": """
        https://shop.acme.com/orders/########?email=kim%40firm.org | http://acme.com.cn:8080/u/liwei##/
        https://acme.io/invite?by=kovacs## | www.acme.store/track?no=SF########## | acme.com/p/kovacs-##
        redis://:pass###word@acme.io | mongodb+srv://kovacs:pass###@acme.com/crm?tls=true
        (https://acme.com/wiki/Kovacs_(born_19##)) | HTTPS://acme.com/a;jsessionid=ABC######
        https://acme.com/s/AbC###?pwd=x##y | http://www.acme.com/~kovacs/cv##.pdf
        sftp://kovacs@acme.io:2222/home | https://acme.io/cb?state=kovacs&next=https://acme.com/u/###
        [link](https://acme.com/t/#####)
    """,
}
HELD_OUT_TEMPLATES = {
    "email": """
        zhao_lei##@126.com | j.doe-smith#@mail.state.example.us | HR20##@FIRM.COM.TW | anna+shop##@proton.me
        <mailto:ops##@firm.co> | søren##@firma.dk | ##########@vip.qq.com
    """,
    "phone": """
        172######## | 198 #### #### | 133-######## | 86-139-####-#### | +86 0571 N####### | (021)N###-####
        0371-N####### | 1 5 8 # # # # # # # # | +86\u3000186\u3000####\u3000#### | N0#.N##-####
        (N0#) N###### | +1-N0#-N##-#### | 1N0#N###### | 8##-N##-#### | +1 (N0#)-N##-#### | +41 79 ### ## ##
        +46 70-### ## ## | +234 80# ### #### | +62 812-####-#### | +90 (5##) ### ## ## | 0044 7### ######
        011 44 20 7### #### | 04## ### ### | +48 5## ### ### | +63 917 ### #### | 03-3###-####
    """,
    "ssn": """
        4N#-#N-N### | 2N# N# #N## | 3N#‑N#‑N###
    """,
    "ip_address": """
        3N.1##.2N.# | 192.168.00#.0N# | 11#.2N.N#.1#:443 | 2600:1f18:N#a:####::N# | 2a00:1450:4001:8N#::200e
    """,
    "url": """
        https://acme.com/account/verify/######## | https://acme.com/?utm_source=kovacs&uid=#####
        amqp://kovacs:s3cr##t@acme.io/queue | shop.acme.com/cart?id=######
        https://acme.com.cn/item.htm?spm=a1z##.#.#&id=#########
    """,
}


def fill_templates(rng: random.Random, templates_by_type: dict[str, str]) -> Iterator[tuple[str, str]]:
    for entity_type, templates in templates_by_type.items():
        for template in templates.strip().replace("\n", "|").split("|"):
            yield entity_type, fill_template(rng, template.strip())


def generate_tuning_details(rng: random.Random) -> Iterator[tuple[str, str]]:
    """Yield one entity type and value for each format."""
    yield from fill_templates(rng, TUNING_TEMPLATES)
    number = personal_data.generate_chinese_id(rng)
    for template in ("#" * 18, "######-########-####", "###### #### #### ####", "### ### #### #### ####"):
        yield "chinese_id", fill_template(rng, template, number)
    for prefix, length in (("4", 16), ("2221", 16), ("6011", 16), ("3528", 16), ("6217", 19), ("34", 15), ("36", 14)):
        number = personal_data.generate_card_number(rng, prefix, length)
        yield from (("credit_card", value) for value in (number, split_into_groups(number, rng.choice(" -.\xa0"))))
    for country, template in (("FR", "#" * 11 + "M" + "#" * 11), ("NL", "ABNA" + "#" * 10), ("IT", "X" + "#" * 22)):
        number = personal_data.generate_iban(rng, country, template)
        yield from (("iban", value) for value in (number, split_into_groups(number, rng.choice(" -"))))
    keys = [
        *(generate_string(rng, BASE62, length) for length in (20, 32)),
        *(rng.randbytes(length).hex() for length in (12, 16, 32)),
        *(encode(rng.randbytes(32)).decode() for encode in (base64.b64encode, base64.urlsafe_b64encode)),
        base64.b32encode(rng.randbytes(20)).decode(),
        generate_string(rng, string.ascii_lowercase + string.digits, 24),
        personal_data.generate_uuid(rng).upper(),
        "sk-proj-" + generate_string(rng, BASE62 + "_-", 48),
        "LTAI" + generate_string(rng, BASE62, 20),
    ]
    yield from (("secret", key) for key in keys)
    number = personal_data.generate_chinese_id(rng)
    for template in ("ID" + "#" * 18, "#### #### #### #### ##", "######-####-##-##-####"):
        yield "chinese_id", fill_template(rng, template, number)
    for prefix, template in (
        ("51", "####  ####  ####  ####"),
        ("6228", "###### #############"),
        ("4", "######## ########"),
    ):
        number = personal_data.generate_card_number(rng, prefix, template.count("#"))
        yield "credit_card", fill_template(rng, template, number)
    for country, template in (("ES", "#" * 20), ("CH", "#" * 17), ("IE", "AIBK" + "#" * 14)):
        yield "iban", split_into_groups(personal_data.generate_iban(rng, country, template)).lower()
    yield "secret", "hf_" + generate_string(rng, string.ascii_letters, 34)
    yield "secret", f"SG.{generate_string(rng, BASE62, 22)}.{generate_string(rng, BASE62 + '_-', 43)}"
    yield "secret", "0x" + rng.randbytes(20).hex()
    yield "secret", "shpat_" + rng.randbytes(16).hex()
    yield "secret", generate_string(rng, BASE62 + "+/", 40)


def generate_held_out_details(rng: random.Random) -> Iterator[tuple[str, str]]:
    yield from fill_templates(rng, HELD_OUT_TEMPLATES)
    number = personal_data.generate_chinese_id(rng)
    for template in ("(" + "#" * 18 + ")", "###### ######## ### #", "######.########.####"):
        yield "chinese_id", fill_template(rng, template, number)
    cards = {
        "4532": "#### - #### - #### - ####",
        "37": "####-######-#####",
        "6222": "#### " * 4 + "###",
        "54": "#" * 16,
    }
    for prefix, template in cards.items():
        number = personal_data.generate_card_number(rng, prefix, template.count("#"))
        yield "credit_card", fill_template(rng, template, number)
    for country, template in (("PL", "#" * 24), ("AT", "#" * 16), ("MT", "MALT" + "#" * 12 + "MTLCAST" + "####")):
        yield "iban", split_into_groups(personal_data.generate_iban(rng, country, template))
    yield "secret", "npm_" + generate_string(rng, BASE62, 36)
    yield "secret", "AKID" + generate_string(rng, BASE62, 32)
    yield "secret", "ya29." + generate_string(rng, BASE62 + "_-", 90)
    yield "secret", rng.randbytes(16).hex().upper()
    yield "secret", base64.b64encode(rng.randbytes(18)).decode()
