"""From bytes to characters: HTTP's framing and packing, the web's charsets, and those of files."""

import gzip
import zlib

import brotli
import pytest

from packing import response, warc_record, zstd
from projects import prose

TEXT = " ".join(prose(1, sentences=60).split())
BODY = TEXT.encode()
CHUNKED = "Transfer-Encoding: chunked\r\n"
CHINESE, RUSSIAN = "今天早上我们沿着河边散步，看见老师在桥头画画。", "Сегодня утром мы гуляли вдоль реки."


def chunks(body):
    pieces = [*(body[at : at + 100] for at in range(0, len(body), 100)), b""]
    return b"".join(b"%x;a=b\r\n%s\r\n" % (len(piece), piece) for piece in pieces)


def coded(name):
    return f"Content-Encoding: {name}\r\n"


def crawl(cases):
    return {"a.warc": b"".join(response(body, "text/plain", more=more) for body, more in cases)}


def test_a_body_comes_back_however_it_was_sent(reader):
    packed = gzip.compress(BODY)
    cases = [
        (chunks(BODY), CHUNKED),
        (chunks(BODY).removesuffix(b"\r\n"), CHUNKED),
        (chunks(packed), "Transfer-Encoding: gzip, Chunked\r\n"),
        *(
            (chunks(BODY), CHUNKED + coded(name))
            for name in ("gzip", "utf-8", "none", "br", "deflate", "zstd")
        ),
        *((packed, coded(name)) for name in ("gzip", "x-gzip", "GZIP", "deflate", "binary")),
        (zlib.compress(BODY), coded("deflate")),
        (zlib.compress(BODY, wbits=-15), coded("deflate")),
        (brotli.compress(BODY), coded("br")),
        (zstd(BODY), coded("zstd")),
        (gzip.compress(zlib.compress(BODY)), coded("deflate, gzip")),
        (BODY, CHUNKED + coded("gzip")),
        (BODY, f"Content-Length: {len(BODY)}\r\n"),
        (BODY, "Content-Length: many\r\n"),
    ]
    reader.read(crawl(cases))
    assert reader.query("select text, meta ->> 'truncated' from docs") == [(TEXT, None)] * len(cases)


def test_a_body_that_is_cut_is_decoded_and_marked(reader):
    packed = gzip.compress(BODY)
    cases = [
        *((chunks(BODY)[:end], CHUNKED) for end in range(430, 450)),
        (chunks(packed)[:900], CHUNKED + coded("gzip")),
        (packed[:900], coded("gzip") + f"Content-Length: {len(packed)}\r\n"),
        (packed[:900], coded("gzip")),
        (BODY[:900], f"Content-Length: {len(BODY)}\r\n"),
    ]
    stated = response(BODY[:900], "text/plain").replace(b"\r\n", b"\r\nWARC-Truncated: length\r\n", 1)
    output = reader.read(crawl(cases) | {"b.warc": stated})
    found = reader.query("select text, meta ->> 'truncated' from docs")
    assert len(found) == len(cases) + 1 and "a page is cut short" in output
    assert [
        text for text, mark in found if len(text) < 380 or not TEXT.startswith(text) or mark != "true"
    ] == []


def test_a_body_that_cannot_be_decoded_is_rejected(reader):
    packed = gzip.compress(BODY)
    cases = [
        (packed[:200] + bytes(50) + packed[250:], coded("gzip")),
        (zlib.compress(BODY), coded("compress")),
        (chunks(BODY).replace(b"64;", b"54;", 1), CHUNKED),
        (gzip.compress(bytes(129 << 20), 1), coded("gzip")),
        (BODY, ""),
    ]
    reader.read(crawl(cases), max_rejected_share=1)
    assert reader.texts() == [TEXT]
    assert [reason.rpartition(": ")[2] for reason in reader.column("select reason from rejected")] == [
        "its body cannot be unpacked as gzip",
        "its body cannot be unpacked as compress",
        "its chunks do not have the sizes that they state",
        "larger than the limit of 128 MiB",
    ]


def test_the_charsets_of_the_web(reader):
    # The text, its bytes' codec, and the labels of the header and of the page.
    cases = [
        ("①番の髙橋さんは㈱山川で働いています。", "cp932", None, "Shift_JIS"),
        ("오늘 똠얌꿍을 먹었습니다.", "cp949", "euc-kr", None),
        ("今天我們在這裏吃飯，恒生的朋友也來了。", "cp950", None, "big5"),
        ("日本語の文章です。", "iso2022_jp", "iso-2022-jp", None),
        ("“Café” costs €5", "cp1252", "iso-8859-1", "utf-8"),
        (CHINESE, "gbk", "utf-8", "gbk"),
        (CHINESE, "gbk", "iso-8859-1", "gb2312"),
        (CHINESE, "gbk", "utf-8", None),
        (CHINESE, "utf-8", "gbk", "gbk"),
        (CHINESE, "utf-16", "utf-8", None),
        (RUSSIAN, "cp1251", "windows-1251", "iso-8859-1"),
        (RUSSIAN, "koi8-r", "klingon", None),
    ]
    records = [
        response(
            f"<meta charset={meta or ''}><p>{text}</p>".encode(codec), f"text/html; charset={header or ''}"
        )
        for text, codec, header, meta in cases
    ]
    cut = warc_record(CHINESE.encode()[:-1], "conversion", media="text/plain")
    output = reader.read({"a.warc": b"".join(records) + cut})
    assert "2 repaired" in output and "states no other charset, so read as GBK" in output
    assert reader.texts() == [*(text for text, *_ in cases), CHINESE[:-1]]


def test_a_stray_byte_spoils_no_other_character(reader):
    good = RUSSIAN.encode()
    output = reader.read({"a.html": b"<meta charset=utf-8><p>%s\xff." % good, "b.txt": good + b"\ncaf\xe9\n"})
    assert reader.texts() == [f"{RUSSIAN}\ufffd.", f"{RUSSIAN}\ncafé\n"]
    assert "bytes of a page that are not UTF-8 became U+FFFD" in output
    damaged = {"c.txt": good + b"\xff.", "d.html": b"<p>%s\xff." % good}
    reader.read(damaged | {"e.html": b"<meta charset=utf-8><p>Un caf\xe9 tr\xe8s chaud"})
    assert reader.texts()[2:] == [f"{RUSSIAN}\ufffd.", f"{RUSSIAN}\ufffd.", "Un café très chaud"]


@pytest.mark.parametrize(
    ("text", "codec"),
    [
        ("£5", "cp1252"),
        ("naïve", "cp1252"),
        (RUSSIAN, "cp1251"),
        (CHINESE, "gbk"),
        ("表示は日本語です。", "cp932"),
    ],
)
def test_the_encoding_of_a_file_is_detected(reader, text, codec):
    rows = f"id,text\n1,{text}\n2,{text[0]}\n".encode(codec) + "3,Zoë\n".encode()
    assert "not UTF-8, so read as" in reader.read({"a.txt": text.encode(codec), "b.csv": rows})
    assert reader.texts() == [text, text, text[0], "Zoë"]
