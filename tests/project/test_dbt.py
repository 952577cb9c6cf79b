"""A project that was written for dbt-duckdb, and dbt's habits in any project."""

import json
import subprocess
import tarfile
from datetime import date, datetime

import duckdb
import pytest
from dbt_artifacts_parser.parser import parse_manifest, parse_run_results

from clusters import files_under
from projects import SOURCE, Project, documents, prose

LIBRARY = {
    "dbt_project.yml": """
        name: library
        config-version: 2
        version: '1.0'
        profile: shelves
        model-paths: [sql]
        seed-paths: [data]
        test-paths: [checks]
        macro-paths: [jinja]
        clean-targets: [target]
        require-dbt-version: ['>=1.0.0']
        flags: {send_anonymous_usage_stats: false}
        seeds:
          +docs: {node_color: brown}
        models:
          library:
            materialized: table
            staging: {+materialized: view}
        """,
    "profiles.yml": """
        shelves:
          target: local
          outputs:
            local: {type: duckdb, path: library.duckdb, threads: "{{ env_var('THREADS', 24) | as_number }}"}
            nightly: {type: duckdb, path: library.duckdb, schema: night}
            cloud: {type: duckdb, path: "md:library?motherduck_token={{ env_var('TOKEN', 'hush') }}"}
            other: {type: postgres, password: hush}
        """,
    "data/loans.csv": "id,reader,lent\n1,ann,2024-02-28\n2,bo,2024-03-01\n3,ann,2024-03-02\n",
    "jinja/shout.sql": "{% macro shout(text) %}upper({{ text }}){% endmacro %}",
    "sql/staging/stg_loans.sql": "select id, {{ shout('reader') }} as reader, lent from {{ ref('loans') }}",
    "sql/readers.sql": """
        select reader, max({{ dbt.dateadd('day', 2, 'lent') }}) as due from {{ ref('stg_loans') }} group by 1
        """,
    "sql/overdue.sql": "select * from {{ ref('readers') }} where due < '2000-01-01'",
    "sql/words.md": "{% docs reader %}\nWho has the book.\n{% enddocs %}",
    "sql/schema.yml": """
        version: 2
        models:
          - name: readers
            description: "Note: {{ doc('library', 'reader') }}"
            columns:
              - {name: reader, description: '{{ doc("reader") }}', tests: [unique, not_null]}
        unit_tests:
          - name: shouts
            model: stg_loans
            given: [{input: "ref('loans')", format: csv, fixture: one_loan}]
            expect: {rows: [{reader: CY}]}
        """,
    "checks/fixtures/one_loan.csv": "id,reader\n9,cy\n",
    "checks/no_early_loan.sql": "select * from {{ ref('stg_loans') }} where lent < '2000-01-01'",
}
# Each result is the one that dbt-duckdb gives.
MACROS = {
    """concat(["'a'", "'b'"])""": "ab",
    """concat(["'a'", "null"])""": None,
    """dateadd('month', 1, "date '2024-01-31'")""": "2024-02-29 00:00:00",
    """dateadd('quarter', '-1 - 1', "date '2024-01-31'")""": "2023-07-31 00:00:00",
    """dateadd('hour', 25, "timestamp '2024-01-31 10:00:00'")""": "2024-02-01 11:00:00",
    """datediff("'2023-12-31'", "'2024-01-01'", 'year')""": "1",
    """datediff("'2024-01-06'", "'2024-01-07'", 'week')""": "1",
    """datediff("'2024-01-07'", "'2024-01-13'", 'week')""": "0",
    """datediff("'2024-01-21'", "'2024-01-06'", 'week')""": "-3",
    """datediff("'2024-01-01 10:59:00'", "'2024-01-01 11:00:00'", 'hour')""": "1",
    """date_trunc('month', "timestamp '2024-02-10 10:00:00'")""": "2024-02-01 00:00:00",
    """last_day("date '2024-02-10'", 'month')""": "2024-02-29",
    """last_day("date '2024-02-10'", 'quarter')""": "2024-03-31",
    "date(2024, 2, 3)": "2024-02-03",
    "hash(1)": "c4ca4238a0b923820dcc509a6f75849b",
    """safe_cast("'12'", dbt.type_int())""": "12",
    "cast('1.5', dbt.type_numeric())": "1.500000",
    "cast('1.1', dbt.type_float())": "1.1",
    "cast(1, dbt.type_boolean())": "true",
    "cast_bool_to_text('1 > 2')": "false",
    """split_part("'a|b|c'", "'|'", 2)""": "b",
    """split_part("'a|b|c'", "'|'", -1)""": "c",
    """split_part("'a|b|c'", "'|'", 4)""": None,
    """listagg('x', "'-'", 'order by x desc')""": "c-b-a",
    """listagg('x', "'-'", 'order by x', 2)""": "a-b",
    """length("'né'")""": "2",
    """replace("'aba'", "'a'", "'c'")""": "cbc",
    """right("'abc'", 2)""": "bc",
    """position("'c'", "'abc'")""": "3",
    "any_value(1)": "1",
    """bool_or("x = 'b'")""": "true",
    """string_literal(dbt.escape_single_quotes("it's"))""": "it's",
    "equals('null', 'null')": None,
    "array_append(dbt.array_construct([1, 2]), 3)": "[1, 2, 3]",
    "array_concat(dbt.array_construct([]), dbt.array_construct([4]))": "[4]",
}
QUERIES = {
    "select 1 {{ dbt.intersect() }} select 1 {{ dbt.except() }} select 2": ["1"],
    "{{ dbt.generate_series(3) }}": ["1", "2", "3"],
    """{{ dbt.date_spine('day', "date '2024-02-28'", "date '2024-03-01'") }}""": [
        "2024-02-28 00:00:00",
        "2024-02-29 00:00:00",
    ],
    "select {{ dbt.current_timestamp() }} > date '2024-01-01'": ["true"],
}
MACRO_MODELS = {
    "models/called.sql": "select "
    + ", ".join(f"cast({{{{ dbt.{call} }}}} as text) as c{at}" for at, call in enumerate(MACROS))
    + " from (values ('a'), ('b'), ('c')) as letters(x)",
    **{
        f"models/query_{at}.sql": f"select cast(x as text) as x from ({sql}) as one(x) order by 1"
        for at, sql in enumerate(QUERIES)
    },
}


