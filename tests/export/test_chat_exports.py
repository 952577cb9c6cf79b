"""Chats in each trainer's form: what it holds, what it leaves out, and what comes back when it is read."""

import json

import pytest

from chats import answer, call, chat, chat_project, manifest_of, pair, tool, turn, user
from projects import SOURCE, Reader, jsonl, shared_file

TOOLS = [tool("heat", {"type": "object"})]
CALLS = [call("heat", f'{{"city": "{id}"}}', id=id) for id in ("a", "b")]
RESULTS = [turn("tool", f"{id} is warm", tool_call_id=id) for id in ("a", "b")]
CORRECTED = [user("Peru?"), answer("Quito.", weight=0), user("No."), answer("Lima.")]
RECORDS = {
    "plain": chat("Why?", "Because.", topic="logic", score=0.5),
    "thought": {"messages": [user("How?"), answer("So.", reasoning_content="Hm.")]},
    "calls": {
        "messages": [user("Warm?"), answer("Wait.", tool_calls=CALLS), *RESULTS, answer("Yes.")],
        "tools": TOOLS,
    },
    "corrected": {"messages": CORRECTED},
    "pair": pair("Who?", "Ann.", "Nobody."),
    "good": chat("When?", "Now.", label=True),
    "bad": chat("Where?", "Nowhere.", label=False),
}
RECORD = "messages, chosen, rejected, label, meta"


def export(project, records, *forms, expect=0):
    files = {
        "data/a.jsonl": jsonl({"id": id} | record for id, record in records.items()),
        "models/out.sql": f"{{{{ config(export={list(forms)}) }}}} from {{{{ ref('docs') }}}}",
    }
    return project.write(SOURCE | files).run("build", expect=expect).output


def written(project, form):
    """By the type in the file's name, and by id."""
    return {
        path.name.split(".")[1]: {
            row.pop("id"): row for row in map(json.loads, path.read_bytes().splitlines())
        }
        for path in (project.target / "export/out").glob(f"*.{form}.jsonl")
    }


def left_out(project):
    return {one["reason"]: one["rows"] for one in manifest_of(project, "out")["left_out"]}


def test_trl_has_a_file_for_each_trainer(project):
    export(project, RECORDS, "trl")
    found = written(project, "trl")
    assert found["dpo"] == {"pair": RECORDS["pair"]}
    assert found["kto"]["bad"] == {
        "prompt": [user("Where?")],
        "completion": [answer("Nowhere.")],
        "label": False,
    }
    assert found["completion"] == {
        "corrected": {
            "prompt": [user("Peru?"), answer("Quito."), user("No.")],
            "completion": [answer("Lima.")],
        }
    }
    assert {id: json.loads(row.pop("tools")) for id, row in found["sft"].items()} == {
        "plain": None,
        "thought": None,
        "calls": TOOLS,
    }
    assert [found["sft"][id] for id in ("plain", "thought")] == [RECORDS["plain"], RECORDS["thought"]]
    assert found["sft"]["calls"]["messages"][1]["tool_calls"][0]["function"]["arguments"] == {"city": "a"}

    export(project, {"pair": RECORDS["pair"]}, "trl")
    assert [path.name for path in (project.target / "export/out").glob("*.jsonl")] == ["part-00000.trl.jsonl"]


def test_openai_leaves_out_a_bad_answer_and_links_results_to_calls(project):
    said = [
        ("human", "Warm?"),
        ("function_call", '{"name": "heat", "arguments": {}}'),
        ("observation", "3"),
        ("gpt", "No."),
    ]
    sharegpt = {"conversations": [{"from": who, "value": text} for who, text in said]}
    output = export(project, RECORDS | {"sharegpt": sharegpt}, "openai")
    assert "leaves out 1 row with an answer labelled bad" in output
    assert left_out(project) == {"an answer labelled bad": 1}
    found = written(project, "openai")
    assert [found["sft"][id] for id in ("calls", "corrected")] == [RECORDS["calls"], RECORDS["corrected"]]
    _, calling, result, _ = found["sft"]["sharegpt"]["messages"]
    assert calling["tool_calls"][0]["id"] == result["tool_call_id"] is not None
    assert found["dpo"]["pair"]["non_preferred_output"] == [answer("Nobody.")]
    assert "can hold none of the rows" in export(project, {"bad": RECORDS["bad"]}, "openai", expect=1)
    export(project, {"bad": RECORDS["bad"]}, "openai", "trl")
    assert written(project, "openai") == {} and written(project, "trl")["trl"].keys() == {"bad"}


def test_sharegpt_alternates_its_turns_and_keeps_labels_apart(project):
    assert "declare `kto_tag`" in export(project, RECORDS, "sharegpt")
    found = written(project, "sharegpt")
    speakers = [one["from"] for one in found["sft"]["calls"]["conversations"]]
    assert speakers == ["human", "function_call", "observation", "gpt"]
    assert {id: row["kto_tag"] for id, row in found["kto"].items()} == {"good": True, "bad": False}
    assert found["dpo"]["pair"]["rejected"] == {"from": "gpt", "value": "Nobody."}
    assert left_out(project) == {"weights that the form cannot hold": 1}


def test_an_image_keeps_its_place_among_the_texts(project):
    image = {"type": "image_url", "image_url": {"url": "x.png"}}
    record = chat([{"type": "text", "text": "Is\nthis"}, image, {"type": "text", "text": "a cat?"}], "Yes.")
    export(project, {"image": record}, "openai")
    assert written(project, "openai") == {"openai": {"image": record}}


def comparable(project, model, key):
    """JSON by its value, since its spacing may change."""
    found = {}
    for id, *sides, label, meta in project.query(f"select {key}, {RECORD} from {model}"):
        for one in (made for side in sides for said in side or () for made in said["tool_calls"] or ()):
            one["function"]["arguments"] = json.loads(one["function"]["arguments"])
        found[id] = (*sides, label, json.loads(meta))
    return found


def read_back(folder, paths):
    reader = Reader(folder).write({"project.yml": "name: back"})
    reader.read({path.name: path.read_bytes() for path in paths})
    return reader


@pytest.mark.parametrize(("form", "lost"), [("trl", set()), ("openai", {"bad"})])
def test_an_export_reads_back_as_the_same_records(project, tmp_path, form, lost):
    export(project, RECORDS, form)
    wanted = {id: record for id, record in comparable(project, "docs", "id").items() if id not in lost}
    back = read_back(tmp_path / "back", (project.target / "export/out").glob("*.jsonl"))
    assert comparable(back, "docs", "id") == wanted


@pytest.mark.slow
def test_real_chats_read_back_as_they_came_unless_masked(tmp_path):
    project = chat_project(tmp_path, {})
    project.run("build", "-s", "+mixed", corpus=shared_file("chat"))
    back = read_back(tmp_path / "back", project.target.glob("export/mixed/*.trl.jsonl"))
    masked = (
        "from mixed where regexp_matches(concat(text, meta, to_json(rejected)), '<(EMAIL|PHONE|IP|SECRET)>')"
    )
    unmasked = f"documents semi join mixed using (doc_id) anti join ({masked}) using (doc_id)"
    wanted, found = (
        {json.dumps(record, sort_keys=True) for record in comparable(*one, "doc_id").values()}
        for one in ((project, unmasked), (back, "docs"))
    )
    assert len(wanted) > 2400 and wanted - found == set()
    assert len(found) == project.column("select count(*) from mixed")[0]
