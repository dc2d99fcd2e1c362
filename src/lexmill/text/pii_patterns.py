"""The patterns of personal data, by entity type. `masking_rules` stores them in a new tokenizer.

Each pattern takes linear time: a repetition is bounded, or is possessive and starts only where its run starts.
A pattern that matches without its group `value` protects the match, such as a number after the word "order".
"""

from typing import NamedTuple

from lexmill.config.entity_types import EntityType


class EntityPattern(NamedTuple):
    entity_type: EntityType
    pattern: str
    validator: str = ""  # A key of validators.VALIDATORS.
    kept_text: str = ""  # A template for the text before the placeholder.


_START, _END = r"(?<![A-Za-z0-9])(?<!\d\.)", r"(?![A-Za-z0-9]|\.\d)"
_GAP = r"(?:[ ]?[-.][ ]?|[ ]{1,2})"  # Between groups of digits. Segmented text has spaces around a dash.
_LABEL_GAP = r"[^\d\n\x1e<>;!?。]{0,20}?"  # Between a label and its number.
_NOT_DATE = (
    r"(?!(?:19|20)\d\d[-./ ]?(?:[01]?\d[-./][0-3]?\d|(?:19|20)\d\d)(?!\d)|[0-3]?\d[-./][0-3]?\d[-./](?:19|20)\d\d)"
)

_TOP_LEVEL_DOMAIN = (
    "(?i:com|org|net|edu|gov|info|biz|io|co|cn|hk|tw|uk|us|ca|au|de|fr|jp|me|ly|cc|tv|gl|app|dev|example)"
)
_URL_TAIL = (
    r"""(?: (?: [^\0-\x7f。、]{1,20}+ (?=[/?&][A-Za-z0-9]) | [!#-'*-.:;?@\[-^`{-~()]{0,20}+ ) [A-Za-z0-9/=_]++ )"""
)
_HOST = r"(?:[A-Za-z0-9._\-]++|\[[0-9A-Fa-f:.]++\]|(?=/))(?::\d{1,5})?"
_SCHEME = r"(?<![A-Za-z0-9+])[A-Za-z][A-Za-z0-9+]{1,20}+://"
_URL_PATTERNS = [
    # A URL keeps its scheme and host. The first pattern is for one with a username, and the second for any other.
    EntityPattern(
        "url",
        rf"""(?P<value> (?P<scheme>{_SCHEME}) (?:[^\s/@<>"\u2e80-\u9fff]{{0,300}}+@){{1,3}}
                        (?P<host>{_HOST}) (?:(?=[/?\#]){_URL_TAIL}*+)? )""",
        kept_text=r"\g<scheme>\g<host>",
    ),
    EntityPattern(
        "url",
        rf"""(?: {_SCHEME}{_HOST}
               | (?<![\w.@\-]) (?=[\w.\-]{{4,100}}+[/?:])
                 (?:www(?:\.[\w\-]++)++|(?:[\w\-]++\.)++{_TOP_LEVEL_DOMAIN})(?::\d{{1,5}})?
             ) (?P<value> [/?\#] {_URL_TAIL}++ )""",
    ),
    # As a word segmenter writes it: https : / / example . org / reset ? id = 7
    EntityPattern(
        "url",
        r"""\b(?:https?|ftp)[ ]:[ ]/[ ]?/ (?: [ ][\w.\-]++ (?:[ ][.\-][ ][\w.\-]++)*+ (?![ ][:@]) )?
            (?P<value> (?:[ ][\w.\-]++)? (?: (?:[ ][-/?=&\#%._:@+~])++ [ ][\w.%\-]++ )++ )""",
    ),
]

