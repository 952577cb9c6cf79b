"""Each way to store a model gives the rows that its SQL gives."""

import duckdb
import pytest
from sqlglot import exp

from etl.compiler.parser import parse_query
from etl.compiler.stream_plans import is_aggregate
from projects import SOURCE, documents, jsonl

# Some can run part by part, and the others only look as if they could.
QUERIES = [
    "select id, upper(text) as t from docs where record % 2 = 0",
    "select id, unnest(string_split(text, ' ')) as word from docs",
    "select id, w from docs, unnest(string_split(text, ' ')) as t(w)",
    "select count(*) as n, sum(record) as total from docs",
    "select product(record) as p, entropy(text) as e from docs",
    "select n from (select list(id order by id) as n from docs) where n is not null",
    "select distinct text from docs",
    "select id from docs order by id desc limit 3",
    "select id, rank() over (order by id) as r from docs",
    "select id from docs qualify row_number() over (partition by text order by id) = 1",
    "select id from docs where record > (select avg(record) from docs)",
    "select id, (select count(*) from docs as d where d.text = docs.text) as copies from docs",
    "select id, tag from docs left join labels using (record)",
    "select id, tag from docs right join labels using (record)",
    "select id, tag from docs full join labels using (record)",
    "select id from docs anti join labels using (record)",
    "select tag from labels semi join docs using (record)",
    "select tag, id from labels left join docs using (record)",
    "select a.id, b.id as other from docs as a join docs as b using (text)",
    "select text from docs union select tag from labels",
    "select text from docs union all select tag from labels union all select 'constant'",
    "select text, 1 as n from docs union all by name select 2.5 as n, tag as text from labels",
    "select text from docs except select text from docs where record = 1",
    "with d as (select * from docs) select id from d where text in (select text from d where record = 1)",
    "with d as (select text, count(*) as n from docs group by all) select * from d where n > 1",
    (
        "with recursive r as (select record as n from docs union select n + 1 from r where n < 9) "
        "select * from r"
    ),
    "select * from (select * from docs limit 2)",
    (
        "select interval (record) day as i, 2::hugeint ** 3 as f, record::hugeint as h, {'a': "
        "[record]} as s, '{}'::json as j, map {id: 1} as m, null as nothing from docs"
    ),
    "pivot (select file, text from docs) on file in ('0.jsonl', '1.jsonl') using count(*)",
]
SORTS = ["text desc, id", "2, 1 desc", "missing nulls first, id", "missing desc, id", "length(text), id"]


def test_stored_results_equal_the_plain_query(project):
    rows = [{"id": f"{number:02}", "text": f"t{number % 5} x"} for number in range(12)]
    project.write(SOURCE | {f"data/{at}.jsonl": jsonl(rows[at::3]) for at in range(3)})
    project.write(
        {
            "seeds/labels.csv": "record,tag\n1,one\n9,nine\n",
            "project.yml": "name: demo\nmodels: {stored: {+materialized: external}}",
        }
    )
    queries = QUERIES + [
        f"select id, text, nullif(record, 2) as missing from docs order by {keys}" for keys in SORTS
    ]
    for at, sql in enumerate(queries):
        for name in ("docs", "labels"):
            for word in ("from", "join"):
                sql = sql.replace(f"{word} {name}", f"{word} {{{{ ref('{name}') }}}}")
        project.write({f"models/stored/q{at}.sql": sql})
    project.run("build")
    for at, sql in enumerate(queries):
        arrange = list if sql not in QUERIES else lambda found: sorted(found, key=repr)
        assert arrange(project.query(f"from q{at}")) == arrange(project.query(sql)), sql


def test_rows_that_differ_only_in_text_and_types_stored_as_text_keep_their_order(project):
    external = "{{ config(materialized='external') }} "
    texts = "select distinct 'web' as source, md5(range::varchar) as text from range(400000)"
    days = "select to_days(unnest([10, 100, 2, 9])) as span order by span"
    project.write({"models/texts.sql": external + texts, "models/spans.sql": external + days})
    orders = []
    for threads in (1, 4):
        project.run("build", "--full-refresh", "--threads", threads)
        orders.append(project.query("from texts"))
    assert orders[0] == orders[1]
    assert [span.days for span in project.column("from spans")] == [2, 9, 10, 100]


def test_every_aggregate_of_duckdb_is_known():
    listed = duckdb.execute(
        """select function_name, min(len(parameters)) from duckdb_functions()
        where function_type = 'aggregate'
           or function_type = 'macro' and regexp_matches(
               macro_definition, '\\b(sum|avg|string_agg|geomean|weighted_avg)\\(')
              and not contains(macro_definition, 'SELECT')
        group by all"""
    ).fetchall()
    assert len(listed) > 80
    calls = {name: parse_query(f"select {name}({', '.join('x' * count)})", ()) for name, count in listed}
    assert [name for name, call in calls.items() if not any(map(is_aggregate, call.find_all(exp.Func)))] == []


