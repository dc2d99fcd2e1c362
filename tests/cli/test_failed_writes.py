"""Commands under a file size limit, which fails a write as a full disk does."""

import resource
import shutil
from pathlib import Path

import pytest

from lexmill.io.files import write_atomically
from lexmill.vectors.export_formats import EXPORT_FORMATS
from tests.project import Project

STORED_PROJECT = Path(__file__).parents[1] / "fixtures/project-v1"


def limit_file_size():
    resource.setrlimit(resource.RLIMIT_FSIZE, (256, 256))


@pytest.fixture
def project(tmp_path):
    shutil.copytree(STORED_PROJECT / "releases", tmp_path / "releases")
    (tmp_path / "releases/tiny/latest").symlink_to("v0002")
    return Project(tmp_path)


@pytest.mark.parametrize("arguments", [("rollback", "releases/tiny"), ("promote", "releases/tiny/v0001")])
def test_command_that_moved_latest_succeeds_and_warns_if_the_index_cannot_be_written(project, arguments):
    result = project.run_command(*arguments, preexec_fn=limit_file_size)
    assert (result.returncode, result.stdout) == (0, "tiny: latest is v0001 (was v0002)\n")
    assert (project.directory / "releases/tiny/latest").readlink().name == "v0001"
    (warning,) = result.stderr.splitlines()
    assert "releases/index.html" in warning and "File too large" in warning


def test_clean_succeeds_and_warns_if_the_index_cannot_be_written(project):
    result = project.run_command("clean", "--keep-releases", "1", preexec_fn=limit_file_size)
    assert result.returncode == 0 and "releases/index.html" in result.stderr


@pytest.mark.parametrize(
    ("format_name", "output", "options"),
    [
        *((name, "exported", ()) for name in EXPORT_FORMATS),
        *(("word2vec", f"exported.{extension}", ()) for extension in ("gz", "bz2", "xz", "zst")),
        ("npy", "exported.npy", ()),
        # Fits in NumPy's buffer, whose failed flush it ignores.
        ("npy", "exported.npy", ("--top", "10")),
        ("npy", "exported", ("--top", "10")),
    ],
)
def test_failed_export_is_one_line_with_the_file_and_the_cause(project, format_name, output, options):
    model = f"releases/tiny/latest/{'kn3' if format_name == 'arpa' else 'subword'}"
    result = project.run_command("export", model, output, "-f", format_name, *options, preexec_fn=limit_file_size)
    assert (result.returncode, result.stdout) == (1, "")
    (message,) = result.stderr.splitlines()
    assert "File too large: 'exported" in message
    assert not (project.directory / output).is_file() and not list(project.directory.rglob(".partial-*"))


def test_export_to_a_read_only_directory_names_the_output_and_not_its_temporary_file(project):
    (project.directory / "exports").mkdir(0o555)
    result = project.run_command("export", "releases/tiny/latest/svd", "exports/svd.txt")
    assert (result.returncode, result.stderr) == (1, "lexmill: [Errno 13] Permission denied: 'exports/svd.txt'\n")


def test_failed_read_during_an_atomic_write_keeps_its_filename(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"input\.txt"), write_atomically(tmp_path / "output.txt") as path:
        path.write_bytes((tmp_path / "input.txt").read_bytes())
