"""Fine-tuning sets: one `messages` column, cleaned turn by turn."""

import json

from packing import parquet, table_text
from projects import jsonl, shared_file


def without_nulls(value):
    if isinstance(value, dict):
        return {key: without_nulls(item) for key, item in value.items() if item is not None}
    return [without_nulls(item) for item in value] if isinstance(value, list) else value


def call(name, arguments, **more):
    return {**more, "type": "function", "function": {"name": name, "arguments": arguments}}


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
    assert json.loads(first["messages"][0].pop("meta")) == {"content": [image]}
    assert without_nulls(first["messages"]) == [
        {"role": "user", "name": "ann", "content": "Where?"},
        {"role": "assistant", "tool_calls": openai[1]["tool_calls"], "meta": '{"weight":0}'},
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


def test_the_pipeline_cleans_each_turn_and_renders_the_text_again(pipeline):
    arguments = json.dumps({"to": "Ann\nann@mailroom.zz", "code": "x\n@app.route"})
    turns = [
        {"role": "user", "content": "  Write   to A\\bob@mailroom.zz about the cafÃ©. "},
        {
            "role": "assistant",
            "content": "```\na  = 1\n```",
            "tool_calls": [call("send", arguments, id="c1")],
        },
        {"role": "tool", "tool_call_id": "c1", "content": '{"sent":  "to\\tann@mailroom.zz"}'},
    ]
    pipeline.write({"chat.jsonl": jsonl([{"messages": turns}])}).run("build", corpus="chat.jsonl")
    (row,) = pipeline.exported("mixed")
    masked = json.dumps({"to": "Ann\n<EMAIL>", "code": "x\n@app.route"})
    assert without_nulls(row["messages"]) == [
        {"role": "user", "content": "Write to A\\<EMAIL> about the café."},
        turns[1] | {"tool_calls": [call("send", masked, id="c1")]},
        turns[2] | {"content": '{"sent":  "to\\t<EMAIL>"}'},
    ]
    assert row["text"] == (
        f"user: Write to A\\<EMAIL> about the café.\n\nassistant: ```\na  = 1\n```\nsend({masked})\n\n"
        'tool: {"sent":  "to\\t<EMAIL>"}'
    )


def test_real_chats_keep_their_turns_and_calls(pipeline):
    pipeline.run("build", "-s", "+filtered", corpus=shared_file("chat"))
    unlike = "select count(*) as n from documents where text is distinct from {{ render_chat() }}"
    assert pipeline.show(unlike) == [{"n": 0}]
    turns = "(select unnest(messages, recursive := true) from cleaned where file = 'sharegpt-tools.json')"
    valid_calls = "count(*) filter (json_valid(tool_calls[1].function.arguments))"
    assert pipeline.query(f"select count(*), {valid_calls} from {turns}") == [(1914, 211)]
    assert pipeline.column("select count(*) from filtered")[0] > 0.99 * 2288
