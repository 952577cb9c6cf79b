"""Builds on real Spark. A session takes seconds to start, so each test asks much of one."""

import gzip
import json
import os
import re
import shlex
import signal
import subprocess
import sys
from random import Random
from types import SimpleNamespace

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from clusters import contents, files_under, on_target
from etl.engines.spark import sinks
from etl.store.compression import USUAL
from projects import REPOSITORY, SOURCE, Project, documents, run_etl, shared_file, wait_until

TABLE = "{{ config(materialized='external') }}\n"
SPARK = {"profiles/spark.yml": "type: spark\n"}
# The driver would otherwise run the checks, since they read so little.
NO_DRIVER = "import etl.engines.spark.engine as spark; assert spark._DRIVER_BYTES; spark._DRIVER_BYTES = 0"
OWN_UDF = {
    "udfs/helpers/words.txt": "the",
    "udfs/own.py": """
        from pathlib import Path
        from etl import udf

        WORD = (Path(__file__).parent / "helpers" / "words.txt").read_text()

        @udf
        def the_count(text: str) -> int:
            return text.count(WORD)
    """,
    "models/own.sql": TABLE + "select doc_id, the_count(text) as n from {{ ref('deduped') }}",
    "models/own.yml": "models: [{name: own, columns: [{name: n, data_tests: [not_null]}]}]",
}


@pytest.fixture
def spark_project(project):
    return project.write(SPARK)


def python_without(folders, tmp_path):
    """A Python for which these folders are empty."""
    if subprocess.run(["sh", "-c", "unshare -rm true"], capture_output=True).returncode:
        pytest.skip("needs user namespaces, to hide a folder")
    mounts = "".join(f"mount -t tmpfs none {shlex.quote(str(folder))} && " for folder in folders)
    inner = f'{mounts}exec {shlex.quote(sys.executable)} "$@"'
    path = tmp_path / "python"
    path.write_text(f'#!/bin/sh\nexec unshare -rm sh -c {shlex.quote(inner)} sh "$@"\n')
    path.chmod(0o755)
    seen = subprocess.run(
        [path, "-c", f"import os; print(os.listdir({str(folders[0])!r}))"], capture_output=True
    )
    assert seen.stdout == b"[]\n"
    return path


@pytest.mark.spark
@pytest.mark.parametrize(("master", "corpus"), [("local-cluster[2,1,1024]", "sample"), ("local[2]", "web")])
def test_the_pipeline_gives_the_same_rows_and_files(tmp_path, master, corpus):
    is_cluster = "cluster" in master
    variables = {"corpus": shared_file("web/wcxb.jsonl.gz")} if corpus == "web" else {}
    run_etl("init", "starter", cwd=tmp_path)
    duckdb = Project(tmp_path / "starter").write(OWN_UDF)
    profile = f"type: spark\nmaster: {master}\n"
    if is_cluster:
        python = python_without([duckdb.root, REPOSITORY / "udfs"], tmp_path)
        profile += f"store: ../store\nexport: ../export\nconf: {{spark.pyspark.python: {python}}}\n"
    duckdb.write({"profiles/spark.yml": profile}).run("build", **variables)
    said = duckdb.run("build", "--target", "spark", prelude=NO_DRIVER * is_cluster, **variables).output
    spark = on_target(duckdb, "spark")

    models = duckdb.having("success")
    assert spark.having("success") == models and len(models) > 15
    models &= set(duckdb.column("show tables"))  # an ephemeral one has no rows of its own
    assert [model for model in models if contents(spark, model) != contents(duckdb, model)] == []
    exports = files_under(duckdb.target / "export")
    assert files_under((tmp_path if is_cluster else spark.target) / "export") == exports
    assert exports["tokenized/part-00000.bin"]
    assert spark.having("pass", "test") == duckdb.having("pass", "test")
    assert ("Executors cannot see" in said) == (is_cluster and corpus == "sample")
    assert "agree" not in said

    without_java = {"JAVA_HOME": str(tmp_path)}
    shown = duckdb.run(
        "show", "--target", "spark", "--inline", "select count(*) from mixed", env=without_java
    )
    assert f"| {len(duckdb.query('from mixed'))} " in shown.stdout


