import ast

import pytest

from lexmill.code_hash import SOURCE_ROOT, hash_import_closure


@pytest.fixture
def write_package(tmp_path_factory):
    """Each call writes to a new root, because a process scans each path only once."""

    def write_sources(**sources):
        root = tmp_path_factory.mktemp("root")
        for name, source in sources.items():
            path = root / "app" / f"{name}.py"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(source, encoding="utf-8")
        return root

    return write_sources


def hash_main_module(root, excluded=()):
    """Return the hashes by file name in the package, without the extension."""
    hashes, _ = hash_import_closure("app.main", excluded, root)
    return {path.relative_to(root / "app").with_suffix("").as_posix(): digest for path, digest in hashes.items()}


@pytest.mark.parametrize(
    "source",
    [
        "import app.dependency",
        "import app.dependency as alias",
        "from app import dependency",
        "from app import other, dependency as alias",
        "from app import (\n    other,\n    dependency,\n)",
        "from app.dependency import VALUE",
        "from app.dependency import *",
        "def load():\n    from app.dependency import VALUE",
    ],
)
def test_import_statement_is_followed(write_package, source):
    assert list(hash_main_module(write_package(main=source, dependency="", unused=""))) == ["dependency", "main"]


def test_transitive_and_cyclic_imports_are_listed_once_in_path_order(write_package):
    root = write_package(main="import app.z", z="import app.a", a="import app.main")
    assert list(hash_main_module(root)) == ["a", "main", "z"]


def test_imported_subpackage_is_followed_through_its_init_file(write_package):
    root = write_package(main="from app.sub import VALUE", **{"sub/__init__": "import app.sub.leaf", "sub/leaf": ""})
    assert list(hash_main_module(root)) == ["main", "sub/__init__", "sub/leaf"]


def test_excluded_module_and_its_imports_are_skipped(write_package):
    root = write_package(main="from app.registry import MODELS", registry="import app.model", model="")
    assert list(hash_main_module(root, excluded={"app.registry"})) == ["main"]


def test_other_packages_are_reported_but_not_hashed(write_package):
    root = write_package(main="import numpy as np\nimport app.dependency", dependency="from scipy import sparse")
    (root / "numpy.py").write_text("import not_reached")
    hashes, imported_names = hash_import_closure("app.main", root=root)
    assert [path.name for path in hashes] == ["dependency.py", "main.py"]
    assert imported_names == {"app.main", "app.dependency", "numpy", "scipy", "scipy.sparse"}


def test_source_is_hashed_without_being_executed(write_package):
    source = "raise SystemExit('母亲')\n"
    hashes = hash_main_module(write_package(main=source))
    assert hashes.keys() == {"main"} and hashes != hash_main_module(write_package(main=source.replace("母", "父")))


def test_hashes_depend_only_on_the_content_of_imported_files(write_package):
    sources = {"main": "import app.dependency", "dependency": "VALUE = 1", "unused": ""}
    original = hash_main_module(write_package(**sources))
    assert hash_main_module(write_package(**sources | {"unused": "VALUE = 2"})) == original
    assert hash_main_module(write_package(**sources | {"dependency": "VALUE = 2"})) != original


def test_scan_finds_every_import_that_the_parser_finds_in_lexmill():
    """The scan is a regular expression, so this fails when lexmill uses an import syntax that it does not match."""
    paths = sorted((SOURCE_ROOT / "lexmill").rglob("*.py"))
    assert paths
    for path in paths:
        expected_names = set()
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                expected_names |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                expected_names |= {node.module, *(f"{node.module}.{alias.name}" for alias in node.names)}
        module = ".".join(path.relative_to(SOURCE_ROOT).with_suffix("").parts)
        _, imported_names = hash_import_closure(module, excluded=expected_names - {module})
        assert expected_names <= imported_names, path
