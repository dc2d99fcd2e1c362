"""Compile a function with Numba, and cache the machine code for later processes."""

import hashlib
import inspect
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

from numba import njit
from numba.core.registry import cpu_target

from lexmill.code_hash import hash_import_closure

TARGET = cpu_target.target_context.codegen().magic_tuple()  # (platform, CPU, features)
# For inner loops that allocate nothing. Reference counts would cost an atomic operation for each array in each call.
UNCHECKED_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy"}


def compile_kernel(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """`njit` without the GIL, cached under a name that depends on the CPU and on all that the module imports.

    Under one name, two CPU types that filled a shared cache at once could swap their code, and Numba would miss a
    change to an imported function or constant.
    """
    if function is None:
        return partial(compile_kernel, **options)
    function.__qualname__ += "_" + _compute_cache_key(function.__module__, Path(inspect.getfile(function)))
    options |= {"nogil": True, "no_cfunc_wrapper": True}  # No kernel is called from C, and a wrapper compiles slowly.
    try:
        return njit(cache=True, **options)(function)
    except RuntimeError:  # Neither the package's directory nor the user's cache is writable.
        return njit(**options)(function)


@cache
def _compute_cache_key(module: str, path: Path) -> str:
    hashes, _ = hash_import_closure(module, root=path.parents[module.count(".") + (path.stem == "__init__")])
    return hashlib.sha256(repr((TARGET, *hashes.values())).encode()).hexdigest()[:12]
