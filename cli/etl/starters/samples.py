"""Make a sample for each starter of `etl init`. A document's URL, path or id says what is planted in it."""

import gzip
import json
import uuid
from base64 import encodebytes
from collections.abc import Iterable
from random import Random
from typing import Any

from etl.fake import texts

Files = dict[str, bytes]

_PAGE = """<!doctype html>
<html lang="en"><head><meta charset="utf-8"><title>Village notes</title></head><body>
<nav><a href="/">Home</a> <a href="/about">About us</a> <a href="/sign-in">Sign in</a></nav>
<main><article>
{}
</article></main>
<footer>All rights reserved.</footer>
</body></html>
"""
_DOCUMENTS_BY_LANGUAGE = {"en": 240, "de": 60, "zh": 50, "ru": 40, "es": 30, "ja": 20, "fr": 1}


def sample_of(starter: str) -> Files:
    """Return a starter's sample files by their paths within the corpus."""
    return {"web": _web, "code": _code, "multilingual": _multilingual, "chat": _chat}[starter](Random(0))


def _web(random: Random) -> Files:
    def article(language: str = "en") -> str:
        return texts.prose(random, language, 15) + "\n\nThat is all of the news, and more is to come."

    sentences = texts.prose(random, "en", 18).replace("\n\n", " ").removesuffix(".").split(". ")
    pages = {f"article-{number}": article() for number in range(40)}
    pages |= {
        "exact-copy": pages["article-0"],
        "near-copy": pages["article-1"] + " Thanks for reading.",
        "cookie-notice": article() + "\n\nThis site uses cookies to count its visitors.\n\nRead more",
        "personal-data": f"{article()}\n\n{texts.contact_line(random)}",
        "german": article("de"),
        "too-short": texts.prose(random, "en", 2),
        "repetitive": "\n\n".join([texts.prose(random, "en", 3)] * 6),
        "lorem-ipsum": article() + "\n\nLorem ipsum stands here until the text is ready.",
        "template": article() + "\n\nWelcome back to the site, {first_name}.",
        "headlines": "\n\n".join([*sentences, "More of that to come"]),
    }
    sites = {f"https://notes.example/{name}": text for name, text in pages.items()}
    sites["https://casino.example/blocked"] = article()
    records = [
        _response(url, "200 OK", _PAGE.format("\n".join(f"<p>{part}</p>" for part in text.split("\n\n"))))
        for url, text in sites.items()
    ]
    records.append(_response("https://notes.example/missing", "404 Not Found", "<p>No such page.</p>"))
    return {"crawl.warc.gz": b"".join(gzip.compress(record, mtime=0) for record in records)}


def _response(url: str, status: str, html: str) -> bytes:
    block = f"HTTP/1.1 {status}\r\nContent-Type: text/html; charset=utf-8\r\n\r\n{html}".encode()
    headers = {
        "WARC-Type": "response",
        "WARC-Record-ID": f"<{uuid.uuid5(uuid.NAMESPACE_URL, url).urn}>",
        "WARC-Date": "2025-01-01T00:00:00Z",
        "WARC-Target-URI": url,
        "Content-Type": "application/http; msgtype=response",
        "Content-Length": len(block),
    }
    lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    return f"WARC/1.1\r\n{lines}\r\n".encode() + block + b"\r\n\r\n"


def _code(random: Random) -> Files:
    def script(functions: int = 4) -> str:
        return "\n".join(
            f"export function step{random.randrange(1000)}(values) {{\n"
            f"  const limit = {random.randrange(1000)};\n"
            f"  return values.filter((one) => one > limit).slice({random.randrange(100)});\n}}\n"
            for _ in range(functions)
        )

    files = {f"ledger/module_{number}.py": texts.code(random) for number in range(20)}
    files |= {f"charts/module_{number}.js": script() for number in range(8)}
    icon = encodebytes(random.randbytes(900)).decode()
    header = "# Copyright The Ledger Authors\n# SPDX-License-Identifier: MIT\n\n"
    files |= {
        "ledger/README.md": f"# Ledger\n\n{texts.prose(random, 'en', 10)}\n",
        "ledger/licensed.py": header + texts.code(random),
        "ledger/personal_data.py": f"# {texts.contact_line(random)}\n{texts.code(random)}",
        "ledger/generated.py": f"# Automatically generated from ledger.proto.\n{texts.code(random)}",
        "ledger/encoded.py": f'{texts.code(random)}\nICON = """\n{icon}"""\n',
        "ledger/data.json": json.dumps({"notes": texts.prose(random, "en", 5).split(". ")}, indent=1),
        "charts/minified.js": " ".join(script(12).split()),
        "charts/node_modules/vendored.js": script(),
        "fork/exact_copy.py": files["ledger/module_0.py"],
        "fork/near_copy.py": files["ledger/module_1.py"] + "\n\nVERSION = 2\n",
    }
    return {name: text.encode() for name, text in files.items()}


def _multilingual(random: Random) -> Files:
    found = {
        f"{language}-{number}": texts.prose(random, language, 12)
        for language, count in _DOCUMENTS_BY_LANGUAGE.items()
        for number in range(count)
    }
    found |= {
        "exact-copy": found["ru-0"],
        "near-copy": found["zh-0"] + "谢谢。",
        "too-short": texts.prose(random, "ja", 1),
        "mixed-languages": "\n\n".join(texts.prose(random, one, 4) for one in ("de", "ru", "es")),
    }
    return {"pages.jsonl": _lines({"id": name, "text": text} for name, text in found.items())}


def _chat(random: Random) -> Files:
    def turn(role: str, content: str, **more: Any) -> dict[str, Any]:
        return {"role": role, "content": content, **more}

    def exchange(reply: str = "{}") -> list[dict[str, Any]]:
        question = f"What happened on day {random.randrange(1, 10000)}?"
        return [turn("user", question), turn("assistant", reply.format(texts.prose(random, "en", 3)))]

    system = turn("system", "You keep the village's diary.")
    chats = {f"chat-{number}": [system, *exchange(), *exchange()] for number in range(150)}
    call = {"id": "1", "type": "function", "function": {"name": "weather", "arguments": '{"day": 12}'}}
    chats |= {
        "tool-call": [
            turn("user", "Did it rain on day 12?"),
            turn("assistant", "", tool_calls=[call]),
            turn("tool", '{"rain_mm": 7}', tool_call_id="1"),
            turn("assistant", "Yes, seven millimetres fell."),
        ],
        "personal-data": exchange("{} " + texts.contact_line(random)),
        "other-system-prompt": [turn("system", "Answer briefly."), *chats["chat-0"][1:]],
        "near-copy": [*chats["chat-1"][:-1], turn("assistant", chats["chat-1"][-1]["content"] + " Goodbye.")],
        "refusal": exchange("I'm sorry, but I can't help with that."),
        "cut-off": exchange(f"{texts.prose(random, 'en', 4)} After that they went to the"),
        "unanswered": [*exchange(), turn("user", "And the day after?")],
        "empty-reply": exchange(" "),
        "unwanted-reply": exchange("As an AI language model, I keep no diary. {}"),
    }
    records = [{"id": name, "messages": turns} for name, turns in chats.items()]
    return {"chats.jsonl": _lines([*records, {"id": "no-chat", "text": texts.prose(random, "en", 15)}])}


def _lines(records: Iterable[dict[str, Any]]) -> bytes:
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records).encode()
