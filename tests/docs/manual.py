"""Follow a page of the manual as its reader would: write the files that it shows, and run its commands.

- In a `console` block, a command follows `$ `, and the lines below it are its output. A `sh` block has
  only commands. A command must succeed, unless the next one is `echo $?`, which shows its exit code.
- The output lines must appear in the order shown. `...` stands for anything, and so do the figures
  in `_UNSTABLE`.
- A block is a file if it starts with a comment like `-- models/a.sql`, or if the sentence before it ends in
  a name like "`seeds/a.csv`:". The keys of a `# project.yml` block are merged into that file.
"""

import os
import re
import shlex
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

import yaml

from etl.commands.main import cli
from projects import REPOSITORY, run_etl

DOCS = REPOSITORY / "docs"
# The only commands that are not run. The flags of those that call `etl` are still checked.
EXEMPT = {
    r"^(pip install|python3 -m venv|source \S+/activate)": "installs from a package index",
    r"^etl (browse|docs serve)": "serves until Ctrl-C",
    r"--target (spark|emr)\b(?<!compile --target spark)": "needs a cluster",
    r"^OPENAI_BASE_URL=": "needs a language model's endpoint",
}
NEEDS_TORCH = r"train_tiny\.py \S+/tokenized"
_PATH = r"[\w./-]+\.(?:sql|ya?ml|py|csv|jsonl|txt)"
_UNSTABLE = "|".join(
    [
        r"[\d.,]+ ?(?:[µnm]?s|[kMGT]?B)\b",  # durations and sizes
        r"\d{4}-\d\d-\d\d \d\d:\d\d|\b\d+\.\d+\.\d+\b",  # dates and releases
        r"(?:PASS|REUSED|TOTAL)=\d+|\d+ of \d+ (?=OK|REUSED)|\d+ relations",  # the size of the package
        r"(?<=loss )[\d.]+|\d\.\d{4,}",  # the results of training
    ]
)


@dataclass
class File:
    path: str
    text: str


@dataclass
class Command:
    line: str
    shown: list[str] = field(default_factory=list)
    exit_code: int = 0

    @property
    def is_exempt(self):
        return any(re.search(rule, self.line) for rule in EXEMPT)


def steps_of(page):
    steps = []
    blocks = re.findall(rf"(?ms)(?:`({_PATH})`:\n\n)?^```(\w*)\n(.*?)^```", page.read_text())
    for path, language, body in blocks:
        if language in ("console", "sh"):
            steps += _commands(body if language == "console" else re.sub(r"(?m)^(?=\S)", "$ ", body))
        elif re.match(rf"(--|#) {_PATH}\n", body):
            pieces = re.split(rf"(?m)^(?:--|#) ({_PATH})\n", body)[1:]
            steps += map(File, pieces[::2], pieces[1::2])
        elif path:
            steps.append(File(path, body))
    return steps


def _commands(body):
    commands = []
    for piece in re.split(r"(?m)^\$ ", body.replace("\\\n", ""))[1:]:
        line, *shown = piece.splitlines()
        if line == "echo $?":
            commands[-1].exit_code = int(shown[0])
        else:
            commands.append(Command(line, shown))
    return commands


def unknown_flags(line):
    """The words of an `etl` command line that the command does not take."""
    words = shlex.split(line, comments=True)
    words = words[words.index("etl") + 1 :] if "etl" in words else []
    command = cli
    while words and hasattr(command, "commands") and not words[0].startswith("-"):
        if words[0] not in command.commands:
            return words[:1]
        command = command.commands[words.pop(0)]
    known = {flag for one in (*cli.params, *command.params) for flag in (*one.opts, *one.secondary_opts)}
    return [word for word in words if re.match(r"--?[a-z]", word) and word not in {*known, "--help"}]


def first_missing(shown, output):
    """The first of the shown lines that the output lacks, or has out of order."""

    def plain(line):
        return " ".join(re.sub(_UNSTABLE, "#", re.sub(r"^\d\d:\d\d:\d\d", "", line)).split())

    printed = map(plain, output.splitlines())
    for line in shown:
        if plain(line).strip(". |-"):
            pattern = ".*".join(map(re.escape, re.split(r" ?\.{3,} ?", plain(line))))
            if not any(re.fullmatch(pattern, one) for one in printed):
                return line
    return None


class Shell:
    def __init__(self, folder):
        self.folder = folder

    def follow(self, steps):
        """Returns the output of each command that ran."""
        outputs = []
        for step in steps:
            if isinstance(step, File):
                self.write(step)
            elif not step.is_exempt:
                outputs.append(output := self.run(step))
                missing = first_missing(step.shown, output)
                assert missing is None, f"`{step.line}` did not print:\n{missing}\nIt printed:\n{output}"
        return outputs

    def write(self, file):
        path, text = self.folder / file.path, file.text
        if file.path == "project.yml":
            settings, new = yaml.safe_load(path.read_text()), yaml.safe_load(text)
            merged = settings | new | {"vars": settings["vars"] | new.get("vars", {})}
            text = yaml.safe_dump(merged, sort_keys=False)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)

    def run(self, command):
        words = shlex.split(command.line, comments=True)
        if words[0] == "cd":
            self.folder = (self.folder / words[1]).resolve(strict=True)
            return ""
        if words[0] == "etl" and not {"|", ">", "&&"} & {*words}:
            return run_etl(*words[1:], cwd=self.folder, expect=command.exit_code).output
        # `etl` and `python` are those of this environment, and git ignores the developer's settings.
        script = f'etl() {{ python -m etl "$@"; }}; set -o pipefail; {command.line}'
        environment = os.environ | {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "GIT_CONFIG_GLOBAL": os.devnull,
            **{f"GIT_{who}_NAME": "test" for who in ("AUTHOR", "COMMITTER")},
            **{f"GIT_{who}_EMAIL": "test@example.org" for who in ("AUTHOR", "COMMITTER")},
        }
        done = subprocess.run(
            ["bash", "-c", script], cwd=self.folder, env=environment, capture_output=True, text=True
        )
        assert done.returncode == command.exit_code, f"{command.line}\n{done.stdout}{done.stderr}"
        return done.stdout + done.stderr


def tutorial_shell(folder):
    """The tutorial starts in a copy of the repository, of which it needs only the examples."""
    (folder / "repository").mkdir()
    (folder / "repository/examples").symlink_to(REPOSITORY / "examples")
    return Shell(folder / "repository")