@pytest.mark.slow
def test_long_texts_are_sorted_and_cut_into_bounded_parts(project):
    texts = [f"{number * 37 % 300:03} " * 125_000 for number in range(300)]
    sql = (
        "{{ config(materialized='external', export='jsonl') }} select id::int % 7 as k, "
        "text from {{ ref('docs') }} order by k, text"
    )
    project.write(SOURCE | {"data/a.jsonl": documents(*texts), "models/sorted.sql": sql})
    project.run("build", "--memory-limit", "512MB")
    assert [(row["k"], row["text"]) for row in project.exported("sorted")] == sorted(
        (at % 7, text) for at, text in enumerate(texts)
    )
    assert max(path.stat().st_size for path in (project.target / "export/sorted").iterdir()) < 18 << 20


@pytest.mark.parametrize(
    "sampling", ["where {{ seeded_hash('id') }} < '1a' group by id", "using sample 10% (bernoulli, 42)"]
)
def test_a_seeded_sample_is_the_same_on_any_threads(project, sampling):
    sql = "{{ config(materialized='external', export='jsonl') }} select id from {{ ref('docs') }} " + sampling
    project.write(
        {
            f"data/{at}.jsonl": jsonl({"id": f"{at}-{n}", "text": "x"} for n in range(15_000))
            for at in range(10)
        }
    )
    project.write(SOURCE | {"models/some.sql": sql})
    exports = []
    for threads in (1, 8):
        project.run("clean", "--all")
        project.run("build", "--threads", threads)
        exports.append(project.exported("some"))
    assert exports[0] == exports[1]
    assert len(exports[0]) == pytest.approx(15_000, rel=0.05)


def test_the_warehouse_shows_each_materialization_as_dbt_duckdb_does(project):
    models = {
        f"models/{kind}_model.sql": (
            f"{{{{ config(materialized='{kind}') }}}} select * from {{{{ ref('base') }}}}"
        )
        for kind in ("view", "table", "external", "incremental")
    }
    project.write(
        models
        | {"models/base.sql": "{{ config(materialized='ephemeral') }} with base as (select 1 as n) from base"}
    ).run("build")
    assert dict(
        project.query(
            "select table_name, table_type from information_schema.tables where table_schema = 'main'"
        )
    ) == {
        "view_model": "VIEW",
        "table_model": "BASE TABLE",
        "external_model": "VIEW",
        "incremental_model": "BASE TABLE",
    }
    assert project.query("from view_model union all from external_model") == [(1,), (1,)]


def test_an_ephemeral_model_may_call_a_udf_unless_a_view_reads_it(project):
    project.write(
        {
            "models/inner.sql": (
                "{{ config(materialized='ephemeral') }} select normalize_whitespace('a   b') as text"
            ),
            "models/outer.sql": "{{ config(materialized='table') }} select * from {{ ref('inner') }}",
        }
    ).run("build")
    assert project.query('from "outer"') == [("a b",)]
    project.edit("models/outer.sql", "'table'", "'view'")
    assert "a view cannot call the Python UDF `normalize_whitespace`" in project.run("build", expect=1).output


def test_incremental_appends_until_a_full_refresh(project):
    sql = """
        {{ config(materialized='incremental') }}
        select day, '{{ var('run') }}' as run from {{ ref('days') }}
        {% if is_incremental() %} where day > (select max(day) from {{ this }}) {% endif %}
    """
    project.write({"models/log.sql": sql, "seeds/days.csv": "day\n1\n"}).run("build", run="a")
    assert project.rebuilt_by(run="a") == set()
    project.write({"seeds/days.csv": "day\n1\n2\n"}).run("build", run="b")
    assert project.query("from log") == [(1, "a"), (2, "b")]
    project.run("build", "--full-refresh", run="b")
    assert project.query("from log") == [(1, "b"), (2, "b")]


def test_incremental_replaces_by_key_and_follows_on_schema_change(project):
    sql = (
        "{{ config(materialized='incremental', unique_key='id', on_schema_change=var('policy', "
        "'ignore')) }} from {{ ref('rows') }}"
    )
    project.write({"models/latest.sql": sql, "seeds/rows.csv": "id,v\n1,a\n2,a\n"}).run("build")
    project.write({"seeds/rows.csv": "id,v,w\n2,b,x\n3,b,x\n"})
    assert "columns differ from the stored ones: w" in project.run("build", expect=1, policy="fail").output
    project.run("build", policy="append_new_columns")
    assert project.query("from latest order by id") == [(1, "a", None), (2, "b", "x"), (3, "b", "x")]
    project.write({"seeds/rows.csv": "id,w\n4,y\n"}).run("build", policy="sync_all_columns")
    assert project.query("from latest order by id") == [(1, None), (2, "x"), (3, "x"), (4, "y")]


def test_a_fixpoint_repeats_until_nothing_changes_or_says_that_it_does_not(project):
    sql = """
        {{ config(materialized='fixpoint', max_rounds=10) }}
        {% if is_first_round() %} select {{ var('start') }} as n
        {% else %} select n // 2 as n from {{ this }} {% endif %}
    """
    project.write({"models/halved.sql": sql}).run("build", start=100)
    assert project.query("from halved") == [(0,)]
    assert "still changed after 10 rounds" in project.run("build", expect=1, start=10**6).output


