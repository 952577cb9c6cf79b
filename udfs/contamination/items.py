"""Split a benchmark item into the parts that a page may quote."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

_FUNCTIONS = "sin|cos|tan|cot|sec|csc|sinh|cosh|tanh|arcsin|arccos|arctan|log|ln|exp|lim|sqrt|pi|d[txyz]"
# LaTeX's commands, variables like x, x1 and 4ac, and the names of functions.
_OF_FORMULAS = re.compile(rf"\b(?:(?<=\\)[A-Za-z]+|[A-Za-zα-ω]\d?|\d+[a-z]{{1,3}}|{_FUNCTIONS})\b")
_QUOTATION = re.compile(r'"(?<!\w")[^"\s][^"]*"|“[^“”]+”')


class Item(NamedTuple):
    text: str
    # Its strings that stand alone, like a question, and those in lists, like choices. The longest first.
    single: list[str]
    listed: list[str]


def items_in(records: list[dict[str, Any]]) -> list[Item]:
    items = []
    for record in records:
        text = record["text"] or ""
        fields = [one for one in _strings(json.loads(record.get("meta") or "{}")) if one[0] in text]
        fields.sort(key=lambda field: -len(field[0]))
        items.append(
            Item(text, *([one for one, kind in fields if kind == wanted] for wanted in (False, True)))
        )
    return items


def fields_of(item: Item) -> list[str]:
    """Return an item's fields, longest first.

    That is the question, which a page may quote without its answer.
    """
    return sorted((one for one in item.single + item.listed if one != item.text), key=len, reverse=True)


def labels_in(items: list[Item], max_items: int) -> set[str]:
    """Return the fields that many items share, such as a subject or an instruction.

    No page need quote them.
    """
    counts = Counter(
        field for item in {one.text: one for one in items}.values() for field in set(item.single)
    )
    return {field for field, count in counts.items() if count > max_items}


def without_formulas(text: str) -> str:
    """Replace each word of a formula with a number, since many texts have the same formula."""
    return _OF_FORMULAS.sub("0", text)


def quotations_in(text: str) -> list[tuple[int, int]]:
    """Return the spans that an item quotes from elsewhere.

    Python's triple quotes hold the item's own words.
    """
    return [] if '"""' in text else [one.span() for one in _QUOTATION.finditer(text)]


def _strings(value: Any, is_listed: bool = False) -> Iterator[tuple[str, bool]]:
    if isinstance(value, str):
        yield value, is_listed
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _strings(inner, is_listed or isinstance(value, list))
