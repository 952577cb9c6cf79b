"""A large model's parts are made in worker processes, with the same results."""

import os
import signal
from pathlib import Path

import pytest

from projects import jsonl, wait_until

ALWAYS = """import etl.engines.duckdb_engine as engine, etl.engines.part_workers as workers
assert workers._WORTH_PROCESSES_BYTES and engine._LEAST_STORED_BYTES
workers._WORTH_PROCESSES_BYTES = engine._LEAST_STORED_BYTES = 1"""
UDFS = """
    import multiprocessing, os, time
    from pathlib import Path

    from etl import Batch, udf

    LOADED = []

    def is_worker():
        return multiprocessing.parent_process() is not None

    @udf(offload=True)
    def where_batch(text: Batch[str]) -> Batch[bool]:
        return [is_worker()] * len(text)

    @udf
    def where_unasked(text: Batch[str]) -> Batch[bool]:
        return [is_worker()] * len(text)

    @udf(side_effects=True)
    def where_paid(text: str) -> bool:
        return is_worker()

    @udf
    def where_row(text: str) -> bool:
        return is_worker()

    @udf
    def where_heavy(text: str) -> bool:
        if not LOADED:
            LOADED.append(b"x" * (400 << 20))
        return is_worker()

    @udf
    def fails(text: str) -> int:
        return 1 // (text != "2 1")

    @udf
    def crashes(text: str) -> str:
        if is_worker() and text == "2 1":
            os._exit(3)
        return text

    @udf
    def hangs(text: str, at: str) -> str:
        if is_worker() and text == at:
            Path(f"{os.getpid()}.pid").touch()
            time.sleep(600)
        return text

    @udf
    def suffixed(text: str) -> str:
        return text + Path("suf" + "fix.txt").read_text()
"""


@pytest.fixture
def build(reader, start):
    files = {f"data/{file}.jsonl": jsonl({"text": f"{file} {row}"} for row in range(3)) for file in range(4)}
    reader.write({"udfs/own.py": UDFS, **files})

    def run(columns, *flags, waits=True):
        model = f"{{{{ config(materialized='external') }}}} select {columns} from {{{{ ref('docs') }}}}"
        started = start(reader.write({"models/out.sql": model}), "--threads", 2, *flags, prelude=ALWAYS)
        return started.communicate()[0] if waits else started

    return run


@pytest.mark.slow
@pytest.mark.parametrize(
    ("call", "flags", "is_in_worker"),
    [
        ("where_batch(text)", [], True),
        ("where_row(repair_unicode(text))", [], True),
        ("where_unasked(text)", [], False),
        ("where_paid(text)", [], False),
        ("where_batch(text)", ["--no-optimize"], False),
        ("where_batch(text)", ["--memory-limit", "600MB"], False),
        ("where_row(text)", ["--memory-limit", "1200MB"], True),
        ("where_heavy(text)", ["--memory-limit", "1200MB"], False),
    ],
)
def test_which_parts_go_to_workers(reader, build, call, flags, is_in_worker):
    assert "ERROR=0" in build(call, *flags)
    assert reader.column("from out") == [is_in_worker] * 12


@pytest.mark.slow
def test_workers_write_to_a_store_on_s3(reader, build, s3):
    reader.write({"profiles/dev.yml": "type: duckdb\nstore: s3://corpus/store\n"})
    assert "ERROR=0" in build("where_batch(text) as moved")
    assert reader.show("select count(*) as n from out where moved") == [{"n": 12}]


def test_an_error_in_a_worker_names_the_document(build):
    said = build("fails(text)")
    assert "own.py:" in said and "ZeroDivisionError" in said and "Traceback" not in said
    assert "2.jsonl" in said.partition("Document:")[2]


def test_the_part_of_a_worker_that_ends_runs_again(reader, build):
    assert "A worker process ended (exit code 3)" in build("crashes(text)")
    assert reader.column("from out") == reader.texts()


@pytest.mark.parametrize("text", ["0 0", "2 1"], ids=["in the trial", "in a part"])
def test_ctrl_c_ends_the_workers(reader, build, text):
    started = build(f"hangs(text, '{text}')", waits=False)
    worker = wait_until(lambda: list(reader.root.glob("*.pid")))[0].stem
    os.killpg(started.pid, signal.SIGINT)
    assert "Traceback" not in started.communicate()[0]
    assert started.returncode == 130 and not Path(f"/proc/{worker}").exists()


@pytest.mark.slow
def test_a_file_that_only_a_worker_read_makes_the_model_stale(reader, build):
    for suffix in ("!", "?"):
        reader.write({"suffix.txt": suffix})
        build("suffixed(text)")
        assert reader.column("from out") == [text + suffix for text in reader.texts()]


@pytest.mark.slow
def test_a_data_test_counts_the_rows_of_every_part(reader, start):
    files = {f"data/{file}.jsonl": jsonl([{"text": "ann@mailroom.zz"}, {"text": "no"}]) for file in range(4)}
    test = "from {{ ref('docs') }} where mask_pii(text) <> text"
    reader.write({**files, "tests/all.sql": test, "tests/few.sql": "{{ config(limit=3) }} " + test})
    said = start(reader, "--threads", 2, prelude=ALWAYS).communicate()[0]
    assert "the test found 4 rows" in said and "the test found 3 rows" in said


@pytest.mark.slow
def test_the_pipeline_exports_the_same_from_workers(pipeline, start):
    def exported():
        files = sorted((pipeline.target / "export").rglob("*"))
        return {path: path.read_bytes() for path in files if path.suffix in (".jsonl", ".bin", ".idx")}

    before = exported()
    saying = """
caller = workers.PartWorkers.caller
workers.PartWorkers.caller = lambda *given: print("In workers") or caller(*given)"""
    said = start(pipeline, "--threads", 2, "--full-refresh", prelude=ALWAYS + saying).communicate()[0]
    assert "ERROR=0" in said and "In workers" in said
    assert exported() == before != {}
