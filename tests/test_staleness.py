"""Changes that do not show in a node's own SQL are noticed too."""

import pytest

TABLE = "{{ config(materialized='table') }} "
NUMBERS = {"models/a.sql": TABLE + "select range as n from range(5)"}


def test_a_file_that_an_inlined_parent_reads(project):
    blocked = "from read_csv('blocked.csv')"
    project.write(
        NUMBERS
        | {
            "blocked.csv": "n\n1\n",
            "models/blocked.sql": "{{ config(materialized='ephemeral') }}" + blocked,
            "models/m.sql": TABLE + "from {{ ref('a') }} anti join {{ ref('blocked') }} using (n)",
        }
    ).run("build")
    project.write({"blocked.csv": "n\n1\n2\n3\n"}).run("build")
    assert project.column("from m") == [0, 4]
    assert (
        "a view cannot read" in project.write({"models/blocked.sql": blocked}).run("build", expect=1).output
    )


CHECKS = {
    "custom expectation": {
        "models/a.yml": "models: [{name: a, expectations: [expect_column_values_to_be_small: {column: n}]}]",
        "udfs/edited.py": """
            from great_expectations.expectations import ExpectColumnValuesToBeBetween
            class ExpectColumnValuesToBeSmall(ExpectColumnValuesToBeBetween):
                max_value: int = 4
        """,
    },
    "branch": {"tests/edited.sql": "from {{ ref('a') }} {% if execute %} where n > 4 {% endif %}"},
    "file": {
        "tests/t.sql": "from {{ ref('a') }}, read_csv('edited.csv') where n > top",
        "edited.csv": "top\n4\n",
    },
    "fixture": {
        "models/a.yml": "unit_tests: [{name: u, model: a, expect: {format: csv, fixture: edited}}]",
        "tests/fixtures/edited.csv": "n\n0\n1\n2\n3\n4\n",
    },
    "no parents": {"tests/edited.sql": "select 1 where 4 < 3"},
}


@pytest.mark.parametrize("files", CHECKS.values(), ids=CHECKS)
def test_a_changed_check_runs_again(project, files):
    project.write(NUMBERS | files).run("build")
    project.edit(next(name for name in files if "edited" in name), "4", "1")
    project.run("build", expect=1)


def test_a_helper_that_a_decorator_registers(project):
    code = """
        from etl import udf
        RULES = []

        @RULES.append
        def first(n):
            return n + 1

        @udf
        def ruled(n: int) -> int:
            return RULES[0](n)
    """
    project.write({"udfs/rules.py": code, "models/m.sql": TABLE + "select ruled(0)"}).run("build")
    project.edit("udfs/rules.py", "+ 1", "+ 100")
    project.run("build")
    assert project.column("from m") == [100]


def test_the_incremental_branch_and_lost_incremental_files(project):
    sql = """
        {{ config(materialized='incremental') }} from {{ ref('rows') }}
        {% if is_incremental() %} where n > (select max(n) from {{ this }}) + 10 {% endif %}
    """
    project.write({"models/m.sql": sql, "seeds/rows.csv": "n\n1\n"}).run("build")
    project.write({"seeds/rows.csv": "n\n2.6\n"}).run("build")
    project.edit("models/m.sql", " + 10", "")
    project.run("build")
    assert project.column("from m") == [1, 2.6]
    for part in (project.target / "store/m/parts").iterdir():
        part.unlink()
    assert "--full-refresh" in project.run("build", expect=1).output


def test_a_var_that_is_read_only_while_running_is_remembered(project):
    sql = "select {% if execute %}{{ var('k', 1) }}{% else %}0{% endif %} as k"
    project.write({"models/b.sql": sql, "models/c.sql": "from {{ ref('b') }}"}).run("build", k=5)
    assert "`k`" in project.run("build", "-s", "c", expect=2).output
