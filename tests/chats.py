"""What the tests of chats share."""

import json
from itertools import groupby

from projects import Project, jsonl, run_etl, tokenizer_in


def turn(role, content, **more):
    return {"role": role, "content": content, **more}


def user(content):
    return turn("user", content)


def answer(content, **more):
    return turn("assistant", content, **more)


def chat(question, reply, **more):
    return {"messages": [user(question), answer(reply)], **more}


def pair(question, chosen, rejected, **more):
    return {"prompt": [user(question)], "chosen": [answer(chosen)], "rejected": [answer(rejected)], **more}


def call(name, arguments, **more):
    return {**more, "type": "function", "function": {"name": name, "arguments": arguments}}


def tool(name, parameters):
    return {"type": "function", "function": {"name": name, "parameters": parameters}}


def without_nulls(value):
    if isinstance(value, dict):
        return {key: without_nulls(item) for key, item in value.items() if item is not None}
    return [without_nulls(item) for item in value] if isinstance(value, list) else value


def chat_project(folder, records):
    """The chat starter, on records by their ids."""
    run_etl("init", "chats", "--recipe", "chat", cwd=folder)
    project = Project(folder / "chats")
    project.edit("project.yml", "tests/sample/corpus", "data")
    project.edit("project.yml", "{validation: 0.02}", "{}")
    return project.write({"data/a.jsonl": jsonl({"id": id} | record for id, record in records.items())})


def learned(project):
    """By id, each stretch of text that the mask marks."""
    tokenizer = tokenizer_in(project.target / "export/tokenized/tokenizer.json")
    found = {}
    for id, tokens, mask in project.query("select id, tokens, loss_mask from tokenized"):
        runs = groupby(zip(tokens, mask, strict=True), lambda one: one[1])
        found[id] = [tokenizer.decode([token for token, _ in run]).strip() for is_on, run in runs if is_on]
    return found


def manifest_of(project, model):
    return json.loads((project.target / "export" / model / "_manifest.json").read_text())
