"""HTML pages to token ids, against BeautifulSoup and jieba.

python -m bench.documents HTML_DIRECTORY

HTML_DIRECTORY has Chinese pages, such as the unpacked Debian package libreoffice-help-zh-cn. Times are CPU seconds,
including child processes.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.common import HEADER, Cost, create_parser, get_median_cost, print_comparison, run_command
from bench.corpus import SHARD_SCRIPT

BEAUTIFUL_SOUP_SCRIPT = """
import sys, pathlib, bs4, jieba
jieba.setLogLevel("ERROR")
ids = {}
for path in pathlib.Path(sys.argv[1]).rglob("*.html"):
    text = bs4.BeautifulSoup(path.read_bytes(), sys.argv[2]).get_text(" ")
    [ids.setdefault(token, len(ids)) for token in jieba.cut(text)]
"""


def measure_script(code: str, *arguments: str | Path) -> Cost:
    cost = run_command(sys.executable, "-c", code, *arguments)
    return Cost(cost.cpu_seconds, cost.peak_mb)


def compare_html(html_directory: Path, directory: Path) -> None:
    arguments = (html_directory / "**/*.html", "zh", "jieba", directory, "1")
    measure_script(SHARD_SCRIPT, *arguments)  # Fills Numba's cache.
    costs, peer_costs = [measure_script(SHARD_SCRIPT, *arguments)], {}
    for parser in ("html.parser", "lxml"):  # Interleaved, since a machine's speed drifts within a minute.
        peer_costs[parser] = measure_script(BEAUTIFUL_SOUP_SCRIPT, html_directory, parser)
        costs.append(measure_script(SHARD_SCRIPT, *arguments))
    label, cost = f"{len(list(html_directory.rglob('*.html'))):,} HTML pages to ids", get_median_cost(costs)
    for parser, peer_cost in peer_costs.items():
        notes = "CPU seconds, with start-up; median of 3"
        print_comparison(label, cost, f"BeautifulSoup ({parser}), jieba", peer_cost, notes)


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("html_directory", type=Path)
    html_directory = parser.parse_args().html_directory
    print(HEADER)
    with TemporaryDirectory() as directory:
        compare_html(html_directory, Path(directory))


if __name__ == "__main__":
    main()
