import csv
import random
import re
import shlex
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
from gensim.models import Word2Vec

import lexmill

PAGE = (Path(__file__).parents[1] / "docs/migration.md").read_text("utf-8")
TOPICS = ["订单 退款 发票 支付 余额 账单", "密码 登录 帐号 验证 手机 邮箱", "快递 包裹 地址 仓库 云枢网关 问题"]


def write_inputs(directory):
    for name, content in re.findall(r"```\w+\n# ([\w.]+).*?\n(.*?)```", PAGE, re.DOTALL):
        (directory / name).write_text(content, "utf-8")
    for name, content in {"terms.txt": "云枢网关 99 n", "stop.txt": "问题", "replacements.tsv": "帐号\t账号"}.items():
        (directory / name).write_text(f"{content}\n", "utf-8")
    rng, today = random.Random(0), datetime.now(UTC).date()
    rows = [("的".join(rng.choices(rng.choice(TOPICS).split(), k=7)), "closed", today) for _ in range(400)]
    rows += [("苹果的苹果", "open", today), ("香蕉的香蕉", "closed", today - timedelta(days=200))]
    with (directory / "tickets.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("body", "status", "created"), *rows])


def test_the_config_replaces_the_script(project):
    write_inputs(project.directory)
    subprocess.run([sys.executable, "train.py"], cwd=project.directory, check=True)
    for command in re.search(r"```sh\n(.*?)```", PAGE, re.DOTALL)[1].splitlines():
        result = project.run_command(*shlex.split(command)[1:])
        assert result.returncode == 0, result.stderr
    assert "Compared with the imported vectors: 0 of 17 words are missing" in result.stdout

    old = Word2Vec.load(str(project.directory / "old.model")).wv
    vectors = lexmill.load(project.directory / "releases/tickets/latest").vectors("skipgram")
    assert set(vectors.words) == set(old.index_to_key) >= {"云枢网关", "账号"}
    assert vectors.encode([old.index_to_key])[0].tolist() == list(range(2, 19))

    # Each pair of calls in the table gives the same answer on the imported vectors.
    vectors = lexmill.load(project.directory / "releases/tickets/v0001").vectors("skipgram")
    namespace = {"wv": old, "vectors": vectors, "word": "订单", "other": "退款"}
    calls = re.findall(r"^\| `(.*wv.*)` \| `(.*?)`", PAGE, re.MULTILINE)
    assert len(calls) == 9
    for expected, actual in ([np.array(eval(call, namespace)) for call in pair] for pair in calls):
        if expected.dtype.kind == "U":
            step = max(expected.ndim, 1)  # Of (word, cosine) pairs, only the words.
            assert actual.ravel()[::step].tolist() == expected.ravel()[::step].tolist()
        else:
            np.testing.assert_allclose(actual[2:] if actual.ndim == 2 else actual, expected, atol=1e-6)
