"""What the commands that run in a project's directory share."""

from pathlib import Path
from typing import TYPE_CHECKING

from lexmill.errors import LexmillError
from lexmill.io.paths import is_directory, is_existing_path

if TYPE_CHECKING:
    from lexmill.model_resolution.project_config import Config, CorpusEntry

PACKAGE_DIRECTORY = Path(__file__).parent.parent
# A wheel has the workflow files inside the package, and a checkout has them at its root.
IS_WHEEL = is_directory(PACKAGE_DIRECTORY / "workflow")
WORKFLOW_DIRECTORY = PACKAGE_DIRECTORY / "workflow" if IS_WHEEL else PACKAGE_DIRECTORY.parent.parent


def require_project_directory(command: str) -> None:
    from lexmill.pipeline.paths import CONFIG_FILE, LOCK_FILE

    if not is_existing_path(LOCK_FILE) and not is_existing_path(CONFIG_FILE):
        raise LexmillError("this is not a lexmill project", f"run `lexmill {command}` in the directory of config.yaml")


def select_corpus(config: Config, name: str | None) -> CorpusEntry:
    """Return the corpus `name`. Without a name, the config must have only one."""
    from lexmill.config.validation import format_suggestion

    corpora = {corpus.name: corpus for corpus in config.corpora}
    if name is None:
        if len(corpora) > 1:
            hint = f"choose from {', '.join(corpora)}"
            raise LexmillError("--corpus is required, since the config has several", hint)
        return config.corpora[0]
    if name not in corpora:
        raise LexmillError(f"no corpus is named `{name}`", format_suggestion(name, corpora))
    return corpora[name]
