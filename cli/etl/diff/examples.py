"""Pick a few of the documents that were lost, gained and changed, with personal data masked."""

from collections.abc import Sequence
from typing import NamedTuple

from etl.compiler.names import literal, quoted
from etl.diff.counts import DIFFERING
from etl.diff.digests import Digests
from etl.diff.findings import Example, ModelDiff
from etl.diff.losses import Losses
from etl.diff.sides import Side
from etl.display import clipped
from etl.drops.dropped import among
from etl.drops.stages import PIECE_OF
from etl.published.masks import masked
from etl.published.text_diff import Hunk, changes
from etl.workspace.engines import Engines
from etl.workspace.workspace import Workspace

Row = dict[str, str | None]

_LABELS, _DOCUMENT_IDS = ("id", "url"), ("doc_id", PIECE_OF)
_EXCERPT, _SHORT_VALUE = 200, 40
_MOST_HUNKS = 3


class _Choice(NamedTuple):
    kind: str
    key: str
    # The hash of the row to show, on each side that has one.
    old: int | None
    new: int | None


def examples(
    workspace: Workspace, digests: Digests, found: ModelDiff, count: int, losses: Losses | None
) -> list[Example]:
    """Pick up to `count` examples of each kind, but none in which an earlier model already differed."""
    choices = [one for kind in ("lost", "gained", "changed") for one in _choose(digests, found, kind, count)]
    engines, (before, after) = workspace.engines, digests.sides
    old_wanted = {(one.key, one.old) for one in choices if one.kind != "gained"}
    new_wanted = {(one.key, one.new) for one in choices if one.kind != "lost"}
    old = _rows(engines, digests, found, before, old_wanted)
    new = _rows(engines, digests, found, after, new_wanted)
    lost = [one.key for one in choices if one.kind == "lost"]
    reasons = losses.reasons(lost) if losses and lost else {}
    model = workspace.settings.roles.taken_down
    taken_down = _taken_down(model, digests.sides, [*old.values(), *new.values()])
    shown = []
    for choice in choices:
        row = (old if choice.kind == "lost" else new)[choice.key]
        if not taken_down.isdisjoint(map(row.get, _DOCUMENT_IDS)):
            if choice.kind == "lost":
                shown.append(Example(choice.kind, {"doc_id": row.get("doc_id") or ""}, reason="taken down"))
            continue
        labels = {
            name: clipped(value, _EXCERPT) for name in (*digests.key, *_LABELS) if (value := row.get(name))
        }
        if choice.kind == "changed":
            changed = _changes(digests, choice, old[choice.key], row)
            shown.append(Example(choice.kind, labels, changes=changed))
        else:
            rest = ", ".join(f"{name}: {_plain(value)}" for name, value in row.items() if name not in labels)
            text = clipped(_plain(row["text"]) if "text" in row else rest, _EXCERPT)
            shown.append(Example(choice.kind, labels, text, reason=reasons.get(choice.key)))
    return shown


def _taken_down(model: str, sides: Sequence[Side], rows: Sequence[Row]) -> set[str | None]:
    """Return the rows' taken-down doc_ids, so that no example puts their text or URL in a pull request."""
    asked = among("doc_id", [doc_id for row in rows for name in _DOCUMENT_IDS if (doc_id := row.get(name))])
    return {
        doc_id
        for side in sides
        if model in side.versions and "doc_id" in side.versions[model].column_names
        for (doc_id,) in side.run(model, "select cast(doc_id as varchar) from", f"where {asked}")
    }


