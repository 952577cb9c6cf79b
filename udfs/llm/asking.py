"""Ask a language model from SQL."""

import hashlib
import json
import os
import re
from collections.abc import Callable
from typing import Any

import msgspec
import pyarrow as pa

from etl import Batch, udf

from .answers import answers
from .client import client

_JSON_ATTEMPTS = 3
_FENCED = re.compile(r"\s*(?:<think>.*?</think>\s*)?(?:```(?:json)?)?(.*)", re.DOTALL)


@udf(env=["OPENAI_BASE_URL", "OPENAI_MODEL"], side_effects=True)
def llm(prompt: Batch[str], model: str | None = None, options: str = "{}") -> Batch[str | None]:
    """The answer of an OpenAI-compatible [endpoint](llm.md), or null if it declined or was cut short.

    `options` is JSON that joins the request, such as `{"temperature": 0.7}`. Its `system` is the system
    prompt.
    """
    return pa.array(
        _ask_each(prompt.to_pylist(), _request(model, options), client().complete), pa.large_string()
    )


@udf(env=["OPENAI_BASE_URL", "OPENAI_MODEL"], side_effects=True)
def llm_json(
    prompt: Batch[str], schema: str = '{"type": "object"}', model: str | None = None, options: str = "{}"
) -> Batch[str | None]:
    """As `llm`, for an answer that fits a JSON Schema.

    A wrong one is sent back twice, and then gives null.
    """
    import jsonschema
    from referencing import Registry

    shape = _object_in(schema, "the schema")
    try:
        jsonschema.Draft202012Validator.check_schema(shape)
    except jsonschema.SchemaError as error:
        raise ValueError(f"the schema is no JSON Schema: {error.message}") from None
    # With an empty registry, a $ref fetches nothing.
    validator = jsonschema.Draft202012Validator(shape, registry=Registry())

    def until_valid(body: str) -> str | None:
        request = json.loads(body)
        for _ in range(_JSON_ATTEMPTS):
            if (reply := client().complete(json.dumps(request))) is None:
                break
            try:
                value = msgspec.json.decode(_FENCED.findall(reply)[0].strip().removesuffix("```"))
                validator.validate(value)
                return json.dumps(value, ensure_ascii=False)
            except (msgspec.DecodeError, jsonschema.ValidationError) as error:
                complaint = f"That does not fit: {str(error).splitlines()[0]}. Answer again, in JSON only."
                request["messages"] += [_turn("assistant", reply), _turn("user", complaint)]
        return None

    ending = "\n\nAnswer with one JSON object and nothing else. Its JSON Schema: "
    ending += json.dumps(shape, ensure_ascii=False)
    request = _request(model, options, response_format={"type": "json_object"})
    return pa.array(
        _ask_each([one + ending for one in prompt.to_pylist()], request, until_valid), pa.large_string()
    )


@udf(env=["OPENAI_BASE_URL", "OPENAI_MODEL"], side_effects=True)
def llm_reduce(
    texts: Batch[list[str]],
    instruction: str,
    max_characters: int = 12000,
    model: str | None = None,
    options: str = "{}",
) -> Batch[str | None]:
    """One answer for a list of texts of any length, as in nested_aggregator.

    The instruction is put to `max_characters` at a time, and then to those answers, until one is left.
    """
    if max_characters < 100:
        raise ValueError("`max_characters` must be 100 or more")
    request, results = _request(model, options), list[str | None]([None] * len(texts))
    open_rows = {
        row: _packed(list(filter(None, some)), max_characters) for row, some in enumerate(texts.to_pylist())
    }
    while open_rows:
        prompts = [f"{instruction}\n\n{pack}" for packs in open_rows.values() for pack in packs]
        replies = iter(_ask_each(prompts, request, client().complete))
        for row, packs in list(open_rows.items()):
            own = [next(replies) for _ in packs]
            if len(own) > 1 and None not in own:
                # At least two to a pack, so that it ends.
                open_rows[row] = _packed([str(one)[: max_characters // 2 - 2] for one in own], max_characters)
            else:
                results[row] = own[0] if len(own) == 1 else None
                del open_rows[row]
    return pa.array(results, pa.large_string())


def _ask_each(
    prompts: list[str], request: dict[str, Any], complete: Callable[[str], str | None]
) -> list[str | None]:
    endpoint, kept = client(), answers()

    def answer(prompt: str) -> str | None:
        body = json.dumps(
            request | {"messages": [*request["messages"], _turn("user", prompt)]}, sort_keys=True
        )
        key = hashlib.sha256(f"{endpoint.url}\n{body}".encode()).digest()
        return found[0] if (found := kept.find(key)) else kept.keep(key, complete(body))

    distinct = list(dict.fromkeys(prompts))
    by_prompt = dict(zip(distinct, endpoint.pool.map(answer, distinct), strict=True))
    return [by_prompt[prompt] for prompt in prompts]


def _request(model: str | None, options: str, **defaults: object) -> dict[str, Any]:
    client()  # a missing endpoint is the first thing to say
    if not (model := model or os.environ.get("OPENAI_MODEL")):
        raise ValueError("name a model, in OPENAI_MODEL or as an argument")
    given = _object_in(options, "`options`")
    system = given.pop("system", None)
    request = {
        "model": model,
        "temperature": 0,
        **defaults,
        **given,
        "messages": [_turn("system", system)] if system else [],
    }
    # Some models refuse a setting, which null takes out.
    return {name: value for name, value in request.items() if value is not None}


def _object_in(text: str, what: str) -> dict[str, Any]:
    try:
        return msgspec.json.decode(text, type=dict[str, Any])
    except msgspec.DecodeError as error:
        raise ValueError(f"{what} must be a JSON object: {error}") from None


def _turn(role: str, content: str) -> dict[str, str]:
    return {"role": role, "content": content}


def _packed(texts: list[str], size: int) -> list[str]:
    packs: list[str] = []
    for piece in (text[start : start + size] for text in texts for start in range(0, len(text), size)):
        if packs and len(packs[-1]) + 2 + len(piece) <= size:
            packs[-1] += f"\n\n{piece}"
        else:
            packs.append(piece)
    return packs
