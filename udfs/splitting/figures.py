"""Extract the figures of a LaTeX paper, each with what the paper says of it."""

from collections.abc import Iterator
from typing import TypedDict

import regex

from etl import udf

_BRACED = r"\{(?P<body>(?:[^{}]++|\{(?&body)\})*+)\}"
_OPTION = r"(?:\[(?P<option>[^\]]*+)\])?"
_CAPTION = regex.compile(rf"\\(?:caption\*?|subcaption|captionof\{{figure\}}){_OPTION}{_BRACED}")
_LABEL = regex.compile(r"\\label\{([^}]++)\}")
_IMAGE = regex.compile(rf"\\includegraphics{_OPTION}\{{([^}}]++)\}}")
_ENVIRONMENT = r"(?s)\\begin\{{(?P<name>{})\}}.*?\\end\{{(?P=name)\}}"
_FIGURE = regex.compile(_ENVIRONMENT.format(r"figure\*?|wrapfigure"))
_PART = regex.compile(_ENVIRONMENT.format("subfigure") + rf"|\\sub(?:figure|float){_OPTION}\s*{_BRACED}")
_MINIPAGE = regex.compile(_ENVIRONMENT.format("minipage"))
_NO_PROSE = regex.compile(
    _ENVIRONMENT.format(
        r"(?:(?:wrap)?figure|table|tabular|equation|(?:fl)?align(?:at)?|gather|multline|algorithm)\*?"
        "|lstlisting|verbatim|minted"
    )
)


class Figure(TypedDict):
    caption: str
    label: str
    images: list[str]
    citing_paragraphs: list[str]
    parent_caption: str
    parent_label: str


@udf
def latex_figures(text: str, commands: list[str] | None = None, separator: str = "\n\n") -> list[Figure]:
    r"""List each figure or subfigure that includes an image, as in latex_figure_context_extractor_mapper.

    Each has a `caption`, a `label`, the paths of its `images`, and the `citing_paragraphs` that name it with
    one of `commands`, by default `\ref` and its kin. A subfigure has a `parent_caption` and a `parent_label`.

    Example: latex_figures('\begin{figure}\includegraphics{a}\caption{A fox}\end{figure}')[1].caption
      => 'A fox'
    """
    names = [command.lstrip("\\") for command in commands or ["ref", "cref", "Cref", "autoref"]]
    citation = regex.compile(r"\\\L<names>\{([^}]*+)\}", names=names)
    citing: dict[str, list[str]] = {}
    for paragraph in _NO_PROSE.sub("", text).split(separator):
        for label in {one.strip() for labels in citation.findall(paragraph) for one in labels.split(",")}:
            citing.setdefault(label, []).append(paragraph.strip())
    citing.pop("", None)
    return [
        Figure(
            caption=caption,
            label=_label(source),
            images=images,
            citing_paragraphs=list(
                dict.fromkeys(citing.get(_label(parent), []) + citing.get(_label(source), []))
            ),
            parent_caption=_caption(parent),
            parent_label=_label(parent),
        )
        for figure in _FIGURE.finditer(text)
        for source, caption, parent in _parts(figure[0])
        if (images := [image[2].strip() for image in _IMAGE.finditer(source)])
    ]


def _parts(figure: str) -> Iterator[tuple[str, str, str]]:
    """Yield each subfigure's source and caption, and what the figure has around its subfigures."""
    if parts := list(_PART.finditer(figure)):
        around = _PART.sub("", figure)
        for part in parts:
            yield part[0], _caption(part[0]) if part["name"] else (part["option"] or "").strip(), around
        return
    pages = [page[0] for page in _MINIPAGE.finditer(figure)]
    for source in [page for page in pages if r"\captionof{table}" not in page] if pages[1:] else [figure]:
        yield source, _caption(source), ""


def _caption(source: str) -> str:
    return found["body"].strip() if (found := _CAPTION.search(source)) else ""


def _label(source: str) -> str:
    return found[1].strip() if (found := _LABEL.search(source)) else ""
