import ast
from pathlib import Path

import lexmill
from lexmill.io.paths import is_directory, is_existing_path, is_regular_file, is_symlink, list_directory, walk_files


def test_queries_agree_with_pathlib_on_readable_and_absent_paths(tmp_path):
    (tmp_path / "directory").mkdir()
    (tmp_path / "directory/file").touch()
    for name, target in {"link": "directory", "dangling": "absent", "loop": "loop"}.items():
        (tmp_path / name).symlink_to(target)
    for name in ("directory", "directory/file", "directory/file/below", "link", "dangling", "loop", "absent", "a\0"):
        path = tmp_path / name
        expected = path.exists(), path.is_dir(), path.is_file(), path.is_symlink()
        assert (is_existing_path(path), is_directory(path), is_regular_file(path), is_symlink(path)) == expected
    assert list(walk_files(tmp_path)) == [tmp_path / "directory/file"]
    assert list_directory(tmp_path / "absent") == []


def test_source_never_calls_pathlib_queries_that_hide_permission_errors():
    calls = [
        f"{path.name}: {ast.unparse(node)}"
        for path in Path(lexmill.__file__).parent.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.Attribute)
        and node.attr in ("exists", "is_dir", "is_file", "is_symlink")
        and not ast.unparse(node).startswith(("entry.", "link.is_file", "file_system."))  # None is a Path.
    ]
    assert calls == []
