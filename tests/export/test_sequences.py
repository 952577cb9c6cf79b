"""Packed sequences, chat templates and their masks, from the models to the loader."""

import json
import subprocess

import numpy as np
import pytest
from huggingface_hub import hf_hub_download
from hypothesis import given
from hypothesis import strategies as st

from etl.formats.sequences import FIRST, LEARNED, Tokens, best_fit, concatenated
from etl.loader import Loader, Windows
from projects import jsonl, need_torch, prose, tokenizer_in

INSTRUCT = "HuggingFaceTB/SmolLM2-135M-Instruct"
SAID = [
    "Be brief.",
    "What is <|im_end|> for?",
    "It ends a turn, like <|im_end|> here.",
    "Thanks, 世界!",
    "Welcome.",
]
ROLES = ["system", *["user", "assistant"] * 2]
CHATS = [
    [{"role": role, "content": text} for role, text in zip(ROLES, texts, strict=True)]
    for texts in (SAID, [text.replace("<|im_end|>", "a stop") for text in SAID])
]


@given(st.lists(st.lists(st.integers(0, 25), max_size=12), max_size=3), st.integers(2, 10), st.booleans())
def test_packing_keeps_every_token_and_marks_where_documents_meet(runs, length, is_best_fit):
    documents, given_runs = [], []
    for lengths in runs:
        own = [[100 * (len(documents) + at + 1) + n for n in range(size)] for at, size in enumerate(lengths)]
        ids = np.array([token for one in own for token in one], np.int32)
        given_runs.append(
            Tokens(ids, (LEARNED + FIRST * (ids % 100 == 0)).astype(np.uint8), np.array(lengths, int))
        )
        documents += own
    packed = list((best_fit if is_best_fit else concatenated)(given_runs, length, 7))
    ids, flags, lengths = ([value for run in packed for value in run[field].tolist()] for field in range(3))
    assert (set(lengths) <= {length}, sum(lengths)) == (True, len(ids))
    assert [token != 7 for token in ids] == [bool(flag & LEARNED) for flag in flags]
    pieces = [
        piece.tolist() for piece in np.split(np.array(ids, int), np.flatnonzero(np.array(flags, int) & FIRST))
    ]
    size = length if is_best_fit else 99
    wanted = [one[start : start + size] for one in documents for start in range(0, len(one), size)]
    found = [piece for piece in pieces if set(piece) - {7}]
    assert (sorted(found) if is_best_fit else found) == wanted
    half_empty = (np.array(ids).reshape(-1, length) == 7).mean(axis=1) >= 0.5
    assert half_empty.sum() <= (len(runs) if is_best_fit else 1)


def test_best_fit_with_splits_and_small_shards(pipeline):
    settings = {"sequence_length": 512, "packing": "best_fit", "splits": {"test": 0.1}, "shard_size": "50KB"}
    said, folder = pipeline.run("build", **settings).output, pipeline.target / "export/tokenized"
    metadata = json.loads((folder / "metadata.json").read_text())
    assert f"of which {metadata['padding'] / metadata['tokens']:.2%} is padding" in said
    assert len(list(folder.glob("part-*.bin"))) > 1
    for split in ("train", "test"):
        windows, found = Windows(folder, 512, split=split), []
        for window in windows:
            pieces = np.split(window["input_ids"], np.flatnonzero(window["position_ids"] == 0)[1:])
            found += [piece.tolist() for piece in pieces if set(piece) != {windows.end_token_id}]
            assert not window["loss_mask"][np.flatnonzero(window["position_ids"] == 0) - 1].any()
        documents = pipeline.column(f"select tokens from tokenized where split = '{split}'")
        assert max(map(len, documents)) <= 512
        assert sorted(found) == sorted(documents)


@pytest.fixture
def chats(unfiltered):
    records = [{"id": str(number), "messages": chat} for number, chat in enumerate(CHATS)]
    return unfiltered.write({"data/a.jsonl": jsonl([*records, {"id": "2", "text": prose(1)}])})


def build(project, **settings):
    project.run("build", corpus="data", near_threshold=None, **settings)
    return tokenizer_in(project.target / "export/tokenized/tokenizer.json")