@pytest.fixture
def library(tmp_path):
    made = Project(tmp_path / "library").write(LIBRARY)
    made.target = made.root / "target" / "local"
    return made


def artifact(project, name):
    return json.loads((project.target / name).read_text())


def through_the_link(project, sql):
    with duckdb.connect(project.root / "library.duckdb", read_only=True) as database:
        return database.execute(sql).fetchall()


def test_a_dbt_project_builds_and_its_artifacts_parse(library):
    library.run("build")
    rows = [("ANN", datetime(2024, 3, 4)), ("BO", datetime(2024, 3, 3))]
    assert through_the_link(library, "from readers order by 1") == rows
    assert through_the_link(library, "select count(*) from stg_loans") == [(3,)]
    assert library.having("pass", "") == {
        "unique_readers_reader",
        "not_null_readers_reader",
        "no_early_loan",
        "shouts",
    }
    manifest = parse_manifest(artifact(library, "manifest.json"))
    readers = manifest.nodes["model.library.readers"]
    assert (readers.description, readers.config.materialized) == ("Note: Who has the book.", "table")
    assert readers.columns["reader"].description == "Who has the book."
    assert (readers.columns["due"].data_type, readers.meta["etl"]["rows"]) == ("TIMESTAMP", 2)
    assert "hush" not in (library.target / "manifest.json").read_text()
    results = {one.unique_id: one for one in parse_run_results(artifact(library, "run_results.json")).results}
    assert results["model.library.readers"].adapter_response == {"rows_affected": 2}

    assert library.rebuilt_by() == set()
    assert {one.status.value for one in parse_run_results(artifact(library, "run_results.json")).results} == {
        "reused"
    }
    library.run("clean", "--all")
    assert not (library.root / "library.duckdb").is_symlink()


