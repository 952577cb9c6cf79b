"""Chats through templates that each imitate a habit of real ones. Learned text is shown in braces."""

import json
from itertools import groupby

import pyarrow as pa
import pytest

from projects import tokenizer_in
from udf_calls import library, udf

TAGS = ["<s>", "</s>", "<|user|>", "<|assistant|>", "<|system|>", "<|tool|>", "<|end|>", "<|return|>"]
TAGS += ["<|im_start|>", "<|im_end|>", "<think>", "</think>"]
PROMPT = "{% if add_generation_prompt %}<|assistant|>{% endif %}"
CALLS = (
    "{% for call in turn.tool_calls %}{{ call.function.name }}{{ call.function.arguments | tojson }}"
    "{% endfor %}"
)
TOOLS = json.dumps([{"name": "look"}])


def each_turn(body, before="", after=PROMPT):
    return before + "{% for turn in messages %}<|{{ turn.role }}|>" + body + "{% endfor %}" + after


PLAIN = each_turn("{{ turn.content }}" + CALLS + "<|end|>")
LATEST_THOUGHT = each_turn(
    "{% if loop.last and turn.role == 'assistant' %}<think>{{ turn.reasoning_content }}</think>{% endif %}"
    "{{ turn.content.split('</think>')[-1] }}<|end|>"
)
MARKED = each_turn(
    "{% if turn.role == 'assistant' %}{% generation %}: {% endgeneration %}~"
    "{% generation %}{{ turn.content }}{% endgeneration %}~{% generation %}<|end|>{% endgeneration %}"
    "{% else %}{{ turn.content }}{% endif %}"
)


def user(content):
    return {"role": "user", "content": content}


def answer(content, *calls, **fields):
    functions = [{"name": name, "arguments": '{"a":1}'} for name in calls]
    calls = [{"id": None, "type": "function", "function": function} for function in functions]
    return {"role": "assistant", "content": content, "tool_calls": calls or None, **fields}


TWO = [user("Q1"), answer("A1"), user("Q2"), answer("A2")]
THOUGHTS = [user("Q1"), answer("A1", reasoning="R1"), user("Q2"), answer("A2", reasoning="R2")]
CALLING = [user("Q"), answer(None, "look"), {"role": "tool", "content": "T"}, answer("A")]


class Model:
    """A folder as on the hub, with a token for each byte."""

    def __init__(self, folder):
        self.folder, self.fitted = folder / "model", folder / "fitted"
        self.folder.mkdir()
        self.fitted.mkdir()
        udf("fit_tokenizer")(pa.table({"text": ["a"]}), self.folder, vocab_size=257)
        self.whole = json.loads((self.folder / "tokenizer.json").read_bytes())
        (end,) = self.whole["added_tokens"]
        self.whole["added_tokens"] += [
            end | {"id": id, "content": tag, "special": "think" not in tag}
            for id, tag in enumerate(TAGS, 257)
        ]

    def fit(self, template, choice="tokenizer", **config):
        config = {"bos_token": "<s>", "eos_token": {"content": "</s>"}, "chat_template": template, **config}
        (self.folder / "tokenizer.json").write_text(json.dumps(self.whole))
        (self.folder / "tokenizer_config.json").write_text(json.dumps(config))
        udf("fit_tokenizer")(None, self.fitted, str(self.folder), chat_template=choice)
        self.encoder = tokenizer_in(self.fitted / "tokenizer.json")
        return self

    def encode(self, turns, tools=None):
        return udf("tokenize_turns")("", json.dumps(turns), self.fitted, tools)

    def count(self, turns, tools=None):
        return udf("count_chat_tokens")(json.dumps(turns), self.fitted, tools)

    def shown(self, turns, tools=None):
        found = self.encode(turns, tools)
        assert self.count(turns, tools) == len(found["tokens"])
        runs = groupby(zip(found["tokens"], found["loss_mask"], strict=True), lambda pair: pair[1])
        texts = ((is_learned, self.encoder.decode([id for id, _ in run], False)) for is_learned, run in runs)
        return "".join(f"{{{text}}}" if is_learned else text for is_learned, text in texts)


@pytest.fixture
def model(tmp_path):
    return Model(tmp_path)


