"""Give relations the names that dbt would, and link the warehouse to where the profile's `path` points."""

import os
from collections.abc import Callable
from pathlib import Path

from etl.compiler.names import qualified, split_relation
from etl.errors import ProjectError
from etl.project.graph import Graph
from etl.project.nodes import Node
from etl.project.profiles import Target
from etl.store.ownership import is_target

WAREHOUSE = "warehouse.duckdb"


def dbt_name(target: Target, node: Node) -> tuple[str, str]:
    """Return the schema and the name that dbt would give a node."""
    if node.kind == "source":
        return split_relation(node.name)
    if not node.is_relation:
        return audit_schema(target), node.name
    schema = "_".join(filter(None, [target.schema, node.config.get("schema")]))
    return schema, node.config.get("alias") or node.name


def audit_schema(target: Target) -> str:
    return f"{target.schema}_dbt_test__audit"


def namesakes(target: Target, graph: Graph) -> dict[str, str]:
    """Map each of dbt's schema-qualified names to its relation, and refuse a name that is taken."""
    taken = {qualified(key).lower(): key for key in graph.order}
    found = {}
    for node in map(graph.nodes.__getitem__, graph.order):
        name = ".".join(parts := dbt_name(target, node))
        if "." in parts[1]:
            raise ProjectError(f"`{parts[1]}` cannot be an alias", file=node.path, fix="leave out the dot")
        if (holder := taken.setdefault(qualified(name).lower(), node.key)) != node.key:
            fix = "give it another `alias`; each model also keeps its own name in the schema main"
            raise ProjectError(f"`{holder}` is called {name} too", file=node.path, fix=fix)
        if qualified(name).lower() != qualified(node.name).lower():
            found[name] = node.name
    return found


def link_database(target: Target, warn: Callable[[str], None]) -> None:
    """Link the profile's `path` to the warehouse. A copy could go stale, or outlast a purge."""
    if not (link := target.database) or link == (warehouse := target.path / WAREHOUSE):
        return
    if os.path.lexists(link) and not _is_our_link(link):
        said = f"etl did not make {link}, so it stays as it is and does not have this build"
        warn(f"{said}. The models are in {warehouse}; move that file away to get a link to them")
    elif link.resolve() != warehouse.resolve():
        try:
            link.parent.mkdir(parents=True, exist_ok=True)
            link.unlink(missing_ok=True)
            link.symlink_to(os.path.relpath(warehouse.resolve(), link.parent.resolve()))
        except OSError as error:
            warn(f"{link} cannot be made a link to {warehouse}: {error.strerror}")


def unlink_database(target: Target) -> None:
    link = target.database
    if link and link.is_symlink() and link.resolve() == target.path.resolve() / WAREHOUSE:
        link.unlink()


def _is_our_link(path: Path) -> bool:
    real = path.resolve()
    return path.is_symlink() and real.name == WAREHOUSE and (is_target(real.parent) or not real.exists())
