"""Compare `tokenize_turns` with transformers, over real chat templates and real chats.

    python benchmarks/chat_templates.py PYTHON CHATS [--templates FOLDER] [--tokenizer NAME]

PYTHON has transformers, and TRL unless a folder of .jinja files is given. CHATS is a folder of chats in
JSON. Few templates' own tokenizers can be had without a licence, so each template's tags are added to one
tokenizer, for both sides. Ids must equal those of `apply_chat_template`, and masks its assistant masks
where the template has generation marks. Other masks must hold the answers and nothing of the other turns.
"""

import argparse
import gzip
import json
import re
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Container, Iterator
from pathlib import Path
from typing import Any

from etl.formats.chat import take_chat
from etl.formats.fields import raw

sys.path.insert(0, str(Path(__file__).parents[1]))

from udfs.hub import model_file
from udfs.tokens import chats as encoding
from udfs.tokens.encoder import Encoder
from udfs.tokens.fitted_tokenizer import fit_tokenizer
from udfs.tokens.templates import REASONING_NAMES, TODAY, UnfitChatError

Chat = dict[str, Any]

THEIRS = """import datetime, json, sys
import transformers
from transformers.utils import chat_template_utils

class Fixed(datetime.datetime):
    now = classmethod(lambda cls: cls.fromisoformat(sys.argv[2]))

chat_template_utils.datetime = Fixed
transformers.logging.set_verbosity_error()
chats = json.load(open(sys.argv[1]))

def encode(tokenizer, forms, tools):
    for turns in forms:
        try:
            found = tokenizer.apply_chat_template(turns, tools, return_assistant_tokens_mask=True)
            yield found["input_ids"], found["assistant_masks"]
        except Exception:
            pass

for line in sys.stdin:
    tokenizer = transformers.PreTrainedTokenizerFast.from_pretrained(line.strip())
    print(json.dumps([list(encode(tokenizer, *chat)) for chat in chats]), flush=True)
"""
SPECIAL = re.compile(r"<[|｜][^<>\s'\"{}]+>|<[a-z_]+\|>|<(?:start|end)_of_\w+>|\[/?[A-Z_]{4,}\]|</?s>")
ORDINARY = ["<think>", "</think>", "<tool_call>", "</tool_call>"]
OURS_ALONE = ("meta", "weight")
THOUGHT = {"reasoning": "Let me weigh what was asked.\nThen I shall reply."}
SYSTEM = {"role": "system", "content": "Be brief and truthful."}
FAULTS = ["ids differ", "masks differ", "masks wrong", "weights wrong"]
COLUMNS = ["compared", "both refuse", "we refuse", *FAULTS]


def read_chats(folder: Path, each: int) -> list[Chat]:
    """From each file, the first few of each kind."""
    found, seen = [], Counter[Any]()
    for path in sorted(folder.glob("*.json*")):
        for chat in _chats_in(path):
            turns = chat["turns"]
            calls = max(len(turn.get("tool_calls", [])) for turn in turns)
            has_emoji = max(json.dumps(turns, ensure_ascii=False)) > "\U0001f000"
            kind = (path, len(turns) > 3, min(calls, 2), has_emoji)
            seen[kind] += 1
            found += [chat] * (seen[kind] <= each)
    # Real chats seldom have reasoning in several turns, or a system prompt before several.
    long = [chat for chat in found if len(chat["turns"]) > 3 and chat["turns"][0]["role"] == "user"]
    for chat in long[::3]:
        turns = [turn | THOUGHT if turn["role"] == "assistant" else turn for turn in chat["turns"]]
        found += [chat | {"turns": turns}, chat | {"turns": [SYSTEM, *chat["turns"]]}]
    return found


def _chats_in(path: Path) -> Iterator[Chat]:
    data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    for record in map(json.loads, data.splitlines()) if ".jsonl" in path.name else json.loads(data):
        fields = {name: raw(value) for name, value in record.items()}
        if chat := take_chat(fields, {}):
            turns = [
                {"content": ""} | {name: one for name, one in turn.items() if one and name not in OURS_ALONE}
                for turn in [*chat.messages, *(chat.chosen or [])]
            ]
            yield {"turns": turns, "tools": json.loads(bytes(fields.get("tools", b"null")))}


