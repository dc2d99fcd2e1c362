"""Releases whose tokenizers use every rule that a model2vec export reproduces."""

import numpy as np

from tests.project import SKIPGRAM, Project

ENGLISH_LINES = [
    "The colour of my card isn't right, so I flew to New York",
    "Use mail merge or the e-mail form in Node.js and C++ for $1,000.50",
    "Write to ann@example.org or call +1 202 555 0143 about the U.S. office",
    "Zorblat paid at the café with 4111 1111 1111 1111 at https://example.org/reset?id=7 👍",
    "A new card in York is the first offer for 15% of them",
]
FRAGMENTS = ["new york", "colour card", "mail merge form", "york city", "offer,", "paid,", "call,", "the,"]
ENGLISH_TEXTS = [
    *ENGLISH_LINES,
    "ＮＥＷ  york, new\nyork; new, york and new york new york city",
    "The COLOUR isn’t the ﬁrst o\u00adffer of the cafe\u0301 \x1b[31mcard\x1b[0m",
    "Mail  Merge ⟦card⟧ e-mail mail",
    "bob.b@shop.example.com: (415) 555–2671, order 4155552671, my card",
    "token: ghp_a1B2c3D4e5F6g7H8i9J0 is not internationalization of the form",
    "Zorblat's unheard card",
    "",
    "?!",
]
CHINESE_LINES = ["母亲在银行办理贷款", "父亲喜欢看足球比赛", "我们用云原生平台和Node.js", "请拨打13812345678联系客户"]
CHINESE_TEXTS = [
    *CHINESE_LINES,
    "母親喜歡銀行，父親辦理貸款。",
    "客户用ＮＯＤＥ.JS看云原生比赛",
    "中国人民银行联系我们",
]


def make_english_project(directory, models=(SKIPGRAM,), **tokenizer):
    files = {
        "user_dicts": "mail merge\ne-mail\n",
        "stop_word_files": "the\n",
        "replacement_files": "colour\tcolor\n",
        "blocklist_files": "Zorblat\nVarga\n",
    }
    for key, content in files.items():
        (directory / f"{key}.txt").write_text(content, "utf-8")
    tokenizer = {key: [f"{key}.txt"] for key in files} | {"phrases": {"min_count": 1, "threshold": 0.5}} | tokenizer
    project = Project(directory, models, tokenizer=tokenizer, sources=[{"path": "text", "allow_metadata": True}])
    rng = np.random.default_rng(0)
    project.write("a.txt", [*ENGLISH_LINES, *(" ".join(rng.choice(FRAGMENTS, 6)) for _ in range(100))])
    return project


def make_chinese_project(directory, models=(SKIPGRAM,)):
    (directory / "terms.txt").write_text("云原生\n", "utf-8")
    project = Project(directory, models, language="zh", tokenizer={"user_dicts": ["terms.txt"]})
    project.write("a.txt", CHINESE_LINES)
    return project
