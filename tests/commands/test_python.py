"""`etl.Project`, in a process that lives on."""

import contextlib
import json
import os
import re
import signal
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pytest

import etl
from projects import REPOSITORY, Project, wait_until

MODEL = "{{ config(materialized='table') }} select changed({{ var('start') }}) as n"
GATE = "models: [{name: numbers, columns: [{name: n, data_tests: [not_null]}]}]"


def with_udf(project, body):
    udf = f"import os, time\nfrom etl import udf\n\n@udf\ndef changed(n: int) -> int:\n    {body}\n"
    files = {"project.yml": "name: demo\nvars: {start: 1}", "udfs/changed.py": udf}
    return project.write(files | {"models/numbers.sql": MODEL, "models/numbers.yml": GATE})


@pytest.mark.slow
def test_calls_see_edits_and_leave_the_caller_as_it_was(project, tmp_path, capsys):
    def state():
        return os.getcwd(), dict(os.environ), signal.getsignal(signal.SIGINT), sys.getswitchinterval()

    before = state()
    with contextlib.chdir(with_udf(project, "return n + 1").root / "models"):
        first = etl.Project(vars={"start": np.int64(5)}, target_path="../out")
    other = with_udf(Project(tmp_path / "other"), "return -n")
    (built,) = [row for row in first.build().to_pylist() if row["name"] == "numbers"]
    assert (built["status"], built["rows"], built["unique_id"]) == ("success", 1, "model.demo.numbers")
    assert "OK created sql table model main.numbers" in capsys.readouterr().out
    assert (project.root / "out/warehouse.duckdb").exists()

    assert etl.Project(other.root, quiet=True).query("from numbers").to_pydict() == {"n": [-1]}
    assert capsys.readouterr() == ("", "")
    with_udf(project, "return n * 10")
    rows = first.query("select n, changed(range) as new from {{ ref('numbers') }}, range(3000) order by new")
    assert rows.equals(pa.table({"n": [6] * 3000, "new": range(0, 30000, 10)}))
    assert state() == before


@pytest.mark.slow
def test_failures_raise_with_the_commands_words(project):
    with pytest.raises(etl.Error, match=r"there is no project\.yml here"):
        etl.Project(project.root / "elsewhere")
    called = etl.Project(with_udf(project, "return None").root)
    with pytest.raises(etl.Error, match="not_null") as failed:
        called.build("numbers")
    assert {row["name"]: row["status"] for row in failed.value.results.to_pylist()}["numbers"] == "fail"

    with pytest.raises(etl.Error, match="did you mean `start`") as refused:
        called.build(vars={"strat": 2})
    said = re.sub(r"(?m)^[\d:]+  ", "", project.run("build", strat=2, expect=2).stderr)
    assert (f"Error: {refused.value}\n", refused.value.results) == (said, None)

    with_udf(project, "os.kill(os.getpid(), 9)")
    with pytest.raises(etl.Error, match="Killed"):
        called.query("select changed(1)")


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL], ids=["interrupt", "restart"])
def test_a_build_ends_with_its_caller(project, ending):
    started = project.root / "started"
    with_udf(project, f"print(os.getsid(0), file=open({str(started)!r}, 'a')); time.sleep(0.0002); return n")
    project.write(
        {"models/numbers.sql": MODEL.replace("{{ var('start') }}", "range") + " from range(9999999)"}
    )
    script = "import etl, signal; signal.signal(2, signal.default_int_handler); etl.Project().build()"
    with subprocess.Popen([sys.executable, "-c", script], cwd=project.root, stderr=subprocess.PIPE) as caller:
        builder = wait_until(lambda: started.exists() and started.read_text()).split()[0]
        caller.send_signal(ending)
        try:
            assert (b"KeyboardInterrupt" in caller.communicate(timeout=120)[1]) == (ending == signal.SIGINT)
        finally:
            caller.kill()

    def has_ended():
        state = subprocess.run(["ps", "-o", "stat=", "-p", builder], capture_output=True, text=True).stdout
        return state.strip()[:1] in ("", "Z")

    assert has_ended() if ending == signal.SIGINT else wait_until(has_ended)
    assert "Waiting" not in with_udf(project, "return n").run("build").output


@pytest.mark.slow
def test_the_examples_run_and_why_is_the_commands(pipeline):
    script = [sys.executable, REPOSITORY / "examples/try_thresholds.py", pipeline.root]
    strict, usual, lost = map(
        int, re.findall(r"(\d+) (?:doc|are)", subprocess.check_output(script, text=True))
    )
    assert strict < usual
    assert [usual, usual + lost] == pipeline.column(
        "select count(*) from filtered union all select count(*) from scored order by 1"
    )

    page = "".join(
        re.findall(r"```python\n(.*?)```", (REPOSITORY / "docs/reference/python.md").read_text(), re.DOTALL)
    )
    exec(page.replace("my_corpus", str(pipeline.root)), names := {})
    assert names["failed"] == ["every_license_is_allowed", "filtered"]
    assert "en" in set(names["languages"].language)
    (verdict,) = names["verdicts"].to_pylist(maps_as_pydicts="strict")
    verdict["details"] = json.loads(verdict["details"])
    assert verdict == json.loads(pipeline.run("why", "0-6", "--output", "json").stdout)


def test_importing_the_package_loads_no_other():
    script = "import sys; before = set(sys.modules); import etl; print(*set(sys.modules) - before)"
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert {name.partition(".")[0] for name in loaded} - sys.stdlib_module_names == {"etl"}
    assert "subprocess" not in loaded


def test_examples_use_only_the_public_api_and_each_has_a_test():
    tests = "".join(path.read_text() for path in (REPOSITORY / "tests").rglob("test_*.py"))
    examples = list((REPOSITORY / "examples").glob("*.py"))
    assert examples
    for path in examples:
        assert f'"examples/{path.name}"' in tests
        assert set(re.findall(r"\betl\.(\w+)", path.read_text())) <= {"loader", *etl.__all__}
