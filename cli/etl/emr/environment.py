"""Pack this tool and its libraries, at the versions installed here, for the cluster's own Python.

The same versions give the same fingerprints, so that EMR and this machine reuse each other's work.
"""

import ast
import io
import json
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from importlib import metadata
from pathlib import Path

from packaging import tags
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import etl
from etl._hashes import digest, file_digest
from etl.emr.config import EmrConfig
from etl.errors import ProjectError
from etl.project.folders import files_under
from etl.project.packages import SHIPPED

# Amazon Linux 2023 has glibc 2.34.
_GLIBC_MINORS = range(34, 16, -1)
_ON_THE_CLUSTER = ("corpus-etl", "pyspark", "py4j")
_LAUNCHER = """#!/bin/sh
export PYTHONPATH="$(cd "$(dirname "$0")/.." && pwd)/site${{PYTHONPATH:+:$PYTHONPATH}}"
exec python{python} "$@"
"""


class Environment:
    def __init__(self, config: EmrConfig, udfs: Sequence[Path]) -> None:
        self._config = config
        self._platforms = [f"manylinux_2_{minor}_{config.architecture}" for minor in _GLIBC_MINORS]
        self._platforms.append(f"manylinux2014_{config.architecture}")
        self._installed: dict[str, metadata.Distribution | None] = {}
        self._add(["corpus-etl[aws]", *(name for folder in udfs for name in _providers(folder))], set())
        for name in config.packages:
            if not _find(Requirement(name).name):
                raise ProjectError(
                    f"`{name}`, in `emr.packages`, is not installed here", fix=f"pip install {name}"
                )
        self._add([*config.packages, *(name for name in ("pypdfium2", "python-docx") if _find(name))], set())
        self._libraries = {
            name: found for name, found in self._installed.items() if name not in _ON_THE_CLUSTER
        }

    @property
    def name(self) -> str:
        own = {name: file_digest(path) for name, path in _own_files()}
        requirements = sorted(map(self._requirement, self._libraries))
        return f"{digest(requirements, own, self._config.python, self._config.architecture)}.tar.gz"

    def write(self, path: Path) -> None:
        """Write the archive. Libraries that suit the cluster are copied, and pip fetches the others."""
        fitting = {name: found for name, found in self._libraries.items() if found and self._suits(found)}
        with (
            tarfile.open(path, "w:gz", compresslevel=1, dereference=True) as archive,
            tempfile.TemporaryDirectory() as fetched,
        ):
            if others := sorted(map(self._requirement, self._libraries.keys() - fitting.keys())):
                self._fetch(others, fetched)
            Path(fetched).chmod(0o755)
            archive.add(fetched, "site")
            for found in fitting.values():
                for file in found.files or []:
                    # The URL in direct_url.json may hold a token.
                    is_ours = ".." not in file.parts and file.name != "direct_url.json"
                    if is_ours and (source := Path(file.locate())).is_file():
                        archive.add(source, f"site/{file}")
            for name, source in _own_files():
                archive.add(source, f"site/etl/{name}")
            script = _LAUNCHER.format(python=self._config.python).encode()
            launcher = tarfile.TarInfo("bin/python")
            launcher.size, launcher.mode = len(script), 0o755
            archive.addfile(launcher, io.BytesIO(script))

    def _add(self, wanted: Iterable[str], extras: set[str], seen: frozenset[str] = frozenset()) -> None:
        there = {"sys_platform": "linux", "platform_system": "Linux", "os_name": "posix"}
        there |= {"platform_machine": self._config.architecture, "python_version": self._config.python}
        for requirement in map(Requirement, wanted):
            marker, name = requirement.marker, canonicalize_name(requirement.name)
            applies = not marker or any(marker.evaluate(there | {"extra": one}) for one in {"", *extras})
            if applies and name not in seen and (name not in self._installed or requirement.extras):
                found = self._installed[name] = _find(name)
                self._add((found and found.requires) or [], requirement.extras, seen | {name})

    def _requirement(self, name: str) -> str:
        return f"{name}=={found.version}" if (found := self._libraries[name]) else name

    def _suits(self, found: metadata.Distribution) -> bool:
        if json.loads(found.read_text("direct_url.json") or "{}").get("dir_info", {}).get("editable"):
            cause = f"{found.name} is installed as editable, so its files are not known"
            raise ProjectError(cause, fix="install it without --editable")
        version = tuple(map(int, self._config.python.split(".")))
        abi = f"cp{version[0]}{version[1]}"
        usable = {*tags.cpython_tags(version, [abi], self._platforms)}
        usable.update(tags.compatible_tags(version, abi, self._platforms))
        lines = (found.read_text("WHEEL") or "").splitlines()
        own = {tag for line in lines if line.startswith("Tag:") for tag in tags.parse_tag(line[4:].strip())}
        return bool(own & usable and found.files)

    def _fetch(self, requirements: list[str], folder: str) -> None:
        command = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--only-binary=:all:"]
        command += ["--target", folder, "--python-version", self._config.python]
        command += [f"--platform={platform}" for platform in self._platforms]
        done = subprocess.run([*command, *requirements], capture_output=True, text=True, check=False)
        if done.returncode:
            errors = [line for line in done.stderr.splitlines() if "ERROR" in line or "No module" in line]
            fix = "install a version that has a wheel for Linux, or name an archive in `emr.environment`"
            raise ProjectError(
                f"pip could not fetch the cluster's libraries: {''.join(errors[-1:])}", fix=fix
            )


def _find(name: str) -> metadata.Distribution | None:
    try:
        return metadata.distribution(name)
    except metadata.PackageNotFoundError:
        return None


def _providers(udfs: Path) -> set[str]:
    """Name the distributions whose modules the project's Python imports."""
    modules: set[str] = set()
    trees = (ast.parse(path.read_bytes()) for path in files_under(udfs, ".py"))
    for node in (node for tree in trees for node in ast.walk(tree)):
        if isinstance(node, ast.Import):
            modules.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            modules.add(node.module)
    known = metadata.packages_distributions() if modules else {}
    return {name for module in modules for name in known.get(module.partition(".")[0], [])}


def _own_files() -> Iterator[tuple[str, Path]]:
    package = Path(etl.__file__).parent
    for path in files_under(package, ".py"):
        if not path.is_relative_to(package / "_shipped"):
            yield str(path.relative_to(package)), path
    for path in (path for folder in ("macros", "udfs", "packages") for path in files_under(SHIPPED / folder)):
        yield f"_shipped/{path.relative_to(SHIPPED)}", path
