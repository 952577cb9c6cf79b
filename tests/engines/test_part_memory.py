"""After a threshold changes, a later model's UDFs run only on the rows that are new to them."""

import pytest

from etl.store.store import Store
from projects import jsonl

UDFS = """
    from pathlib import Path

    from etl import udf

    def noted(text):
        with open("seen.txt", "a") as log:
            print(text.strip(), file=log)
        return int(text)

    @udf
    def scaled(text: str, factor: int | None) -> int | None:
        return None if factor is None else noted(text) * factor

    @udf(side_effects=True)
    def paid(text: str, factor: int) -> int:
        return noted(text) * factor

    @udf
    def by_file(text: str, factor: int) -> int:
        return noted(text) * int(Path("fac" + "tor.txt").read_text())
"""
MODELS = {
    "models/kept.sql": "from {{ ref('docs') }} where cast(text as int) % {{ var('every') }} = 0",
    "models/out.sql": "{{ config(materialized='external') }} select {{ var('call') }} as n "
    "from {{ ref('kept') }}",
}


@pytest.fixture
def seen(reader):
    rows = jsonl({"text": f"{number:<200}"} for number in range(12))
    reader.write({"udfs/own.py": UDFS, "data/a.jsonl": rows, "factor.txt": "2", **MODELS})

    def build(every, call="scaled(text, 2)", *flags):
        reader.write({"seen.txt": ""}).run("build", *flags, every=every, call=call)
        return list(map(int, (reader.root / "seen.txt").read_text().split()))

    return build


def results(reader):
    return list(reader.target.glob("store/out/results/*"))


def test_only_new_rows_are_computed(reader, seen):
    assert seen(2) == [0, 2, 4, 6, 8, 10]
    assert seen(3) == [3, 9]
    assert reader.column("from out") == [0, 6, 12, 18]
    assert seen(4) == []
    assert seen(1) == [1, 5, 7, 11]
    assert reader.column("from out") == list(range(0, 24, 2))
    assert seen(1, "scaled(text, nullif(record % 3, 0))") == [0, 3, 6, 9]
    assert reader.column("from out") == [0, 2, None, 3, 8, None, 6, 14, None, 9, 20, None]


@pytest.mark.parametrize(
    ("call", "flags"),
    [("scaled(text, 2)", ["--full-refresh"]), ("scaled(text, 2)", ["--no-optimize"]), ("paid(text, 2)", [])],
)
def test_what_is_computed_again(seen, call, flags):
    seen(2, call)
    assert seen(4, call, *flags) == [0, 4, 8]


def test_other_code_or_another_file_gives_other_results(reader, seen):
    seen(2, "by_file(text, 0)")
    reader.write({"factor.txt": "3"})
    seen(4, "by_file(text, 0)")
    assert reader.column("from out") == [0, 12, 24]
    reader.write({"udfs/own.py": UDFS.replace("return int(text)", "return -int(text)")})
    seen(6, "by_file(text, 0)")
    assert reader.column("from out") == [0, -18]


def test_damaged_results_are_computed_again(reader, seen):
    seen(2)
    (path,) = results(reader)
    content = bytearray(path.read_bytes())
    content[-20] ^= 1
    path.write_bytes(content)
    assert seen(4) == [0, 4, 8]
    assert reader.column("from out") == [0, 8, 16]


def test_results_go_with_the_part_that_they_came_from(reader, seen):
    seen(2)
    (first,) = results(reader)
    for text in ("20", "22", "24"):
        reader.write({"data/a.jsonl": jsonl([{"text": f"{text:<200}"}])})
        seen(2)
    assert results(reader) and first not in results(reader)


@pytest.mark.slow
def test_a_full_refresh_forgets_the_results_of_an_ephemeral_model(reader, seen):
    slow = "select text, scaled(text, 2) as n, slow(text) from {{ ref('kept') }}"
    sleeping = """
        import time
        from etl import udf

        @udf
        def slow(text: str) -> int:
            return time.sleep(0.01) or 1
    """
    twice = "from {{ ref('shared') }} union all from {{ ref('shared') }}"
    reader.write(
        {
            "data/a.jsonl": jsonl({"text": f"{number:<200}"} for number in range(200)),
            "udfs/sleeping.py": sleeping,
            "models/shared.sql": "{{ config(materialized='ephemeral') }} " + slow,
            "models/out.sql": "{{ config(materialized='external') }} " + twice,
        }
    )
    flags = ["--vars", "{every: 1}"]
    reader.run("build", *flags)
    assert list(reader.target.glob("store/shared/results/*"))
    reader.write({"seen.txt": ""}).run("build", "-s", "out", "--full-refresh", *flags)
    assert len(set((reader.root / "seen.txt").read_text().split())) == 200


@pytest.mark.parametrize(("most_bytes", "is_kept"), [(1 << 20, True), (20_000, False)])
def test_results_larger_than_a_part_are_not_held(reader, seen, start, most_bytes, is_kept):
    sql = "select scaled(text, n) as n from (select text, unnest(range(1000)) as n from {{ ref('kept') }})"
    reader.write({"models/out.sql": "{{ config(materialized='external') }} " + sql})
    prelude = f"import etl.formats.limits as limits; limits.PART_BYTES = {most_bytes}"
    assert "ERROR=0" in start(reader, "--vars", "{every: 1}", prelude=prelude).communicate()[0]
    assert reader.column("select sum(n) from out") == [sum(range(12)) * sum(range(1000))]
    assert bool(results(reader)) == is_kept


def test_results_stay_for_a_part_whose_name_has_a_hyphen(reader, seen):
    """The parts that a store of format 1 holds have such names."""
    seen(2)
    (own,) = results(reader)
    part = own.name.partition(".")[0]
    for number in (0, 1):
        own.with_name(f"{part}-{number}.7.arrow").touch()
    Store(reader.target / "store", reader.root / "scratch").discard_results("out", {f"{part}-1"})
    assert [path.name for path in results(reader)] == [f"{part}-1.7.arrow"]