_LETTER = r"A-Za-z0-9\xc0-\u024f"
_EMAIL_PATTERNS = [
    EntityPattern(
        "email",
        rf"""(?<![{_LETTER}._%+='\-]) [._%+='\-]*+ (?P<value>
            (?: [{_LETTER}][{_LETTER}._%+='\-]*+ | (?<=[\u4e00-\u9fff]) )
            (?: @ | [ ]?[\[(](?i:at)[\])][ ]? ) (?!\dx\.(?:png|jpe?g|gif|webp))
            (?: [{_LETTER}\-]{{1,63}}+ (?: \. | [ ]?[\[(](?i:dot)[\])][ ]? ) ){{1,8}} [A-Za-z]{{2,24}}+ )""",
    ),
    # With spaces, as a word segmenter writes it: first . last @ example . org
    EntityPattern(
        "email",
        rf"""(?<![\w.+\-]) (?P<value> (?:[\w.+\-]{{1,64}}+[ ][._+\-][ ]){{0,3}} [\w.+\-]{{1,64}}+ (?:[ ]@[ ]?|@[ ])
            (?:[\w\-]{{1,63}}+(?:[ ][.\-][ ]|\.)){{1,5}} {_TOP_LEVEL_DOMAIN} \b )""",
    ),
]

_REGION = r"(?:1[1-5]|2[1-3]|3[1-7]|4[1-6]|5[0-4]|6[1-5]|71|8[1-3])\d{4}"
_MONTH, _DAY = r"(?:0[1-9]|1[0-2])", r"(?:0[1-9]|[12]\d|3[01])"
_IBAN_PATTERNS = [
    EntityPattern(
        "iban",
        r"""(?:(?<![A-Za-z0-9])|(?<=IBAN)) (?P<value> (?:[A-Z]{2}[ ]?|[a-z]{2}) \d\d [ \-]?[A-Za-z0-9]{4}
            (?: (?:[ \-](?![A-Za-z]?[a-z]{1,30}\b))? [A-Za-z0-9] ){7,26} ) (?![A-Za-z0-9])""",
        "iban",
    ),
]
_ACCOUNT_PATTERNS = [
    EntityPattern(
        "chinese_id",
        rf"(?<!\d) (?P<value> [1-8] (?:{_GAP}?\d){{16}} {_GAP}?[\dXx] ) (?!\d)",
        "chinese_id",
    ),
    EntityPattern(
        "credit_card",
        rf"""(?<!\d)(?<!\d\.) (?P<value> (?:2[2-7]|[3-689]\d)\d\d (?:
            {_GAP}?\d{{4}} {_GAP}?\d{{4}} {_GAP}?\d{{4}} (?:{_GAP}?\d{{1,3}})?
          | (?<=3\d\d\d) (?: {_GAP}?\d{{6}} {_GAP}?\d{{4,5}} | (?:{_GAP}\d{{4}}){{2}} {_GAP}\d{{2,3}} )
          | \d\d {_GAP}\d{{13}} ) ) (?!\d)""",
        "luhn",
    ),
    # The format before 1999 has no checksum, and a labelled number is masked even if it is mistyped.
    EntityPattern("chinese_id", rf"{_START} (?P<value> {_REGION} [3-9]\d {_MONTH}{_DAY} \d{{3}} ) {_END}"),
    EntityPattern("chinese_id", rf"身份[证證] {_LABEL_GAP} (?P<value> \d{{14,17}}[\dXx] ) (?!\d)"),
    EntityPattern(
        "ssn",
        rf"""{_START} (?<!\d-) (?P<value> (?!000|666)\d{{3}} (?P<gap>{_GAP}) (?!00)\d\d (?P=gap) (?!0000)\d{{4}} )
            {_END} (?!-\d)""",
    ),
    EntityPattern(
        "ssn",
        rf"""(?i:ssn|ss\#|social[ ]security|社[会會]安全|社安) {_LABEL_GAP}
            (?P<value> \d{{3}}{_GAP}?\d\d{_GAP}?\d{{4}} ) (?!\d)""",
    ),
]

