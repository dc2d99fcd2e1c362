"""pip's settings for package indexes. pip has no API for them, and many environments lack pip itself."""

import configparser
import math
import os
import sys
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from packaging.utils import canonicalize_name
from platformdirs import PlatformDirs
from unearth import PackageFinder

from lexmill.errors import LexmillError
from lexmill.io.paths import expand_user, is_existing_path
from lexmill.io.uris import is_valid_http_url
from lexmill.sources.http_session import TIMEOUT_SECONDS, ConnectionOptions

PIP_SECTIONS = ("global", "install", "download")
OPTION_ALIASES = {"default-timeout": "timeout", "pypi-url": "index-url"}
TRUE_VALUES = ("y", "yes", "t", "true", "on", "1")
FALSE_VALUES = ("n", "no", "f", "false", "off", "0")


class _PipConfigParser(configparser.RawConfigParser):
    def optionxform(self, optionstr: str) -> str:
        name = optionstr.lower().replace("_", "-").removeprefix("--")
        return OPTION_ALIASES.get(name, name)


def read_pip_options() -> dict[str, str]:
    """Read the config files and the environment, with pip's precedence."""
    parser = _PipConfigParser(strict=False)
    for file in _list_pip_config_files():
        try:
            parser.read(file, encoding="utf-8-sig")
        except configparser.Error, UnicodeError:
            raise LexmillError("cannot parse this pip config file", "save it as UTF-8 INI", file=file) from None
    options = [item for section in PIP_SECTIONS if parser.has_section(section) for item in parser.items(section)]
    options += [(name.removeprefix("PIP_"), value) for name, value in os.environ.items() if name.startswith("PIP_")]
    return {parser.optionxform(name): value for name, value in options if value}


def build_connection_options(options: dict[str, str]) -> ConnectionOptions:
    paths = {name: str(expand_user(options[name])) for name in ("cert", "client-cert") if name in options}
    return ConnectionOptions(
        ca_bundle=paths.get("cert"),
        client_certificate=paths.get("client-cert"),
        trusted_hosts=options.get("trusted-host", "").split(),
        proxy=options.get("proxy"),
        timeout=_parse_timeout(options["timeout"]) if "timeout" in options else TIMEOUT_SECONDS,
    )


def list_locations(package_name: str, options: dict[str, str]) -> list[str]:
    """Return the URLs of the index pages and directories that may list the package, local ones first."""
    urls = [_convert_to_url(location, "find-links") for location in options.get("find-links", "").split()]
    no_index = options.get("no-index", "no")
    if no_index.lower() not in (*TRUE_VALUES, *FALSE_VALUES):
        raise LexmillError(f"pip's `no-index` is not a boolean: {no_index!r}", "set it to yes or no")
    if no_index.lower() in FALSE_VALUES:
        index_urls = [_convert_to_url(options.get("index-url") or PackageFinder().sources[0]["url"], "index-url")]
        index_urls += [_convert_to_url(url, "extra-index-url") for url in options.get("extra-index-url", "").split()]
        urls += [f"{url.rstrip('/')}/{canonicalize_name(package_name)}/" for url in index_urls]
    return sorted(dict.fromkeys(urls), key=lambda url: not url.startswith("file:"))


def _parse_timeout(value: str) -> float:
    with suppress(ValueError):
        if 0 < float(value) < math.inf:
            return float(value)
    raise LexmillError(f"pip's `timeout` is not a positive number: {value!r}", "set it in seconds")


def _convert_to_url(location: str, option_name: str) -> str:
    """The error omits `location`, since a password cannot be redacted from a malformed URL."""
    with suppress(ValueError):
        parts = urlsplit(location)
        is_http_url = is_valid_http_url(location) and not parts.netloc.endswith(":")
        if is_http_url or (parts.scheme == "file" and parts.netloc in ("", "localhost")):
            return parts.geturl()
        path = expand_user(location)
        if "://" not in location and ("@" not in location or is_existing_path(path)):
            return path.absolute().as_uri()
    hint = "write it as https://host/path, with any / ? # in a password percent-encoded"
    raise LexmillError(f"pip's `{option_name}` is not a valid URL or path", hint)


def _list_pip_config_files() -> list[Path]:
    """Return the paths in increasing order of precedence."""
    explicit_file = os.environ.get("PIP_CONFIG_FILE")
    if explicit_file == os.devnull:
        return []
    pip_directories = PlatformDirs("pip", multipath=True)
    directories = [*pip_directories.site_config_dir.split(os.pathsep), "/etc"]
    if not (explicit_file and is_existing_path(Path(explicit_file))):
        directories += ["~/.pip", "~/.config/pip", pip_directories.user_config_dir]
    files = [expand_user(directory) / "pip.conf" for directory in (*directories, sys.prefix)]
    return [*files, Path(explicit_file)] if explicit_file else files
