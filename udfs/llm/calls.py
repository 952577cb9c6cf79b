"""Ask a language model from SQL."""

import json
import re

import msgspec
import pyarrow as pa

from etl import Batch, udf

from .questions import Question, object_in, turn
from .replies import answer_in

_JSON_ATTEMPTS = 3
_FENCED = re.compile(r"\s*(?:```(?:json)?)?(.*)", re.DOTALL)


@udf(env=["OPENAI_BASE_URL", "OPENAI_MODEL"], cost="_cost_of_llm")
def llm(prompt: Batch[str], model: str | None = None, options: str = "{}") -> Batch[str | None]:
    """Ask an OpenAI-compatible [endpoint](../guides/scoring.md#ask-a-language-model), and return its answer.

    That is null if the model declined or was cut short. Its reasoning and a preamble such as "Here is a
    rewritten version:" are left out. `options` is JSON that joins the request, such as `{"temperature":
    0.7}`. Its `system` is the system prompt.
    """
    return pa.array(_answers(Question(model, options), prompt.to_pylist()), pa.large_string())


@udf(env=["OPENAI_BASE_URL", "OPENAI_MODEL"], cost="_cost_of_llm_json")
def llm_json(
    prompt: Batch[str], schema: str = '{"type": "object"}', model: str | None = None, options: str = "{}"
) -> Batch[str | None]:
    """Ask as `llm` does, for an answer that fits a JSON Schema.

    A wrong one is sent back twice, and then gives null.
    """
    import jsonschema
    from referencing import Registry

    shape = object_in(schema, "the schema")
    try:
        jsonschema.Draft202012Validator.check_schema(shape)
    except jsonschema.SchemaError as error:
        raise ValueError(f"the schema is no JSON Schema: {error.message}") from None
    # With an empty registry, a $ref fetches nothing.
    validator = jsonschema.Draft202012Validator(shape, registry=Registry())

    question = Question(model, options, shape)

    def until_valid(prompt: str) -> str | None:
        turns = [turn("user", prompt)]
        for _ in range(_JSON_ATTEMPTS):
            if (reply := question.send(turns)) is None:
                break
            try:
                value = msgspec.json.decode(
                    _FENCED.findall(answer_in(reply, prompt) or "")[0].strip().removesuffix("```")
                )
                validator.validate(value)
                return json.dumps(value, ensure_ascii=False)
            except (msgspec.DecodeError, jsonschema.ValidationError) as error:
                complaint = f"That does not fit: {str(error).splitlines()[0]}. Answer again, in JSON only."
                turns += [turn("assistant", reply), turn("user", complaint)]
        return None

    return pa.array(question.ask_each(_with_schema(prompt, schema), until_valid), pa.large_string())


@udf(env=["OPENAI_BASE_URL", "OPENAI_MODEL"], cost="_cost_of_llm_reduce")
def llm_reduce(
    texts: Batch[list[str]],
    instruction: str,
    max_characters: int = 12000,
    model: str | None = None,
    options: str = "{}",
) -> Batch[str | None]:
    """Reduce a list of texts of any length to one answer, as in nested_aggregator.

    The instruction is put to `max_characters` at a time, and then to those answers, until one is left.
    """
    if max_characters < 100:
        raise ValueError("`max_characters` must be 100 or more")
    question, results = Question(model, options), list[str | None]([None] * len(texts))
    open_rows = {
        row: _packed(list(filter(None, some)), max_characters) for row, some in enumerate(texts.to_pylist())
    }
    while open_rows:
        prompts = [f"{instruction}\n\n{pack}" for packs in open_rows.values() for pack in packs]
        replies = iter(_answers(question, prompts))
        for row, packs in list(open_rows.items()):
            own = [next(replies) for _ in packs]
            if len(own) > 1 and None not in own:
                # At least two answers fit a pack, so that the rounds come to an end.
                open_rows[row] = _packed([str(one)[: max_characters // 2 - 2] for one in own], max_characters)
            else:
                results[row] = own[0] if len(own) == 1 else None
                del open_rows[row]
    return pa.array(results, pa.large_string())


def _answers(question: Question, prompts: list[str]) -> list[str | None]:
    pairs = zip(question.ask_each(prompts), prompts, strict=True)
    return [answer_in(reply or "", prompt) for reply, prompt in pairs]


def _with_schema(prompts: pa.Array, schema: str) -> list[str]:
    shape = json.dumps(object_in(schema, "the schema"), ensure_ascii=False)
    ending = f"\n\nAnswer with one JSON object and nothing else. Its JSON Schema: {shape}"
    return [one + ending for one in prompts.to_pylist()]


def _cost_of_llm(prompt: pa.Array, model: str | None, options: str) -> dict[str, int]:
    return Question(model, options).cost(prompt.to_pylist())


def _cost_of_llm_json(prompt: pa.Array, schema: str, model: str | None, options: str) -> dict[str, int]:
    return Question(model, options, object_in(schema, "the schema")).cost(_with_schema(prompt, schema))


def _cost_of_llm_reduce(
    texts: pa.Array, instruction: str, max_characters: int, model: str | None, options: str
) -> dict[str, int]:
    """Estimate the cost of the first round only, since later rounds depend on its answers."""
    packs = (_packed(list(filter(None, some)), max(max_characters, 100)) for some in texts.to_pylist())
    return Question(model, options).cost([f"{instruction}\n\n{pack}" for some in packs for pack in some])


def _packed(texts: list[str], size: int) -> list[str]:
    packs: list[str] = []
    for piece in (text[start : start + size] for text in texts for start in range(0, len(text), size)):
        if packs and len(packs[-1]) + 2 + len(piece) <= size:
            packs[-1] += f"\n\n{piece}"
        else:
            packs.append(piece)
    return packs
