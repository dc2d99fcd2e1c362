"""Read access to a published release."""

from collections.abc import Callable, Iterable
from functools import cached_property, partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from lexmill.api.locations import format_location, register_remote_release, resolve_location, resolve_release_location
from lexmill.api.release_files import UNREAD_FILES, ReleaseFiles
from lexmill.api.validation import validate_texts
from lexmill.api.vectors import Vectors
from lexmill.api.vocabulary import Vocabulary
from lexmill.errors import LexmillError
from lexmill.io.files import read_json
from lexmill.io.paths import expand_user, is_existing_path, is_regular_file
from lexmill.release_format.file_names import (
    LATEST_LINK,
    MANIFEST_FILE,
    METRICS_FILE,
    TOKENIZER_DIRECTORY,
    VECTORS_FILE,
    VOCABULARY_FILE,
    WORDS_FILE,
)
from lexmill.release_format.manifest import compute_release_id, is_release, read_manifest
from lexmill.release_format.schemas import MetricRow
from lexmill.vectors.table import WordTable

if TYPE_CHECKING:
    import pandas as pd

    from lexmill.api.language_model import TextLanguageModel
    from lexmill.remote.release_cache import RemoteRelease
    from lexmill.text.tokenizer import Text, Tokenizer
    from lexmill.text.tokenizer_function import TokenizerFunction


class Release:
    """One version of one corpus's tokenizer and models, each loaded on first use.

    It is thread-safe. It pickles as its path or URI, so worker processes map the same files.
    """

    def __init__(self, directory: Path, tokenizer: TokenizerFunction | None = None) -> None:
        directory = resolve_release_location(directory)
        self.directory, self._tokenizer_function = directory.resolve(), tokenizer
        self.location = format_location(self.directory)  # The directory, or the version's URI without credentials.
        if is_release(latest := directory / LATEST_LINK):
            raise LexmillError(f"{directory} contains all of a corpus's releases", f"pass one, such as {latest}")
        if not is_existing_path(self.directory):
            raise LexmillError(f"{directory} does not exist", "pass a release, such as releases/news/latest")
        self.manifest = read_manifest(self.directory)
        self._files = ReleaseFiles(self.directory, self.manifest)
        self._files.verify([])  # Hashes no file, but checks every file's signature.
        self._vectors: dict[str, Vectors] = {}
        self._language_models: dict[str, TextLanguageModel] = {}
        if tokenizer is not None:
            if not callable(tokenizer):
                raise LexmillError(f"tokenizer is {tokenizer!r:.60}, not a function", "import the function and pass it")
            self.tokenizer = self._load_tokenizer()  # A wrong function fails here, and not in a later request.

    def __repr__(self) -> str:
        return f"<Release {self.manifest['corpus']} {self.version}: {', '.join(self.models)}>"

    def __reduce__(self) -> tuple[Any, ...]:
        if self._files.remote:
            return _load_remote_release, (self._files.remote, self._tokenizer_function)
        return Release, (self.directory, self._tokenizer_function)

    @property
    def version(self) -> str:
        return self.manifest["version"]

    @cached_property
    def release_id(self) -> str:
        """Unlike `version`, this differs between two histories of a corpus, as after a restored backup."""
        return self.read_path(MANIFEST_FILE, lambda path: compute_release_id(path.parent))

    def is_descendant_of(self, release_id: str) -> bool:
        """Return whether this is that release or one of its successors, and so has the same word ids."""
        return release_id == self.release_id or release_id in self.manifest.get("ancestor_ids", [])

    @property
    def language(self) -> str:
        return self.manifest["language"]

    @property
    def models(self) -> list[str]:
        return list(self.manifest["models"])

    @property
    def metrics(self) -> list[MetricRow]:
        return self.read_path(METRICS_FILE, read_json)

    def get_metrics_dataframe(self) -> pd.DataFrame:
        """Return `metrics` as a table, with one column per key."""
        from lexmill.release_format.tables import build_metrics_dataframe

        return build_metrics_dataframe(self.metrics)

    @cached_property
    def tokenizer(self) -> Tokenizer:
        return self._load_tokenizer()

    @cached_property
    def vocabulary(self) -> Vocabulary:
        """The corpus's words. A model has all of them, or the most frequent."""
        return Vocabulary(self.read_path(WORDS_FILE, read_json), self)

    def tokenize(self, text: Text) -> list[str]:
        """Tokenize `text` exactly as the corpus was tokenized."""
        return self.tokenize_many([text])[0]

    def tokenize_many(self, texts: Iterable[Text]) -> list[list[str]]:
        return self.tokenizer.tokenize_many(validate_texts(texts))

    def vectors(self, name: str) -> Vectors:
        """Return a model's word vectors, memory-mapped."""
        if name not in self._vectors:
            self._check_capability(name, "dimensions", "word vectors")
            file_names = [f"{name}/{file_name}" for file_name in (VOCABULARY_FILE, VECTORS_FILE)]
            self._vectors[name] = Vectors(self._read_files(name, file_names, WordTable.load), self, name)
        return self._vectors[name]

    def language_model(self, name: str) -> TextLanguageModel:
        from lexmill.api.language_model import ScoringRules, TextLanguageModel
        from lexmill.model_resolution.model_registry import load_language_model

        if name not in self._language_models:
            self._check_capability(name, "language_model", "language model")
            model = self._read_files(name, [], partial(load_language_model, verify=self._verify_language_model))
            self._language_models[name] = TextLanguageModel(
                model, self.tokenizer, ScoringRules.from_manifest(self.manifest)
            )
        return self._language_models[name]

    def get_model_directory(self, name: str) -> Path:
        """Return the directory with all of the model's files. For a URI, that downloads them."""
        self._check_model_name(name)
        if self._files.remote:
            self._files.verify(self._files.list_names(name, excluded=()))
        return self.directory / name

    def get_verified_model_directory(self, name: str) -> Path:
        """Return the directory with at least the files that lexmill reads, each checked completely."""
        self._check_model_name(name)
        self._files.verify(self._files.list_names(name), is_thorough=True)
        return self.directory / name

    def get_file_path(self, name: str) -> Path:
        """Return the checked file, such as `skipgram/vectors.bin`. For a URI, only that file is downloaded."""
        if name != MANIFEST_FILE and name not in self.manifest["files"]:
            raise LexmillError(f"{self.location} has no file {name!r}", "`manifest['files']` lists its files")
        return self.read_path(name, Path)

    def read_path[Result](self, name: str, reader: Callable[[Path], Result]) -> Result:
        """Call `reader` on a file or a directory of the release."""
        return self._read_files(name, self._files.list_names(name), reader)

    def _read_files[Result](self, name: str, file_names: list[str], reader: Callable[[Path], Result]) -> Result:
        """Verify `file_names`, then call `reader` on `name`. The release may have been deleted since it was loaded."""
        path = self.directory / name
        try:
            self._files.verify(file_names)
            return reader(path)
        except (ValueError, KeyError, EOFError, FileNotFoundError, LexmillError) as error:
            if not is_release(self.directory):
                problem = f"{self.directory} was deleted after it was loaded, possibly by `lexmill clean`"
                raise LexmillError(problem, "load a current release, and give a service a private copy") from error
            if isinstance(error, LexmillError):
                raise
            raise LexmillError(f"{path} is missing or corrupted ({error})", "copy the release again") from error

    def _load_tokenizer(self) -> Tokenizer:
        from lexmill.text.tokenizer import Tokenizer

        return self.read_path(TOKENIZER_DIRECTORY, partial(Tokenizer.load, function=self._tokenizer_function))

    def _verify_language_model(self, directory: Path) -> None:
        """Hash every byte: compiled code follows the indices in these files without bounds checks."""
        self._files.verify(self._files.list_names(directory.name, (*UNREAD_FILES, VECTORS_FILE)), is_thorough=True)

    def _check_model_name(self, name: str) -> None:
        if name not in self.models:
            raise LexmillError(f"{self.location} has no model {name!r}", f"its models are {', '.join(self.models)}")

    def _check_capability(self, name: str, manifest_key: Literal["dimensions", "language_model"], label: str) -> None:
        self._check_model_name(name)
        capable_models = [model for model, entry in self.manifest["models"].items() if entry[manifest_key]]
        if name not in capable_models:
            hint = f"models that do: {', '.join(capable_models) or 'none'}"
            raise LexmillError(f"{self.location}/{name} has no {label}", hint)


