"""Recover formulas as LaTeX, from each of the ways in which pages carry them."""

import re
from urllib.parse import unquote, unquote_plus

from turbohtml import Element, Node, Text

from .mathml import latex_of

# An element with one of these classes draws a formula, and holds or precedes its source.
WRAPPERS = frozenset(
    {"katex", "katex-display", "mwe-math-element", "math", "MathJax", "MathJax_Display", "MathJax_Preview"}
    | {"MathJax_CHTML", "MathJax_SVG", "MathJax_SVG_Display", "MJXc-display", "arithmatex", "math-container"}
    | {"katex-eq", "wp-katex-eq", "ztext-math", "displaymath", "formulaDsp", "formulaInl"}
)
_SOURCE_ATTRIBUTES = ("data-tex", "data-latex", "data-math", "data-formula", "data-expr")
_DELIMITED = re.compile(
    r"(?s)\\\((?P<inline>.*)\\\)|\\\[(?P<shown>.*)\\\]|\$\$(?P<double>.*)\$\$|\$(?P<single>.*)\$"
)
_STYLED = re.compile(r"(?s)\{\\(?:display|text|script)style\s(.*)\}")
_IMAGE_CLASS = re.compile(r"(?i)latex|\btex\b|math|formula|equation")
_IMAGE_ADDRESS = re.compile(
    r"(?i)(?:latex\.php\?(?:.*&)?latex=|[?&]chl=|/equation\?tex=)(?P<value>[^&]+)"
    r"|(?:codecogs\.com/[\w.]+|m(?:ime|ath)tex\.cgi)\?(?P<query>.+)"
)
# Not the backslash of a path, or of AC\DC.
_TEX = re.compile(r"(?<![A-Za-z]{2})\\[A-Za-z]{2}|[\^_]\{")
_SURE_CLASSES = frozenset({"latex", "tex", "math", "formulaInl", "formulaDsp"})


def replace_formula(element: Element) -> bool:
    """Replace an element with its LaTeX if it is a formula or the drawing of one, and say whether it was."""
    if element.tag == "img":
        found = _of_image(element)
    elif element.tag == "script":
        found = element.text, "display" in (element.attr("type") or "")
    elif element.tag.rpartition(":")[2] == "math":
        found = _of_mathml(element)
    elif _is_drawing_of_script(element):
        element.extract()
        return True
    else:
        found = _of_wrapper(element)
    if not found or not (source := _bare(found[0])):
        return False
    classes = (element.attr("class") or "").split()
    is_shown = found[1] or any("display" in name.lower() or name == "formulaDsp" for name in classes)
    if is_shown:
        lines = "\n".join(line.strip() for line in source.splitlines() if line.strip())
        shown = Element("div", {"class": "formula", "style": "white-space: pre"}, [Text(f"$${lines}$$")])
        element.replace_with(shown)
    else:
        # A comment would swallow the rest, once its line's end is gone.
        *ended, last = source.split("\n")
        words = " ".join([*(re.sub(r"(?<!\\)%.*", "", line) for line in ended), last]).split()
        # Two dollar signs together would open a displayed formula.
        is_second = isinstance(before := element.previous_sibling, Text) and before.data.endswith("$")
        element.replace_with(Text(f"{' ' * is_second}${' '.join(words)}$"))
    return True


def _bare(source: str) -> str:
    source = re.sub(r"(?:%\s*)?(?:<!\[CDATA\[|\]\]>)", "", source).strip()
    if found := _DELIMITED.fullmatch(source) or _STYLED.fullmatch(source):
        return found[found.lastindex or 0].strip()
    return source


def _is_drawing_of_script(element: Element) -> bool:
    """Return whether this is the drawing that MathJax 2 leaves before the script that has the source."""
    node: Node | None = element
    for _ in range(3):
        if not (isinstance(node, Element) and re.search("MathJax|MJX", node.attr("class") or "")):
            break
        node = node.next_sibling
        while isinstance(node, Text) and not node.data.strip():
            node = node.next_sibling
    is_script = isinstance(node, Element) and node.tag == "script"
    return is_script and node is not element and (node.attr("type") or "").startswith("math/tex")  # type: ignore[union-attr]


