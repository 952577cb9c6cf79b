"""`etl ops`, the reference page, and every operator that needs no model, on both engines."""

import json

import pytest

from benchmarks.growth import calls_on_text
from clusters import contents, on_target
from etl.project.operators import list_operators
from projects import REPOSITORY, SOURCE, Project, documents
from udf_calls import apply

OPERATORS = list_operators(None)
EXAMPLES = [example for one in OPERATORS for example in one.examples]
QUERIES = [one for one in EXAMPLES if one.sql.startswith("select")]
EXPRESSIONS = [one for one in EXAMPLES if one not in QUERIES]
ON_A_TEXT = calls_on_text()
# A pattern that backtracks would take minutes on these.
HOSTILE = ["😀" * 500 + "a", "a" * 100_000 + "@", "", " \n", "\0", "it's 100% \\ {x} <b>é</b>"]
KEY = {"ETL_ENV_SECRET_PII_KEY": "sixteen characters"}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("operators")).write(SOURCE)
    examples = ",\n".join(f"{one.sql} as c{number}" for number, one in enumerate(EXPRESSIONS))
    calls = ",\n".join(f"{call} as {name}" for name, call in ON_A_TEXT.items())
    project.write(
        {
            "project.yml": "name: demo\nmodels: {+materialized: external}\n",
            "profiles/spark.yml": "type: spark\n",
            "data/a.jsonl": documents(*HOSTILE),
            "models/expressions.sql": f"select {examples} from {{{{ ref('docs') }}}} where id = '0'",
            "models/hostile.sql": f"select id, {calls} from {{{{ ref('docs') }}}}",
            **{f"models/q{number}.sql": one.sql for number, one in enumerate(QUERIES)},
        }
    )
    project.run("build", env=KEY)
    return project


def wrong_examples(project):
    places = [(one, f"select c{number} from expressions") for number, one in enumerate(EXPRESSIONS)]
    places += [(one, f"from q{number}") for number, one in enumerate(QUERIES)]
    return {
        one.sql: project.column(query)
        for one, query in places
        if project.column(f"select ({query}) = ({one.result})") != [True]
    }


@pytest.mark.slow
def test_the_examples_give_what_they_say(built):
    assert len(EXPRESSIONS) > 50
    assert wrong_examples(built) == {}


def test_long_runs_go_through_every_operator(built):
    assert len(ON_A_TEXT) > 40
    kept = "select mask_pii, mask_emails, remove_links, datajuicer_remove_emails from hostile where id < '2'"
    assert built.query(kept) == [(text,) * 4 for text in HOSTILE[:2]]


@pytest.mark.spark
def test_spark_gives_the_same(built):
    assert "agree" not in built.run("build", "--target", "spark", env=KEY).output
    spark = on_target(built, "spark")
    assert wrong_examples(spark) == {}
    columns = [f"(select {name} from hostile)" for name in ON_A_TEXT]
    assert [one for one in columns if contents(spark, one) != contents(built, one)] == []


def test_batches_of_one_and_of_a_thousand_give_the_same_rows():
    shard = min((REPOSITORY / "tests/sample/corpus").iterdir())
    texts = [json.loads(line)["text"] for line in shard.read_text().splitlines()[::4]]
    copies = 1000 // len(texts)
    for name in ("repair_unicode", "normalize_whitespace", "mask_pii", "detect_language", "gopher_signals"):
        alone = [apply(name, [text])[0] for text in texts]
        assert apply(name, texts * copies) == alone * copies, name


def test_the_reference_page_is_current_and_describes_everything(project):
    assert [one.name for one in OPERATORS if not one.description] == []
    project.write({"project.yml": "{name: demo, packages: [standard]}"})
    written = project.run("ops", "--output", "markdown").stdout
    assert written == (REPOSITORY / "docs/reference/operators.md").read_text(), "run `make docs`"


def test_ops_finds_an_operator_by_a_peers_name_and_lists_the_projects_own(project):
    assert "datajuicer_remove_links(" in project.run("ops", "clean_links_mapper").stdout
    project.write(
        {
            "macros/mine.sql": "{# Shouts.\nExample: 1 => 1 #}\n{% macro shout(text) %}{% endmacro %}",
            "udfs/mine.py": "from etl import udf\n@udf\ndef whisper(text: str) -> str:\n    'Never shouts.'",
        }
    )
    found = [
        json.loads(line) for line in project.run("ops", "SHOUTS", "--output", "json").stdout.splitlines()
    ]
    assert [(one["call"], one["kind"], len(one["examples"])) for one in found] == [
        ("shout(text)", "macro", 1),
        ("whisper(text)", "function", 0),
    ]
    assert "mask_pii" in project.run("ops", "mask_pi1", expect=2).output