def _choose(digests: Digests, found: ModelDiff, kind: str, count: int) -> list[_Choice]:
    """Choose keys by their hashes, which is as good as random. Changed texts go before other changes."""
    if not getattr(found, kind):
        return []
    keys = f"select key from {DIFFERING} where kind = '{kind}' and not is_inherited"
    if kind == "changed":
        others = [f"h{at}" for at, name in enumerate(digests.hashed) if digests.is_readable(name)] or ["0"]
        text = f"h{digests.hashed.index('text')}" if "text" in digests.hashed else "0"
        sums = f"min({text}) as text, sum(hash({', '.join(others)})) as others"
        old, new = digests.on_both(f"(select key, {sums} from {{}} group by key)")
        keys = f"""select key from ({keys}) join {old} as a using (key) join {new} as b using (key)
            where a.others <> b.others order by a.text = b.text, key"""
    else:
        keys += " order by key"
    if not (chosen := [str(key) for (key,) in digests.fetch(f"{keys} limit {count}")]):
        return []
    # Where a key has several rows, prefer one that the other side lacks.
    old, new = digests.on_both(
        f"(select distinct key, whole, true as is_there from {{}} where key in ({_listed(chosen)}))"
    )
    wholes = digests.fetch(
        f"""select key,
            first(whole order by b.is_there nulls first, whole) filter (a.is_there),
            first(whole order by a.is_there nulls first, whole) filter (b.is_there)
        from {old} as a full join {new} as b using (key, whole)
        group by key"""
    )
    return sorted(
        (_Choice(kind, str(key), *both) for key, *both in wholes), key=lambda one: chosen.index(one.key)
    )


def _rows(
    engines: Engines, digests: Digests, found: ModelDiff, side: Side, wanted: set[tuple[str, int | None]]
) -> dict[str, Row]:
    """Fetch the wanted rows of one side by key, with personal data masked."""
    if not wanted:
        return {}
    names = side.versions[digests.model].column_names
    if "text" in names:
        needed = (*digests.key, *_LABELS, *_DOCUMENT_IDS, "text", *found.changed_columns)
        names = [name for name in names if name in needed]
    keys = {whole: key for key, whole in wanted}
    key_sql = f"cast({digests.key_sql} as varchar)" if digests.key else "''"
    conditions = [f"{key_sql} in ({_listed([key for key, _ in wanted])})"] if digests.key else []
    values = ", ".join(f"cast(model.{quoted(name)} as varchar)" for name in names)
    fetched = side.run(
        digests.model,
        f"select distinct on (key, whole) * from (select {key_sql}, {digests.whole_sql}, {values} from",
        f"""where {" and ".join(conditions) or "true"}) as found(key, whole)
        where whole in ({", ".join(map(str, keys))})""",
    )
    rows = {key or keys[whole]: row for key, whole, *row in fetched if (key or keys[whole], whole) in wanted}
    # In a URL, the escape would hide an address from the masks.
    written = [value.replace("%40", "@") for row in rows.values() for value in row if value]
    texts = iter(masked(engines, written))
    return {
        key: {name: value and next(texts) for name, value in zip(names, row, strict=True)}
        for key, row in rows.items()
    }


def _changes(digests: Digests, choice: _Choice, old: Row, new: Row) -> dict[str, list[Hunk]]:
    """Diff each changed column of a row. A column has no hunks if the masks hide its change."""
    hashes = ", ".join(f"h{at}" for at in range(len(digests.hashed))) or "0"
    (one,), (other,) = (
        digests.fetch(f"select {hashes} from {file} where key = '{choice.key}' and whole = {whole} limit 1")
        for file, whole in zip(digests.on_both("{}"), (choice.old, choice.new), strict=True)
    )
    names = [name for name, a, b in zip(digests.hashed, one, other, strict=False) if a != b]
    names = [name for name in names if name in old and name in new]
    found: dict[str, list[Hunk]] = {}
    for name in sorted(names, key=lambda name: name != "text"):
        before, after = _plain(old[name]), _plain(new[name])
        is_short = name != "text" and before != after and max(len(before), len(after)) <= _SHORT_VALUE
        found[name] = (
            [[("removed", before), ("added", after)]] if is_short else changes(before, after)[:_MOST_HUNKS]
        )
    return found


def _listed(keys: Sequence[str]) -> str:
    return ", ".join(map(literal, keys))


def _plain(value: str | None) -> str:
    return "null" if value is None else value
