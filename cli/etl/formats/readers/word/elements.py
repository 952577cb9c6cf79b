"""Navigate Word's XML by local names, which its two sets of namespaces share."""

from collections.abc import Iterator
from typing import Any

Element = Any
_ON = (None, "1", "true", "on")
# Tracked deletions, and the second copy of a text box, which is for older programs.
UNSEEN = ("del", "moveFrom", "Fallback")


def name_of(element: Element) -> str:
    return str(element.tag).rpartition("}")[2]


def child(element: Element, *path: str) -> Element:
    for name in path:
        if element is None:
            break
        element = next(element.iterchildren(f"{{*}}{name}"), None)
    return element


def attribute(element: Element, name: str) -> str | None:
    pairs = () if element is None else element.items()
    return next((text for key, text in pairs if key.rpartition("}")[2] == name), None)


def value(element: Element, *path: str) -> str | None:
    return attribute(child(element, *path), "val")


def number(element: Element, *path: str, default: int = 0) -> int:
    text = value(element, *path) or ""
    return int(text) if text.isdecimal() and len(text) < 10 else default


def is_on(switch: Element) -> bool:
    return switch is not None and attribute(switch, "val") in _ON


def members(element: Element, *names: str) -> Iterator[Element]:
    """Yield the outermost descendants with these names, also within controls and tracked insertions."""
    for inner in () if element is None else element:
        name = name_of(inner)
        if name in names:
            yield inner
        elif name not in UNSEEN and not name.endswith("Pr"):
            yield from members(inner, *names)
