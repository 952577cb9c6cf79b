"""`llm` and its macros, against an OpenAI-compatible server on loopback."""

import pytest

from clusters import contents, need_all_engines, on_target
from endpoints import KEY, answering
from projects import SOURCE, documents

ASKING = "{{ config(materialized='external') }} select id, llm(text) as answer from {{ ref('docs') }}"


@pytest.fixture
def server(monkeypatch, tmp_path):
    with answering(monkeypatch, tmp_path) as made:
        yield made


@pytest.fixture
def asking(project, server):
    texts = [f"text {number % 20}" for number in range(30)]
    return project.write(SOURCE | {"models/asked.sql": ASKING, "data/a.jsonl": documents(*texts)})


def test_each_prompt_is_paid_for_once_a_few_at_a_time_and_the_key_is_kept_nowhere(asking, server, tmp_path):
    server.delay = 0.05
    asking.run("build", env={"ETL_LLM_CONCURRENCY": "3"})
    assert asking.column("select answer from asked") == [f"TEXT {number % 20}" for number in range(30)]
    assert (len(server.requests), server.most_open) == (20, 3)
    assert {one["key"] for one in server.requests} == {f"Bearer {KEY}"}
    assert "asked" in asking.rebuilt_by("--full-refresh")
    assert len(server.requests) == 20
    assert not [path for path in tmp_path.rglob("*") if path.is_file() and KEY.encode() in path.read_bytes()]

    asking.run("build", env={"OPENAI_MODEL": "large"})
    assert [one["model"] for one in server.requests[20:]] == ["large"] * 20


def test_the_cap_stops_a_build_and_the_next_goes_on(asking, server):
    cap = {"ETL_LLM_MAX_CALLS": "12"}
    assert "raise ETL_LLM_MAX_CALLS" in asking.run("build", env=cap, expect=1).output
    assert len(server.requests) == 12
    asking.run("build", env=cap)
    assert len(server.requests) == 20


def test_a_look_at_a_few_rows_asks_about_those_alone(asking, server):
    asking.run("show", "--inline", "select llm(text) from docs", "--limit", 3)
    assert len(server.requests) <= 4


def test_a_rate_limit_is_waited_out(project, server):
    server.script = [429, 503]
    assert project.show("select llm('hi') as answer") == [{"answer": "HI"}]
    first, second, _ = (one["at"] for one in server.requests)
    assert second - first >= 2


def test_a_refused_key_stops_the_calls_and_is_not_shown(asking, server):
    server.script = [401] * 20
    said = asking.run("build", expect=1, env={"ETL_LLM_CONCURRENCY": "1"}).output
    assert "answered 401" in said and "check OPENAI_API_KEY" in said and KEY not in said
    assert len(server.requests) == 1
    assert "set OPENAI_BASE_URL" in asking.run("build", expect=1, env={"OPENAI_BASE_URL": ""}).output


def test_a_wrong_answer_is_sent_back_and_at_last_gives_null(project, server):
    sql = "select {{ llm_condition(\"'TEXT'\", 'It is short.') }} as answer"
    server.script = ["Sure!", '{"is_true": 3}', '```json\n{"is_true": false}\n```']
    assert project.show(sql) == [{"answer": False}]
    assert "not of type 'boolean'" in server.requests[-1]["messages"][-1]["content"]
    server.script = ["no"] * 3
    assert project.show(sql.replace("TEXT", "other")) == [{"answer": None}]


MACROS = {
    "llm_grade('text', ['clarity'], model='judge', options={'seed': 7})": {"reason": "x", "clarity": 4},
    "llm_quality('text')": 0.8,
    "llm_difficulty('text')": 0.8,
    "llm_condition('text', \"It's news.\")": True,
    "llm_tag('text', ['sport', 'law'])": ["law"],
    "llm_extract('text', {'events': [{'year': 'integer'}]})": {"events": [{"year": 4}]},
    "llm_rewrite('text')": "<TEXT>\nIT'S {{ 1 }} OK\n</TEXT>",
    "llm_qa_pairs('text')": [{"question": "x", "answer": "x"}],
    "llm_preference('id', 'text')": {"rejected": "x", "reason": "x"},
}


@pytest.fixture
def macros(project, server):
    columns = ", ".join(f"{{{{ {call} }}}} as c{number}" for number, call in enumerate(MACROS))
    summary = "source, {{ llm_summarize('text' ~ ' || text' * 19, max_characters=100) }} as summary"
    files = {
        "project.yml": "name: demo\nmodels: {+materialized: external}\n",
        "profiles/spark.yml": "type: spark\n",
        "models/asked.sql": f"select {columns} from {{{{ ref('docs') }}}}",
        "models/summed.sql": f"select {summary} from {{{{ ref('docs') }}}} group by source",
        "data/a.jsonl": documents("It's {{ 1 }} ok"),
    }
    project.write(SOURCE | files).run("build")
    return project


def test_the_macros(macros, server):
    assert macros.query("from asked") == [tuple(MACROS.values())]
    assert [(one["model"], one["seed"]) for one in server.requests if "seed" in one] == [("judge", 7)]
    prompts = [one["messages"][0]["content"] for one in server.requests]
    assert sum(prompt.startswith("Summarize") for prompt in prompts) == 3 + 1
    assert macros.column("select length(summary) from summed") == [30]


def test_spark_asks_the_same(macros, server, request):
    need_all_engines(request)
    asked = len(server.requests)
    assert "agree" not in macros.run("build", "--target", "spark").output
    for model in ("asked", "summed"):
        assert contents(on_target(macros, "spark"), model) == contents(macros, model)
    assert len(server.requests) == asked
