"""Rewrite a page's tree, so that its text can be read straight off it."""

import re
from contextlib import suppress

from turbohtml import Element, Text

from .formulas import WRAPPERS, replace_formula
from .inline import mark_code, mark_script, mark_struck, stands_alone

_UNSEEN = """style script template iframe noembed noframes svg canvas audio video select datalist textarea
    title rt rp rtc math"""
_PERMALINKS = """headerlink header-anchor hash-link anchorjs-link copiable-link mw-editsection viewcode-link
    permalink copiable-anchor doc-anchor"""
# XenForo's links under a long quotation, MediaWiki's before a note, and Doxygen's tooltips in a listing.
_CONTROLS = "bbCodeBlock-expandLink bbCodeBlock-shrinkLink quoteExpand mw-cite-backlink ttc"
_GUTTERS = """linenos lineno linenodiv line-numbers-rows gutter rouge-gutter blob-num crayon-nums
    hljs-ln-numbers line-number ln lnt react-syntax-highlighter-line-number CodeMirror-linenumber"""
_FOR_SCREEN_READERS = "sr-only visually-hidden visuallyhidden screen-reader-text"
# Highlighters that set code in boxes of their own, and not in a `pre`.
_LISTINGS = """fragment syntaxhighlighter crayon-pre js-file-line-container programlisting codeblock
    CodeMirror-code cm-content"""
_PERMALINK, _CONTROL, _GUTTER, _SPOKEN, _LISTING, _WRAPPER, _RAISED, _LOWERED, _STACKED = range(9)
_CROSSED, _SCRAMBLED = 9, 10
_KINDS = (_PERMALINKS, _CONTROLS, _GUTTERS, _FOR_SCREEN_READERS, _LISTINGS, " ".join(WRAPPERS))
_SINGLE_KINDS = ("superscript", "subscript", "template-chem2-su", "line-through", "__cf_email__")
_CLASSES = {name: kind for kind, names in enumerate((*_KINDS, *_SINGLE_KINDS)) for name in names.split()}
_FORMULAS = ("math", "mml:math", "m:math", "mjx-container")
_CODE, _STRUCK, _OLD_PRE = (
    ("code", "kbd", "samp", "tt"),
    ("del", "s", "strike"),
    ("xmp", "listing", "plaintext"),
)
_TAGS = (*_FORMULAS, *_CODE, *_STRUCK, *_OLD_PRE, "img", "script", "sup", "sub", "pre", "cite")
# Word processors say by a style what others say by a tag.
_STYLE = re.compile(r"(?i)vertical-align: *(sup|sub)|line-through")
_REMOVED = ",".join([*_UNSEEN.split(), "pre button"])


def tidy(body: Element) -> None:
    # Inner elements go first, so that each text is read once. Formulas are read whole, from the outside.
    by_class = body.find_all(class_=_CLASSES.__contains__)
    kinds = [(one, {_CLASSES.get(name) for name in (one.attr("class") or "").split()}) for one in by_class]
    for span, own in kinds:
        if own & {_RAISED, _LOWERED} and span.tag == "span":
            _retag(span, "sup" if _RAISED in own else "sub")
        elif _CROSSED in own and span.tag == "span":
            _retag(span, "s")
        elif _SCRAMBLED in own:
            _unscramble(span)
        elif _STACKED in own:
            for part, tag in zip(span.select("span"), ("sup", "sub"), strict=False):
                _retag(part, tag)
    for span in body.find_all("span", attrs={"style": _STYLE}):
        if style := _STYLE.search(span.attr("style") or ""):
            _retag(span, (style[1] or "s").lower())
    by_tag = list(body.iter_elements(_TAGS))
    for element, own in kinds:
        if _WRAPPER in own and element.tag not in ("img", "math", "script") and _is_within(element, body):
            replace_formula(element)
    for element in by_tag:
        if (tag := element.tag) == "img":
            _image(element)
        elif (tag in _FORMULAS or "math/tex" in (element.attr("type") or "")) and _is_within(element, body):
            replace_formula(element)
    body.remove(_REMOVED)
    for element, own in kinds:
        _by_class(element, own)
    for element in reversed(by_tag):
        if (tag := element.tag) in ("sup", "sub"):
            mark_script(element)
        elif tag in _OLD_PRE or (tag == "code" and _is_listing(element)):
            element.tag = "pre"
        elif tag in _CODE:
            mark_code(element)
        elif tag in _STRUCK:
            mark_struck(element)
        elif tag == "pre":
            _end_lines(element)
        elif tag == "cite" and element.text.endswith(":") and element.closest("blockquote"):
            element.append(Element("br"))  # who is quoted, on a line of its own


