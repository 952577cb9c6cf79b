"""Send requests to an OpenAI-compatible endpoint, within the limits that the environment sets."""

import json
import os
import re
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import requests
from urllib3.util import Retry

from ..loaded_models import once

_SCHEMES = ("http://", "https://")
_WAIT_SECONDS = (10, 600)  # to connect, and for an answer
# These statuses blame one prompt. Any other failure would meet the next prompt too.
_FAULTS_OF_A_PROMPT = (400, 413, 422)
_PASSING_FAULTS = (408, 409, 429, 500, 502, 503, 504, 529)
_FIXES = {
    **dict.fromkeys((401, 403), "check OPENAI_API_KEY"),
    **dict.fromkeys(_PASSING_FAULTS, "try again later, or with a lower ETL_LLM_CONCURRENCY"),
}

_NORMAL_ENDINGS = (None, "", "stop", "eos", "eos_token", "end_turn", "stop_sequence")
# The server broke off, and would not do so again. Any other ending is the model's own doing.
_PASSING_ENDINGS = ("abort", "aborted", "error", "insufficient_system_resource")
_FILTERED = re.compile("content_filter|content_policy_violation|invalid_prompt|data_inspection_failed")
# A setting that was not asked for by the user, and the words by which a server refuses it.
_REFUSALS = {
    "temperature": "temperature",
    "response_format": "response_format|json_schema|json_object|grammar",
}
# Real text has fewer characters for each token, so more suggest that the prompt was cut.
_CHARACTERS_PER_TOKEN = 6
_SMALLEST_CONTEXT = 256


def endpoint() -> str:
    return f"{os.environ.get('OPENAI_BASE_URL', '').strip().rstrip('/')}/chat/completions"


