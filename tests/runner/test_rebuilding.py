"""A change rebuilds what depends on it, and nothing else."""

import os
import shutil

import pytest

from projects import SOURCE, documents

TABLE = "{{ config(materialized='external') }}\n"


@pytest.fixture
def built(project):
    project.write(
        SOURCE
        | {
            "project.yml": "name: demo\nvars: {least: 1}\n",
            "data/a.jsonl": documents("one", "two words"),
            "seeds/labels.csv": "id,label\n0,x\n",
            "macros/m.sql": (
                "{% macro outer() %}{{ inner() }}{% endmacro %}{% macro inner() %}1{% endmacro %}"
            ),
            "udfs/helper.py": (
                "STEP = 1\n\ndef bump(n):\n    return n + STEP\n\ndef unused():\n    return 0\n"
            ),
            "udfs/sizes.py": """
                from etl import udf
                from helper import bump

                @udf
                def size_of(text: str) -> int:
                    return bump(len(text))
            """,
            "models/by_var.sql": "select * from {{ ref('docs') }} where length(text) >= {{ var('least') }}",
            "models/by_macro.sql": TABLE + "select {{ outer() }} as n from {{ ref('docs') }}",
            "models/by_udf.sql": TABLE + "select size_of(text) as n from {{ ref('docs') }}",
            "models/by_seed.sql": "select * from {{ ref('labels') }}",
            "models/last.sql": TABLE + "select sum(n) as total from {{ ref('by_udf') }}",
            "models/docs.yml": "models: [{name: docs, columns: [{name: id, data_tests: [unique]}]}]",
        }
    ).run("build")
    return project


