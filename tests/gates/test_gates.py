"""Write, gate, publish."""

import subprocess
import sys

import pytest

NUMBERS = "{{ config(materialized='external') }} select range as n from range({{ var('rows', 10) }})"


def gate(model, *expectations, key="expectations"):
    return {f"models/{model}.yml": f"models: [{{name: {model}, {key}: [{', '.join(expectations)}]}}]"}


@pytest.fixture
def numbers(project):
    return project.write(
        {"models/numbers.sql": NUMBERS, "models/child.sql": "select * from {{ ref('numbers') }}"}
    )


def test_a_failed_gate_shows_rows_skips_children_and_keeps_the_last_good_data(numbers):
    numbers.edit("models/numbers.sql", "'external'", "'external', export='jsonl'")
    numbers.write(gate("numbers", "expect_column_values_to_be_between: {column: n, max_value: 40}")).run(
        "build"
    )
    output = numbers.run("build", expect=1, rows=43).output
    assert "2 of 43 rows unexpected" in output
    assert "| 41 |" in output
    assert (numbers.having("fail"), numbers.having("skipped")) == ({"numbers"}, {"child"})
    assert numbers.query("select (select count(*) from numbers), count(*) from child") == [(10, 10)]
    assert len(numbers.exported("numbers")) == 10
    numbers.run("run", expect=1, rows=43)


def test_a_view_never_shows_rows_that_its_gate_has_not_seen(numbers):
    numbers.write(gate("child", "expect_table_row_count_to_be_between: {max_value: 10}")).run("build")
    for rows in (20, 30, 40):
        numbers.run("build", expect=1, rows=rows)
    assert numbers.query("select (select count(*) from numbers), count(*) from child") == [(40, 10)]


def test_a_raised_minimum_reruns_the_gate_on_the_stored_data(numbers):
    numbers.write(gate("numbers", "expect_table_row_count_to_be_between: {min_value: 5}")).run("build")
    numbers.edit("models/numbers.yml", "5", "50")
    for _ in range(2):
        output = numbers.run("build", expect=1).output
        assert "the row count is 10, needs >= 50" in output
        assert "START" not in output


def test_mostly_and_warnings(numbers):
    bound = "expect_column_values_to_be_between: {{column: n, max_value: 7, name: {}, {}}}"
    numbers.write(
        gate(
            "numbers",
            bound.format("loose", "mostly: 0.8"),
            bound.format("soft", "mostly: 0.81, severity: warn"),
        )
    )
    numbers.run("build")
    assert (numbers.having("pass", "test"), numbers.having("warn", "test")) == ({"loose"}, {"soft"})
    assert "WARN=1" in numbers.run("build").output
    numbers.run("build", "--warn-error", expect=1)


@pytest.mark.parametrize(
    ("check", "said"),
    [
        ("expect_column_values_to_not_be_null: {column: gone, severity: warn}", "has no column `gone`"),
        ("expect_column_values_to_be_increasing: {column: gone}", "has no column `gone`"),
        ("not_null: {column_name: gone}", "gone"),
        ("expect_column_values_to_be_between: {column: n, min_valeu: 1}", "did you mean `min_value`?"),
        ("expect_column_values_to_be_between: {column: n, min_value: 0, mostly: 7}", "mostly"),
        (
            "expect_column_values_to_match_strftime_format: {column: n, strftime_format: '%Y'}",
            "could not run",
        ),
    ],
)
def test_a_check_that_cannot_run_is_a_failure(numbers, check, said):
    assert said in numbers.write(gate("numbers", check)).run("build", expect=1).output
    assert numbers.having("fail") == {"numbers"}


