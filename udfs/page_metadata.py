"""What a web page says of itself, without the cost of extracting its text."""

from typing import TypedDict

from turbohtml import parse

from etl import udf

from .pages.metadata import metadata_of


class PageMetadata(TypedDict):
    title: str | None
    author: str | None
    date: str | None
    no_ai_training: bool


@udf
def page_metadata(html: str) -> PageMetadata:
    """A page's `title`, `author` and `date`, and whether it says `no_ai_training`.

    Example: page_metadata('<meta name=robots content=noai>').no_ai_training => true
    """
    title, author, date, no_ai_training = metadata_of(parse(html, positions=False))
    return PageMetadata(title=title, author=author, date=date, no_ai_training=no_ai_training)
