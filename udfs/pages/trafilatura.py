"""Offer trafilatura as a source's `extractor`."""

from etl import udf

from ..arguments import needing_extra


@udf
def trafilatura(html: str) -> str:
    """Extract a page's main text as trafilatura does by default. It needs the extra `trafilatura`."""
    with needing_extra("trafilatura"):
        from trafilatura import extract

    return extract(html) or ""
