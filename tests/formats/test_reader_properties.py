"""Seeded properties of the readers, and fuzzing of the parsers that were written here."""

import gzip
import io
import json
from contextlib import suppress
from random import Random

import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from etl.errors import EtlError
from etl.formats.chat import CHAT_FIELDS
from etl.formats.documents import Converter
from etl.formats.fields import RejectedError
from etl.formats.header import find_header
from etl.formats.layout import Layout
from etl.formats.readers import json_files
from etl.formats.records import DamagedError
from etl.formats.seeds import parse_csv
from etl.formats.streams import Stream
from etl.sources.files import InputFile, state_of
from etl.sources.reader import Job, read_unit
from etl.sources.units import Unit
from etl.store.compression import USUAL
from packing import arrow, parquet, response, table_text, tar, zipped, zstd
from projects import jsonl
from udf_calls import udf

LAYOUT = Layout("raw.corpus")
AWKWARD = st.text(st.sampled_from('ab é語😀,;\t|"\\\n[]{}:\u2028'), max_size=12)
SCALARS = (
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | AWKWARD
)
KEYS = st.sampled_from(["text", "id", "url", "source", "a", "b", "a.b"])
CHAT_KEYS = st.sampled_from(
    [*CHAT_FIELDS, "role", "from", "content", "tool_calls", "function", "name", "arguments", "type", "text"]
)


def values(keys=KEYS):
    return st.recursive(
        SCALARS,
        lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=4),
        max_leaves=10,
    )


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    """The documents and the rejected rows of one file, which must add up to its records."""
    folder = tmp_path_factory.mktemp("properties")

    def extract(html):
        return udf("extract_page")(html)["text"], {}

    job = Job(LAYOUT, False, folder / "documents", folder / "rejected", folder / "scratch", USUAL, extract)

    def rows(where, parts):
        return [row for part in parts for row in pq.read_table(where / f"{part.key}.parquet").to_pylist()]

    def read_file(name, content):
        path = folder / name
        path.write_bytes(content)
        note = read_unit(
            job, Unit([InputFile(str(path), name, state_of(str(path)), True)]), lambda step: None
        )
        found = rows(job.documents_folder, note.documents), rows(job.rejected_folder, note.rejected)
        assert sum(map(len, found)) == sum(tally.records for tally in note.tallies)
        return found

    return read_file


