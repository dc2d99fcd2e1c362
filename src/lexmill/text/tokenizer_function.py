"""Call the user's own tokenizer function, for `kind: function`."""

import pkgutil
import re
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping, Set
from functools import cached_property
from pathlib import Path

from lexmill.errors import LexmillError
from lexmill.sources.delimiters import LINE_CONTINUES
from lexmill.text.patterns import DOCUMENT_END, PLACEHOLDER_PATTERN, PRE_TOKEN_END, SENTENCE_END, UNKNOWN, join_words

type TokenizerFunction = Callable[[str], Iterable[str]]

MAX_MESSAGE_CHARACTERS = 300


class TokenizerFunctionError(LexmillError):
    """The function failed on `document`, which the message never quotes: it is not masked."""

    document = ""


class LazyFunction:
    """Imports a config's function on first use, so that each worker process has its own instance of its state."""

    def __init__(self, reference: str) -> None:
        self._reference = reference

    def __call__(self, text: str) -> Iterable[str]:
        return self.function(text)

    @cached_property
    def function(self) -> TokenizerFunction:
        return import_function(self._reference)


def import_function(reference: str) -> TokenizerFunction:
    """Import `module:function` from the working directory or an installed package. A release never supplies it."""
    if (directory := str(Path.cwd())) not in sys.path:
        sys.path.insert(0, directory)  # It stays, since the function may import other modules when it is called.
    try:
        function = pkgutil.resolve_name(reference)
    except (Exception, SystemExit) as error:
        problem = f"importing the tokenizer function {reference} raised {_describe_exception(error)}"
        raise LexmillError(problem, "check `module:function`, and that Python can import the module") from error
    if not callable(function):
        raise LexmillError(f"{reference} is a {type(function).__name__}, not a function", "write `module:function`")
    return function


class FunctionPreTokenizer:
    """Each token that the function returns is one pre-token, with tabs in place of its spaces."""

    def __init__(self, reference: str, function: TokenizerFunction | None, is_masked: bool) -> None:
        self._reference, self._function = reference, function
        self._special_token = re.compile(f"({UNKNOWN}|{PLACEHOLDER_PATTERN})" if is_masked else f"({UNKNOWN})")

    def pre_tokenize(self, lines: str, preprocess: Callable[[str], str]) -> str:
        """Return the space-terminated pre-tokens of `lines`, which has one document per line."""
        function, results = self.get_function(), []
        for index, document in enumerate(preprocess(lines).split(DOCUMENT_END)[:-1]):
            try:
                joined_tokens = PRE_TOKEN_END.join(self._iter_joined_tokens(function, document))
            except TokenizerFunctionError as error:
                error.document = lines.split(DOCUMENT_END)[index]
                raise
            escaped_tokens = joined_tokens.replace(" ", "\t").replace(DOCUMENT_END, SENTENCE_END)
            results.append(f"{escaped_tokens.replace(PRE_TOKEN_END, ' ')} {DOCUMENT_END} ")
        return "".join(results)

    def get_function(self) -> TokenizerFunction:
        if self._function is None:
            reference, name = self._reference, self._reference.partition(":")[2]
            raise LexmillError(
                f"tokenizing text needs the function {reference}, and loading a release never imports code",
                f"pass it, as in lexmill.load(path, tokenizer={name}) or --tokenizer {reference},"
                " or pass lists of tokens",
            )
        return self._function.function if isinstance(self._function, LazyFunction) else self._function

    def _iter_joined_tokens(self, function: TokenizerFunction, document: str) -> Iterator[str]:
        """The function gets the text between special tokens, so it can neither split nor drop one."""
        text = document.removesuffix(LINE_CONTINUES).replace(SENTENCE_END, "\n")
        for index, segment in enumerate(self._special_token.split(text)):
            if index % 2:
                yield segment
            elif segment.strip():
                yield self._call_function(function, segment)

    def _call_function(self, function: TokenizerFunction, text: str) -> str:
        try:
            result = function(text)
            is_sequence = isinstance(result, Iterable) and not isinstance(result, str | bytes | Mapping | Set)
            tokens = list(result) if is_sequence else None  # A generator runs here.
        except (Exception, SystemExit) as error:
            problem = f"the tokenizer function {self._reference} raised {_describe_exception(error)}"
            raise TokenizerFunctionError(problem) from error
        try:
            return PRE_TOKEN_END.join(tokens)  # type: ignore[arg-type]
        except TypeError:
            item_types = [type(token).__name__ for token in tokens or () if not isinstance(token, str)]
            type_name = f"a token of type {item_types[0]}" if item_types else type(result).__name__
            problem = f"the tokenizer function {self._reference} returned {type_name}"
            raise TokenizerFunctionError(problem, "return a list of strings") from None


def split_pre_token(pre_token: str) -> list[str]:
    """A token with spaces stays one token. A blank one is dropped, and ends the sentence if it has a line break."""
    if words := pre_token.split():
        return [join_words(words)]
    return [SENTENCE_END] if SENTENCE_END in pre_token else []


def _describe_exception(error: BaseException) -> str:
    """Return its type and message, and the last line that ran in the user's outermost file."""
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if frame.filename not in (__file__, pkgutil.__file__) and "importlib" not in frame.filename
    ]
    message = " ".join(str(error).split())[:MAX_MESSAGE_CHARACTERS]
    locations = [f" ({Path(frame.filename).name}, line {frame.lineno})" for frame in frames if frame[0] == frames[0][0]]
    return "".join([type(error).__name__, message and f": {message}", *locations[-1:]])
