"""`etl profile`: its figures, and that what it suggests can be pasted."""

import re
import statistics

import pytest
import yaml

from projects import SOURCE, Project, documents

SIGNALS = r"""
    {{ config(materialized='table') }}
    select
        'd' || n as doc_id,
        n as record,
        case when n = 999 then 100000 else n end as words,
        case when n % 10 > 0 then n * n / 7 end as "order",
        case n when 1 then 'nan'::double when 2 then 'inf' when 3 then '-inf' when 4 then 1e300
            else n / 1000 end as ratio,
        (n / 10)::float as single,
        (n / 100 - 5)::decimal(9, 2) as price,
        n * 1e-30 as tiny,
        1700000000 + n as seconds,
        hash(n) as "no",
        -n as {{ '"a ""b"" \x7b\x7b 7*7 \x7d\x7d \x7b# \x1b[31m\n-- é"' }},
        7 as seven,
        null::double as nothing,
        'nan'::double as never,
        n % 4 = 0 as is_long,
        ['en', 'en', 'no', {{ "'\x7b\x7b x \x7d\x7d'" }}, 'var(1)',
            chr(27) || '[2J', '中文😀', '1'][n % 8 + 1] as language,
        'ann' || n % 2 || '@mailroom.zz' as contact,
        repeat('x', n) as text,
        range(n % 3) as items,
        {'a': n} as nested,
        timestamptz '2024-01-01 00:00:00+00' + to_days(n::int) as seen
    from range(1000) as numbers(n)
"""


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    made = Project(tmp_path_factory.mktemp("profile"))
    empty = "{{ config(allow_empty=true) }} select 1 as n where false"
    passing = "{{ config(materialized='ephemeral') }} select 5 as n"
    files = {"models/signals.sql": SIGNALS, "models/empty.sql": empty, "models/passing.sql": passing}
    made.write({"project.yml": "name: demo", "data/a.jsonl": documents("a", "b c"), **SOURCE, **files})
    made.run("build")
    return made


@pytest.fixture(scope="module")
def printed(built):
    return built.run("profile", "signals").stdout


def line_of(text, name):
    return next(" ".join(line.split()) for line in text.splitlines() if line.startswith(name + " "))


def section(text, start):
    return next(block for block in text.split("\n\n") if block.startswith(start))


def test_each_kind_of_column_gets_one_line(printed):
    words = [*range(999), 100000]
    figures = f"0 9 499 989 100,000 {statistics.mean(words):.0f} {statistics.stdev(words):,.0f}"
    # The outlier does not push the others into one bin.
    assert re.fullmatch(f"words [▇█]{{16}} {figures}", line_of(printed, "words"))
    assert line_of(printed, "order").endswith("10.0% null")
    assert line_of(printed, "ratio").endswith("0.999 0.501 0.288 4 NaN or inf")
    assert line_of(printed, "never").endswith("- 1,000 NaN or inf")
    assert line_of(printed, "is_long") == "is_long boolean false 75.0%, true 25.0%"
    assert line_of(printed, "language").startswith(r"language text 7 en 25.0%, \x1b[2J 12.5%")
    assert line_of(printed, "text") == "text text 1,000 0 to 999 characters, median 499"
    assert line_of(printed, "items") == "items list 0 to 2 items, median 1"
    assert "2024-01-01 00:00:00+00 to 2026-09-26" in line_of(printed, "seen")
    assert "The same in every row: seven=7, nothing=null" in printed
    assert "<EMAIL>" in printed and "@mailroom.zz" not in printed and "\x1b" not in printed


def test_thresholds_stand_at_three_sigma_and_at_the_quantiles(printed):
    words = [*range(999), 100000]
    (limit,) = re.findall(r"words <= (\d+) +-- drops 1 ", section(printed, "-- Within 3 sigma"))
    assert 0 <= int(limit) - (statistics.mean(words) + 3 * statistics.stdev(words)) < 100
    quantiles = section(printed, "-- Between the 1% and 99%")
    assert re.search(r"words between 9 and 989 +-- drops 19 \(1.9%\)", quantiles)
    assert "seconds between 1700000009 and 1700000989" in quantiles
    assert '("order" is null or "order" between' in quantiles
    assert "record" not in quantiles and "seven" not in quantiles


def test_the_suggestions_build_and_pass_when_pasted(built, printed):
    suggested = section(printed, "# Expectations")
    filters = {"by_sigma": section(printed, "-- Within"), "by_quantile": section(printed, "-- Between")}
    models = {f"models/{name}.sql": "from {{ ref('signals') }}\n" + where for name, where in filters.items()}
    built.write({"models/suggested.yml": suggested, **models}).run("build")

    for name, where in filters.items():
        (kept,) = built.column(f"select count(*) from {name}")
        assert f"keeps {kept} of 1,000 rows" in where and 900 < kept < 1000
    (entry,) = yaml.safe_load(suggested)["models"]
    passed = built.having("pass", "test")
    assert len(passed) == len(entry["expectations"])
    assert passed >= {
        "expect_column_values_to_be_unique_signals_doc_id",
        "expect_column_values_to_be_in_set_signals_language",
        "expect_column_value_lengths_to_be_between_signals_text",
        "expect_column_values_to_be_between_signals_tiny",
    }
    assert "expect_column_values_to_be_in_set_signals_contact" not in passed

    again = built.run("profile", "signals", "language", "words", "--only", "expectations").stdout
    left = [{"expect_column_values_to_not_be_null": {"column": "words"}}]
    assert yaml.safe_load(again)["models"][0]["expectations"] == left
    built.edit("models/signals.sql", "else n end as words", "else 2 * n end as words")
    assert "to_be_between_signals_words" in built.run("build", expect=1).output.partition("Failure")[2]
    assert "has not passed its gate" in built.run("profile", "signals", "seven").stderr


def test_a_few_columns_get_whole_histograms(built):
    text = built.run("profile", "signals", "RECORD", "it*", "--sigma", 1, "--quantile", 0.25).stdout
    bins = [line.split() for line in section(text, "record\n").splitlines()[1:]]
    assert [int(end) - int(start) + 1 for start, _, end, *_ in bins] == [int(one[3]) for one in bins]
    assert (bins[0][0], bins[-1][2]) == ("0", "999")
    assert [line.split()[:2] for line in section(text, "items, by").splitlines()[1:]] == [
        ["0", "334"],
        ["1", "333"],
        ["2", "333"],
    ]
    assert "record between 211 and 788" in text and "record between 249 and 749" in text
    assert "words" not in text


def test_sources_and_models_with_one_row_or_none(built):
    source = built.run("profile", "raw.corpus", "id", "--only", "expectations").stdout
    assert {"expect_column_values_to_be_unique": {"column": "id"}} in yaml.safe_load(source)["expectations"]
    assert "The same in every row: n=5" in built.run("profile", "passing").stdout
    assert "empty has no rows" in built.run("profile", "empty").stderr


def test_mistakes_are_named(built):
    assert "did you mean `signals`" in built.run("profile", "signal", expect=2).output
    assert "did you mean `words`" in built.run("profile", "signals", "word", expect=2).output
    assert "etl build --select signals" in built.run("profile", "signals", "--sample", 5, expect=2).output