def need_instruct():
    try:
        hf_hub_download(INSTRUCT, "tokenizer.json")
    except OSError as error:
        pytest.skip(f"{INSTRUCT} cannot be downloaded: {error}")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "template", "ending"), [(None, "chatml", "<|endoftext|>"), (INSTRUCT, "tokenizer", "")]
)
def test_only_the_assistants_turns_are_learned(chats, name, template, ending):
    if name:
        need_instruct()
    tokenizer = build(chats, tokenizer=name, chat_template=template)
    *encoded, (page, page_mask) = chats.query("select tokens, loss_mask from tokenized order by id")
    assert (tokenizer.decode(page), all(page_mask)) == (prose(1), True)
    for chat, (ids, mask) in zip(CHATS, encoded, strict=True):
        whole = "".join(f"<|im_start|>{turn['role']}\n{turn['content']}<|im_end|>\n" for turn in chat)
        assert tokenizer.decode(ids, False) == whole + ending
        assert ids.count(tokenizer.token_to_id("<|im_end|>")) == len(chat)
        answers = "".join(f"{turn['content']}<|im_end|>\n" for turn in chat[2::2])
        assert tokenizer.decode(np.array(ids)[mask].tolist(), False) == answers + ending
    assert chats.query("select sum(len(tokens)) from tokenized") == chats.query(
        "select tokens from mix_report"
    )

    (batch,) = Loader(Windows(chats.target / "export/tokenized", 2000), 1)
    rows = chats.query("select tokens, loss_mask from tokenized order by position")
    learned = [
        token for ids, mask in rows for token, is_learned in zip(ids[1:], mask[1:], strict=True) if is_learned
    ]
    assert batch["target_ids"][batch["loss_mask"]].tolist() == learned


def test_transformers_gives_a_chat_the_same_ids(chats):
    python = need_torch()
    need_instruct()
    build(chats, tokenizer=INSTRUCT, chat_template="tokenizer")
    script = f"""import transformers
tokenizer = transformers.AutoTokenizer.from_pretrained({INSTRUCT!r})
print(tokenizer.apply_chat_template({CHATS[1]}, return_dict=False))"""
    theirs = json.loads(subprocess.check_output([python, "-c", script]))
    assert chats.column("select tokens from tokenized where id = '1'") == [theirs]


def test_best_fit_keeps_the_phases_apart(project):
    model = """{{ config(export='megatron', sequence_length=10, packing='best_fit') }}
        select [1 + n // 20 for _ in range(1 + n % 7)] as tokens, n // 20 as phase
        from range(40) as numbers(n)"""
    project.write({"models/out.sql": model}).run("build")
    ids = np.fromfile(project.target / "export/out/part-00000.bin", np.int32)
    assert ids[ids > 0].tolist() == project.column("select unnest(tokens) from out")


@pytest.mark.slow
def test_tools_reach_the_template_and_one_that_loses_something_is_refused(unfiltered):
    call = {"type": "function", "function": {"name": "lookup", "arguments": "{}"}}
    turns = [*CHATS[1][:2], {"role": "assistant", "tool_calls": [call]}, *CHATS[1][1:]]
    unfiltered.write({"data/a.jsonl": jsonl([{"messages": turns, "tools": '[{"name": "lookup"}]'}])})
    tokenizer = build(unfiltered, chat_template="chatml")
    ((ids, mask),) = unfiltered.query("select tokens, loss_mask from tokenized")
    assert '[{"type": "function", "function": {"name": "lookup"}}]' in tokenizer.decode(ids)
    assert '<tool_call>\n{"name": "lookup"' in tokenizer.decode(np.array(ids)[mask].tolist())
    for turn, said in (
        ("turn.content", "leaves out tool calls"),
        ("turn | string | length", "cannot be found"),
    ):
        unfiltered.write({"own.jinja": f"{{% for turn in messages %}}{{{{ {turn} }}}}{{% endfor %}}"})
        settings = {"corpus": "data", "near_threshold": None, "chat_template": "own.jinja"}
        assert said in unfiltered.run("build", "-s", "token_counts", expect=1, **settings).output