def test_the_same_build_twice_runs_nothing(built):
    warehouse = (built.target / "warehouse.duckdb").stat()
    imports = built.run("build", env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert {result["status"] for result in built.results().values()} == {"reused"}
    assert (built.target / "warehouse.duckdb").stat().st_mtime_ns == warehouse.st_mtime_ns
    assert " sqlglot\n" in imports
    assert not any(f" {heavy}\n" in imports for heavy in ("duckdb", "pyarrow", "numba", "great_expectations"))


def test_each_kind_of_change_rebuilds_only_its_dependents(built):
    built.edit("macros/m.sql", "%}1{%", "%}2{%")
    assert built.rebuilt_by() == {"by_macro"}
    built.edit("udfs/helper.py", "STEP = 1", "STEP = 100")
    assert built.rebuilt_by() == {"by_udf", "last"}
    assert built.column("select total from last") == [212]
    built.edit("seeds/labels.csv", "x", "y")
    assert built.rebuilt_by() == {"by_seed"}
    assert built.rebuilt_by(least=5) == {"by_var"}
    built.write({"data/a.jsonl": documents("ONE", "two words")})
    assert built.rebuilt_by(least=5) == {"docs", "by_var", "by_macro", "by_udf", "last"}


def test_comments_layout_threads_and_location_rebuild_nothing(built, tmp_path):
    built.edit("models/by_udf.sql", "select ", "-- why\nSELECT\n    ")
    built.edit("models/docs.yml", "name: docs,", "name: docs, description: New, config: {tags: [a]},")
    built.edit("udfs/sizes.py", "    return", '    """Documented."""\n    # explained\n    return')
    built.edit("udfs/helper.py", "return 0", "return 1")
    os.utime(built.root / "data/a.jsonl", (1, 1))
    moved = type(built)(built.root.rename(tmp_path / "moved [1] o'clock"))
    assert moved.rebuilt_by("--threads", 1, "--memory-limit", "1GB") == set()
    assert moved.column("select total from last") == [14]


def test_an_edit_that_keeps_size_and_time_is_noticed(built):
    path = built.root / "data/a.jsonl"
    before = path.stat()
    path.write_bytes(documents("uno", "two words"))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    built.run("build")
    assert "uno" in built.column("select text from docs")


def test_only_a_new_file_is_processed_and_a_failed_build_resumes(project):
    spy = """
        from etl import udf

        @udf
        def spy(text: str) -> str:
            # A file that it only looked for would be an input, and a change in that would rebuild all.
            with open("tries.txt", "a") as tries:
                if text == "b" and not tries.tell():
                    tries.write("once")
                    raise ValueError("not now")
            with open("seen.txt", "a") as log:
                print(text, file=log)
            return text
    """
    project.write(
        SOURCE
        | {"udfs/spy.py": spy, "models/out.sql": TABLE + "select spy(text) as text from {{ ref('docs') }}"}
    )
    project.write({"data/a.jsonl": documents("a"), "data/b.jsonl": documents("b")})
    project.run("build", "--threads", 1, expect=1)
    project.run("build")
    project.write({"data/0.jsonl": documents("c")}).run("build")
    assert (project.root / "seen.txt").read_text().split() == ["a", "b", "c"]
    assert project.column("select text from out") == ["c", "a", "b"]


@pytest.mark.slow
def test_a_kernel_sees_an_edit_to_a_helper_in_another_file(project, tmp_path):
    helper = "from numba import njit\n\n@njit(cache=True)\ndef step():\n    return 1\n"
    kernel = """
        from numba import njit
        from etl import udf
        from .helper import step

        @njit(cache=True)
        def add(n):
            return n + step()

        @udf
        def bumped(n: int) -> int:
            return add(n)
    """
    project.write(
        {"udfs/helper.py": helper, "udfs/kernel.py": kernel, "models/m.sql": TABLE + "select bumped(1)"}
    )
    cache = {"XDG_CACHE_HOME": str(tmp_path / "cache")}
    assert "Compiling the kernels in udfs/kernel.py" in project.run("build", env=cache).output
    assert "Compiling" not in project.run("build", "--target-path", "other", env=cache).output
    project.edit("udfs/helper.py", "return 1", "return 5")
    project.run("build", env=cache)
    assert project.query("from m") == [(6,)]
    project.run("build", "--full-refresh", env={"XDG_CACHE_HOME": str(project.root / "project.yml")})


def test_a_forgotten_var_stops_a_build_that_would_replace_parents(built):
    built.write({"models/after.sql": "select * from {{ ref('by_var') }}"}).run("build", least=5)
    assert """--vars '{"least": 5}'""" in built.run("build", "-s", "after", expect=2).output
    built.run("test")
    assert len(built.show("from after")) == 1
    assert built.rebuilt_by("-s", "after", least=2) == {"by_var", "after"}
    assert built.rebuilt_by("-s", "+after") == {"by_var", "after"}


def test_the_store_keeps_two_builds_and_mends_lost_files(built):
    for number in range(2, 6):
        built.write({"macros/m.sql": f"{{% macro outer() %}}{number}{{% endmacro %}}"}).run(
            "build", "-s", "by_macro"
        )
    parts = built.target / "store/by_macro/parts"
    assert len(list(parts.iterdir())) == 2
    shutil.rmtree(parts)
    (built.target / "warehouse.duckdb").unlink()
    assert built.rebuilt_by() == {"by_macro"}
    assert built.column("from by_macro") == [5, 5]


def test_a_removed_model_leaves_the_warehouse(built):
    (built.root / "models/last.sql").unlink()
    built.run("build")
    assert "last" not in built.column("show tables")
    assert "by_udf" in built.column("show tables")


def test_a_store_from_a_later_release_is_refused(built):
    built.edit("target/dev/store/manifest.json", '"format": 2', '"format": 99')
    assert "upgrade corpus-etl" in built.run("build", expect=2).output


@pytest.mark.slow
def test_a_damaged_or_unusable_cache_changes_nothing(project, tmp_path):
    cache = {"XDG_CACHE_HOME": str(tmp_path / "cache")}
    model = "{{ config(materialized='table') }} select canonical_url('b') as b, {{ sql_string('a') }} as a"
    project.write({"models/m.sql": model}).run("build", env=cache)
    kept = list(tmp_path.glob("cache/corpus-etl/compiled/*"))
    assert len(kept) > 2
    for path in kept:
        path.write_bytes(path.read_bytes()[:9])
    for home in (cache, {"XDG_CACHE_HOME": str(kept[0])}):
        project.run("build", env=home)
        assert project.having("reused") == {"m"}