def _of_mathml(math: Element) -> tuple[str, bool]:
    note = math.select_one("annotation[encoding*=tex i]")
    source = note.text if note and note.text.strip() else math.attr("alttext") or ""
    # Some publishers write a formula's spoken form there.
    is_spoken = not note and re.search(r"[a-z]{3} [a-z]{2}|(?i:no alt)", source) and not _TEX.search(source)
    return latex_of(math) if is_spoken or not source.strip() else source, math.attr("display") == "block"


def _of_wrapper(element: Element) -> tuple[str, bool] | None:
    classes = set((element.attr("class") or "").split())
    is_block = element.tag == "div" or element.attr("display") in ("true", "block")
    if source := next(filter(None, map(element.attr, _SOURCE_ATTRIBUTES)), None):
        return source, is_block
    if element.select_one("script[type^='math/tex'], p, h1, h2, h3, li") and "math" not in classes:
        return None
    inner = element.select("math") or element.select("img[alt]")
    is_drawn = element.tag == "mjx-container" or not classes.isdisjoint(WRAPPERS - {"math"})
    if len(inner) == 1 and (is_drawn or inner[0].tag == "img"):
        if inner[0].tag == "math":
            source, is_shown = _of_mathml(inner[0])
            return source, is_shown or is_block
        if len(element.text.strip()) < 12:  # at most its number
            return inner[0].attr("alt") or "", is_block
    # Sphinx and others leave the source in place, after the equation's number.
    text = "".join(
        child.text for child in element if not (isinstance(child, Element) and child.has_class("eqno"))
    )
    found = _DELIMITED.fullmatch(text := text.strip())
    # It may hold several formulas, with words between them.
    if found and not re.search(r"(?<!\\)\\[)\]]" if text[0] == "\\" else r"(?<!\\)\$", _bare(text)):
        return text, found.lastgroup in ("shown", "double")
    if text.startswith("\\begin{") or (not inner and not classes.isdisjoint({"katex-eq", "wp-katex-eq"})):
        return text, is_block or text.startswith("\\begin{")
    # Discourse writes the source with nothing around it.
    is_bare = classes == {"math"} and len(element) == 1 and isinstance(element[0], Text)
    if is_bare and re.search(r"\\[A-Za-z]{2}|[\^_]", text) and not re.search(r"\$|\\[(\[]", text):
        return text, is_block
    return None


def _of_image(image: Element) -> tuple[str, bool] | None:
    address, alt = image.attr("src") or "", (image.attr("alt") or "").strip()
    names = image.attr("class") or ""
    lowered = names.lower()
    named = any(word in lowered for word in ("tex", "math", "formula", "equation")) and bool(
        _IMAGE_CLASS.search(names)
    )
    if "?" in address and (found := _IMAGE_ADDRESS.search(address[:4000])):
        query = (
            unquote_plus(found["value"])
            if found["value"]
            else unquote(found["query"]).replace("&space;", " ")
        )
        if "chl=" not in found[0] or "cht=tx" in address:
            return alt if alt and (named or _TEX.search(alt)) else query, False
    if not alt or not (named or "\\" in alt or "{" in alt or alt[0] == "$"):
        return None
    is_tex = _DELIMITED.fullmatch(alt) or (
        _TEX.search(alt) and not re.search(r"\w:\\|\.(png|jpe?g|gif)", alt)
    )
    if _SURE_CLASSES.isdisjoint(names.split()):
        # A class such as `aftermath` or `formula-one` proves nothing.
        named &= bool(re.search(r"[=^\\<>]", alt) or not re.search(r"[^\W\d]{3}", alt))
    if is_tex or (named and not re.search(r"[A-Za-z]{4} [A-Za-z]{2}|(?i:^equation|^formula)", alt)):
        return alt, alt.startswith(("\\[", "$$", "\\begin"))
    return None
