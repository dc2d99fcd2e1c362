import os
import subprocess
import sys
from pathlib import Path

import lexmill

KERNEL_MODULE = """
from package.dependency import get_constant
from lexmill.jit import compile_kernel

@compile_kernel
def get_result():
    return get_constant()

print(get_result(), sum(get_result.stats.cache_hits.values()))
"""


def run_kernel(directory, constant, **environment):
    """Return the kernel's result and its cache hit count, from a new process."""
    if not (directory / "package").exists():
        (directory / "package/kernels").mkdir(parents=True)
        (directory / "package/kernels/loop.py").write_text(KERNEL_MODULE)
    (directory / "package/dependency.py").write_text(f"from numba import njit\nget_constant = njit(lambda: {constant})")
    environment = os.environ | {"NUMBA_CACHE_DIR": str(directory / "cache")} | environment
    return subprocess.check_output(
        [sys.executable, "-B", "-c", "import package.kernels.loop"], cwd=directory, env=environment, text=True
    ).split()


def test_compiled_code_is_reused_until_an_imported_module_changes(tmp_path):
    assert [run_kernel(tmp_path, constant) for constant in (1, 1, 2)] == [["1", "0"], ["1", "1"], ["2", "0"]]


def test_two_cpu_types_use_separate_cache_files(tmp_path):
    run_kernel(tmp_path, 1)
    host_cache_files = {path: path.read_bytes() for path in tmp_path.rglob("*.nb?")}
    run_kernel(tmp_path, 1, NUMBA_CPU_NAME="generic")
    assert len(list(tmp_path.rglob("*.nb?"))) == 2 * len(host_cache_files) == 4
    assert all(path.read_bytes() == content for path, content in host_cache_files.items())


def test_only_compile_kernel_enables_the_numba_cache():
    sources = Path(lexmill.__file__).parent.rglob("*.py")
    assert [path.name for path in sources if "cache=True" in path.read_text("utf-8")] == ["jit.py"]
