"""Copy a git revision into a folder. The repository is only read."""

import os
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from etl._git import git
from etl.errors import ProjectError
from etl.project.folders import CODE_SUFFIXES, folders_of, project_file
from etl.project.packages import load_project_file

# Such a file that is untracked is part of the change, and no input.
_CODE = CODE_SUFFIXES | {"udfs": (".py", ".pyc")}


class Revision:
    def __init__(self, project: Path, name: str) -> None:
        self.name = name
        self._project = project
        fix = "commit the project to a git repository, or compare builds without --base"
        self._top = Path(git(project, ["rev-parse", "--show-toplevel"], "git cannot use this folder", fix))
        self._prefix = Path(git(project, ["rev-parse", "--show-prefix"], "git cannot use this folder", fix))
        self.commit = git(
            project,
            ["rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}"],
            f"git knows no revision `{name}`",
            "name a branch, a tag or a commit. In CI, fetch it first and write origin/NAME",
        )

    def copy_to(self, folder: Path) -> Path:
        """Check the revision out into a folder, and return the project's root there."""
        folder.mkdir(parents=True)
        own_index = {"GIT_INDEX_FILE": f"{folder}.index"}
        for command in (["read-tree", self.commit], ["checkout-index", "--all", f"--prefix={folder}/"]):
            git(self._top, command, f"git cannot copy {self.name}", "check the repository", own_index)
        if not project_file(folder / self._prefix):
            cause = f"{self.name} has no {self._prefix / (project_file(self._project) or '')}"
            raise ProjectError(cause, fix="choose a revision that has the project in this folder")
        for name in self._untracked_inputs():
            link, real = folder / name, self._top / name
            is_free = not os.path.lexists(link) and link.parent.resolve().is_relative_to(folder.resolve())
            if is_free and link.parent.is_dir() and not folder.is_relative_to(real):
                link.symlink_to(real)
        return folder / self._prefix

    def _untracked_inputs(self) -> Iterator[Path]:
        """Yield the untracked data that the revision reads too, such as a tokenizer too large for git."""
        listed = git(self._top, ["ls-files", "--others", "--directory", "-z"], "git cannot list files", None)
        written = load_project_file(self._project, self._project)
        code = {
            one: kinds for usual, kinds in _CODE.items() for one in folders_of(self._project, written, usual)
        }
        for name in map(Path, filter(None, listed.split("\0"))):
            if not (
                name.is_relative_to(self._prefix) and self._is_code(name.relative_to(self._prefix), code)
            ):
                yield name

    def _is_code(self, name: Path, code: dict[Path, tuple[str, ...]]) -> bool:
        place = self._project / name
        return not name.parts or any(
            path.suffix.lower() in suffixes
            for folder, suffixes in code.items()
            if place.is_relative_to(folder)
            for path in chain([name], place.rglob("*"))
        )
