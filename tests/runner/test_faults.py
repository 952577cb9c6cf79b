"""Real builds are killed, interrupted, starved of disk and run twice at once."""

import json
import os
import shutil
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path
from random import Random

import pytest

from clusters import files_under
from projects import Project, Reader, documents, jsonl, read_until, wait_until
from small_disks import small_disk

pytestmark = pytest.mark.slow

# A build stops in `hold` for as long as the file `hold-<text>` exists.
UDFS = """
    import time
    from pathlib import Path
    from etl import udf

    @udf
    def hold(text: str) -> str:
        while len(text) < 9 and Path(f"hold-{text}").exists():
            Path("holding").touch()
            time.sleep(0.02)
        return text
"""
MODELS = {
    "udfs/hold.py": UDFS,
    "models/docs.sql": "from {{ source('raw', 'corpus') }}",
    "models/loud.sql": """
        {{ config(materialized='external', export=['jsonl', 'parquet']) }}
        select doc_id, upper(hold(text)) as text from {{ ref('docs') }}
    """,
    "models/shuffled.sql": """
        {{ config(materialized='table', export='jsonl') }}
        select doc_id, text from {{ ref('loud') }} order by doc_id
    """,
}


def corpus(edition, files=8):
    """Enough to be read by several processes. Each file starts with its own name."""
    random = Random(edition)
    return {
        f"data/{number}.jsonl": documents(str(number), *(random.randbytes(1500).hex() for _ in range(200)))
        for number in range(files)
    }


def contents(project):
    """Each table and export by itself, since each is published by itself."""
    tables = {
        name: project.query(f"select doc_id, md5(text) from {name}") for name in ("docs", "loud", "shuffled")
    }
    folders = (path for path in (project.target / "export").iterdir() if not path.name.startswith("."))
    exports = {
        f"export/{one.name}": {name: hash(data) for name, data in files_under(one).items()} for one in folders
    }
    return tables | exports


@pytest.fixture(scope="module")
def editions(tmp_path_factory):
    """What unbroken builds of the old corpus and of the new one give."""
    project = Reader(tmp_path_factory.mktemp("unbroken")).write({"project.yml": "name: demo", **MODELS})
    found = []
    for edition in ("old", "new"):
        project.write(corpus(edition)).run("build")
        found.append(contents(project))
    assert len(found[0]) == 5 and all(found[0][name] != found[1][name] for name in found[0])
    return found


@pytest.fixture
def stale(reader):
    """Built from the old corpus, with the new one in its place."""
    reader.write(MODELS | corpus("old")).run("build")
    return reader.write(corpus("new"))


def hold_at(project, start, file, *flags):
    project.write({f"hold-{file}": ""})
    build = start(project, *flags)
    wait_until((project.root / "holding").exists)
    return build


def assert_whole(project, editions):
    found = contents(project)
    assert [name for name in editions[0] if all(found[name] != one[name] for one in editions)] == []


def assert_recovers(project, editions):
    output = project.run("build").output
    assert contents(project) == editions[1]
    assert list(project.target.rglob(".tmp-*")) == []
    return output


def test_killed_at_random_moments(stale, editions, start):
    def is_interrupted(moment, seconds):
        """Kill a build some seconds after it says `moment`, and tell whether it was still at work."""
        build = start(stale)
        has_said_it = any(moment in line for line in build.stdout)
        time.sleep(seconds * has_said_it)
        build.kill()
        rest = build.communicate()[0]  # ends only once no worker is left either
        assert_whole(stale, editions)
        return has_said_it and build.returncode == -signal.SIGKILL and "Done." not in rest

    def is_interrupted_from_the_start(moment, seconds):
        shutil.rmtree(stale.target)
        shutil.copytree(before, stale.target)
        return is_interrupted(moment, seconds)

    random, before, killed_twice = Random(1), shutil.copytree(stale.target, stale.root.parent / "before"), 0
    # Timed from the build's own lines, so that the kills fall in each step on a machine of any speed.
    for moment in (
        "START source",
        "raw.corpus: ",
        "START sql external",
        "Exported loud",
        "Exported shuffled",
    ):
        # A build that ends before its kill is run again, and killed sooner.
        delay = random.uniform(0, 0.3)
        assert any(is_interrupted_from_the_start(moment, delay / 4**tries) for tries in range(5)), moment
        # The next build may be past that moment, and then runs to its end.
        killed_twice += is_interrupted(moment, random.uniform(0, 0.3))
        assert_recovers(stale, editions)
    assert killed_twice


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT], ids=["kill", "ctrl-c"])
def test_a_stopped_build_goes_on_from_its_finished_parts(stale, editions, start, stop):
    build = hold_at(stale, start, 5, "--threads", 1)
    os.killpg(build.pid, stop)
    time.sleep(0.2)
    (stale.root / "hold-5").unlink()
    output = build.communicate()[0]
    if stop == signal.SIGINT:
        assert build.returncode == 130 and "Interrupted" in output and "Traceback" not in output
    assert_whole(stale, editions)
    assert contents(stale)["loud"] == editions[0]["loud"]
    output = assert_recovers(stale, editions)
    assert "START source" not in output
    assert any(f"loud: {count} of 8 parts were already stored" in output for count in (5, 6, 7))


