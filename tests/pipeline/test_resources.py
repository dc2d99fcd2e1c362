from pathlib import Path

import pytest

from lexmill import system
from lexmill.config.source import SourceSettings
from lexmill.config.tokenizer import TokenizerSettings
from lexmill.model_resolution.config_loader import parse_model
from lexmill.pipeline.resources import estimate_resources
from lexmill.pipeline.step import JobOutput, SourceFile
from lexmill.pipeline.steps.tokenize import Tokenize, TokenizerInput
from lexmill.pipeline.steps.train import Train


def estimate_shard(size, *max_threads):
    return estimate_resources(
        Tokenize(
            TokenizerInput(TokenizerSettings(), "en", {}),
            SourceSettings(path="."),
            [SourceFile("0", "", Path("a.txt"), "a.txt", size)],
        ),
        *max_threads,
    )


def test_a_large_file_requests_more_threads_and_memory_only_for_those_granted():
    small, large, limited = estimate_shard(10_000), estimate_shard(10**9), estimate_shard(10**9, 2)
    assert (small.threads, limited.threads) == (1, 2) and large.threads > 8
    assert small.memory_mb < limited.memory_mb < large.memory_mb


def test_training_declares_memory_for_the_tables_of_its_vocabulary(tmp_path):
    (tmp_path / "job.json").touch()
    (tmp_path / "summary.json").write_text('{"vocabulary": 1000000, "tokens": 1000000000}')
    settings = parse_model({"name": "skipgram", "kind": "skipgram", "vector_size": 300})
    tables_and_token_ids_mb = (2 * 1_000_000 * 300 + 1_000_000_000) * 4 / 2**20
    assert (
        estimate_resources(Train(settings, "", JobOutput(tmp_path), {}, [], None)).memory_mb > tables_and_token_ids_mb
    )


@pytest.mark.parametrize(
    ("membership", "files", "expected_limits"),
    [
        ("0::/", {"cpu.max": "200000 100000", "memory.max": 2**30}, (2, 1024)),
        ("0::/", {"cpu.max": "50000 100000", "memory.max": "max"}, (1, None)),
        (
            "0::/a.slice/b.service",
            {"a.slice/cpu.max": "250000 100000", "a.slice/b.service/cpu.max": "max 100000"},
            (3, None),
        ),
        (
            "4:memory:/docker/1\n2:cpu,cpuacct:/docker/1",
            {"cpu/cpu.cfs_quota_us": 400000, "cpu/cpu.cfs_period_us": 100000, "memory/memory.limit_in_bytes": 2**29},
            (4, 512),
        ),
        ("2:cpu,cpuacct:/", {"cpu/cpu.cfs_quota_us": -1, "cpu/cpu.cfs_period_us": 100000}, (64, None)),
    ],
)
def test_cpu_count_and_memory_follow_cgroup_limits(tmp_path, monkeypatch, membership, files, expected_limits):
    monkeypatch.setattr(system, "CGROUP_ROOT", tmp_path)
    monkeypatch.setattr(system, "CGROUP_MEMBERSHIP_FILE", tmp_path / "membership")
    monkeypatch.setattr(system.os, "process_cpu_count", lambda: 64)
    physical_memory_mb = system.get_memory_limit_mb()
    for name, content in {"membership": membership, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{content}\n")
    cpu_count, memory_mb = expected_limits
    assert (system.get_cpu_count(), system.get_memory_limit_mb()) == (cpu_count, memory_mb or physical_memory_mb)
