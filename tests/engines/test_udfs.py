"""A project's own Python functions."""

import pytest

from projects import SOURCE, documents

HEADER = "from typing import TypedDict\nimport pyarrow.compute as pc\nfrom etl import Batch, udf\n"
TABLE = "{{ config(materialized='external') }}\n"


def with_udfs(project, code):
    return project.write({"udfs/mine.py": code}).write(
        {"udfs/mine.py": HEADER + (project.root / "udfs/mine.py").read_text()}
    )


def test_types_come_from_annotations(project):
    code = """
        class Parts(TypedDict):
            words: list[str]
            share: float

        @udf
        def parts(text: str) -> Parts:
            return {"words": text.split(), "share": 0.5}

        @udf
        def or_else(text: str | None, other: str = "it's none") -> str:
            return text or other

        @udf
        def padded(text: Batch[str], width: int) -> Batch[str]:
            return pc.utf8_lpad(text, width, "0")

        @udf
        def minhash(n: int) -> bool:
            return n > 1
    """
    sql = """select parts(t) as p, or_else(t) as a, OR_ELSE(t, 'x') as b, padded(t, n) as c, minhash(n) as d
        from (values ('a b', 4), (null, 1), ('c', 2), ('d', 4)) as v(t, n)"""
    found = with_udfs(project, code).show(sql)
    assert found[0] == {
        "p": {"words": ["a", "b"], "share": 0.5},
        "a": "a b",
        "b": "a b",
        "c": "0a b",
        "d": True,
    }
    assert found[1] == {"p": None, "a": "it's none", "b": "x", "c": None, "d": False}
    assert [row["c"] for row in found[2:]] == ["0c", "000d"]


def test_a_projects_udf_and_macro_win_over_the_librarys(project):
    with_udfs(project, "@udf\ndef repair_unicode(text: str) -> str:\n    return 'mine'\n")
    project.write(
        {
            "macros/mine.sql": "{% macro mask_emails(column) %}'my macro'{% endmacro %}",
            "udfs/characters.py": "X = 1",
        }
    )
    sql = "select repair_unicode('a') as a, {{ mask_emails('x') }} as b, normalize_whitespace(' c ') as c"
    assert project.show(sql) == [{"a": "mine", "b": "my macro", "c": "c"}]


def test_a_call_runs_once_for_each_row_that_needs_it(project):
    code = """
        class Pair(TypedDict):
            a: int
            b: int

        @udf
        def pair(n: int, unused: str = "") -> Pair:
            with open("calls.txt", "a") as log:
                log.write("x")
            return {"a": n, "b": n}
    """
    sql = (
        "with m as (select pair(record) as p from {{ ref('docs') }} "
        "where record <= 10) select p.* from m where p.a > 1 and p.b < 9"
    )
    with_udfs(project, code).write(
        SOURCE | {"data/a.jsonl": documents(*"x" * 100), "models/m.sql": TABLE + sql}
    ).run("build")
    assert len(project.query("from m")) == 7
    assert (project.root / "calls.txt").read_text() == "x" * 10


def test_a_batch_udf_may_return_its_input(project):
    with_udfs(project, "@udf\ndef same(text: Batch[str]) -> Batch[str]:\n    return text\n")
    sql = (
        "select count(*) as n from (select repeat(md5(range::varchar), 3) as t, "
        "same(t) as s from range(200000)) where s = t"
    )
    assert project.show(sql) == [{"n": 200_000}]


@pytest.mark.parametrize(
    "function",
    [
        "def fragile(text: str) -> int:\n    return 1 // len(text.strip('!'))",
        (
            "def fragile(text: Batch[str]) -> Batch[int]:\n"
            "    return [1 // len(one.strip('!')) for one in text.to_pylist()]"
        ),
    ],
)
def test_a_udf_that_raises_is_named_with_its_line_and_the_document(project, function):
    sql = TABLE + "select fragile(upper(text)) as n from {{ ref('docs') }}"
    with_udfs(project, f"@udf\n{function}\n").write(
        SOURCE | {"data/a.jsonl": documents(*"a" * 3000, "!!", "b"), "models/m.sql": sql}
    )
    output = project.run("build", expect=1).output
    assert "udfs/mine.py:6: the UDF `fragile` raised ZeroDivisionError" in output
    assert "id '3000', file 'a.jsonl', record 3001" in output
    assert project.having("error") == {"m"}
    assert "Traceback" in project.run("build", "--debug", expect=1).output


@pytest.mark.parametrize(
    ("code", "said"),
    [
        ("@udf\ndef f(text) -> int:\n    return 1", "`text` has no type annotation"),
        ("@udf\ndef f(text: str) -> set:\n    return 1", "`set` has no SQL type"),
        ("@udf\ndef f(text: str) -> int:\n    return 0.5", "the UDF `f` raised"),
        ("@udf\ndef f(text: str) -> int:\n    return 'many'", "the UDF `f` raised"),
        ("@udf\ndef f(text: Batch[str]) -> Batch[int]:\n    return [1, 2]", "returned 2 values for 1 rows"),
        (
            "import not_installed\n@udf\ndef f(text: str) -> int:\n    return 1",
            "install the package that provides `not_installed`",
        ),
    ],
)
def test_a_faulty_udf_is_explained(project, code, said):
    output = (
        with_udfs(project, code)
        .write({"models/m.sql": TABLE + "select f('a') as n"})
        .run("build", expect=1)
        .output
    )
    assert said in output
    assert "udfs/mine.py:" in output


def test_full_refresh_recomputes_a_model(project):
    with_udfs(
        project,
        "import uuid\n@udf(deterministic=False)\ndef fresh(text: str) -> str:\n    return uuid.uuid4().hex\n",
    )
    project.write(
        SOURCE
        | {
            "data/a.jsonl": documents("a"),
            "models/m.sql": TABLE + "select fresh(text) from {{ ref('docs') }}",
        }
    ).run("build")
    first = project.query("from m")
    assert project.rebuilt_by() == set()
    assert project.rebuilt_by("--full-refresh", "-s", "m") == {"m"}
    assert project.query("from m") != first


def test_the_alias_of_a_call_works_like_any_other(project):
    code = """
        class Pair(TypedDict):
            a: int

        @udf
        def doubled(n: int) -> int:
            with open("calls", "a") as calls:
                calls.write(f"{n}\\n")
            return 2 * n

        @udf
        def pair(n: int) -> Pair:
            return {"a": n}

        @udf(deterministic=False)
        def drawn(n: int) -> int:
            return n
    """
    numbers = "{{ ref('numbers') }}"
    models = {
        "chained": f"with a as (from {numbers}) select doubled(n) + 1 as d, d * 10 as e from a where e > 30",
        "field": f"select pair(n) as p, p.a from {numbers} where p.a > 1",
        "shadowed": f"select pair(-n).a as n from {numbers} where n > 1",
    }
    project.write({f"models/{name}.sql": TABLE + sql for name, sql in models.items()})
    with_udfs(project, code).write({"seeds/numbers.csv": "n\n1\n2\n"}).run("build")
    assert project.query("from chained, field, shadowed") == [(5, 50, {"a": 2}, 2, -2)]
    assert sorted((project.root / "calls").read_text().split()) == ["1", "2"]

    for sql, said in {
        "select drawn(n) as d from numbers where d > 1": "give the call its name in a CTE",
        "select doubled(n) as d from numbers where d > 1 and nn > 1": "did you mean `n`?",
    }.items():
        assert said in project.run("show", "--inline", sql, expect=1).output
