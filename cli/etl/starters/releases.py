"""Look up what `etl init` wrote in each earlier release, to tell a user's edits from the rest."""

import tarfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from etl.project.packages import SHIPPED

SETTINGS = Path("project.yml")
# Without most of these, a project has at most borrowed from a starter.
_LEAST_STAGES = 5
_STAGES = {"documents", "rejected_rows", "cleaned", "scored", "filtered", "deduped", "mixed", "tokenized"}


@dataclass(frozen=True)
class Original:
    release: str
    starter: str | None
    files: dict[Path, str]


def original_of(files: Mapping[Path, str]) -> Original | None:
    """Return the released starter that these files are most like, or None if they are like none."""
    lines = set(files[SETTINGS].splitlines())

    def likeness(one: Original) -> int:
        own = set(one.files[SETTINGS].splitlines())
        same = sum(files.get(path) == text for path, text in one.files.items())
        return 2 * same - len(one.files.keys() - files.keys()) + len(own & lines) - len(own - lines)

    best = max(_originals(), key=likeness)
    stages = {path.stem for path in best.files.keys() & files.keys() if path.suffix == ".sql"} & _STAGES
    return best if len(stages) >= _LEAST_STAGES else None


def _originals() -> Iterator[Original]:
    for path in sorted((SHIPPED / "starters" / "releases").glob("*.tar.xz")):
        starters: dict[str, dict[Path, str]] = {"standard": {}}
        with tarfile.open(path) as archive:
            for member in archive:
                if content := archive.extractfile(member):
                    starter, _, name = member.name.partition("/")
                    starters.setdefault(starter, {})[Path(name)] = content.read().decode()
        for starter, files in starters.items():
            yield Original(path.name.partition(".")[0], None if starter == "standard" else starter, files)
