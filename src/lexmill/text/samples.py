"""Sample texts, which a release stores with their tokens to detect an installation that tokenizes differently."""

from collections.abc import Iterable
from typing import TypedDict

from lexmill.errors import LexmillError

# Written for this purpose: a release must not quote its corpus.
SAMPLE_TEXTS = (
    "The U.S. team didn’t pay $1,000.50 to AT&T—it's well-known. Dr. No uses C++, F# and Node.js! Why?",
    "Ｆｕｌｌ width, cafe\u0301, naïve, İzmir, ΟΔΟΣ, привет, 한국어, नमस्ते, ｶﾞｽ, 10², so\u00adft, 👍🏽 🇫🇷 <unk>",
    "The ﬁrst oﬀer was _not_ sent, and they 'll say it isn´t in row_count",
    "研究生命起源的学者在南京市长江大桥上讨论了人工智能，结果令人满意。小岚和阿栩去杭研大厦买了３件T恤。",
    "這個軟體的頭髮乾燥功能很受歡迎，他們看著螢幕瞭解情況。乾隆年间的瓷器没有打坏，⼈们在⻔⼝排队。",
    "版本2.5于24-26日发布，增长3.5%，前端用Vue.js，不用𠮷字",
    "图书 馆 的 管理 员 回家 了",
    "Write to sample@lexmill.invalid, call +1 202 555 0143 or open https://lexmill.invalid/sample?page=1",
)
# For what users' functions do: stop words, stemming, markup, digits, minimum lengths and line breaks.
FUNCTION_SAMPLE_TEXTS = (
    "I was running to the shops, and she is not buying a better one of these 12 apples.\nWe have studied it",
    "<p>RT @sample: #Topic &amp; e-mail_me :-) Sooo GOOD!!!</p>",
    "我们的客服已经把订单退款了，但是他还没有收到吗？\n这是一个非常好的手机，价格也很便宜。",
)


class Sample(TypedDict):
    text: str
    sentences: list[list[str]]  # Each sentence's tokens.


def verify_samples(samples: Iterable[Sample], actual_results: Iterable[list[list[str]]], function: str | None) -> None:
    """Raise an error unless `actual_results` has each sample's stored sentences. `function` is the stored name."""
    for sample, actual in zip(samples, actual_results, strict=True):
        if actual != sample["sentences"]:
            actual_text, expected_text = _format_sentences(actual), _format_sentences(sample["sentences"])
            difference = f"the sample {sample['text']!r} gives {actual_text}, not {expected_text}"
            if function:
                problem = f"the tokenizer function differs from the one that made the release: {difference}"
                raise LexmillError(problem, f"use {function}, with the source and data files that it had then")
            raise create_mismatch_error(difference)


def create_mismatch_error(difference: str) -> LexmillError:
    return LexmillError(
        f"this installation tokenizes text differently from the one that made the release: {difference}",
        "install the versions of lexmill, opencc, regex and rjieba that the release's manifest.json lists",
    )


def _format_sentences(sentences: list[list[str]]) -> str:
    return repr(" | ".join(map(" ".join, sentences)))
