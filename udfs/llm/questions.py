"""Hold a request without its prompt, and send it, cache its answers or estimate its cost for any prompts."""

import hashlib
import json
import os
from collections.abc import Callable
from typing import Any

import msgspec

from .answers import answers
from .client import client, endpoint

# A guess, since the endpoint's tokenizer is not known.
_BYTES_PER_TOKEN = 4
_ANY_OBJECT = {"type": "json_object"}
_counted: set[bytes] = set()


class Question:
    def __init__(self, model: str | None, options: str, schema: dict[str, Any] | None = None) -> None:
        given = object_in(options, "`options`")
        system = given.pop("system", None)
        self._model = model or os.environ.get("OPENAI_MODEL")
        self._opening = [turn("system", system)] if system else []
        wishes: dict[str, list[Any]] = {"temperature": [0]}
        if schema:
            wishes["response_format"] = [
                {"type": "json_schema", "json_schema": {"name": "answer", "schema": schema}},
                _ANY_OBJECT,
            ]
        self._wishes = {name: values for name, values in wishes.items() if name not in given}
        # Null takes a setting out.
        self._settings = {"model": self._model} | {
            name: value for name, value in given.items() if value is not None
        }

    def send(self, turns: list[dict[str, str]]) -> str | None:
        return client().complete(self._settings | {"messages": self._opening + turns}, self._wishes)

    def ask_each(
        self, prompts: list[str], ask: Callable[[str], str | None] | None = None
    ) -> list[str | None]:
        """Answer each prompt from the cache, or else by `ask`, which by default sends the prompt once."""
        pool, kept = client().pool, answers()  # a missing endpoint is the first thing to say
        if not self._model:
            raise ValueError("name a model, in OPENAI_MODEL or as an argument")

        def answer(prompt: str) -> str | None:
            if found := kept.find(key := self._key(prompt)):
                return found[0]
            return kept.keep(key, ask(prompt) if ask else self.send([turn("user", prompt)]))

        distinct = list(dict.fromkeys(prompts))
        by_prompt = dict(zip(distinct, pool.map(answer, distinct), strict=True))
        return [by_prompt[prompt] for prompt in prompts]

    def cost(self, prompts: list[str]) -> dict[str, int]:
        """Estimate the cost of the prompts that have no answer yet, and that this command has not counted."""
        new = {
            key: one for one in prompts if (key := self._key(one)) not in _counted and not answers().find(key)
        }
        _counted.update(new)
        opening = "".join(one["content"] for one in self._opening)
        size = sum(len((opening + prompt).encode()) for prompt in new.values())
        return {"calls": len(new), "prompt tokens (estimated)": size // _BYTES_PER_TOKEN}

    def _key(self, prompt: str) -> bytes:
        """Return a prompt's cache key, which is the same whichever optional settings the server accepts."""
        request = {name: values[-1] for name, values in self._wishes.items()} | self._settings
        body = json.dumps(request | {"messages": [*self._opening, turn("user", prompt)]}, sort_keys=True)
        return hashlib.sha256(f"{endpoint()}\n{body}".encode()).digest()


def object_in(text: str, what: str) -> dict[str, Any]:
    try:
        return msgspec.json.decode(text, type=dict[str, Any])
    except msgspec.DecodeError as error:
        raise ValueError(f"{what} must be a JSON object: {error}") from None


def turn(role: str, content: str) -> dict[str, str]:
    return {"role": role, "content": content}
