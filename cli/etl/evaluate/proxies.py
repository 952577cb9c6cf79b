"""Turn training text into a score, with an n-gram model, the tiny transformer or a command."""

import importlib.util
import json
import math
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from etl.console import Console
from etl.display import excerpt
from etl.errors import EtlError, ProjectError, missing_extra
from etl.evaluate.library import from_library
from etl.workspace.workspace import Workspace

_LAST_NUMBER = re.compile(r"(?:.*[\s:=])?([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)")


@dataclass(frozen=True)
class Proxy:
    name: str
    unit: str
    higher_is_better: bool
    # Takes the training texts, the held-out texts and the seed.
    score: Callable[[list[str], list[str], int], float]
    # A command may need the whole machine.
    threads: int = 1


def ngram_proxy(workspace: Workspace) -> Proxy:
    loss = from_library(workspace, "ngram_bits_per_byte")
    threads = workspace.settings.target.workers
    return Proxy("ngram", "bits per byte", False, lambda texts, held_out, _: loss(texts, held_out), threads)


def transformer_proxy(console: Console) -> Proxy:
    if not importlib.util.find_spec("torch"):
        raise missing_extra("--proxy transformer", "torch")
    script = Path(__file__).with_name("tiny_transformer.py")
    return Proxy("transformer", "bits per byte", False, partial(_run, console, [sys.executable, str(script)]))


def command_proxy(console: Console, command: str, higher_is_better: bool) -> Proxy:
    try:
        words = shlex.split(command)
    except ValueError as error:
        raise ProjectError(f"--command cannot be read: {error}", fix="close each quote") from error
    if not words or not shutil.which(words[0]):
        fix = "start with a program. No shell is used, so put pipes and variables in a script"
        raise ProjectError(f"--command names no program: {excerpt(command)}", fix=fix)
    return Proxy(command, "score", higher_is_better, partial(_run, console, words))


def _run(
    console: Console, words: Sequence[str], training: list[str], held_out: list[str], seed: int
) -> float:
    with tempfile.TemporaryDirectory() as folder:
        given = {"ETL_SEED": str(seed)}
        for name, texts in (("train", training), ("held_out", held_out)):
            path = Path(folder, f"{name}.jsonl")
            with path.open("w", encoding="utf-8") as file:
                file.writelines(json.dumps({"text": text}) + "\n" for text in texts)
            given[f"ETL_{name.upper()}_FILE"] = str(path)
        done = subprocess.run(words, env=os.environ | given, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE)
    last_line = "".join(done.stdout.decode(errors="replace").strip().splitlines()[-1:])
    said = f"its last line is {excerpt(last_line)}" if last_line else "it printed nothing"
    if done.returncode:
        cause = f"`{shlex.join(words)}` exited with {done.returncode}, and {said}"
        raise EtlError(cause, fix="see its errors above")
    if not (number := _LAST_NUMBER.fullmatch(last_line)) or not math.isfinite(float(number[1])):
        raise EtlError(f"`{shlex.join(words)}` gave no score: {said}", fix="end its output with a number")
    console.log("info", f"  Seed {seed}: {float(number[1]):g}")
    return float(number[1])