@pytest.mark.spark
def test_groups_weights_lists_and_stop_words_give_the_same_rows(tmp_path):
    run_etl("init", "starter", cwd=tmp_path)
    duckdb = Project(tmp_path / "starter")
    duckdb.write({"profiles/spark.yml": "type: spark\n", "list.txt": "example.org\n"})
    variables = {"dedup_within": "file", "mix_weight": "cluster_size / 2", "keep_together": ["source", "id"]}
    variables |= {"thresholds_by_language": {"de": {"stop_words": ["der"], "min_stop_words": 3}}}
    variables |= {"blocklists": "list.txt", "splits": {"test": 0.3}, "split_key": "id"}
    duckdb.run("build", "-s", "+mixed", **variables)
    duckdb.run("build", "-s", "+mixed", "--target", "spark", **variables)
    spark = on_target(duckdb, "spark")
    for model in ("scored", "blocklisted", "deduped", "mix_plan", "mixed"):
        assert contents(spark, model) == contents(duckdb, model)


SMALL_DRIVER = """import etl.engines.spark.engine as spark, etl.engines.spark.part_writer as writing
assert spark._DRIVER_BYTES and spark.BROADCAST_BYTES
spark._DRIVER_BYTES, spark.BROADCAST_BYTES, write = 50_000, 0, writing.Writer.write
writing.Writer.write = lambda self, plan: print("On Spark:", self._output.relation) or write(self, plan)"""


def test_the_driver_takes_the_small_quick_queries_of_a_large_build(spark_project, start):
    texts = [Random(number).randbytes(500).hex() for number in range(400)]
    models = {
        "wide": "select doc_id, record, text from {{ ref('docs') }}",
        "narrow": "select record % 3 as rest, count(*) as n from {{ ref('wide') }} group by rest",
        "huge": "select record, sha256(doc_id || n) as hash "
        "from (select doc_id, record, unnest(range(200)) as n from {{ ref('docs') }})",
        "of_huge": "select max(record) as last from {{ ref('huge') }}",
        "own": "select {{ size_of('cast(n as varchar)') }} as size from {{ ref('narrow') }}",
        "library": "select repair_unicode(cast(n as varchar)) as n from {{ ref('narrow') }}",
        "library_on_much": "select repair_unicode(text) as text from {{ ref('wide') }}",
        "python": "select doubled(n) as n from {{ ref('narrow') }}",
    }
    files = {f"models/{name}.sql": TABLE + sql for name, sql in models.items()}
    files |= {"data/a.jsonl": documents(*texts), "macros/size.sql": VARIED["macros/size.sql"]}
    files["udfs/own.py"] = "from etl import udf\n@udf\ndef doubled(n: int) -> int:\n    return 2 * n"
    files["models/narrow.yml"] = """
        models:
          - name: narrow
            expectations: [{expect_column_values_to_be_increasing: {column: rest, strictly: true}}]
    """
    spark_project.write(SOURCE | files).run("build")
    said = start(spark_project, "--target", "spark", prelude=SMALL_DRIVER).communicate()[0]
    on_spark = set(re.findall(r"On Spark: (\w+)", said))
    assert "ERROR=0" in said and on_spark == models.keys() - {"narrow", "huge", "library"}
    for model in models:
        assert contents(on_target(spark_project, "spark"), model) == contents(spark_project, model)


