"""The code is laid out as docs/architecture.md says."""

import ast
import re
from collections import Counter
from graphlib import TopologicalSorter

from projects import REPOSITORY

TOOL = REPOSITORY / "cli/etl"
PAGE = (REPOSITORY / "docs/architecture.md").read_text()
MODULES = {
    ".".join(path.relative_to(TOOL.parent).with_suffix("").parts).removesuffix(".__init__"): path
    for path in TOOL.rglob("*.py")
}


def first_column(heading):
    section = PAGE.partition(f"## {heading}\n")[2].partition("\n## ")[0]
    return re.findall(r"`(.*?)`", " ".join(re.findall(r"^\| (`.*?) \|", section, re.MULTILINE)))


def imports_of(module):
    """Also those within functions, and those that only the type checker follows."""
    found = set()
    for node in ast.walk(ast.parse(MODULES[module].read_text())):
        if isinstance(node, ast.Import):
            found |= {one.name for one in node.names}
        elif isinstance(node, ast.ImportFrom):
            names = (f"{node.module}.{one.name}" for one in node.names)
            found |= {name if name in MODULES else node.module for name in names}
    return found & MODULES.keys()


def test_the_page_matches_the_tree():
    ignored = (REPOSITORY / ".gitignore").read_text().split()
    folders = {f"{path.name}/" for path in REPOSITORY.glob("[!.]*") if path.is_dir()}
    assert set(first_column("The repository")) == {"project.yml", *folders.difference(ignored)}
    files = re.findall(r"`([\w/]+\.py|[\w/]+/\w+\.sql)`", PAGE)
    assert (
        files and [one for one in files if not any((top / one).exists() for top in (TOOL, REPOSITORY))] == []
    )


def test_each_folder_imports_only_from_those_below_it():
    order = first_column("The tool")
    assert set(order) == {path.parent.name for path in TOOL.glob("*/__init__.py")}
    places = {
        name: order.index(folder) for name in MODULES for folder in name.split(".")[1:2] if folder in order
    }
    upward = [
        (module, imported)
        for module, place in places.items()
        for imported in imports_of(module)
        if places.get(imported, place) < place
    ]
    assert upward == []


def test_no_import_is_part_of_a_cycle():
    graph = {module: imports_of(module) for module in MODULES}
    assert "etl.runner.builder" in graph["etl.runner.tasks"]
    assert len(list(TopologicalSorter(graph).static_order())) == len(MODULES)


def test_no_folder_holds_more_than_25_modules():
    sizes = Counter(path.parent for path in [*MODULES.values(), *REPOSITORY.glob("udfs/**/*.py")])
    assert {folder: size for folder, size in sizes.items() if size > 25} == {}