def _retag(span: Element, tag: str) -> None:
    """Give a styled span the tag that its style means, unless it has that too or only aligns a picture."""
    same = ",".join(_STRUCK) if tag == "s" else "sup, sub"
    if not span.closest(same) and not span.select_one(f"{same}, img"):
        span.tag = tag


def _unscramble(element: Element) -> None:
    """Decode what Cloudflare hides until its script runs: all that has an @, also `lodash@4.17.21`."""
    with suppress(ValueError):
        key, *hidden = bytes.fromhex(element.attr("data-cfemail") or "")
        if "@" in (text := bytes(byte ^ key for byte in hidden).decode()) and text.isprintable():
            element.clear()
            element.append(Text(text))


def _is_within(element: Element, body: Element) -> bool:
    """Return whether an element is still in the page, and has not gone with a formula around it."""
    return element.closest("body") == body


def _image(image: Element) -> None:
    if replace_formula(image) or "emoji" not in (image.attr("class") or ""):
        return
    if (alt := image.attr("alt")) and not alt.isascii() and len(alt) < 12:
        image.replace_with(Text(alt))


def _by_class(element: Element, kinds: set[int | None]) -> None:
    if _LISTING in kinds:
        _listing(element)
    elif _is_no_text(element, kinds):
        element.extract()


def _is_no_text(element: Element, kinds: set[int | None]) -> bool:
    if _CONTROL in kinds:
        return not element.has_class("ttc") or bool(element.select_one(".ttname"))
    if _GUTTER in kinds:
        return bool(element.closest("pre, code, table") and re.fullmatch(r"[\d\s]*", element.text))
    if kinds.isdisjoint((_SPOKEN, _PERMALINK)) or element.tag not in ("a", "span"):
        return False
    text = element.text.strip()
    if _PERMALINK in kinds:
        return (len(text) < 3 or text.startswith("[")) and not text.isalnum()
    # The signs of a fraction are drawn by a style sheet, and so is a cell's only word.
    return 1 < len(text) < 60 and not _fills_a_cell(element)


def _fills_a_cell(element: Element) -> bool:
    parent = element.parent
    return isinstance(parent, Element) and parent.tag in ("td", "th") and stands_alone(element)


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


def _drop_line_numbers(pre: Element) -> None:
    """Remove line numbers of any class, where each line is a box with its number and then a box of code."""
    numbers = pre.select("div > span:first-child:has(+ div)")
    if all(one.text.strip() == str(count) for count, one in enumerate(numbers, 1)):
        for one in numbers:
            one.extract()


def _end_lines(pre: Element) -> None:
    """Add the line breaks that some highlighters leave to a style sheet."""
    _drop_line_numbers(pre)
    if "\n" not in pre.text.strip() and not pre.select_one("br, div, pre"):
        for line in pre.select("span.line, span.code-line, span.token-line")[:-1]:
            line.append(Text("\n"))


def _is_listing(code: Element) -> bool:
    """Return whether this is code of several lines that stands alone, which a style sheet sets as a block."""
    text = code.text.strip()
    has_breaks = len(code) > 2 and code.select_one("br")
    if not (has_breaks or text.count("\n") > 1) or code.closest("pre"):
        return False
    if not has_breaks:
        return stands_alone(code)
    for node in (node for node in code.descendants if isinstance(node, Text)):
        node.data = re.sub(r"(?<![ \t])[ \t]*\n[ \t\n]*", "", node.data)
    return True
