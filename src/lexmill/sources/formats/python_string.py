"""A string literal that a Python file assigns, with one document per line. The file is parsed, never executed."""

import ast
import warnings
from collections.abc import Iterator

from lexmill.errors import Setting
from lexmill.sources.formats.plain import split_long_lines
from lexmill.sources.member import Member


def read_documents(member: Member) -> Iterator[str]:
    try:
        # Prose contains many backslashes that are not valid escapes.
        with warnings.catch_warnings(action="ignore"):
            module = ast.parse(member.read_text())
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        line_number = getattr(error, "lineno", None) or 1
        raise member.create_error("not valid Python", t"check {Setting('member')}", line_number) from None
    strings = {}
    for statement in module.body:
        match statement:
            case ast.Assign(targets=[target], value=ast.Constant(value=str(text))):
                strings[ast.unparse(target)] = text
    if (name := member.source.text_fields[0].replace('"', "'")) not in strings:
        hint = t"set {Setting('text_field')} to one of: {', '.join(strings) or 'none'}"
        raise member.create_error(f"no string is assigned to {name}", hint)
    return split_long_lines([strings[name]])
