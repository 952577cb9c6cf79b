"""The commands around a build, Jinja's names, and the console."""

import json
import os
import pty
import subprocess
import sys

from projects import SOURCE, documents, run_etl

HOSTILE = "</script><script>{{ 7*7 }} '; drop table docs; -- [bold]\x1b[2J\x1b]0;title\x07"


def test_jinja_names(project):
    macros = "{% macro factorial(n) %}{{ return(1 if n < 2 else n * factorial(n - 1)) }}{% endmacro %}"
    sql = """
        {% set found = run_query('select name from ' ~ ref('names') ~ ' order by 1') %}
        {{ log('names: ' ~ found.columns['name'].values() | join('+'), info=true) }}
        {% do exceptions.warn('careful') %}
        select {{ factorial(5) + 1 }} as n, '{{ this.name }} {{ target.name }} {{ target.type }}' as place,
            '{{ env_var('ETL_TEST') }} {{ env_var('ETL_TEST_UNSET', 'default') }}' as env,
            '{{ found[0].name if execute }}' as first
    """
    project.write({"macros/f.sql": macros, "seeds/names.csv": "name\nb\na\n", "models/m.sql": sql})
    output = project.run("build", env={"ETL_TEST": "set"}).output
    assert project.query("from m") == [(121, "m dev duckdb", "set default", "a")]
    assert output.count("names: a+b") == output.count("careful") == 1


def test_compile_writes_sql_and_runs_nothing(project):
    project.write({"models/a.sql": "select {{ 1 + 1 }} as n", "models/sub/b.sql": "from {{ ref('a') }}"}).run(
        "compile"
    )
    assert (project.target / "compiled/demo/models/sub/b.sql").read_text() == 'from "main"."a"\n'
    assert json.loads((project.target / "manifest.json").read_text())["parent_map"]["model.demo.b"] == [
        "model.demo.a"
    ]
    assert not (project.target / "warehouse.duckdb").exists()
    assert project.run("compile", "--inline", "select {{ 2 * 3 }}").stdout == "select 6\n"
    project.write({"models/a.sql": "select repair_unicode('x')"})
    assert "a view cannot call" in project.run("compile", expect=2).output


def test_show_builds_missing_parents_and_previews_an_edit_without_storing_it(project):
    project.write(
        {
            "models/a.sql": "select range as n from range(9)",
            "models/b.sql": "select n * 2 as n from {{ ref('a') }}",
        }
    )
    assert json.loads(project.run("show", "-s", "b", "--output", "json", "--limit", 2).stdout)["show"] == [
        {"n": 0},
        {"n": 2},
    ]
    project.run("build")
    project.edit("models/b.sql", "* 2", "* 100")
    assert "| 400 |" in project.run("show", "-s", "b").stdout
    assert project.show("select max(n) as n from b") == [{"n": 16}]
    assert "did you mean `n`?" in project.run("show", "--inline", "select nn from a", expect=1).output


def test_retry_repeats_what_failed_with_the_same_vars(project):
    project.write(
        {
            "models/good.sql": "select 1",
            "models/bad.sql": "{{ config(materialized='table') }} select error('oops'), {{ var('n') }} as n",
            "models/after.sql": "select n from {{ ref('bad') }}",
        }
    )
    project.run("build", expect=1, n=7)
    project.edit("models/bad.sql", "error('oops'), ", "")
    project.run("retry")
    assert set(project.results()) == {"bad", "after"}
    assert project.query("from after") == [(7,)]
    assert "Nothing to retry" in project.run("retry").output


def test_fail_fast_stops_at_the_first_failure(project):
    project.write({"models/a.sql": "select oops", "models/b.sql": "select 1"}).run(
        "--fail-fast", "build", expect=1
    )
    assert project.having("skipped") == {"b"}


