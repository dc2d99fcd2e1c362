"""`publish_uri`, with a directory as the mirror."""

import contextlib
import errno
import itertools
import os
import shutil
from pathlib import Path
from unittest import mock

import pytest
from fsspec.implementations.local import LocalFileSystem

import lexmill
from lexmill.io.files import read_json
from lexmill.pipeline.run import Run
from lexmill.release_format.integrity import find_corruption
from lexmill.remote.fsspec_storage import FsspecStorage
from tests.project import Project
from tests.remote.conftest import KNESER_NEY
from tests.support import make_topic_sentences

CONFLICT = "another project publishes there, or this one has lost versions"


class MirroredProject(Project):
    def __init__(self, directory, **top_level):
        super().__init__(directory)
        self.mirror = directory.parent / "mirror/news"
        self.set_top_level(**top_level)

    def set_top_level(self, **top_level):
        self.configure([KNESER_NEY], top_level={"publish_uri": "../mirror"} | top_level)

    def add_text(self, word):
        self.write(f"{word}.txt", [f"{line} {word}" for line in make_topic_sentences(10, seed=len(word))])

    def copy_to(self, directory):
        return MirroredProject(shutil.copytree(self.directory, directory, symlinks=True))

    def read_mirror(self):
        return {path: path.read_bytes() for path in self.mirror.rglob("*") if path.is_file()}

    def list_mirrored_versions(self):
        return sorted(path.name for path in self.mirror.glob("v*"))

    def get_mirrored_latest(self):
        """Check that both pointers name the same complete version."""
        version = read_json(self.mirror / "latest.json")["version"]
        assert (self.mirror / "latest").resolve().name == version and not find_corruption(self.mirror / version)
        return version


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    project = MirroredProject(tmp_path_factory.mktemp("template") / "project")
    project.add_text("zvarga")
    assert project.run().succeeded
    (project.directory / "text/zvarga.txt").unlink()
    assert project.run().succeeded
    return project.directory.parent


@pytest.fixture
def project(template, tmp_path):
    """It has mirrored two versions, and only v0001 has the word zvarga."""
    shutil.copytree(template, tmp_path, symlinks=True, dirs_exist_ok=True)
    return MirroredProject(tmp_path / "project")


@pytest.fixture
def fail_operation(monkeypatch):
    """Make the mirror's nth write or deletion, and all later ones, fail. None ends the failure."""
    originals = {name: getattr(LocalFileSystem, name) for name in ("mv", "rm_file")}

    def set_failure(first_index):
        counter = itertools.count()
        for name, original in originals.items():

            def call(*arguments, original=original):
                if first_index is not None and next(counter) >= first_index:
                    raise OSError(errno.EIO, "")
                return original(*arguments)

            monkeypatch.setattr(LocalFileSystem, name, call)

    return set_failure


def test_a_directory_mirror_reads_like_releases_and_an_unchanged_run_writes_nothing(project, fail_operation):
    assert lexmill.load(project.mirror / "latest").release_id == lexmill.load(project.latest).release_id
    assert sorted(path.name for path in project.mirror.iterdir()) == [
        *(".lexmill-mirror", "latest", "latest.json", "v0001", "v0002")
    ]
    fail_operation(0)
    assert project.run().succeeded and project.corpus_status["mirror"] == "../mirror/news/latest"


def test_a_held_version_is_uploaded_only_when_promoted_and_a_rollback_follows(project):
    project.write("a.txt", make_topic_sentences(100))
    assert not project.run().succeeded and project.status["state"] == "held"
    assert project.list_mirrored_versions() == ["v0001", "v0002"] and project.get_mirrored_latest() == "v0002"
    assert project.invoke("promote", "releases/news").exit_code == 0
    assert project.get_mirrored_latest() == "v0003"
    (project.directory / "config.yaml").write_text("publish_uri: ../mirror\ncorpora: invalid")
    assert project.invoke("rollback", "releases/news").exit_code == 0
    assert project.get_mirrored_latest() == "v0002"


def test_an_upload_that_fails_at_any_step_keeps_the_old_version_in_use(project, fail_operation):
    project.add_text("newword")
    fail_operation(0)
    assert not project.run().succeeded and project.status["state"] == "failed"
    assert "cannot upload to" in project.corpus_status["message"] and project.latest.name == "v0003"
    attempt_count = 0
    fail_operation(2)
    while not (result := project.run()).succeeded:  # Each attempt deletes a temporary file and uploads one file.
        assert project.get_mirrored_latest() == "v0002" and (attempt_count := attempt_count + 1) < 30
        assert not (project.mirror / "v0003/manifest.json").exists() or not find_corruption(project.mirror / "v0003")
        fail_operation(2)
    assert attempt_count > 10 and result.jobs == [] and project.get_mirrored_latest() == "v0003"


def test_a_rollback_that_cannot_reach_the_mirror_fails_and_the_next_run_finishes_it(project, fail_operation):
    fail_operation(0)
    result = project.invoke("rollback", "releases/news")
    assert result.exit_code == 1 and "mirror of" in str(result.exception) and project.latest.name == "v0001"
    fail_operation(None)
    shutil.rmtree(project.directory / "text")  # Even a run that fails for another cause.
    assert not project.run().succeeded and project.get_mirrored_latest() == "v0001"


