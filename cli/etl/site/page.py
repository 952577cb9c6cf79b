"""Gather what the site shows, and write it as one file."""

import json
from collections import Counter
from datetime import UTC, datetime
from itertools import groupby
from pathlib import Path
from typing import Any

from pygments.lexers import get_lexer_by_name  # type: ignore[import-untyped, unused-ignore]
from pygments.token import Token  # type: ignore[import-untyped, unused-ignore]

from etl._version import __version__
from etl.console import Console
from etl.credentials import shown_var, without_credentials
from etl.display import clipped, counted
from etl.gates.outcome import Outcome
from etl.gates.sources import source_fault
from etl.pages.html import asset, render_page
from etl.project.nodes import Node
from etl.project.profiles import Options
from etl.published.build import Published, published
from etl.published.masks import masked
from etl.site import SITE_FILE
from etl.site.catalog import Catalog, Entry
from etl.site.check_states import Judge
from etl.site.checks import describe_check
from etl.store.files import replacing
from etl.store.ownership import claim

_SCRIPTS = [f"site/{name}.js" for name in ("layout", "graph", "checks", "model", "frame")]
_LONGEST_FORMULA = 400
_TOKEN_CLASSES = {
    Token.Comment.Preproc: "jinja",
    Token.Comment: "comment",
    Token.Keyword: "keyword",
    Token.Literal.String.Symbol: "",
    Token.Literal.String: "string",
    Token.Literal.Number: "constant",
}


def generate(options: Options, console: Console) -> Path:
    with published(options, console) as built:
        workspace, settings = built.workspace, built.workspace.settings
        catalog, judge, docs = Catalog(built), Judge(built), workspace.project.docs
        nodes = [
            _describe(built, judge, workspace.graph.nodes[key], entry)
            for key, entry in catalog.entries.items()
        ]
        data = {
            "project": settings.name,
            "description": docs.description(settings.written) or docs.texts.get("__overview__", ""),
            "target": settings.target.name,
            "sample": built.sample_note,
            "made": f"etl {__version__} on {datetime.now(UTC):%Y-%m-%d at %H:%M} UTC",
            "nodes": nodes,
        }
    page = render_page(f"{settings.name} docs", asset("site/body.html"), ["site/site.css"], _SCRIPTS, data)
    with replacing(claim(workspace.path, SITE_FILE)) as temporary:
        temporary.write_text(page, encoding="utf-8")
    _summarize(console, nodes, data["sample"])
    return workspace.path / SITE_FILE


def _summarize(console: Console, nodes: list[dict[str, Any]], sample_note: object) -> None:
    statuses = Counter(check["status"] for node in nodes for check in node["checks"])
    tally = ", ".join(f"{number} {status}" for status, number in statuses.most_common())
    checks = counted(statuses.total(), "check") + (f" ({tally})" if tally else "")
    console.log("info", f"Documented {counted(len(nodes), 'relation')} and {checks}")
    if unbuilt := sum(not node["isBuilt"] for node in nodes):
        console.log("warn", f"Not built: {counted(unbuilt, 'relation')}. Rows and results need `etl build`.")
    if sample_note:
        console.log("info", str(sample_note))


def _describe(built: Published, judge: Judge, node: Node, entry: Entry) -> dict[str, Any]:
    workspace, version = built.workspace, built.versions.get(node.name)
    outcomes = judge.outcomes(node)
    state, notice = _state(built, judge, node, entry, outcomes)
    variables = workspace.settings.vars
    return {
        "name": node.name,
        "kind": node.materialized,
        "group": node.folders[0] if node.kind == "model" and node.folders else f"{node.kind}s",
        "path": str(node.path),
        "description": node.description,
        "parents": node.parents,
        "isBuilt": version is not None,
        "rows": version and version.rows,
        "bytes": version and version.stored_bytes,
        "state": state,
        "notice": notice,
        "problem": entry.problem and without_credentials(entry.problem),
        "config": {key: _shown(value) for key, value in node.config.items() if key != "materialized"},
        "vars": {
            name: _shown(shown_var(name, variables[name]))
            for name in sorted(node.vars_read & variables.keys())
        },
        "code": _highlighted(without_credentials(node.code.strip()), "sql+jinja"),
        "sql": _highlighted(without_credentials(entry.sql or ""), "sql"),
        "columns": [_column(node, entry, *column) for column in entry.columns],
        "checks": [describe_check(workspace, check, outcome) for check, outcome in outcomes.items()],
    }


def _state(
    built: Published, judge: Judge, node: Node, entry: Entry, outcomes: dict[Node, Outcome]
) -> tuple[str, str]:
    """Return the relation's state for the graph, and the notice at the top of its page."""
    workspace, version, held = built.workspace, built.versions.get(node.name), judge.held_back(node.name)
    failure = judge.last_failure(node)
    stands = "The last good version stays published." if version else "Nothing is published."
    if any(outcome.blocks for outcome in outcomes.values()):
        if held:
            return "fail", f"Its gate held back the newest version, which the checks below judge. {stands}"
        return "fail", "A check fails."
    if failure:
        cause = masked(workspace.engines, [without_credentials(failure.message)])[0]
        return "fail", f"The last command failed here. {stands}\n{cause}"
    if held:
        is_empty = held.rows == 0 and not node.config.get("allow_empty", node.kind == "seed")
        if is_empty or (node.kind == "source" and source_fault(node, held)):
            cause = "has no rows" if is_empty else "has too many rejected rows"
            return "fail", f"The newest version {cause}, and was held back. {stands}"
        return "changed", f"A new version is waiting for `etl build` to publish it. {stands}"
    if not version:
        return "unbuilt", "Not built yet. Its rows and the results of its checks need `etl build`."
    if node.kind == "model":
        is_changed = entry.fingerprint != version.fingerprint and not node.config.get("frozen")
    else:
        is_changed = workspace.store.manifest.checksums.get(node.unique_id) != node.checksum
    if is_changed:
        return "changed", "It or a parent has changed. Its rows and results are those of its last build."
    return "warn" if any(outcome.status == "warn" for outcome in outcomes.values()) else "built", ""


def _column(node: Node, entry: Entry, name: str, kind: str) -> dict[str, Any]:
    column: dict[str, Any] = {"name": name, "type": kind, "description": node.column_descriptions.get(name)}
    if origin := entry.origins.get(name):
        formula = origin.formula and clipped(without_credentials(origin.formula), _LONGEST_FORMULA)
        column["origin"] = {
            "sources": sorted(origin.sources, key=lambda source: (source[1] is None, source[0], source[1])),
            "udfs": sorted(origin.udfs),
            "formula": formula,
            "isWhole": origin.is_whole,
        }
    return column


def _shown(value: object) -> str:
    value = without_credentials(value)
    return value if isinstance(value, str) else json.dumps(value, default=str, ensure_ascii=False)


def _highlighted(code: str, language: str) -> list[tuple[str, str]]:
    """Split code into pieces, each with its CSS class for syntax highlighting."""

    def class_of(token: tuple[Any, str]) -> str:
        return next((name for kind, name in _TOKEN_CLASSES.items() if token[0] in kind), "")

    tokens = get_lexer_by_name(language, ensurenl=False).get_tokens(code) if code else []
    return [(name, "".join(text for _, text in run)) for name, run in groupby(tokens, class_of)]
