"""Extract a web page's main content as Markdown, with the page's metadata."""

from typing import TypedDict

import numpy as np
from turbohtml import Document, Element, parse

from etl import udf

from .blocks import Layout, layout_of, terms_of
from .markdown import markdown_of
from .metadata import metadata_of, summaries_of
from .model import load_model
from .selection import main_blocks
from .tree_cleanup import tidy


class Page(TypedDict):
    text: str
    title: str | None
    author: str | None
    date: str | None
    no_ai_training: bool


@udf
def extract_page(html: str, main_content: bool = True) -> Page:
    r"""Extract a page's `text` as Markdown, with its `title`, `author`, `date` and `no_ai_training`.

    Formulas become LaTeX. Menus, teasers and the like are left out, unless `main_content` is false.
    `no_ai_training` is true if the page opts out.

    Example: extract_page('<h1>Tea</h1><p>Boil 10<sup>3</sup> ml.</p>').text => e'# Tea\n\nBoil 10^3 ml.'
    """
    document = parse(html, positions=False)
    metadata = metadata_of(document)
    body, layout = laid_out(document)
    is_judged = main_content and len(layout.blocks) > 1
    kept = main_blocks(layout, load_model()) if is_judged else np.ones(len(layout.blocks), bool)
    text = markdown_of(body, layout, kept)
    return Page(text=text, **metadata)


def laid_out(document: Document) -> tuple[Element, Layout]:
    body = document.select_one("body") or Element("body")
    cues = tuple(map(terms_of, summaries_of(document)))
    tidy(body)
    try:
        markup = body.encode()
    except UnicodeEncodeError:  # a lone surrogate
        markup = body.html.encode(errors="replace")
    return body, layout_of(markup)._replace(cues=cues)
