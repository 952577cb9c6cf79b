"""The recipes of `etl init`. Each is a folder in `starters/` that says how it differs from the standard one.

- `vars.yml` has a line for each var. One that `project.yml` has takes its place there, and keeps its comment
  unless it brings one. The other lines open the vars, as the recipe's own section.
- `NAME.patch` edits the file NAME. It is a unified diff without headers, in which `@@` parts the hunks.
- Any other file is added, or replaces the standard one.
"""

import re
from pathlib import Path

from etl.errors import EtlError
from etl.project.settings import SHIPPED

_REMARK = "  # "


def recipe_files(recipe: str) -> dict[Path, str]:
    """The files that differ, by their paths in a project."""
    folder, files = SHIPPED / "starters" / recipe, {}
    for path in sorted(path for path in folder.rglob("[!.]*") if path.is_file()):
        name, text = path.relative_to(folder), _read(path)
        if path.suffix == ".patch":
            name = name.with_suffix("")
            text = patched(_read(SHIPPED / name), text, path)
        files[name] = text
    settings = Path("project.yml")
    files[settings] = _with_vars(
        files.get(settings) or _read(SHIPPED / settings), files.pop(Path("vars.yml"))
    )
    return files


def _read(path: Path) -> str:
    return path.read_text(encoding="utf-8")


def patched(text: str, patch: str, file: object) -> str:
    text = "\n" + text
    for hunk in patch.split("@@\n"):
        old, new = (
            "\n" + "".join(line[1:] + "\n" for line in hunk.splitlines() if not line.startswith(other))
            for other in "+-"
        )
        if (count := text.count(old)) != 1:
            cause = f"these lines stand {count} times in the standard file, and not once:{old.rstrip()}"
            raise EtlError(cause, file=file, fix="bring the patch up to date")
        text = text.replace(old, new)
    return text[1:]


def _with_vars(settings: str, lines: str) -> str:
    section = ""
    for line in filter(None, lines.splitlines()):
        if standard := re.search(rf"(?m)^  {re.escape(line.partition(':')[0])}: .*", settings):
            remark = "" if _REMARK in line else "".join(standard[0].partition(_REMARK)[1:])
            settings = f"{settings[: standard.start()]}  {line}{remark}{settings[standard.end() :]}"
        else:
            section += f"  {line}\n"
    return settings.replace("\nvars:\n", f"\nvars:\n{section}\n", 1)
