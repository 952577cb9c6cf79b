"""Resolve what a paragraph or a run inherits from its style, and from the styles that this is based on."""

import re
from typing import NamedTuple

from etl.formats.readers.word.elements import Element, attribute, child, is_on, members, number, value

_FIXED = re.compile(r"(?i)mono(?!type)|courier|consol|typewriter|menlo|monaco|\bcode\b")
_CODE = re.compile(
    r"source ?code|code(?: ?block| listing)?|html preformatted|preformatted text|macro(?: text)?"
)
_DEEPEST = 20


class Look(NamedTuple):
    """A look is the character formatting of a run."""

    script: str = ""
    is_hidden: bool = False
    is_fixed: bool = False
    is_note: bool = False
    is_symbol: bool = False
    # Moved by some points, which also serves to line text up with a picture.
    is_shifted: bool = False


class Role(NamedTuple):
    """A role says what a paragraph is: a heading, code, a quotation or a list item."""

    heading: int = 0
    is_code: bool = False
    is_quote: bool = False
    list_id: str | None = None
    level: int = 0
    # Word's own styles for inner lists are each a list of one level.
    depth: int = 0
    look: Look = Look()


class Styles:
    def __init__(self, styles: Element) -> None:
        self._styles = {attribute(style, "styleId"): style for style in members(styles, "style")}
        self._chains: dict[str | None, list[Element]] = {None: []}
        self._roles: dict[str | None, Role] = {}

    def role(self, paragraph: Element) -> Role:
        settings = child(paragraph, "pPr")
        name = value(settings, "pStyle")
        if name not in self._roles:
            role = Role()
            for style in self._chain(name):
                role = _with_name(_with_settings(role, child(style, "pPr")), value(style, "name") or "")
                role = role._replace(look=_with_font(role.look, child(style, "rPr")))
            self._roles[name] = role
        return _with_settings(self._roles[name], settings)

    def look(self, run: Element, look: Look) -> Look:
        settings = child(run, "rPr")
        for style in self._chain(value(settings, "rStyle")):
            look = _with_font(look, child(style, "rPr"))
            if (value(style, "name") or "").lower().endswith("note reference"):
                look = look._replace(is_note=True)
        return _with_font(look, settings)

    def _chain(self, name: str | None) -> list[Element]:
        """Return the styles that a style is based on, and then the style itself."""
        if name not in self._chains:
            chain, base = list[Element](), name
            while base and base in self._styles and len(chain) < _DEEPEST:
                chain.insert(0, self._styles[base])
                base = value(chain[0], "basedOn")
            self._chains[name] = chain
        return self._chains[name]


def _with_name(role: Role, name: str) -> Role:
    """Set a role by the style's name, which for built-in styles is English in any user's language."""
    name = name.lower()
    if heading := re.fullmatch(r"heading ([1-9])|title", name):
        return role._replace(heading=int(heading[1] or 1))
    if name in ("quote", "intense quote", "block text", "quotations"):
        return role._replace(is_quote=True)
    if name == "subtitle":
        return role._replace(heading=0)
    if listed := re.fullmatch(r"list (?:bullet|number) ([2-5])", name):
        return role._replace(depth=int(listed[1]) - 1)
    return role._replace(is_code=True) if _CODE.fullmatch(name) else role


def _with_settings(role: Role, settings: Element) -> Role:
    if (outline := number(settings, "outlineLvl", default=-1)) >= 0:
        role = role._replace(heading=outline + 1 if outline < 9 else 0)
    if (listed := child(settings, "numPr")) is not None:
        list_id = value(listed, "numId") or role.list_id
        role = role._replace(list_id=list_id, level=min(number(listed, "ilvl", default=role.level), 8))
    return role


def _with_font(look: Look, settings: Element) -> Look:
    if settings is None:
        return look
    if height := value(settings, "vertAlign"):
        look = look._replace(script={"superscript": "^", "subscript": "_"}.get(height, ""))
    elif (rise := value(settings, "position") or "").lstrip("-").isdecimal() and abs(int(rise)) > 3:
        look = look._replace(script="_" if rise.startswith("-") else "^", is_shifted=True)
    if (hidden := child(settings, "vanish")) is not None:
        look = look._replace(is_hidden=is_on(hidden))
    if font := attribute(child(settings, "rFonts"), "ascii"):
        look = look._replace(is_fixed=bool(_FIXED.search(font)), is_symbol=font == "Symbol")
    return look
