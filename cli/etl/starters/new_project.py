"""Write a new project's folder."""

import re
import shlex
from pathlib import Path

from etl._version import __version__
from etl.console import Console
from etl.errors import ProjectError
from etl.project.folders import files_under
from etl.project.packages import SHIPPED

_FOLDERS = ("models", "profiles", "seeds", "tests/sample")
_SETTINGS = Path("project.yml")
_CORPUS = Path("tests/sample/corpus")
GITIGNORE = "__pycache__/\ntarget/\n"
# The files in starters/common, and their names in a project. A folder may have its own already.
_EXTRAS = {"README.md": "README.md", "sqlfluff.cfg": ".sqlfluff", "workflow.yml": ".github/workflows/etl.yml"}


def init(folder: Path, starter: str | None, console: Console) -> None:
    files = starter_files(starter)
    if starter:
        from etl.starters.samples import sample_of

        files = {name: content for name, content in files.items() if not name.is_relative_to(_CORPUS)}
        files |= {_CORPUS / name: content for name, content in sample_of(starter).items()}
    others = [str(name) for name in files if not any(map(name.is_relative_to, _FOLDERS))]
    clashing = [name for name in (*_FOLDERS, *others) if (folder / name).exists()]
    if clashing or folder.is_file():
        cause = f"it already holds {', '.join(clashing)}" if clashing else "this is a file"
        raise ProjectError(cause, file=folder, fix="choose a new folder")
    project_name = re.sub(r"\W", "_", folder.resolve().name)
    files[_SETTINGS] = re.sub(rb"(?m)^name: .*", f'name: "{project_name}"'.encode(), files[_SETTINGS])
    extras = {".gitignore": GITIGNORE}
    for shipped, own in _EXTRAS.items():
        text = (SHIPPED / "starters" / "common" / shipped).read_text(encoding="utf-8")
        extras[own] = text.replace("PROJECT_NAME", project_name).replace("ETL_VERSION", __version__)
    files |= {Path(name): text.encode() for name, text in extras.items() if not (folder / name).exists()}
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    for empty in ("macros", "udfs"):
        (folder / empty).mkdir(exist_ok=True)
    going = "" if folder.resolve() == Path.cwd() else f"cd {shlex.quote(str(folder))} && "
    console.log("info", f"Created the project {project_name} in {folder}. Next: {going}etl build")


def starter_files(starter: str | None) -> dict[Path, bytes]:
    """Return the standard project's files, with those of a starter in `starters/` laid over them."""
    paths = [SHIPPED / _SETTINGS, *(path for name in _FOLDERS for path in files_under(SHIPPED / name))]
    files = {path.relative_to(SHIPPED): path.read_bytes() for path in paths}
    if starter:
        own = SHIPPED / "starters" / starter
        files |= {path.relative_to(own): path.read_bytes() for path in files_under(own)}
    return files