VARIED = SOURCE | {
    "data/a.jsonl": documents("one", "two words", "write to a@mailroom.zz or B@Mailroom.ZZ"),
    "data/b.jsonl": documents("😀" * 500 + "a", "a" * 100_000 + "@", "a" * 60 + "!"),
    "macros/size.sql": """
        {% macro size_of(text) %}{{ return(adapter.dispatch('size_of')(text)) }}{% endmacro %}
        {% macro default__size_of(text) %}strlen({{ text }}){% endmacro %}
        {% macro spark__size_of(text) %}cast(bit_length({{ text }}) / 8 as bigint){% endmacro %}
        {% macro default__engine() %}'duckdb'{% endmacro %}
        {% macro spark__engine() %}substring_index(version(), ' ', 1){% endmacro %}
    """,
    "udfs/counted.py": """
        import os
        from etl import udf

        @udf
        def noted(text: str, note: str) -> int:
            with open(os.environ["CALLS"], "a") as file:
                file.write(f"{note}\\n")
            return len(text)

        @udf
        def broken(text: str) -> int:
            return 1 // (len(text) - 3)
    """,
    "models/sizes.sql": """
        select doc_id, {{ size_of('text') }} as size, cast({{ size_of('text') }} / 2 as int) as half,
            text[{{ size_of('id') }}] as initial
        from {{ ref('docs') }}
    """,
    "models/inlined.sql": "{{ config(materialized='ephemeral') }} from {{ ref('sizes') }} where size > 3",
    "models/exported.sql": """
        {{ config(export=['jsonl', 'parquet']) }}
        select id, size, half, initial from {{ ref('docs') }} join {{ ref('inlined') }} using (doc_id)
    """,
    "models/added.sql": """
        {{ config(materialized='incremental', unique_key='doc_id') }}
        select doc_id, text, {{ run_query("select count(*) from " ~ ref('docs'))[0][0] or 0 }} as among
        from {{ ref('docs') }}
        {% if is_incremental() %} where doc_id not in (select doc_id from {{ this }}) {% endif %}
    """,
    # Java's engine would not finish the second pattern.
    "models/masked.sql": TABLE
    + "select {{ mask_emails('text') }} as text, regexp_matches(text, '^(a|aa){1,99}$') as only_a "
    + "from {{ ref('docs') }}",
    "models/once.sql": TABLE
    + """
        with measured as (
            select noted(text, 'all') as n, case when id = '0' then noted(text, 'some') end as m
            from {{ ref('docs') }}
        )
        select n, n + 1 as next, m from measured where n > 3 and n < 1000 order by n
    """,
    # More than one bucket of the sort.
    "models/large.sql": TABLE
    + """
        select repeat(md5(doc_id || n), 400) as text
        from {{ ref('docs') }} join range(1000) as numbers (n) on record < 4
        order by text
    """,
    "models/many.sql": "{{ config(materialized='table') }} select range as n from range(20000)",
    "models/many.yml": """
        models:
          - name: many
            columns: [{name: n, expectations: [expect_column_values_to_be_increasing]}]
    """,
    "models/small.sql": """
        {{ config(materialized='table', engine='duckdb') }} select max(n) as n from {{ ref('many') }}
    """,
    "models/used.sql": TABLE + "select {{ adapter.dispatch('engine')() }} as engine from {{ ref('small') }}",
}
FAULTY = {
    "models/bad_udf.sql": TABLE + "select sum(broken(text)) as n from {{ ref('docs') }}",
    "models/bad_row.sql": TABLE + "select broken(text) as n from {{ ref('docs') }}",
    "models/bad_sql.sql": TABLE + "select 1 // (record - 2) as n from {{ ref('docs') }}",
    "models/bad_gate.sql": TABLE + "select id from {{ ref('docs') }}",
    "models/bad_gate.yml": """
        models: [{name: bad_gate, columns: [{name: id, expectations: [expect_column_values_to_be_unique]}]}]
    """,
    "models/bad_filter.sql": TABLE + "from {{ ref('docs') }} where record > 0 and length(text) < 2",
    "models/bad_tested.sql": TABLE + "select text from {{ ref('docs') }}",
    "tests/bad_test.sql": "select text from {{ ref('bad_tested') }} where noted(text, 'test') > 3",
}


def part_rows(project, model):
    store = project.target / "store"
    version = json.loads((store / "manifest.json").read_text())["published"][model]
    return [
        part[1] for part in json.loads((store / model / "versions" / f"{version}.json").read_text())["parts"]
    ]


