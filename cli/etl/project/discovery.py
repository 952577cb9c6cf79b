"""Find the models, seeds and tests of a project and of its packages."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from etl.errors import ProjectError
from etl.formats.text import read_text
from etl.project.config import check_folders, folder_layers
from etl.project.nodes import Node
from etl.project.packages import FOLDER_CONFIGS, SHIPPED, Feature, Package, shown_path
from etl.project.properties import Home, read_properties
from etl.project.reads import Reads
from etl.project.settings import Settings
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


class MacroFile(NamedTuple):
    path: Path
    folder: Path
    # Its macros also answer to this name and a dot.
    namespace: str | None


@dataclass
class Project:
    settings: Settings
    nodes: list[Node]
    macro_files: list[MacroFile]  # later ones win
    udfs: UdfIndex
    warnings: list[str]
    reads: Reads


def discover(settings: Settings) -> Project:
    root = settings.root
    homes = [
        Home(settings, feature, package) for package in settings.packages for feature in package.features
    ]
    homes.append(Home(settings, Feature(root, settings.written), None))
    relations = _winners(homes, {"model": ".sql", "seed": ".csv"})
    tests = list(_winners(homes, {"test": ".sql"}).values())
    for seed, path in settings.options.seed_files.items():
        if seed in relations:
            relations[seed].path = path

    checks: dict[str, Node] = {}
    for home in homes:
        nodes = [one for one in (*relations.values(), *tests) if one.kind in FOLDER_CONFIGS]
        for node in nodes if home.package is None else (one for one in nodes if one.feature is home.feature):
            tree = home.feature.settings.section(FOLDER_CONFIGS[node.kind])
            node.layers += folder_layers(node.kind, tree, home.name, [*node.folders, node.name])
        files = [
            path for one in ("models", "seeds") for path in files_under(home.folder / one, ".yml", ".yaml")
        ]
        found = [one for one in tests if home.holds(one)]
        for path in files:
            found += read_properties(load_yaml(root, shown_path(root, path)), home, relations)
        _number_repeated_names(found)
        # So a check of the same name takes the place of a package's.
        checks |= {check.unique_id: check for check in found}

    warnings = []
    for kind, key in FOLDER_CONFIGS.items():
        places = [[*one.folders, one.name] for one in (*relations.values(), *tests) if one.kind == kind]
        warnings += check_folders(kind, settings.written.section(key), settings.name, places)
    return Project(
        settings,
        [*relations.values(), *checks.values()],
        macro_files(root, settings.name, settings.packages),
        UdfIndex(*udf_folders(root, settings.packages)),
        warnings,
        Reads(settings.target.store, root),
    )


def macro_files(root: Path, name: str | None, packages: list[Package]) -> list[MacroFile]:
    folders: dict[Path, str | None] = {SHIPPED / "macros": None}
    homes = [(feature.folder, package.name) for package in packages for feature in package.features]
    for home, namespace in (*homes, (root, name)):
        folders |= {home / "macros": namespace, home / "tests" / "generic": namespace}
    return [
        MacroFile(path, folder, namespace)
        for folder, namespace in folders.items()
        for path in files_under(folder, ".sql")
    ]


def udf_folders(root: Path, packages: list[Package]) -> list[Path]:
    """The library's first, and the project's last."""
    shared = (feature.folder / "udfs" for package in packages for feature in package.features)
    return [SHIPPED / "udfs", *filter(Path.is_dir, shared), root / "udfs"]


def package_copies(packages: list[Package]) -> dict[Path, Path]:
    """Each file that defines a package which etl does not ship, and its place in a copy of the project."""
    copies: dict[Path, Path] = {}
    for package, feature in ((one, feature) for one in packages for feature in one.features):
        if not package.is_shipped:
            files = [*sorted(feature.folder.glob("*.yml")), *files_under(feature.folder / "udfs")]
            for folder, suffixes in CODE_SUFFIXES.items():
                files += files_under(feature.folder / folder, *suffixes, ".csv", ".md")
            copies |= {file: package.copy_at / file.relative_to(package.folder) for file in files}
    return copies


def files_under(folder: Path, *suffixes: str) -> list[Path]:
    """Of any suffix, if none is given. Hidden files, caches and editors' lock files are left out."""
    return sorted(
        path
        for path in folder.rglob("*")
        if (path.suffix.lower() in suffixes or not suffixes)
        and not any(name.startswith((".", "~$", "__pycache__")) for name in path.relative_to(folder).parts)
        and path.is_file()
    )


def _winners(homes: list[Home], suffixes: dict[str, str]) -> dict[str, Node]:
    """A project's file takes the place of a package's of the same name, and keeps its settings and gates."""
    nodes: dict[str, Node] = {}
    for home in homes:
        own: dict[str, Node] = {}
        for node in (node for kind, suffix in suffixes.items() for node in _file_nodes(home, kind, suffix)):
            if node.is_relation:
                _check_name(node, own)
            if replaced := nodes.get(key := node.name.lower()):
                node.replaces, node.feature = replaced, node.feature or replaced.feature
            own[str(node.path) if key in own else key] = node
        nodes |= own
    return {node.name if node.is_relation else key: node for key, node in nodes.items()}


def _file_nodes(home: Home, kind: str, suffix: str) -> Iterator[Node]:
    for path in files_under(home.folder / f"{kind}s", suffix):
        folders = path.relative_to(home.folder).parts[1:-1]
        if kind != "test" or folders[:1] not in (("generic",), ("fixtures",)):
            node = home.node(kind, path.stem, path, folders)
            node.code = read_text(path) if suffix == ".sql" else ""
            yield node


def _check_name(node: Node, others: dict[str, Node]) -> None:
    if not re.fullmatch(r"\w[\w-]*", node.name):
        fix = "rename the file, with letters, digits and `_`"
        raise ProjectError(f"`{node.name}` cannot name a {node.kind}", file=node.path, fix=fix)
    if other := others.get(node.name.lower()):
        raise ProjectError(f"{other.path} has the same name", file=node.path, fix="rename one of them")


def _number_repeated_names(checks: list[Node]) -> None:
    taken: set[str] = set()
    for check in checks:
        stem, number = check.name, 1
        while check.unique_id in taken:
            number += 1
            check.name = f"{stem}_{number}"
        taken.add(check.unique_id)
