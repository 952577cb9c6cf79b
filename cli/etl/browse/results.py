"""A page of a selection's documents, with the counts that narrow it further."""

import re
from collections import Counter
from hashlib import md5
from itertools import pairwise

from etl.browse.corpus import Corpus
from etl.browse.index import items
from etl.browse.marks import phrase_spans, segments
from etl.browse.scans import phrase_pattern
from etl.browse.selection import HASHED, Selection
from etl.compiler.names import literal
from etl.published.build import Record
from etl.published.masks import MASK_MARGIN
from etl.report.edges import edges_for, spread_of

PAGE_SIZE = 30
_MOST_LABELS, _PREVIEW = 200, 300


def results(corpus: Corpus, selection: Selection) -> Record:
    page = min(max(int(selection.number("page", 1) or 1), 1), corpus.index.size // PAGE_SIZE + 1)
    return {
        "searched": selection.searched,
        "page": page,
        "page_size": PAGE_SIZE,
        "documents": _documents(corpus, selection, page),
        **_counts(corpus, selection),
        **{f"{name}s": _labels(corpus, selection, name) for name in ("source", "language")},
        "histogram": _histogram(corpus, selection),
        "trial": _trial(corpus, selection),
    }


def neighbour(corpus: Corpus, selection: Selection, doc_id: str, is_next: bool) -> str | None:
    """Return the next or previous doc_id. The document itself may have left the selection, once judged."""
    source, key = selection.rows.partition(" where ")[0], selection.key
    own = corpus.index.value(f"select {key} {source} where doc_id = ?", doc_id)
    sign, order = (">", "") if is_next else ("<", "desc")
    beyond = f"({key}, doc_id) {sign} (cast({literal(repr(own))} as double), {literal(doc_id)})"
    sql = f"select doc_id {selection.rows} and {beyond} order by {key} {order}, doc_id {order} limit 1"
    return None if own is None else corpus.index.value(sql)


def _documents(corpus: Corpus, selection: Selection, page: int) -> list[Record]:
    index, phrase = corpus.index, selection.asked.get("q", "").strip()
    found = index.records(
        f"""select documents.rowid as row, {selection.value or "null"} as value {selection.rows}
        order by {selection.key}, doc_id limit {PAGE_SIZE} offset {(page - 1) * PAGE_SIZE}"""
    )
    if not found:
        return []
    chosen = ", ".join(str(one["row"]) for one in found)
    hit = f"instr(text, regexp_extract(text, {literal(phrase_pattern(phrase))}))" if phrase else "1"
    rows = index.records(
        f"""select rowid as row, doc_id, id, source, url, language, _fate as fate, _dropped_by as dropped_by,
            _reasons as reasons, greatest(coalesce({hit}, 1) - {MASK_MARGIN}, 1) as start,
            coalesce(substr(text, start, {2 * MASK_MARGIN + _PREVIEW}), '') as text
        from documents where rowid in ({chosen})"""
    )
    verdicts = {one["row"]: one for one in index.records(f"from judged where row in ({chosen})")}
    for row in rows:
        row["reason"] = "; ".join(row.pop("reasons") or [])
    by_row = {row["row"]: row for row in corpus.hide_in(rows, "id", "source", "url", "text", "reason")}
    for row in rows:
        row["text"] = _preview(row["text"], phrase, row.pop("start") > 1)
        row |= {name: verdicts.get(row["row"], {}).get(name) for name in ("verdict", "agrees")}
    return [by_row[one["row"]] | one for one in found]


def _preview(text: str, phrase: str, is_cut: bool) -> list[tuple[str, str]]:
    hits = phrase_spans(text, phrase)
    # A phrase that was masked is no longer found, but its place is known.
    start = max((hits[0][0] if hits else MASK_MARGIN * is_cut) - _PREVIEW // 4, 0)
    shown = "…" * (start > 0) + text[start : start + _PREVIEW] + "…" * (len(text) > start + _PREVIEW)
    marked = segments(shown, phrase_spans(shown, phrase))
    return [(re.sub(r"\s*\n\s*", " ¶ ", text), kinds) for text, kinds in marked]


def _counts(corpus: Corpus, selection: Selection) -> Record:
    groups = corpus.index.records(
        f"""select _fate, _stages, _changed, _dropped_by, _rules, count(*) as documents {selection.rows}
        group by all"""
    )
    counts = Counter[tuple[str, ...]]()
    for group in groups:
        keys = [("fate", group["_fate"]), ("dropped_by", group["_dropped_by"])]
        keys += [(kind, stage) for kind in ("_stages", "_changed") for stage in items(group[kind])]
        rules = [("rule", group["_dropped_by"], rule) for rule in items(group["_rules"])]
        counts.update(dict.fromkeys([*keys, *rules], group["documents"]))
    return {
        "total": sum(group["documents"] for group in groups),
        "fates": {fate: counts["fate", fate] for fate in ("kept", "dropped", "split")},
        "stages": [
            {"model": name, "documents": counts["_stages", name], "changed": counts["_changed", name]}
            | {"dropped": counts["dropped_by", name]}
            for name in corpus.survey.line
        ],
        "rules": [
            {"model": key[1], "rule": key[2], "documents": count}
            for key, count in sorted(counts.items(), key=lambda one: (-one[1], str(one[0])))
            if key[0] == "rule"
        ],
    }


def _labels(corpus: Corpus, selection: Selection, name: str) -> list[Record]:
    rows = corpus.index.records(
        f"""select coalesce({name}, '') as label, count(*) as documents {selection.rows}
        group by 1 order by 2 desc, 1 limit {_MOST_LABELS}"""
    )
    for row, shown in zip(rows, corpus.hide([row["label"] for row in rows]), strict=True):
        is_plain = shown == row["label"] and len(shown) < 200 and not shown.startswith(HASHED)
        hashed = HASHED + md5(row["label"].encode(), usedforsecurity=False).hexdigest()
        row |= {"label": shown[:200], "key": shown if is_plain else hashed}
    return rows


def _histogram(corpus: Corpus, selection: Selection) -> list[Record]:
    """Return the bars of the chosen value's histogram, each with the bounds that select its documents."""
    values = f"(select {selection.value} as value {selection.around_trial} and isfinite({selection.value}))"
    if not (selection.value and (spread := spread_of(values, corpus.index.records))):
        return []
    rule = selection.trial and selection.trial.rule
    edges = edges_for(spread, rule.threshold if rule else None)
    # A value that equals an edge lies on the side where that threshold would put it.
    low, high, past = ("gt", "le", ">") if rule and rule.operator in ("<=", ">") else ("ge", "lt", ">=")
    each = ", ".join(f"count_if(value {past} cast('{edge!r}' as double))" for edge in edges)
    beyond = corpus.index.value(f"select [count(*), {each}, 0] from {values}")
    return [
        {"documents": more - fewer, "bounds": {low: start, high: end}}
        for (more, fewer), (start, end) in zip(pairwise(beyond), pairwise([None, *edges, None]), strict=True)
    ]


def _trial(corpus: Corpus, selection: Selection) -> Record | None:
    if not (trial := selection.trial):
        return None
    sides = (
        f"count_if({trial.change_sql(side, selection.tried_value)}) as {side}" for side in ("come", "go")
    )
    (counts,) = corpus.index.records(f"select {', '.join(sides)} {selection.around_trial}")
    return {side: count or 0 for side, count in counts.items()} | {"value": selection.tried_value}
