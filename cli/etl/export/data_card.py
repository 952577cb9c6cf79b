"""Say what an export holds, and how it was made. None of it depends on the time or the engine."""

import json
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from etl.credentials import shown_var, without_credentials
from etl.display import markdown_table
from etl.export.listing import Entry
from etl.project.config import as_list
from etl.project.nodes import Node
from etl.store.records import Version
from etl.workspace.funnel import stages_of
from etl.workspace.sample_notes import sample_note_of
from etl.workspace.state import ProjectState

_BESIDE = "`_manifest.json` has each file's size and checksum, and `_provenance/` where each row came from."
_LICENSES_SHOWN = 50
_FROZEN = "frozen: the settings below need not be those that it was fitted with"


def data_card(
    state: ProjectState,
    node: Node,
    versions: Mapping[str, Version],
    listed: Mapping[str, Sequence[Entry]],
    mask: Callable[[list[str]], list[str]],
) -> str:
    """Write the card's Markdown. `listed` is the export's manifest, and `mask` hides personal data."""
    lineage = {node.key, *state.graph.ancestors([node.key])}
    nodes = [state.graph.nodes[key] for key in state.graph.order if key in lineage and key in versions]
    settings = state.settings
    sources = [_source_row(one, versions[one.key]) for one in nodes if one.kind == "source"]
    funnel = [
        [key, read, kept, f"{kept / read:.1%}" if read else ""]
        for key, read, kept in stages_of(state, {one.key: versions[one.key] for one in nodes})
    ]
    stages = [[one.name, versions[one.key].rows, one.description] for one in nodes if one.kind != "source"]
    fitted = [_fitted_row(one, versions[one.key]) for one in nodes if one.materialized == "fitted"]
    names = sorted({name for one in nodes for name in one.vars_read} & settings.vars.keys())
    sample = f" {note}" if (note := sample_note_of(state, versions)) else ""
    description = [[node.description]]
    variables = [[name, _shown(shown_var(name, settings.vars[name]))] for name in names]
    licenses = _licenses(listed["licenses"])
    left_out = [[one["format"], one["reason"], one["rows"]] for one in listed.get("left_out", ())]
    _mask_cells([*description, *licenses[1:], *sources, *stages, *fitted, *variables], mask)
    sections = [
        f"# {_cell(settings.name)}: {_cell(node.name)}",
        f"{_cell(description[0][0])}{sample} {_BESIDE}".strip(),
        _table("Contents", ["format", "split", "files", "rows", "tokens"], _contents(listed["files"])),
        _table("Left out", ["format", "with", "rows"], left_out),
        _table("Licences", licenses[0], licenses[1:]),
        _table("Sources", ["source", "path", "default licence", "files", "documents", "rejected"], sources),
        _table("Funnel", ["stage", "in", "out", "kept"], funnel),
        _table("Stages", ["model or seed", "rows", "description"], stages),
        _table("Fitted models", ["model", "facts", "note"], fitted),
        _table("Settings", ["var", "value"], variables),
    ]
    return "\n\n".join(filter(None, sections)) + "\n"


def _mask_cells(rows: Sequence[list[Any]], mask: Callable[[list[str]], list[str]]) -> None:
    """Mask the text cells in place, before Markdown's escapes can hide an address from the masks."""
    places = [(row, at) for row in rows for at, cell in enumerate(row) if isinstance(cell, str)]
    texts = mask([without_credentials(row[at]) for row, at in places])
    for (row, at), text in zip(places, texts, strict=True):
        row[at] = text


def datasets_config(entries: Sequence[Entry], suffix: str) -> str:
    """Return the YAML that tells `datasets.load_dataset` which files make which split."""
    stems = {one["split"]: one["name"].partition("-")[0] for one in entries if suffix_of(one) == suffix}
    lines = [
        f"  - split: '{split}'\n    path: '{stem}-*.{suffix}'\n" for split, stem in sorted(stems.items())
    ]
    return f"configs:\n- config_name: default\n  data_files:\n{''.join(lines)}"


def suffix_of(entry: Entry) -> str:
    return entry["name"].partition(".")[2]


def _contents(entries: Sequence[Entry]) -> list[list[Any]]:
    totals: dict[tuple[str, str], Counter[str]] = {}
    for one in (one for one in entries if "rows" in one):
        counts = totals.setdefault((suffix_of(one), one["split"]), Counter())
        counts.update(files=1, rows=one["rows"], tokens=one.get("tokens", 0))
    return [[*key, one["files"], one["rows"], one["tokens"] or None] for key, one in totals.items()]


def _licenses(counts: Sequence[Entry]) -> list[list[Any]]:
    """Return the table of licences, with its header as the first row."""
    names = [name for name in ("documents", "tokens") if counts and name in counts[0]]
    rows = [[one["license"], *(one[name] for name in names)] for one in counts[:_LICENSES_SHOWN]]
    if rest := counts[_LICENSES_SHOWN:]:
        totals = [sum(one[name] for one in rest) for name in names]
        rows.append([f"{len(rest):,} more, in the manifest", *totals])
    return [["licence", *names], *rows]


def _source_row(node: Node, version: Version) -> list[Any]:
    counts = [version.facts.get("files"), version.rows, version.facts.get("rejected")]
    return [node.name, _shown(as_list(node.config.get("path"))), node.config.get("license", ""), *counts]


def _fitted_row(node: Node, version: Version) -> list[Any]:
    facts = dict(sorted(version.facts.items()))
    return [node.name, _shown(facts), _FROZEN * node.config.get("frozen", False)]


def _shown(value: object) -> str:
    return json.dumps(without_credentials(value), ensure_ascii=False, default=str)


def _table(title: str, names: list[str], rows: Sequence[Sequence[object]]) -> str:
    table = markdown_table(names, [list(map(_cell, row)) for row in rows])
    return f"## {title}\n\n{table}" if rows else ""


def _cell(value: object) -> str:
    """Format a value for a table, with every mark that Markdown would interpret escaped."""
    if isinstance(value, int):
        return f"{value:,}"
    plain = " ".join("".join(one if one.isprintable() else " " for one in str(value or "")).split())
    return re.sub(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", plain)
