"""Each consumer's command gives the same output for a URI as for the release's directory."""

import json

import pytest


@pytest.mark.parametrize(
    "command",
    [
        "similar {}/latest/skipgram t0w0",
        "similarity {}/v0001/skipgram t0w0 t0w1",
        "analogy {}/latest/skipgram t0w0 t0w1 t1w0",
        "tokenize {}/latest Hello",
        "tokenize {}/latest/kn3 Hello",
        "score {}/latest/mix t0w0",
        "predict {}/latest/kn3 t0w0",
        "coverage {}/latest text/b.txt",
        "coverage {}/latest/skipgram text/b.txt",
        "coverage {}/latest/kn3 text/b.txt",
        "evaluate {}/latest/kn3 text/b.txt",
        "evaluate {}/latest/subword {directory}/pairs.txt",
        "embed {}/latest/subword text/b.txt --output {directory}/output.npy",
        "export {}/latest/skipgram {directory}/output.txt",
        "export {}/latest/kn3 {directory}/output.arpa",
        "diff {}",
        "diff {}/v0001 {}/latest",
        "releases {}",
    ],
)
def test_a_command_accepts_a_uri(published_project, http_server, tmp_path, command):
    (tmp_path / "pairs.txt").write_text("".join(f"t0w0 t{index % 6}w{index // 2} {index}\n" for index in range(2, 24)))
    outputs = []
    for corpus in (http_server.uri, "releases/news"):
        result = published_project.invoke(*command.format(corpus, corpus, directory=tmp_path).split())
        assert result.exit_code == 0 and result.stdout, result.exception
        outputs.append([result.stdout])
        for path in tmp_path.glob("output*"):
            outputs[-1].append(path.read_bytes())
            path.unlink()
    assert outputs[0] == outputs[1]
    assert not any(path.endswith((".txt", ".bin", ".html")) for path in http_server.paths)


def test_verify_checks_the_servers_files_and_not_the_cache(published_project, http_server):
    uri = f"{http_server.uri}/latest"
    assert published_project.invoke("similar", f"{uri}/skipgram", "t0w0").exit_code == 0
    assert published_project.invoke("verify", uri).stdout.startswith(f"{http_server.uri}/v0002: all ")
    (http_server.corpus / "v0002/report.html").unlink()
    (http_server.corpus / "v0002/skipgram/vocab.json").write_text("{}")
    result = published_project.invoke("verify", uri, "--json")
    assert result.exit_code == 1
    assert json.loads(result.stdout)["faults"] == ["report.html is missing", "skipgram/vocab.json has changed"]


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("similar {}/latest t0w0", "/news/v0002 is a release, not a model"),
        ("similar {}/latest/glove t0w0", "/news/v0002 has no model 'glove'; its models are skipgram"),
        ("similar {}/latest/kn3 t0w0", "/news/v0002/kn3 has no word vectors"),
        ("similar {}2/latest/skipgram t0w0", "there is no release at http://127.0.0.1"),
        ("verify {}/latest/kn3", "is a model, not a release"),
        ("diff {}/v0001", "/news/v0001 has no previous release"),
        ("releases {}/latest", "has no latest.json"),
        ("rollback {}", "a mirror follows its project"),
        ("rollback mirror/news", "a mirror follows its project"),
    ],
)
def test_a_wrong_uri_is_named_without_its_credentials(published_project, http_server, command, expected):
    result = published_project.invoke(*command.format(http_server.uri.replace("://", "://ann:hunter2@")).split())
    assert expected in str(result.exception) and "hunter2" not in str(result.exception) + result.output
