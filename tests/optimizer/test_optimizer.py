"""Each pass, seen through the rows that UDFs are given."""

import json
import os
import re
import signal
from collections import Counter

import pytest

from clusters import files_under
from projects import SOURCE, documents, wait_until

UDFS = """
    import os
    import time
    from etl import shared, udf

    def note(name, text):
        with open("calls.txt", "a") as log:
            log.write(f"{name} {os.getpid()} {text}\\n")

    @udf
    def slow(text: str) -> int:
        note("slow", text)
        time.sleep(0.001)
        return len(text)

    @udf
    def cheap(text: str) -> bool:
        return text.endswith("0")

    @udf
    def reverse(text: str) -> str:
        note("reverse", text)
        time.sleep(0.001)
        return text[::-1]

    @udf
    def shout(text: str) -> str:
        note("shout", text)
        time.sleep(0.001)
        return text.upper()

    @udf(side_effects=True)
    def paid(text: str) -> bool:
        note("paid", text)
        return text.endswith("00")

    @udf(deterministic=False)
    def draw(text: str) -> int:
        note("draw", text)
        time.sleep(0.001)
        return 1

    @udf(remember=True)
    def score(text: str) -> list[float]:
        note("score", text)
        return [len(text) / 3]

    @shared
    def words(text):
        note("words", text)
        return text.split()

    @udf
    def word_total(text: str) -> int:
        return len(words(text))

    @udf
    def last_word(text: str, suffix: str = "!") -> str:
        return words(text)[-1] + suffix

    @udf
    def tenth(text: str) -> bool:
        return 1 / (int(text.split()[1]) % 500 != 499) > 0 and text.endswith("0")
"""
ROWS = 1000
# A twentieth of the rows, for each time that a call is measured.
SAMPLE = 50
DOCS = "{{ ref('docs') }}"


def stored(sql, **config):
    settings = "".join(f", {key}={value!r}" for key, value in config.items())
    return f"{{{{ config(materialized='external'{settings}) }}}} {sql}"


def ephemeral(sql, **config):
    return stored(sql, **config).replace("external", "ephemeral")


@pytest.fixture
def calls(project):
    """Builds some models, and counts the calls of each UDF."""
    texts = documents(*(f"text {number}" for number in range(ROWS)))
    project.write(SOURCE | {"udfs/spies.py": UDFS, "data/a.jsonl": texts})

    def build(*flags, **models):
        project.write({f"models/{name}.sql": sql for name, sql in models.items()} | {"calls.txt": ""})
        build.output = project.run("build", *flags).output
        build.lines = [line.split(" ", 2) for line in (project.root / "calls.txt").read_text().splitlines()]
        return Counter(name for name, _, _ in build.lines)

    return build


@pytest.mark.slow
def test_a_costly_udf_sees_only_the_survivors_of_a_later_model(project, calls):
    models = {
        "scored": ephemeral(f"select *, slow(text) as size from {DOCS} where slow(text) > 0"),
        "kept": stored("select id, size from {{ ref('scored') }} where cheap(text)"),
    }
    assert ROWS / 10 <= calls(**models)["slow"] <= ROWS / 10 + SAMPLE
    rows = project.query("from kept")
    assert calls("-f", "-s", "kept")["slow"] == ROWS / 10, "the second build has the first one's profile"
    assert calls("-f", "--skip-pass", "reorder")["slow"] == ROWS
    assert calls("-f", "--no-optimize")["slow"] > ROWS
    assert project.query("from kept") == rows
    assert not calls(), "the optimizer is no part of a fingerprint"
    assert project.having("success") == set()


@pytest.mark.parametrize(
    "inner",
    [
        f"select * replace (reverse(text) as text) from {DOCS}",
        f"select * from {DOCS} where reverse(text) <> '' qualify row_number() over (order by record) > 5",
        f"select * from {DOCS} where reverse(text) <> '' order by record limit 995",
        f"select * from {DOCS} where reverse(text) <> '' and draw(text) = 1",
    ],
    ids=["edit", "window", "limit", "not deterministic"],
)
def test_no_condition_moves_across(calls, inner):
    kept = stored(f"select text from ({inner}) where cheap(text)", allow_empty=True)
    assert calls(kept=kept)["reverse"] >= ROWS