def test_the_other_commands_work_in_a_dbt_project(library):
    library.write({"sql/overview.md": "{% docs __overview__ %}All our shelves{% enddocs %}"})
    for command in (
        ["init", "-q"],
        ["add", "."],
        ["-c", "user.name=a", "-c", "user.email=a@b", "commit", "-qm."],
    ):
        subprocess.run(["git", *command], cwd=library.root, check=True)
    library.run("build")
    assert "shout" in library.run("ops", "shout").output
    library.run("docs", "generate")
    assert "All our shelves" in (library.target / "docs.html").read_text()
    code = artifact(library, "store/making.json")["code"]
    assert {"dbt_project.yml", "sql/words.md", "data/loans.csv"} <= code.keys() and "profiles.yml" not in code
    library.edit("jinja/shout.sql", "upper(", "upper('x' || ")
    library.edit("sql/schema.yml", "CY", "XCY")
    assert "stg_loans" in library.run("diff", "--base", "HEAD").stdout


def test_a_packed_dbt_project_builds_elsewhere_without_its_profiles(library, tmp_path):
    from etl.console import Console
    from etl.emr.project_archive import project_files, write_project
    from etl.project.profiles import Options
    from etl.workspace.workspace import open_workspace

    workspace = open_workspace(Options(library.root), Console(quiet=True))
    write_project(workspace, project_files(workspace, []), tmp_path / "packed.tar.gz")
    with tarfile.open(tmp_path / "packed.tar.gz") as archive:
        assert "profiles.yml" not in archive.getnames()
        archive.extractall(tmp_path / "there", filter="data")
    assert Project(tmp_path / "there").run("ls", "-t", "local").stdout == library.run("ls").stdout


def test_a_database_that_etl_did_not_make_is_left_alone(library):
    with duckdb.connect(library.root / "library.duckdb") as database:
        database.execute("create table mine as select 1")
    before = (library.root / "library.duckdb").read_bytes()
    assert "etl did not make" in library.run("build").output
    library.run("clean", "--all")
    assert (library.root / "library.duckdb").read_bytes() == before


def test_schemas_and_aliases_are_names_in_the_warehouse(library, tmp_path):
    library.edit("sql/readers.sql", "select", "{{ config(schema='marts', alias='people') }} select")
    (tmp_path / "home").mkdir()
    (library.root / "profiles.yml").rename(tmp_path / "home/profiles.yml")
    assert "there is no profiles.yml" in library.run("ls", env={"HOME": str(tmp_path)}, expect=2).output
    library.run("build", "-t", "nightly", "--profiles-dir", tmp_path / "home")
    assert through_the_link(library, "select count(*) from night_marts.people, night.loans") == [(6,)]
    library.edit("sql/readers.sql", "schema='marts', alias='people'", "alias='overdue'")
    said = library.run("build", env={"DBT_PROFILES_DIR": str(tmp_path / "home")}, expect=2).output
    assert "`overdue` is called main.overdue too" in said


