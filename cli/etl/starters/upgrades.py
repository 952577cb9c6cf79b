"""Bring a project up to this release: its starter's files, its git packages, and what it has ejected."""

import tempfile
import textwrap
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from etl.console import Console
from etl.credentials import bare_address
from etl.display import counted, first_few
from etl.errors import EtlError, ProjectError
from etl.project.folders import CODE_SUFFIXES, files_under
from etl.project.git_packages import fetch, lock_key
from etl.project.lock_file import LockFile
from etl.project.packages import FOLDER_CONFIGS, default_vars, git_origins, load_packages, shipped_package
from etl.project.profiles import Options
from etl.project.settings import load_settings
from etl.runner.preflight import preflight
from etl.starters.ejection import changes, in_packages, review_ejected, text_of
from etl.starters.new_project import starter_files
from etl.starters.releases import SETTINGS, Original, original_of
from etl.starters.settings_merge import merged_settings
from etl.store.files import replacing
from etl.workspace.workspace import reading

_SAMPLE = Path("tests/sample")
_OWN_STAGE = "curated"
# The new rules test columns that only the new `scored` has.
_RULES, _SIGNALS = Path("models/filter/filtered.sql"), Path("models/filter/scored.sql")
_NEW_SIGNALS = "junk_signals"


@dataclass
class _Plan:
    written: dict[Path, str] = field(default_factory=dict)
    removed: list[Path] = field(default_factory=list)
    lines: list[str] = field(default_factory=list)
    # What the user should do about each of their edited files.
    advice: dict[Path, str] = field(default_factory=dict)


def upgrade(options: Options, console: Console, dry_run: bool) -> None:
    settings = load_settings(options)
    root, plan, lock = settings.root, _Plan(), LockFile.load(settings.root)
    was_locked = dict(lock.commits), dict(lock.ejected)
    origins = git_origins(settings.written)
    lock.commits = {lock_key(*origin): fetch(root, *origin) for origin in origins}
    for url, revision in origins:
        before, now = (one.get(lock_key(url, revision)) for one in (was_locked[0], lock.commits))
        if before and now and before != now:
            plan.lines.append(f"Update the package {bare_address(url)} from {before[:10]} to {now[:10]}")

    packages = load_packages(root, settings.written, lock)
    files = _files_of(root)
    if SETTINGS in files and (original := original_of(files)):
        # A project that lists other packages, or none, does without the standard one on purpose.
        if is_moving := "packages" not in settings.written:
            packages = [shipped_package("standard")]
        if any(package.is_shipped for package in packages):
            _StarterChanges(files, original, plan, lock).plan(is_moving)
    for path, advice in review_ejected(root, packages, lock):
        if advice:
            plan.advice[path] = advice
        else:
            plan.removed.append(path)
            plan.lines.append(f"Remove {path}, which you ejected and never edited")

    for line in plan.lines:
        console.log("info", line)
    for path, advice in plan.advice.items():
        console.log("info", f"\nKeep {path}, which you edited.\n{textwrap.indent(advice, '  ')}")
    if SETTINGS in plan.written:
        _try_out(options, root, files, plan)
    if dry_run:
        console.log("info", "\nNothing was changed." if plan.lines or plan.advice else "Nothing to upgrade.")
        return
    if (lock.commits, lock.ejected) != was_locked:
        lock.save()
    _apply(root, plan)
    ending = "\nUpgraded. The store is as it was, and the next build makes again only what has changed."
    console.log("info", ending if plan.lines or plan.advice else "Nothing to upgrade.")