def their_forms(turns: list[dict[str, Any]]) -> list[Any]:
    """With a call's arguments parsed, and for templates that refuse that, as text.

    transformers has no name for reasoning, so it gets each that a template may read.
    """
    turns = [
        turn | dict.fromkeys(REASONING_NAMES, turn["reasoning"]) if "reasoning" in turn else turn
        for turn in turns
    ]
    parsed = json.loads(json.dumps(turns))
    calls = [call["function"] for turn in parsed for call in turn.get("tool_calls", [])]
    for call in calls:
        call["arguments"] = json.loads(call["arguments"])
    return [parsed, turns] if calls else [turns]


def fit(template: Path, base: dict[str, Any], folder: Path) -> tuple[Path, Path]:
    """A model's folder with this template, and the tokenizer that is fitted from it."""
    source, model, fitted = template.read_text(encoding="utf-8"), folder / "model", folder / "fitted"
    vocabulary = base["model"]["vocab"]
    pieces = vocabulary if isinstance(vocabulary, dict) else {one[0]: id for id, one in enumerate(vocabulary)}
    added, size = {one["content"]: one for one in base["added_tokens"]}, len(pieces)
    for tag in ["<s>", "</s>", *SPECIAL.findall(source), *(tag for tag in ORDINARY if tag in source)]:
        if tag not in added:
            id, size = (pieces[tag], size) if tag in pieces else (size, size + 1)
            matching = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False)
            added[tag] = {"id": id, "content": tag, "special": tag not in ORDINARY, **matching}
    model.mkdir(parents=True)
    fitted.mkdir()
    (model / "tokenizer.json").write_text(json.dumps(base | {"added_tokens": list(added.values())}))
    (model / "tokenizer_config.json").write_text(json.dumps({"bos_token": "<s>", "eos_token": "</s>"}))
    (model / "chat_template.jinja").write_text(source, encoding="utf-8")
    fit_tokenizer(None, fitted, str(model), chat_template="tokenizer")
    return model, fitted


def fault_of_mask(chat: Chat, ids: list[int], mask: list[bool], fitted: Path) -> str | None:
    encoder = Encoder.of(fitted, finds_specials=True)

    def solid(ids: list[int]) -> str:
        return "".join(encoder.decode(ids, False).split())

    def spelled(text: str) -> str:
        return solid(encoder.ids(text))

    whole, learned = solid(ids), solid([id for id, is_learned in zip(ids, mask, strict=True) if is_learned])
    answers = [turn for turn in chat["turns"] if turn["role"] == "assistant"]
    calls = [call["function"] for turn in answers for call in turn.get("tool_calls", [])]
    said = [turn.get(field, "") for turn in answers for field in ("content", "reasoning")]
    others = [spelled(turn["content"]) for turn in chat["turns"] if turn["role"] != "assistant"]
    others += [spelled(tool["function"].get("description", "")) for tool in chat["tools"] or []]
    values = [one for call in calls for one in json.loads(call["arguments"]).values() if isinstance(one, str)]
    wanted = [*map(spelled, said), *(spelled(one) for one in values if one.isalnum())]
    wanted += [spelled(call["name"]) for call in calls]
    if missed := [text for text in wanted if text in whole and text not in learned]:
        return f"not learned: {missed[0][:60]}"
    own = "".join(map(spelled, said + values))
    if leaked := [text for text in others if len(text) > 8 and text in learned and text not in own]:
        return f"learned: {leaked[0][:60]}"
    for turn in answers:
        ending = re.search(rf"{re.escape(spelled(turn['content'])[-80:])}(?:{SPECIAL.pattern})", whole)
        if turn["content"] and "tool_calls" not in turn and ending and ending[0] not in learned:
            return f"no end of turn: {ending[0][-60:]}"
    return None


def encode(chat: Chat, fitted: Path, unlearned: Container[int] = ()) -> Any:
    turns = [turn | {"weight": int(at not in unlearned)} for at, turn in enumerate(chat["turns"])]
    return encoding.tokenize_turns("", json.dumps(turns), fitted, json.dumps(chat["tools"]))