def test_clean_spares_the_store_and_others_files(project):
    project.write(
        {"models/m.sql": "{{ config(export='jsonl') }} select 1 as n", "target/dev/notes.txt": "mine"}
    ).run("build")
    project.run("clean")
    assert not (project.target / "compiled").exists()
    assert project.exported("m") == [{"n": 1}]
    assert project.rebuilt_by() == set()
    project.run("clean", "--all")
    assert [path.name for path in project.target.iterdir() if not path.name.startswith(".")] == ["notes.txt"]


def test_init_overwrites_nothing_and_debug_checks_the_project(built_starter):
    assert "already holds" in run_etl("init", ".", cwd=built_starter.root, expect=2).output
    assert "All checks passed" in run_etl("debug", cwd=built_starter.root / "models").output


def test_all_output_goes_under_the_target_path(project, tmp_path):
    project.write({"models/m.sql": "select 1"})
    run_etl("build", "--project-dir", project.root, "--target-path", "out", cwd=tmp_path)
    assert {"warehouse.duckdb", "run_results.json", "manifest.json", "compiled", "store"} <= set(
        os.listdir(tmp_path / "out")
    )
    assert not (project.root / "target").exists()


def test_json_logs_and_the_funnel(project):
    project.write(
        SOURCE
        | {
            "data/a.jsonl": documents("a", "bb") + b"{\n",
            "models/long.sql": "from {{ ref('docs') }} where length(text) > 1",
        }
    )
    events = [json.loads(line) for line in project.run("--log-format", "json", "build").output.splitlines()]
    (funnel,) = (event["data"]["stages"] for event in events if event["info"]["name"] == "Funnel")
    assert funnel == [{"model": "docs", "in": 3, "out": 2}, {"model": "long", "in": 2, "out": 1}]
    assert project.run("build", "--quiet").output == ""


def test_users_text_stays_text(project):
    gate = {"expect_column_values_to_not_be_in_set": {"column": "text", "value_set": "{{ [var('text')] }}"}}
    project.write(
        SOURCE
        | {
            "data/a.jsonl": documents(HOSTILE),
            "models/m.sql": "from {{ ref('docs') }} where text = {{ sql_string(var('text', '')) }}",
        }
    )
    project.run("build", text=HOSTILE)
    assert project.show("select text from m") == [{"text": HOSTILE}]
    shown = project.run("show", "--inline", "select text from m").output
    failed = (
        project.write({"models/m.yml": json.dumps({"models": [{"name": "m", "expectations": [gate]}]})})
        .run("build", expect=1, text=HOSTILE)
        .output
    )
    for output in (shown, failed):
        assert "{{ 7*7 }} '; drop table docs; -- [bold]" in output
        assert "\x1b" not in output
    assert "\\x1b[2J" in shown


def test_a_terminal_gets_a_progress_bar(project):
    project.write(SOURCE | {"data/a.jsonl": documents("a", "b")})
    screen, terminal = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "120"}
    with subprocess.Popen(
        [sys.executable, "-m", "etl", "build"], cwd=project.root, stdout=terminal, env=environment
    ) as build:
        os.close(terminal)
        drawn = b""
        while b"Done." not in drawn:
            drawn += os.read(screen, 4096)
    os.close(screen)
    assert build.returncode == 0
    assert b"2 rows, " in drawn
    assert b"MB/s, 0:00 left" in drawn


def test_show_describes_a_model_and_turns_wide_rows_on_a_terminal(project):
    project.write({"models/m.sql": "select " + ", ".join(f"'value {n}' as c{n}" for n in range(12))})
    assert [row["column_name"] for row in project.show("describe m")] == [f"c{n}" for n in range(12)]
    assert "| c10      | c11      |" in project.run("show", "m").stdout
    screen, terminal = pty.openpty()
    command, narrow = [sys.executable, "-m", "etl", "show", "m"], os.environ | {"COLUMNS": "80"}
    subprocess.run(command, cwd=project.root, stdout=terminal, env=narrow, check=True)
    os.close(terminal)
    with open(screen, "rb", buffering=0) as shown:
        assert b"| c11    | value 11 |" in shown.read(4096)
