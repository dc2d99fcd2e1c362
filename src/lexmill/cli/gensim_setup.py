"""Install gensim into the running environment.

gensim is not yet an ordinary dependency because pip cannot install it on Python 3.14 or later: it has no wheel past
3.13, and the C files in its source archive come from a Cython too old to compile there. Its wheel for 3.13 contains
newer copies of those files, so the two together build. Once gensim has wheels, list it in pyproject.toml and delete
this module.
"""

import logging
import os
import platform
import shlex
import shutil
import sys
import sysconfig
import tarfile
import zipfile
from importlib.metadata import distribution
from importlib.util import find_spec
from pathlib import Path
from subprocess import PIPE, STDOUT, CompletedProcess, run
from tempfile import TemporaryDirectory

import click
from packaging.version import Version

from lexmill.errors import LexmillError
from lexmill.io.files import TEMPORARY_PREFIX, compute_sha256, remove_path, write_atomically
from lexmill.io.locks import acquire_lock
from lexmill.libraries import get_installed_version
from lexmill.progress import log
from lexmill.sources.download import WHEELS_DIRECTORY, get_cache_directory

VERSION = "4.4.0"
# Exact, because on a Python with no wheel pip would otherwise select a pure-Python release from 2014.
REQUIREMENT = f"gensim=={VERSION}"
SOURCE_ARCHIVE = f"gensim-{VERSION}.tar.gz"
# Only its generated C and C++ files are used, so it serves every platform.
GENERATED_SOURCES_WHEEL = f"gensim-{VERSION}-cp313-cp313-manylinux_2_24_x86_64.manylinux_2_28_x86_64.whl"
CHECKSUMS = {
    SOURCE_ARCHIVE: "a3f5b626da5518e79a479140361c663089fe7998df8ba52d56e1ded71ac5bdf5",
    GENERATED_SOURCES_WHEEL: "9033b18920b7774e68eafacdbd87252ffa29382ec465ddb88bd036e00fc86365",
}
# pip's settings choose the index. They must not redirect or refuse the steps that use local files only.
OFFLINE_OPTIONS = ("--isolated", "--no-index", "--no-deps", "--no-cache-dir")


class SetupError(LexmillError):
    def __init__(self, problem: str, hint: str) -> None:
        super().__init__(problem, f"{hint}, then run `lexmill setup`")


def is_gensim_installed() -> bool:
    version = get_installed_version("gensim")
    return version is not None and Version(version) >= Version(VERSION)


def install_gensim() -> None:
    """Install gensim beside lexmill, unless it is installed already. Progress goes to standard error."""
    if is_gensim_installed():
        return
    site_directory = Path(str(distribution("lexmill").locate_file("")))
    if not os.access(site_directory, os.W_OK):
        raise LexmillError(f"cannot install gensim: {site_directory} is read-only", "run `lexmill setup` as its owner")
    if not find_spec("pip"):
        raise SetupError("cannot install gensim: pip is missing", f"run `{sys.executable} -m ensurepip`")
    with acquire_lock(site_directory / ".lexmill-setup.lock"), TemporaryDirectory(prefix="lexmill-setup-") as name:
        if is_gensim_installed():  # By another process, while this one waited for the lock.
            return
        click.echo(f"Installing gensim {VERSION} into {site_directory}", err=True)
        wheel = _download_official_wheel(Path(name)) or _find_cached_wheel() or _build_wheel(Path(name))
        _install_wheel(wheel, site_directory)
        click.echo(f"Installed gensim {VERSION}", err=True)


def _download_official_wheel(directory: Path) -> Path | None:
    """Return None on any failure. If the cache has no wheel, the build's downloads report an unreachable index."""
    _run_pip("download", "--only-binary=:all:", "--no-deps", "--retries=1", "--dest", directory, REQUIREMENT)
    return next(directory.glob("*.whl"), None)


def _get_wheel_cache_directory() -> Path:
    """Return this ABI's directory, as machines may share a cache. A wheel is in a subdirectory named by its sha256."""
    abi = "-".join((sysconfig.get_config_var("SOABI"), sysconfig.get_platform(), *platform.libc_ver()))
    return get_cache_directory() / WHEELS_DIRECTORY / f"gensim-{VERSION}-{abi}"


def _find_cached_wheel() -> Path | None:
    for wheel in _get_wheel_cache_directory().glob("*/gensim-*.whl"):
        if compute_sha256(wheel) == wheel.parent.name:
            click.echo(f"Using the cached wheel {wheel}", err=True)
            return wheel
    return None


