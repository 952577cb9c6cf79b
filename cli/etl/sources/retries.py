"""Try a request again: briefly after a fault, and for hours where a service only asks us to slow down."""

import os
import random
import re
import sys
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import TypeVar
from urllib.parse import urlsplit

from etl.credentials import bare_address
from etl.errors import EtlError
from etl.sources.locations import is_common_crawl, is_web
from etl.sources.services import Service, service_for

Result = TypeVar("Result")

_SETTING, _USUAL_MINUTES = "ETL_MAX_WAIT_MINUTES", "360"
_PAUSES = (0.25, 1, 2, 4, 8)
_LONGEST_PAUSE = 300
_PASSING_ON_S3 = ("RequestTimeout", "ExpiredToken")
_LASTING_IN_BOTO = re.compile("Credential|Config|Profile|Token|ParamValidation|SSLError")
# By host, when this process last said that it waits.
_said: dict[str, float] = {}


def retrying(url: str, action: Callable[[Service], Result]) -> Result:
    pauses, advice, waited = iter(_PAUSES), "check the address and the network", 0.0
    while True:
        try:
            service = service_for(url)
            advice = service.advice
            return action(service)
        except (EtlError, FileNotFoundError):
            raise
        except Exception as error:  # each client has its own kinds
            status, headers = _answer(error)
            if status in (429, 503) or (status == 403 and is_web(url) and is_common_crawl(url)):
                # Workers that were refused together should not come back together.
                pause = _asked_pause(headers) or min(waited + 0.25, _LONGEST_PAUSE) * random.uniform(0.5, 1)
                may_wait = (waited := waited + pause) <= _most_seconds()
                advice = f"build again later, which keeps the files that were read, or raise {_SETTING}"
            else:
                pause = next(pauses, 0)
                may_wait = bool(pause) and _may_pass(error, status)
            if not may_wait:
                # A client may quote the path alone, which nothing would know for an address.
                cause = re.sub(r"\?[^\s'\")]+", "", str(error))
                raise EtlError(f"cannot fetch it: {cause}", file=bare_address(url), fix=advice) from error
            if waited >= 2:
                _say_we_wait(url, status, pause)
            time.sleep(pause)


def _answer(error: Exception) -> tuple[int | None, Mapping[str, str]]:
    """Return the HTTP status and headers in an error of boto3 or of a client like requests."""
    response = getattr(error, "response", None)
    if isinstance(response, dict):
        facts = response.get("ResponseMetadata", {})
        return facts.get("HTTPStatusCode"), facts.get("HTTPHeaders", {})
    return getattr(response, "status_code", None), getattr(response, "headers", {})


def _may_pass(error: Exception, status: int | None) -> bool:
    if status:
        return status >= 500 or status == 408 or any(code in str(error) for code in _PASSING_ON_S3)
    kind = type(error)
    is_lasting = kind.__module__.startswith("botocore") and _LASTING_IN_BOTO.search(kind.__name__)
    return not (is_lasting or isinstance(error, ValueError | NotImplementedError))


def _asked_pause(headers: Mapping[str, str]) -> float:
    """Return the pause in `Retry-After`, or in the hub's `RateLimit`, whose `t` is the time to the reset."""
    asked = headers.get("retry-after", "").strip()
    if asked.isdecimal():
        return int(asked)
    with suppress(ValueError):
        return max(parsedate_to_datetime(asked).timestamp() - time.time(), 0)
    window = re.search(r"\bt=(\d+)", headers.get("ratelimit", ""))
    return int(window[1]) + 1 if window else 0


def _most_seconds() -> float:
    try:
        return 60 * float(os.environ.get(_SETTING) or _USUAL_MINUTES)
    except ValueError:
        raise EtlError(
            f"{_SETTING} is not a number", fix=f"set it to minutes, like {_USUAL_MINUTES}"
        ) from None


def _say_we_wait(url: str, status: int | None, pause: float) -> None:
    """Report the wait, at most once a minute. It goes to standard error, since a worker has no console."""
    host = "The hub" if url.startswith("hf://") else urlsplit(url).hostname or ""
    if time.time() - _said.get(host, 0) >= 60:
        _said[host] = time.time()
        said = f"{host} answers {status}, so the next request waits {pause:.0f}s"
        limit = f"It gives up after {_most_seconds() / 60:g} minutes of that; {_SETTING} sets how long."
        print(f"{time.strftime('%H:%M:%S')}  {said}. {limit}", file=sys.stderr, flush=True)