def test_an_empty_model_fails_and_names_the_rule_that_took_most(numbers):
    sql = (
        "with few as (select *, "
        "n + 1 as m from {{ ref('numbers') }}) select * from few where n < 8 and m > 100"
    )
    output = numbers.write({"models/child.sql": sql}).run("build", expect=1).output
    assert output.index("10 did not meet: m > 100") < output.index("2 did not meet: n < 8")
    numbers.write(
        {
            "models/child.sql": (
                "{{ config(materialized='external', allow_empty=true, export=['jsonl', 'parquet']) }}"
            )
            + sql
        }
    )
    numbers.run("build")
    assert numbers.query("select column_name, column_type from (describe child)") == [
        ("n", "BIGINT"),
        ("m", "BIGINT"),
    ]
    assert numbers.query("from child") == numbers.exported("child") == []
    assert (numbers.target / "export/child/_manifest.json").exists()


def test_require_gates_refuses_a_model_without_one(numbers):
    numbers.write(
        {"project.yml": "name: demo\nrequire_gates: true"}
        | gate("numbers", "expect_column_to_exist: {column: n}")
    )
    assert "`child` has no expectation or data test" in numbers.run("build", expect=2).output
    numbers.write({"tests/child_is_small.sql": "select * from {{ ref('child') }} where n > 99"}).run("build")


def test_dbts_tests(project):
    project.write(
        {
            "seeds/known.csv": "code\na\nb\n",
            "models/items.sql": (
                "select * from (values (1, 'a'), (1, 'it''s'), (null, 'c'), (2, null)) as t(id, code)"
            ),
            "tests/generic/positive.sql": (
                "{% test above(model, column_name, n) %}from {{ model }} where {{ column_name }} "
                "<= {{ n }}{% endtest %}"
            ),
            "tests/singular.sql": "select * from {{ ref('items') }} where id = 2",
            "models/items.yml": """
                models:
                  - name: items
                    columns:
                      - name: id
                        data_tests:
                          - unique
                          - not_null
                          - not_null: {name: narrowed, config: {where: "code <> 'c'"}}
                          - above: {name: tolerated, n: 1, config: {error_if: "> 2"}}
                      - name: code
                        tests:
                          - accepted_values: {arguments: {values: [a, "it's"]}}
                          - relationships: {to: ref('known'), field: code}
            """,
        }
    ).run("build", expect=1)
    assert {
        name: (one["status"], one["failures"])
        for name, one in project.results().items()
        if one["unique_id"].startswith("test")
    } == {
        "unique_items_id": ("fail", 1),
        "not_null_items_id": ("fail", 1),
        "narrowed": ("pass", 0),
        "tolerated": ("warn", 2),
        "accepted_values_items_code": ("fail", 1),
        "relationships_items_code": ("fail", 2),
        "singular": ("fail", 1),
    }
    assert project.having("fail") == {"items"}
    project.run("run")
    project.run("test", "-s", "narrowed")
    assert list(project.results()) == ["narrowed"]
    project.run("test", expect=1)
    assert len(project.having("fail", "test")) == 5


def test_unit_tests_run_before_their_model(numbers):
    numbers.write(
        {
            "models/child.sql": (
                "select n * {{ var('factor', 2) }} as twice, 'x' as other from {{ ref('numbers') }}"
            ),
            "tests/fixtures/some.csv": "n\n4\n",
            "models/child.yml": """
                unit_tests:
                  - name: from_rows
                    model: child
                    given: [{input: ref('numbers'), rows: [{n: 1}, {n: 1}, {}]}]
                    expect: {rows: [{twice: 2}, {twice: null}, {twice: 2}]}
                  - name: from_files
                    model: child
                    overrides: {vars: {factor: 10}}
                    given: [{input: ref('numbers'), format: csv, fixture: some}]
                    expect: {format: sql, rows: select 40 as twice}
            """,
        }
    ).run("build")
    assert numbers.having("pass", "unit_test") == {"from_rows", "from_files"}
    assert "2 expected rows missing" in numbers.run("build", expect=1, factor=3).output
    assert numbers.having("skipped") == {"child"}
    assert numbers.column("select max(twice) from child") == [18]


