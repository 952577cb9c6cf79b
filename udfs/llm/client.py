"""Requests to an OpenAI-compatible endpoint, within the limits that the environment sets."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import requests
from urllib3.util import Retry

from ..loading import once

_SCHEMES = ("http://", "https://")
_WAIT_SECONDS = (10, 600)  # to connect, and for an answer
# These blame one prompt. Any other failure would meet the next prompt too.
_FAULTS_OF_A_PROMPT = (400, 413, 422)
_PASSING_FAULTS = (408, 409, 429, 500, 502, 503, 504, 529)
_FIXES = {
    **dict.fromkeys((401, 403), "check OPENAI_API_KEY"),
    **dict.fromkeys(_PASSING_FAULTS, "try again later, or with a lower ETL_LLM_CONCURRENCY"),
}


class Client:
    def __init__(self) -> None:
        base = os.environ.get("OPENAI_BASE_URL", "").strip()
        if not base.startswith(_SCHEMES):
            raise ValueError(
                "set OPENAI_BASE_URL to an OpenAI-compatible endpoint, like http://localhost:8000/v1"
            )
        self.url = f"{base.rstrip('/')}/chat/completions"
        self._key = os.environ.get("OPENAI_API_KEY", "").strip()
        self._most_calls, self._calls = _whole_setting("ETL_LLM_MAX_CALLS", 1000, 0), 0
        width = _whole_setting("ETL_LLM_CONCURRENCY", 8, 1)
        self.pool = ThreadPoolExecutor(width)
        self._lock = threading.Lock()
        # A failed batch is called again in halves, to find its row. That must cost nothing.
        self._failure: str | None = None
        self._refusals: dict[str, str] = {}
        retry = Retry(
            _whole_setting("ETL_LLM_RETRIES", 6, 0),
            allowed_methods=None,
            status_forcelist=_PASSING_FAULTS,
            backoff_factor=1,
            backoff_jitter=1,
            raise_on_status=False,
        )
        self._session = requests.Session()
        for scheme in _SCHEMES:
            self._session.mount(scheme, requests.adapters.HTTPAdapter(1, width, retry))

    def complete(self, body: str) -> str | None:
        """The reply to a request in JSON, or None if the model declined or was cut short."""
        with self._lock:
            if not self._failure and body not in self._refusals and self._calls >= self._most_calls:
                self._failure = (
                    f"the cap of {self._most_calls:,} calls is reached. Their answers are kept: "
                    "run the command again, or raise ETL_LLM_MAX_CALLS"
                )
            if cause := self._refusals.get(body) or self._failure:
                raise RuntimeError(cause)
            self._calls += 1
        try:
            response = self._post(body)
        except requests.RequestException as error:
            raise self._failed(f"no answer from OPENAI_BASE_URL ({type(error).__name__}); check it") from None
        said = response.text.replace(self._key, "***") if self._key else response.text
        cause = f"the endpoint answered {response.status_code}: {' '.join(said.split())[:300]}"
        if response.status_code in _FAULTS_OF_A_PROMPT:
            self._refusals[body] = cause
            raise RuntimeError(cause)
        try:
            choice = response.json()["choices"][0]
            content = choice["message"].get("content")
        except (ValueError, LookupError, TypeError, AttributeError):
            fix = _FIXES.get(response.status_code, "check OPENAI_BASE_URL and the model")
            raise self._failed(f"{cause}; {fix}") from None
        if choice.get("finish_reason") in ("length", "content_filter") or not isinstance(content, str):
            return None
        return content.encode(errors="replace").decode()

    def _post(self, body: str) -> requests.Response:
        def sign(request: Any) -> Any:
            request.headers["Authorization"] = f"Bearer {self._key}"
            return request

        return self._session.post(
            self.url,
            body.encode(),
            headers={"Content-Type": "application/json"},
            auth=sign if self._key else None,
            timeout=_WAIT_SECONDS,
            allow_redirects=False,
        )

    def _failed(self, cause: str) -> RuntimeError:
        self._failure = cause
        return RuntimeError(cause)


@once
def client() -> Client:
    return Client()


def _whole_setting(name: str, default: int, least: int) -> int:
    value = os.environ.get(name) or str(default)
    if not value.isdecimal() or int(value) < least:
        raise ValueError(f"{name} is `{value}`, and must be a whole number of {least} or more")
    return int(value)