def _build_wheel(directory: Path) -> Path:
    _check_build_tools()
    cache_directory = _get_wheel_cache_directory()
    log_path = cache_directory / "build.log"
    try:
        cache_directory.mkdir(parents=True, exist_ok=True)
        log_path.write_text("", encoding="utf-8")
    except OSError as error:
        problem = f"cannot write to {cache_directory}: {error.strerror}"
        raise SetupError(problem, "set LEXMILL_CACHE to a writable directory") from None
    click.echo("No wheel for this Python was found; building one from gensim's own files (about a minute)", err=True)
    with tarfile.open(_download_verified_file(SOURCE_ARCHIVE, directory)) as archive:
        archive.extractall(directory)
    source_directory, output_directory = directory / f"gensim-{VERSION}", directory / "dist"
    with zipfile.ZipFile(_download_verified_file(GENERATED_SOURCES_WHEEL, directory)) as archive:
        archive.extractall(source_directory, [name for name in archive.namelist() if name.endswith((".c", ".cpp"))])
    # Debug information slows the build. These variables replace Python's own flags, so those are repeated.
    flags = {
        name: f"{os.environ.get(name) or sysconfig.get_config_var('CFLAGS')} -g0" for name in ("CFLAGS", "CXXFLAGS")
    }
    # Without isolation, the build downloads nothing that has no pinned checksum.
    options = (*OFFLINE_OPTIONS, "--no-build-isolation", "--wheel-dir", output_directory)
    result = _run_pip("wheel", *options, source_directory, **flags)
    log_path.write_text(result.stdout, encoding="utf-8")
    if result.returncode:
        raise SetupError("gensim did not compile", f"fix the cause in {log_path}")
    (wheel,) = output_directory.glob("*.whl")
    cached_wheel = cache_directory / compute_sha256(wheel) / wheel.name
    with write_atomically(cached_wheel) as temporary_path:
        wheel.copy(temporary_path)
    return cached_wheel


def _check_build_tools() -> None:
    for variable, language in (("CC", "C"), ("CXX", "C++")):
        compiler = shlex.split(os.environ.get(variable) or sysconfig.get_config_var(variable))[0]
        if not shutil.which(compiler):
            problem = f"cannot build gensim: the {language} compiler `{compiler}` is not found"
            raise SetupError(problem, f"install one (on Debian, build-essential) or set {variable}")
    header = Path(sysconfig.get_path("include"), "Python.h")
    if not os.access(header, os.R_OK):
        hint = f"install the Python headers (on Debian, python{sysconfig.get_python_version()}-dev)"
        raise SetupError(f"cannot build gensim: {header} is missing", hint)


def _download_verified_file(file_name: str, directory: Path) -> Path:
    from lexmill.sources.package_index import download_package

    log.setLevel(logging.ERROR)  # A warning for each retry would obscure the error.
    path = directory / file_name
    checksum = download_package(REQUIREMENT, None, path, file_name).sha256
    if checksum != CHECKSUMS[file_name]:
        problem = f"wrong checksum for {file_name}: expected sha256 {CHECKSUMS[file_name]}, got {checksum}"
        raise SetupError(problem, "point pip's `index-url` at an index with gensim's published files")
    return path


def _install_wheel(wheel: Path, site_directory: Path) -> None:
    """Unpack under a temporary name, then rename. The metadata moves last, since it marks gensim as installed."""
    staging_directory = site_directory / f"{TEMPORARY_PREFIX}gensim"
    remove_path(staging_directory)  # Left by a killed process.
    try:
        result = _run_pip("install", *OFFLINE_OPTIONS, "--no-user", "--target", staging_directory, wheel)
        if result.returncode:
            cause = result.stdout.strip().rpartition("\n")[2]
            raise SetupError(f"pip could not install {wheel.name} ({cause})", "fix that error")
        for path in (*site_directory.glob("gensim-*.dist-info"), site_directory / "gensim"):
            remove_path(path)
        for path in (staging_directory / "gensim", *staging_directory.glob("*.dist-info")):
            path.move_into(site_directory)
    finally:
        remove_path(staging_directory)


def _run_pip(*arguments: str | Path, **variables: str) -> CompletedProcess[str]:
    command = [sys.executable, "-P", "-m", "pip", "--disable-pip-version-check", "--no-input", *arguments]
    return run(command, env=os.environ | variables, stdout=PIPE, stderr=STDOUT, encoding="utf-8", errors="replace")
