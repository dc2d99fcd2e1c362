"""Corrupted files are refused or rebuilt, and a long history stays small."""

import shutil
import tracemalloc

import pytest

import lexmill
from lexmill.errors import LexmillError
from lexmill.io.files import read_json, write_json
from lexmill.release_format.integrity import find_corruption
from tests.project import SKIPGRAM, Project
from tests.release.helpers import KN3, make_junk, make_markov_sentences, run_night, start_project


@pytest.fixture(scope="module")
def two_versions(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("project"))
    start_project(project, [SKIPGRAM, KN3])
    project.write("b.txt", make_markov_sentences(50, 1))
    project.run()
    return project.directory


@pytest.fixture
def published(two_versions, project):
    shutil.copytree(two_versions, project.directory, symlinks=True, dirs_exist_ok=True)
    return project


@pytest.mark.parametrize("name", ["skipgram/vectors.npy", "manifest.json"])
def test_damaged_latest_fails_the_run_with_a_hint_and_rollback_works(published, name):
    (published.latest / name).write_bytes(b"")
    assert run_night(published) == "failed"
    assert "v0002 is damaged" in published.corpus_status["message"]
    assert "lexmill rollback releases/news" in published.corpus_status["message"]
    assert published.list_states() == ["superseded", "damaged"]
    assert published.invoke("rollback", "releases/news").output == "news: latest is v0001 (was v0002)\n"
    assert (run_night(published), published.latest.name) == ("published", "v0003")


def test_corrupted_intermediate_files_and_registry_are_rebuilt(published):
    expected_ids = read_json(published.releases.directory / "ids.json")
    for pattern in ("train/skipgram-*/vectors.npy", "tokenize/*/tokens.bin"):
        for path in published.directory.glob(f"results/news/{pattern}"):
            path.write_bytes(path.read_bytes()[:200].ljust(path.stat().st_size, b"\0"))
    (published.releases.directory / "ids.json").write_text("[null, nu")
    (published.releases.directory / ".publishing").write_text("")
    published.configure([SKIPGRAM, KN3], gates={"max_score_drop": 0.1})
    assert {"tokenize", "train skipgram"} <= set(published.run().jobs)
    assert published.latest.name == "v0003" and published.load_table().vectors.any(axis=1).all()
    assert read_json(published.releases.directory / "ids.json") == expected_ids


def test_copy_with_any_file_from_an_older_version_is_refused_on_load(published, tmp_path_factory):
    old, new = published.releases.list_versions()
    copy = new.copy(tmp_path_factory.mktemp("copy") / "v0002")
    old_checksums = read_json(old / "manifest.json")["files"]
    names = [
        name for name, checksum in published.manifest["files"].items() if checksum != old_checksums.get(name, checksum)
    ]
    assert len(names) >= 10
    for name in names:
        shutil.copyfile(old / name, copy / name)
        with pytest.raises(LexmillError, match=f"is corrupted: {name} has changed"):
            lexmill.load(copy)
        shutil.copyfile(new / name, copy / name)
    (copy / "kn/2-gram.words.npy").unlink()
    with pytest.raises(LexmillError, match="is missing"):
        lexmill.load(copy)


def test_language_model_is_hashed_in_full_before_compiled_code_reads_it(published):
    manifest = published.manifest
    del manifest["file_signatures"]
    write_json(published.latest / "manifest.json", manifest)
    path = published.latest / "kn/2-gram.starts.npy"
    path.write_bytes(path.read_bytes()[:-40] + b"\xff" * 40)
    with pytest.raises(LexmillError, match=r"2-gram\.starts\.npy has changed"):
        lexmill.load(published.latest).language_model("kn")


def test_clean_keeps_the_rollback_target_behind_two_held_versions(published):
    for night in range(2):
        published.write("junk.txt", make_junk(1500, night))
        assert run_night(published) == "held"
    published.invoke("clean", "--keep-releases", 2)
    assert published.invoke("rollback", "releases/news").output == "news: latest is v0001 (was v0002)\n"


def test_models_named_like_versions_finder_files_and_read_only_versions_all_work(project):
    project.configure([KN3 | {"name": name} for name in ("v1", "v0001", "latest")])
    for night in range(3):
        project.write("b.txt", [f"night{night}"])
        project.run()
    first, second, third = project.releases.list_versions()
    (first / ".DS_Store").touch()
    assert project.invoke("promote", "releases/news/v0002").exit_code == 0
    assert project.invoke("rollback", "releases/news").exit_code == 0
    assert project.invoke("verify", "releases/news/v0002").exit_code == 0
    assert (project.latest, find_corruption(second)) == (first, [])
    for path in (second, *second.rglob("*")):
        path.chmod(0o555)
    project.run_command("clean", "--keep-releases", "1", check=True)
    assert project.releases.list_versions() == [first, third]
    assert not list(project.releases.directory.glob(".partial-*"))


def test_unchanged_model_is_stored_once_and_a_copied_version_works_alone(published, tmp_path_factory):
    published.configure([SKIPGRAM, KN3, KN3 | {"name": "other", "order": 2}])
    published.run()
    old, new = published.releases.list_versions()[-2:]
    for name in ("skipgram/vectors.npy", "skipgram/vectors.txt", "kn/3-gram.shares.npy"):
        assert (new / name).samefile(old / name), name
    copy = new.copy(tmp_path_factory.mktemp("copy") / "v0003")
    shutil.rmtree(published.directory / "releases")
    assert find_corruption(copy) == [] and lexmill.load(copy).vectors("skipgram").most_similar("w1")


def test_keep_releases_spares_the_latest_the_rollback_target_and_the_baseline(project):
    start_project(project, top_level={"keep_releases": 1})
    for night in range(3):
        project.write("b.txt", make_markov_sentences(10 + night, night + 1))
        project.run()
    project.write("junk.txt", make_junk(1500))
    assert run_night(project) == "held"
    assert [version.name for version in project.releases.list_versions()] == ["v0001", "v0003", "v0004", "v0005"]
    assert "v0002/" not in (project.directory / "releases/index.html").read_text("utf-8")


def test_memory_does_not_grow_with_the_version_count(project):
    project.configure([KN3])
    project.run()
    manifest, template, peaks = project.manifest, project.latest, []
    manifest["sources"][0]["files"] = [{"sha256": f"{index:064x}", "bytes": index} for index in range(1500)]
    for version_count in (13, 30):
        while (number := len(project.releases.list_versions()) + 1) <= version_count:
            version = template.copy(template.with_name(f"v{number:04d}"))
            write_json(
                version / "manifest.json", manifest | {"version": version.name, "previous": f"v{number - 1:04d}"}
            )
            project.releases.set_latest(version)
        project.configure([KN3], gates={"max_score_drop": version_count / 100})
        tracemalloc.start()
        assert run_night(project) == "published"
        assert [project.invoke(*command).exit_code for command in (["releases"], ["rollback", "releases/news"])] == [
            0,
            0,
        ]
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.3 * peaks[0]