@pytest.mark.parametrize("failure_index", [None, 0, 5])
def test_an_erasure_reaches_the_mirror_and_spares_other_files(project, fail_operation, failure_index):
    for name in ("v0001/kn3/notes.txt", "README", "v0099/notes.txt"):
        (project.mirror / name).parent.mkdir(exist_ok=True)
        (project.mirror / name).write_text("foreign")
    fail_operation(failure_index)
    assert project.invoke("clean", "--keep-releases", 1).exit_code == (failure_index is not None)
    fail_operation(None)
    if failure_index is not None:
        assert project.invoke("find-text", "zvarga").exit_code == 2
        assert project.run().succeeded
    assert project.invoke("find-text", "zvarga").exit_code == 0
    contents = list(project.read_mirror().values())
    assert contents.count(b"foreign") == 3 and not any(b"zvarga" in content for content in contents)
    assert [path.name for path in (project.mirror / "v0001").rglob("*")] == ["kn3", "notes.txt"]
    assert project.run().succeeded and project.get_mirrored_latest() == "v0002"


def test_keep_releases_reaches_the_mirror(project):
    project.set_top_level(keep_releases=1)
    for word in ("first", "second"):
        project.add_text(word)
        assert project.run().succeeded
    names = [version.name for version in project.releases.list_versions()]
    assert project.list_mirrored_versions() == names and len(names) < 4


@pytest.mark.parametrize("deleted", [("releases", ".lexmill", "results"), ("releases",)])
def test_a_fresh_project_cannot_change_an_existing_mirror(project, deleted):
    expected = project.read_mirror()
    for name in deleted:
        shutil.rmtree(project.directory / name)
    assert not project.run().succeeded and CONFLICT in project.corpus_status["message"]
    assert project.invoke("clean", "--keep-releases", 1).exit_code == 1
    assert project.read_mirror() == expected


def test_an_outdated_copy_of_the_project_cannot_change_the_mirror(project, tmp_path):
    copy = project.copy_to(tmp_path / "copy")
    project.add_text("first")
    assert project.run().succeeded
    expected = project.read_mirror()
    assert CONFLICT in str(copy.invoke("rollback", "releases/news").exception)
    copy.add_text("second")
    assert not copy.run().succeeded and CONFLICT in copy.corpus_status["message"]
    assert project.read_mirror() == expected and project.run().succeeded


def test_of_two_projects_that_upload_the_same_version_name_at_once_one_fails(project, tmp_path, monkeypatch):
    copy, upload = project.copy_to(tmp_path / "copy"), FsspecStorage.upload
    project.add_text("first")
    copy.add_text("second")

    def upload_after_copy(*arguments, **options):
        monkeypatch.setattr(FsspecStorage, "upload", upload)
        assert copy.run().succeeded
        upload(*arguments, **options)

    monkeypatch.setattr(FsspecStorage, "upload", upload_after_copy)
    assert not project.run().succeeded and project.get_mirrored_latest() == "v0003"
    assert "second" in lexmill.load(project.mirror / "latest").vocabulary


def test_a_copy_with_another_publish_uri_leaves_the_original_mirror_alone(project, tmp_path):
    copy, expected = project.copy_to(tmp_path / "copy"), project.read_mirror()
    copy.set_top_level(publish_uri=(tmp_path / "staging").as_uri())
    assert copy.invoke("rollback", "releases/news").exit_code == 0
    assert project.read_mirror() == expected and lexmill.load(tmp_path / "staging/news/latest").version == "v0001"
    assert copy.run().succeeded and "../mirror/news keeps its versions" in copy.corpus_status["warnings"][-1]


def test_a_project_restored_from_the_latest_version_keeps_the_older_ones_until_it_cleans(project):
    for name in ("releases", ".lexmill", "results"):
        shutil.rmtree(project.directory / name)
    shutil.copytree(project.mirror / "v0002", project.releases.directory / "v0002")
    assert project.invoke("promote", "releases/news/v0002").exit_code == 0 and project.run().succeeded
    assert project.list_mirrored_versions() == ["v0001", "v0002"]
    assert project.invoke("clean", "--keep-releases", 1).exit_code == 0
    assert project.list_mirrored_versions() == ["v0002"]


def test_files_that_another_program_copied_are_never_overwritten(project):
    shutil.rmtree(project.mirror / ".lexmill-mirror")
    (project.mirror / "latest.json").unlink()
    expected = project.read_mirror()
    assert not project.run().succeeded and "v0001 was not written by `publish_uri`" in project.corpus_status["message"]
    assert project.read_mirror() == expected
    project.set_top_level(publish_uri="releases")
    assert not project.run().succeeded and not (project.releases.directory / ".lexmill-mirror").exists()


@pytest.mark.parametrize("name", ["v0002/words.json", "latest.json", ".lexmill-mirror", "."])
def test_what_is_missing_from_the_mirror_is_uploaded_again(project, name):
    expected, path = project.read_mirror(), project.mirror / name
    shutil.rmtree(path) if path.is_dir() else path.unlink()
    assert project.run().succeeded and project.read_mirror() == expected


def test_a_damaged_version_is_not_uploaded_and_keeps_its_mirrored_copy(project):
    expected = project.read_mirror()
    (project.releases.directory / "v0001/words.json").write_text("[]")
    assert project.run().succeeded and project.read_mirror() == expected
    shutil.rmtree(project.mirror)
    assert project.run().succeeded and project.list_mirrored_versions() == ["v0002"]


def test_an_exit_handler_uploads_in_a_subprocess_and_commands_follow_an_overridden_uri(project, tmp_path):
    with contextlib.chdir(project.directory), mock.patch.dict(os.environ):
        run = Run([Path("config.yaml")], {"publish_uri": "../other"})
        run.start()
        run.request_release("news")
        assert run.finish(is_exiting=True)
    assert lexmill.load(tmp_path / "other/news/latest").version == "v0002"
    assert project.invoke("rollback", "releases/news").exit_code == 0
    assert lexmill.load(tmp_path / "other/news/latest").version == "v0001" and project.get_mirrored_latest() == "v0002"
