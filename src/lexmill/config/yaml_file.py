"""Read a YAML 1.2 config within size limits, and convert parser errors to LexmillErrors."""

from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from ruamel.yaml import YAML
from ruamel.yaml.composer import MaxDepthExceededError
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode
from ruamel.yaml.reader import ReaderError

from lexmill.config.scalars import PlainScalar
from lexmill.errors import LexmillError, raise_errors
from lexmill.io.paths import is_existing_path

MAX_FILE_BYTES = 2_000_000
MAX_DEPTH = 32
# Both count an alias as a copy of its anchor's value.
MAX_VALUE_COUNT = 200_000
MAX_CHARACTER_COUNT = 10_000_000

TAG_PREFIX = "tag:yaml.org,2002:"
# No setting is a date, but directories are often named like one.
TEXT_TAGS = ("str", "timestamp", "value", "merge")
BOOLEAN_WORDS = {"yes": True, "on": True, "no": False, "off": False}  # Strings in YAML 1.2.
# By the prefix of ruamel.yaml's problem text: its errors have no codes.
YAML_HINTS = {
    "found character '\\t'": "indent with spaces, not tabs",
    "expected alphabetic": "quote a value that starts with *",
    "found undefined alias": "quote a value that starts with *",
    "found unknown escape": "single-quote a value that contains backslashes",
    "expected escape sequence": "single-quote a value that contains backslashes",
    "mapping values": "check the indentation, and quote a value that contains `: `",
    "expected <block end>": "check the indentation",
}


class NodeSize(NamedTuple):
    """The size that a node has once its aliases are expanded."""

    value_count: int
    character_count: int
    height: int


def read_yaml(path: Path) -> Any:
    """Return dicts with string keys, lists, strings and PlainScalars."""
    if not is_existing_path(path):
        raise LexmillError("no such file", "create it with `lexmill init`", file=path)
    yaml = YAML(typ="safe", pure=True)
    if (root := _compose_document(yaml, path)) is None:
        return {}
    builder = _ValueBuilder(yaml, path)
    builder.check_size(root)
    content = builder.build_value(root)
    raise_errors(builder.errors.values())
    return {} if isinstance(content, PlainScalar) and content.value is None else content


def _compose_document(yaml: YAML, path: Path) -> Node | None:
    """Parse the file into a graph, in which an alias is a reference to its anchor's node."""
    with path.open("rb") as file:
        data = file.read(MAX_FILE_BYTES + 1)
    if len(data) > MAX_FILE_BYTES:
        hint = "select many files with one directory or glob"
        raise LexmillError(f"the file exceeds the limit of {MAX_FILE_BYTES:,} bytes", hint, file=path)
    yaml.max_depth = MAX_DEPTH
    yaml.composer.warn_double_anchors = False  # YAML 1.2 allows an anchor to be redefined.
    try:
        return yaml.compose(data)
    except MaxDepthExceededError as error:
        raise _create_depth_error(path, error.problem_mark.line + 1) from None
    except MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 0
        problem = str(error.problem).removeprefix("but ")
        hint = next((hint for prefix, hint in YAML_HINTS.items() if problem.startswith(prefix)), "")
        raise LexmillError(f"invalid YAML: {problem}", hint, file=path, line=line) from None
    except ReaderError as error:
        raise LexmillError(f"{error.reason} at byte {error.position}", "save the file as UTF-8", file=path) from None
    except (ValueError, OverflowError, AssertionError) as error:  # An escape beyond Unicode, or a %YAML version.
        raise LexmillError(f"invalid YAML: {error}", file=path) from None


def _create_depth_error(path: Path, line: int) -> LexmillError:
    problem = f"nesting exceeds the limit of {MAX_DEPTH} levels"
    return LexmillError(problem, "check the brackets and aliases", file=path, line=line)


class _ValueBuilder:
    """Replaces ruamel.yaml's constructor, which discards a scalar's text and so merges the keys 1.1 and 1.10."""

    def __init__(self, yaml: YAML, path: Path) -> None:
        self._yaml, self._path = yaml, path
        self._sizes: dict[Node, NodeSize] = {}
        self.errors: dict[Node, LexmillError] = {}  # By node, so that an alias does not repeat an error.

    def check_size(self, node: Node, depth: int = 1) -> NodeSize:
        """Enforce the limits without expanding aliases: each node is measured once."""
        line, size = node.start_mark.line + 1, self._sizes.get(node)
        if depth + (size.height if size else 0) > MAX_DEPTH:  # Also ends an alias inside its own anchor.
            raise _create_depth_error(self._path, line)
        if size:
            return size
        if isinstance(node, ScalarNode):
            return NodeSize(1, len(node.value), 0)
        children = node.value if isinstance(node, SequenceNode) else [child for pair in node.value for child in pair]
        child_sizes = [self.check_size(child, depth + 1) for child in children]
        size = self._sizes[node] = NodeSize(
            1 + sum(child.value_count for child in child_sizes),
            sum(child.character_count for child in child_sizes),
            max((1 + child.height for child in child_sizes), default=0),
        )
        if size.value_count > MAX_VALUE_COUNT or size.character_count > MAX_CHARACTER_COUNT:
            limit = f"{MAX_VALUE_COUNT:,} values or {MAX_CHARACTER_COUNT:,} characters"
            problem = f"with its aliases expanded, the config exceeds the limit of {limit}"
            raise LexmillError(problem, "use fewer nested aliases", file=self._path, line=line)
        return size

    def build_value(self, node: Node) -> Any:
        tag = str(node.tag).removeprefix(TAG_PREFIX)
        match node:
            case MappingNode() if tag == "map":
                return self._build_mapping(node)
            case SequenceNode() if tag == "seq":
                return [self.build_value(item) for item in node.value]
            case ScalarNode() if tag in TEXT_TAGS:
                boolean = None if node.style else BOOLEAN_WORDS.get(node.value.lower())
                return node.value if boolean is None else PlainScalar(node.value, boolean)
            case ScalarNode() if tag in ("int", "float", "bool", "null"):
                with suppress(ValueError, LookupError):  # Such as `0x_`, or an integer of 5,000 digits.
                    constructor = self._yaml.constructor
                    return PlainScalar(node.value, constructor.yaml_constructors[node.tag](constructor, node))
                return node.value
        self._add_error(node, f"unsupported tag `{tag}`", "quote a value that starts with !")
        return {}

    def _build_mapping(self, node: MappingNode) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        seen_keys = set()
        for key, value in node.value:
            if not isinstance(key, ScalarNode):
                self._add_error(key, "a key is a list or a mapping", "quote a value that starts with [ or {")
                continue
            if key.value in seen_keys:  # Keeping the last one would silently drop a list of sources.
                self._add_error(key, f"duplicate key `{key.value}`")
            seen_keys.add(key.value)
            if key.tag != f"{TAG_PREFIX}merge":
                mapping[key.value] = self.build_value(value)
                continue
            for source in reversed(value.value) if isinstance(value, SequenceNode) else [value]:
                if isinstance(source, MappingNode):
                    merged |= self.build_value(source)
                else:
                    self._add_error(key, "`<<` requires a mapping or a list of mappings", "write `<<: *anchor`")
        return merged | mapping

    def _add_error(self, node: Node, problem: str, hint: str = "") -> None:
        line = node.start_mark.line + 1
        self.errors[node] = LexmillError(f"invalid YAML: {problem}", hint, file=self._path, line=line)