@pytest.mark.spark
def test_materializations_gates_and_errors(spark_project, tmp_path):
    duckdb, spark = spark_project.write(VARIED), on_target(spark_project, "spark")
    calls = tmp_path / "calls"
    duckdb.run("build", env={"CALLS": os.devnull})
    duckdb.run("build", "--target", "spark", env={"CALLS": str(calls)}, prelude=NO_DRIVER)
    # Two documents have the id 0, and the filter drops one of them before `m` is needed.
    assert sorted(calls.read_text().split()) == ["all"] * 6 + ["some"]
    assert (duckdb.column("from used"), spark.column("from used")[0][:2]) == (["duckdb"], "4.")
    assert "write to <EMAIL> or <EMAIL>" in spark.column("select text from masked")
    assert spark.query("select table_name from duckdb_tables()") == [("small",)]
    (said,) = (one["message"] for name, one in spark.results().items() if "increasing" in name)
    assert "Great Expectations" in said and said in [one["message"] for one in duckdb.results().values()]

    duckdb.write(FAULTY | {"data/c.jsonl": documents("later")})
    duckdb.run("build", env={"CALLS": os.devnull}, expect=1)
    said = duckdb.run(
        "build", "--target", "spark", env={"CALLS": str(calls)}, prelude=NO_DRIVER, expect=1
    ).output
    for model in ("sizes", "exported", "added", "masked", "once", "many", "small"):
        assert contents(spark, model) == contents(duckdb, model), model
    assert set(spark.column("select among from added")) == {6, 7}
    assert files_under(spark.target / "export") == files_under(duckdb.target / "export")
    assert part_rows(spark, "large") == part_rows(duckdb, "large") and len(part_rows(spark, "large")) > 4
    assert "masked: 2 of 3 parts were already stored" in said

    results = spark.results()
    for model in ("bad_udf", "bad_row"):
        assert re.search(
            r"project/udfs/counted.py:12: .* ZeroDivisionError.*\n.*'one'", results[model]["message"]
        )
    assert "file 'a.jsonl', record 1" in results["bad_row"]["message"]
    assert "models/bad_sql.sql: Spark: [DIVIDE_BY_ZERO]" in results["bad_sql"]["message"]
    assert "7 did not meet: LENGTH(text) < 2" in results["bad_filter"]["message"]
    assert spark.having("fail") == duckdb.having("fail") == {"bad_gate", "bad_filter", "bad_tested"}
    assert results["bad_test"]["failures"] == duckdb.results()["bad_test"]["failures"] == 6
    assert "7 of 7 rows unexpected" in said
    assert "\tat " not in said


HOLDING = SOURCE | {
    "profiles/dev.yml": "store: shared\n",
    "profiles/spark.yml": "type: spark\nstore: shared\nmaster: local[1]\n",
    "udfs/hold.py": """
        import os
        import time
        from pathlib import Path
        from etl import udf

        @udf
        def hold(text: str, folder: str) -> str:
            while Path(folder, f"hold-{text}").exists():
                Path(folder, f"{os.getpid()}.holding").touch()
                time.sleep(0.05)
            return text
    """,
    "models/loud.sql": """
        {{ config(materialized='external', export='jsonl') }}
        select upper(hold(text, '{{ var("folder") }}')) as text from {{ ref('docs') }}
    """,
}


def has_ended(process):
    state = subprocess.run(["ps", "-o", "stat=", "-p", process], capture_output=True, text=True).stdout
    return state.strip()[:1] in ("", "Z")


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT], ids=["kill", "ctrl-c"])
def test_a_stopped_build_leaves_the_last_good_version(spark_project, start, stop):
    def edition(name):
        return {f"data/{number}.jsonl": documents(f"{name}{number}", "more") for number in range(4)}

    duckdb, spark = spark_project.write(HOLDING | edition("old")), on_target(spark_project, "spark")
    duckdb.write({"project.yml": f"name: demo\nvars: {{folder: {duckdb.root}}}\n"}).run("build")
    assert "Starting Spark" not in duckdb.run("build", "--target", "spark", "--select", "docs").output
    assert spark.having("reused") == {"docs"}
    good = contents(spark, "loud")

    build = start(duckdb.write(edition("new") | {"hold-new3": ""}), "--target", "spark")
    (holding,) = wait_until(lambda: list(duckdb.root.glob("*.holding")))
    os.killpg(build.pid, stop)
    output = build.communicate(timeout=60)[0]
    if stop == signal.SIGINT:
        assert build.returncode == 130 and "Interrupted" in output and "Traceback" not in output
    wait_until(lambda: has_ended(holding.stem))  # the worker is in a process group of its own
    (duckdb.root / "hold-new3").unlink()
    assert contents(spark, "loud") == good
    assert {row["text"] for row in duckdb.show("from loud", "--target", "spark")} >= {"OLD0", "OLD3"}

    said = duckdb.run("build").output
    assert re.search(r"loud: [23] of 4 parts were already stored", said), said
    assert duckdb.column("from loud") == [text for number in range(4) for text in (f"NEW{number}", "MORE")]
    assert list((duckdb.root / "shared").rglob(".tmp-*")) == []


