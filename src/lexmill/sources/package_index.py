"""Download a pinned package's archive from the index that pip would use. Nothing in it is executed."""

import hashlib
import logging
import shutil
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from ipaddress import ip_address
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from unearth import Link
from unearth.collector import IndexPage, parse_html_page, parse_json_response
from unearth.evaluator import Evaluator
from unearth.link import SUPPORTED_HASHES
from unearth.utils import is_archive_file

from lexmill.errors import LexmillError
from lexmill.io.files import compute_sha256
from lexmill.io.paths import is_directory, is_regular_file, list_directory
from lexmill.sources.http_client import DownloadResult, download_file, fetch_page
from lexmill.sources.http_session import HttpSession
from lexmill.sources.pip_options import build_connection_options, list_locations, read_pip_options
from lexmill.sources.urls import redact_url

# pip's Accept header (PEP 691).
ACCEPT = "application/vnd.pypi.simple.v1+json, application/vnd.pypi.simple.v1+html; q=0.1, text/html; q=0.01"

# unearth's log lines contain unredacted URLs.
logging.getLogger("unearth").setLevel(logging.ERROR)


def download_package(pin: str, sha256: str | None, target: Path, file_name: str | None = None) -> DownloadResult:
    """Write the pin's archive to `target`: the one that matches `sha256` and `file_name`, preferably a wheel."""
    try:
        requirement = Requirement(pin)
    except InvalidRequirement:
        raise LexmillError(f"`pypi: {pin}` is not a valid name and version", "write it as name==version") from None
    options = read_pip_options()
    connection_options = build_connection_options(options)
    locations = list_locations(requirement.name, options)
    mismatches: list[str] = []
    index_errors: list[LexmillError] = []
    for location in locations:
        with HttpSession(connection_options) as session:
            try:
                links = _select_archives(requirement, _iter_links(session, location), file_name)
            except LexmillError as error:
                index_errors.append(error)
                continue
            for link in links:
                checksum = _get_hashes(link).get("sha256")
                if not checksum or sha256 in (None, checksum):
                    result = _download_archive(session, link, target)
                    if sha256 in (None, result.sha256):
                        return result
                    checksum = result.sha256
                mismatches.append(f"{link.filename} has {checksum}")
    if mismatches:
        problem = f"wrong checksum for {pin}: expected sha256 {sha256}, but {', '.join(mismatches[:3])}"
        raise LexmillError(problem, "correct `sha256`")
    if index_errors:
        raise index_errors[0]
    index_urls = ", ".join(map(redact_url, locations)) or "any index, since pip's `no-index` is set"
    hint = "check the name, the version and pip's `index-url`"
    raise LexmillError(f"{file_name or pin} is not on {index_urls}", hint)


def _iter_links(session: HttpSession, location: str) -> Iterator[Link]:
    link = Link(location)
    if link.is_file:
        for path in list_directory(link.file_path) if is_directory(link.file_path) else [link.file_path]:
            if path.suffix in (".html", ".htm") and is_regular_file(path):
                yield from _parse_page(path.as_uri(), path.read_bytes(), "text/html")
            elif is_regular_file(path):
                yield Link(path.as_uri())
        return
    host = link.parsed.hostname or ""
    is_trusted = _is_loopback_host(host) or session.connection_options.is_trusted_host(location)
    if link.parsed.scheme == "http" and not is_trusted:
        problem = f"{redact_url(location)} is neither HTTPS nor a trusted host"
        raise LexmillError(problem, f"use HTTPS, or add {host} to pip's `trusted-host`")
    if is_archive_file(link.filename):
        yield link
    elif response := fetch_page(session, location, ACCEPT):
        # A remote page must not select a local file.
        links = _parse_page(response.url, response.content, response.headers.get("Content-Type", ""))
        yield from (link for link in links if not link.is_file)


def _is_loopback_host(host: str) -> bool:
    with suppress(ValueError):
        return ip_address(host).is_loopback
    return host == "localhost"


def _parse_page(url: str, content: bytes, content_type: str) -> list[Link]:
    parse_links = parse_json_response if "json" in content_type.lower() else parse_html_page
    page = IndexPage(Link(url), content.decode(errors="replace").encode(), "utf-8", content_type)
    with suppress(ValueError, TypeError, AttributeError):  # unearth does not validate the JSON's structure.
        return [replace(link, hashes=_get_hashes(link)) for link in parse_links(page)]
    raise LexmillError(f"{redact_url(url)} is not a valid package index page", "check pip's `index-url`")


def _get_hashes(link: Link) -> dict[str, str]:
    """Return the lower-case digests in the URL's fragment and the JSON page, by algorithm."""
    hashes = {link.hash_name or "": link.hash} | {name.lower(): value for name, value in (link.hashes or {}).items()}
    return {name: digest.lower() for name, digest in hashes.items() if digest and name in SUPPORTED_HASHES}


def _select_archives(requirement: Requirement, links: Iterable[Link], file_name: str | None) -> list[Link]:
    evaluator = Evaluator(requirement.name, ignore_compatibility=True, allow_yanked=True)
    packages = filter(None, (evaluator.evaluate_link(link) for link in links if file_name in (None, link.filename)))
    matches = [package.link for package in packages if requirement.specifier.contains(package.version or "0", True)]
    return sorted(matches, key=lambda link: (link.is_yanked, not link.is_wheel, link.filename))


def _download_archive(session: HttpSession, link: Link, target: Path) -> DownloadResult:
    """Download or copy the archive, and verify every digest that the index lists for it."""
    expected_hashes = _get_hashes(link)
    if link.is_file:
        if not is_regular_file(link.file_path):
            raise LexmillError(f"the index lists {link.file_path}, which does not exist", "check pip's `find-links`")
        shutil.copyfile(link.file_path, target)
        result = DownloadResult(compute_sha256(target))
    else:
        download_result = download_file(session, link.url_without_fragment, target, expected_hashes.get("sha256"))
        assert download_result  # None only answers a conditional request.
        result = download_result
    for algorithm, expected_digest in expected_hashes.items():
        with target.open("rb") as file:
            digest = result.sha256 if algorithm == "sha256" else hashlib.file_digest(file, algorithm).hexdigest()
        if digest != expected_digest:
            problem = (
                f"wrong checksum for {link.filename} ({algorithm}): the index lists {expected_digest}, got {digest}"
            )
            raise LexmillError(problem, "retry the download")
    return result