def follows_weights(chat: Chat, whole: Any, fitted: Path) -> bool:
    """The last answer alone, and then the others alone, must share out the whole mask in that order."""
    answers = [at for at, turn in enumerate(chat["turns"]) if turn["role"] == "assistant"]
    others, last = encode(chat, fitted, answers[-1:]), encode(chat, fitted, answers[:-1])
    learned = [[at for at, one in enumerate(found["loss_mask"]) if one] for found in (others, last, whole)]
    is_shared_out = learned[0] + learned[1] == learned[2] and bool(learned[1]) == bool(learned[2])
    return is_shared_out and others["tokens"] == last["tokens"] == whole["tokens"]


def judge(chat: Chat, theirs: list[Any], fitted: Path, has_marks: bool) -> tuple[str, str]:
    try:
        ours = encode(chat, fitted)
    except UnfitChatError as error:
        return ("we refuse", str(error).partition(";")[0]) if theirs else ("both refuse", "")
    masks = [mask for ids, mask in theirs if ids == ours["tokens"]]
    if not masks:
        return "ids differ", "" if theirs else "transformers refuses"
    if has_marks and masks[0] != ours["loss_mask"]:
        return "masks differ", ""
    if not has_marks and (fault := fault_of_mask(chat, ours["tokens"], ours["loss_mask"], fitted)):
        return "masks wrong", fault
    return "" if follows_weights(chat, ours, fitted) else "weights wrong", ""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("python")
    parser.add_argument("chats", type=Path)
    parser.add_argument("--templates", type=Path)
    parser.add_argument("--only", default="", help="a pattern for the templates' names")
    parser.add_argument("--tokenizer", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--each", type=int, default=1, help="chats of each kind from each file")
    given = parser.parse_args()
    if not given.templates:
        find = "import importlib.util; print(importlib.util.find_spec('trl').origin)"
        given.templates = (
            Path(subprocess.check_output([given.python, "-c", find], text=True)).parent / "chat_templates"
        )
    paths = [path for path in sorted(given.templates.glob("*.jinja")) if re.search(given.only, path.stem)]
    distinct = {path.read_text(encoding="utf-8"): path for path in paths}
    chats, totals, reasons = read_chats(given.chats, given.each), Counter[str](), Counter[str]()
    base = json.loads(model_file(given.tokenizer, "tokenizer.json").read_bytes())
    print(f"| Template | Marks | {' | '.join(COLUMNS)} |\n{'|---' * (len(COLUMNS) + 2)}|")
    with tempfile.TemporaryDirectory() as scratch:
        asked = Path(scratch, "chats.json")
        asked.write_text(json.dumps([[their_forms(chat["turns"]), chat["tools"]] for chat in chats]))
        command = [given.python, "-c", THEIRS, str(asked), TODAY.isoformat()]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as peer:
            assert peer.stdin and peer.stdout
            for source, path in distinct.items():
                model, fitted = fit(path, base, Path(scratch, path.stem))
                print(model, file=peer.stdin, flush=True)
                has_marks = bool(
                    re.search(r"\{%-?\s*generation\s*-?%\}", re.sub(r"(?s)\{#.*?#\}", "", source))
                )
                counts = Counter[str]()
                for chat, theirs in zip(chats, json.loads(peer.stdout.readline()), strict=True):
                    verdict, reason = judge(chat, theirs, fitted, has_marks)
                    counts.update([verdict, "compared" * ("refuse" not in verdict)])
                    if reason:
                        reasons[reason if verdict == "we refuse" else f"{path.stem}: {reason}"] += 1
                totals += counts + Counter(marked=has_marks, used=bool(counts["compared"]))
                cells = " | ".join(str(counts[name]) for name in COLUMNS)
                print(f"| {path.stem} | {'yes' if has_marks else ''} | {cells} |", flush=True)
    print(
        f"| All {len(distinct)} | {totals['marked']} | {' | '.join(str(totals[name]) for name in COLUMNS)} |"
    )
    print(f"\n{len(chats)} chats. {totals['used']} templates took at least one.")
    for reason, count in reasons.most_common():
        print(f"{count:6}  {reason}")
    sys.exit(any(totals[name] for name in FAULTS))


if __name__ == "__main__":
    main()
