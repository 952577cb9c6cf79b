"""Find a project's models, seeds and tests."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from etl.errors import ProjectError
from etl.formats.text import read_text
from etl.project.config import check_folders, folder_layers
from etl.project.nodes import Node
from etl.project.properties import read_properties
from etl.project.reads import Reads
from etl.project.settings import SHIPPED, Settings
from etl.project.udf_index import UdfIndex
from etl.project.yaml_file import load_yaml

# By folder: the suffixes of the files that define a project.
CODE_SUFFIXES = {
    "models": (".sql", ".yml", ".yaml"),
    "macros": (".sql",),
    "udfs": (".py",),
    "seeds": (".csv", ".yml", ".yaml"),
    "tests": (".sql",),
}


@dataclass
class Project:
    settings: Settings
    nodes: list[Node]
    macro_files: list[Path]  # later ones win
    udfs: UdfIndex
    warnings: list[str]
    reads: Reads


def discover(settings: Settings) -> Project:
    root = settings.root
    relations: dict[str, Node] = {}
    warnings = []
    for kind, suffix in (("model", ".sql"), ("seed", ".csv")):
        nodes = list(_file_nodes(settings, kind, suffix))
        for node in nodes:
            _check_name(node, relations)
            relations[node.name] = node
            node.path = settings.options.seed_files.get(node.name, node.path)
            place = [*node.folders, node.name]
            node.layers = folder_layers(kind, settings.folder_configs[kind], settings.name, place)
        places = [[*node.folders, node.name] for node in nodes]
        warnings += check_folders(kind, settings.folder_configs[kind], settings.name, places)

    checks = [node for node in _file_nodes(settings, "test", ".sql") if not _is_support(node)]
    for folder in ("models", "seeds"):
        for path in files_under(root / folder, ".yml", ".yaml"):
            checks += read_properties(load_yaml(root, path.relative_to(root)), settings.name, relations)
    _number_repeated_names(checks)

    homes = list(dict.fromkeys([SHIPPED, root]))
    folders = [*(home / "macros" for home in homes), root / "tests" / "generic"]
    macro_files = [path for folder in folders for path in files_under(folder, ".sql")]
    udfs = UdfIndex(SHIPPED / "udfs", root / "udfs")
    return Project(
        settings,
        [*relations.values(), *checks],
        macro_files,
        udfs,
        warnings,
        Reads(settings.target.store, root),
    )


def files_under(folder: Path, *suffixes: str) -> list[Path]:
    """Of any suffix, if none is given. Hidden files, caches and editors' lock files are left out."""
    return sorted(
        path
        for path in folder.rglob("*")
        if (path.suffix.lower() in suffixes or not suffixes)
        and not any(name.startswith((".", "~$", "__pycache__")) for name in path.relative_to(folder).parts)
        and path.is_file()
    )


def _file_nodes(settings: Settings, kind: str, suffix: str) -> Iterator[Node]:
    for path in files_under(settings.root / f"{kind}s", suffix):
        relative = path.relative_to(settings.root)
        code = read_text(path) if suffix == ".sql" else ""
        yield Node(kind, path.stem, settings.name, relative, relative.parts[1:-1], code=code)


def _check_name(node: Node, relations: dict[str, Node]) -> None:
    if not re.fullmatch(r"\w[\w-]*", node.name):
        fix = "rename the file, with letters, digits and `_`"
        raise ProjectError(f"`{node.name}` cannot name a {node.kind}", file=node.path, fix=fix)
    for other in relations.values():
        if other.name.lower() == node.name.lower():
            raise ProjectError(f"{other.path} has the same name", file=node.path, fix="rename one of them")


def _number_repeated_names(checks: list[Node]) -> None:
    taken: set[str] = set()
    for check in checks:
        stem, number = check.name, 1
        while check.unique_id in taken:
            number += 1
            check.name = f"{stem}_{number}"
        taken.add(check.unique_id)


def _is_support(test: Node) -> bool:
    return test.folders[:1] in (("generic",), ("fixtures",))
