"""Read the YAML beside the models, with its descriptions, settings, sources and checks."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from etl.display import excerpt
from etl.errors import raise_together, suggest
from etl.project.config import KEYS
from etl.project.doc_blocks import DocBlocks
from etl.project.folders import files_in, folders_of, shown_path
from etl.project.nodes import Node
from etl.project.packages import Feature, Package
from etl.project.property_keys import CHECK_LISTS, unknown_properties
from etl.project.settings import Settings
from etl.project.yaml_file import Section
from etl.store.records import REJECTED_SUFFIX


class Home(NamedTuple):
    """A home is a folder that holds nodes: the project's own, or one in a package."""

    settings: Settings
    feature: Feature
    package: Package | None
    docs: DocBlocks

    @property
    def folder(self) -> Path:
        return self.feature.folder

    @property
    def name(self) -> str:
        return self.package.name if self.package else self.settings.name

    def folders(self, usual: str) -> list[Path]:
        return folders_of(self.folder, self.feature.settings, usual)

    def files(self, usual: str, *suffixes: str) -> list[Path]:
        return files_in(self.folder, self.feature.settings, usual, *suffixes)

    def holds(self, node: Node) -> bool:
        return node.package is self.package and (not self.package or node.feature is self.feature)

    def node(self, kind: str, name: str, file: object, folders: tuple[str, ...] = ()) -> Node:
        """Make a node. A package's counts as the project's, so ejecting it changes no id and no selector."""
        root = self.settings.root
        node = Node(kind, name, self.settings.name, shown_path(root, path := root / str(file)), folders)
        if self.package:
            node.package, node.feature = self.package, self.feature
            node.place_in_feature = path.relative_to(self.folder)
        return node


def read_properties(file: Section, home: Home, relations: dict[str, Node]) -> list[Node]:
    """Add the file's sources and settings to `relations`, and return its checks."""
    raise_together(unknown_properties(file))
    checks: list[Node] = []
    for kind in ("model", "seed"):
        for entry in file.sections(f"{kind}s"):
            if node := _named(entry, "name", kind, relations, home):
                checks += _describe(node, entry, home)
    for group in file.sections("sources"):
        for entry in group.sections("tables"):
            node = _source(group, entry, home)
            if (earlier := relations.get(node.name)) and earlier.package is node.package:
                raise entry.error(f"the source `{node.name}` is declared twice", fix="rename one of them")
            relations[node.name] = node
            checks += _describe(node, entry, home)
    for entry in file.sections("unit_tests"):
        model = _named(entry, "model", "model", relations, home)
        # A package's unit test applies only to the package's own SQL, not to a replacement.
        if model and (home.package is None or model.package is home.package):
            check = _check_on(model, "unit_test", entry.required("name"), entry, home)
            check.arguments, check.layers = entry, [entry.section("config")]
            checks.append(check)
    return checks


def _named(entry: Section, key: str, kind: str, relations: dict[str, Node], home: Home) -> Node | None:
    """Return the node that an entry names. A shipped package may name one that the project leaves out."""
    name = entry.required(key)
    known = {node.name: node for node in relations.values() if node.kind == kind}
    if name not in known and not (home.package and home.package.is_shipped):
        fix = suggest(name, known, f"add its file under {kind}s/, or remove this entry")
        raise entry.error(f"there is no {kind} `{name}`", key, fix)
    return known.get(name)


def _source(group: Section, entry: Section, home: Home) -> Node:
    for named in (group, entry):
        name = named.required("name")
        if not re.fullmatch(r"\w[\w-]*", name) or name == "main" or name.endswith(REJECTED_SUFFIX):
            raise named.error(f"`{name}` cannot name a source", "name", "choose a name of letters and `_`")
    node = home.node("source", f"{group['name']}.{entry['name']}", entry.file)
    node.line, node.layers = entry.line, [group.section("config"), entry.only(KEYS["source"])]
    return node


def _describe(node: Node, entry: Section, home: Home) -> Iterator[Node]:
    node.description = home.docs.description(entry, node.description)
    if home.settings.is_dbt:
        node.layers.append(entry.only(["meta", "docs"]))
    node.layers.append(entry.section("config"))
    yield from _checks(node, entry, None, home)
    for column in entry.sections("columns"):
        name = column.required("name")
        if description := home.docs.description(column):
            node.column_descriptions[name] = description
        yield from _checks(node, column, name, home)


def _checks(node: Node, holder: Section, column: str | None, home: Home) -> Iterator[Node]:
    for key in CHECK_LISTS:
        for item in holder.typed(key, list, []):
            test_name, body = _split_item(item, holder, key)
            settings = {"name", "description", "config", "arguments", "kwargs", *KEYS["test"]}
            arguments = body.only(set(body) - settings)
            arguments.update(body.section("arguments") | body.section("kwargs"))
            on = column or arguments.get("column") or arguments.get("column_name")
            default_name = "_".join(filter(None, [test_name, node.name.replace(".", "_"), on and str(on)]))
            check = _check_on(node, "test", body.typed("name", str, default_name), body, home)
            check.test_name, check.column, check.arguments = test_name, column, arguments
            check.layers = [body.only(KEYS["test"]), body.section("config")]
            if column:  # as in dbt, a column's tags select its tests
                tagged = (one for one in (holder, holder.section("config")) if "tags" in one)
                check.layers[:0] = [one.only(["tags"]) for one in tagged]
            yield check


def _split_item(item: object, holder: Section, key: str) -> tuple[str, Section]:
    if isinstance(item, str):
        return item, Section(holder.file, holder.lines[key])
    if isinstance(item, Section):
        # Great Expectations' own files name the expectation in a key, as dbt's long form does.
        for naming in ("type", "expectation_type", "test_name"):
            if naming in item:
                return item.required(naming), item.only(set(item) - {naming})
        if len(item) == 1:
            name = next(iter(item))
            return name, item.section(name)
        cause = f"one entry of `{key}` has several keys: {', '.join(item)}"
        raise item.error(cause, fix="indent the arguments further than the name of the test")
    raise holder.error(f"`{key}` holds {excerpt(item)}", key, "write `- name` or `- name: {arguments}`")


def _check_on(subject: Node, kind: str, name: str, entry: Section, home: Home) -> Node:
    check = home.node(kind, name, entry.file, subject.folders)
    check.line, check.subject = entry.line, subject.name
    check.description = home.docs.description(entry)
    return check
