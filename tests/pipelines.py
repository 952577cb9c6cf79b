"""Random pipelines of ephemeral and stored models, for comparing builds."""

from random import Random

from projects import SOURCE, jsonl

UDFS = """
    import time
    import zlib
    from typing import TypedDict

    import pyarrow.compute as pc
    from etl import Batch, shared, udf

    class Shape(TypedDict):
        words: int
        first: str | None

    @shared
    def split(text):
        return text.split()

    @udf
    def bucket(text: str, count: int = 10) -> int:
        return zlib.crc32(text.encode()) % count

    @udf
    def slow(text: str) -> int:
        time.sleep(0.0003)
        return len(text) % 7

    @udf(remember=True)
    def vowels(text: str) -> int | None:
        return sum(map(text.count, "aeiou")) % 9 or None

    @udf
    def shape(text: str) -> Shape:
        return {"words": len(split(text)), "first": [*split(text), None][0]}

    @udf
    def rotate(text: str) -> str:
        return " ".join(split(text)[1:] + split(text)[:1])

    @udf
    def filled(text: str | None) -> int:
        return -1 if text is None else len(text) % 5

    @udf
    def size(text: Batch[str]) -> Batch[int]:
        return pc.utf8_length(text)

    @udf
    def letters(text: Batch[str], letter: str = "a") -> Batch[int]:
        return pc.count_substring(text, letter)
"""
_MEASURES = [
    *("bucket({})", "bucket({}, 4)", "slow({})", "vowels({})", "filled({})", "shape({}).words"),
    *("size({}) % 9", "letters({})", "letters({}, 'e')", "length({}) % 6", "bucket(rotate({}))"),
]
_EDITS = ["rotate({})", "upper({})", "substr({}, 3)", "rotate(lower({}))"]
_WORDS = ["ab", "ce", "ae", "io", "été", "u", "漢字", "it's", "a"]


def random_project(seed, pipelines, rows=120):
    """Its files, and the names of its stored models."""
    random, stored = Random(seed), []
    files = SOURCE | {"udfs/measures.py": UDFS}
    files["models/start.sql"] = """
        {{ config(materialized='external') }}
        select cast(id as bigint) as k, text, url, cast(id as bigint) % 7 as n from {{ ref('docs') }}"""
    files["models/side.sql"] = """
        {{ config(materialized='table') }} select k, k % 4 as n from {{ ref('start') }} where k % 3 > 0"""
    for file in range(3):
        texts = (" ".join(random.choices(_WORDS, k=random.randint(1, 12))) for _ in range(rows))
        files[f"data/{file}.jsonl"] = jsonl(
            {"id": str(file * rows + at), "text": text, "url": random.choice([None, text[:5]])}
            for at, text in enumerate(texts)
        )
    for number in range(pipelines):
        source = "{{ ref('start') }}"
        for depth in range(random.randint(0, 2)):
            name, sql = f"e{number}_{depth}", _Writer(random).model(source)
            files[f"models/{name}.sql"] = "{{ config(materialized='ephemeral') }}\n" + sql
            source = f"{{{{ ref('{name}') }}}}"
        for reader in range(random.randint(1, 2)):
            stored.append(f"m{number}_{reader}")
            config = "{{ config(materialized='external', allow_empty=true) }}\n"
            files[f"models/{stored[-1]}.sql"] = config + _Writer(random).model(source)
    return files, stored


class _Writer:
    """Every select takes and gives a unique `k`, the texts `text` and `url`, and the number `n`."""

    def __init__(self, random):
        self._random = random

    def model(self, source):
        entries = []
        for at in range(self._random.randint(0, 2)):
            entries.append(f"s{at} as ({self._select(source)})")
            source = f"s{at}"
        if entries and self._random.random() < 0.2:
            last = f"select * from {source} where n >= (select min(n) from {source}) and {self._condition()}"
        else:
            last = self._select(source if self._random.random() < 0.7 else f"({self._select(source)})")
        return ("with " + ",\n".join(entries) + "\n" if entries else "") + last

    def _select(self, source):
        number, condition, edit = self._number, self._condition, self._edit
        where = "where " + " and ".join(condition() for _ in range(self._random.randint(1, 3)))
        side, once = "{{ ref('side') }}", number()
        forms = [
            f"select * from {source} {where}",
            f"select * from {source} {where}",
            f"select * replace ({edit()} as text) from {source} {where}",
            f"select * replace ({edit()} as text, {number()} as n) from {source}",
            f"select k, url as text, text as url, {number()} + {number()} as n from {source} {where}",
            f"select t.* exclude (n), {once} as n from {source} as t {where} and {once} is not null",
            f"select k, text, url, length(text) as n from {source} where n > 0 and {condition()}",
            f"select k, text, first as url, words as n from (select k, text, s.* from "
            f"(select *, shape(text) as s from {source}) {where}) where words > 1",
            f"select k, text, url, twice as n from (select *, n + 1 as once, once * 2 as twice from {source} "
            f"where once > 1 and {condition()})",
            f"select * from {source} {where} order by k desc limit 200",
            f"select * replace (row_number() over (order by k) % 9 as n) from {source} {where}",
            f"select * from {source} {where} qualify row_number() over (partition by n order by k) > 2",
            f"select min(k) as k, text, max(url) as url, count(*) as n from {source} {where} group by text",
            f"select distinct * from {source} {where}",
            f"select * from {source} semi join {side} using (k) {where}",
            f"select k, t.text, url, s.n from {source} as t left join {side} as s using (k) "
            f"where {self._measure('t.text')} > 0 and {self._measure('url')} is not null",
            f"select * from {source} {where} and k in (select k from {side})",
            f"select * from {source} as t {where} and exists (select 1 from {side} as s where s.k = t.k)",
            f"select * from {source} {where} and k % 2 = 0 union all select * from {source} where k % 2 = 1",
            f"select * replace (len(list_filter([1, 2, 3], lambda x: x > n)) + {once} as n) from {source}",
        ]
        return self._random.choice(forms)

    def _measure(self, column):
        return self._random.choice(_MEASURES).format(column)

    def _number(self):
        one, other = (self._measure(self._random.choice(["text", "text", "url"])) for _ in range(2))
        return self._random.choice(
            [one, one, one, "n", f"coalesce({one}, {other})", f"case when n > 2 then {one} else {other} end"]
        )

    def _edit(self):
        return self._random.choice(_EDITS).format("text")

    def _condition(self):
        one, other = (f"{self._number()} {self._random.choice(['> 0', '<> 2', '< 8'])}" for _ in range(2))
        return self._random.choice(
            [
                one,
                f"({other} and n > 1 or {one})",
                f"({one} or {other})",
                f"({one}) is not false",
                "k % 5 > 0",
            ]
        )