def test_other_and_custom_expectations_run_in_gx_on_every_row(numbers):
    custom = """
        from great_expectations.expectations import ExpectColumnValuesToBeBetween

        class ExpectColumnValuesToBeSmall(ExpectColumnValuesToBeBetween):
            max_value: int = 20_000
    """
    checks = (
        "expect_column_values_to_be_increasing: {column: n, name: rises}",
        "expect_column_values_to_be_small: {column: n, name: small}",
    )
    numbers.write({"udfs/checks.py": custom} | gate("numbers", *checks)).run("build", expect=1, rows=40_000)
    results = numbers.results()
    assert (results["rises"]["status"], results["small"]["status"]) == ("pass", "fail")
    assert "on all rows" in results["rises"]["message"] and results["small"]["failures"] == 19_999


@pytest.mark.parametrize("opening", ["read_only=True)", "); db.execute('create table notes as select 1')"])
def test_a_build_succeeds_while_a_client_holds_the_warehouse(numbers, opening):
    numbers.run("build")
    client = (
        f"import duckdb, os; db = duckdb.connect('warehouse.duckdb', {opening}; print(flush=True); input(); "
    )
    client += "print(db.execute('select count(*) from child').fetchone()[0], flush=True); os._exit(0)"
    with subprocess.Popen(
        [sys.executable, "-c", client],
        cwd=numbers.target,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as process:
        process.stdout.readline()
        numbers.run("build", rows=20)
        assert numbers.column("select count(*) from child") == [20]
        assert process.communicate("\n")[0] == "10\n"
    assert numbers.column("show tables") == ["child", "numbers"]


def test_show_publishes_no_parent_that_fails_a_data_test(numbers):
    numbers.write(gate("numbers", "accepted_values: {column_name: n, values: [1]}", key="data_tests"))
    numbers.run("show", "-s", "child", expect=1)
    assert numbers.column("show tables") == []


def test_the_yaml_wins_over_a_generic_tests_own_severity(numbers):
    macro = "{% test never(model) %}{{ config(severity='warn') }} from {{ model }}{% endtest %}"
    numbers.write({"macros/never.sql": macro} | gate("numbers", "never", key="data_tests")).run("build")
    numbers.write(gate("numbers", "never: {config: {severity: error}}", key="data_tests")).run(
        "build", expect=1
    )


def test_a_model_that_cannot_be_exported_is_not_published(numbers):
    numbers.edit("models/numbers.sql", "'external'", "'external', export='megatron'")
    assert "need a column `tokens`" in numbers.run("build", expect=1).output
    assert numbers.column("show tables") == []


@pytest.mark.slow
def test_one_bad_row_among_many_fails_an_expectation_that_only_gx_can_judge(project):
    """Python's `\\b` knows every alphabet, and DuckDB's does not. The rows fill several batches."""
    text = "repeat('word ', 80) || case when range = {{ var('bad') }} then 'forbidden' else '' end"
    checks = (
        r"expect_column_values_to_not_match_regex: {column: text, regex: '\bforbidden\b', name: words}",
        "expect_column_values_to_be_increasing: {column: n, strictly: true, name: rises}",
    )
    model = f"select {text} as text, range - (range = {{{{ var('bad') }}}})::int as n from range(200000)"
    project.write({"models/m.sql": "{{ config(materialized='external') }}" + model} | gate("m", *checks))
    project.run("build", bad=-1)
    assert project.run("build", bad=123_457, expect=1).output.count("1 of 200,000 rows unexpected") >= 2
    assert [project.results()[name]["failures"] for name in ("words", "rises")] == [1, 1]


def test_nan_has_one_verdict(project):
    checks = (
        "expect_column_values_to_not_be_null: {column: x, name: present, config: {severity: warn}}",
        "expect_column_values_to_be_between: {column: x, max_value: 3, name: between}",
        "expect_column_mean_to_be_between: {column: x, min_value: 2, max_value: 2, name: mean}",
    )
    project.write({"models/m.sql": "select unnest([1, 'nan'::double, 3]) as x"} | gate("m", *checks))
    project.write({"profiles/dev.yml": "test_with_great_expectations: true"})
    for command in ("build", "test"):
        project.run(command)
        statuses = [project.results()[name]["status"] for name in ("present", "between", "mean")]
        assert statuses == ["warn", "pass", "pass"], command
    assert "Great Expectations" in project.results()["mean"]["message"]
