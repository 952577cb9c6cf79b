"""Reading chats: the forms of fine-tuning and preference data give the same typed columns."""

import json

import pytest

from chats import answer, call, tool, turn, user, without_nulls
from packing import parquet, table_text
from projects import jsonl


def test_the_three_forms_give_the_same_turns(reader):
    said = [
        ("system", "Be brief."),
        ("user", "Hi"),
        ("assistant", "Hello"),
        ("user", "Add\n\n1, 2"),
        ("assistant", "3"),
    ]
    turns = [{"role": role, "content": content} for role, content in said]
    speakers = {"user": "human", "assistant": "gpt"}
    alpaca = {
        "system": "Be brief.",
        "history": [["Hi", "Hello"]],
        "instruction": "Add",
        "input": "1, 2",
        "output": "3",
    }
    sharegpt = [{"from": speakers[role], "value": content} for role, content in said[1:]]
    cells = {name.title(): value for name, value in alpaca.items()} | {
        "History": '[["Hi", "Hello"]]',
        "n": "1",
    }
    files = {
        "alpaca.json": json.dumps([alpaca | {"n": "1"}], indent=1).encode(),
        "alpaca.csv": table_text([cells]).encode(),
        "sharegpt.jsonl": jsonl([{"conversations": sharegpt, "system": "Be brief.", "n": "1"}]),
        "openai.jsonl": jsonl([{"messages": turns, "n": "1"}]),
        "openai.parquet": parquet([{"messages": [turn | {"weight": None} for turn in turns], "n": "1"}]),
    }
    reader.read(files)
    text = "system: Be brief.\n\nuser: Hi\n\nassistant: Hello\n\nuser: Add\n\n1, 2\n\nassistant: 3"
    found = [
        (without_nulls(row["messages"]), row["text"], row["kind"], row["meta"])
        for row in reader.exported("docs")
    ]
    assert found == [(turns, text, "chat", {"n": "1"})] * len(files)


def test_tool_calls_and_other_fields_of_a_turn_survive(reader):
    image = {"type": "image_url", "image_url": {"url": "x.png"}}
    openai = [
        {"role": "user", "name": "ann", "content": [{"type": "text", "text": "Where?"}, image]},
        {
            "role": "assistant",
            "content": None,
            "weight": 0,
            "tool_calls": [call("find", '{"n": 0.10}', id="c1")],
        },
        {"role": "tool", "tool_call_id": "c1", "content": "Rome"},
    ]
    sharegpt = [
        {"from": "function_call", "value": '{"name": "find", "arguments": {"n": 0.10}}'},
        {"from": "observation", "value": "Rome"},
        {"from": "function_call", "value": "find it"},
    ]
    reader.read({"a.jsonl": jsonl([{"messages": openai, "tools": [1]}, {"conversations": sharegpt}])})
    first, second = reader.exported("docs")
    assert json.loads(first["messages"][0].pop("meta")) == {"content": [{"type": "text", "lines": 1}, image]}
    assert without_nulls(first["messages"]) == [
        {"role": "user", "name": "ann", "content": "Where?"},
        {"role": "assistant", "tool_calls": openai[1]["tool_calls"], "weight": 0},
        openai[2],
    ]
    assert first["meta"] == {"tools": [1]}
    assert second["text"] == 'assistant: find({"n": 0.10})\n\ntool: Rome\n\nfunction_call: find it'


def test_broken_chats_are_rejected_and_look_alikes_are_not_chats(reader):
    good = {"messages": [{"role": "user", "content": "Hi"}]}
    bad = [
        {"messages": []},
        {"messages": [{"content": "x"}]},
        {"messages": 3},
        {"instruction": "x", "output": None},
    ]
    reader.read({"a.jsonl": jsonl([good, *bad, {"text": "A thread", "messages": 12}])}, max_rejected_share=1)
    assert reader.query("select text, meta, kind from docs") == [
        ("user: Hi", "{}", "chat"),
        ("A thread", '{"messages":12}', "web"),
    ]
    assert reader.column("select reason from rejected") == [
        "`messages` has no turns",
        "a turn of `messages` has no `role` or `from`",
        "`messages` is not a list of turns",
        "`output` is not a string",
    ]
    spelled_out, own = good | {"text": "### Human: Hi"}, good | {"text": "An article"}
    reader.read({"a.jsonl": jsonl([spelled_out, own])})
    assert reader.texts() == ["user: Hi", "An article"]
    reader.read({"b.jsonl": jsonl([{"chosen": good["messages"]}])}, path="data/b.jsonl", text_field="chosen")
    assert reader.query("select text, len(messages) from docs") == [("user: Hi", 1)]


