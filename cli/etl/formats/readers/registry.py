"""Call the reader for a format.

A new format needs a `case` here, its name and extensions in `file_types.py`, and a way to recognize it in
`detect.py`. `__init__.py` has the steps.
"""

from collections.abc import Generator
from pathlib import Path

from etl.formats.layout import Layout
from etl.formats.readers.delimited import read_rows
from etl.formats.readers.json_files import read_lines, read_values
from etl.formats.readers.tables import read_arrow, read_parquet
from etl.formats.readers.whole_files import read_whole
from etl.formats.readers.wrappers import unwrapped
from etl.formats.records import Record, blaming
from etl.formats.streams import Stream


def read_records(
    stream: Stream, name: str, format: str, layout: Layout, scratch: Path
) -> Generator[Record, None, None]:
    with blaming(stream.place):
        match format:
            case "jsonl":
                yield from unwrapped(read_lines(stream, layout.encoding), layout)
            case "json":
                yield from unwrapped(read_values(stream, layout.encoding), layout)
            case "csv" | "tsv":
                yield from read_rows(stream, layout, format)
            case "parquet":
                yield from read_parquet(stream, layout, scratch)
            case "arrow":
                yield from read_arrow(stream, layout, scratch)
            case "warc":
                from etl.formats.readers.warc import read_warc

                yield from read_warc(stream, layout.keep_html)
            case _:
                yield from read_whole(stream, name, format, layout.encoding)