@pytest.mark.parametrize(
    "sql",
    [
        "select sum(hash(range)) as n from range(1000000000000)",
        "select max(hold('x' || range)) as text from range(9)",
    ],
    ids=["query", "udf"],
)
def test_ctrl_c_within_a_query(project, start, sql):
    model = "{{ config(materialized='table') }} " + sql
    build = start(
        project.write({"udfs/hold.py": UDFS, "hold-x0": "", "models/slow.sql": model}), "--threads", 1
    )
    read_until(build, "START")
    if "hold" in sql:
        wait_until((project.root / "holding").exists)
    else:
        time.sleep(1.5)
    os.killpg(build.pid, signal.SIGINT)
    assert "Interrupted. The next build" in build.communicate(timeout=60)[0]
    assert (build.returncode, project.having("skipped")) == (130, {"slow"})


def workers_of(build):
    if sys.platform != "linux":
        pytest.skip("needs /proc")
    return list(map(int, Path(f"/proc/{build.pid}/task/{build.pid}/children").read_text().split()))


def stop_a_worker(project, start):
    """A build that is reading a large file, with one of its workers frozen."""
    project.write({"data/large.jsonl": jsonl([{"text": "word " * 20}]) * 600_000})
    build = start(project, "--threads", 2)
    worker = wait_until(lambda: workers_of(build))[0]
    os.kill(worker, signal.SIGSTOP)
    return build, worker


def spans_read(project):
    with suppress(FileNotFoundError):
        return (project.target / "store/raw.corpus/inputs.jsonl").read_text().splitlines()
    return []


def test_ctrl_c_while_reading_keeps_the_finished_spans(reader, start):
    build, worker = stop_a_worker(reader, start)
    finished = wait_until(lambda: spans_read(reader)[:2] if len(spans_read(reader)) > 2 else None)
    os.killpg(build.pid, signal.SIGINT)
    output = build.communicate()[0]
    assert build.returncode == 130 and "Traceback" not in output and not Path(f"/proc/{worker}").exists()

    part = reader.target / f"store/raw.corpus/parts/{json.loads(finished[0])['documents'][0][0]}.parquet"
    written = part.stat().st_mtime_ns
    reader.run("build")
    assert part.stat().st_mtime_ns == written
    assert reader.column("select record from docs") == list(range(1, 600_001))


def test_a_reader_that_dies_names_its_file(reader, start):
    build, worker = stop_a_worker(reader, start)
    os.kill(worker, signal.SIGKILL)
    assert "large.jsonl: the process that read it ended: Killed" in build.communicate()[0]
    assert build.returncode == 1


@pytest.mark.parametrize(
    "change",
    [lambda file: file.truncate(50), lambda file: file.write(documents("more"))],
    ids=["cut", "added"],
)
def test_a_file_that_changes_while_it_is_read(reader, start, change):
    reader.read({"a.jsonl": documents("a")})
    reader.write({"data/b.jsonl": documents("b")}).run("build")
    build, worker = stop_a_worker(reader, start)
    with (reader.root / "data/large.jsonl").open("ab") as file:
        change(file)
    with suppress(ProcessLookupError):  # the other worker may have noticed already
        os.kill(worker, signal.SIGCONT)
    assert "large.jsonl: the file changed during the build" in build.communicate()[0]
    assert (build.returncode, reader.texts()) == (1, ["a", "b"])
    reader.read({"large.jsonl": documents("c")})
    assert reader.texts() == ["a", "b", "c"]


def test_a_file_that_changes_after_it_was_read(reader, editions, start):
    build = hold_at(reader.write(MODELS | corpus("old")), start, 0)
    reader.write(corpus("new"))
    (reader.root / "hold-0").unlink()
    build.communicate()
    assert (build.returncode, contents(reader)) == (0, editions[0])
    assert_recovers(reader, editions)


def test_a_second_build_waits_and_says_for_whom(stale, editions, start):
    first = hold_at(stale, start, 3)
    second = start(stale)
    read_until(second, f"Waiting for process {first.pid} on ")
    assert contents(stale) == editions[0]
    (stale.root / "hold-3").unlink()
    assert "START" not in second.communicate()[0]
    assert (first.wait(), second.returncode, contents(stale)) == (0, 0, editions[1])


def test_a_full_disk(reader, editions, tmp_path):
    target = tmp_path / "disk/target"

    def build():
        return disk.build(reader, "--target-path", target)

    def copied_out():
        """Copy the target to the same path outside, since the warehouse holds absolute paths."""
        shutil.rmtree(target, ignore_errors=True)
        project = Project(reader.root)
        project.target = shutil.copytree(disk.seen / "target", target)
        return project

    with small_disk(target.parent) as disk:
        reader.write(MODELS | corpus("old"))
        assert build()[0] == 0
        reader.write(corpus("new"))
        failures = 0
        for megabytes in (0, 1, 3, 4, 8, 12, 16, 20):
            disk.leave_free(megabytes << 20)
            code, output = build()
            if code:
                failures += 1
                assert code == 1 and "No space left" in output and "unexpected" not in output, output
            assert_whole(copied_out(), editions)
        (disk.seen / "filler").unlink()
        assert failures >= 4 and build()[0] == 0
        assert contents(copied_out()) == editions[1]


SWALLOWING = """import contextlib, signal, etl.engines.part_writer as writing
write = writing.Writer.write
def swallowing(self):
    with contextlib.suppress(KeyboardInterrupt):
        signal.raise_signal(signal.SIGINT)
    return write(self)
writing.Writer.write = swallowing"""


def test_a_ctrl_c_that_a_library_swallows_still_stops_the_model(project):
    project.write({"models/numbers.sql": "{{ config(materialized='external') }} from range(10)"})
    project.run("build", prelude=SWALLOWING, expect=130)
    assert project.rebuilt_by() == {"numbers"}
