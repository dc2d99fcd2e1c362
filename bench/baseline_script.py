"""The baseline for bench.whole_job: jieba, gensim, and gensim's evaluators and exporters.

python bench/baseline_script.py TEXT en|zh OUTPUT_DIRECTORY THREADS SIMILARITY_FILE... ANALOGY_FILE
"""

import json
import multiprocessing
import re
import sys
from pathlib import Path

import numpy as np
from gensim.models import Word2Vec

WORD_PATTERN = re.compile(r"\w+")


def tokenize_english(line: str) -> str:
    return " ".join(WORD_PATTERN.findall(line.lower())) + "\n"


def tokenize_chinese(line: str) -> str:
    import jieba

    return " ".join(filter(WORD_PATTERN.search, jieba.cut(line.lower()))) + "\n"


def main(text_path: str, language: str, output_directory: str, threads: str, *dataset_paths: str) -> None:
    tokens_path = Path(output_directory, "tokens.txt")
    with (
        multiprocessing.Pool(int(threads)) as pool,
        Path(text_path).open(encoding="utf-8") as lines,
        tokens_path.open("w", encoding="utf-8") as tokens_file,
    ):
        tokens_file.writelines(pool.imap(tokenize_chinese if language == "zh" else tokenize_english, lines, 500))
    scores = {}
    for name, is_skipgram in (("cbow", 0), ("skipgram", 1)):
        vectors = Word2Vec(corpus_file=str(tokens_path), sg=is_skipgram, workers=int(threads)).wv
        scores[name] = [float(vectors.evaluate_word_pairs(path)[1][0]) for path in dataset_paths[:-1]]
        scores[name].append(vectors.evaluate_word_analogies(dataset_paths[-1])[0])
        vectors.save_word2vec_format(f"{output_directory}/{name}.txt")
        vectors.save_word2vec_format(f"{output_directory}/{name}.bin", binary=True)
        np.save(f"{output_directory}/{name}.npy", vectors.vectors)
    print(json.dumps(scores))


if __name__ == "__main__":
    main(*sys.argv[1:])
