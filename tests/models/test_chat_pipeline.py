"""Chats through the chat starter: what stays as written, what is dropped, and what is learned."""

import json
import re
import sys

import pytest
import yaml

from chats import answer, call, chat, chat_project, learned, manifest_of, pair, tool, turn, user
from clusters import contents, files_under, on_target
from projects import REPOSITORY, jsonl, need_embedder, prose, shared_file

SCHEMA = {"type": "object", "properties": {"day": {"type": "integer"}}, "required": ["day"]}
IMAGE = {"type": "image_url", "image_url": {"url": "x.png"}}
MAIL = "ann@mailroom.zz"


def calling(name, arguments):
    calls = [call(name, arguments, id="1")]
    turns = [
        user("Rain?"),
        answer(None, tool_calls=calls),
        turn("tool", "7", tool_call_id="1"),
        answer("Yes."),
    ]
    return {"messages": turns, "tools": [tool("rain", SCHEMA)]}


AS_WRITTEN = {
    "code": chat("def f(x):\n", "    if x:\n\t\treturn  1\n\n\n\n    return 0  \n"),
    "drawing": chat("Draw a cat.", " /\\_/\\\n( o.o )\n > ^ <"),
    "mojibake": chat("Why do I see cafÃ© and &amp;?", "UTF-8 was read as Latin-1:\u00a0é became Ã©."),
    "sum": chat("12 * 12 + 3 - 4 / 2 = ?", "145"),
    "list": chat("Name three fruits.", "- apple\n- pear\n- plum"),
    "no full stop": chat("Where is Rome?", "In the middle of Italy"),
    "closed fence": chat("Show a fence.", "````\n```\n````"),
    "closed thought": chat("Think of a number.", "<think>\nAny will do.\n</think>\nSeven."),
    "no refusal": chat("Do you like it?", "I can't help but smile at it."),
}
# With the column that its reason names.
FAULTY = {
    "cut off": ("is_cut_off", chat("Tell me more.", prose(1, sentences=4) + " After that they went to the")),
    "at the limit": ("is_cut_off", chat("Go on.", "It ended.", finish_reason="length")),
    "refusal": ("is_refusal", chat("Sing.", "I\u2019m sorry, but I can\u2019t help with that.")),
    "loop": ("has_loop", chat("Why so?", prose(2, sentences=4) + " It is so because it is." * 20)),
    "fence": ("has_open_fence", chat("Print one.", "```python\nprint(1)")),
    "thought": ("has_open_think", chat("Think.", "<think>\nLet me see.")),
    "wrong type": ("tool_call_fault", calling("rain", '{"day": "Monday"}')),
    "missing argument": ("tool_call_fault", calling("rain", "{}")),
    "unknown tool": ("tool_call_fault", calling("snow", '{"day": 1}')),
    "broken arguments": ("tool_call_fault", calling("rain", '{"day": ')),
    "equal sides": ("has_equal_sides", pair("Which one?", "That one.", "That  one.\n")),
    "image": ("attachment_count", chat([{"type": "text", "text": "What is it?"}, IMAGE], "A cat.")),
    "nothing to learn": ("answer_count", {"messages": [user("Who?"), answer("Nobody.", weight=0)]}),
    "one word": ("word_count", {"text": "Hello", "source": "notes"}),
}
PASSAGE, RULES = prose(3, sentences=30), prose(4, sentences=30)
LONG = prose(5, sentences=12)
ALIKE = {
    "plus": chat("Solve x + 3 = 5", "x is 2"),
    "minus": chat("Solve x - 3 = -5", "x is -2"),
    **{
        f"on a passage, {what}": chat(f"{PASSAGE}\nName its {what}.", f"The {what} is unknown.")
        for what in ("town", "year")
    },
    **{f"answer {seed}": chat(PASSAGE, prose(seed, sentences=2)) for seed in (6, 7)},
    **{
        f"under long rules, {what}": {
            "messages": [turn("system", RULES), user(f"Why {what}?"), answer("Who knows.")]
        }
        for what in ("rain", "snow")
    },
    **{
        f"as {who}": {"messages": [turn("system", f"You are {who}."), user("Tell a tale."), answer(LONG)]}
        for who in ("a pirate", "a judge")
    },
    **{f"rejected {seed}": pair("Tell the news.", LONG, prose(seed, sentences=2)) for seed in (8, 9)},
    **{f"labelled {label}": chat("Tell a story.", LONG, label=label) for label in (True, False)},
}
COPIES = {
    "copy": chat("What became of the old mill by the river?", prose(10, sentences=8)),
    "copy, exact": chat("What became of the old mill by the river?", prose(10, sentences=8)),
    "copy, near": chat("what became of the old mill by the river", prose(10, sentences=8) + " Goodbye."),
}
MASKED = {
    "weights": {
        "messages": [user("Peru?"), answer("Quito.", weight=0), user("No."), answer("Lima.", weight=1)]
    },
    "bad": chat("Add two and two.", "I'm sorry, I cannot help. ```", label=False),
    "pair": {
        "prompt": [user("Hello."), answer("Good day."), user("Whom do I ask?")],
        "chosen": [answer(f"Ask {MAIL}.", reasoning_content=f"It is {MAIL}.")],
        "rejected": [answer(f"I'm sorry, I can't help, {MAIL}.")],
        "tools": [tool("mail", {"description": f"Writes to {MAIL}"})],
    },
    "call": calling("rain", '{"day": 1}'),
}
RECORDS = AS_WRITTEN | {id: record for id, (_, record) in FAULTY.items()} | ALIKE | COPIES | MASKED


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    project = chat_project(tmp_path_factory.mktemp("chats"), RECORDS)
    project.edit("project.yml", "[openai, trl]", "[openai, trl, sharegpt, jsonl]")
    project.run("build")
    return project


