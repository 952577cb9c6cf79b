"""A large lookup is dealt out to the parts that need its rows, and the result stays the same."""

import duckdb
import pytest

from projects import SOURCE, documents

DOCS, MARKS = "{{ ref('docs') }}", "{{ ref('marks') }}"
# Whether the lookup can be dealt out.
QUERIES = {
    f"from {DOCS} anti join {MARKS} using (id)": True,
    f"select d.id, n, day from {DOCS} d left join {MARKS} m on m.id = d.id and n % 2 = 0": True,
    f"select id, n from (select text as id from {DOCS}) join {MARKS} using (id)": True,
    f"""with sums as (select id, sum(n) total from {MARKS} group by id), best as (from sums where total > 9)
        select id, total from {DOCS} join best using (id)""": True,
    f"""with known as (from {MARKS})
        select id, n from {DOCS} left join (from known tablesample 0% (bernoulli)) using (id)""": True,
    f"""select id, n
        from (select id, text from {DOCS} union all by name select id as text, text as id from {DOCS})
        join {MARKS} using (id)""": True,
    f"select id, n from {DOCS} join (select *, n + 2 as record from {MARKS}) using (record, id)": True,
    f"select d.id, n from {DOCS} d join {MARKS} m on m.id = d.id and n > d.record": False,
    f"select id, n from (select * replace (id || '0' as id) from {DOCS}) join {MARKS} using (id)": False,
    f"from (select * exclude (id) rename (text as id) from {DOCS}) join {MARKS} using (id)": False,
    f"select id, n from (select text, id from {DOCS}) as swapped(id, text) join {MARKS} using (id)": False,
    f"select d.id, n from {DOCS} d, (select '99' as id) join {MARKS} using (id)": False,
    f"select d.id, n from {DOCS} d join (select id collate nocase id, n from {MARKS}) using (id)": False,
    f"select id, pause from {DOCS} join (select id, to_days(n::int) pause from {MARKS}) using (id)": False,
    f"select d.id, n from {DOCS} d join {MARKS} m on m.id = d.record": False,
    f"select d.id, n from {DOCS} d join {MARKS} m on m.id = d.id or n = 5": False,
    f"select d.id, n from {DOCS} d join (from {MARKS} where n > d.record * 5000) m on m.id = d.id": False,
}
# Says which files the build's scratch folder holds while a part is being made.
SPY = """
    from pathlib import Path
    from etl import udf

    @udf
    def is_sliced(id: str) -> bool:
        return any(Path("target").rglob("* slice 0"))
"""


@pytest.mark.slow
def test_each_part_meets_all_the_rows_that_it_joins(project):
    # Each branch of the union is a part, and the last matches nothing.
    docs = """
        {{ config(materialized='external') }}
        {% for condition in ('record < 8', 'record > 4', "id = '0'") %}
        from {{ source('raw', 'corpus') }} where {{ condition }} {{ 'union all' if not loop.last }}
        {% endfor %}
    """
    files = {"data/a.jsonl": documents(*map(str, range(2, 14))), "models/docs.sql": docs}
    marks = """
        {{ config(materialized='external') }}
        select cast(range % 30000 + 1 as varchar) as id, range as n, date '2020-01-01' + n::int as day
        from range(60000)
    """
    stored = "{{ config(materialized='table') }}"
    models = {
        f"models/joined_{at}.sql": f"{stored} select *, is_sliced(id) from ({sql})"
        for at, sql in enumerate(QUERIES)
    }
    project.write(SOURCE | files | models | {"models/marks.sql": marks, "udfs/spy.py": SPY}).run("build")
    with duckdb.connect(project.target / "warehouse.duckdb", read_only=True) as warehouse:
        for at, (sql, is_sliced) in enumerate(QUERIES.items()):
            expected = warehouse.execute(sql.replace(DOCS, "docs").replace(MARKS, "marks")).fetchall()
            rows = warehouse.execute(f"from joined_{at}").fetchall()
            assert rows, sql
            assert sorted(map(repr, rows)) == sorted(repr((*row, is_sliced)) for row in expected), sql


def test_filtering_by_a_longer_table_keeps_the_order_in_parts_and_in_exports(project):
    stored = "{{ config(materialized='external') }}"
    kept = f"select n from {DOCS} semi join {MARKS} using (n) anti join {{{{ ref('odd') }}}} using (n)"
    project.write(
        {
            "models/docs.sql": f"{stored} select range as n from range(9000)",
            "models/marks.sql": f"{stored} select 40000 - range as n from range(40000)",
            "models/odd.sql": f"{stored} select 80001 - 2 * range as n from range(40001)",
            "models/kept.sql": f"{stored} {kept}",
            "models/shown.sql": f"{{{{ config(export='jsonl') }}}} {kept}",
        }
    ).run("build")
    assert (
        project.column("from kept") == [row["n"] for row in project.exported("shown")] == [*range(2, 9000, 2)]
    )