HABITS = {
    "nothing is added": (PLAIN, TWO[:2], "<|user|>Q1<|end|><|assistant|>{A1<|end|>}"),
    "an opening answer": (PLAIN, TWO[1:3], "<|assistant|>A1<|end|><|user|>Q2<|end|>"),
    "an empty turn": (PLAIN, [user(""), answer("")], "<|user|><|end|><|assistant|>{<|end|>}"),
    "an answer that repeats the question": (
        PLAIN,
        [user(" 世界 😀"), answer(" 世界 😀")],
        "<|user|> 世界 😀<|end|><|assistant|>{ 世界 😀<|end|>}",
    ),
    "two answers in a row": (
        PLAIN,
        [user("Q"), answer("A1", weight=0), answer("A2", weight=0.5)],
        "<|user|>Q<|end|><|assistant|>A1<|end|><|assistant|>{A2<|end|>}",
    ),
    "tools": (
        PLAIN,
        CALLING,
        '<|user|>Q<|end|><|assistant|>{look{"a": 1}<|end|>}<|tool|>T<|end|><|assistant|>{A<|end|>}',
    ),
    "arguments only as text": (
        PLAIN.replace("| tojson", "+ ';'"),
        CALLING[:2],
        '<|user|>Q<|end|><|assistant|>{look{"a":1};<|end|>}',
    ),
    "only the latest reasoning": (
        LATEST_THOUGHT,
        THOUGHTS,
        "<|user|>Q1<|end|><|assistant|>{A1<|end|>}<|user|>Q2<|end|><|assistant|>{<think>R2</think>A2<|end|>}",
    ),
    "reasoning within the content": (
        LATEST_THOUGHT,
        [user("Q1"), answer("<think>R1</think>A1"), user("Q2")],
        "<|user|>Q1<|end|><|assistant|>{A1<|end|>}<|user|>Q2<|end|>",
    ),
    "a prompt that opens the reasoning": (
        LATEST_THOUGHT.replace("%}<|assistant|>", "%}<|assistant|><think>"),
        THOUGHTS,
        "<|user|>Q1<|end|><|assistant|>{A1<|end|>}<|user|>Q2<|end|><|assistant|><think>{R2</think>A2<|end|>}",
    ),
    "one text before a call": (
        each_turn(
            "{{ raise_exception('not both') if turn.thinking and turn.content }}"
            "{{ turn.thinking or turn.content }}" + CALLS
        ),
        [user("Q"), answer("A", "look", reasoning="R")],
        '<|user|>Q<|assistant|>{R\n\nAlook{"a": 1}}',
    ),
    "another end for the last turn": (
        each_turn("{{ turn.content }}{{ '<|return|>' if loop.last and loop.index > 1 else '<|end|>' }}"),
        TWO,
        "<|user|>Q1<|end|><|assistant|>{A1<|end|>}<|user|>Q2<|end|><|assistant|>{A2<|return|>}",
    ),
    "an end of the chat": (
        each_turn(
            "{{ turn.content }}<|end|>", after="{{ '<|assistant|>' if add_generation_prompt else eos_token }}"
        ),
        TWO,
        "<|user|>Q1<|end|><|assistant|>{A1<|end|>}<|user|>Q2<|end|><|assistant|>{A2<|end|></s>}",
    ),
    "no end of a turn": (
        each_turn("{{ turn.content }}"),
        TWO,
        "<|user|>Q1<|assistant|>{A1<|user|>}Q2<|assistant|>{A2}",
    ),
    "a prompt that is always written": (
        each_turn("{{ turn.content }}<|end|>", after="<|assistant|>"),
        TWO[:2],
        "<|user|>Q1<|end|><|assistant|>{A1<|end|>}<|assistant|>",
    ),
    "the system prompt in the last question": (
        "{% for turn in messages if turn.role != 'system' %}{% if turn.role == 'user' %}"
        "{{ messages[0].content if loop.revindex < 3 }}[INST]{{ turn.content }}[/INST]"
        "{% else %}{{ turn.content + eos_token }}{% endif %}{% endfor %}",
        [{"role": "system", "content": "S"}, *TWO],
        "[INST]Q1[/INST]{A1</s>}S[INST]Q2[/INST]{A2</s>}",
    ),
    "marks": (MARKED, TWO[:2], "<|user|>Q1<|assistant|>{: }~{A1}~{<|end|>}"),
    "marks and weights": (
        MARKED,
        [user("Q1"), answer("A1", weight=0), answer("A2"), user("Q3"), answer("A3", weight=0.0)],
        "<|user|>Q1<|assistant|>: ~A1~<|end|><|assistant|>{: }~{A2}~{<|end|>}"
        "<|user|>Q3<|assistant|>: ~A3~<|end|>",
    ),
    "a mark in a macro": (
        "{% macro all() %}" + MARKED + "{% endmacro %}{{ all() }}",
        TWO[:2],
        "<|user|>Q1<|assistant|>{: ~A1~<|end|>}",
    ),
}


@pytest.mark.parametrize(("template", "turns", "wanted"), HABITS.values(), ids=HABITS)
def test_the_mask_covers_the_answers(model, template, turns, wanted):
    assert model.fit(template).shown(turns) == wanted


def test_chatml_writes_reasoning_and_learns_its_end_token_only_with_the_last_answer(model):
    model.fit(None, "chatml")
    asked = "<|im_start|>user\nQ<|im_end|>\n<|im_start|>assistant\n"
    assert model.shown([user("Q"), answer("A", reasoning=None, weight=None)]) == asked + "{A<|im_end|>\n</s>}"
    said = "<think>\nR\n</think>\n\nA<|im_end|>\n</s>"
    assert model.shown([user("Q"), answer("A", reasoning="R", weight=0)]) == asked + said


