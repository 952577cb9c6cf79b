"""The commands of the tutorial and the guides work, and print what the pages show. See manual.py."""

import re

import pytest
from manual import (
    DOCS,
    EXEMPT,
    NEEDS_TORCH,
    Command,
    Shell,
    first_missing,
    steps_of,
    tutorial_shell,
    unknown_flags,
)

from projects import REPOSITORY

GUIDES = sorted((DOCS / "guides").glob("*.md"))
SLOW = {"compare", "mix", "releases", "scoring"}


def commands_of(*pages):
    return [step for page in pages for step in steps_of(page) if isinstance(step, Command)]


@pytest.mark.slow
def test_the_tutorial_works_up_to_the_training(tmp_path):
    steps = steps_of(DOCS / "tutorial.md")
    steps = [one for one in steps if not (isinstance(one, Command) and re.search(NEEDS_TORCH, one.line))]
    shell = tutorial_shell(tmp_path)
    shell.follow(steps)
    assert '"characters":' in (shell.folder / "target/dev/export/mixed/part-00000.jsonl").read_text()


@pytest.mark.parametrize(
    "page", [pytest.param(one, id=one.stem, marks=[pytest.mark.slow] * (one.stem in SLOW)) for one in GUIDES]
)
def test_a_guide_works_in_a_built_project(page, pipeline, monkeypatch, tmp_path):
    monkeypatch.setenv("ETL_LLM_CACHE", str(tmp_path / "llm.sqlite"))
    shell = Shell(pipeline.root.rename(tmp_path / "my_corpus"))
    assert shell.follow(steps_of(page))


def test_every_command_in_the_manual_has_real_flags():
    pages = [REPOSITORY / "README.md", DOCS / "tutorial.md", DOCS / "concepts.md", *DOCS.glob("*/*.md")]
    lines = [command.line for command in commands_of(*pages)]
    lines += [line for page in pages for line in re.findall(r"`(etl [a-z][^`]*)`", page.read_text())]
    assert {line: unknown_flags(line) for line in lines if unknown_flags(line)} == {}


def test_every_exemption_is_needed():
    lines = [command.line for command in commands_of(DOCS / "tutorial.md", *GUIDES)]
    assert [rule for rule in EXEMPT if not any(re.search(rule, line) for line in lines)] == []


def test_wrong_output_and_wrong_flags_are_noticed():
    printed = "12:00:01  Read 5 rows in 0.2s\n12:00:02  | a  | 10 |\n"
    assert first_missing(["Read ... in 9.9s", "...", "| a | 10 |"], printed) is None
    assert first_missing(["| a | 1 |"], printed) == "| a | 1 |"
    assert first_missing(["| a | 10 |", "Read 5 ..."], printed) == "Read 5 ..."
    assert unknown_flags("A=b etl docs serve --no-browser --prot 1 -q") == ["--prot"]
    assert unknown_flags("etl biuld") == ["biuld"]