@pytest.mark.parametrize(
    ("files", "said"),
    [
        ({"sql/scores.py": "x = 1"}, "sql/scores.py: Python models are not supported"),
        ({"snapshots/a.sql": "{% snapshot a %}{% endsnapshot %}"}, "snapshots/a.sql: snapshots are not"),
        ({"analyses/a.sql": "select 1"}, "analyses are not supported"),
        ({"packages.yml": "packages: [{package: a/b}]"}, "packages from packages.yml are not supported"),
        ({"selectors.yml": "selectors: [{name: a}]"}, "named selectors are not supported"),
        ({"jinja/a.sql": "{% macro generate_schema_name() %}{% endmacro %}"}, "`generate_schema_name`"),
        ({"sql/a.yml": "exposures: [{name: a}]"}, "sql/a.yml:1: `exposures` is not supported"),
        ({"sql/a.sql": "{{ config(post_hook='x') }} select 1"}, "`post_hook` is not supported"),
        ({"sql/a.sql": "select {{ dbt.load_result() }}"}, "sql/a.sql:1: `dbt.load_result` is not supported"),
        ({"sql/words.md": "{% docs readr %}{% enddocs %}"}, "there is no doc block `library.reader`"),
        ({"dbt_project.yml": "name: a\non-run-end: [x]"}, "dbt_project.yml:2: `on-run-end` is not supported"),
        ({"dbt_project.yml": "name: a\nflags: {warn_error: true}"}, "`warn_error` is not supported"),
        ({"dbt_project.yml": "name: a\nmodel-paths: [../x]"}, "name a folder within the project"),
        ({"profiles.yml": "shelves: {outputs: {default: {type: duckdb, attach: [x]}}}"}, "`attach` is not"),
    ],
)
def test_what_is_not_supported_is_refused_by_name(library, files, said):
    assert said in library.write(files).run("build", expect=2).output


def test_other_databases_are_refused_without_their_credentials(library):
    for target, said in (("cloud", "a database at `md:`"), ("other", "the adapter `postgres`")):
        output = library.run("build", "-t", target, expect=2).output
        assert said in output and "hush" not in output


def test_a_stray_file_stops_an_etl_project_only_if_it_is_plainly_for_dbt(project):
    project.write({"models/a.sql": "select 1", "models/helper.py": "x = 1", "snapshots/2024.jsonl": "{}"})
    assert "models/helper.py: this file is not read" in project.run("build").output
    project.write({"models/b.py": "def model(dbt, session): ...", "snapshots/s.sql": "{% snapshot s %}"})
    said = project.run("build", expect=2).output
    assert "models/b.py: Python models" in said and "snapshots/s.sql: snapshots" in said


@pytest.mark.parametrize(
    ("name", "text", "faults"),
    [
        (
            "project.yml",
            "name: demo\nvras: {}\nmodels:\n  +tgas: a\n  deep: {+exprot: jsonl}",
            {2: "vars", 4: "tags", 5: "export"},
        ),
        ("profiles/dev.yml", "thread: 1\nstoer: x", {1: "threads", 2: "store"}),
        ("ours/package.yml", "vras: {}\nseeds: {+delimter: ';'}", {1: "vars", 2: "delimiter"}),
        (
            "models/a.yml",
            """
            models:
              - name: a
                descripton: x
                config: {materialised: table}
                columns:
                  - {name: x, tets: []}
                  - {name: y, tests: [{unique: {config: {severty: warn}}}]}
            sources: [{name: s, tables: [{name: t, pth: x}]}]
            """,
            {3: "description", 4: "materialized", 6: "tests", 7: "severity", 8: "path"},
        ),
    ],
)
def test_all_unknown_keys_of_a_file_are_reported_at_once(project, name, text, faults):
    project.write({"project.yml": "name: demo\npackages: [./ours]", "ours/package.yml": ""})
    lines = project.write({"models/a.sql": "select 1", name: text}).run("ls", expect=2).output.splitlines()
    for line, nearest in faults.items():
        (at,) = [at for at, said in enumerate(lines) if f"{name}:{line}: unknown" in said]
        assert f"did you mean `{nearest}`?" in lines[at + 1]


def test_all_unknown_keys_of_a_config_call_are_reported_at_once(project):
    project.write({"models/a.sql": "-- a\n{{ config(tgas='a', exprot='jsonl') }} select 1"})
    said = project.run("ls", expect=2).output
    assert "models/a.sql:2" in said and "`tags`?" in said and "`export`?" in said