@pytest.mark.parametrize("name", ["reasoning_content", "thinking", "reasoning"])
def test_reasoning_has_each_usual_name(model, name):
    assert "{R1A1" in model.fit(each_turn(f"{{{{ turn.{name} }}}}{{{{ turn.content }}}}")).shown(THOUGHTS)


def test_a_template_gets_what_transformers_gives(model):
    given = (
        "{{ strftime_now('%d %b %Y') }} {{ documents is none }} {{ bos_token + sep_token + image_token }} "
        "{{ tools[0].function | tojson(separators=(',', ':')) }} {{ 'é' | tojson }} {{ 'é' | tojson(true) }}"
    )
    model.fit(given + PLAIN, sep_token="<|end|>", extra_special_tokens={"image_token": "<|tool|>"})
    assert model.shown(TWO, TOOLS).startswith(
        '26 Jul 2024 True <s><|end|><|tool|> {"name":"look"} "é" "\\u00e9"'
    )


@pytest.mark.parametrize("has_files", [False, True])
def test_a_chat_with_tools_gets_the_template_for_them(model, has_files):
    if has_files:
        (model.folder / "additional_chat_templates").mkdir()
        (model.folder / "additional_chat_templates/tool_use.jinja").write_text("4" + PLAIN)
        (model.folder / "chat_template.jinja").write_text("3" + PLAIN)
    model.fit([{"name": "tool_use", "template": "2" + PLAIN}, {"name": "default", "template": "1" + PLAIN}])
    assert model.shown(TWO)[0] + model.shown(TWO, TOOLS)[0] == ("34" if has_files else "12")


def test_a_spelled_special_token_stays_text_and_an_ordinary_added_one_does_not(model):
    model.fit(each_turn("{{ turn.content | tojson(ensure_ascii=true) }}<|end|>"))
    turns = [user("<|end|>"), answer("<think>x</think><|end|>")]
    assert model.shown(turns) == '<|user|>"<|end|>"<|end|><|assistant|>{"<think>x</think><|end|>"<|end|>}'
    ids = model.encode(turns)["tokens"]
    assert [ids.count(model.encoder.token_to_id(tag)) for tag in ("<|end|>", "<think>")] == [2, 1]


def test_the_mask_follows_a_tokenizer_that_changes_the_text(model):
    model.whole["normalizer"] = {"type": "NFKC"}
    turns = [user("ﬃ½ e\u0301"), answer("½"), user("㍿"), answer("ﬃ")]
    assert model.fit(PLAIN).shown(turns) == (
        "<|user|>ffi1\u20442 é<|end|><|assistant|>{1\u20442<|end|>}"
        "<|user|>株式会社<|end|><|assistant|>{ffi<|end|>}"
    )


@pytest.mark.parametrize(
    ("template", "turns", "tools", "said"),
    [
        (PLAIN, THOUGHTS, None, "leaves out reasoning"),
        (LATEST_THOUGHT, CALLING, None, "leaves out tool calls"),
        (
            PLAIN.replace("turn.tool_calls", "(turn.tool_calls or [])[:1]"),
            [user("Q"), answer("", "f", "f")],
            None,
            "tool calls",
        ),
        (each_turn("{{ turn.text }}"), TWO, None, "leaves out an answer"),
        (each_turn("{{ turn.content | length }}"), TWO, None, "cannot be found"),
        ("{{ raise_exception('roles must alternate') }}", TWO, None, "refuses this chat: roles must"),
        ("{{ messages[9].content }}", TWO, None, "refuses this chat"),
        (PLAIN, TWO, '{"function": 1}', "list of functions"),
        (PLAIN, TWO, "[", "list of functions"),
        ("{{ tools | tojson }}" + PLAIN, TWO, '[{"name": "\\ud83d"}]', "surrogate"),
    ],
)
def test_a_chat_that_cannot_be_encoded_has_no_count(model, template, turns, tools, said):
    model.fit(template)
    with pytest.raises(ValueError, match=said):
        model.encode(turns, tools)
    assert model.count(turns, tools) is None


def test_a_fault_of_the_tokenizer_stops_the_count(model):
    with pytest.raises(ValueError, match="without a `chat_template`"):
        model.fit(None, None).count(TWO)


@pytest.mark.parametrize("normalizer", [None, {"type": "Lowercase"}])
def test_the_work_is_linear_in_a_chats_length(model, monkeypatch, normalizer):
    model.whole["normalizer"] = normalizer
    model.fit(LATEST_THOUGHT)
    sizes = []

    def measure(owner, name):
        original = getattr(owner, name)

        def measured(self, given, *others):
            sizes.append(len(str(given)))
            return original(self, given, *others)

        monkeypatch.setattr(owner, name, measured)

    measure(library("tokens.templates").ChatTemplate, "render")
    measure(library("tokens.chats")._Chat, "_encode")
    work = []
    for repeats in (10, 100):
        sizes.clear()
        model.encode(THOUGHTS * repeats)
        work.append(sum(sizes))
    assert 9 < work[1] / work[0] < 12
