"""`etl why` and `dropped`, on the standard pipeline and on models that keep no books."""

import json

import pytest

from projects import SOURCE, Project, jsonl

DOCS = "{{ ref('docs') }}"
UDFS = """
    from etl import udf

    @udf
    def vowels(text: str) -> int:
        return sum(letter in "aeiou" for letter in text)

    @udf
    def inverse(number: int) -> float:
        return 1 / number

    @udf(side_effects=True)
    def paid(text: str) -> bool:
        with open("calls.txt", "a") as log:
            log.write("x")
        return text != "a"
"""
STORED = "{{ config(materialized='external') }}"
# By model: its SQL, and why it drops the document `a`.
MODELS = {
    "between_them": (f"from {DOCS} where length(text) between 2 and 9", "LENGTH(text) = 1, needs >= 2"),
    "mirrored": (f"from {DOCS} where 1.5 < record and id <> 'x'", "record = 1, needs > 1.5"),
    "either": (f"from {DOCS} where id = 'b' or record > 2", "record = 1, needs > 2 (unless id = 'b')"),
    "listed": (f"from {DOCS} where id in ('b', 'c')", "id = 'a', needs id IN ('b', 'c')"),
    "unknown": (
        f"from {DOCS} where url like 'h%' and url <> ''",
        "url = null, needs url LIKE 'h%'; url = null",
    ),
    "by_alias": (f"select *, record * 2 as twice from {DOCS} where twice > 2", "twice = 2, needs > 2"),
    "guarded": (
        f"from {DOCS} where id = 'c' and cast(text as int) > 1",
        "id = 'a', needs = 'c'; CAST(text AS INT) = null",
    ),
    "entries": (
        f"with a as (select *, length(text) as size from {DOCS}),"
        " b as (from a where size > (select min(size) from a)) select * exclude (size) from b",
        "size = 1, needs > 1",
    ),
    "ranked": (f"from {DOCS} qualify row_number() over (order by record desc) <= 2", "DESC) = 4, needs <= 2"),
    "limited": (f"from {DOCS} order by record desc limit 1", "dropped by LIMIT 1"),
    "banned": (f"from {DOCS} anti join {{{{ ref('bans') }}}} using (id)", "is in bans: cause = 'it's <b>'"),
    "banned_too": (
        f"select d.* from {DOCS} d left join {{{{ ref('bans') }}}} b on b.id = d.id where cause is null",
        "needs cause IS NULL",
    ),
    "joined": (
        f"select d.* from (select 'b' as k) as wanted join {DOCS} d on k = d.id",
        "has no match in wanted",
    ),
    "minus_others": (f"from {DOCS} anti join {{{{ ref('spam') }}}} using (doc_id)", "is in spam"),
    "both_ways": (
        f"from {DOCS} where id = 'b' union all from {DOCS} where id = 'c'",
        "needs = 'c' (in one side of a union)",
    ),
    "through": ("from {{ ref('passing') }}", "record = 1, needs > 1 (in passing)"),
    "without_doc_id": (f"select id, text from {DOCS} where record > 1", "record = 1, needs > 1"),
    "with_udf": (
        f"{STORED} from (select *, vowels(text) as found from {DOCS}) where found = 0",
        "found = 1, needs = 0",
    ),
    "guarded_udf": (
        f"{STORED} from {DOCS} where record > 1 and inverse(record - 1) > 0",
        "record = 1, needs > 1",
    ),
    "guarded_lookup": (
        f"from {DOCS} where id = 'c' and cast(text as int) in (select 7)",
        "id = 'a', needs = 'c'",
    ),
    "drawn": (f"from {DOCS} where random() < record - 1", "dropped by RANDOM() < record - 1"),
    "barely": (f"from {DOCS} where 0.5 + (record = 1)::int / 1e8 <= 0.5", "= 0.50000001, needs <= 0.5"),
    "costly": (f"{STORED} from {DOCS} where paid(text) and record < 9", "dropped by paid(text)"),
}
RECORDS = [{"id": "a", "text": "a"}, {"id": "b", "text": "bb", "url": "http://b"}, {"id": "c", "text": "7"}]


@pytest.fixture(scope="module")
def analysts(tmp_path_factory):
    files = {
        "project.yml": "name: demo",
        "udfs/own.py": UDFS,
        "data/a.jsonl": jsonl([*RECORDS, {"id": "c", "text": "88"}]) + b'{"id": "torn", "text": \n',
        "seeds/bans.csv": "id,cause\na,it's <b>\n",
        "models/passing.sql": f"{{{{ config(materialized='ephemeral') }}}} from {DOCS} where record > 1",
        "models/spam.sql": f"from {DOCS} where id = 'a'",
    }
    files |= {f"models/{name}.sql": sql for name, (sql, _) in MODELS.items()}
    made = Project(tmp_path_factory.mktemp("why")).write(SOURCE | files)
    events = map(json.loads, made.run("build", "--log-format", "json").stdout.splitlines())
    (made.funnel,) = [event["data"]["stages"] for event in events if event["info"]["name"] == "Funnel"]
    return made


def why(project, *arguments):
    return [
        json.loads(line) for line in project.run("why", *arguments, "--output", "json").stdout.splitlines()
    ]


