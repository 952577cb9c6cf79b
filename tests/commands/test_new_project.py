"""What `etl init` gives is small and plain, and each usual change takes one edit."""

import json
import re
import subprocess
import sys

import pytest
import yaml

from etl.starters import STARTERS
from projects import REPOSITORY, Project, jsonl, prose, run_etl

CURATED = "models/curate/curated.sql"
STORED = "{{ config(materialized='external') }}\n"


def lint(project):
    command = [sys.executable, "-m", "sqlfluff", "lint", "models", "--format", "json"]
    done = subprocess.run(command, cwd=project.root, capture_output=True, text=True)
    return {file["filepath"]: {one["code"] for one in file["violations"]} for file in json.loads(done.stdout)}


@pytest.mark.slow
@pytest.mark.parametrize("recipe", [None, *STARTERS])
def test_a_new_project_is_ten_plain_models_that_sqlfluff_passes(tmp_path, recipe):
    run_etl("init", "new", *["--recipe", recipe] * bool(recipe), cwd=tmp_path)
    project = Project(tmp_path / "new")
    models = {path: path.read_text() for path in project.root.glob("models/**/*.sql")}
    assert len(models) == 10 and sum(text.count("\n") for text in models.values()) <= 250
    assert not [path for path, text in models.items() if "{%" in text or " ~ " in text]
    assert len(yaml.safe_load((project.root / "project.yml").read_text())["vars"]) <= 40
    assert list(lint(project).values()) == [set()] * 10


def test_sqlfluff_really_reads_each_model(pipeline):
    for path in pipeline.root.glob("models/**/*.sql"):
        path.write_text(re.sub(r"(?m)^from ", "FROM ", path.read_text()))
    assert list(lint(pipeline).values()) == [{"CP01"}] * 10


def test_the_projects_vars_repeat_the_packages_and_one_command_lists_them_all(built_starter):
    listed = list(map(json.loads, built_starter.run("vars", "--output", "json").stdout.splitlines()))
    assert len(listed) > 100
    assert [one for one in listed if not one["meaning"] or one["value"] != one["default"]] == []
    assert "project" not in {one["topic"] for one in listed}
    said = built_starter.run("vars", "shingle", "words", shingle_words=7).stdout
    assert "shingle_words: 5  (here: 7)\n      texts are compared by their runs" in said
    assert "did you mean `min_words`" in built_starter.run("vars", "min_wrods", expect=2).output


@pytest.mark.slow
def test_the_log_is_short_and_a_flag_brings_the_detail_back(pipeline):
    said = pipeline.run("build", "--target-path", "other").output
    assert len(said.splitlines()) <= 55
    assert re.search(r"\d+ checks passed", said) and "| curated " in said and "main.cleaned" in said
    assert "signatures" not in said and "expect_" not in said
    said = pipeline.run("build", "-s", "duplicates", "--verbose", shingle_words=4).output
    assert "main.signatures" in said and "PASS expect_column_values_to_be_unique_signatures_doc_id" in said
    lines = pipeline.run(
        "build", "-s", "duplicates", "--log-format", "json", shingle_words=3
    ).stdout.splitlines()
    assert {json.loads(line)["info"]["level"] for line in lines} == {"info"}
    assert "model.starter.signatures" in {json.loads(line)["data"].get("unique_id") for line in lines}


def test_a_rule_that_is_off_is_not_in_the_compiled_sql(pipeline):
    def compiled(**variables):
        return pipeline.run("compile", "-s", "filtered", **variables).stdout

    rules = compiled().split("select")[1]
    assert "word_count >=" in rules
    assert not re.search("toxicity|language_score|pii_count|quality_score|true|1e18", rules)
    assert "and toxicity <= 0.01" in compiled(max_toxicity=0.01)
    assert "when source = 'a' then 0.1" in compiled(thresholds_by_source={"a": {"max_toxicity": 0.1}})


