"""Write the marks within a line: for superscripts and subscripts, struck text and code."""

import re
from itertools import islice

from turbohtml import Element, Node, Text

from .mathml import script_mark

# These are raised as a matter of print, and mean the same on the line.
_SIGN = re.compile(r"[™®©℠°*†‡§]+|TM|SM|[ºª,.;:'’′″\"()\[\]]")
_ORDINAL = re.compile(r"st|nd|rd|th|[èe]me|[èe]re|er")
_NOTE_MARK = re.compile(r"\[.*\]")
_LONGEST_SCRIPT = 40


def stands_alone(element: Element) -> bool:
    """Return whether an element has no text in its nearest siblings.

    A paragraph may have thousands of them.
    """
    neighbours = (*islice(element.previous_siblings, 3), *islice(element.next_siblings, 3))
    return not any(node.text.strip() for node in neighbours if isinstance(node, Element | Text))


def mark_script(element: Element) -> None:
    whole, parent, is_raised = element.text, element.parent, element.tag == "sup"
    if not (text := " ".join(whole.split())) or not parent:
        return
    before, after = _beside(element, "previous_sibling")[-1:], _beside(element, "next_sibling")[:1]
    is_long = len(text) > _LONGEST_SCRIPT
    if (is_long or " " in text) and not before.strip():
        return  # small print
    if is_long and (len(text) > 5 * _LONGEST_SCRIPT or element.select_one("br, p, div")):
        return  # a tag that was never closed
    link = element.select_one("a[href]")
    if isinstance(parent, Element) and parent.tag == "a" and stands_alone(element):
        link = parent
    is_note = (
        link is not None
        and "#" in (link.attr("href") or "")
        and (link is parent or link.text.split() == text.split())
    )
    if is_raised and (is_note or _NOTE_MARK.fullmatch(text)) and not text.startswith("("):
        marked = text if text.startswith("[") else f"[{text}]"
    elif _SIGN.fullmatch(text) or (is_raised and _ORDINAL.fullmatch(text) and _is_ordinal(before, text)):
        return
    else:
        marked = script_mark("^" if is_raised else "_", text, after.isalnum() and after.isascii())
    space = " " * bool(whole[0].isspace() and before.strip() and is_note)
    following = element.next_sibling
    # Wikipedia stacks a superscript on a subscript with a line break.
    if (
        is_raised
        and isinstance(following, Element)
        and following.tag == "br"
        and _is_subscript(following.next_sibling)
    ):
        following.extract()
    element.replace_with(Text(space + marked + " " * whole[-1].isspace()))


def _is_subscript(node: Node | None) -> bool:
    """Return whether a node is a subscript, which is already text since later elements are marked first."""
    return isinstance(node, Text) and bool(re.fullmatch(r"_(\w|\{.*\})", node.data))


def _is_ordinal(before: str, ending: str) -> bool:
    """Return whether a superscript ends an ordinal, as in 1st, nth and XIXème, but not e to the power st."""
    return not before.islower() or ending == "th"


def _beside(element: Element, side: str) -> str:
    """Return the text on one side of an element, within its line."""
    node: Node = element
    for _ in range(3):
        if (other := getattr(node, side)) is not None:
            return other.text
        if not (isinstance(node.parent, Element) and node.parent.tag in ("a", "span", "i", "b", "em")):
            break
        node = node.parent
    return ""


def mark_struck(element: Element) -> None:
    if element.select_one("p, div, li") or element.closest("pre, code"):
        return
    if isinstance(element.parent, Element) and element.parent.closest("del, s, strike"):
        return
    if texts := [node for node in element.descendants if isinstance(node, Text) and node.data.strip()]:
        first, last = texts[0], texts[-1]
        first.data = first.data.removesuffix(first.data.lstrip()) + "~~" + first.data.lstrip()
        last.data = last.data.rstrip() + "~~" + last.data.removeprefix(last.data.rstrip())


def mark_code(code: Element) -> None:
    """Mark inline code that holds a backtick or touches other code, where the scan's one backtick fails."""
    if "`" in (text := code.text):
        if not code.select_one("p, div, pre") and not (
            isinstance(code.parent, Element) and code.parent.closest("pre, code, kbd, samp, tt")
        ):
            ticks = "`" * (max(map(len, re.findall("`+", text))) + 1)
            before, after = " " * text[0].isspace(), " " * text[-1].isspace()
            code.replace_with(Text(f"{before}{ticks} {text.strip()} {ticks}{after}"))
    elif isinstance(following := code.next_sibling, Element) and following.tag == code.tag != "kbd":
        if code.closest("pre"):
            return  # they may be its lines
        code.tag = "span"
        following.insert(0, code)