def _load_remote_release(remote: RemoteRelease, tokenizer: TokenizerFunction | None) -> Release:
    return Release(register_remote_release(remote), tokenizer)


def locate_model(path: Path, tokenizer: TokenizerFunction | None = None) -> tuple[Release, str] | None:
    """Return the release and the model name of `path`, or None if it is not a directory in a release."""
    path = resolve_location(path)
    if is_release(target := path.resolve()):
        models = ", ".join(Release(target).models)
        raise LexmillError(
            f"{format_location(path)} is a release, not a model", f"append a model's directory: {models}"
        )
    is_model = is_release(target.parent) and not is_regular_file(target)
    return (Release(target.parent, tokenizer), target.name) if is_model else None


def load(path: str | PathLike[str], tokenizer: TokenizerFunction | None = None) -> Release:
    """Open a release by its path or URI. `latest` is resolved once, so the result is pinned to that version.

    From a URI, such as s3://team/vectors/help/latest, each file is downloaded and cached on first use.
    `tokenizer` is the function of a release with `kind: function`, which needs it for raw text only.
    """
    return Release(expand_user(resolve_location(path)), tokenizer)


def load_vectors(path: str | PathLike[str], tokenizer: TokenizerFunction | None = None) -> Vectors:
    """Open a model's directory or URI in a release, or any local word2vec, GloVe or .npy file."""
    path = expand_user(resolve_location(path))
    if location := locate_model(path, tokenizer):
        release, name = location
        return release.vectors(name)
    if tokenizer is not None:
        raise LexmillError(f"{path} is not in a release, so it takes no `tokenizer`", "pass lists of tokens instead")
    from lexmill.vectors.formats import read_vectors

    return Vectors(read_vectors(path))