@pytest.mark.parametrize(
    ("rules", "kept", "left"),
    [
        ("n >= MIN", [1, 2, 3, None], "true"),
        ("n >= MIN and n <= MAX and n > 1", [2, 3], "n > 1"),
        ("n between 2 and 3 and (n = 9 or n <= MAX) and n <> 3", [2], "n between 2 and 3 and n <> 3"),
        (
            "case when n > 1 and n < 3 then true end and MAX >= n",
            [2],
            "case when n > 1 and n < 3 then true end",
        ),
        ("n = 1 or n = 2 and n <= MAX", [1, 2], None),
        ("not n <= MAX or n = 3", [3], None),
        ("n > MAX or n = 1", [1], None),
        ("n in (select n from numbers where n >= MIN and n < 3) and n <= MAX", [1, 2], None),
        ("'and MAX'[:3] = 'and' and n >= MIN order by n limit 1", [1], None),
    ],
)
def test_only_whole_rules_that_always_hold_are_left_out(project, rules, kept, left):
    rules = re.sub(
        r"(?<!'and )(MIN|MAX)", lambda found: f"{{{{ threshold('{found[0].lower()}_n') }}}}", rules
    )
    query = f"with numbers as (select unnest([1, 2, 3, null]) as n)\nselect n from numbers where {rules}"
    project.write({"project.yml": "{name: demo, vars: {min_n: null, max_n: null}}"})
    assert [row["n"] for row in project.show(query)] == kept
    if left:
        assert " ".join(project.run("compile", "--inline", query).stdout.split()).endswith(f"where {left}")


def test_a_null_override_needs_a_name_that_tells_which_way_it_limits(project):
    sql = "select 1 from (select 'news' as source, 5 as n) where n >= {{ threshold('least') }}"
    settings = "{name: demo, vars: {least: 3, thresholds_by_source: {news: {least: null}}}}"
    assert (
        "min_ or max_"
        in project.write({"project.yml": settings}).run("show", "--inline", sql, expect=2).output
    )
    project.write({"project.yml": settings.replace("least", "min_n")})
    assert project.show(sql.replace("least", "min_n")) == [{"1": 1}]


@pytest.mark.slow
def test_every_mistake_is_found_at_its_line_before_anything_is_built(pipeline):
    pipeline.edit("models/mix/mixed.sql", "plan.epoch", "plan.epoc")
    pipeline.write({"models/mine.sql": "select wrod_count from {{ ref('deduped') }}"})
    pipeline.edit("project.yml", "require_gates: true", "require_gates: false")
    for command in ("compile", "build", "run"):
        said = pipeline.run(command, "--target-path", "other", expect=1).output
        assert "models/mix/mixed.sql:10: " in said and "did you mean `epoch`" in said
        assert "models/mine.sql:1: " in said and "did you mean `word_count`" in said and "START" not in said
    pipeline.edit("models/filter/filtered.sql", "and blocked_by is null", "and blocked is null")
    line = (pipeline.root / "models/filter/filtered.sql").read_text().partition("and blocked ")[0].count(
        "\n"
    ) + 1
    assert f"models/filter/filtered.sql:{line}: " in pipeline.run("build", expect=1).output
    assert pipeline.having("error") == {"filtered"} and "cleaned" in pipeline.having("skipped")


def test_what_only_the_rows_can_tell_is_left_to_the_build(project):
    stored = "{{ config(materialized='table') }} "
    project.write(
        {
            "seeds/pets.csv": "kind\ncat\ndog\n",
            "models/pivoted.sql": stored + "pivot {{ ref('pets') }} on kind",
            "models/asked.sql": "{% set pets = ref('pets') %} "
            "select {{ run_query('from ' ~ pets)[0][0] if execute else 'x' }} from {{ ref('pivoted') }}",
            "models/counted.sql": "select {{ 'kind' if row_count(ref('pets')) else 'nothing' }} "
            "from {{ ref('pets') }}",
            "models/last.sql": "select cat, kind from {{ ref('asked') }}, {{ ref('counted') }} order by kind",
        }
    ).run("build")
    assert project.query("from last") == [(1, "cat"), (1, "dog")]