class Client:
    def __init__(self) -> None:
        self.url = endpoint()
        if not self.url.startswith(_SCHEMES):
            raise ValueError(
                "set OPENAI_BASE_URL to an OpenAI-compatible endpoint, like http://localhost:8000/v1"
            )
        self._key = os.environ.get("OPENAI_API_KEY", "").strip()
        self._most_calls, self._calls = _whole_setting("ETL_LLM_MAX_CALLS", 1000, 0), 0
        width = _whole_setting("ETL_LLM_CONCURRENCY", 8, 1)
        self.pool = ThreadPoolExecutor(width)
        self._lock = threading.Lock()
        # A failed batch is called again in halves, to find its row. That must cost nothing.
        self._failure: str | None = None
        self._refusals: dict[str, str] = {}
        self._refused_settings: set[str] = set()
        self._retries = _whole_setting("ETL_LLM_RETRIES", 6, 0)
        retry = Retry(
            self._retries,
            allowed_methods=None,
            status_forcelist=_PASSING_FAULTS,
            backoff_factor=1,
            backoff_jitter=1,
            raise_on_status=False,
        )
        self._session = requests.Session()
        for scheme in _SCHEMES:
            self._session.mount(scheme, requests.adapters.HTTPAdapter(1, width, retry))

    def complete(self, request: dict[str, Any], wishes: dict[str, list[Any]]) -> str | None:
        """Send a request, and return the reply, or None if the model declined or was cut short.

        `wishes` are further settings, each with its values from best to worst. One that the server refuses
        gives way to the next, and at last to none.
        """
        body = json.dumps([request, wishes])
        with self._lock:
            if not self._failure and body not in self._refusals and self._calls >= self._most_calls:
                self._failure = (
                    f"the cap of {self._most_calls:,} calls is reached. Their answers are kept: "
                    "run the command again, or raise ETL_LLM_MAX_CALLS"
                )
            if cause := self._refusals.get(body) or self._failure:
                raise RuntimeError(cause)
            self._calls += 1
        for attempt in range(self._retries + 1):
            sent, response = self._negotiate(request, wishes)
            if response.status_code in _FAULTS_OF_A_PROMPT:
                if _FILTERED.search(response.text):
                    return None
                fix = "if the prompt is too long, cut its text with `substr`; a setting goes in `options`"
                raise self._refused(body, f"{self._said(response)}; {fix}")
            try:
                answer = response.json()
                ending, content = (
                    answer["choices"][0].get("finish_reason"),
                    answer["choices"][0]["message"].get("content"),
                )
            except (ValueError, LookupError, TypeError, AttributeError):
                fix = _FIXES.get(response.status_code, "check OPENAI_BASE_URL and the model")
                raise self._failed(f"{self._said(response)}; {fix}") from None
            if ending not in _PASSING_ENDINGS:
                break
            time.sleep(min(2**attempt / 2, 30) if attempt < self._retries else 0)
        else:
            raise self._failed(
                f"the endpoint keeps breaking off its answers with `{ending}`; try again later"
            )
        if self._was_cut(sent, answer):
            cause = f"the endpoint read only {_prompt_tokens(answer):,} tokens of a longer prompt"
            fix = "give it a longer context, as with OLLAMA_CONTEXT_LENGTH, or cut the text with `substr`"
            raise self._refused(body, f"{cause}; {fix}")
        if ending not in _NORMAL_ENDINGS or not isinstance(content, str):
            return None
        return content.encode(errors="replace").decode()

    def _negotiate(
        self, request: dict[str, Any], wishes: dict[str, list[Any]]
    ) -> tuple[dict[str, Any], requests.Response]:
        refusals = set(self._refused_settings)
        while True:
            tried: dict[str, tuple[str, Any]] = {}
            for name, values in wishes.items():
                for value in values:
                    if (key := json.dumps([request["model"], name, value])) not in refusals:
                        tried.setdefault(name, (key, value))
            sent = request | {name: value for name, (_, value) in tried.items()}
            response = self._post(sent)
            refused = [
                key
                for name, (key, _) in tried.items()
                if response.status_code in _FAULTS_OF_A_PROMPT and re.search(_REFUSALS[name], response.text)
            ]
            if response.ok:  # only now is it sure that the settings were at fault
                self._refused_settings.update(refusals)
            if not refused:
                return sent, response
            refusals.update(refused)

    def _was_cut(self, request: dict[str, Any], answer: dict[str, Any]) -> bool:
        """Return whether the endpoint silently dropped the start of a long prompt, as Ollama does.

        The test is that a still longer prompt counts no more tokens.
        """
        read, turns = _prompt_tokens(answer), request["messages"]
        is_suspect = sum(len(turn["content"]) for turn in turns) > _CHARACTERS_PER_TOKEN * read
        if read < _SMALLEST_CONTEXT or not (is_suspect or answer.get("system_fingerprint") == "fp_ollama"):
            return False
        longer = [*turns[:-1], turns[-1] | {"content": turns[-1]["content"] + " and so on" * 4}]
        response = self._post({"model": request["model"], "messages": longer, "max_tokens": 1})
        return response.ok and _prompt_tokens(response.json()) == read

    def _said(self, response: requests.Response) -> str:
        said = response.text.replace(self._key, "***") if self._key else response.text
        return f"the endpoint answered {response.status_code}: {' '.join(said.split())[:300]}"

    def _refused(self, body: str, cause: str) -> RuntimeError:
        self._refusals[body] = cause
        return RuntimeError(cause)

    def _post(self, request: dict[str, Any]) -> requests.Response:
        def sign(prepared: Any) -> Any:
            prepared.headers["Authorization"] = f"Bearer {self._key}"
            return prepared

        try:
            return self._session.post(
                self.url,
                json=request,
                auth=sign if self._key else None,
                timeout=_WAIT_SECONDS,
                allow_redirects=False,
            )
        except requests.RequestException as error:
            raise self._failed(f"no answer from OPENAI_BASE_URL ({type(error).__name__}); check it") from None

    def _failed(self, cause: str) -> RuntimeError:
        self._failure = cause
        return RuntimeError(cause)


@once
def client() -> Client:
    return Client()


def _prompt_tokens(answer: dict[str, Any]) -> int:
    return (answer.get("usage") or {}).get("prompt_tokens") or 0


def _whole_setting(name: str, default: int, least: int) -> int:
    value = os.environ.get(name) or str(default)
    if not value.isdecimal() or int(value) < least:
        raise ValueError(f"{name} is `{value}`, and must be a whole number of {least} or more")
    return int(value)