def test_a_folder_may_be_called_like_a_setting(project):
    settings = "name: demo\nmodels: {docs: {+tags: [a]}, schema: {+tags: [a]}}"
    project.write({"project.yml": settings, "models/docs.sql": "select 1", "models/schema/b.sql": "select 1"})
    assert len(project.run("ls", "-s", "tag:a").stdout.split()) == 2


def test_the_macros_give_what_dbt_duckdb_gives(project):
    project.write(MACRO_MODELS).run("build")
    assert dict(zip(MACROS, project.query("from called")[0], strict=True)) == MACROS
    assert [project.column(f"from query_{at}") for at in range(len(QUERIES))] == list(QUERIES.values())


def test_a_macro_can_be_overridden(project):
    test = """
        unit_tests:
          - name: stamps
            model: stamped
            overrides: {macros: {dbt.current_timestamp: "date '2020-01-01'"}}
            expect: {rows: [{year: 2020, key: own}]}
        """
    model = "select year({{ dbt.current_timestamp() }}) as year, {{ dbt.hash('1') }} as key"
    macro = "{% macro duckdb__hash(field) %}'own'{% endmacro %}"
    project.write({"models/stamped.sql": model, "models/a.yml": test, "macros/a.sql": macro}).run("build")
    assert project.results()["stamps"]["status"] == "pass"


def test_the_standard_pipeline_keeps_its_fields_beside_dbts(built_starter):
    manifest = parse_manifest(artifact(built_starter, "manifest.json"))
    assert "corpus" in {source.name for source in manifest.sources.values()} and manifest.unit_tests
    strict, ours = (artifact(built_starter, name) for name in ("dbt_run_results.json", "run_results.json"))
    rows = [one.adapter_response.get("rows_affected") for one in parse_run_results(strict).results]
    assert rows == [one.pop("rows") for one in ours["results"]] and any(rows)
    assert ours.pop("warnings") == strict["args"]["warnings"] and ours["metadata"].pop("etl_version")
    assert ours == strict


def test_state_reads_this_manifest_and_an_earlier_releases(library, tmp_path):
    library.run("build")
    listed = map(json.loads, library.run("ls", "--output", "json").stdout.splitlines())
    old = {"nodes": {node["unique_id"]: node for node in listed}}
    Project(tmp_path).write({"old/manifest.json": json.dumps(old)})
    library.edit("sql/overdue.sql", "2000", "2001")
    for state in (library.target, tmp_path / "old"):
        assert library.run("ls", "-s", "state:modified", "--state", state).stdout.split() == [
            "library.overdue"
        ]


def test_empty_builds_apart_and_reads_no_input(project):
    export = "{{ config(export='jsonl') }} select text, n from {{ ref('docs') }}, {{ ref('numbers') }}"
    project.write(SOURCE | {"data/a.jsonl": documents("one"), "seeds/numbers.csv": "n\n1\n"})
    project.write({"models/out.sql": export, "profiles/dev.yml": "store: kept\nexport: sent"}).run("build")
    places = project.root / "kept", project.root / "sent"
    before = list(map(files_under, places))
    assert all(before)
    (project.root / "data/a.jsonl").unlink()
    project.run("build", "--empty")
    assert list(map(files_under, places)) == before and project.column("select text from out") == ["one"]
    project.target /= "empty"
    assert project.query("from out") == project.query("from numbers") == []
    assert not (project.target / "export").exists()
    project.edit("models/out.sql", "text, n", "txet")
    assert "txet" in project.run("build", "--empty", expect=1).output
    project.run("clean", "--all")
    assert not (project.target / "warehouse.duckdb").exists()


def test_empty_skips_a_trainer_that_needs_rows(project):
    trainer = """
        from etl import trainer

        @trainer
        def mean(rows, folder):
            return {"mean": 1 / rows.num_rows}
        """
    fitted = "{{ config(materialized='fitted', trainer='mean') }} from {{ ref('numbers') }}"
    project.write({"udfs/mean.py": trainer, "seeds/numbers.csv": "n\n1\n", "models/fit.sql": fitted})
    project.write({"models/after.sql": "select mean from {{ ref('fit') }}"})
    assert "--empty skips fit and all that reads it" in project.run("build", "--empty").output