def test_a_cleaning_step_is_written_once_for_texts_and_turns(unfiltered):
    step = """shouted as (
    select * replace ({{ each_text("replace(cast(text as text), 'text', 'TEXT')") }})
    from tidied
),

-- Personal data"""
    unfiltered.edit("models/clean/cleaned.sql", "-- Personal data", step)
    unfiltered.edit("models/clean/cleaned.sql", "with_names_masked('tidied')", "with_names_masked('shouted')")
    chat = {"messages": [{"role": "user", "content": "a text"}, {"role": "assistant", "content": "text b"}]}
    unfiltered.write({"a.jsonl": jsonl([{"text": "some text"}, chat])}).run(
        "build", "-s", "cleaned", corpus="a.jsonl"
    )
    assert unfiltered.query("select text, [turn.content for turn in messages] from cleaned") == [
        ("some TEXT", None),
        ("user: a TEXT\n\nassistant: TEXT b", ["a TEXT", "TEXT b"]),
    ]


@pytest.mark.slow
def test_the_scores_and_a_users_columns_and_rows_reach_the_export(pipeline):
    pieces = "{{ child_rows(ref('deduped'), \"chunk_text(text, 60, 0, 'word')\") }}"
    pipeline.write({CURATED: f"{STORED}select *, length(text) as size from ({pieces})"}).run("build")
    rows = pipeline.exported("mixed")
    assert len(rows) > pipeline.column("select count(*) from deduped")[0]
    assert all(row["size"] == len(row["text"]) and row["word_count"] and row["parent_doc_id"] for row in rows)
    assert pipeline.column("select count(*) from tokenized") == [len(rows)]


@pytest.mark.slow
def test_a_leak_does_not_survive_being_cut_into_small_pieces(pipeline):
    leaking = pipeline.column("select doc_id from contamination")
    pieces = "{{ child_rows(ref('deduped'), \"chunk_text(text, 10, 0, 'word')\") }}"
    pipeline.write({CURATED: STORED + pieces}).run("build", "-s", "+mixed")
    assert leaking and not {row["parent_doc_id"] for row in pipeline.exported("mixed")} & set(leaking)


QUESTION = json.loads((REPOSITORY / "tests/sample/benchmarks/sums.jsonl").read_text().splitlines()[0])[
    "question"
]
ADDED = "case when record = 7 then {{ sql_string(var('question')) }} end"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("mix/mixed.sql", "ref('decontaminated')", "ref('curated')"),
        (
            "decontaminate/decontaminated.sql",
            "select *",
            f"select * replace (concat(text, ' ', {ADDED}) as text)",
        ),
        ("mix/mixed.sql", "documents.*", f"documents.*, [{ADDED}] as notes"),
    ],
)
def test_a_leak_fails_the_gate_of_mixed_however_it_gets_there(pipeline, file, old, new):
    before = pipeline.exported("mixed")
    pipeline.edit(f"models/{file}", old, new)
    pipeline.run("build", expect=1, **{"question": QUESTION} if "question" in new else {})
    assert pipeline.having("fail", "test") == {"no_benchmark_leak_mixed"}
    assert pipeline.exported("mixed") == before


