"""Write a new project's folder."""

import re
import shlex
from pathlib import Path

from etl.errors import ProjectError
from etl.project.discovery import files_under
from etl.project.settings import SHIPPED
from etl.runner.console import Console
from etl.starters.recipes import recipe_files
from etl.starters.samples import sample_of

_FOLDERS = ("models", "profiles", "seeds", "tests/data", "tests/sample")
_SETTINGS = Path("project.yml")
_CORPUS = Path("tests/sample/corpus")
GITIGNORE = "__pycache__/\ntarget/\n"


def init(folder: Path, recipe: str | None, console: Console) -> None:
    files = _files(recipe)
    others = [str(name) for name in files if not any(map(name.is_relative_to, _FOLDERS))]
    clashing = [name for name in (*_FOLDERS, *others) if (folder / name).exists()]
    if clashing or folder.is_file():
        cause = f"it already holds {', '.join(clashing)}" if clashing else "this is a file"
        raise ProjectError(cause, file=folder, fix="choose a new folder")
    project_name = re.sub(r"\W", "_", folder.resolve().name)
    files[_SETTINGS] = re.sub(rb"(?m)^name: .*", f'name: "{project_name}"'.encode(), files[_SETTINGS])
    if not (folder / ".gitignore").exists():
        files[Path(".gitignore")] = GITIGNORE.encode()
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    for empty in ("macros", "udfs"):
        (folder / empty).mkdir(exist_ok=True)
    going = "" if folder.resolve() == Path.cwd() else f"cd {shlex.quote(str(folder))} && "
    console.log("info", f"Created the project {project_name} in {folder}. Next: {going}etl build")


def _files(recipe: str | None) -> dict[Path, bytes]:
    paths = [SHIPPED / _SETTINGS, *(path for name in _FOLDERS for path in files_under(SHIPPED / name))]
    files = {path.relative_to(SHIPPED): path.read_bytes() for path in paths}
    if not recipe:
        return files
    files = {name: content for name, content in files.items() if not name.is_relative_to(_CORPUS)}
    files |= {name: text.encode() for name, text in recipe_files(recipe).items()}
    return files | {_CORPUS / name: content for name, content in sample_of(recipe).items()}
