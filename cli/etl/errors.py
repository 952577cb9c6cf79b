"""Define errors that a user can act on, which say where, why and what to do."""

import difflib
import errno
from collections.abc import Iterable

from etl.credentials import without_credentials


class EtlError(Exception):
    """Something went wrong while building. The command exits 1."""

    exit_code = 1

    def __init__(
        self, cause: str, *, file: object = None, line: int | None = None, fix: str | None = None
    ) -> None:
        super().__init__(cause)
        self.cause = cause
        self.file = None if file is None else str(file)
        self.line = line
        self.fix = fix

    def placed(self, file: object, line: int | None = None) -> "EtlError":
        """Give this error a file and a line unless it already has a file, and return it."""
        if not self.file:
            self.file, self.line = str(file), line
        return self

    def __str__(self) -> str:
        place = f"{self.file}:{self.line}" if self.file and self.line else self.file
        message = f"{place}: {self.cause}" if place else self.cause
        return without_credentials(f"{message}\nFix: {self.fix}" if self.fix else message)


class ProjectError(EtlError):
    """The project or the command line is wrong, so nothing ran. The command exits 2."""

    exit_code = 2


class UnsetVariableError(ProjectError):
    """A model reads an environment variable that is not set. The machine that builds may have it."""


class MissingRelationError(ProjectError):
    """Jinja names a model, a seed or a source that the project does not have."""


class TrainingError(EtlError):
    """A trainer could not fit its rows."""


class CrashError(EtlError):
    """A worker process died. Retrying its work in this process could end the build without a message."""


def raise_together(faults: Iterable[ProjectError]) -> None:
    """Raise all the faults as one error, so that a file can be mended in one go."""
    if not (ordered := sorted(faults, key=lambda fault: (fault.file or "", fault.line or 0))):
        return
    first, *others = ordered
    if others:
        first.cause = "\n".join(map(str, [EtlError(first.cause, fix=first.fix), *others]))
        first.fix = None
    raise first


def file_error(error: OSError) -> EtlError:
    fix = "check the path, its rights and the free space"
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        fix = "free some space and build again, which goes on from the finished parts"
    return EtlError(error.strerror or str(error), file=error.filename, fix=fix)


def worded(error: Exception) -> EtlError:
    if isinstance(error, EtlError):
        return error
    if isinstance(error, OSError) and error.strerror:
        return file_error(error)
    return ProjectError(
        f"unexpected {type(error).__name__}: {error}", fix="run again with --debug, and report it"
    )


def missing_extra(purpose: str, extra: str) -> EtlError:
    return ProjectError(f"{purpose} needs the extra `{extra}`: run `pip install 'corpus-etl[{extra}]'`")


def suggest(name: object, known: Iterable[str], otherwise: str | None = None) -> str:
    """Word a fix for an unknown name: the nearest known one, else `otherwise`, else a list of names."""
    choices = sorted(set(known))
    if nearest := difflib.get_close_matches(str(name), choices, n=1):
        return f"did you mean `{nearest[0]}`?"
    return otherwise or f"use one of: {', '.join(choices[:40])}"


def unknown_model(name: str, known: Iterable[str]) -> EtlError:
    return ProjectError(f"there is no model `{name}`", fix=suggest(name, known, "`etl ls` lists them"))
