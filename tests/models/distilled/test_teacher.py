import hashlib
import threading
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from lexmill import libraries
from lexmill.errors import LexmillError
from lexmill.io.files import read_json
from lexmill.model_resolution.config_loader import load_config
from lexmill.models.distilled.teacher import Teacher
from lexmill.pipeline.run import Run
from tests.models.distilled.tiny_teacher import MODULES, SIZE, write_json

pytestmark = pytest.mark.xdist_group("teacher")

COMMIT = "c0ffee" * 6 + "0123"


class HubHandler(BaseHTTPRequestHandler):
    """Serves the directory `server.teacher` as `team/tiny`."""

    def do_HEAD(self):
        self.server.requests.append(self.path)
        name, _, rest = self.path.partition("/resolve/")
        path = self.server.teacher / rest.partition("/")[2]
        exists = name == "/team/tiny" and path.is_file()
        content = path.read_bytes() if exists else b""
        self.send_response(200 if exists else 404)
        self.send_header("Content-Length", str(len(content)))
        self.send_header("ETag", hashlib.sha256(content).hexdigest())
        self.send_header("X-Repo-Commit", COMMIT)
        if not exists:
            self.send_header("X-Error-Code", "EntryNotFound" if name == "/team/tiny" else "RepoNotFound")
        self.end_headers()
        return content

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def log_message(self, *arguments):
        pass


@pytest.fixture
def hub(project, monkeypatch):
    import huggingface_hub

    server = ThreadingHTTPServer(("127.0.0.1", 0), HubHandler)
    server.teacher, server.requests = project.teacher, []
    threading.Thread(target=partial(server.serve_forever, 0.01), daemon=True).start()
    download = partial(huggingface_hub.hf_hub_download, endpoint=f"http://127.0.0.1:{server.server_port}", token=False)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(project.directory / "hub-cache"))
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_DISABLE_TELEMETRY", True)
    project.configure_model(teacher_model="team/tiny")
    yield server
    server.shutdown()
    server.server_close()


def get_planning_error(project):
    result = project.run()
    assert not result.succeeded and result.jobs == [] and "\n" not in project.corpus_status["message"]
    return project.corpus_status["message"]


def update_config(directory, **values):
    write_json(directory / "config.json", read_json(directory / "config.json") | values)


def compute_vectors(directory, texts):
    teacher = Teacher(directory, threads=1)
    return np.concatenate([batch for _, batch in teacher.iter_vectors(teacher.tokenize_texts(texts))])


def test_hub_teacher_is_downloaded_once_and_not_by_a_dry_run(project, hub, monkeypatch):
    monkeypatch.chdir(project.directory)
    assert Run([Path("config.yaml")], {}).request_release("news") and hub.requests == []
    assert project.run().succeeded
    assert project.manifest["models"]["distilled"]["details"]["teacher"] == {"name": "team/tiny", "revision": COMMIT}
    hub.requests.clear()
    assert project.run().jobs == []
    project.write("b.txt", ["cat dog loan"])
    assert "train distilled" in project.run().jobs and hub.requests == []


def test_hub_failures_are_one_line_before_any_job(project, hub, monkeypatch):
    (project.teacher / "model.safetensors").rename(project.teacher / "pytorch_model.bin")
    assert "has no model.safetensors; lexmill loads no pickled weights" in get_planning_error(project)
    assert not any("pytorch_model" in request for request in hub.requests)
    project.configure_model(teacher_model="team/misspelled")
    assert "team/misspelled is neither a directory nor available on the hub" in get_planning_error(project)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    project.configure_model(teacher_model=None)
    assert "all-MiniLM-L6-v2 is not cached, and its download failed" in get_planning_error(project)


@pytest.mark.parametrize(
    ("file_name", "content", "expected"),
    [
        ("config.json", {"auto_map": {"AutoModel": "custom.Model"}}, "has `auto_map`"),
        ("config.json", [], "not a valid model file"),
        ("modules.json", [{"type": "custom.Transformer", "path": ""}, MODULES[1]], "unsupported modules: custom"),
        ("modules.json", [*MODULES, {"type": "sentence_transformers.models.Router"}], "unsupported modules"),
        ("modules.json", [MODULES[0], MODULES[1] | {"path": "../other"}], "not a subdirectory"),
        ("modules.json", [*MODULES, {"type": "sentence_transformers.models.Dense", "path": "1_Pooling"}], "pickled"),
    ],
)
def test_teacher_that_needs_its_own_code_is_refused(project, file_name, content, expected):
    write_json(project.teacher / file_name, content)
    assert expected in get_planning_error(project)


def test_missing_directory_extra_or_text_is_one_line_before_any_job(project, monkeypatch):
    project.configure_model(teacher_model="./nowhere")
    assert "names ./nowhere, which is not a directory" in get_planning_error(project)
    project.configure_model(teacher_revision="v1")
    assert "`teacher_revision` is set" in get_planning_error(project)
    monkeypatch.setitem(libraries.EXTRA_MODULES, "teacher", ("no_such_module",))
    assert "needs the extra `teacher`, which is not installed; run `pip install" in get_planning_error(project)
    (model,) = load_config(project.directory / "config.yaml").model_groups[0].variants
    with pytest.raises(LexmillError, match="knows no tokens of `kind: ids`"):
        model.find_input_files("en", "ids", may_download=True)


def test_teachers_own_loading_options_are_ignored(project):
    expected = compute_vectors(project.teacher, ["cat dog"])
    update_config(project.teacher, _attn_implementation="no_such", attn_implementation="no_such")
    update_config(project.teacher, transformers_weights="adapter_model.bin")
    write_json(project.teacher / "sentence_bert_config.json", {"model_args": {"use_safetensors": False}})
    np.testing.assert_array_equal(compute_vectors(project.teacher, ["cat dog"]), expected)


def test_vectors_equal_those_of_sentence_transformers_with_cls_pooling_and_a_dense_layer(project, tmp_path):
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer.modules import Dense, Pooling, Transformer

    modules = [Transformer(str(project.teacher)), Pooling(SIZE, "cls"), Dense(SIZE, 8)]
    model, texts = SentenceTransformer(modules=modules, device="cpu"), ["cat", "snow, loans"]
    model.save(str(tmp_path / "saved"), create_model_card=False)
    np.testing.assert_allclose(compute_vectors(tmp_path / "saved", texts), model.encode(texts), atol=1e-5)


def test_incomplete_weights_are_an_error_and_not_random(project):
    weights = load_file(path := project.teacher / "model.safetensors")
    del weights["encoder.layer.0.output.dense.weight"]
    save_file(weights, path)
    with pytest.raises(LexmillError, match=r"has no encoder\.layer\.0\.output\.dense\.weight"):
        compute_vectors(project.teacher, ["cat"])


@pytest.mark.parametrize("arguments", [[], ["--corpus", "text", "--language", "zh"]])
def test_init_adds_the_model_or_says_how_to_get_it(project, monkeypatch, arguments):
    def list_models(directory):
        config = load_config(project.directory / directory / "config.yaml")
        return [set(config.get_corpus_models(corpus)) for corpus in config.corpora]

    assert "teacher" not in project.invoke("init", "with", *arguments).output
    monkeypatch.setitem(libraries.EXTRA_MODULES, "teacher", ("no_such_module",))
    assert "pip install '.[teacher]'" in project.invoke("init", "without", *arguments).output
    assert all("distilled" not in models for models in list_models("without"))
    assert list_models("with") == [models | {"distilled"} for models in list_models("without")]
    assert "needs the extra" in str(project.invoke("init", "forced", "--distilled", *arguments).exception)
