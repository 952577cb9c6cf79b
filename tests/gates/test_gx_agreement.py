"""The SQL form of each common expectation gives Great Expectations' verdict and count."""

import json
from random import Random

import pytest

from etl.gates.catalog import EXPECTATIONS
from etl.gates.measures import MEASURES
from projects import Project

WORDS = ["a", "ab", "é", "é7", "٣", "x y", "x\xa0y", "ab\n", "it's", "ABC"]
PATTERNS = ["^a", "b$", r"\d", r"^\w+$", r"\s", r"(?i)abc", r"a(?=b)", r"\bb", r"[^\d\s]\Z", r"\u00e9\D?$"]


def cases():
    for mostly in (1, 0.75, 0.4):
        share = {"mostly": mostly}
        for name in ("not_be_null", "be_null", "be_unique"):
            yield f"expect_column_values_to_{name}", {"column": "n", **share}
        yield (
            "expect_column_values_to_be_between",
            {"column": "n", "min_value": 2, "max_value": 8, "strict_max": True, **share},
        )
        yield "expect_column_value_lengths_to_be_between", {"column": "word", "min_value": 2, **share}
        yield "expect_column_value_lengths_to_equal", {"column": "word", "value": 2, **share}
        for name in ("be_in_set", "not_be_in_set"):
            yield f"expect_column_values_to_{name}", {"column": "word", "value_set": WORDS[3:], **share}
        yield "expect_compound_columns_to_be_unique", {"column_list": ["n", "word"], **share}
        yield "expect_column_pair_values_to_be_equal", {"column_A": "n", "column_B": "m", **share}
        yield (
            "expect_column_pair_values_a_to_be_greater_than_b",
            {"column_A": "n", "column_B": "m", "or_equal": mostly < 1, **share},
        )
    for negation in ("", "not_"):
        for pattern in PATTERNS:
            yield (
                f"expect_column_values_to_{negation}match_regex",
                {"column": "word", "regex": pattern, "mostly": 0.5},
            )
        yield (
            f"expect_column_values_to_{negation}match_regex_list",
            {"column": "word", "regex_list": ["a", "y"]},
        )
    yield (
        "expect_column_values_to_match_regex_list",
        {"column": "word", "regex_list": ["a", "b"], "match_on": "all"},
    )
    middles = {
        "min": 1,
        "max": 9,
        "mean": 4.5,
        "median": 4.5,
        "sum": 0,
        "stdev": 2.9,
        "unique_value_count": 4,
    }
    for name, bound in (
        middles | {"proportion_of_unique_values": 0.5, "proportion_of_non_null_values": 0.5}
    ).items():
        for side in ("min_value", "max_value"):
            yield f"expect_column_{name}_to_be_between", {"column": "n", side: bound}
    yield "expect_table_row_count_to_be_between", {"min_value": 4, "strict_min": True}
    yield "expect_table_row_count_to_equal", {"value": 4}
    yield "expect_column_to_exist", {"column": "n"}
    yield "expect_column_to_exist", {"column": "gone"}


def rows(seed, count, null_share):
    random = Random(seed)

    def maybe(value):
        return "null" if random.random() < null_share else value

    words = ("'" + random.choice(WORDS).replace("'", "''") + "'" for _ in range(count))
    values = ", ".join(
        f"({maybe(random.randrange(10))}, {maybe(random.randrange(10))}, {maybe(word)})" for word in words
    )
    return (
        "select n::bigint as n, m::bigint as m, "
        f"word::varchar as word from (values {values}) as t(n, m, word)"
    )


TABLES = {
    "some_nulls": rows(0, 60, 0.2),
    "no_nulls": rows(1, 4, 0),
    "all_null": rows(2, 3, 1),
    "empty": rows(3, 1, 0) + " where false",
}


@pytest.fixture(scope="module")
def verdicts(tmp_path_factory):
    """Those of a build, and those of Great Expectations."""
    project = Project(tmp_path_factory.mktemp("verdicts"))
    project.write({"project.yml": "name: demo", "profiles/dev.yml": "test_with_great_expectations: true"})
    for table, sql in TABLES.items():
        checks = [
            {name: {**arguments, "severity": "warn", "name": f"{table}_{at}"}}
            for at, (name, arguments) in enumerate(cases())
        ]
        described = json.dumps({"models": [{"name": table, "expectations": checks}]})
        model = "{{ config(allow_empty=true) }}" + sql
        project.write({f"models/{table}.sql": model, f"models/{table}.yml": described})
    project.run("build")
    ours = project.results()
    project.run("test")
    return ours, project.results()


@pytest.mark.slow
@pytest.mark.parametrize("table", TABLES)
def test_same_verdicts_and_counts(verdicts, table):
    checks = list(cases())
    ours, theirs = ([found[f"{table}_{at}"] for at in range(len(checks))] for found in verdicts)
    assert sum("Great Expectations" not in (one["message"] or "") for one in ours) > 0.9 * len(checks)
    assert table == "empty" or any("unexpected" in one["message"] for one in ours), "no count is compared"
    differences = []
    for check, one, other in zip(checks, ours, theirs, strict=True):
        assert "judged by Great Expectations on all rows" in other["message"]
        same_count = (
            "unexpected" not in one["message"] or one["message"].split()[0] == other["message"].split()[0]
        )
        if one["status"] != other["status"] or not same_count:
            differences.append((check, one["message"], other["message"]))
    assert differences == []


def test_the_cases_cover_every_sql_form_that_gx_can_also_run():
    only_in_sql = {
        name for name in MEASURES if "like_pattern" in name or name == "unexpected_rows_expectation"
    }
    assert MEASURES.keys() - {name for name, _ in cases()} == only_in_sql


def test_the_forms_that_gx_cannot_run_on_a_data_frame(project):
    checks = {
        "expect_column_values_to_match_like_pattern": ({"column": "word", "like_pattern": "a%"}, 1),
        "expect_column_values_to_not_match_like_pattern": (
            {"column": "word", "like_pattern": "%!%", "escape": "!"},
            1,
        ),
        "expect_column_values_to_match_like_pattern_list": (
            {"column": "word", "like_pattern_list": ["a%", "%b"], "match_on": "all"},
            2,
        ),
        "expect_column_values_to_not_match_like_pattern_list": (
            {"column": "word", "like_pattern_list": ["a%", "c"]},
            3,
        ),
        "unexpected_rows_expectation": (
            {"unexpected_rows_query": "select * from {batch} where word is null"},
            1,
        ),
    }
    listed = [{name: {**arguments, "name": name}} for name, (arguments, _) in checks.items()]
    project.write(
        {
            "models/m.sql": "select unnest(['ab', 'a%', 'c', null]) as word",
            "models/m.yml": json.dumps({"models": [{"name": "m", "expectations": listed}]}),
        }
    ).run("build", expect=1)
    assert {name: project.results()[name]["failures"] for name in checks} == {
        name: count for name, (_, count) in checks.items()
    }


def test_the_catalog_is_gxs_own():
    from great_expectations.expectations.registry import list_registered_expectation_implementations

    assert set(list_registered_expectation_implementations()) == EXPECTATIONS
