"""Cleaning changes only what it is sure of."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from udf_calls import apply, udf

AS_WRITTEN = {
    "fence": "Run.\n\n```python\nimport os \n\n\n\ndef pad():\n    return 'a    b\u200b e\u0301 Ã©'\f\n```",
    "quoted fence": "> - ````\n>   a   b\n>   ```\n>\n>\n>   c   d\n>   ````",
    "tildes": "~~~ text\na   b\n\n\n\nc   d\n~~~",
    "unclosed fence": "```\na   b\n\n\n\nc   d",
    "doctest": "Try it::\n\n   >>> print('a  b ')\n   a  b \n\nDone.",
    "unindented doctest": ">>> table()\nname   size ",
    "opening doctest": "  >>> 1  + 1\n  2",
    "reply": "    y = x * 2\n    \n    return y",
    "short reply": "  return y",
    "definitions": "import os\n\n\ndef f():\n    pass\n\n\nf()",
    "inline code": "Pass `'a    b'` to it.",
    "empty cells": "\tMon\tTue\tWed\nHeron\t4\t\t9\n\t\t\t\nTern\t\t\t7\nGull\t\t\t",
    "pipe table": "| a   | b |\n|-----|---|\n|     | 1 |",
    "columns": "Name      Qty\nbolt        4",
    "drawing": "src\n├── a\n│\xa0\xa0 └── b\n\n /\\_/\\\n( o.o )  ~",
    "verse": "Hwæt! We Gardena     in geardagum,\n    þeodcyninga,     þrym gefrunon",
    "hard break": "Line one  \nline two",
    "french": "Le prix est de 1\u202f000\xa0€ ; «\xa0oui\xa0»",
    "thin spaces": "Take 10\u202fmg\u2009—\u2009no more. ᠴᠢᠯᠥᠭᠡ\u202fᠲᠡᠢ",
    "chinese indent": "\u3000\u3000你好\u3000世界",
    "khmer": "ខ្ញុំ\u200bស្រឡាញ់\u200bអ្នក",
    "portuguese": "O cartaz dizia “VOLTO AMANHÃ” e «MAÇÃ», com “Ã” e LÃ…",
    "capitals": "IRMÃ’s CAFÉ® und FUß“ im café…”",
    "diameter": 'Ø½" 2×£5',
    "czech": "Úžas VÝŠE",
    "slovak": "PÄŤ",
    "roots": "2√π or √π",
    "ukrainian": "Ві Сі",
    "question": "Why does café show as cafÃ©?",
    "topic": "My UTF-8 page shows donâ€™t.",
    "shown": "It prints `Ã©` there.",
}
PAGES = {
    "cp1252": "Der König aß Käse, it’s 5 €",
    "latin-1": "日本語 and São Paulo",
    "mac_roman": "Der König aß Käse, it’s true",
    "cp1251": "Привет, как дела? Россия",
    "cp1250": "Zażółć gęślą jaźń",
    "cp437": "Der König aß Käse",
}


def cleaned(text):
    return apply("normalize_whitespace", apply("repair_unicode", [text]))[0]


@pytest.mark.parametrize("name", AS_WRITTEN)
def test_what_may_be_meant_stays(name):
    assert cleaned(AS_WRITTEN[name]) == AS_WRITTEN[name]


@pytest.mark.parametrize("page", PAGES)
def test_misread_text_is_mended(page):
    misread = "".join(bytes([byte]).decode(page, "ignore") or chr(byte) for byte in PAGES[page].encode())
    assert cleaned(f"Größe\n{misread}") == f"Größe\n{PAGES[page]}"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("“AMANHÃ” no cafÃ©", "“AMANHÃ” no café"),
        ("cafÃ©\nIRMÃƒ\n```\nx = 'Ã©'\n```", "café\nIRMÃ\n```\nx = 'é'\n```"),
        ("It isnâ€™t.\nAll solutionsÂ are here.Â", "It isn’t.\nAll solutions are here."),
        ("the place \x97 it\x92s fine", "the place — it’s fine"),
        ("```\r\na  b\0\r\n```\r\n\r\n\r\nc  d\u200b ", "```\na  b\n```\n\nc d"),
        ("Call 555\xa0867\u20095309 or +34\xa0612\xa0345", "Call 555 867 5309 or +34 612 345"),
    ],
)
def test_what_is_surely_wrong_goes(text, expected):
    assert cleaned(text) == expected


@settings(derandomize=True)
@given(st.text(" \t\n\xa0\u200b\u0301a|>#$~é", max_size=40), st.sampled_from(["", "  ", "> "]))
def test_any_fenced_code_stays(code, margin):
    block = "\n".join(margin + line for line in ["```", *code.split("\n"), "```"])
    assert cleaned(f"Some   words.\n\n{block}\n\nMore   words.") == f"Some words.\n\n{block}\n\nMore words."


def test_a_source_file_keeps_its_strings():
    source = "s = 'Ã© e\u0301 \u200b \x1b[31m \ufeff'\n\f\n"
    assert apply("repair_source", [source, f"\ufeff{source}\0"]) == [source, source]


@pytest.mark.parametrize(
    ("header", "rest"),
    [
        ("// SPDX-License-Identifier: MIT\n", "//go:build linux\n\npackage a"),
        ("// SPDX-License-Identifier: MIT\n", "# include <a.h>\n"),
        ("# Copyright Ann\n#\n# Licensed under MIT.\n#\n", "# Adds one.\nx += 1"),
        ("# Copyright Ann\n", "# frozen_string_literal: true\nx = 1"),
    ],
)
def test_a_licence_header_takes_nothing_else_with_it(header, rest):
    assert udf("remove_license_header")(header + rest) == rest
