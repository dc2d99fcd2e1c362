import random
import tarfile
import zipfile

import pytest

from tests.project import SKIPGRAM, Project
from tests.report.browser import DESKTOP, Page, start_chromium, start_firefox
from tests.support import make_topic_sentences

MARKUP = ("</script>", "<!--<script>", "<img/src=x/onerror=alert(1)>", "\"'&amp;")
CHINESE_TOPICS = [
    topic.split()
    for topic in (
        "母亲 父亲 儿子 女儿 妻子 丈夫 孩子 家庭 头发 借口",
        "北京大学 清华大学 中国科学院 中国人民大学 中国社会科学院 研究生 教授 博士 著名 显著",
        "政府 主席 总理 会议 政策 改革 国家 人民 干部 答复",
        "银行 贷款 利率 存款 股票 市场 资金 投资 干燥 里面 email don't",
    )
]
LONG_WORD = "pneumonoultramicroscopicsilicovolcanoconiosis" * 2
MEMBER_SIZES = {"reviews/positive.txt": 12_000, "reviews/negative.txt": 9_000, "news.txt": 30_000}
MODELS = (
    SKIPGRAM,
    {"name": "weak", "kind": "cbow", "vector_size": 1, "epochs": 20},
    {"name": "kn1", "kind": "kneser_ney", "order": 1},
    {"name": "kn2", "kind": "kneser_ney", "order": 2},
)


@pytest.fixture(scope="session")
def news_project(tmp_path_factory):
    """v0001 and v0002 are published, v0002 with new words; v0003 has lost most of its text and is held."""
    directory = tmp_path_factory.mktemp("project")
    pairs = [f"t0w{word}\tt{word % 2}w{other}\t{9 - 8 * (word % 2)}" for word in range(12) for other in range(word)]
    (directory / "pairs.tsv").write_text("\n".join([*pairs, "t0w0\t</table>\tunsure"]))
    (directory / "questions.txt").write_text(": <b>one</b>\nt0w0 t0w1 t1w0 t1w1\n")
    datasets = [
        {"name": "topics", "task": "similarity", "source": {"path": "pairs.tsv"}, "credit": "<i>Invented</i>"},
        {"name": "questions", "task": "analogy", "source": {"path": "questions.txt"}},
    ]
    tokenizer = {"kind": "whitespace", "normalize": False}
    gates = {"max_score_drop": False, "continuity": False}  # In one dimension, the weak model is random.
    project = Project(directory, MODELS, evaluation=datasets, tokenizer=tokenizer, holdout=0.1, gates=gates)
    project.write("<u>photo.png", ["not text"])
    assert project.run().succeeded
    added = [f"{line} {' '.join(MARKUP)} 母亲" for line in make_topic_sentences(30, seed=1)]
    project.write("b.txt", added)
    assert project.run().succeeded
    project.write("a.txt", make_topic_sentences(100))
    project.run()
    assert project.list_states() == ["superseded", "latest", "held"]
    return project


@pytest.fixture(scope="session")
def chinese_project(tmp_path_factory):
    """Two versions, read from one zip by two sources, and from a tar. The second has a long word."""
    directory, rng = tmp_path_factory.mktemp("project"), random.Random(0)
    with zipfile.ZipFile(directory / "data.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, size in MEMBER_SIZES.items():
            lines = ("，".join(rng.choices(rng.choice(CHINESE_TOPICS), k=8)) for _ in range(size // 50))
            archive.writestr(name, "\n".join(lines).encode()[: size - 3].decode(errors="ignore").encode().ljust(size))
    with tarfile.open(directory / "data.tar.gz", "w:gz") as archive:
        archive.add(directory / "data.zip", "nested.zip")
    sources = [
        {"path": "data.zip", "member": "reviews/*", "credit": "<u>Reviews</u>", "research_only": True},
        {"path": "data.zip", "member": "news.txt", "credit": "News"},
        {"path": "data.tar.gz"},
        {"path": "text", "skip_malformed": True},
    ]
    (directory / "replacements.txt").write_text("老妈\t母亲\n", encoding="utf-8")
    (directory / "pairs.tsv").write_text("母亲\t父亲\t9\n", encoding="utf-8")
    datasets = [{"name": "pairs", "task": "similarity", "source": {"path": "pairs.tsv", "research_only": True}}]
    models = [SKIPGRAM, {**SKIPGRAM, "name": LONG_WORD[:60], "kind": "cbow"}]
    tokenizer = {"replacement_files": ["replacements.txt"]}
    project = Project(directory, models, language="zh", sources=sources, tokenizer=tokenizer, evaluation=datasets)
    project.write("a.txt", ["母亲的手机是13800138000。"])
    project.write("minutes.doc", ["not read"])
    project.write("b.jsonl", ['{"text": "父亲，儿子"}', '{"text": '])
    assert project.run().succeeded
    project.write("c.txt", [f"{LONG_WORD}，{'，'.join(rng.choices(CHINESE_TOPICS[1], k=6))}" for _ in range(20)])
    assert project.run().succeeded
    return project


@pytest.fixture(
    scope="session",
    params=[
        pytest.param(start_chromium, id="chromium"),
        pytest.param(start_firefox, id="firefox", marks=pytest.mark.integration),
    ],
)
def browser(request):
    """Yield the driver, and the list that receives its console messages, script errors and requests."""
    errors = []

    def record_request(event):
        if not event["navigation"] and not event["request"]["url"].startswith("data:"):
            errors.append(event["request"]["url"])

    with request.param() as driver:
        driver.script.add_console_message_handler(lambda entry: errors.append(entry.text))
        driver.script.add_javascript_error_handler(lambda entry: errors.append(entry.text))
        driver.network.add_event_handler("before_request_sent", record_request)
        yield driver, errors


@pytest.fixture
def open_page(browser):
    """Open a path or a URL, and fail the test on any console message, script error, dialog or further request."""
    driver, errors = browser
    errors.clear()

    def open_location(location, viewport=DESKTOP):
        page = Page(driver)
        page.open_url(location if isinstance(location, str) else location.as_uri(), viewport)
        return page

    yield open_location
    driver.get("about:blank")  # Raises an error if a dialog is open.
    assert errors == []


def get_report_path(project, version="v0002"):
    return project.releases.directory / version / "report.html"
