"""Format a document's journey, for a terminal or as JSON."""

from collections.abc import Iterator

import click

from etl.display import counted, excerpt
from etl.drops.stages import PIECE_OF
from etl.inspection.why import Journey, Step, Tracer
from etl.published.build import Record
from etl.published.text_diff import Hunk, as_line, changes, visible

_MOST_CHANGES = 8
_COLORS = {"removed": "red", "added": "green"}


def as_record(tracer: Tracer, journey: Journey) -> Record:
    verdict = tracer.verdict(journey)
    lookups = tracer.lookups(verdict) if verdict.drop and not verdict.drop["details"] else {}
    return {
        "id": journey.latest("id"),
        "kept": verdict.after is not None,
        "model": verdict.model,
        "reason": verdict.drop.get("reason"),
        "rules": verdict.drop.get("rules", []),
        "details": verdict.drop.get("details") or next((rows[0] for rows in lookups.values()), {}),
        "doc_id": (verdict.after or verdict.before or {}).get("doc_id"),
        **{name: journey.latest(name) for name in ("source", "url", "file", "record")},
        "stages": [
            {
                "model": step.model,
                "kept": step.after is not None,
                "reason": step.drop.get("reason"),
                "changes": {name: list(map(as_line, hunks)) for name, hunks in _changed(step).items()},
            }
            for step in journey.steps.values()
        ],
    }


def as_lines(tracer: Tracer, journey: Journey) -> Iterator[str]:
    verdict, first = tracer.verdict(journey), journey.start.after or {}
    outcome = f"was kept, and is in {verdict.model}" if verdict.after else f"was dropped by {verdict.model}"
    yield click.style(f"Document {_name(first)} {outcome}", bold=True)
    yield from (f"  {line}" for line in _description(first))
    width = max(map(len, journey.steps))
    for title, names in (("", tracer.line), ("In other models:", tracer.branches)):
        if steps := [step for step in journey.steps.values() if step.model in names]:
            yield from ["", title] if title else [""]
        for step in steps:
            for at, line in enumerate(_step_lines(tracer, step)):
                yield f"  {'' if at else step.model:<{width}}  {line}"


def _name(row: Record) -> str:
    return visible(str(row["doc_id"] if row.get("id") is None else row["id"]), False)


def _description(row: Record) -> Iterator[str]:
    facts = [f"{name} {row[name]}" for name in ("source", "file", "record") if row.get(name) is not None]
    lines = [", ".join([*facts, f"doc_id {row['doc_id']}"]), *filter(None, [row.get("url")])]
    yield from (visible(str(line), False) for line in [*lines, excerpt(row.get("text") or "", 100)])


def _step_lines(tracer: Tracer, step: Step) -> Iterator[str]:
    if step.after is None:
        yield f"{click.style('dropped', fg='red', bold=True)} by {tracer.stages.graph.nodes[step.model].path}"
        yield from (f"  {visible(reason, False)}" for reason in step.drop["reasons"])
        if found := tracer.other_document(step):
            model, other = found
            yield f"  That is document {_name(other)}{'' if model in tracer.line else f' in {model}'}:"
            yield from (f"    {line}" for line in _description(other))
        if not step.drop["details"]:
            yield from _lookup_lines(tracer, step)
    elif step.before is None:
        yield "read"
    elif tracer.stages.key(step.model) == PIECE_OF:
        yield f"split into {counted(step.copies, 'piece')}, of which this is {step.after['doc_id']}:"
        yield f"  {visible(excerpt(step.after.get('text') or '', 100), False)}"
    else:
        changed = _changed(step)
        said = f"changed {', '.join(changed)}" if changed else "kept"
        yield visible(said, False) + (f", {step.copies} times" if step.copies > 1 else "")
        hunks = [hunk for found in changed.values() for hunk in found]
        yield from (f"  {_colored(hunk)}" for hunk in hunks[:_MOST_CHANGES])
        if len(hunks) > _MOST_CHANGES:
            yield f"  and {len(hunks) - _MOST_CHANGES:,} more, which --output json lists"
        if "text" in changed:
            yield from _lookup_lines(tracer, step)


def _lookup_lines(tracer: Tracer, step: Step) -> Iterator[str]:
    for name, (row, *others) in tracer.lookups(step).items():
        values = (f"{key} = {excerpt(value)}" for key, value in row.items() if key not in ("doc_id", "id"))
        more = f", and {counted(len(others), 'more row')}" if others else ""
        yield visible(f"  In {name}: {', '.join(values)}{more}", False)
    for rule in step.drop.get("rules", []):
        node = tracer.stages.graph.nodes.get(rule.removeprefix("in "))
        if node and node.description:
            yield visible(f"  {node.name} ({node.path}): {node.description.strip()}", False)


def _changed(step: Step) -> dict[str, list[Hunk]]:
    """Diff each changed column. `messages` and `chosen` are left out, since the text shows them."""
    before, after = step.before or {}, step.after or {}
    if before.get("doc_id") != after.get("doc_id", before.get("doc_id")):
        return {}
    names = [name for name in after if name in before and name not in ("messages", "chosen")]
    texts = {
        name: ["null" if row[name] is None else str(row[name]) for row in (before, after)] for name in names
    }
    return {name: changes(old, new) for name, (old, new) in texts.items() if old != new}


def _colored(hunk: Hunk) -> str:
    return "".join(click.style(as_line([piece]), fg=_COLORS.get(piece[0])) for piece in hunk)