def test_an_attempt_that_loses_changes_nothing_of_the_winners(tmp_path, monkeypatch):
    """A worker cannot tell Java's death from the end of its rows, and no kill can be timed to show it."""
    monkeypatch.setattr(sinks, "PIECE_BYTES", 800)
    sink = sinks.Sink(tmp_path / "parts", tmp_path / "staging", "", USUAL)

    def attempt(rows):
        batch = pa.record_batch({"place": range(rows)})
        return dict(sinks.write_tasks(SimpleNamespace(value=["a"]), sink, lambda rows: [rows], [batch]))["a"]

    parts, before = attempt(400), files_under(sink.folder)
    attempt(250)
    assert len(before) > 2 and files_under(sink.folder).items() >= before.items()
    assert sum(pq.read_metadata(sink.folder / f"{part.key}.parquet").num_rows for part in parts) == 400


# To the driver alone, a part that it once missed stays missing, as NFS has it. With BLIND it misses all.
FORGETFUL = """
import os, sys
missed, stat, replace = set(), os.stat, os.replace

def forgetful(path, **flags):
    if "/m/parts/" in str(path) and (str(path) in missed or "BLIND" in os.environ):
        raise FileNotFoundError(2, "No such file", str(path))
    try:
        return stat(path, **flags)
    except FileNotFoundError:
        missed.add(str(path))
        raise

if "etl" in sys.orig_argv:
    import pyarrow.parquet as pq

    os.stat, opened = forgetful, pq.ParquetFile.__init__
    os.replace = lambda old, new: (missed.discard(str(new)), replace(old, new))

    def opening(self, source, *arguments, **flags):
        if isinstance(source, str | os.PathLike):
            forgetful(source)
        opened(self, source, *arguments, **flags)

    pq.ParquetFile.__init__ = opening
"""