@given(
    st.lists(st.fixed_dictionaries({"text": AWKWARD, "a": values()}), min_size=1, max_size=4),
    st.sampled_from([None, 0, 2, "lines"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-be"]),
    st.sampled_from(["\n", "\r\n", "\r", "\n\n"]),
    st.sampled_from([bytes, gzip.compress, zstd]),
)
def test_json_comes_back_however_it_is_saved(read, rows, indent, encoding, newline, pack):
    text = jsonl(rows).decode() if indent == "lines" else json.dumps(rows, indent=indent, ensure_ascii=False)
    found, _ = read("a.json", pack(text.replace("\n", newline).encode(encoding)))
    assert [{"text": row["text"], **json.loads(row["meta"])} for row in found] == rows


@given(
    st.lists(
        st.fixed_dictionaries({"n": st.just("1"), "text": AWKWARD, "a": AWKWARD}), min_size=1, max_size=4
    ),
    st.sampled_from(",;\t|"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.sampled_from(["", "A title\n", "A title\n\n"]),
)
def test_a_table_comes_back_however_it_is_saved(read, rows, delimiter, encoding, title):
    found, _ = read("a.csv", (title + table_text(rows, delimiter=delimiter)).encode(encoding))
    assert [{"text": row["text"], **json.loads(row["meta"])} for row in found] == rows


@given(st.lists(values(), max_size=5), st.sampled_from([None, 1]), st.integers(1, 9), st.data())
def test_a_list_splits_as_json_parses_it_and_any_cut_is_noticed(items, indent, chunk_bytes, data):
    def split(content):
        stream = Stream(io.BytesIO(content), "a.json")
        return [json.loads(record.data) for record in json_files.read_values(stream, None, chunk_bytes)]

    whole = json.dumps(items, indent=indent).encode()
    assert split(whole) == items
    with pytest.raises((DamagedError, json.JSONDecodeError)):
        split(whole[: data.draw(st.integers(1, len(whole) - 1))])


@given(
    st.lists(st.sampled_from([b"", b" \r", b"{}", b"   {} ", b"x" * 40, b"y" * 300]), max_size=20),
    st.booleans(),
    st.sampled_from([1, 3, 50, 5000]),
)
def test_spans_hold_each_line_once(lines, is_marked, chunk_bytes):
    content = b"\xef\xbb\xbf" * is_marked + b"\n".join(lines)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(json_files, "PART_BYTES", 150)
        patch.setattr(json_files, "RECORD_BYTES", 200)
        patch.setattr(json_files, "CHUNK_BYTES", chunk_bytes)
        spans = list(json_files.cut_into_spans(io.BytesIO(content)))
        found = [
            (number, record.line)
            for span in spans
            for number, record in enumerate(json_files.read_span(io.BytesIO(content), span), span.record)
        ]
    assert found == list(enumerate((at for at, line in enumerate(lines, 1) if line.strip()), 1))


@given(st.dictionaries(KEYS, values()), st.dictionaries(KEYS, values()))
def test_a_record_is_read_alike_whichever_came_first(first, record):
    def converted(before):
        converter = Converter(Layout("raw.corpus", text_field="text"), "a", "web")
        converter.adapt_to(json_files.read_lines(Stream(io.BytesIO(jsonl(before)), "a"), None))
        try:
            return converter.convert(jsonl([record]), 2)
        except RejectedError as reason:
            return str(reason)

    assert converted([]) == converted([first | {"text": ""}]) == converted([record | {"text": ""}])


@given(st.lists(st.dictionaries(CHAT_KEYS, values(CHAT_KEYS), max_size=3), max_size=3), values(CHAT_KEYS))
def test_any_chat_is_a_document_or_a_rejected_row(read, turns, other):
    rows = [
        {"messages": [{"role": "user", "content": "a", **turn} for turn in turns]},
        {"messages": other},
        *turns,
    ]
    assert sum(map(len, read("a.jsonl", jsonl(rows)))) == len(rows)


@given(st.text(st.sampled_from('a ,;|"\n\tsep=')))
def test_any_seed_gives_even_columns_or_an_error(text):
    with suppress(EtlError):
        assert len(set(map(len, parse_csv(text, "s.csv", find_header(text)).values()))) <= 1


ROWS = [{"id": str(n), "text": f'Text {n}, with "é"\nand more', "tags": ["a", "b"]} for n in range(4)]
CALL = {"from": "function_call", "value": '{"name": "f", "arguments": {"a": "\\ud83d\\ude00"}}'}
SAMPLES = {
    "a.jsonl": jsonl(ROWS),
    "a.json": json.dumps(ROWS, indent=1).encode(),
    "chat.json": json.dumps([{"conversations": [CALL]}, {"instruction": "a", "output": "b"}]).encode(),
    "nested.jsonl": jsonl([{"page": {"body": "é \\ud83d"}}] * 3),
    "a.csv": ("A title\n" + table_text(ROWS)).encode(),
    "a.tsv": table_text(ROWS, delimiter="\t").encode("utf-16"),
    "a.html": b"<html><meta charset=koi8-r><title>\xf0</title><p>Text",
    "a.parquet": parquet(ROWS),
    "a.arrow": arrow(ROWS),
    "a.warc": response(b"<p>One</p>")
    + response(b"3\r\nTwo\r\n0\r\n\r\n", more="Transfer-Encoding: chunked\r\n"),
    "a.tar": tar({"a.jsonl": jsonl(ROWS), "README": b"a"})[:3584],
    "a.zip": zipped({"a.jsonl": jsonl(ROWS), "b.txt": b"b"}),
}
INSERTS = [
    b'"',
    b"\\",
    b"\\ud800",
    b"\n",
    b"\r",
    b"\0",
    b"\xff",
    b"{",
    b"}",
    b"[",
    b"]",
    b",",
    b"NaN",
    b"1e999",
]


def mutated(content, random):
    for _ in range(random.randint(1, 3)):
        start = random.randrange(len(content) + 1)
        new = random.choice([b"", random.randbytes(1), random.choice(INSERTS), content[start // 2 : start]])
        content = content[:start] + new + content[start + random.choice([0, 1, len(new), 20]) :]
    return content


@pytest.mark.slow
@pytest.mark.parametrize("name", SAMPLES)
def test_a_mutated_file_is_read_or_named_as_damaged(read, name, fuzz_rounds):
    random, readable = Random(name), 0
    for _ in range(fuzz_rounds):
        try:
            readable += bool(read(name, mutated(SAMPLES[name], random))[0])
        except DamagedError as error:
            assert name in error.file
            # A library's complaint is damage. A slip in the parsers here is not.
            if name.endswith(("json", "jsonl", "csv", "tsv", "html")):
                assert isinstance(error.__cause__, UnicodeError | None), repr(error.__cause__)
    assert readable
