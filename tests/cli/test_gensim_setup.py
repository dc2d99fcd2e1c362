"""`lexmill setup`, and every interface without gensim, in an environment that has all other libraries."""

import os
import shutil
import socket
import subprocess
import sys
import sysconfig
import tarfile
import venv
import zipfile
from pathlib import Path

import pytest

from lexmill.cli.gensim_setup import GENERATED_SOURCES_WHEEL, SOURCE_ARCHIVE, VERSION
from lexmill.io.files import compute_sha256, read_json
from tests.project import UNPRIVILEGED, Project

RELEASE = Path(__file__).parents[1] / "fixtures/release-v1"
MISSING_GENSIM = "gensim is not installed; run `lexmill setup`"
PROGRESS_PREFIXES = ("Installing gensim", "No wheel for this Python")
SETUP_SCRIPT = f"""
from setuptools import Extension, setup
extension = Extension("gensim.inner", ["gensim/inner.c"])
setup(name="gensim", version="{VERSION}", packages=["gensim"], ext_modules=[extension])
"""
EXTENSION_SOURCE = """
#include <Python.h>
static PyModuleDef module = {PyModuleDef_HEAD_INIT, "inner", "compiled"};
PyMODINIT_FUNC PyInit_inner(void) { return PyModuleDef_Init(&module); }
"""


