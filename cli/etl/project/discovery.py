"""Find the models, seeds and tests of a project and of its packages."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from etl.errors import ProjectError
from etl.formats.text import read_text
from etl.project.config import check_folders, folder_layers
from etl.project.dbt_project import PROFILES_FILE
from etl.project.doc_blocks import DocBlocks
from etl.project.folders import code_files, files_under, folders_of, is_dbt, shown_path
from etl.project.nodes import Node
from etl.project.packages import FOLDER_CONFIGS, SHIPPED, Feature, Package
from etl.project.properties import Home, read_properties
from etl.project.python.reads import Reads
from etl.project.python.udf_index import UdfIndex
from etl.project.settings import Settings
from etl.project.unsupported import check_files
from etl.project.yaml_file import Section, load_yaml


class MacroFile(NamedTuple):
    path: Path
    folder: Path
    # The file's macros can also be called as `namespace.macro`.
    namespace: str | None


@dataclass
class Project:
    settings: Settings
    nodes: list[Node]
    macro_files: list[MacroFile]  # later ones win
    udfs: UdfIndex
    warnings: list[str]
    reads: Reads
    docs: DocBlocks


def discover(settings: Settings) -> Project:
    root = settings.root
    parts: list[tuple[Feature, Package | None]] = [
        (feature, package) for package in settings.packages for feature in package.features
    ]
    parts.append((Feature(root, settings.written), None))
    docs = DocBlocks(root, [(package.name if package else settings.name, one) for one, package in parts])
    homes = [Home(settings, feature, package, docs) for feature, package in parts]
    warnings = [
        warning
        for home in homes
        if not (home.package and home.package.is_shipped)
        for warning in check_files(root, home.folder, home.feature.settings)
    ]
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
        described = ("models", "seeds", *("macros", "tests") * is_dbt(home.feature.settings))
        files = dict.fromkeys(path for one in described for path in home.files(one, ".yml", ".yaml"))
        found = [one for one in tests if home.holds(one)]
        for path in files:
            found += read_properties(load_yaml(root, shown_path(root, path)), home, relations)
        _number_repeated_names(found)
        tree = home.feature.settings.section("data_tests")
        for check in (one for one in found if _is_generic_test(one)) if tree else ():
            check.layers[:0] = folder_layers("test", tree, home.name, [*check.folders, check.name])
        # So a check of the same name takes the place of a package's.
        checks |= {check.unique_id: check for check in found}

    tests += filter(_is_generic_test, checks.values())
    for kind, key in FOLDER_CONFIGS.items():
        places = [[*one.folders, one.name] for one in (*relations.values(), *tests) if one.kind == kind]
        warnings += check_folders(kind, settings.written.section(key), settings.name, places)
    return Project(
        settings,
        [*relations.values(), *checks.values()],
        macro_files(root, settings.written, settings.packages),
        UdfIndex(*udf_folders(root, settings.packages)),
        warnings,
        Reads(settings.target.store, root),
        docs,
    )


def _is_generic_test(check: Node) -> bool:
    return check.kind == "test" and bool(check.subject) and not check.is_expectation


def macro_files(root: Path, written: Section, packages: list[Package]) -> list[MacroFile]:
    folders: dict[Path, str | None] = {SHIPPED / "macros": None}
    homes = [(feature, package.name) for package in packages for feature in package.features]
    for home, namespace in (*homes, (Feature(root, written), written.get("name"))):
        generic = (folder / "generic" for folder in folders_of(home.folder, home.settings, "tests"))
        folders |= dict.fromkeys([*folders_of(home.folder, home.settings, "macros"), *generic], namespace)
    return [
        MacroFile(path, folder, namespace)
        for folder, namespace in folders.items()
        for path in files_under(folder, ".sql")
    ]


def udf_folders(root: Path, packages: list[Package]) -> list[Path]:
    """Return the `udfs/` folders, the library's first and the project's last."""
    shared = (feature.folder / "udfs" for package in packages for feature in package.features)
    return [SHIPPED / "udfs", *filter(Path.is_dir, shared), root / "udfs"]


def package_copies(packages: list[Package]) -> dict[Path, Path]:
    """Map each file of the packages that etl does not ship to its place in a copy of the project."""
    copies: dict[Path, Path] = {}
    for package, feature in ((one, feature) for one in packages for feature in one.features):
        if not package.is_shipped:
            files = [path for path in sorted(feature.folder.glob("*.yml")) if path.name != PROFILES_FILE]
            files += [*files_under(feature.folder / "udfs"), *code_files(feature.folder, feature.settings)]
            copies |= {file: package.copy_at / file.relative_to(package.folder) for file in files}
    return copies


def _winners(homes: list[Home], suffixes: dict[str, str]) -> dict[str, Node]:
    """Return one node for each name. A project's file replaces a package's but keeps its config and gates."""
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
    found = {path: top for top in home.folders(f"{kind}s") for path in files_under(top, suffix)}
    for path, top in found.items():
        folders = path.relative_to(top).parts[:-1]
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
