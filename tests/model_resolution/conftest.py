from pathlib import Path

import pytest

from lexmill.model_resolution.config_loader import load_config


@pytest.fixture
def load_text(tmp_path, monkeypatch):
    """Load a config from its YAML text, or from the extra keys of its one corpus and its one model."""
    monkeypatch.chdir(tmp_path)

    def write_and_load(text=None, corpus="", model="kind: cbow"):
        text = text or f"corpora: [{{name: a, sources: [{{path: a}}], {corpus}}}]\nmodels: [{{name: m, {model}}}]"
        Path("config.yaml").write_text(text, encoding="utf-8")
        return load_config(Path("config.yaml"))

    return write_and_load