def said(turns):
    return turns and [(turn["role"], turn["content"]) for turn in turns]


ASKED, GOOD, BAD = user("Why?"), answer("Because."), answer("Go away.")
PAIRS = {
    "TRL": {"prompt": [ASKED], "chosen": [GOOD], "rejected": [BAD]},
    "TRL, plain": {"prompt": "Why?", "chosen": "Because.", "rejected": "Go away."},
    "TRL, without a prompt": {"chosen": [ASKED, GOOD], "rejected": [ASKED, BAD]},
    "UltraFeedback": {
        "prompt": "Why?",
        "chosen": [ASKED, GOOD],
        "rejected": [ASKED, BAD],
        "messages": [ASKED, GOOD],
    },
    "ShareGPT": {
        "conversations": [{"from": "human", "value": "Why?"}],
        "chosen": {"from": "gpt", "value": "Because."},
        "rejected": {"from": "gpt", "value": "Go away."},
    },
    "Alpaca": {"instruction": "Why?", "input": "", "chosen": "Because.", "rejected": "Go away."},
    "Orca": {"system": "", "question": "Why?", "chosen": "Because.", "rejected": "Go away."},
    "OpenAI": {"input": {"messages": [ASKED]}, "preferred_output": [GOOD], "non_preferred_output": [BAD]},
    "Anthropic": {
        "chosen": "\n\nHuman: Why?\n\nAssistant: Because.",
        "rejected": "\n\nHuman: Why?\n\nAssistant: Go away.",
    },
}
EXAMPLES = {
    "TRL": {"prompt": [ASKED], "completion": [GOOD]},
    "TRL, plain": {"prompt": "Why?", "completion": "Because."},
    "Orca": {"question": "Why?", "response": "Because."},
    "Dolly": {"instruction": "Why?", "context": "", "response": "Because."},
    "GSM8K": {"question": "Why?", "answer": "Because."},
}


def in_each_container(forms):
    files = {}
    for name, record in forms.items():
        cells = {key: value if isinstance(value, str) else repr(value) for key, value in record.items()}
        files |= {
            f"{name}.jsonl": jsonl([record]),
            f"{name}.parquet": parquet([record]),
            f"{name}, from pandas.csv": table_text([cells]).encode(),
        }
    return files


@pytest.mark.parametrize(
    ("forms", "wanted"),
    [(PAIRS, [[ASKED], [GOOD], [BAD]]), (EXAMPLES, [[ASKED, GOOD], None, None])],
    ids=["pairs", "examples"],
)
def test_each_trainers_form_gives_the_same_columns(reader, forms, wanted):
    reader.read(files := in_each_container(forms))
    found = {
        row["file"]: (
            [said(row[name]) for name in ("messages", "chosen", "rejected")],
            row["text"],
            row["meta"],
        )
        for row in reader.exported("docs")
    }
    assert found == dict.fromkeys(files, (list(map(said, wanted)), "user: Why?\n\nassistant: Because.", {}))


def test_labels_weights_and_reasoning_are_columns(reader):
    thinking = [{"type": "thinking", "thinking": "Hm."}, {"type": "text", "text": "Because."}]
    records = [
        {"messages": [ASKED, BAD], "label": False},
        {"prompt": "Why?", "completion": "Because.", "label": True},
        {"instruction": "Why?", "output": "Go away.", "kto_tag": False},
        {"messages": [ASKED, GOOD], "label": "science"},
        {"messages": [ASKED, BAD | {"weight": 0}]},
        {"messages": [ASKED, BAD | {"training": False}]},
        {"messages": [ASKED, GOOD | {"reasoning_content": "Hm."}]},
        {"messages": [ASKED, answer(thinking)]},
    ]
    reader.read({"a.jsonl": jsonl(records)})
    assert reader.query("select label, messages[2].weight, messages[2].reasoning from docs") == [
        *[(label, None, None) for label in (False, True, False, None)],
        *[(None, 0, None)] * 2,
        *[(None, None, "Hm.")] * 2,
    ]