_OCTET = r"(?:25[0-5]|2[0-4]\d|[01]?\d?\d)"
_IP_PATTERNS = [
    EntityPattern(
        "ip_address",
        r"""(?<![A-Za-z0-9]) (?P<value> (?:[0-9A-Fa-f]{4}|:(?=:ffff:)) (?::[0-9A-Fa-f]{0,4}){2,7}
            (?:(?:\.\d{1,3}){3})? ) (?![A-Za-z0-9])""",
        "ipv6",
    ),
    # Unlabelled, a number such as 4.2.10.1 is more often a version or a section.
    EntityPattern(
        "ip_address",
        rf"""(?i:version|\bver|\bv|build|release|firmware|section|版本[号號]?|固件) [ :.=为是]{{0,3}} \d[\d.]{{0,30}}+
          | (?: (?<![A-Za-z])(?i:ip|dns) {_LABEL_GAP} | {_START} (?!\d(?:\.\d\d?){{3}}(?!\d)) )
            (?P<value> {_OCTET}(?:\.{_OCTET}){{3}} ) {_END}""",
    ),
]

_KEY_CHARACTER = r"[A-Za-z0-9+/_\-]"
_KEY_PATTERNS = [
    # In order: a JSON Web Token, an AWS key, another service's key by its prefix, a UUID and a hexadecimal string.
    EntityPattern(
        "secret",
        r"""(?<![A-Za-z0-9]) (?P<value>
            eyJ[\w\-]{8}[\w.\-]*+
          | A[KS]IA[A-Z0-9]{16}[\w\-]*+
          | (?:gh[oprsu]_|github_pat_|glpat-|xox[abprs]-|[prs]k_(?:live|test)_|AIza)[\w\-]{12,}+
          | [0-9A-Fa-f]{8} (?:-[0-9A-Fa-f]{4}){3} -[0-9A-Fa-f]{12}
          | (?:[a-z]{2,8}_)? (?=\d{0,30}+[A-Fa-f]{1,15}+\d++[A-Fa-f]) [0-9A-Fa-f]{16,}+ (?![\w+/\-])
        )""",
    ),
    EntityPattern("secret", rf"(?<!{_KEY_CHARACTER}) (?P<value> {_KEY_CHARACTER}{{16,}}+ ={{0,2}} )", "random"),
]
_LABELLED_SECRET_PATTERNS = [
    EntityPattern(
        "secret",
        r"""(?: (?i:(?:api|access|secret|private)[ _\-]?key|token|secret|passw(?:or)?d|pwd) ["' ]?[:=]
              | 密[码碼钥鑰] [ ]?[:=是为為] )
            [ ]{0,2}["']? (?P<value> (?=[!-~]{0,40}?(?:[A-Za-z][!-/@_]?\d|\d[A-Za-z]|\d{6}))
            [!#-&*+\-./0-9=?-Z^_a-z~]{5,200} [A-Za-z0-9!#$=] )""",
    ),
]

