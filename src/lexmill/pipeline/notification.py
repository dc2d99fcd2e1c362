"""Run the config's `notify_command`."""

import subprocess
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from lexmill.config.validation import validate_settings
from lexmill.config.yaml_file import read_yaml
from lexmill.errors import LexmillError
from lexmill.model_resolution.project_config import NotificationSettings

TIMEOUT_SECONDS = 60


def run_notify_command(command: Sequence[str], status_json: str) -> str | None:
    """Return the error, if any. It omits the arguments, which may contain a token."""
    try:
        subprocess.run(command, input=status_json.encode(), timeout=TIMEOUT_SECONDS, check=True)
    except subprocess.TimeoutExpired:
        return f"notify_command did not finish in {TIMEOUT_SECONDS} s"
    except subprocess.CalledProcessError as error:
        return f"notify_command exited with status {error.returncode}"
    except OSError as error:
        return f"notify_command could not be started: {error.strerror}"
    return None


def recover_notify_command(config_paths: list[Path]) -> tuple[str, ...]:
    """Read only this key of an invalid config, since that failure needs a notification too."""
    for path in reversed(config_paths):
        with suppress(LexmillError, OSError, KeyError, TypeError):
            content = {"notify_command": read_yaml(path)["notify_command"]}
            return validate_settings(NotificationSettings, content).notify_command
    return ()
