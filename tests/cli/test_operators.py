import json
import shutil

import pytest

from lexmill.model_resolution.config_loader import load_config
from tests.project import Project
from tests.support import make_topic_sentences


@pytest.fixture(scope="module")
def three_releases(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("releases"), [{"name": "skipgram", "kind": "skipgram"}])
    for word in ("otter", "stoat", "badger"):
        project.write("b.txt", [word, *make_topic_sentences(10)])
        project.run()
    return project.directory


@pytest.fixture
def project(three_releases, tmp_path):
    project = Project(tmp_path)
    shutil.copytree(three_releases, tmp_path, symlinks=True, dirs_exist_ok=True)
    return project


def run_json(project, *arguments):
    return json.loads(project.run_command(*arguments, "--json").stdout)


def test_rollback_and_promote_move_latest(project):
    assert [run_json(project, "rollback", "releases/news")["latest"] for _ in range(2)] == ["v0002", "v0001"]
    assert "no earlier release" in project.run_command("rollback", "releases/news").stderr
    assert run_json(project, "promote", "releases/news/v0002") == {"corpus": "news", "latest": "v0002", "was": "v0001"}
    assert [row["state"] for row in run_json(project, "releases")] == ["superseded", "latest", "rolled back"]


@pytest.mark.parametrize("command", [("rollback", "releases/news"), ("promote", "releases/news/v0002")])
def test_symlinked_corpus_directory_updates_its_index_and_overwrites_no_other_page(project, command):
    site_directory = project.directory / "site"
    site_directory.mkdir()
    (site_directory / "index.html").write_text("Our home page")
    project.releases.directory.symlink_to(project.releases.directory.rename(site_directory / "news"))
    project.run_command(*command, check=True)
    assert "rolled back" in (project.directory / "releases/index.html").read_text(encoding="utf-8")
    project.run_command("promote", "site/news", check=True)
    assert (site_directory / "index.html").read_text() == "Our home page"


def test_diff_lists_added_removed_and_drifted_words(project):
    diff = run_json(project, "diff", "releases/news/v0001", "releases/news/latest")
    assert (diff["new_words"]["commonest"], diff["lost_words"]["commonest"]) == (["badger"], ["otter"])
    output = project.run_command("diff", "releases/news").stdout
    assert output.startswith("From v0002 to v0003") and "stoat" in output and "largest drift" in output


def test_verify_detects_corruption_and_rollback_rejects_the_version(project):
    assert project.run_command("verify", "releases/news/v0002").returncode == 0
    old = project.releases.directory / "v0002"
    (old / "skipgram/vectors.txt").write_text("0 0\n")
    (old / "report.html").unlink()
    errors = run_json(project, "verify", "releases/news/v0002")["faults"]
    assert errors == ["report.html is missing", "skipgram/vectors.txt has changed"]
    assert project.run_command("verify", "releases/news/v0002").returncode == 1
    assert "is damaged" in project.run_command("rollback", "releases/news").stderr
    assert project.latest.name == "v0003"