@pytest.mark.slow
def test_the_standard_pipeline_builds_empty(pipeline):
    pipeline.run("build", "--empty")
    assert pipeline.column("select count(*) > 0 from tokenized") == [True]
    pipeline.target /= "empty"
    assert pipeline.query("from tokenized") == []


def test_stored_failures_follow_their_test(library):
    table = "main_dbt_test__audit.unique_stg_loans_reader"
    library.write({"sql/a.yml": "models: [{name: stg_loans, columns: [{name: reader, tests: [unique]}]}]"})
    library.edit("dbt_project.yml", "seeds:", "tests: {library: {staging: {+store_failures: true}}}\nseeds:")
    assert f"stored as {table}" in library.run("build", expect=1).output
    assert library.query(f"from {table}") == [("ANN", 2)]
    assert library.show(f"select n_records from {table}") == [{"n_records": 2}]
    assert "ANN" in library.run("show", "-s", "unique_stg_loans_reader").stdout

    library.edit("data/loans.csv", "3,ann", "3,cy")
    library.run("build")
    assert library.query(f"from {table}") == []
    library.run("build", "--store-failures")
    assert library.query("from main_dbt_test__audit.no_early_loan") == []
    library.edit("data/loans.csv", "3,cy", "3,di")
    library.run("run")
    assert not list(library.target.glob("failures/*"))
    library.run("test", "--store-failures")
    assert len(list(library.target.glob("failures/*"))) == 4
    library.run("clean", "--all")
    assert not (library.target / "failures").exists()


@pytest.mark.slow
def test_a_purge_erases_stored_failures(pipeline):
    test = "{{ config(store_failures=true, severity='warn') }} select text from {{ ref('documents') }}"
    text = prose(71)
    pipeline.write({"tests/every_text.sql": test, "data/a.jsonl": documents(text, prose(72), prose(73))})
    pipeline.run("build", "-s", "documents", corpus="data")
    assert text in pipeline.column("from main_dbt_test__audit.every_text")
    assert (pipeline.target / "failures").exists()
    (doc_id,) = [one for one, said in pipeline.query("select doc_id, text from documents") if said == text]
    pipeline.write({"seeds/takedowns.csv": f"kind,entry\nid,{doc_id}\n"})
    assert "failures" in pipeline.run("purge", "--yes").output
    assert not (pipeline.target / "failures").exists()
    assert pipeline.query("from duckdb_views() where view_name = 'every_text'") == []


def test_seeds_infer_iso_dates_and_timestamps(project):
    cells = {
        "day": ("2024-02-29", date(2024, 2, 29)),
        "spaced": ("2024-02-29 10:30:00.5", datetime(2024, 2, 29, 10, 30, 0, 500000)),
        "minute": ("2024-02-29T10:30", datetime(2024, 2, 29, 10, 30)),
        "zulu": ("2024-02-29T10:30:00Z", datetime(2024, 2, 29, 10, 30)),
        "shifted": ("2024-02-29T10:30:00+02:00", datetime(2024, 2, 29, 8, 30)),
        "no_day": ("2023-02-29", "2023-02-29"),
        "declared": ("2024-02-29", "2024-02-29"),
    }
    written, expected = zip(*cells.values(), strict=True)
    project.write({"seeds/times.csv": f"{','.join(cells)}\n{','.join(written)}\n"})
    project.write({"project.yml": "name: demo\nseeds: {+column_types: {declared: varchar}}"}).run("seed")
    assert project.query("select * replace (timezone('UTC', shifted) as shifted) from times") == [expected]
    assert "08:30" in project.run("show", "-s", "times").stdout
