"""`llm` and its macros, against an OpenAI-compatible server on loopback."""

import json

import pytest

from clusters import contents, on_target
from endpoints import KEY, answering, saying
from projects import SOURCE, documents
from udf_calls import library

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
    assert 3 <= len(server.requests) <= 4


@pytest.mark.slow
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


def asked(project, prompt="'hi'"):
    return project.show(f"select llm({prompt}) as answer")[0]["answer"]


@pytest.mark.parametrize("ending", ["abort", "error"])
def test_an_answer_that_the_server_broke_off_is_asked_again_and_never_kept(project, server, ending):
    server.always = lambda _: saying("Half an", ending)
    said = project.run("show", "--inline", "select llm('hi')", expect=1, env={"ETL_LLM_RETRIES": "1"}).output
    assert f"breaking off its answers with `{ending}`" in said and len(server.requests) == 2
    server.always, server.script = None, [lambda _: saying("Half an", ending)]
    assert asked(project) == "HI"


@pytest.mark.parametrize(
    "reply",
    [
        saying("and and and", "repetition"),
        saying("Half an", "length"),
        (400, {"error": {"code": "content_filter", "message": "The response was filtered"}}),
    ],
)
def test_a_page_that_gets_no_whole_answer_gives_null_and_the_rest_go_on(asking, server, reply):
    server.always = lambda request: reply if request["messages"][0]["content"] == "text 3" else None
    asking.run("build")
    assert asking.column("select id from asked where answer is null") == ["3", "23"]


REPLIES = {
    "<think>Hm.</think>\n\nRain fell.": "Rain fell.",
    "They want it shorter.\n</think>\nRain fell.": "Rain fell.",
    "<think>Hm, and so": None,
    "Here is a paraphrased version:\n\nRain fell.": "Rain fell.",
    "<think>a</think>Sure! Here's the rewritten text: Rain fell.": "Rain fell.",
    "**Rephrased text:**\n\n---\n\nRain fell.\n\nLet me know if you need more!": "Rain fell.",
    "Here is the church: it has a steeple.": "Here is the church: it has a steeple.",
    "Sure, rain fell.": "Sure, rain fell.",
    "  indented()\n": "  indented()\n",
}


def test_reasoning_and_preambles_are_left_out_unless_the_text_has_them(project, server):
    answer_in = library("llm.replies").answer_in
    assert {reply: answer_in(reply, "Rewrite it.") for reply in REPLIES} == REPLIES
    for own in ("Here is the text of the law: Rain fell.", "The tag </think> ends a trace."):
        assert answer_in(own, f"Rewrite it. {own}") == own
    server.script = ["<think>a</think>Here is a paraphrased version: Rain fell."]
    assert asked(project) == "Rain fell."


@pytest.mark.parametrize("more", [{}, {"system_fingerprint": "fp_ollama"}])
def test_a_prompt_that_the_server_cuts_is_an_error_and_one_that_fits_is_not(project, server, more):
    def within_2048(request):
        read = min(len(request["messages"][-1]["content"].split()), 2048)
        return saying("Fine.", usage={"prompt_tokens": read}, **more)

    server.always = within_2048
    assert asked(project, "repeat('lengthy ', 2040)") == "Fine."
    sql = "select llm(repeat('a ', 2100))" if more else "select llm(repeat('word ', 5000))"
    for _ in range(2):
        assert "read only 2,048 tokens" in project.run("show", "--inline", sql, expect=1).output


@pytest.mark.parametrize("refused", ["temperature", "json_object", "json_schema", "response_format"])
def test_a_default_that_the_server_refuses_is_left_out(project, server, refused):
    def refusing(request):
        if refused in json.dumps({name: one for name, one in request.items() if name != "messages"}):
            return 400, {"error": f"'{refused}' is not supported"}

    server.always = refusing
    sql = "select {{ llm_condition('t', 'It is short.') }} as answer from unnest(['a', 'b', 'c']) x(t)"
    done = project.run("show", "--inline", sql, "--output", "json", env={"ETL_LLM_CONCURRENCY": "1"})
    assert json.loads(done.stdout)["show"] == [{"answer": True}] * 3
    assert len(server.requests) <= 3 + 2
    if refused == "temperature":
        own = """select llm('hi', null, '{"temperature": 0.5}')"""
        assert "'temperature' is not supported" in project.run("show", "--inline", own, expect=1).output


def test_a_dry_run_counts_what_is_still_to_pay_for_and_asks_nothing(asking, server):
    assert "first run `etl build --select docs`" in asking.run("build", "--dry-run").output
    asking.run("build", "-s", "docs")
    assert "llm would spend 20 calls, 32 prompt tokens" in asking.run("build", "--dry-run").output
    assert not server.requests
    asking.run("build", env={"ETL_LLM_MAX_CALLS": "12"}, expect=1)
    assert "would spend 8 calls" in asking.run("build", "--dry-run").output


@pytest.mark.spark
def test_on_spark_the_cap_holds_for_the_whole_build(asking, server):
    files = {f"data/{name}.jsonl": documents(*(f"{name} {n}" for n in range(10))) for name in "bcd"}
    asking.write(files | {"profiles/spark.yml": "type: spark\nmaster: local[2]\n"})
    said = asking.run("build", "--target", "spark", env={"ETL_LLM_MAX_CALLS": "35"}, expect=1).output
    assert "the cap of 35 calls" in said and len(server.requests) == 35


MACROS = {
    "llm_grade('text', ['clarity'], model='judge', options={'seed': 7})": {"reason": "x", "clarity": 4},
    "llm_grade_by('text', 'Is it true?')": {"reason": "x", "grade": 4},
    "llm_choose('text', ['sport', 'law'])": "law",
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


@pytest.mark.spark
def test_spark_asks_the_same(macros, server):
    before = len(server.requests)
    assert "agree" not in macros.run("build", "--target", "spark").output
    for model in ("asked", "summed"):
        assert contents(on_target(macros, "spark"), model) == contents(macros, model)
    assert len(server.requests) == before
