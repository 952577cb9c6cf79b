"""Render chat templates as transformers does."""

import json
from collections.abc import Callable
from datetime import datetime
from itertools import pairwise
from typing import Any, NoReturn

from jinja2 import TemplateError, nodes
from jinja2.ext import Extension, loopcontrols
from jinja2.parser import Parser
from jinja2.sandbox import ImmutableSandboxedEnvironment

Turn = dict[str, Any]
Span = tuple[int, int]

CHATML_TOKENS = ["<|im_start|>", "<|im_end|>"]
_THINKING = (
    "('<think>\\n' + turn.reasoning_content + '\\n</think>\\n\\n' if turn.reasoning_content else '') + "
)
CHATML = (
    "{% if tools %}{{ '<|im_start|>system\\n<tools>\\n' + tools | tojson }}"
    "{{ '\\n</tools><|im_end|>\\n' }}{% endif %}"
    "{% for turn in messages %}<|im_start|>{{ turn.role + '\\n' + " + _THINKING + "turn.content }}"
    "{% for call in turn.tool_calls %}{{ '\\n<tool_call>\\n' + call.function | tojson + '\\n</tool_call>' }}"
    "{% endfor %}{{ '<|im_end|>\\n' }}{% endfor %}"
    "{% if add_generation_prompt %}{{ '<|im_start|>assistant\\n' }}{% endif %}"
)
# A build must not depend on the day. This is the date that Llama 3 writes when it is given none.
TODAY = datetime(2024, 7, 26)
REASONING_NAMES = ("reasoning_content", "thinking", "reasoning")


class UnfitChatError(ValueError):
    """One chat does not fit the template. Others may still go through it."""


class RefusedChatError(UnfitChatError):
    """The template itself raised an error for one chat."""


class _Generation(Extension):
    tags = {"generation"}  # noqa: RUF012 (Jinja declares it as an instance's)

    def parse(self, parser: Parser) -> nodes.Node:
        line = next(parser.stream).lineno
        body = parser.parse_statements(("name:endgeneration",), drop_needle=True)
        call = nodes.Call(nodes.Name("_generation", "load"), [], [], None, None)
        return nodes.CallBlock(call, [], [], body).set_lineno(line)


class ChatTemplate:
    def __init__(self, source: str, special_tokens: dict[str, str]) -> None:
        # A frozen tokenizer may hold the chatml that had no reasoning.
        self.is_chatml = source in (CHATML, CHATML.replace(_THINKING, ""))
        jinja = ImmutableSandboxedEnvironment(
            trim_blocks=True, lstrip_blocks=True, extensions=[_Generation, loopcontrols]
        )
        jinja.filters["tojson"] = _to_json
        given = {"raise_exception": _refuse, "strftime_now": TODAY.strftime, "documents": None}
        tree = jinja.parse(CHATML if self.is_chatml else source)
        self._has_marks = any(name.name == "_generation" for name in tree.find_all(nodes.Name))
        self._template = jinja.from_string(tree, special_tokens | given)

    def render(
        self, turns: list[Turn], tools: list[Any] | None, is_prompt: bool = False
    ) -> tuple[str, list[Span] | None]:
        """Return a chat's text, and its spans within `{% generation %}` marks, if the template has any."""
        pieces, marked, length = [], [], 0

        def generation(caller: Callable[[], str]) -> str:
            said = caller()
            marked.append((length, said))
            return said

        messages = [
            turn | dict.fromkeys(REASONING_NAMES, turn["reasoning"]) if "reasoning" in turn else turn
            for turn in turns
        ]
        try:
            for piece in self._template.generate(
                messages=messages, tools=tools, add_generation_prompt=is_prompt, _generation=generation
            ):
                pieces.append(piece)
                length += len(piece)
        except (TemplateError, TypeError, ValueError, LookupError, AttributeError, RecursionError) as error:
            raise RefusedChatError(f"the chat template refuses this chat: {error}") from None
        text, spans = "".join(pieces), [(at, at + len(said)) for at, said in marked]
        # A mark within a macro is met before its text is written, so its place is unknown.
        is_placed = all(text.startswith(said, at) for at, said in marked) and all(
            one[1] <= following[0] for one, following in pairwise(spans)
        )
        return text, spans if self._has_marks and is_placed else None


def _refuse(message: str) -> NoReturn:
    raise TemplateError(message)


def _to_json(
    value: Any,
    ensure_ascii: bool = False,
    indent: int | None = None,
    separators: tuple[str, str] | None = None,
    sort_keys: bool = False,
) -> str:
    """Write JSON for the filter `tojson`, since Jinja's own filter escapes HTML."""
    return json.dumps(
        value, ensure_ascii=ensure_ascii, indent=indent, separators=separators, sort_keys=sort_keys
    )
