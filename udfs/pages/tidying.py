"""Changes to a page's tree, after which its text can be read straight off it."""

import re

from turbohtml import Element, Node, Text

from .formulas import WRAPPERS, replace_formula
from .mathml import script_mark

_UNSEEN = """style script template iframe noembed noframes svg canvas audio video select datalist textarea
    title rt rp rtc math"""
_PERMALINKS = """headerlink header-anchor hash-link anchorjs-link copiable-link mw-editsection viewcode-link
    permalink"""
_GUTTERS = """linenos lineno linenodiv line-numbers-rows gutter rouge-gutter blob-num crayon-nums hljs-ln-numbers
    line-number ln lnt react-syntax-highlighter-line-number CodeMirror-linenumber"""
_FOR_SCREEN_READERS = "sr-only visually-hidden visuallyhidden screen-reader-text"
# Highlighters that set code in boxes of their own, and not in a `pre`.
_LISTINGS = """fragment syntaxhighlighter crayon-pre js-file-line-container programlisting codeblock
    CodeMirror-code cm-content"""
_CLASSES = {
    name: kind
    for kind, names in enumerate((_PERMALINKS, _GUTTERS, _FOR_SCREEN_READERS, _LISTINGS, " ".join(WRAPPERS)))
    for name in names.split()
}
_PERMALINK, _GUTTER, _SPOKEN, _LISTING, _WRAPPER = range(5)
_ANY_CLASS = re.compile(r"(?<![\w-])(?:" + "|".join(_CLASSES) + r")(?![\w-])")
_FORMULAS = ("math", "mml:math", "m:math", "mjx-container")
_TAGS = (*_FORMULAS, "img", "script", "sup", "sub", "code", "xmp", "listing", "plaintext", "del", "s")
_NO_SCRIPT = re.compile(r"[™®©℠°*†‡§]+|TM|SM|st|nd|rd|th|[èe]me|[èe]re|er|[ºª]|\W")
_NOTE_MARK = re.compile(r"\[.*\]|\(\w{1,3}\)")


def tidy(body: Element) -> None:
    # Inner elements go first, so that each text is read once. Formulas are read whole, from the outside.
    by_class = body.find_all(attrs={"class": _ANY_CLASS})
    by_tag = list(body.iter_elements(_TAGS))
    kinds = [(one, {_CLASSES.get(name) for name in (one.attr("class") or "").split()}) for one in by_class]
    for element, own in kinds:
        if _WRAPPER in own and element.tag not in ("img", "math", "script") and _is_within(element, body):
            replace_formula(element)
    for element in by_tag:
        if (tag := element.tag) == "img":
            _image(element)
        elif (tag in _FORMULAS or "math/tex" in (element.attr("type") or "")) and _is_within(element, body):
            replace_formula(element)
    body.remove(",".join([*_UNSEEN.split(), "pre button"]))
    for element, own in kinds:
        _by_class(element, own)
    for element in reversed(by_tag):
        if (tag := element.tag) in ("sup", "sub"):
            _script(element)
        elif tag in ("xmp", "listing", "plaintext") or (tag == "code" and _is_listing(element)):
            element.tag = "pre"
        elif tag in ("del", "s") and element.text.strip() and not element.select_one("p, div, li"):
            element.insert(0, Text("~~"))
            element.append(Text("~~"))


def _is_within(element: Element, body: Element) -> bool:
    """Not if it has gone with a formula around it."""
    return element.closest("body") == body


def _image(image: Element) -> None:
    if not replace_formula(image) and "emoji" in (image.attr("class") or ""):
        if (alt := image.attr("alt")) and not alt.isascii() and len(alt) < 12:
            image.replace_with(Text(alt))


def _by_class(element: Element, kinds: set[int | None]) -> None:
    if _LISTING in kinds:
        _listing(element)
    elif _GUTTER in kinds:
        if re.fullmatch(r"[\d\s]*", element.text) and element.closest("pre, code, table"):
            element.extract()
    elif (_SPOKEN in kinds or _PERMALINK in kinds) and element.tag in ("a", "span"):
        text = element.text.strip()
        is_mark = len(text) < 3 or text.startswith("[") if _PERMALINK in kinds else len(text) < 60
        if is_mark and not (_PERMALINK in kinds and text.isalnum()):
            element.extract()


def _listing(box: Element) -> None:
    if box.tag not in ("div", "table") or box.select_one("pre, p, h1, h2, h3"):
        return
    if box.select_one(".line, .crayon-line, .blob-code, .cm-line, code") or box.has_class("programlisting"):
        for part in (box, *box.select("div, table, tbody, tr, td")):
            # The white space between its lines is not code.
            if any(
                isinstance(child, Element) and child.tag in ("div", "tbody", "tr", "td") for child in part
            ):
                for gap in [child for child in part if isinstance(child, Text) and child.data.isspace()]:
                    gap.extract()
        box.tag = "pre"


def _is_listing(code: Element) -> bool:
    """Code of several lines that stands alone, which a style sheet sets as a block."""
    text = code.text.strip()
    has_lines = len(code) > 2 and code.select_one("br")
    if not has_lines and not (text.count("\n") > 1 and code.parent and text == code.parent.text.strip()):
        return False
    if has_lines and not code.closest("pre"):
        for node in (node for node in code.descendants if isinstance(node, Text)):
            node.data = re.sub(r"[ \t]*\n[ \t]*", "", node.data)
    return not code.closest("pre")


def _script(element: Element) -> None:
    text = " ".join(element.text.split())
    if not text or not element.parent or len(text) > 40:
        return
    parent = element.parent
    link = parent if isinstance(parent, Element) and parent.tag == "a" else element.select_one("a[href]")
    is_note = link is not None and "#" in (link.attr("href") or "") and link.text.split() == text.split()
    before, after = _beside(element, "previous_sibling")[-1:], _beside(element, "next_sibling")[:1]
    if element.tag == "sup" and (is_note or _NOTE_MARK.fullmatch(text)) and not text.startswith("("):
        marked = text if text.startswith("[") else f"[{text}]"
    elif (_NO_SCRIPT.fullmatch(text) and text not in "+-−") or (
        not before.strip() and not after.isalpha() and " " in text
    ):
        return
    elif not before.strip() and " " in text:
        return  # small print
    else:
        is_followed = after.isalnum() and after.isascii()
        marked = script_mark("^" if element.tag == "sup" else "_", text, is_followed)
    whole = element.text
    element.replace_with(
        Text(" " * whole[0].isspace() * bool(before.strip() and is_note) + marked + " " * whole[-1].isspace())
    )


def _beside(element: Element, side: str) -> str:
    """The text next to it, in its line."""
    node: Node | None = element
    for _ in range(3):
        if node is None or (other := getattr(node, side)) is not None:
            return other.text if node else ""
        node = (
            node.parent
            if isinstance(node.parent, Element) and node.parent.tag in ("a", "span", "i", "b", "em")
            else None
        )
    return ""