@pytest.mark.slow
def test_the_machinery_follows_a_stage_that_is_pointed_elsewhere(pipeline):
    gate = "models: [{name: %s, columns: [{name: doc_id, data_tests: [not_null]}]}]"
    rewritten = f"select * replace (concat(text, ' ', {ADDED}) as text) from {{{{ ref('curated') }}}}"
    same = "select * replace (if(record < 9, {{ sql_string(var('same')) }}, text) as text) "
    same += "from {{ ref('filtered') }}"
    for name, sql in {"rewritten": rewritten, "same": same}.items():
        pipeline.write({f"models/{name}.sql": sql, f"models/{name}.yml": gate % name})
    pipeline.edit("models/decontaminate/decontaminated.sql", "ref('curated')", "ref('rewritten')")
    pipeline.edit("models/dedup/deduped.sql", "ref('filtered')", "ref('same')")
    pipeline.run("build", question=QUESTION, same=prose(1))
    texts = [row["text"] for row in pipeline.exported("mixed")]
    assert sum(text.startswith(prose(1)) for text in texts) <= 1 and not any(
        QUESTION in text for text in texts
    )
    assert pipeline.column("select count(*) from deduped where record < 9") == [1]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("sql", "is_refused"),
    [
        ("from FILTERED", True),
        ("from DEDUPED union all by name from SCORED where word_count < 50", True),
        ("select * exclude (n) from (select count(*) as n from DEDUPED), FILTERED", True),
        ("from FILTERED left join (select doc_id from DEDUPED) using (doc_id)", True),
        ("from FILTERED semi join DEDUPED using (source)", True),
        ("from FILTERED anti join DEDUPED using (doc_id)", True),
        (
            "select f.* from (select distinct source from DEDUPED) as d join FILTERED as f using (source)",
            True,
        ),
        ("from FILTERED semi join DEDUPED using (doc_id)", False),
        ("with d as (select doc_id from DEDUPED) from FILTERED where doc_id in (from d)", False),
        ("select f.* from FILTERED as f join DEDUPED as d on f.doc_id = d.doc_id", False),
        (
            "select d.*, f.text as raw from DEDUPED as d left join SCORED as f using (doc_id)",
            False,
        ),
        ("from DEDUPED join (select source, count(*) as n from SCORED group by 1) using (source)", False),
        ("from DEDUPED where word_count > (select avg(word_count) from SCORED)", False),
    ],
)
def test_a_wiring_in_which_documents_go_around_dedup_is_refused(built_starter, tmp_path, sql, is_refused):
    project = Project(tmp_path).write(
        {
            path.relative_to(built_starter.root): path.read_bytes()
            for path in built_starter.root.glob("models/*/*")
        }
    )
    sql = re.sub("FILTERED|SCORED|DEDUPED", lambda found: f"{{{{ ref('{found[0].lower()}') }}}}", sql)
    project.write({"project.yml": "{name: demo, packages: [standard]}", CURATED: sql})
    said = project.run("compile", "-s", "+mixed", expect=2 * is_refused).output
    assert (f"{CURATED}: documents reach `mixed` without going through `deduped`" in said) == is_refused


@pytest.mark.slow
def test_going_around_a_stage_is_refused_after_a_partial_build_too_and_can_be_allowed(pipeline):
    pipeline.write({CURATED: "from {{ ref('filtered') }}"}).run("build", "-s", "curated")
    assert "filtered -> curated -> decontaminated -> mixed" in pipeline.run("build", expect=2).output
    pipeline.edit("models/mix/mixed.sql", "materialized=", "only_through=none, materialized=")
    pipeline.run("build", "-s", "mixed")
    pipeline.edit(
        "models/tokenize/tokenized.sql",
        "ref('mixed') }}",
        "ref('curated') }} join {{ ref('mix_plan') }} using (doc_id)",
    )
    assert "without going through `mixed`" in pipeline.run("build", expect=2).output


@pytest.mark.slow
def test_dedup_must_have_seen_every_document_that_it_passes_on(pipeline):
    pipeline.run("eject", "dedup_input")
    pipeline.edit("models/dedup/dedup_input.sql", "from pooled", "from pooled where source = 'web'")
    assert "it goes around dedup" in pipeline.run("build", expect=1).output
    assert pipeline.having("fail", "test") == {"is_deduplicated_deduped"}


