"""Format a comparison for the terminal, as Markdown for a pull request, or as JSON."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import asdict

from etl.diff.findings import Diff, Example, ModelDiff, Rebuilt, Signal
from etl.display import clipped, counted, format_table, markdown_table
from etl.published.text_diff import as_line, visible

Fact = tuple[object, ...]

_MOST_ROWS, _MOST_COLUMNS = 8, 4
_LONGEST_LINE, _LONGEST_RULE, _LONGEST_NAME = 400, 100, 60
_SIGNS = {"lost": "-", "gained": "+", "changed": "!"}


class _Terminal:
    def name(self, text: str, width: int = _LONGEST_NAME) -> str:
        """Make text from the project or its data safe to show. All of it goes through here or `block`."""
        return _one_line(text, width)

    def heading(self, text: str, level: int) -> str:
        return text if level == 2 else f"== {text}"

    def table(self, names: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
        return format_table(names, rows, width=2 * _LONGEST_NAME)

    def block(self, lines: Sequence[str]) -> str:
        return "\n".join(lines)


class _Markdown(_Terminal):
    """Shows names as code, which alone is safe from links, HTML and GitHub's mentions."""

    def name(self, text: str, width: int = _LONGEST_NAME) -> str:
        # Renderers disagree on an escaped pipe after a backslash.
        text = super().name(text, width).replace("|", "¦")
        ticks, pad = _ticks(text, 1), " " * ("`" in text)
        return f"{ticks}{pad}{text or ' '}{pad}{ticks}"

    def heading(self, text: str, level: int) -> str:
        return f"{'#' * level} {text}"

    def table(self, names: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
        return markdown_table(names, rows, "| --- |" + " ---: |" * (len(names) - 1))

    def block(self, lines: Sequence[str]) -> str:
        fence = _ticks(text := "\n".join(lines), 3)
        return f"{fence}diff\n{text}\n{fence}"


def shown(diff: Diff, form: str) -> str:
    if form == "json":
        return json.dumps(asdict(diff))
    return "\n\n".join(_paragraphs(diff, _Markdown() if form == "markdown" else _Terminal()))


def _paragraphs(diff: Diff, style: _Terminal) -> Iterator[str]:
    def names(found: Sequence[str]) -> str:
        return ", ".join(map(style.name, found))

    yield style.heading(f"Data changes from {style.name(diff.before)} to {style.name(diff.after)}", 2)
    if diff.sample:
        yield diff.sample
    if diff.remembered_vars:
        yield f"Both sides have these vars as the last build had them: {names(diff.remembered_vars)}."
    for side, failed in diff.failed.items():
        yield f"Could not be built in {style.name(side)}, and so not compared: {names(failed)}."
    if diff.held_back:
        yield f"A newer version is not published, and so not compared: {names(diff.held_back)}."

    if diff.lost_too_much and isinstance(style, _Markdown):  # a terminal shows it as an error
        yield excess(diff, style)

    if differing := [model for model in diff.models if model.differs]:
        columns = ["model", "rows before", "rows after", "gained", "lost", "changed", "in text"]
        yield style.table(columns, [_summary(model, style) for model in differing])
    elif not diff.not_compared:
        yield "No differences in what could be built." if diff.failed else "No differences."
    if same := [model.model for model in diff.models if not model.differs]:
        yield f"With the same rows: {names(same)}."
    if diff.not_compared:
        yield f"Not compared row by row: {', '.join(_rebuilt(one, style) for one in diff.not_compared)}."
    told: set[Fact] = set()
    for model in differing:
        if model.gained + model.lost > model.inherited:
            told -= {fact for fact in told if fact[0] in ("group", "signal")}
        if details := list(_details(model, style, told)):
            yield style.heading(style.name(model.model), 3)
            yield from details


def excess(diff: Diff, style: _Terminal | None = None) -> str:
    shares, name = {one.model: one.lost_share for one in diff.models}, (style or _Terminal()).name
    said = ", ".join(f"{name(one)} lost {100 * shares.get(one, 1):.3g}%" for one in diff.lost_too_much)
    return f"More than the {100 * (diff.max_lost or 0):g}% of documents that --max-lost allows: {said}."


def _summary(model: ModelDiff, style: _Terminal) -> list[str]:
    counts = model.rows_before, model.rows_after, model.gained, model.lost
    changed = model.changed, model.changed_columns.get("text", 0)
    cells = [f"{count:,}" for count in (*counts, *changed)]
    return [style.name(model.model), *(cells if model.key else [*cells[:4], "", ""])]


def _rebuilt(one: Rebuilt, style: _Terminal) -> str:
    if one.rows_before is None or one.rows_after is None:
        side, rows = ("before", one.rows_before) if one.rows_after is None else ("after", one.rows_after)
        return f"{style.name(one.model)} (only {side}, {counted(rows or 0, 'row')})"
    noun = "row" if one.rows_after == 1 else "rows"
    return f"{style.name(one.model)} ({_moved(one.rows_before, one.rows_after)} {noun})"


def _details(model: ModelDiff, style: _Terminal, told: set[Fact]) -> Iterator[str]:
    """Describe a model's changes, without those that `told` has from the stages before it."""

    def is_news(*fact: object) -> bool:
        is_known = fact in told
        told.add(fact)
        return not is_known

    if not model.key:
        yield "It has no key, so a changed row counts as one lost and one gained."
    types = [(name, *pair) for name, pair in model.column_types.items()]
    if types := [one for one in types if is_news("type", *one)]:
        yield f"Columns: {'; '.join(_column(*one, style) for one in types)}."
    counts = sorted(model.changed_columns.items(), key=lambda pair: -pair[1])
    said = [f"{style.name(name)} in {count:,}" for name, count in counts if is_news("changed", name)]
    if model.repeated_differently and is_news("repeats"):
        said.insert(0, f"the number of rows in {model.repeated_differently:,}")
    if said:
        more = [f"{len(said) - _MOST_ROWS} more columns"] if len(said) > _MOST_ROWS else []
        yield f"What changed: {', '.join([*said[:_MOST_ROWS], *more])}."
    if losses := [one for one in model.lost_by if one.documents > one.inherited]:
        rows = [
            [
                style.name(one.rule, _LONGEST_RULE),
                style.name(one.model) if one.model else "",
                *(f"{one.documents:,}", f"{one.alone:,}"),
            ]
            for one in losses[:_MOST_ROWS]
        ]
        yield style.table(["lost to the rule", "in", "documents", "to no other"], rows)
        if rest := losses[_MOST_ROWS:]:
            yield f"The JSON has {counted(len(rest), 'more rule')}."
    groups = []
    for column in dict.fromkeys(group.column for group in model.groups):
        if is_news("group", column):
            groups += [group for group in model.groups if group.column == column][:_MOST_COLUMNS]
    if groups:
        rows = [
            [
                f"{style.name(one.column)} {'null' if one.value is None else style.name(one.value)}",
                *(f"{one.before:,}", f"{one.after:,}", f"{one.after - one.before:+,}"),
            ]
            for one in groups
        ]
        yield style.table(["rows of", "before", "after", "change"], rows)
    if signals := [signal for signal in model.signals if is_news("signal", signal.column)]:
        columns = ["signal", "mean", "p10", "median", "p90", "nulls", "shift"]
        yield style.table(columns, [_signal(signal, style) for signal in signals[:_MOST_ROWS]])
    if model.examples:
        yield style.block([line for example in model.examples for line in _example(example)])


def _column(name: str, old: str | None, new: str | None, style: _Terminal) -> str:
    if old and new:
        return f"{style.name(name)} went from {style.name(old)} to {style.name(new)}"
    return f"{style.name(name)} was {'added' if new else 'removed'}"


def _signal(signal: Signal, style: _Terminal) -> list[str]:
    pairs = zip(asdict(signal.before).values(), asdict(signal.after).values(), strict=True)
    return [style.name(signal.column), *(_moved(*pair) for pair in pairs), f"{signal.shift:+.2f} sd"]


def _moved(old: float | None, new: float | None) -> str:
    before, after = (
        "none" if one is None else f"{one:,.0f}" if 1000 <= abs(one) < 1e15 else f"{one:.4g}"
        for one in (old, new)
    )
    return before if before == after else f"{before} → {after}"


def _example(example: Example) -> Iterator[str]:
    sign = _SIGNS[example.kind]
    labels = ", ".join(f"{name} {value}" for name, value in example.labels.items())
    yield _one_line(f"{sign} {example.kind}{': ' if labels else ''}{labels}", _LONGEST_LINE)
    if example.reason:
        yield f"{sign}   why: {_one_line(example.reason, _LONGEST_LINE)}"
    if example.text:
        yield f"{sign}   {_one_line(example.text, _LONGEST_LINE)}"
    for name, hunks in list(example.changes.items())[:_MOST_COLUMNS]:
        for change in list(map(as_line, hunks)) or ["only in personal data, which is masked here"]:
            yield f"{sign}   {_one_line(f'{name}: {change}', _LONGEST_LINE)}"
    if example.kind == "changed" and not example.changes:
        yield f"{sign}   only in the number of its rows"


def _one_line(text: str, width: int) -> str:
    return visible(clipped(text, width), False).replace("\u2028", "\\u2028").replace("\u2029", "\\u2029")


def _ticks(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])
