"""Kill runs after random delays. `latest` must verify after each kill, and the same command must then complete.

python -m bench.kills [--kills 100]
"""

import os
import random
import signal
from collections import Counter
from contextlib import suppress
from pathlib import Path
from subprocess import DEVNULL, Popen, TimeoutExpired, run
from tempfile import TemporaryDirectory

from bench.common import LEXMILL, create_parser, time_call
from lexmill.io.files import TEMPORARY_PREFIX, read_json
from lexmill.release.store import ReleaseStore
from lexmill.release_format.file_names import LATEST_LINK, VOCABULARY_FILE
from lexmill.release_format.integrity import find_corruption

RUN_COMMAND = [*LEXMILL, "run", "--cores", "8"]
CONFIG = """\
corpora: [{name: news, sources: [{path: text}], min_count: 1, holdout: 0, evaluation: []}]
models: [{name: skipgram, kind: skipgram, vector_size: 32, epochs: 20}, {name: kn3, kind: kneser_ney, order: 3}]
"""


def kill_and_rerun(directory: Path, corpus: str, delay: float, whole_group: bool) -> str | None:
    """Return the steps that were running at the kill, or None if the run exited within `delay` seconds."""
    with Popen(RUN_COMMAND, cwd=directory, process_group=0, stdout=DEVNULL, stderr=DEVNULL) as process:
        with suppress(TimeoutExpired):
            process.wait(delay)
        if is_running := process.poll() is None:
            (os.killpg if whole_group else os.kill)(process.pid, signal.SIGKILL)
    steps = sorted({path.parent.name for path in directory.glob(f"results/{corpus}/*/{TEMPORARY_PREFIX}*")})
    latest = directory / "releases" / corpus / LATEST_LINK
    assert not find_corruption(latest.resolve())
    rerun = run(RUN_COMMAND, cwd=directory, capture_output=True, text=True)
    assert rerun.returncode == 0, rerun.stderr
    assert not find_corruption(latest.resolve())
    return ("+".join(steps) or "between jobs") if is_running else None


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    rng = random.Random(arguments.seed)
    with TemporaryDirectory() as temporary_directory:
        directory = Path(temporary_directory)
        (directory / "text").mkdir()
        (directory / "config.yaml").write_text(CONFIG)
        topics = [[f"t{topic}w{word}" for word in range(12)] for topic in range(8)]
        sentences = (" ".join(rng.choices(rng.choice(topics), k=10)) for _ in range(3000))
        (directory / "text/base.txt").write_text("\n".join(sentences))
        for word in ("cold", "warm"):
            (directory / "text/today.txt").write_text(word)
            run_seconds, _ = time_call(lambda: run(RUN_COMMAND, cwd=directory, capture_output=True, check=True))
        step_counts: Counter[str | None] = Counter()
        while (kill_count := step_counts.total() - step_counts[None]) < arguments.kills:
            word = f"day{step_counts.total()}"
            (directory / "text/today.txt").write_text(word)
            step_counts[kill_and_rerun(directory, "news", rng.uniform(0, run_seconds), kill_count % 2 == 0)] += 1
            assert word in read_json(directory / "releases/news/latest/skipgram" / VOCABULARY_FILE)["words"]
            assert len(ReleaseStore(directory / "releases/news").list_versions()) == step_counts.total() + 2
    del step_counts[None]
    print(f"{kill_count} kills, half of the parent only; all verified and completed. By step: {dict(step_counts)}")


if __name__ == "__main__":
    main()