@pytest.mark.parametrize("pin", [True, "slow", ["early"]])
def test_a_pinned_step_stays(calls, pin):
    early = ephemeral(f"select * from {DOCS} where slow(text) > 0", pin=pin)
    assert calls(early=early, kept=stored("from {{ ref('early') }} where cheap(text)"))["slow"] == ROWS


@pytest.mark.parametrize("pair", [["shout", "cheap"], ["kept", "loud"]])
def test_a_condition_crosses_an_edit_that_it_commutes_with(project, calls, pair):
    loud = ephemeral(f"select * replace (shout(text) as text) from {DOCS}")
    kept = stored("select text from {{ ref('loud') }} where cheap(text)", commute=[pair])
    assert calls(loud=loud, kept=kept)["shout"] == ROWS / 10
    assert project.column("from kept") == [f"TEXT {number}" for number in range(0, ROWS, 10)]


@pytest.mark.parametrize(
    ("hint", "said"),
    [({"pin": "slwo"}, "did you mean `slow`?"), ({"commute": ["slow", "cheap"]}, "a list of pairs of names")],
)
def test_a_wrong_hint_is_refused(project, calls, hint, said):
    project.write({"models/kept.sql": stored(f"from {DOCS} where slow(text) > 0", **hint)})
    assert said in project.run("build", expect=2).output


def test_a_udf_with_side_effects_gets_no_row_that_it_would_not_as_written(calls):
    kept = stored(f"from {DOCS} where slow(text) = 8 and paid(text) and cheap(text)")
    assert calls(kept=kept)["paid"] == 90
    assert all(len(text) == 8 for name, _, text in calls.lines if name == "paid")


@pytest.mark.parametrize(
    ("condition", "paid_for"),
    [("record > 50 or record < 0 or paid(text)", 50), ("(cheap(text) and paid(text)) or record = 2", 100)],
)
def test_and_and_or_still_guard_their_second_side(project, calls, condition, paid_for):
    kept = stored(f"select id from {DOCS} where slow(text) > 0 and ({condition})")
    assert calls(kept=kept)["paid"] == paid_for
    rows = project.query("from kept")
    calls("-f", "--no-optimize")
    assert project.query("from kept") == rows


def test_a_struct_keeps_the_names_that_it_takes_from_columns(project, calls):
    calls(
        kept=stored(
            f"select to_json(struct_pack(id)) as packed from {DOCS} where slow(text) = 6 and cheap(text)"
        )
    )
    assert project.column("from kept") == ['{"id":"0"}']


def test_very_many_conditions_run_as_written(project, calls):
    conditions = " and ".join(f"last_word(text, '{at}') <> '7{at}'" for at in range(60))
    calls(kept=stored(f"select id from {DOCS} where {conditions}"))
    assert project.column("select count(*) from kept") == [ROWS - 1]


def test_a_model_that_fails_in_another_order_runs_as_written(project, calls):
    short = f"select *, tenth(text) as is_tenth from {DOCS} where slow(text) < 8"
    calls(kept=stored(f"select text from ({short}) where is_tenth"))
    assert len(project.column("from kept")) == 10
    assert "kept ran as written" in calls.output

    # Left to itself, DuckDB would test the second condition first.
    calls(kept=stored(f"select text from {DOCS} where slow(text) < 8 and tenth(text)", pin=True))
    assert len(project.column("from kept")) == 10
    assert "ran as written" not in calls.output


def test_udfs_on_one_text_share_one_split(project, calls):
    kept = stored(f"select word_total(text) as a, last_word(text) as b, last_word(text, id) as c from {DOCS}")
    assert calls(kept=kept)["words"] == ROWS
    assert project.query("from kept")[7] == (2, "7!", "77")
    assert calls("-f", "--skip-pass", "fuse")["words"] == 3 * ROWS


