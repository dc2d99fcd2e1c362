"""Kneser-Ney against KenLM: building a 5-gram model, and scoring text from Python.

    python -m bench.kneser_ney TEXT

TEXT has one sentence a line, with spaces between its words. install_kenlm.py installs lmplz and the `kenlm` module.

Building and exporting are timed as whole processes, including start-up, and like lmplz they may use every core. Scoring
is single-threaded for both, with the model loaded and the same lines scored before, as in a service after warm-up.
"""

import sys
import timeit
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.common import (
    HEADER,
    THREADS,
    Cost,
    call_in_subprocess,
    create_parser,
    get_size_mb,
    print_comparison,
    run_command,
)
from lexmill.io.files import read_json
from lexmill.model_resolution.model_registry import train_model
from lexmill.system import configure_garbage_collector

ORDER = 5
HOLDOUT_INTERVAL = 20  # In lines.
WARMUP_LINE_COUNT = 20_000
MAX_SCORE_DIFFERENCE = 1e-4  # In log10 per token. KenLM sums in float32.


def build_model(text_path: Path, directory: Path) -> None:
    """Run the workflow's steps from text to a stored model."""
    configure_garbage_collector()
    from lexmill.config.corpus import CorpusSettings
    from lexmill.corpus.build import build_corpus
    from lexmill.corpus.shard import tokenize_shard
    from lexmill.models import kneser_ney
    from lexmill.models.job import TrainingJob
    from lexmill.sources.input_file import InputFile
    from lexmill.text.tokenizer import Tokenizer

    no_preprocessing = {"tokenizer": {"kind": "whitespace", "normalize": False}, "min_count": 1, "deduplicate": False}
    settings = CorpusSettings(name="bench", sources=[{"path": str(text_path), "split": "train"}], **no_preprocessing)
    tokenizer = Tokenizer.create(settings.tokenizer, settings.language)
    tokenize_shard([InputFile(text_path, str(text_path))], settings.sources[0], tokenizer, directory / "shard", THREADS)
    corpus = build_corpus(settings, tokenizer, [[directory / "shard"]], directory / "corpus", THREADS)
    (directory / "kn").mkdir()
    model_settings = kneser_ney.Settings(name="kn", order=ORDER, prune=(0,))  # lmplz does not prune by default.
    threads = min(THREADS, model_settings.get_max_useful_threads(corpus.summary["tokens"]))
    train_model(model_settings, TrainingJob(corpus, directory / "kn", directory / "checkpoints", threads))


def export_arpa(directory: Path) -> None:
    from lexmill.models.kneser_ney.arpa import write_arpa

    write_arpa(directory / "kn", directory / "kn.arpa")


def measure_build_and_export(text_path: Path, directory: Path) -> tuple[Cost, Cost]:
    return call_in_subprocess(build_model, text_path, directory), call_in_subprocess(export_arpa, directory)


def split_text(text_path: Path, train_path: Path, warmup_path: Path) -> list[str]:
    """Write the training text and its first WARMUP_LINE_COUNT lines, and return the held-out lines."""
    holdout_lines = []
    with text_path.open(encoding="utf-8") as lines, train_path.open("w", encoding="utf-8") as train_file:
        for index, line in enumerate(lines):
            line = line.replace("<unk>", "_unk_")  # lmplz rejects its special tokens.
            if not line.strip():  # lmplz would count it as a sentence.
                continue
            if index % HOLDOUT_INTERVAL:
                train_file.write(line)
            else:
                holdout_lines.append(line.strip())
    with train_path.open(encoding="utf-8") as lines:
        warmup_path.write_text("".join(islice(lines, WARMUP_LINE_COUNT)), encoding="utf-8")
    return holdout_lines


def count_ngrams(arpa_path: Path) -> int:
    with arpa_path.open(encoding="utf-8") as lines:
        count_lines = islice((line for line in lines if line.startswith("ngram ")), ORDER)
        return sum(int(line.partition("=")[2]) for line in count_lines)


def compare_building(train_path: Path, directory: Path) -> None:
    build, export = measure_build_and_export(train_path, directory)
    arpa = directory / "lmplz.arpa"
    options = ("-o", str(ORDER), "-S", "1G", "-T", directory)
    peer_cost = run_command("lmplz", *options, "--text", train_path, "--arpa", arpa)
    token_count = read_json(directory / "corpus/summary.json")["tokens"]
    model_mb = get_size_mb(directory / "kn")
    notes = f"stored in {model_mb:.0f} MB; its ARPA has {arpa.stat().st_size / 1e6:.0f} MB"
    print(HEADER)
    print_comparison(f"5-gram model from {token_count / 1e6:.1f}M tokens", build, "lmplz -S 1G", peer_cost, notes)
    total_cost = Cost(build.seconds + export.seconds, max(build.peak_mb, export.peak_mb))
    notes = f"{count_ngrams(directory / 'kn.arpa'):,} n-grams against {count_ngrams(arpa):,}"
    print_comparison("The same, exported as ARPA", total_cost, "lmplz -S 1G", peer_cost, notes)


def compare_scoring(lines: list[str], directory: Path) -> None:
    import kenlm

    from lexmill.api.language_model import UNKNOWN_WORD_LOG10, ScoringRules, TextLanguageModel
    from lexmill.model_resolution.model_registry import load_language_model
    from lexmill.text.tokenizer import Tokenizer

    rules = ScoringRules(charges_characters=False, has_unknown_token=True)  # As KenLM scores.
    tokenizer = Tokenizer.load(directory / "corpus/tokenizer")
    model = TextLanguageModel(load_language_model(directory / "kn"), tokenizer, rules)
    config = kenlm.Config()
    config.show_progress = False
    peer_model = kenlm.Model(str(directory / "kn.arpa"), config)

    scores = model.score_texts(lines)
    difference = max(
        abs(log_probability - UNKNOWN_WORD_LOG10 * oov_count - peer_model.score(line)) / token_count
        for line, (log_probability, token_count, oov_count) in zip(lines, scores, strict=True)
        if token_count == len(line.split()) + 1  # lexmill splits a very long line into several sentences.
    )
    cost, peer_cost = (
        Cost(min(timeit.repeat(score_lines, number=1, repeat=5)))
        for score_lines in (lambda: model.score(lines), lambda: list(map(peer_model.score, lines)))
    )
    notes = f"best of 5; on our ARPA file its scores differ from ours by at most {difference:.0e} a token"
    print_comparison(f"Score {sum(s.tokens for s in scores):,} held-out tokens", cost, "kenlm", peer_cost, notes)
    if difference > MAX_SCORE_DIFFERENCE:
        sys.exit(f"kenlm's scores differ from lexmill's by {difference:.0e} per token, above {MAX_SCORE_DIFFERENCE}")


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("text", type=Path)
    arguments = parser.parse_args()
    with TemporaryDirectory() as directory:
        train_path, warmup_path = Path(directory, "train.txt"), Path(directory, "warmup.txt")
        holdout_lines = split_text(arguments.text, train_path, warmup_path)
        measure_build_and_export(warmup_path, Path(directory, "warmup"))  # Fills Numba's cache.
        compare_building(train_path, Path(directory, "timed"))
        compare_scoring(holdout_lines, Path(directory, "timed"))


if __name__ == "__main__":
    main()