_CHINESE_MOBILE = rf"""
    1[3-9]\d (?: {_GAP}?\d{{4}}{_GAP}?\d{{4}} | {_GAP}\d{{3}}{_GAP}\d{{5}}
               | \d{_GAP}(?:\d{{3}}{_GAP}\d{{4}}|\d{{4}}{_GAP}?\d{{3}})
               | {_GAP}\d{{3}}{_GAP}\d{{3}}{_GAP}\d\d | [ ]?\*{{4}}[ ]?\d{{4}} )
"""
_CHINESE_AREA_CODE = r"0(?:10|2\d|[3-9]\d\d)"
_NORTH_AMERICAN = (
    rf"(?:\([ ]?[2-9]\d\d[ ]?\){_GAP}?\d{{3}}{_GAP}?|[2-9]\d\d(?:{_GAP}|/)\d{{3}}(?:{_GAP}|/)?|[2-9]\d{{5}}-)\d{{4}}"
)
_NEXT_DIGIT = r"(?:[ ().\-/]{0,3}\d)"
_PHONE_LABEL = r"""
    (?i:\b(?:tel|telephone|phone|mobile|cell|fax|call|dial|whatsapp|hotline)(?![a-z]))
  | [电電][话話] | 手[机機] | 座[机機] | [传傳]真 | [热熱][线線] | 致[电電] | [拨撥]打 | [联聯][系繫]方式
"""
_PRODUCT_LABEL = r"""
    (?: (?i:\b(?:order|invoice|sku|isbn|serial|part|product|item|model|error|code|ticket|tracking|ref|id)
            (?:[ ](?:number|no|id|code))?(?:[ ]is)?)
      | (?:[订訂][单單]|[单單编編货貨型列][号號]|[错錯][误誤代]?[码碼])[号號是为]{0,2} | [$¥€£] ) [ :.\#]{0,3}
"""
_PHONE_PATTERNS = [
    # In order: Chinese mobile, North American, Chinese landline, Chinese mobile in any grouping, toll-free, and
    # international numbers.
    EntityPattern(
        "phone",
        rf"""(?<!\d)(?<!\d\.)(?=[\d(+]) (?: (?<![A-Z]) | (?<=TEL) | (?<=[VW]X) ) (?P<value>
            (?:\(?(?:\+[ ]?|00)?86\)?{_GAP}?|0)? {_CHINESE_MOBILE}
          | (?<![a-z]) (?:\+?1{_GAP}?)? {_NORTH_AMERICAN} (?!-\d{{1,9}}(?!\d|{_GAP}\d))
          | (?:\+?86{_GAP}?)? (?:\({_CHINESE_AREA_CODE}\)|{_CHINESE_AREA_CODE})
            (?:{_GAP}|-[ ]?-)? [2-9]\d{{2,3}}{_GAP}?\d{{4}}
          | (?<!\d[ ]) 1[ ]?[3-9] (?:[ \-]?\d){{9}} (?![ ]\d)
          | [48]00 (?: {_GAP}\d{{4}} | \d{_GAP}\d{{3}} ) {_GAP}\d{{3}}
          | (?: \(?\+[ ]?(?!\d+\.\d{{1,2}}(?![\d.])|\d\.\d++(?!\.\d))
              | (?<![a-z])(?:00|011[ \-])(?=[1-9]\d{{0,2}}[ \-(]|[1-9]\d{{9}}) )
            [1-9]{_NEXT_DIGIT}{{7,14}}
        ) (?!\d)""",
    ),
    EntityPattern(
        "phone",
        rf"(?:{_PHONE_LABEL}) {_LABEL_GAP} (?<![A-Z$¥]) {_NOT_DATE} (?P<value> \(?\d{_NEXT_DIGIT}{{6,14}} ) (?![\d元])",
    ),
    # With neither a country code nor a known grouping, a number is masked unless it is labelled as something else.
    EntityPattern(
        "phone",
        rf"""{_PRODUCT_LABEL} \d[\d\-]{{0,30}}+
          | {_START} (?<![\#_\-]) {_NOT_DATE} (?P<value>
                (?!214748364|429496729) 1?[2-9][0-8]\d[2-9]\d{{6}}
              | (?<!\d[ :,]) \(?0[1-9] (?:\)?[ .\-/]?\d){{8,9}} ) {_END}""",
    ),
]

# Prefilters and their patterns, in order of precedence: a URL can contain an @, and a key a run of digits.
STAGES = [
    (r"[/?#](?:(?<=[\w/\]].)|(?<=[:/] /))", _URL_PATTERNS),
    (r"@|[\[(][Aa][Tt][\])]", _EMAIL_PATTERNS),
    (r"\d(?<=[A-Za-z ]\d)\d(?:[ \-]?[A-Za-z0-9]){11}", _IBAN_PATTERNS),
    (r"[0-9A-Z](?:(?=[\w+/\-]{7})|(?<=[\w+/\-]{8}))", _KEY_PATTERNS),
    (r"[:=是为為](?i:(?<=[ydnt码碼钥鑰].)|(?<=[ydnt码碼钥鑰][\"' ].))", _LABELLED_SECRET_PATTERNS),
    (r"\d(?:[ .\-]{0,3}\d){8}", _ACCOUNT_PATTERNS),
    (r"\d\.\d{1,3}\.\d{1,3}\.\d|:[0-9A-Fa-f]{0,4}:", _IP_PATTERNS),
    (r"\d(?:[ ().\-/*]{0,6}\d){6}", _PHONE_PATTERNS),
]
