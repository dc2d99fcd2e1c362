"""Targets, the user's own rules and the graph, through real Snakemake."""

import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from lexmill.model_resolution.model_registry import MODEL_TYPES
from tests.project import SKIPGRAM
from tests.support import make_topic_sentences

ROOT = Path(__file__).parents[2]
KNESER_NEY = {"name": "kn", "kind": "kneser_ney", "order": 2}
OTHER_CORPUS = {"name": "other", "sources": [{"path": "other.txt"}], "evaluation": [], "min_count": 1}
UPLOAD_RULE = """
rule upload_release:
    input: get_release_manifest("news")
    output: "uploaded.txt"
    shell: "basename $(dirname {input:q}) > {output:q}; cat {output:q} >> uploads.log"
"""


def run_snakemake(project, *arguments):
    command = [Path(sys.executable).with_name("snakemake"), "--snakefile", ROOT / "Snakefile", "--cores=2", *arguments]
    return subprocess.run(command, cwd=project.directory, capture_output=True, text=True)


def list_states(project):
    return {"": project.status["state"]} | {name: status["state"] for name, status in project.status["corpora"].items()}


def test_one_corpus_is_updated_and_the_status_of_the_others_stays(project):
    project.configure([KNESER_NEY], others=[OTHER_CORPUS])
    assert not project.run_workflow("--corpus", "other").succeeded
    assert project.latest is None
    result = run_snakemake(project, "releases/news/latest")
    assert result.returncode == 0 and project.latest.name == "v0001", result.stderr
    assert list_states(project) == {"": "failed", "other": "failed", "news": "published"}
    assert run_snakemake(project, "--forceall", "releases/news/latest").returncode == 0
    assert project.releases.list_versions() == [project.latest]
    project.configure([KNESER_NEY])
    assert project.run_workflow().succeeded and list_states(project) == {"": "ok", "news": "unchanged"}


def test_trying_one_model_prints_its_metrics_and_publishes_nothing(project):
    project.configure([SKIPGRAM, KNESER_NEY], holdout=0.1)
    assert run_snakemake(project, "corpus/news").returncode == 0
    for expected_jobs in (["train kn", "evaluate kn"], []):
        result = project.run_workflow("--corpus", "news", "--model", "kn")
        assert (result.succeeded, result.jobs) == (True, expected_jobs)
        assert "kn  valid perplexity" in result.output
    assert not (project.directory / "releases").exists() and project.status["corpora"] == {}


def test_a_trial_that_fails_gives_its_cause(project):
    project.configure([SKIPGRAM | {"alpha": 1000}])
    result = project.run_workflow("--model", "skipgram")
    assert not result.succeeded and "news: failed: train skipgram: model skipgram diverged" in result.output


def test_a_users_rule_follows_each_change_of_the_release_in_use(project):
    (project.directory / "our-rules.smk").write_text(UPLOAD_RULE)
    project.configure([KNESER_NEY], rule_files=["our-rules.smk"])

    def upload(is_success=True):
        result = project.run_workflow("uploaded.txt")
        assert result.succeeded == is_success, result.output
        return (project.directory / "uploads.log").read_text().split()

    assert upload() == upload() == ["v0001"]
    project.write("b.txt", ["otter"])
    assert "publish" in project.run_workflow("-n", "uploaded.txt").output
    assert upload() == ["v0001", "v0002"]
    project.write("a.txt", make_topic_sentences(100))
    assert upload(is_success=False)[-1] == "v0002" and project.status["state"] == "held"
    (project.directory / "uploaded.txt").unlink()
    assert upload(is_success=False)[-1] == "v0002" and project.status["state"] == "held"
    project.run_command("promote", "releases/news/v0003", check=True)
    uploads = upload()
    assert uploads[-1] == "v0003" and project.status["state"] == "ok"
    project.configure([KNESER_NEY], rule_files=["our-rules.smk"], sources=[{"path": "absent"}])
    (project.directory / "uploaded.txt").unlink()
    assert upload(is_success=False) == uploads and "absent" in project.status["corpora"]["news"]["message"]


def test_a_users_rule_that_fails_fails_the_run_and_keeps_the_release(project):
    (project.directory / "our-rules.smk").write_text(UPLOAD_RULE.replace("basename", "false"))
    project.configure([KNESER_NEY], rule_files=["our-rules.smk"])
    assert not project.run_workflow("uploaded.txt").succeeded
    assert list_states(project) == {"": "failed", "news": "published"}
    assert project.status["message"] == "rule upload_release failed"


def test_a_users_rule_without_a_release_input_leaves_the_status_alone(project):
    (project.directory / "our-rules.smk").write_text('rule greet:\n    shell: "true"\n')
    project.configure([KNESER_NEY], rule_files=["our-rules.smk"], sources=[{"path": "absent"}])
    project.run()
    status = project.status
    assert project.run_workflow("greet").succeeded and project.status == status


def test_two_configs_in_one_directory_both_appear_in_the_status(project):
    project.configure([KNESER_NEY])
    project.run()
    project.write("a.txt", make_topic_sentences(100))
    project.run()
    (project.directory / "other.txt").write_text("\n".join(make_topic_sentences(100)))
    (project.directory / "other.yaml").write_text(yaml.safe_dump({"corpora": [OTHER_CORPUS], "models": [KNESER_NEY]}))
    assert project.run_workflow("--configfile", "other.yaml").succeeded
    assert list_states(project) == {"": "held", "news": "held", "other": "published"}
    (project.directory / "other.yaml").write_text("corpora: []")
    assert not project.run_workflow("--configfile", "other.yaml").succeeded
    project.run_command("promote", "releases/news", check=True)
    assert project.run_workflow().succeeded and project.status["state"] == "failed"
    assert project.status["message"].startswith("other.yaml: corpora")


@pytest.mark.parametrize("option", ["--dag", "--list-rules", "--dry-run"])
def test_the_graph_names_each_stage_and_downloads_nothing(project, option):
    models = [{"name": kind, "kind": kind} for kind in MODEL_TYPES if kind != "mixture"]
    models.append({"name": "mix", "kind": "mixture", "of": ["nnlm", "kneser_ney"]})
    sources = [{"url": "http://127.0.0.1:9/a.txt", "sha256": "ab" * 32}, {"url": "http://127.0.0.1:9/b.txt"}]
    project.configure(models, sources=sources)
    result = run_snakemake(project, option)
    assert result.returncode == 0, result.stderr
    rules = "download tokenize_shard build_corpus train_word2vec train_svd train_ngram_model evaluate_vectors"
    for rule in (*rules.split(), "evaluate_language_model", "publish_release"):
        assert rule in result.stdout + result.stderr
    assert {path.name for path in project.directory.iterdir()} <= {"config.yaml", "text", ".snakemake"}
