"""Install KenLM, a peer in the benchmarks, from its source distribution.

python -m bench.install_kenlm [--lmplz PREFIX]

That installs the Python module. With --lmplz it builds PREFIX/bin/lmplz instead, with the Boost and CMake in PREFIX.
"""

import shutil
import subprocess
import sys
import tarfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.common import THREADS, create_parser
from lexmill.config.source import SourceSettings
from lexmill.libraries import get_installed_version
from lexmill.sources.download import fetch_source

VERSION = "0.3.0"
SHA256 = "c4628bb9fb63c8a6f9240035b8b037385cfc404cb72e933cf48878291edac1e8"


@contextmanager
def extract_source() -> Iterator[Path]:
    archive_path = fetch_source(SourceSettings(pypi=f"kenlm=={VERSION}", sha256=SHA256)).path
    with TemporaryDirectory() as directory, tarfile.open(archive_path) as archive:
        archive.extractall(directory)
        yield Path(directory, f"kenlm-{VERSION}")


def install_module() -> None:
    """The archive's C++ file does not compile on Python 3.14 or later, so Cython generates it again."""
    with extract_source() as directory:
        for command in (["cython", "--cplus", "-3", "python/kenlm.pyx"], ["pip", "install", "--quiet", "."]):
            subprocess.run([sys.executable, "-P", "-m", *command], cwd=directory, check=True)


def build_lmplz(prefix: Path) -> None:
    """Use KenLM's own release build, so that the peer is as fast as its users' copies."""
    variables = {
        "CMAKE_PREFIX_PATH": prefix,
        # Boost needs the prefix's libstdc++, which is newer than the compiler's.
        "CMAKE_EXE_LINKER_FLAGS": f"-L{prefix}/lib -Wl,-rpath,{prefix}/lib",
        "CMAKE_CXX_FLAGS": "-w",
        "ENABLE_INTERPOLATE": "OFF",
    }
    with extract_source() as directory:
        for options in (
            [
                "-B",
                "build",
                "--log-level=ERROR",
                "-Wno-author",
                *(f"-D{name}={value}" for name, value in variables.items()),
            ],
            ["--build", "build", "--target", "lmplz", "--parallel", str(THREADS)],
        ):
            subprocess.run([prefix / "bin/cmake", *options], cwd=directory, check=True, stdout=subprocess.DEVNULL)
        shutil.copy(directory / "build/bin/lmplz", prefix / "bin")


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("--lmplz", type=Path, metavar="PREFIX")
    if prefix := parser.parse_args().lmplz:
        build_lmplz(prefix.resolve())
    elif not get_installed_version("kenlm"):
        install_module()


if __name__ == "__main__":
    main()
