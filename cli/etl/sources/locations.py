"""Local and remote input files share these: a file's state, tests for kinds of address, and errors."""

import re
from typing import NamedTuple

from etl.credentials import bare_address
from etl.errors import EtlError

_COMMON_CRAWL = re.compile(r"^\w+://(data\.commoncrawl\.org|commoncrawl)/|/crawl-data/")


class NoFilesError(EtlError):
    """A source's path leads to nothing that could be read."""


class State(NamedTuple):
    size: int | None
    # Changes whenever the content may have. None if a server gives nothing to tell by.
    stamp: str | None


def is_web(location: str) -> bool:
    return location.startswith(("http://", "https://"))


def is_common_crawl(location: str) -> bool:
    """Return whether a URL is in Common Crawl, on any mirror. Those files are public and never change."""
    is_public = is_web(location) and bare_address(location) == location
    return (is_public or location.startswith("s3://commoncrawl/")) and bool(_COMMON_CRAWL.search(location))


def changed_during_build(location: str) -> EtlError:
    fix = "build again once it is whole; the other files are not read twice"
    return EtlError("the file changed during the build", file=bare_address(location), fix=fix)


def nothing_at(location: str, fix: str) -> EtlError:
    return NoFilesError(
        "no such file or folder, and no file matches it", file=bare_address(location), fix=fix
    )