def test_a_spreadsheets_labels_are_found_in_any_case(reader):
    labels = ["FALSE", " true ", "0.0", "1", ""]
    rows = [{"Prompt": "Why?", "Completion": "Because.", "Label": label} for label in labels]
    reader.read({"a.csv": table_text(rows).encode()})
    assert reader.column("select label from docs") == [False, True, False, True, None]


def test_anthropics_blocks_are_parallel_calls_with_their_results(reader):
    uses = [{"type": "tool_use", "id": id, "name": "heat", "input": {"city": id}} for id in ("a", "b")]
    results = [{"type": "tool_result", "tool_use_id": id, "content": f"{id} is warm"} for id in ("a", "b")]
    record = {
        "system": [{"type": "text", "text": "Be brief."}],
        "tools": [{"name": "heat", "input_schema": {"type": "object"}}],
        "messages": [ASKED, answer([{"type": "text", "text": "Wait."}, *uses]), user(results), GOOD],
    }
    reader.read({"a.jsonl": jsonl([record])})
    (row,) = reader.exported("docs")
    assert without_nulls(row["messages"]) == [
        turn("system", "Be brief."),
        ASKED,
        answer("Wait.", tool_calls=[call("heat", f'{{"city": "{id}"}}', id=id) for id in ("a", "b")]),
        *(turn("tool", f"{id} is warm", tool_call_id=id) for id in ("a", "b")),
        GOOD,
    ]
    assert row["meta"] == {"tools": [tool("heat", {"type": "object"})]}


def test_parquet_gives_no_call_the_keys_of_another(reader):
    given = {"tide": {"port": "Vigo"}, "wind": {"zone": 3}}
    tools = {
        name: tool(name, {"properties": {key: {"title": key} for key in keys}})
        for name, keys in given.items()
    }
    records = [
        {"messages": [ASKED, answer("", tool_calls=[call(name, given[name])])], "tools": [tools[name]]}
        for name in given
    ]
    reader.read({"a.parquet": parquet(records)})
    rows = reader.exported("docs")
    arguments = [json.loads(row["messages"][1]["tool_calls"][0]["function"]["arguments"]) for row in rows]
    assert arguments == list(given.values())
    assert [row["meta"]["tools"] for row in rows] == [[one] for one in tools.values()]


def test_other_names_are_mapped(reader):
    records = [{"ask": "Why?", "better": "Because.", "worse": "Go away.", "n": 1}]
    reader.read(
        {"a.jsonl": jsonl(records)}, chat_fields={"prompt": "ask", "chosen": "better", "rejected": "worse"}
    )
    sides = "messages[1].content, chosen[1].content, rejected[1].content, meta"
    assert reader.query(f"select {sides} from docs") == [("Why?", "Because.", "Go away.", '{"n":1}')]

    turns = [{"who": "customer", "says": "Why?"}, {"who": "agent", "says": "Because."}]
    names = {"messages": "dialog", "role": "who", "content": "says", "user": "customer", "assistant": "agent"}
    reader.read({"a.jsonl": jsonl([{"dialog": turns}])}, chat_fields=names)
    assert reader.texts() == ["user: Why?\n\nassistant: Because."]
    assert "did you mean `prompt`" in reader.read(chat_fields={"promt": "ask"}, expect=1)


def test_what_cannot_be_held_is_rejected_with_its_reason(reader):
    records = [
        {"messages": [ASKED, GOOD]},
        {"chosen": [ASKED, GOOD], "rejected": [user("How?"), BAD]},
        {"prompt": "Why?", "completions": ["One", "Two"], "labels": [True, False]},
        {"messages": [ASKED, GOOD | {"weight": -1}]},
        {
            "messages": [
                ASKED,
                GOOD | {"train_detail": [{"begin_offset": 0, "end_offset": 2, "train": False}]},
            ]
        },
    ]
    reader.read({"a.jsonl": jsonl(records)}, max_rejected_share=1)
    causes = ["the same prompt", "stepwise", "a number from 0 up", "only in part"]
    reasons = reader.column("select reason from rejected")
    assert all(cause in reason for cause, reason in zip(causes, reasons, strict=True)), reasons
