"""`etl tune`: a search of vars and seed cells, in an area of its own."""

import json
import shlex
import sys
from pathlib import Path

import pytest

from projects import SOURCE, jsonl, prose, words

SIZES = {
    "project.yml": "{name: demo, vars: {least: 1, most: 1000, corpus: nowhere, limits: {a: 1, b: 2}}}",
    "models/sources.yml": """sources: [{name: raw, tables: [{name: corpus, path: "{{ var('corpus') }}"}]}]""",
    "models/measured.sql": """
        {{ config(materialized='external') }}
        select *, length(text) as size from {{ source('raw', 'corpus') }}""",
    "models/kept.sql": """
        {{ config(materialized='incremental', export='jsonl') }}
        from {{ ref('measured') }} where size between {{ var('least') }} and {{ var('most') }}""",
    "data/a.jsonl": jsonl({"text": "x" * size} for size in range(1, 101)),
}
WEIGHTS = SOURCE | {
    "project.yml": "name: demo",
    "seeds/weights.csv": "source,weight\nprose,1\n",
    "seeds/weights.yml": "seeds: [{name: weights, config: {column_types: {weight: double}}}]",
    "models/mix.sql": """
        select docs.*, unnest(range(cast(coalesce(weight, 1) as int))) as epoch
        from {{ ref('docs') }} as docs left join {{ ref('weights') }} using (source)""",
    "data/a.jsonl": jsonl({"source": "prose", "text": prose(seed)} for seed in range(40))
    + jsonl({"source": "junk", "text": " ".join(words(seed, 80))} for seed in range(40)),
    "trusted.jsonl": jsonl({"text": prose(1000 + seed)} for seed in range(6)),
}
MEAN_SIZE = "--maximize", "select avg(size) from kept"


def files_of(project):
    paths = (path for path in project.root.rglob("*") if path.is_file())
    return {path: path.read_bytes() for path in paths if not path.is_relative_to(project.target / "tune")}


def test_a_search_keeps_to_the_floor_reuses_stages_and_resumes(project):
    project.write(SIZES).run("build", corpus="data")
    before = files_of(project)
    search = "tune", "kept", "--search", "least=1..80", "--search", "most=200..900", *MEAN_SIZE
    first = project.run(*search, "--trials", 3)
    assert first.stderr.count("[1 rebuilt") == 3
    assert "takes 10 trials" in first.stdout
    assert "understated" not in first.stdout

    later = project.run(*search, "--trials", 14, "--output", "json")
    assert "Resuming after 3 trials" in later.stderr
    assert later.stderr.count("Trial ") == 11
    found = json.loads(later.stdout)
    assert [trial["trial"] for trial in found["trials"]] == list(range(15))
    for trial in found["trials"]:
        sizes = range(trial["settings"].get("least", 1), 101)
        assert trial["kept"] == pytest.approx(sum(sizes) / 5050)
        assert trial["score"] == (sum(sizes) / len(sizes) if trial["kept"] >= 0.5 else None)
    assert "under the floor" in {trial["problem"] for trial in found["trials"]}
    assert found["best"]["score"] == max(trial["score"] or 0 for trial in found["trials"]) > 80
    assert found["importance"]["least"] > found["importance"]["most"]
    points = {(trial["score"], trial["kept"]) for trial in found["trials"] if trial["score"]}
    assert [(trial["score"], trial["kept"]) for trial in found["front"]] == sorted(points, reverse=True)

    assert files_of(project) == before
    assert not (project.target / "tune" / "export").exists()
    assert len(list((project.target / "tune/store/kept/versions").iterdir())) <= 2

    command = project.run(*search, "--trials", 14).stdout.partition("Build it with: etl ")[2].splitlines()[0]
    project.run(*shlex.split(command), "--full-refresh")
    assert project.column("select avg(size) from kept") == [found["best"]["score"]]

    project.run("clean", "--all")
    assert {path.name for path in (project.target / "tune").iterdir()} == {".lock", ".written"}


def test_gates_refuse_trials_and_an_edit_starts_afresh(project):
    gate = "expect_table_row_count_to_be_between: {min_value: 15}"
    project.write(SIZES | {"models/kept.yml": f"models: [{{name: kept, expectations: [{gate}]}}]"})
    project.edit("models/kept.sql", "var('least')", "var('limits').a + var('limits').b")
    search = "tune", "kept", "--search", "limits.a=[0, 3, 30]", "--minimize", "select count(*) from kept"
    flags = "--min-kept", 0, "--sample", 40, "--output", "json"
    done = project.run(*search, *flags, "--trials", 8, corpus="data")
    found = json.loads(done.stdout)
    scores = {trial["settings"].get("limits.a"): trial["score"] for trial in found["trials"]}
    assert scores == {None: 38, 0: 39, 3: 36, 30: None}
    assert [one["settings"] for one in found["front"]] == [{"limits.a": 3}, {}, {"limits.a": 0}]
    assert "the row count is 9" in done.stderr
    assert len(found["trials"]) == 4
    assert "sample of 40 documents" in found["note"] and "understated" in found["note"]

    project.edit("models/measured.sql", "length(text)", "length(text) + 1")
    assert "Resuming" not in project.run(*search, *flags, "--trials", 1, corpus="data").stderr


def test_weights_are_searched_by_proxy_loss_without_editing_the_seed(project):
    before = files_of(project.write(WEIGHTS))
    search = "--search", "weights.junk=[0, 3]", "--min-kept", 0.3, "--trials", 2, "--budget", "20kB"
    said = project.run("tune", "mix", *search, "--held-out", "trusted.jsonl").stdout
    assert "Make this seeds/weights.csv:\nsource,weight\nprose,1\njunk,0\n" in said
    assert "is better than the current settings." in said
    assert files_of(project) == before


def test_the_result_is_checked_on_text_and_seeds_that_the_search_did_not_see(project):
    spy = """
        import json, os
        held_out = open(os.environ["ETL_HELD_OUT_FILE"]).read().splitlines()
        print(json.dumps([os.environ["ETL_SEED"], held_out]), file=open("seen.jsonl", "a"))
        print(sum(map(str.isdigit, open(os.environ["ETL_TRAIN_FILE"]).read())))
    """
    project.write(WEIGHTS | {"spy.py": spy})
    search = "tune", "mix", "--search", "weights.prose=[9, 10]", "--trials", 1, "--seeds", 1
    for _ in range(2):
        project.run(
            *search, "--held-out", "trusted.jsonl", "--command", shlex.join([sys.executable, "spy.py"])
        )
    current, trial, *checks = map(json.loads, Path(project.root, "seen.jsonl").read_text().splitlines())
    assert current == trial
    assert checks == [checks[0]] * 2
    assert checks[0][0] != trial[0]
    assert len({*trial[1], *checks[0][1]}) == len(trial[1]) + len(checks[0][1]) == 6


@pytest.mark.parametrize(
    ("search", "metric", "code", "message"),
    [
        ("weight.junk=0..2", "select 1", 2, "did you mean `weights`?"),
        ("weights.jnuk=0..2", "select 1", 2, "did you mean `junk`?"),
        ("weights.junk=2", "select 1", 2, "no values to try"),
        ("weights.junk=0..2", "select source from mix", 2, "one row with one number"),
        ("weights.junk=[a, b]", "select 1", 1, "no trial has a score"),
    ],
)
def test_mistakes_are_explained(project, search, metric, code, message):
    flags = "--search", search, "--maximize", metric, "--trials", 1
    assert message in project.write(WEIGHTS).run("tune", "mix", *flags, expect=code).output