class _StarterChanges:
    def __init__(self, files: dict[Path, str], original: Original, plan: _Plan, lock: LockFile) -> None:
        self._files, self._original, self._plan, self._lock = files, original, plan, lock
        self._packages = [shipped_package("standard")]
        shipped = starter_files(original.starter).items()
        self._new = {path: text.decode() for path, text in shipped if not path.is_relative_to(_SAMPLE)}
        self._names = {_name(path) for path in files}
        added = {_name(path): path for path in files if path not in original.files}
        # Where each of the starter's files is now, if it is still there.
        self._places = {
            path: own for path in original.files if (own := path if path in files else added.get(_name(path)))
        }

    def plan(self, is_moving: bool) -> None:
        """Plan the changes. A move to the package that was cut short or done by hand leaves old files."""
        plan, old, files, places = self._plan, self._original.files, self._files, self._places
        if is_moving and ("models", f"{_OWN_STAGE}.sql") in self._names:
            self._leave_own_stage()
        untouched = [
            path
            for path, own in places.items()
            if files[own] == old[path] and str(own) not in self._lock.ejected
        ]
        replaced = [
            path for path in untouched if self._new.get(path, old[path]) != old[path] and path != SETTINGS
        ]
        signals = (
            self._new[_SIGNALS] if _SIGNALS in replaced else files.get(places.get(_SIGNALS, _SIGNALS), "")
        )
        if _RULES in replaced and _NEW_SIGNALS not in signals:
            replaced.remove(_RULES)
            plan.lines.append(
                f"Keep {places[_RULES]}, without the rules on junk, until your {_SIGNALS.name} calls "
                f"{_NEW_SIGNALS}. Then upgrade again"
            )
        removed = [path for path in untouched if path not in self._new and places[path] == path]
        plan.written |= {places[path]: self._new[path] for path in replaced}
        plan.removed += removed
        if is_moving:
            starter = (
                f"the {self._original.starter} starter" if self._original.starter else "the standard project"
            )
            plan.lines.append(f"This is {starter} of release {self._original.release}.")
        if removed:
            plan.lines.append(
                f"Remove {counted(len(removed), 'file')} that you never edited and the package now has"
            )
        plan.lines += [f"Replace {places[path]}, which you never edited" for path in replaced]
        if is_moving:
            self._add_new_files()
            self._advise()
            self._merge_settings()

    def _leave_own_stage(self) -> None:
        """Leave out the `curated` stage if the user has another model of that name, which must stay apart."""
        if any(self._files.get(path) != text for path, text in self._new.items() if path.stem == _OWN_STAGE):
            self._new = {
                path: text.replace(f"ref('{_OWN_STAGE}')", "ref('deduped')")
                for path, text in self._new.items()
                if path.stem != _OWN_STAGE
            }
            self._plan.lines.append(
                f"You have a model `{_OWN_STAGE}`, so the pipeline gets no stage of that name"
            )

    def _add_new_files(self) -> None:
        for path in sorted(self._new.keys() - self._original.files.keys() - self._files.keys()):
            self._plan.written[path] = self._new[path]
            self._plan.lines.append(f"Add {path}")

    def _advise(self) -> None:
        for path, own in self._places.items():
            was = self._original.files[path]
            if own != path and self._files[own] == was and path not in self._new:
                # The settings of its new folder would not reach the package's.
                self._plan.lines.append(f"Keep {own}, which you moved. Delete it to use the package's")
            if path == SETTINGS or self._files[own] in (was, self._new.get(path)):
                continue
            if path.suffix == ".csv" or path.parts[0] == "profiles":
                self._plan.lines.append(f"Keep {own}, which you edited")
            elif (new := self._new.get(path)) and new != was:
                self._plan.written[beside := own.with_name(f"{own.name}.new")] = new
                advice = (
                    f"It works as it is, but lacks this release's changes. {beside.name} beside it has them."
                )
                if f"ref('{_OWN_STAGE}')" in new and _OWN_STAGE not in self._files[own]:
                    advice += (
                        f" Yours does not read `{_OWN_STAGE}`, so what you write in that has no effect yet."
                    )
                advice += " Make your edit there, and put that file in its place. Your edit was:"
                self._plan.advice[own] = f"{advice}\n{changes(was, self._files[own])}"
            elif not new and in_packages(self._packages, path):
                if own == path:
                    release = f"release {self._original.release}"
                    self._lock.ejected[str(path)] = {"release": release, "text": was}
                self._plan.advice[own] = "It takes the place of the package's. Delete it to go back to that."
            else:
                self._plan.advice[own] = "There is nothing to do."

    def _merge_settings(self) -> None:
        disabled: dict[str, Any] = {}
        gone = [
            path
            for path in self._original.files
            if path.suffix in (".sql", ".csv")
            and _name(path) not in self._names
            and in_packages(self._packages, path)
        ]
        for path in gone:
            level = disabled.setdefault(FOLDER_CONFIGS[path.parts[0].removesuffix("s")], {})
            for name in path.with_suffix("").parts[1:]:
                level = level.setdefault(name, {})
            level["+enabled"] = False
        original, current, new = (files[SETTINGS] for files in (self._original.files, self._files, self._new))
        text, said = merged_settings(original, current, new, default_vars(self._packages), disabled)
        if gone:
            said.append(f"disables what you had deleted: {first_few([path.stem for path in gone])}")
        self._plan.written |= {SETTINGS.with_name("project.yml.old"): current, SETTINGS: text}
        self._plan.lines.append(
            "Rewrite project.yml for the package `standard`, and keep the old one as project.yml.old"
        )
        self._plan.lines += [f"  {line}" for line in said]


def _name(path: Path) -> tuple[str, str]:
    """Return a key for what a file defines, whichever folder it was moved to."""
    return path.parts[0], path.name


def _files_of(root: Path) -> dict[Path, str]:
    folders = CODE_SUFFIXES | {"profiles": (".yml", ".yaml"), "tests": (".sql", ".csv")}
    paths = [path for folder, suffixes in folders.items() for path in files_under(root / folder, *suffixes)]
    paths = [path for path in (*root.glob(str(SETTINGS)), *paths) if not path.is_relative_to(root / _SAMPLE)]
    return {path.relative_to(root): text_of(path) for path in paths}


def _try_out(options: Options, root: Path, files: dict[Path, str], plan: _Plan) -> None:
    """Check the plan in a copy, so that a project which builds today is not traded for one that does not."""
    with tempfile.TemporaryDirectory() as folder:
        # No folder that the plan writes in may be a link.
        apart = {"target", *(path.parts[0] for path in (*plan.written, *plan.removed))}
        others = [path.relative_to(root) for path in root.iterdir() if path.name not in apart]
        for path in (*others, *(path for path in files if path.parts[0] in apart)):
            (link := folder / path).parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(root / path)
        _apply(Path(folder), plan)
        trial = replace(options, project_dir=Path(folder), is_trial=True, target_path=None)
        try:
            with reading(trial, Console(quiet=True)) as workspace:
                preflight(workspace, workspace.graph.order)
        except EtlError as error:
            cause = f"nothing was changed, since the project would not build after that:\n{error}"
            raise ProjectError(cause.replace(folder, str(root))) from error


def _apply(root: Path, plan: _Plan) -> None:
    """Carry out the plan. Removals come last, so that running it again finishes one that was cut short."""
    for path, text in plan.written.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        with replacing(root / path) as temporary:
            temporary.write_text(text, encoding="utf-8")
    for path in plan.removed:
        (root / path).unlink()
        for folder in (root / one for one in path.parents[:-2]):
            if not any(folder.iterdir()):
                folder.rmdir()