def test_a_shared_helper_tells_equal_settings_apart(project, calls):
    code = """
        from etl import shared, udf

        @shared
        def tagged(text, tag):
            return f"{text} {tag}"

        @udf
        def tags(text: str) -> list[str]:
            return [tagged(text, tag) for tag in (1, 1.0, True, [1])]
    """
    project.write({"udfs/tags.py": code})
    calls(kept=stored(f"select tags(id) as tags, word_total(id) as total from {DOCS}"))
    assert project.column("from kept")[0] == ["0 1", "0 1.0", "0 True", "0 [1]"]


def test_a_call_that_is_not_deterministic_runs_each_time_that_it_is_written(calls):
    assert calls(kept=stored(f"select draw(text) as a, draw(text) as b from {DOCS}"))["draw"] == 2 * ROWS


READERS = {
    "one": stored("select sum(size) as total from {{ ref('sized') }}"),
    "two": stored("select id, size from {{ ref('sized') }} where size > 6"),
}


@pytest.mark.slow
def test_a_costly_ephemeral_model_is_computed_once_and_kept(project, calls):
    sized = ephemeral(f"select *, slow(text) as size from {DOCS}")
    assert ROWS <= calls(sized=sized, **READERS)["slow"] <= ROWS + 4 * SAMPLE
    assert not calls(three=stored("select max(size) as most from {{ ref('sized') }}"))
    assert project.query("select (from one), (select count(*) from two), (from three)") == [(7890, 990, 8)]
    assert calls("-f", "--skip-pass", "cache")["slow"] == 3 * ROWS

    for size in ("length(text)", "length(text) + 0"):
        calls(sized=ephemeral(f"select *, {size} as size from {DOCS}"))
    assert not list(project.target.glob("store/sized/parts/*")), "a cheap one is inlined, and the old rows go"


@pytest.mark.slow
def test_kept_rows_do_not_outlive_a_refresh_of_their_readers_or_the_files_that_these_list(project, calls):
    project.edit("udfs/spies.py", "return len(text)\n", "return int(open('size.txt').read())\n")
    project.write({"size.txt": "7"})
    calls(sized=ephemeral(f"select *, slow(text) as size from {DOCS}"), **READERS)
    project.write({"size.txt": "8"})
    assert calls("-f", "-s", "one", "two")["slow"] < 2 * ROWS
    assert project.query("select (from one), max(size) from two") == [(8 * ROWS, 8)]
    project.write({"size.txt": "9"})
    calls(one=stored("select sum(size) as total from {{ ref('sized') }}", files=["size.txt"]))
    assert project.column("from one") == [9 * ROWS]


def test_an_ephemeral_model_is_inlined_if_each_reader_needs_few_of_its_rows(calls):
    readers = {
        name: stored(f"from {{{{ ref('sized') }}}} where id like '%0{at}'") for at, name in enumerate("ab")
    }
    sized = ephemeral(f"select *, slow(text) as size from {DOCS}")
    assert 0 < calls(sized=sized, **readers)["slow"] < ROWS / 5


@pytest.mark.slow
def test_nothing_is_kept_past_a_udf_that_is_not_deterministic(calls):
    drawn = ephemeral(f"select *, draw(text) as drawn from {DOCS}")
    sized = ephemeral("select *, slow(text) + drawn as size from {{ ref('drawn') }}")
    assert calls(drawn=drawn, sized=sized, **READERS)["draw"] == 2 * ROWS