def test_a_fitted_model_hands_its_artifact_to_a_udf(project):
    code = """
        from etl import Artifact, trainer, udf

        @trainer
        def fit_mean(rows, folder, scale):
            mean = scale * sum(rows["n"].to_pylist()) / len(rows)
            (folder / "mean").write_text(str(mean))
            return {"mean": mean}

        @udf
        def centred(n: float, model: Artifact) -> float:
            return n - float((model / "mean").read_text())
    """
    project.write(
        {
            "udfs/mean.py": code,
            "seeds/points.csv": "n\n1\n3\n",
            "models/fit.sql": (
                "{{ config(materialized='fitted', trainer='fit_mean', arguments={'scale': var('scale', "
                "1)}) }} from {{ ref('points') }}"
            ),
            "models/used.sql": (
                "{{ config(materialized='table') }} select centred(n, "
                "{{ ref('fit') }}) as n from {{ ref('points') }}"
            ),
        }
    ).run("build")
    assert (project.query("from fit"), project.column("from used")) == ([(2, 2.0)], [-1, 1])
    assert project.rebuilt_by(scale=2) == {"fit", "used"}
    assert project.column("from used") == [-3, -1]


def test_a_model_that_reads_a_file_follows_the_file(project):
    project.write(
        {
            "extra.csv": "n\n1\n",
            "models/m.sql": "{{ config(materialized='table') }} from read_csv('extra.csv')",
        }
    ).run("build")
    project.write({"extra.csv": "n\n2\n"}).run("build")
    assert project.query("from m") == [(2,)]


def test_a_view_is_exported_and_a_lost_export_comes_back(project):
    sql = "{{ config(export=['jsonl', 'parquet']) }} select id, text from {{ ref('docs') }}"
    project.write(SOURCE | {"data/a.jsonl": documents("a", "b"), "models/out.sql": sql}).run("build")
    (project.target / "export/out/part-00000.jsonl").unlink()
    assert project.rebuilt_by() == set()
    assert project.exported("out") == [{"id": "0", "text": "a"}, {"id": "1", "text": "b"}]
    assert project.query(f"from '{project.target}/export/out/*.parquet'") == [("0", "a"), ("1", "b")]


def test_a_join_keeps_the_order_of_the_rows_and_adds_nothing_to_them(project):
    table, numbers = "{{ config(materialized='table') }} ", "{{ ref('numbers') }}"
    evens = "semi join range(0, 10000, 2) as evens (n) using (n)"
    models = {
        "numbers": "select range as n from range(5000)",
        "joined": f"select * from {numbers} {evens}",
        "whole": f"select t.to_json() as j, q.* from {numbers} as t {evens}, lateral (select t.*) as q",
    }
    project.write({f"models/{name}.sql": table + sql for name, sql in models.items()}).run("build")
    assert project.query("from joined") == [(n,) for n in range(0, 5000, 2)]
    assert project.query("from whole order by n limit 1") == [('{"n":0}', 0)]


def test_a_stored_nan_fails_a_limit_that_all_the_numbers_pass(project):
    values = "from (values (0.5), ('nan'::double), (1)) as given(share)"
    models = {
        "models/shares.sql": "{{ config(materialized='external') }} " + values,
        "models/kept.sql": "{{ config(materialized='external') }} from {{ ref('shares') }} where share <= 2",
    }
    project.write(models).run("build")
    assert sorted(project.column("from kept")) == [0.5, 1]


def test_a_view_that_pivots_on_its_rows_fails_alone(project):
    pivot = "pivot {{ ref('s') }} on language %s using count(*)"
    models = {
        "open": pivot % "",
        "listed": pivot % "in ('en')",
        "stored": "{{ config(materialized='table') }}" + pivot % "",
    }
    project.write({f"models/{name}.sql": sql for name, sql in models.items()})
    output = project.write({"seeds/s.csv": "language\nen\nde\nen\n"}).run("build", expect=1).output
    assert "models/open.sql: a view cannot take the columns of a `pivot` from its rows" in output
    assert project.query("select listed.en, stored.de from listed, stored") == [(2, 1)]


def test_a_json_arrow_in_an_argument_is_no_lambda(project):
    columns = "json_type(meta -> 'a'), length(meta -> 'a' ->> 'b'), list_transform([1], x -> x + 1)"
    rows = """(select cast('{"a": {"b": "xy"} }' as json) as meta)"""
    project.write({"models/arrows.sql": f"select {columns} from {rows}"}).run("build")
    assert project.query("from arrows") == [("OBJECT", 2, [2])]


def test_a_struct_within_a_struct_is_reached_by_its_names(project):
    stored = "{{ config(materialized='external') }}"
    columns = "s.a.b, one.s.a.b as c, {{ ref('one') }}.s.a.b as d, {{ ref('one') }}.n"
    project.write(
        {
            "models/one.sql": stored + " select {'a': {'b': 2} } as s, 3 as n",
            "models/two.sql": f"{stored} select {columns} from {{{{ ref('one') }}}}",
        }
    ).run("build")
    assert project.query("from two") == [(2, 2, 2, 3)]