@pytest.mark.slow
def test_turns_stay_as_written(built):
    found = dict(built.query("select id, [one.content for one in messages] from mixed"))
    for id, record in AS_WRITTEN.items():
        assert found[id] == [one["content"] for one in record["messages"]]


def test_each_fault_is_dropped_by_its_rule(built):
    reasons = dict(built.query("select id, reason from dropped where model = 'filtered'"))
    assert reasons.keys() == FAULTY.keys()
    assert [id for id, (column, _) in FAULTY.items() if column not in reasons[id]] == []


def test_only_chats_with_the_same_prompt_and_answer_are_copies(built):
    removed = built.query("select id, kept_id from duplicates")
    assert len(removed) == 2 and {id for both in removed for id in both} == COPIES.keys()


def test_the_mask_follows_weights_labels_and_pairs(built):
    found = learned(built)
    assert found["weights"] == ["Lima."] and found["bad"] == []
    assert found["pair"] == ["<think>\nIt is <EMAIL>.\n</think>\n\nAsk <EMAIL>."]
    assert len(found["call"]) == 2 and '{"day": 1}' in found["call"][0]
    assert manifest_of(built, "tokenized")["left_out"] == [
        {"format": "megatron", "reason": "no token to learn", "rows": 2}
    ]


def test_no_export_holds_personal_data(built):
    files = files_under(built.target / "export/mixed")
    assert [name for name, data in files.items() if MAIL.encode() in data] == []
    assert files["part-00000.dpo.trl.jsonl"].count(b"<EMAIL>") == 4


@pytest.mark.spark
def test_spark_gives_the_same_rows_and_files(built):
    built.write({"profiles/spark.yml": "type: spark\n"}).run("build", "--target", "spark")
    spark = on_target(built, "spark")
    models = ["cleaned", "scored", "signatures", "near_pairs", "duplicates", "mixed", "tokenized"]
    assert [model for model in models if contents(spark, model) != contents(built, model)] == []
    assert files_under(spark.target / "export") == files_under(built.target / "export")


def test_the_report_shows_turns_and_how_often_the_chosen_answer_is_longer(tmp_path, browser):
    records = {str(size): pair(f"Say {size}.", "Yes. " * size, "No. No. No.") for size in (1, 3, 4, 5)}
    project = chat_project(tmp_path, records | {"bad": MASKED["bad"], "weights": MASKED["weights"]})
    project.run("build", "-s", "+filtered")
    project.run("report")
    browser.open((project.target / "report.html").as_uri(), 1280)
    assert "the longer one in 75.0% of 4 pairs" in browser.find("#chats").text
    assert browser.texts("#chats tbody tr:nth-child(3) td") == ["Labelled bad", "1", "1"]
    assert browser.texts("#chats .chart > span") == ["2 turns", "4 turns"]


def test_a_dropped_chat_has_its_own_threshold_in_rules_and_in_reason(pipeline):
    pipeline.write({"data/a.jsonl": jsonl([chat("Hello.", "Good day."), {"text": prose(1)}])})
    pipeline.run("build", "-s", "+filtered", corpus="data", thresholds_by_kind={"chat": {"min_words": 7}})
    ((rules, reason),) = pipeline.query("select rules, reason from dropped where model = 'filtered'")
    assert rules[0] == "word_count >= 7" and "needs >= 7" in reason


@pytest.mark.slow
def test_chats_with_one_prompt_share_a_split(tmp_path):
    records = {
        f"{one}-{at}": chat(f"Tell of day {one}.", prose(one * 3 + at, sentences=2))
        for one in range(30)
        for at in range(3)
    }
    project = chat_project(tmp_path, records)
    project.run("build", "-s", "+mixed", splits={"validation": 0.5})
    splits = project.column("select list(distinct split) from mixed group by messages[1].content")
    assert len(splits) == 30 and set(map(tuple, splits)) == {("train",), ("validation",)}