class Environment:
    """A virtual environment of symlinks to this one's libraries, with a directory as its only package index."""

    def __init__(self, directory):
        self.directory, self.index = directory, directory / "index"
        self.index.mkdir()
        venv.create(directory / "env", symlinks=True)
        self.site = next(directory.glob("env/lib/python*/site-packages"))
        for path in Path(sysconfig.get_path("purelib")).iterdir():
            if not path.name.startswith(("gensim", ".")):
                (self.site / path.name).symlink_to(path)
        self.variables = {name: value for name, value in os.environ.items() if not name.startswith("PIP_")} | {
            "PIP_CONFIG_FILE": os.devnull,
            "PIP_NO_INDEX": "1",
            "PIP_FIND_LINKS": str(self.index),
            "LEXMILL_CACHE": str(directory / "cache"),
        }

    def run_python(self, *arguments):
        command = [*UNPRIVILEGED, self.directory / "env/bin/python", *arguments]
        return subprocess.run(command, cwd=self.directory, env=self.variables, capture_output=True, text=True)

    def run_lexmill(self, *arguments):
        return self.run_python("-m", "lexmill", *arguments)

    def run_setup(self, prelude=""):
        """Run the command with the checksums of the index's stub files pinned."""
        checksums = {path.name: compute_sha256(path) for path in self.index.iterdir()}
        script = f"from lexmill.cli import gensim_setup, main\ngensim_setup.CHECKSUMS |= {checksums}\n{prelude}"
        return self.run_python("-c", f"{script}\nmain.main()", "setup")

    def list_gensim_entries(self):
        return sorted(path.name for path in self.site.glob("*gensim*"))

    def add_wheel(self):
        with zipfile.ZipFile(self.index / f"gensim-{VERSION}-py3-none-any.whl", "w") as wheel:
            metadata = f"gensim-{VERSION}.dist-info"
            wheel.writestr("gensim/__init__.py", "ORIGIN = 'index'")
            wheel.writestr(f"{metadata}/METADATA", f"Metadata-Version: 2.1\nName: gensim\nVersion: {VERSION}\n")
            wheel.writestr(f"{metadata}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
            wheel.writestr(f"{metadata}/RECORD", "")

    def add_build_inputs(self, extension_source=EXTENSION_SOURCE):
        """Like gensim's, the source archive compiles only with the C file from the wheel."""
        source = self.directory / "source"
        (source / "gensim").mkdir(parents=True)
        for name, text in {"setup.py": SETUP_SCRIPT, "gensim/__init__.py": "", "gensim/inner.c": "#error"}.items():
            (source / name).write_text(text)
        with tarfile.open(self.index / SOURCE_ARCHIVE, "w:gz") as archive:
            archive.add(source, f"gensim-{VERSION}")
        with zipfile.ZipFile(self.index / GENERATED_SOURCES_WHEEL, "w") as wheel:
            wheel.writestr("gensim/inner.c", extension_source)

    def assert_clean_failure(self, result, *expected_texts):
        (error,) = [line for line in result.stderr.splitlines() if not line.startswith(PROGRESS_PREFIXES)]
        assert result.returncode == 1 and error.startswith("lexmill: ")
        assert all(text in error for text in expected_texts), error
        assert self.list_gensim_entries() == []


@pytest.fixture
def environment(tmp_path):
    return Environment(tmp_path)


def test_init_installs_the_index_wheel_and_setup_then_does_nothing(environment):
    environment.add_wheel()
    environment.variables["CC"] = "no-such-compiler"
    assert environment.run_lexmill("init", "--json").stdout == '{"config": "config.yaml"}\n'
    assert environment.run_python("-c", "import gensim; print(gensim.ORIGIN)").stdout == "index\n"
    shutil.rmtree(environment.index)
    result = environment.run_lexmill("setup")
    assert (result.returncode, result.stdout, result.stderr) == (0, "gensim is installed already.\n", "")


def test_setup_builds_a_wheel_and_reuses_it_only_while_it_is_intact(environment):
    environment.add_build_inputs()
    assert "building" in environment.run_setup().stderr
    assert environment.run_python("-c", "from gensim import inner; print(inner.__doc__)").stdout == "compiled\n"
    shutil.rmtree(environment.site / "gensim")
    environment.variables["CC"] = "no-such-compiler"
    assert "Using the cached wheel" in environment.run_setup().stderr
    assert environment.list_gensim_entries() == ["gensim", f"gensim-{VERSION}.dist-info"]
    assert environment.run_python("-m", "pip", "uninstall", "--yes", "gensim").returncode == 0
    next(environment.directory.glob("cache/wheels/*/*/*.whl")).write_bytes(b"truncated")
    environment.assert_clean_failure(environment.run_setup(), "no-such-compiler")


def test_setup_replaces_an_old_version_and_the_temporary_files_of_a_killed_setup(environment):
    environment.add_wheel()
    for name in ("gensim/__init__.py", "gensim-0.10.1.dist-info/METADATA", ".partial-gensim/gensim/old.py"):
        (environment.site / name).parent.mkdir(parents=True)
        (environment.site / name).write_text("Name: gensim\nVersion: 0.10.1\n")
    assert environment.run_lexmill("setup").returncode == 0
    assert environment.list_gensim_entries() == ["gensim", f"gensim-{VERSION}.dist-info"]
    assert environment.run_python("-c", "import gensim; print(gensim.ORIGIN)").stdout == "index\n"


@pytest.mark.parametrize("variable", ["CC", "CXX"])
def test_a_missing_compiler_gives_one_error_line(environment, variable):
    environment.variables[variable] = "no-such-compiler -pthread"
    environment.assert_clean_failure(environment.run_lexmill("setup"), "`no-such-compiler`", "build-essential")


def test_missing_python_headers_give_one_error_line(environment):
    result = environment.run_setup("import sysconfig; sysconfig.get_path = lambda name: 'nowhere'")
    environment.assert_clean_failure(result, "Python.h", f"python3.{sys.version_info.minor}-dev")


def test_missing_pip_gives_one_error_line_and_init_writes_nothing(environment):
    (environment.site / "pip").unlink()
    environment.assert_clean_failure(environment.run_lexmill("init", "project"), "ensurepip")
    assert not (environment.directory / "project").exists()


def test_a_read_only_environment_gives_one_error_line(environment):
    environment.site.chmod(0o555)
    result = environment.run_lexmill("setup")
    environment.site.chmod(0o755)
    environment.assert_clean_failure(result, "read-only", "as its owner")


def test_an_unreachable_index_gives_one_error_line_without_its_password(environment):
    with socket.socket() as reserved_port:  # Bound and not listening, so connections are refused.
        reserved_port.bind(("127.0.0.1", 0))
        del environment.variables["PIP_NO_INDEX"]
        environment.variables["PIP_INDEX_URL"] = f"http://me:hunter2@127.0.0.1:{reserved_port.getsockname()[1]}/simple"
        result = environment.run_lexmill("setup")
    environment.assert_clean_failure(result, "cannot download", "the network")
    assert "hunter2" not in result.stderr


def test_a_wrong_checksum_gives_one_error_line(environment):
    environment.add_build_inputs()
    environment.assert_clean_failure(environment.run_lexmill("setup"), f"wrong checksum for {SOURCE_ARCHIVE}")


def test_a_compiler_error_gives_one_error_line_that_names_the_log(environment):
    environment.add_build_inputs("#error unsupported platform")
    environment.assert_clean_failure(environment.run_setup(), "did not compile", "build.log")
    assert "unsupported platform" in next(environment.directory.glob("cache/wheels/*/build.log")).read_text()


@pytest.mark.parametrize(
    "arguments",
    [
        ["run"],
        ["run", "-n"],
        ["export", RELEASE / "skipgram", "vectors.kv"],
        ["evaluate", RELEASE / "skipgram", "wordsim-353"],
    ],
)
def test_a_command_that_needs_gensim_names_setup_and_installs_nothing(environment, arguments):
    Project(environment.directory)
    environment.add_wheel()
    result = environment.run_lexmill(*arguments)
    assert result.returncode == 1 and "Traceback" not in result.stderr
    assert [line for line in result.stderr.splitlines() if "gensim" in line] == [f"lexmill: {MISSING_GENSIM}"]
    assert environment.list_gensim_entries() == []
    if arguments == ["run"]:
        assert read_json(environment.directory / "results/status.json")["message"] == MISSING_GENSIM


def test_a_consumer_queries_every_model_without_gensim(environment):
    script = f"""
import lexmill
release = lexmill.load({str(RELEASE)!r})
for name in ("skipgram", "subword", "nnlm"):
    print(len(release.vectors(name).most_similar("t0w0", topn=3)), release.vectors(name).embed(["t0w0 t0w9"]).any())
for name in ("kn3", "nnlm", "mix"):
    print(release.language_model(name).score(["t0w0 t0w1"])[0] < 0)
try:
    release.vectors("skipgram").to_gensim()
except lexmill.LexmillError as error:
    print(error)
"""
    assert environment.run_python("-c", script).stdout.splitlines() == ["3 True"] * 3 + ["True"] * 3 + [MISSING_GENSIM]
    (environment.directory / "pairs.csv").write_text("t0w0,t0w1,9\nt0w0,t1w0,1\n")
    assert environment.run_lexmill("evaluate", RELEASE / "skipgram", "pairs.csv").returncode == 0