def test_a_part_exists_because_its_task_said_so(spark_project, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(FORGETFUL)
    files = {f"data/{file}.jsonl": documents(*(f"{file} {at}" for at in range(40))) for file in range(10)}
    spark_project.write(SOURCE | files | {"models/m.sql": TABLE + "select text from {{ ref('docs') }}"})
    env = {"PYTHONPATH": str(tmp_path)}
    spark_project.run("build", "-t", "spark", env=env)
    assert on_target(spark_project, "spark").column("select count(distinct text) from m") == [400]
    said = spark_project.run(
        "build", "-t", "spark", "--full-refresh", env=env | {"BLIND": "1"}, expect=1
    ).output
    assert "a part that a task has reported is missing" in said


def test_a_large_compressed_file_makes_the_same_parts(spark_project):
    lines = [b"{broken " + b"x" * 10_000 + b"\n", *[documents("word " * 2000)] * 4000]
    spark_project.write(SOURCE | {"data/a.jsonl.gz": gzip.compress(b"".join(lines), 0)})
    found = []
    for target in ("dev", "spark"):
        spark_project.run("build", "-t", target, "-s", "source:*")
        found.append(
            {path.name for path in (spark_project.root / "target" / target).glob("store/*.*/parts/*")}
        )
    assert found[0] == found[1] and len(found[0]) == 4


@pytest.mark.spark
def test_what_is_missing_is_named_in_one_line(project, tmp_path):
    project.write(SPARK | {"models/one.sql": "select 1 as n"})
    hiding = tmp_path / "site" / "sitecustomize.py"
    hiding.parent.mkdir()
    hiding.write_text("import sys\nsys.modules['pyspark'] = None\n")
    done = project.run("build", "--target", "spark", expect=2, env={"PYTHONPATH": str(hiding.parent)})
    assert re.fullmatch(r".*pip install 'corpus-etl\[spark\]'`\n", done.stderr)
    done = project.run("build", "--target", "spark", expect=2, env={"JAVA_HOME": str(tmp_path)})
    assert re.fullmatch(r".*Spark needs Java 17.*openjdk.*\n", done.stderr)


def test_spark_connect_is_refused_by_name(spark_project):
    spark_project.write({"models/a.sql": TABLE + "select 1 as n"})
    spark_project.write({"profiles/spark.yml": "{type: spark, conf: {spark.remote: 'sc://127.0.0.1:1'}}"})
    assert (
        "Spark Connect is not supported" in spark_project.run("build", "--target", "spark", expect=1).output
    )


def test_a_refusal_comes_before_any_work(spark_project):
    spark_project.write(
        SOURCE | {"data/a.jsonl": documents("a"), "models/m.sql": "from {{ ref('docs') }} using sample 1"}
    )
    said = spark_project.run("build", "--target", "spark", expect=2).output
    assert "models/m.sql:1: `using sample` cannot run on Spark" in said and "START" not in said


@pytest.mark.slow
def test_the_form_of_a_macro_for_spark_is_in_the_fingerprint(project):
    project.write(
        {name: VARIED[name] for name in (*SOURCE, "data/a.jsonl", "macros/size.sql", "models/sizes.sql")}
    )
    project.run("build")
    project.edit("macros/size.sql", "bit_length({{ text }}) / 8", "octet_length({{ text }})")
    assert project.rebuilt_by() == {"sizes"}
    project.edit("macros/size.sql", "default__size_of", "other__size_of")
    assert "define `default__size_of`" in project.run("build", expect=2).output


def test_passages_are_kept_by_the_same_documents_without_a_window_over_all(spark_project):
    texts = [f"shared line {number % 50}\nown line {number}" for number in range(700)]
    model = """
        with listed as (select doc_id, record, text_passages(text, 'line') as passages from {{ ref('docs') }})
        from ({{ repeated_passages('listed', order='record % 7 desc, record') }})
    """
    files = {"data/a.jsonl": documents(*texts), "models/cuts.sql": TABLE + model}
    spark_project.write(SOURCE | files).run("build")
    spark_project.run("build", "--target", "spark")
    spark = on_target(spark_project, "spark")
    assert contents(spark, "cuts") == contents(spark_project, "cuts")
    assert spark.query("select count(*), count(distinct kept_doc_id) from cuts") == [(650, 50)]
    assert "No Partition Defined" not in (spark.target / "spark.log").read_text()


def test_selections_keep_the_same_documents_without_a_window_over_all(spark_project):
    texts = ["x" * Random(number).randrange(1, 40) + str(number % 500) for number in range(700)]
    calls = {
        "highest": "top_k(ref('docs'), ['nullif(length(text) % 5, 0)', 'length(text)'], count=333)",
        "middle": "percentile_range(ref('docs'), 'length(text)', 0.3, 0.55)",
        "sampled": "random_sample(ref('docs'), share=0.4)",
        "weighted": "weighted_sample(ref('docs'), 'nullif(record % 3, 0)', [1, 3], 400)",
        "grouped": "top_k(ref('docs'), 'length(text)', none, 0.5, ['nullif(record % 2, 0)', 'record > 100'])",
        "common": "most_frequent(ref('docs'), 'nullif(record % 300, 0)', count=150)",
    }
    files = {f"models/{name}.sql": TABLE + "{{ " + call + " }}" for name, call in calls.items()}
    spark_project.write(SOURCE | files | {"data/a.jsonl": documents(*texts)}).run("build")
    spark_project.run("build", "--target", "spark")
    for name, count in zip(calls, (333, 175, 280, 400, 350, 400), strict=True):
        sql = f"select record from {name} order by record"
        assert on_target(spark_project, "spark").query(sql) == spark_project.query(sql)
        assert len(spark_project.query(sql)) == count
        (compiled,) = spark_project.root.glob(f"target/spark/compiled/**/{name}.sql")
        buckets = {"weighted": "weight_number, draw_bucket", "grouped": "sort_group, order_range"}
        assert f"partition by {buckets.get(name, 'order_range')}" in compiled.read_text()


@pytest.mark.spark
def test_a_materialized_cte_reads_its_input_once_for_two_readers(project, tmp_path):
    (events := tmp_path / "events").mkdir()
    logging = {"enabled": True, "dir": str(events), "compress": False, "rolling.enabled": False}
    profile = {"type": "spark", "conf": {f"spark.eventLog.{key}": value for key, value in logging.items()}}
    model = """
        with measured as materialized (select record, length(text) as size from {{ ref('docs') }})
        select record, size from measured where size > (select avg(size) from measured)
    """
    corpus = documents(*("x" * size for size in range(1, 101)))
    files = {"profiles/spark.yml": json.dumps(profile), "models/long.sql": TABLE + model}
    project.write(SOURCE | files | {"data/a.jsonl": corpus}).run("build", "--target", "spark")
    assert on_target(project, "spark").query("select count(*) from long") == [(50,)]
    (log,) = events.glob("local-*")
    tasks = filter(None, (json.loads(line).get("Task Metrics") for line in log.read_text().splitlines()))
    # To Spark, a scan reads one record for each of its tasks, and here there is one part.
    assert sum(task["Input Metrics"]["Records Read"] for task in tasks) == 1
