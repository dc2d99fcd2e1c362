"""`lexmill run` with a tokenizer function that wraps `jieba.lcut`, against the jieba and gensim script it replaces.

    python -m bench.tokenizer_function [TEXT] [--megabytes 20]

Both train one skip-gram model at gensim's defaults, on all cores, and are timed as whole processes. The usual script
tokenizes in one process, into lists. The tuned one uses a process pool and `corpus_file`, like baseline_script.py.
lexmill's masking, deduplication and holdout are off, since the scripts have none and the vocabularies must be equal.
"""

import sys
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import lexmill
from bench.common import HEADER, THREADS, Cost, create_parser, print_comparison, run_command, run_project
from bench.large_texts import write_chinese_text
from bench.vector_runs import EQUAL_SETTINGS
from lexmill.io.files import read_json

WARMUP_LINE_COUNT = 300
FUNCTION_MODULE = """
import jieba
jieba.setLogLevel("ERROR")
def tokenize_text(text):
    return jieba.lcut(text)
"""
SCRIPT_START = """
import json, multiprocessing, sys
from gensim.models import Word2Vec
from our_text import tokenize_text
lines, threads = open(sys.argv[1], encoding="utf-8"), int(sys.argv[2])
"""
SCRIPT_END = """
vectors.save_word2vec_format("vectors.bin", binary=True)
json.dump({word: int(vectors.get_vecattr(word, "count")) for word in vectors.index_to_key}, open("counts.json", "w"))
"""
SCRIPTS = {
    "the usual script": """
sentences = [[token for token in tokenize_text(line) if token.strip()] for line in lines]
vectors = Word2Vec(sentences, sg=1, workers=threads).wv
""",
    "the tuned script": """
def tokenize_line(line):
    return " ".join(tokenize_text(line))
with multiprocessing.get_context("fork").Pool(threads) as pool, open("tokens.txt", "w", encoding="utf-8") as output:
    output.writelines(pool.imap(tokenize_line, lines, 500))
vectors = Word2Vec(corpus_file="tokens.txt", sg=1, workers=threads).wv
""",
}


def run_function_project(directory: Path, text_path: Path) -> Cost:
    directory.mkdir()
    (directory / "our_text.py").write_text(FUNCTION_MODULE)
    corpus = {
        "name": "text",
        "language": "zh",
        "tokenizer": {"kind": "function", "function": "our_text:tokenize_text", "mask_pii": False},
        "sources": [{"path": str(text_path), "format": "text"}],
        **{"min_count": 5, "holdout": 0, "deduplicate": False, "evaluation": []},
    }
    models = [{"name": "skipgram", "kind": "skipgram", **EQUAL_SETTINGS}]
    return run_project(directory, {"corpora": [corpus], "models": models})


def compare_with_scripts(directory: Path, text_path: Path) -> None:
    cost = run_function_project(directory, text_path)
    release = lexmill.load(directory / "releases/text/latest")
    table = release.vectors("skipgram").table
    counts = dict(zip(table.words, table.counts.tolist(), strict=True))
    timings = ", ".join(f"{stage['step']} {stage['seconds']:.1f} s" for stage in release.manifest["stages"])
    for name, script in SCRIPTS.items():
        command = (sys.executable, "-c", SCRIPT_START + script + SCRIPT_END, text_path, str(THREADS))
        peer_cost = run_command(*command, cwd=directory)
        peer_counts = read_json(directory / "counts.json")
        notes = (
            f"{len(counts.items() & peer_counts.items()):,} of our {len(counts):,} words and the script's"
            f" {len(peer_counts):,} have equal counts;"
            f" CPU {cost.cpu_seconds:.0f} s against {peer_cost.cpu_seconds:.0f} s; {timings}"
        )
        print_comparison(f"`jieba.lcut`, {text_path.stat().st_size / 1e6:.0f} MB", cost, name, peer_cost, notes)


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("text", type=Path, nargs="?", help="Chinese text, one document per line; default: generated")
    parser.add_argument("--megabytes", type=float, default=20, help="the size of the generated text")
    arguments = parser.parse_args()
    print(HEADER)
    with TemporaryDirectory() as name:
        directory = Path(name)
        text_path = arguments.text or write_chinese_text(directory / "chinese.txt", arguments.megabytes)
        with text_path.open("rb") as lines:
            (directory / "small.txt").write_bytes(b"".join(islice(lines, WARMUP_LINE_COUNT)))
        run_function_project(directory / "warm-up", directory / "small.txt")  # Fills Numba's and jieba's caches.
        compare_with_scripts(directory / "project", text_path.resolve())


if __name__ == "__main__":
    main()