def test_corrupted_manifest_of_an_old_version_does_not_block_a_run(project):
    (project.releases.directory / "v0002/manifest.json").write_text("{")
    project.write("b.txt", ["weasel"])
    assert project.run().succeeded
    assert [row["state"] for row in run_json(project, "releases")] == ["superseded", "damaged", "superseded", "latest"]
    assert "v0004" in (project.directory / "releases/index.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("is_copied", [False, True])
def test_run_without_the_latest_symlink_fails_and_suggests_promote(project, is_copied):
    link = project.releases.directory / "latest"
    link.unlink()
    if is_copied:
        shutil.copytree(link.with_name("v0003"), link)
        assert "is a copy" in project.run_command("promote", "releases/news").stderr
    assert not project.run().succeeded
    assert "lexmill promote releases/news/v0003" in project.status["corpora"]["news"]["message"]


def test_clean_deletes_only_intermediate_files_by_default_and_never_latest(project):
    (project.directory / "results/mine.txt").write_text("not lexmill's")
    project.run_command("clean", check=True)
    assert sorted(path.name for path in (project.directory / "results").iterdir()) == ["mine.txt", "status.json"]
    assert len(project.releases.list_versions()) == 3
    project.run_command("rollback", "releases/news", "--to", "v0001", check=True)
    project.run_command("clean", "--keep-releases", "1", check=True)
    assert [version.name for version in project.releases.list_versions()] == ["v0001", "v0003"]


def write_files(directory, contents):
    for name, content in contents.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(content)


def test_clean_and_run_delete_only_files_that_lexmill_wrote(project):
    user_files = {
        "results/bert/train/checkpoint.pt": "weights",
        "results/bert/train/run-0123456789abcdef/job.json": "{}",
        "results/bert/train/.partial-download/part": "weights",
        "results/news/train/notes.txt": "notes",
        "results/news/train/tuning.log": "notes",
        "releases/app/v1/app.tar": "archive",
        "releases/app/v2/app.tar": "archive",
        "releases/site/v0001/manifest.json": '{"format_version": 1}',
        "releases/site/v0002/manifest.json": '{"format_version": 1}',
        "releases/news/v0002/skipgram/index.faiss": "index",
        "releases/news/v1/notes.txt": "notes",
    }
    write_files(project.directory, user_files | {"releases/news/v0001/.DS_Store": ""})
    (project.directory / "results/empty/train").mkdir(parents=True)
    project.write("b.txt", ["weasel"])
    assert project.run().succeeded
    project.run_command("clean", check=True)
    result = project.run_command("clean", "--keep-releases", "1", check=True)
    assert {name: (project.directory / name).read_text() for name in user_files} == user_files
    assert (project.directory / "results/empty/train").is_dir()
    assert sorted(path.name for path in (project.directory / "releases/site").iterdir()) == ["v0001", "v0002"]
    assert sorted(path.name for path in (project.directory / "results/news").rglob("*")) == [
        "notes.txt",
        "train",
        "tuning.log",
    ]
    assert [version.name for version in project.releases.list_versions()] == ["v0002", "v0004"]
    assert "Kept releases/news/v0002, because lexmill did not write" in result.stderr
    assert {row["corpus"] for row in run_json(project, "releases")} == {"news"}


@pytest.mark.parametrize("replacement", ["nothing", "directory", "file", "dangling symlink"])
@pytest.mark.parametrize("latest_version", ["v0002", "v0003"])
def test_clean_fails_without_latest_and_names_its_last_target(project, replacement, latest_version):
    project.run_command("promote", f"releases/news/{latest_version}", check=True)
    project.write("a.txt", make_topic_sentences(200))
    assert not project.run().succeeded and project.status["state"] == "held"
    link = project.releases.directory / "latest"
    link.unlink()
    match replacement:
        case "directory":
            link.with_name(latest_version).copy(link)
        case "file":
            link.write_text(latest_version)
        case "dangling symlink":
            link.symlink_to("v0009")
    paths = sorted(project.directory.glob("re*/**"))
    result = project.run_command("clean", "--keep-releases", "1")
    assert result.returncode == 1 and sorted(project.directory.glob("re*/**")) == paths
    assert not project.run().succeeded
    for message in (result.stderr, project.status["corpora"]["news"]["message"]):
        assert f"`lexmill promote releases/news/{latest_version}`" in message and "v0004 is held" in message


@pytest.mark.parametrize(
    ("directory", "arguments"),
    [
        ("releases/news", ["run"]),
        ("releases/news", ["releases"]),
        ("releases/news", ["clean", "--keep-releases", "1"]),
        ("releases/news/v0003/skipgram", ["verify", "releases/news/v0003"]),
        ("releases/news/v0003/skipgram", ["diff", "releases/news"]),
    ],
)
def test_an_unreadable_release_directory_is_named_and_not_treated_as_absent(project, directory, arguments):
    (project.directory / directory).chmod(0)
    result = project.run_command(*arguments)
    (project.directory / directory).chmod(0o755)
    assert result.returncode == 1 and "Traceback" not in result.stderr
    assert "Permission denied" in result.stderr and directory in result.stderr


@pytest.mark.parametrize("pattern", ["teams/*/export/*.txt", "teams/*/export/a.txt", "teams/**/*.txt", "teams"])
@pytest.mark.parametrize("mode", [0, 0o444])
def test_an_unreadable_source_directory_fails_the_run_and_is_named(tmp_path, pattern, mode):
    project = Project(tmp_path, sources=[{"path": pattern}])
    write_files(tmp_path, {f"teams/{team}/export/a.txt": f"text of {team}" for team in ("billing", "support")})
    (tmp_path / "teams/support").chmod(mode)
    result = project.run_command("run")
    (tmp_path / "teams/support").chmod(0o755)
    assert result.returncode == 1 and project.latest is None
    assert project.status["corpora"]["news"]["message"].startswith("cannot list teams/support: Permission denied")


def test_init_resolves_the_corpus_from_the_new_directory_and_overwrites_nothing(tmp_path):
    project = Project(tmp_path)
    (tmp_path / "text").rename(tmp_path / "新闻: #1")
    project.run_command("init", "project", "--corpus", "新闻: #1", "--language", "ZH", check=True)
    corpus = load_config(tmp_path / "project/config.yaml").corpora[0]
    assert (corpus.name, corpus.language, corpus.sources[0].path) == ("新闻-1", "zh", str(tmp_path / "新闻: #1"))
    assert "exists already" in project.run_command("init", "project").stderr


@pytest.mark.parametrize(
    "arguments",
    [
        ["verify", "nowhere"],
        ["rollback", "nowhere"],
        ["rollback", "releases/news", "--to", "v9"],
        ["rollback", "releases/news/v0001"],
        ["promote", "text"],
        ["diff", "releases/news/v0001"],
        ["releases", "text"],
        ["init", "new", "--corpus", "nowhere", "--language", "en"],
        ["init", "new", "--corpus", "https://example.org/a.txt", "--language", "en"],
        ["init", "new", "--corpus", "", "--language", "en"],
        ["run", "--configfile", "nowhere.yaml"],
        ["run", "--configfile=nowhere.yaml"],
    ],
)
def test_invalid_command_prints_one_error_line_and_changes_nothing(project, arguments):
    result = project.run_command(*arguments)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (1, "", 1)
    assert project.latest.name == "v0003" and not (project.directory / "new").exists()


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("run --corpus newz", "no corpus is named `newz`; did you mean `news`?"),
        ("extract-terms newz", "no corpus is named `newz`; did you mean `news`?"),
        ("import-vectors old.bin --model skipgram --corpus newz", "no corpus is named `newz`; did you mean `news`?"),
        ("run --model skipgram", "--corpus is required, since the config has several; choose from help, news"),
        ("import-vectors old.bin --model skipgram", "--corpus is required, since the config has several"),
        ("run --corpus news --model skipgrm", "corpus news has no model named `skipgrm`; did you mean `skipgram`?"),
    ],
)
def test_an_unknown_or_ambiguous_corpus_is_rejected_before_any_write(tmp_path, command, expected):
    project = Project(tmp_path, others=[{"name": "help", "sources": [{"path": "text"}]}])
    assert expected in str(project.invoke(*command.split()).exception)
    assert {path.name for path in tmp_path.iterdir()} == {"config.yaml", "text"}


def test_listing_a_version_points_to_its_corpus(project):
    error = project.invoke("releases", "releases/news/latest").exception
    assert f"is a version, not a corpus's directory; run `lexmill releases {project.releases.directory}`" in str(error)
