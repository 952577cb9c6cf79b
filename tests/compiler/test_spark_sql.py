"""One SQL for both engines: the files in fixtures/constructs give the same results, or are refused."""

import re

import pytest

from clusters import contents, on_target
from projects import REPOSITORY, Project

FOLDER = REPOSITORY / "tests" / "fixtures" / "constructs"
# A model for each expression would take minutes.
COLUMNS_PER_MODEL = 40
BASE = {
    "project.yml": "name: demo\nmodels: {+materialized: external}\n",
    "profiles/spark.yml": "type: spark\n",
    "models/t.sql": "{{ config(engine='duckdb') }}\n" + (FOLDER / "table.sql").read_text(),
}


def lines_of(name):
    return [line for line in (FOLDER / name).read_text().splitlines() if line and not line.startswith("--")]


def model(sql):
    """On the file's third line, with `t` as a relation."""
    sql = re.sub(r"\b(from|join|pivot) t\b", r"\1 {% endraw %}{{ ref('t') }}{% raw %}", sql)
    return "-- A comment\n\n{% raw %}" + sql + "\n{% endraw %}"


EXPRESSIONS, QUERIES, REFUSED = map(lines_of, ("expressions.sql", "queries.sql", "refused.sql"))


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """The project on DuckDB and on Spark, and what Spark's build said."""
    project = Project(tmp_path_factory.mktemp("constructs")).write(BASE)
    for start in range(0, len(EXPRESSIONS), COLUMNS_PER_MODEL):
        numbered = list(enumerate(EXPRESSIONS))[start : start + COLUMNS_PER_MODEL]
        columns = ",\n".join(f"{sql} as c{number}" for number, sql in numbered)
        project.write({f"models/e{start // COLUMNS_PER_MODEL}.sql": model(f"select {columns} from t")})
    project.write({f"models/q{number}.sql": model(sql) for number, sql in enumerate(QUERIES)})
    project.run("build")
    return project, on_target(project, "spark"), project.run("build", "--target", "spark").output


@pytest.mark.spark
def test_expressions_agree(built):
    duckdb, spark, said = built
    differing = {}
    for number, sql in enumerate(EXPRESSIONS):
        column = f"(select c{number} from e{number // COLUMNS_PER_MODEL})"
        if (wanted := contents(duckdb, column)) != (found := contents(spark, column)):
            differing[sql] = wanted, found
    assert differing == {}
    assert "Starting Spark" in said
    assert "not known to agree" not in said


@pytest.mark.spark
@pytest.mark.parametrize("number", range(len(QUERIES)), ids=lambda number: QUERIES[number][:60])
def test_queries_agree(built, number):
    (types, wanted), (spark_types, found) = (contents(project, f"q{number}") for project in built[:2])
    arranged = sorted if QUERIES[number].endswith("in any order") else list
    assert (spark_types, arranged(found)) == (types, arranged(wanted))


@pytest.mark.slow
def test_what_would_differ_is_refused_with_its_line_and_an_alternative(project):
    project.write(BASE | {f"models/r{number}.sql": model(sql) for number, sql in enumerate(REFUSED)})
    project.run("compile")
    said = project.run("compile", "--target", "spark", expect=2).output
    for number, line in enumerate(REFUSED):
        refusal = re.search(rf"models/r{number}\.sql:3: .* cannot run on Spark.*\n.*Fix: (.*)", said)
        assert refusal, (line, said)
        assert line.rpartition("-- ")[2] in refusal[1]
        assert "engine='duckdb'" in refusal[1]


def test_a_function_that_is_not_known_to_agree_draws_a_warning(project):
    models = {
        "models/a.sql": model("select id,\nlevenshtein(g, txt) as distance, random() as chance from t"),
        "models/b.sql": model("select corr(id, n) as together from t"),
    }
    said = project.write(BASE | models).run("compile", "--target", "spark").output
    assert "models/a.sql:4: `levenshtein` is not known to agree" in said
    assert "`random` gives other values" in said
    assert "models/b.sql:3: `corr` is not known to agree" in said
    assert "LEVENSHTEIN(" in (project.root / "target/spark/compiled/demo/models/a.spark.sql").read_text()
    assert "agree" not in project.run("compile").output
