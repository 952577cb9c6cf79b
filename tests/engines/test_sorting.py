"""A sorted model that is stopped goes on from what it has stored."""

import json
import re
from itertools import pairwise

import pytest

from projects import jsonl

SMALL_PARTS = "import etl.formats.limits as limits; limits.PART_BYTES = 2000"
STOPPING = f"""{SMALL_PARTS}
import os, etl.engines.part_writer as writing
read = writing.read_bucket
writing.read_bucket = lambda piles, number: os._exit(9) if number == 3 else read(piles, number)
"""
SPY = """
    from etl import udf

    @udf(side_effects=True)
    def spy(text: str) -> str:
        with open("seen.txt", "a") as log:
            print(text, file=log)
        return text
"""
TEXTS = [f"{number:04} " * 20 for number in range(400)]


@pytest.fixture
def stopped_and_resumed(reader, start):
    def build(text, key, between=lambda: None):
        model = f"select {text} as text, {key} as key from {{{{ ref('docs') }}}} order by key"
        files = {"data/a.jsonl": jsonl({"text": text} for text in TEXTS), "udfs/spy.py": SPY}
        reader.write(files | {"models/out.sql": "{{ config(materialized='external') }} " + model})
        stopped = start(reader, "--threads", 1, prelude=STOPPING)
        stopped.communicate()
        assert stopped.returncode == 9
        between()
        return start(reader, prelude=SMALL_PARTS).communicate()[0]

    return build


@pytest.mark.parametrize("text", ["text", "spy(text)"])
def test_finished_buckets_and_calls_are_not_repeated(reader, stopped_and_resumed, text):
    assert "out: 12 of 24 parts were already stored" in stopped_and_resumed(text, "record % 7")
    in_order = sorted(TEXTS, key=lambda text: (int(text[:4]) + 1) % 7)
    assert reader.column("select text from out") == in_order
    if "spy" in text:
        assert sorted((reader.root / "seen.txt").read_text().splitlines()) == TEXTS


def test_the_sort_of_a_whole_query_resumes_too(reader, stopped_and_resumed):
    said = stopped_and_resumed("text", "row_number() over (order by text desc)")
    assert re.search(r"out: [1-9]\d* of \d+ parts were already stored", said)
    assert reader.column("select text from out") == TEXTS[::-1]


@pytest.mark.parametrize("key", ["random()", "random() + count(*) over ()"])
def test_a_random_order_starts_over(reader, stopped_and_resumed, key):
    assert "already stored" not in stopped_and_resumed("text", key)
    assert sorted(reader.column("select text from out")) == TEXTS


def test_a_part_that_was_damaged_before_the_sort_resumed_is_computed_again(reader, stopped_and_resumed):
    def swap_a_part():
        # For a sound part of the same size, so that only the checksum tells.
        lines = (reader.target / "store/out/tasks.jsonl").read_text().splitlines()[:-3]  # not the buckets
        staged = (
            reader.target / f"store/out/parts/{json.loads(one)['parts'][0][0]}.parquet" for one in lines
        )
        parts = sorted(staged, key=lambda path: path.stat().st_size)
        one, other = next(
            pair for pair in pairwise(parts) if len({path.stat().st_size for path in pair}) == 1
        )
        one.write_bytes(other.read_bytes())

    assert "ERROR=0" in stopped_and_resumed("spy(text)", "record % 7", swap_a_part)
    assert sorted(reader.column("select text from out")) == TEXTS
    assert len(TEXTS) < len((reader.root / "seen.txt").read_text().splitlines()) < 1.1 * len(TEXTS)
