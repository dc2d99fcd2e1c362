"""The default neural model against the same network in PyTorch with a full softmax: time to a valid perplexity of 135.

    python -m bench.nnlm PTB_TRAIN PTB_VALID

Both have the same layers, initial weights, batches, dropout, Adam and learning rate decay. That schedule is at its best
only at its end, so each trains for about the minimum number of passes that reaches the target, and restarts with 10%
more if it misses. Only the successful run is timed. lexmill's time includes its initialization, checkpoint and checks;
PyTorch's is its training loop alone. The same code then scores both on the whole valid split.
"""

import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

import numpy as np

from bench.common import HEADER, THREADS, Cost, create_parser, measure_in_subprocess, print_comparison, time_call
from lexmill.corpus.store import Corpus
from lexmill.models import nnlm
from lexmill.models.job import TrainingJob
from lexmill.models.nnlm.initialization import initialize_from_counts
from lexmill.models.nnlm.model import NeuralModel
from lexmill.models.nnlm.network import Network
from lexmill.models.nnlm.ngrams import NGrams
from lexmill.models.nnlm.trainer import DENSE_RATE_FACTOR, DENSE_WEIGHTS
from lexmill.models.nnlm.training import compute_target_frequencies
from lexmill.models.optimizers import EPSILON, ONE_MINUS_BETA1, ONE_MINUS_BETA2, compute_learning_rate
from lexmill.models.shuffling import get_shuffled_indices
from tests.support import make_corpus

MAX_ATTEMPTS = 4


def train_in_lexmill(settings: nnlm.Settings, corpus: Corpus) -> tuple[float, NeuralModel]:
    directory = Path(mkdtemp(dir=corpus.directory))
    job = TrainingJob(corpus, directory, directory / "checkpoints", THREADS)
    seconds, _ = time_call(lambda: nnlm.train(settings, job))
    return seconds, NeuralModel.load(directory)


def train_in_pytorch(settings: nnlm.Settings, corpus: Corpus) -> tuple[float, NeuralModel]:
    import torch
    from torch.nn import functional

    torch.set_num_threads(THREADS)
    torch.set_flush_denormal(True)
    ngrams = NGrams(corpus.split("train"), len(corpus.words), settings.context_size)
    frequencies = compute_target_frequencies(corpus, len(corpus.words))
    network = Network.initialize(settings, frequencies)
    initialize_from_counts(network, corpus.split("train"), frequencies)
    # The tensors share memory with `network`, so training them trains it.
    weights = {name: torch.from_numpy(weight).requires_grad_() for name, weight in network.weights.items()}
    parameter_groups = [
        {
            "params": [weight],
            "lr_scale": DENSE_RATE_FACTOR if name in DENSE_WEIGHTS else 1,
            "weight_decay": settings.weight_decay if weight.ndim > 1 else 0,
        }
        for name, weight in weights.items()
    ]
    betas = (1 - float(ONE_MINUS_BETA1), 1 - float(ONE_MINUS_BETA2))
    optimizer = torch.optim.AdamW(parameter_groups, betas=betas, eps=float(EPSILON), fused=True)
    batch_size, step_count = settings.batch_size, settings.epoch_size // settings.batch_size
    indices = get_shuffled_indices(len(ngrams), 0, step_count * batch_size, settings.seed)
    all_contexts, all_targets = (torch.from_numpy(ids.astype(np.int64)) for ids in ngrams.get_examples(indices))

    start_time = time.perf_counter()
    batches = zip(all_contexts.split(batch_size), all_targets.split(batch_size), strict=True)
    for step, (contexts, targets) in enumerate(batches):
        for group in optimizer.param_groups:
            group["lr"] = group["lr_scale"] * compute_learning_rate(settings.learning_rate, step, step_count)
        inputs = functional.embedding(contexts, weights["embeddings"]).flatten(1)
        inputs = functional.dropout(inputs, settings.input_dropout)
        hidden = torch.addmm(weights["hidden_bias"], inputs, weights["hidden"]).relu()
        outputs = functional.dropout(hidden, settings.dropout) @ weights["projection"]
        logits = functional.linear(outputs, weights["embeddings"][:-1], weights["output_bias"])
        optimizer.zero_grad()
        functional.cross_entropy(logits, targets).backward()
        optimizer.step()
    return time.perf_counter() - start_time, NeuralModel(corpus.words, network)


def train_and_score(library: str, directory: Path, passes: float) -> tuple[float, float]:
    """Return the training time in seconds and the valid perplexity."""
    corpus, train = Corpus(directory), {"lexmill": train_in_lexmill, "pytorch": train_in_pytorch}[library]
    ngram_count = len(NGrams(corpus.split("train"), len(corpus.words), 0))
    epoch_size = int(passes * ngram_count)
    settings = nnlm.Settings(name=library, valid_size=1, max_vocabulary=None, epochs=1, epoch_size=epoch_size)
    seconds, model = train(settings.resolve_for_corpus(ngram_count), corpus)
    return seconds, float(np.exp(-model.compute_log_probabilities(corpus.split("valid")).mean()))


def measure_time_to_target(library: str, directory: Path, passes: float, target_perplexity: float) -> Cost:
    for _ in range(MAX_ATTEMPTS):
        cost = measure_in_subprocess(train_and_score, library, directory, passes)
        notes = f"{library} {cost.output:.1f} after {passes:.2f} passes"
        if cost.output <= target_perplexity:
            return Cost(cost.seconds, cost.peak_mb, notes)
        print(f"above the target perplexity: {notes}", file=sys.stderr)
        passes *= 1.1
    sys.exit(f"{library} did not reach perplexity {target_perplexity} in {MAX_ATTEMPTS} attempts")


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("train", type=Path)
    parser.add_argument("valid", type=Path)
    parser.add_argument("--goal", type=float, default=135)
    parser.add_argument("--passes", type=float, nargs=2, default=[1.1, 1.1], metavar=("LEXMILL", "PYTORCH"))
    arguments = parser.parse_args()
    splits = (path.read_text(encoding="utf-8").strip().splitlines() for path in (arguments.train, arguments.valid))
    with TemporaryDirectory() as directory:
        corpus = make_corpus(Path(directory), *splits)
        measure_in_subprocess(train_and_score, "lexmill", corpus.directory, 0.02)  # Fills Numba's cache.
        cost = measure_time_to_target("lexmill", corpus.directory, arguments.passes[0], arguments.goal)
        peer_cost = measure_time_to_target("pytorch", corpus.directory, arguments.passes[1], arguments.goal)
    print(HEADER)
    notes = f"{cost.output}; {peer_cost.output}"
    print_comparison(f"nnlm to valid perplexity {arguments.goal:g}", cost, "PyTorch, full softmax", peer_cost, notes)


if __name__ == "__main__":
    main()