@pytest.mark.slow
def test_each_way_of_dropping_is_explained(analysts):
    calls = (analysts.root / "calls.txt").read_text()
    (journey,) = why(analysts, "a")
    reasons = {stage["model"]: stage["reason"] for stage in journey["stages"]}
    assert {
        name: reasons[name] for name, (_, said) in MODELS.items() if said not in (reasons[name] or "")
    } == {}
    assert (reasons["docs"], reasons["spam"]) == (None, None)

    shown = analysts.show("select model, reason from {{ ref('dropped') }} where id = 'a'")
    explained = {name: reason for name, reason in reasons.items() if reason and name != "without_doc_id"}
    assert {row["model"]: row["reason"] for row in shown} == explained
    stored = dict(analysts.query("select model, reason from dropped where id = 'a'"))
    assert stored == explained | {"with_udf": "dropped by found = 0"}
    assert (analysts.root / "calls.txt").read_text() == calls


def test_dropped_adds_up_to_the_funnel(analysts):
    lost = {stage["model"]: stage["in"] - stage["out"] for stage in analysts.funnel}
    assert dict(analysts.query("select model, count(*) from dropped group by 1")) == lost
    assert (lost["docs"], lost["minus_others"]) == (1, 1)


def test_documents_are_found_by_any_name(analysts):
    found = why(analysts, "c", "--to", "between_them")
    assert [(one["id"], one["kept"], one["model"]) for one in found] == [
        ("c", False, "between_them"),
        ("c", True, "between_them"),
    ]
    for arguments in (
        ["http://b"],
        ["--contains", "bb"],
        analysts.column("select doc_id from listed limit 1"),
    ):
        assert [one["id"] for one in why(analysts, *arguments, "--to", "docs")] == ["b"]
    assert "use --contains" in analysts.run("why", "a' or 'x' = 'x", expect=1).output
    assert "a.jsonl:5" in analysts.run("why", "torn", expect=1).output
    assert "cannot be followed to bans" in analysts.run("why", "a", "--to", "bans", expect=2).output


def test_why_speaks_of_what_is_published_and_follows_pieces(project):
    assert "no documents are built" in project.write(SOURCE).run("why", "a", expect=2).output
    text = "One\x1b[2J is long. Two."
    pieces = "from ({{ child_rows(ref('edited'), \"string_split(text, '. ')\") }})"
    models = {
        "models/edited.sql": f"select * replace (replace(text, 'long', 'big') as text) from {DOCS}",
        "models/pieces.sql": pieces,
        "models/kept.sql": STORED + "from {{ ref('pieces') }} where length(text) > {{ var('least', 1) }}",
    }
    project.write(models | {"data/a.jsonl": jsonl([{"id": "a", "text": text}])}).run("build", least=5)
    project.edit("models/kept.sql", ">", "> 99 + ")
    project.run("build", expect=1, least=5)
    assert [(one["kept"], one["reason"]) for one in why(project, "a")] == [
        (True, None),
        (False, "LENGTH(text) = 4, needs > 5"),
    ]
    output = project.run("why", "a").stdout
    assert r"One\x1b[2J is [-long-]{+big+}. Two." in output
    assert "\x1b" not in output

    project.write({"data/b.jsonl": jsonl([{"id": "b", "text": "A new one"}])}).run("build", "-s", "pieces")
    assert "kept was built before its parents last changed" in why(project, "b")[0]["reason"]


def test_the_standard_pipeline_names_the_rule_and_the_copy(built_starter):
    lost = "select (select count(*) from documents) - (select count(*) from mixed) - count(*) from dropped"
    assert built_starter.column(lost) == [0]
    short = "select id, word_count from scored where word_count < 50 and kind = 'web' limit 1"
    ((name, words),) = built_starter.query(short)
    (found,) = why(built_starter, name)
    assert (found["kept"], found["model"]) == (False, "filtered")
    assert f"word_count = {words}, needs >= 50" in found["reason"]

    ((name, kept),) = built_starter.query("select id, kept_id from duplicates limit 1")
    assert f"That is document {kept}:" in built_starter.run("why", name).stdout
    (found,) = why(built_starter, kept)
    assert (found["kept"], found["model"], found["reason"]) == (True, "mixed", None)


def test_dropped_has_the_text_that_the_stage_read_unless_it_is_taken_down(project):
    models = {
        "models/edited.sql": f"select * replace (upper(text) as text) from {DOCS}",
        "models/kept.sql": "from {{ ref('edited') }} where id = 'c'",
        "data/a.jsonl": jsonl(RECORDS) + b'{"text": "torn\n',
    }
    project.write(SOURCE | models).run("build")
    sql = "select id, text, url from dropped where model <> 'taken_down' order by id"
    assert project.query(sql) == [("a", "A", None), ("b", "BB", "http://b"), (None, None, None)]
    assert [tuple(row.values()) for row in project.show(sql)] == project.query(sql)
    assert project.column("describe dropped")[-4:] == ["rules", "details", "text", "url"]

    project.write({"models/taken_down.sql": f"select doc_id from {DOCS} where id = 'b'"}).run("build")
    assert project.query(sql)[:2] == [("a", "A", None), ("b", None, None)]
    assert [tuple(row.values()) for row in project.show(sql)] == project.query(sql)