@pytest.mark.slow
def test_a_benchmark_is_found_in_the_prompt_and_in_both_answers(tmp_path):
    item = prose(1, sentences=3)
    records = {
        "prompt": pair(item, "Yes.", "No."),
        "chosen": pair("Say one.", item, "No."),
        "rejected": pair("Say two.", "Yes.", item),
        "clean": pair("Say three.", "Yes.", "No."),
    }
    project = chat_project(tmp_path, records).write({"items.jsonl": jsonl([{"question": item}])})
    for action in ("drop", "cut"):
        project.run("build", "-s", "+mixed", benchmarks="items.jsonl", on_contamination=action)
        assert project.column("select id from mixed") == ["clean"]


@pytest.mark.slow
def test_a_long_chat_is_dropped_or_counted_and_never_cut_in_silence(tmp_path):
    long = prose(1, sentences=30)
    records = {
        "short": chat("Hello.", "Good day."),
        "long": chat("Tell all.", long),
        "rejected": pair("Tell.", "No.", long),
    }
    project = chat_project(tmp_path, records)
    said = project.run("build", sequence_length=64).output
    assert "leaves out 1 row with a chat of over 64 tokens" in said
    assert "packing cuts 1 chat" in project.run("build", sequence_length=64, packing="concatenate").output
    assert "needs the vars `tokenizer`" in project.run("build", max_tokens=64, expect=2).output

    project.write({"own.json": (project.target / "export/tokenized/tokenizer.json").read_bytes()})
    project.run("build", sequence_length=64, tokenizer="own.json")
    assert project.query("select id, len(tokens) from tokenized") == project.query(
        "select id, chat_tokens from mixed"
    )
    assert sorted(project.query("select id, rules from dropped")) == [
        (id, ["COALESCE(chat_tokens, 0) <= 64"]) for id in ("long", "rejected")
    ]


@pytest.mark.slow
def test_without_a_template_no_bad_answer_gets_tokens(pipeline):
    records = [
        chat("Add two and two.", "It makes five.", label=False),
        MASKED["weights"],
        chat("Hello.", "Good day."),
    ]
    pipeline.write({"data/a.jsonl": jsonl(records)})
    assert "leaves out 2 rows with no token to learn" in pipeline.run("build", corpus="data").output
    assert pipeline.column("select count(*) from tokenized where len(tokens) > 0") == [1]


@pytest.mark.slow
def test_the_manuals_recipe_takes_each_topics_best_and_semantic_dedup_minds_the_answers(tmp_path):
    need_embedder()
    page = (REPOSITORY / "docs/guides/chats.md").read_text()
    asked = "What is the capital of France?"
    records = {f"day {one}": chat(f"Tell of day {one}.", prose(one, sentences=2)) for one in range(60)}
    records |= {
        "paris": chat(asked, "The capital of France is the city of Paris."),
        "paris again": chat("What's the capital of France?", "The city of Paris is the capital of France."),
        "unknown": chat(asked, "Nobody has ever told me that, so look at a map."),
    }
    project = chat_project(tmp_path, records)
    project.write(dict(re.findall(r"(?s)```\w+\n(?:--|#) (models/\S+)\n(.*?)```", page)))
    (settings,) = re.findall(r"(?s)```yaml\n(semantic_model.*?)```", page)
    project.run("build", **yaml.safe_load(settings) | {"mix_budget": 600})
    assert project.query("select list_sort([id, kept_id]), kind from duplicates") == [
        (["paris", "paris again"], "semantic")
    ]
    topics = "select count(distinct topic) from {}"
    assert project.column(topics.format("mixed")) == project.column(topics.format("curated")) > [3]
    assert 500 < project.column("select sum(len(tokens)) from tokenized")[0] < 700


@pytest.mark.slow
def test_real_chats_keep_their_turns_and_calls(pipeline):
    pipeline.run("build", "-s", "+filtered", corpus=shared_file("chat"))
    unlike = (
        "select count(*) as n from {{ ref('documents') }} where text is distinct from {{ render_chat() }}"
    )
    assert pipeline.show(unlike) == [{"n": 0}]
    turns = "(select unnest(messages, recursive := true) from cleaned where file = 'sharegpt-tools.json')"
    valid_calls = "count(*) filter (json_valid(tool_calls[1].function.arguments))"
    assert pipeline.query(f"select count(*), {valid_calls} from {turns}") == [(1914, 211)]
    assert pipeline.column("select count(*) from filtered")[0] > 0.99 * 2638


@pytest.mark.slow
def test_worked_problems_and_code_are_unharmed_and_their_copies_found(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", [str(REPOSITORY), *sys.path])
    from benchmarks import chats

    count, harmed, shares = chats.measure(shared_file("eval"), tmp_path)
    assert count == 1647 and harmed == []
    assert min(shares[kind] for kind in chats.COPIES) > 0.9, json.dumps(shares)
    assert max(shares[kind] for kind in chats.OTHERS) == 0