def test_a_remembered_udf_runs_only_on_new_texts(project, calls):
    def edited(texts):
        return stored(f"select id, {texts} as text from {DOCS} order by md5(id)")

    kept = stored("select id, score(text) as score from {{ ref('edited') }}")
    assert calls(edited=edited("text"), kept=kept)["score"] == ROWS
    assert calls(edited=edited("if(id like '%7', 'new', text)"))["score"] == 1
    assert project.column("select score from kept where id in ('7', '8', '88') order by id") == [
        [1],
        [2],
        [7 / 3],
    ]
    assert calls("-f", "-s", "kept")["score"] == ROWS * 0.9 + 1

    project.edit("udfs/spies.py", "len(text) / 3", "len(text) / 4")
    assert calls()["score"] == ROWS * 0.9 + 1
    (memory,) = project.target.glob("store/.remembered/score/*")
    memory.write_bytes(b"damaged" * 1000)
    project.write({"models/edited.sql": edited("text || '!'")})
    assert re.search(
        rf"{memory.name}: remembered.*\n(.*\n)?.*delete it", project.run("build", expect=1).output
    )


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ("remember=True, deterministic=False", "cannot be remembered"),
        ("remembr=True", "did you mean `remember`?"),
    ],
)
def test_wrong_options_of_a_udf_are_refused(project, calls, options, said):
    project.edit("udfs/spies.py", "remember=True", options)
    assert said in project.run("build", expect=2).output


@pytest.mark.slow
def test_a_slow_row_function_moves_to_processes_and_a_quick_one_stays(project, calls):
    def processes(*flags, **models):
        calls("-f", "--threads", 2, *flags, **models)
        return len({process for _, process, _ in calls.lines})

    assert processes(kept=stored(f"select word_total(text) as size from {DOCS}")) == 1
    project.edit("udfs/spies.py", "0.001", "0.0025")
    assert processes(kept=stored(f"select slow(text) as size from {DOCS}")) == 3
    assert project.column("from kept") == [len(f"text {number}") for number in range(ROWS)]
    assert processes() == 2, "an earlier build has shown that it pays"
    assert processes("--skip-pass", "offload") == 1


FRAIL = """
    import os
    import time
    from etl import udf

    @udf
    def frail(text: str) -> int:
        time.sleep(0.0025)
        if text == "text 100":
            FAULT
        return 1
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fault", "said"),
    [
        ("os.kill(os.getpid(), 11)", r"frail.py:6: the process that ran `frail` ended: Segmentation fault"),
        ("raise KeyError(text)", r"frail.py:9: the UDF `frail` raised KeyError"),
    ],
)
def test_a_fault_in_a_worker_names_the_udf_and_the_document(project, calls, fault, said):
    project.write({"udfs/frail.py": FRAIL.replace("FAULT", fault)})
    project.write({"models/kept.sql": stored(f"select id, frail(text) as one from {DOCS}")})
    project.write({"models/later.sql": stored(f"select id from {DOCS}")})
    output = project.run("build", "--threads", 2, expect=1).output
    assert re.search(said, output)
    assert "id '100'" in output
    assert project.having("success") == {"docs", "later"}


def test_ctrl_c_ends_the_workers(project, calls, start):
    stuck = "open('stuck.txt', 'w').write(str(os.getpid())); time.sleep(600)"
    project.write({"udfs/frail.py": FRAIL.replace("FAULT", stuck), "stuck.txt": ""})
    project.write({"models/kept.sql": stored(f"select frail(text) as one from {DOCS}")})
    build = start(project, "--threads", 2)
    worker = int(wait_until((project.root / "stuck.txt").read_text))
    build.send_signal(signal.SIGINT)
    assert build.wait(60) == 130
    with pytest.raises(ProcessLookupError):
        os.kill(worker, 0)


MEETING = """
    import os
    import time
    from etl import udf

    @udf
    def meets(own: str, other: str) -> bool:
        open(own, "w").close()
        deadline = time.monotonic() + float(os.environ["PATIENCE"])
        while not os.path.exists(other) and time.monotonic() < deadline:
            time.sleep(0.01)
        return os.path.exists(other)
