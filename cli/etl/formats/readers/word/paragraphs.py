"""Read the text of one paragraph, with its superscripts, subscripts, equations and note marks."""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from etl.formats.readers.markup import scripted
from etl.formats.readers.word.elements import Element, attribute, child, is_on, members, name_of
from etl.formats.readers.word.equations import latex_of
from etl.formats.readers.word.numbering import numeral
from etl.formats.readers.word.styles import Look, Styles

_CHARACTERS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
# The font Symbol has its signs in the places of other characters.
_SYMBOL = dict(zip("abcdefghijklmnopqrstuvwxyz", "αβχδεφγηιϕκλμνοπθρστυϖωξψζ", strict=True))
_SYMBOL |= zip("ABCDEFGHIJKLMNOPQRSTUVWXYZ", "ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ", strict=True)
_SYMBOL |= zip(
    '-"$@^¢£¥«¬\xad®¯²³´µ¶·¸¹º»ÆÇÈÎÏÑÒÓÔÕÖ×ÛÜÞåò', "−∀∃≅⊥′≤∞↔←↑→↓″≥×∝∂•÷≠≡≈∅∩∪∈∉∇®©™∏√⋅⇔⇐⇒∑∫", strict=True
)


class Paragraph(NamedTuple):
    text: str
    # Whether all of it has a typewriter's font.
    is_fixed: bool
    boxes: list[Element]


class Paragraphs:
    def __init__(self, styles: Styles) -> None:
        self._styles = styles
        # The marks of the notes that the text has referred to so far, by their kind and id.
        self.notes: dict[tuple[str, str | None], str] = {}
        self._counts = {"footnote": 0, "endnote": 0}
        # For each field that is open, whether its code has ended and its result begun.
        self._fields: list[bool] = []

    def read(self, paragraph: Element, inherited: Look) -> Paragraph:
        pieces: list[tuple[str, str]] = []
        boxes: list[Element] = []
        is_fixed = True
        # A field that never ends must not hide the rest of the file.
        self._fields.clear()
        for element in members(paragraph, "r", "oMath", "oMathPara"):
            name = name_of(element)
            if name == "r":
                look = self._styles.look(element, inherited)
                for mark, text in self._pieces(element, look, boxes):
                    pieces.append((mark, text))
                    is_fixed = is_fixed and (look.is_fixed or text.isspace())
                continue
            formulas = filter(
                None, map(latex_of, [element] if name == "oMath" else members(element, "oMath"))
            )
            pieces += [("", f"${one}$" if name == "oMath" else f"\n$${one}$$\n") for one in formulas]
            is_fixed = False
        # Word splits a run wherever it was edited.
        groups = [
            (mark, "".join(text for _, text in run)) for mark, run in groupby(pieces, lambda one: one[0])
        ]
        texts = ["", *(text for _, text in groups), ""]
        text = "".join(
            _marked(mark, text, texts[at], texts[at + 2]) for at, (mark, text) in enumerate(groups)
        )
        return Paragraph(text, is_fixed and (bool(pieces) or inherited.is_fixed), boxes)

    def _pieces(self, run: Element, look: Look, boxes: list[Element]) -> Iterator[tuple[str, str]]:
        mark = "[" if look.is_note else look.script
        for element in run:
            name = name_of(element)
            if name == "fldChar":
                kind = attribute(element, "fldCharType")
                if kind == "begin":
                    self._fields.append(False)
                else:
                    self._fields[-1:] = [True] if kind == "separate" else []
            elif name == "rPr" or look.is_hidden or False in self._fields[-8:]:
                continue
            elif name == "t" and element.text:
                text = "".join(map(_symbol, element.text)) if look.is_symbol else element.text
                yield ("" if look.is_shifted and len(text) > 4 else mark), text
            elif name in _CHARACTERS:
                yield "", _CHARACTERS[name]
            elif name == "sym" and attribute(element, "font") == "Symbol":
                yield mark, _symbol(chr(int(attribute(element, "char") or "20", 16) & 0xFF))
            elif name in ("footnoteReference", "endnoteReference"):
                yield "", self._note(name.removesuffix("Reference"), element)
            elif name == "ruby":
                for base in members(child(element, "rubyBase"), "r"):
                    yield from self._pieces(base, look, boxes)
            else:
                boxes += members(element, "txbxContent")

    def _note(self, kind: str, reference: Element) -> str:
        key = kind, attribute(reference, "id")
        if attribute(reference, "customMarkFollows") in ("1", "true", "on"):
            self.notes[key] = ""
        elif key not in self.notes:
            self._counts[kind] += 1
            self.notes[key] = f"[{numeral(self._counts[kind], 'lowerRoman' if kind == 'endnote' else None)}]"
        return self.notes[key]


def is_joined(paragraph: Element) -> bool:
    """Return whether a paragraph's end was deleted or hidden, so that the next one continues it."""
    settings = child(paragraph, "pPr", "rPr")
    is_hidden = is_on(child(settings, "vanish")) and child(settings, "specVanish") is None
    return is_hidden or any(child(settings, name) is not None for name in ("del", "moveFrom"))


def _marked(mark: str, text: str, before: str, after: str) -> str:
    if mark == "[":
        return text.replace(core, f"[{core}]") if (core := text.strip()) and core[0] != "[" else text
    return scripted(mark, text, before, after) if mark else text


def _symbol(character: str) -> str:
    plain = chr(ord(character) & 0xFF) if "\uf020" <= character <= "\uf0ff" else character
    return _SYMBOL.get(plain, plain)
