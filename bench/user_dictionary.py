"""Tokens and speed with a user dictionary that has frequencies, against jieba with the same dictionary.

    python -m bench.user_dictionary DICTIONARY...

The text is the Chinese demo corpus. jieba gets it after lexmill's normalization and masking, which are timed for
lexmill only. A token agrees if both its boundaries do, and punctuation counts. Times are CPU seconds, with loading.
"""

import time
import warnings
from itertools import accumulate, pairwise
from pathlib import Path

from bench.common import create_parser, print_row, print_table_header
from bench.large_texts import read_chinese_documents
from lexmill.config.tokenizer import TokenizerSettings
from lexmill.text.tokenizer import Tokenizer


def list_spans(tokens: list[str]) -> set[tuple[int, int]]:
    return set(pairwise(accumulate(map(len, tokens), initial=0)))


def compare_with_jieba(path: Path, documents: list[str]) -> None:
    with warnings.catch_warnings(action="ignore"):
        import jieba
    jieba.setLogLevel("ERROR")

    start_time = time.process_time()
    tokenizer = Tokenizer.create(TokenizerSettings(user_dicts=[str(path)], keep_punctuation=True), "zh")
    tokenized = tokenizer.tokenize_many(documents)
    seconds = time.process_time() - start_time

    texts = list(map(tokenizer.preprocess_text, documents))
    start_time = time.process_time()
    reference = jieba.Tokenizer()
    reference.load_userdict(str(path))
    reference_tokenized = list(map(reference.lcut, texts))
    reference_seconds = time.process_time() - start_time

    equal_count = token_count = 0
    for tokens, reference_tokens in zip(tokenized, reference_tokenized, strict=True):
        reference_spans = list_spans([token for token in reference_tokens if token.strip()])
        equal_count += len(reference_spans & list_spans(tokens))
        token_count += len(reference_spans)
    line_count = len(path.read_bytes().splitlines())
    agreement = f"{equal_count / token_count:.2%} of {token_count:,}"
    print_row(path.name, f"{line_count:,}", agreement, seconds, reference_seconds, f"{reference_seconds / seconds:.1f}")


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("dictionaries", type=Path, nargs="+")
    paths, documents = parser.parse_args().dictionaries, read_chinese_documents()
    print_table_header("Dictionary", "Lines", "Tokens equal to jieba's", "lexmill, s", "jieba, s", "Ratio")
    for path in paths:
        compare_with_jieba(path, documents)


if __name__ == "__main__":
    main()