@pytest.mark.slow
def test_tokenizing_and_decontamination_each_go_with_one_edit(pipeline):
    before = [row["doc_id"] for row in pipeline.exported("mixed")]
    pipeline.edit("models/tokenize/tokenized.sql", "materialized=", "enabled=false, materialized=")
    pipeline.run("build")
    assert not {"tokenizer", "tokenized", "vocabulary"} & pipeline.results().keys()
    assert [row["doc_id"] for row in pipeline.exported("mixed")] == before
    assert not (pipeline.target / "export/tokenized").exists()
    pipeline.run("report")
    assert "tokenizer" in pipeline.rebuilt_by(mix_budget="20K")

    pipeline.edit("project.yml", "on_contamination: drop", "on_contamination: null")
    pipeline.run("build")
    assert (
        [len(pipeline.exported("mixed"))] == pipeline.column("select count(*) from deduped") != [len(before)]
    )


@pytest.mark.parametrize(
    ("file", "name"),
    [
        ("dedup/deduped", "filtered"),
        ("decontaminate/decontaminated", "curated"),
        ("tokenize/tokenized", "mixed"),
    ],
)
def test_a_misspelt_ref_is_named_in_a_stage_that_the_package_follows(pipeline, file, name):
    pipeline.edit(f"models/{file}.sql", f"ref('{name}')", f"ref('{name}x')")
    said = pipeline.run("compile", expect=2).output
    assert re.search(rf"models/{file}.sql:\d+: ref\('{name}x'\) names no model", said)
    assert f"did you mean `{name}`" in said


@pytest.mark.slow
def test_added_columns_are_exported_as_valid_json_whatever_their_names(pipeline):
    added = """'utf-8' as encoding, 'nan'::double as "My Score", ['1.5', 'inf']::float[2] as vector,
        {'a b': [['-inf'::double, 2]], 'c': 'DOUBLE'} as parts, map {'k': 'nan'::float} as scores,
        null::struct(a double) as nothing, null::map(text, double) as no_scores"""
    pipeline.write({CURATED: f"select *, {added} from {{{{ ref('deduped') }}}}"}).run("build")
    expected = {
        "encoding": "utf-8",
        "My Score": None,
        "vector": [1.5, None],
        "parts": {"a b": [[None, 2]], "c": "DOUBLE"},
        "scores": {"k": None},
        "nothing": None,
        "no_scores": None,
    }
    assert {name: pipeline.exported("mixed")[0][name] for name in expected} == expected


@pytest.mark.slow
def test_a_rewrite_that_gives_no_text_is_not_exported(pipeline):
    before = pipeline.exported("mixed")
    pipeline.write(
        {CURATED: "select * replace (if(record = 7, null, text) as text) from {{ ref('deduped') }}"}
    )
    assert "its text is null" in pipeline.run("build", expect=1).output
    assert pipeline.exported("mixed") == before


@pytest.mark.slow
def test_changing_only_a_chats_text_or_only_its_turns_draws_a_warning(unfiltered):
    turns = ({"role": "user", "content": prose(number)} for number in range(4))
    chats = [{"id": f"c{number}", "messages": [turn]} for number, turn in enumerate(turns)]
    changes = ["upper(text) as text", "{{ each_turn('upper(turn.content)') }} as messages"]
    changes += ["{{ each_text('upper(text)') }}", "text as text"]
    parts = (
        f"select * replace ({change}) from {{{{ ref('deduped') }}}} where id = 'c{number}'"
        for number, change in enumerate(changes)
    )
    unfiltered.write({"a.jsonl": jsonl(chats), CURATED: " union all ".join(parts)})
    said = unfiltered.run("build", "-s", "+mixed", corpus="a.jsonl").output
    assert unfiltered.having("warn", "test") == {"turns_follow_text_mixed"}
    assert said.count("its text, but not its turns") == said.count("its turns, but not its text") == 1
