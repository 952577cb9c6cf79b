"""Rules judge and edit the prose of a text, and not its Markdown."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from projects import prose
from udf_calls import apply

BLOCKS = [
    "```python\nif a[0]:\n    b = {1: c[1]}\n\nelse:\n    pass\n```",
    "> ````\n> ```\n> # javascript\n> ````",
    "a. ```\n   x[1]\n   ```",
    "| Boat | Mon |\n| --- | --- |\n|  | 4[1] |",
    "$$\\frac{a}{b}$$",
    "$$a[1] = {b} \\\\\nc$$",
]
PIECES = [
    "```",
    "~~~",
    "`",
    "$",
    "$$",
    "|",
    "---",
    "- ",
    "> ",
    "1. ",
    "# ",
    "[1]",
    "\n",
    "\n\n",
    " ",
    "\t",
    "é",
    "a",
]


@pytest.mark.parametrize("block", BLOCKS)
def test_a_block_is_neither_judged_nor_cut(block):
    first, second = prose(1), prose(2)
    page = f"{first}\n\n{block}\n\n{second}"
    assert apply("prose_of", [page]) == [f"{first}\n\n{second}"]
    assert apply("c4_cut_markdown", [page]) == [page]


def test_marks_go_and_a_span_is_one_word():
    page = "## Tea\n\n- Use `a[0] + {b}`.[3]\n  1. Boil $x^2$ ml.\n\n> It is hot."
    assert apply("prose_of", [page], 3) == ["Tea\n\nUse a0b.\nBoil x2 ml.\n\nIt is hot."]


def test_a_page_with_little_prose_is_judged_whole():
    page = "# Boats\n\n| Boat | Mon |\n| --- | --- |\n| Tern | 4 |\n\n```\nrow(4)\n```"
    assert apply("prose_of", [page]) == ["Boats\n\nBoat Mon\nTern 4\n\nrow(4)"]


def test_a_text_without_markdown_stays():
    texts = [
        "It costs $5, or $6 in US$.[3]\n\n\n  #tag -5 >3 a | b\n• one",
        "One scene.\n\n~~~\n\nAnother.\n\nTitle\n~~~~~\n\nA. Smith don`t and can`t.\n1999. A year.",
        "",
    ]
    assert apply("prose_of", texts, 1) == texts


def test_c4_cuts_prose_and_keeps_the_structure():
    kept = "# Dams\n\nAdd a[0], b[1] and `c[2]` now.{}\n\nRun:\n\n1. dig\n2. pour\n\n"
    kept += ">>> f()\n[1]\n\nThen it holds.\n\n    else:"
    page = f"Menu\n\n{kept.format('[3]')}\n\n- Read our privacy policy.\n\nShare this"
    assert apply("c4_cut_markdown", [page], False) == [kept.format("")]
    plain = [f"Menu\n\n{prose(1)}[2]\n\nWe use cookies here.\n\n{prose(2)}"]
    assert apply("c4_cut_markdown", plain) == [apply("c4_clean", plain)[0]["text"].replace("\n", "\n\n")]
    lines = [plain[0].replace("\n\n", "\n")]
    assert apply("c4_cut_markdown", lines) == [apply("c4_clean", lines)[0]["text"]]


@settings(derandomize=True)
@given(st.lists(st.lists(st.sampled_from(PIECES), max_size=30).map("".join), min_size=1, max_size=3))
def test_any_text_only_loses_characters(texts):
    for name in ("prose_of", "c4_cut_markdown", "normalize_whitespace"):
        for text, result in zip(texts, apply(name, texts), strict=True):
            rest = iter(text)
            assert all(character in rest for character in "".join(result.split())), name