"""


@pytest.mark.parametrize(("threads", "patience", "met"), [(2, "60", [True, True]), (1, "0.2", [False, True])])
def test_small_models_are_built_at_the_same_time(project, calls, threads, patience, met):
    models = {
        f"models/{own}.sql": stored(f"select meets('{own}', '{other}') as met from {DOCS} where id = '1'")
        for own, other in ("ab", "ba")
    }
    project.write(models | {"udfs/meeting.py": MEETING})
    project.run("build", "--threads", threads, env={"PATIENCE": patience})
    assert project.column("from a union all from b") == met


def test_a_model_that_fails_beside_another_is_reported_in_its_turn(project, calls):
    project.write({"models/a.sql": stored(f"select cheap(text) as is_tenth from {DOCS}")})
    project.write({"models/b.sql": stored(f"select tenth(text) as is_tenth from {DOCS}")})
    output = project.run("build", "--threads", 2, "--debug", expect=1).output
    assert "Building b at the same time" in output
    assert (project.having("success"), project.having("error")) == ({"docs", "a"}, {"b"})
    assert "ZeroDivisionError" in project.results()["b"]["message"]


def test_explain_shows_both_plans_and_the_reasons_and_stores_no_model(project, calls):
    project.write(
        {"models/scored.sql": ephemeral(f"select *, slow(text) as size from {DOCS} where slow(text) > 0")}
    )
    project.write({"models/kept.sql": stored("select id, size from {{ ref('scored') }} where cheap(text)")})
    before, after, changes = re.split("\nOptimized\n|\nChanges\n", project.run("explain", "kept").stdout)
    assert before.index("slow(text)") < before.index("cheap(text)")
    assert after.index("cheap(text)") < after.index("slow(text)")
    assert re.search(r"1,000  slow\(text\) +[\d.]+ ms", before)
    assert re.search(
        r"reorder: slow \([\d.]+ ms a row\) sees only the rows that pass `cheap\(text\)`", changes
    )
    assert "fuse: `slow(text)` reuses an earlier call" in changes
    assert "changes nothing" in project.run("explain", "kept", "--no-optimize").stdout
    assert not (project.target / "store/kept").exists()
    assert "did you mean `kept`?" in project.run("explain", "kpet", expect=2).output


def test_a_dry_run_names_what_changed_and_writes_nothing(project, calls):
    def would_build(*flags, **variables):
        files = files_under(project.root)
        lines = project.run("build", "--dry-run", "--log-format", "json", *flags, **variables).stdout
        assert files_under(project.root) == files
        events = [json.loads(line)["data"] for line in lines.splitlines()]
        return {one["unique_id"].split(".", 2)[2]: one["reasons"] for one in events if "reasons" in one}

    project.write({"models/sized.sql": stored(f"select word_total(text) as size from {DOCS}")})
    project.write({"models/kept.sql": "from {{ ref('sized') }} where size > {{ var('least', 1) }}"})
    assert would_build("-s", "docs") == {name: ["it is not built yet"] for name in ("raw.corpus", "docs")}
    calls()
    assert would_build() == {}
    assert would_build(least=0) == {"kept": ["the var least changed"]}
    assert would_build("-f", "-s", "kept") == {"kept": ["--full-refresh"]}

    project.edit("udfs/spies.py", "text.split()\n", "text.split(' ')\n")
    project.edit("models/kept.sql", " > ", " >= ")
    expected = {"sized": ["the UDF word_total changed"], "kept": ["its SQL changed", "it reads sized"]}
    assert would_build() == expected
    assert project.rebuilt_by() == expected.keys()
    project.write({"data/b.jsonl": documents("more text")})
    assert list(would_build()) == ["raw.corpus", "docs", "sized", "kept"]


def test_a_call_without_an_alias_keeps_its_column_name(project, calls):
    inner = f"select score(text), slow(text) + 1 from {DOCS} where record < 5"
    calls(kept=stored(f"select *, slow('a') from ({inner})"))
    names = project.column("select column_name from (describe kept)")
    assert calls(again=stored(inner))["score"] == 0, "it is remembered"
    calls("-f", "--no-optimize")
    assert project.column("select column_name from (describe kept)") == names
