"""Profile a published relation, and word what it suggests so that it can be pasted."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from etl.console import Console
from etl.display import aligned, counted
from etl.errors import ProjectError, suggest
from etl.profile import output, suggestions
from etl.profile.spelling import yaml_value
from etl.profile.suggestions import Expectation, Filter
from etl.profile.summaries import EXACT_ROWS, Scanner, Summary, summarize
from etl.project.nodes import Node
from etl.project.profiles import Options
from etl.published.build import Published, published
from etl.published.masks import masked
from etl.runner.staleness import stale_note
from etl.store.records import Column, Version
from etl.workspace.engines import Engines
from etl.workspace.state import ProjectState
from etl.workspace.workspace import Workspace

# Up to this many columns get a full histogram each.
_FEW = 4


@dataclass(frozen=True)
class Request:
    model: str
    columns: Sequence[str]
    only: str | None
    sigma: float
    quantile: float

    def wants(self, section: str) -> bool:
        return self.only in (None, section)


def profile(options: Options, console: Console, request: Request) -> str:
    with published(options, console) as built:
        version = built.get(request.model)
        columns = _chosen(version, request.columns)
        _say_what_it_is(built, version)
        if stale := stale_note(built.workspace, [version.relation]):
            console.log("warn", stale)
        scanner = Scanner(built.workspace.engine, version)
        if not scanner.rows:
            console.log("warn", f"{version.relation} has no rows")
            return ""
        if scanner.rows > EXACT_ROWS:
            console.log("info", "With so many rows, the quantiles are estimates. The counts are exact.")
        blocks = _blocks(built.workspace, scanner, summarize(scanner, columns, request.quantile), request)
        return "\n\n".join("\n".join(block) for block in blocks if block)


def _chosen(version: Version, patterns: Sequence[str]) -> list[Column]:
    chosen: list[Column] = []
    for pattern in patterns:
        exact = [column for column in version.columns if column.name.lower() == pattern.lower()]
        matching = [column for column in version.columns if fnmatchcase(column.name.lower(), pattern.lower())]
        if not exact and not matching:
            fix = suggest(pattern, version.column_names)
            raise ProjectError(f"{version.relation} has no column `{pattern}`", fix=fix)
        chosen += exact or matching
    return list(dict.fromkeys(chosen)) or version.columns


def _say_what_it_is(built: Published, version: Version) -> None:
    log = built.workspace.console.log
    if built.sample_note:
        log("info", built.sample_note)
    if built.workspace.store.manifest.unpublished.get(version.relation):
        log("warn", f"This is the published {version.relation}. A newer version has not passed its gate.")


def _blocks(
    workspace: Workspace, scanner: Scanner, summaries: list[Summary], request: Request
) -> Iterator[list[str]]:
    named = {name.lower() for name in request.columns}
    signals = [
        one
        for one in summaries
        if one.kind == "number" and (one.name.lower() in named or not suggestions.is_label(one.name))
    ]
    if request.wants("distributions") or request.wants("expectations"):
        _mask(workspace.engines, summaries)
    if request.wants("distributions"):
        yield [f"{request.model}: {counted(scanner.rows, 'row')}"]
        yield from output.overview(summaries, request.quantile)
        yield from map(output.close_up, summaries if len(summaries) <= _FEW else [])
    if request.wants("sigma"):
        found = suggestions.sigma_filter(scanner, signals, request.sigma)
        yield _where(f"Within {request.sigma:g} sigma of the mean", found, scanner.rows)
    if request.wants("quantiles"):
        title = f"Between the {100 * request.quantile:g}% and {100 - 100 * request.quantile:g}% quantiles"
        yield _where(title, suggestions.quantile_filter(scanner, signals), scanner.rows)
    if request.wants("expectations"):
        suggested = suggestions.expectations(scanner, summaries, {one.name for one in signals})
        node = workspace.graph.nodes.get(request.model)
        left_out = _declared(workspace, node)
        if request.columns:
            left_out.add(("expect_table_row_count_to_be_between", ""))
        else:  # for each of thirty signals, a line for its range is enough
            numbers = (one.name for one in summaries if one.kind == "number")
            left_out |= {("expect_column_values_to_not_be_null", name) for name in numbers}
        yield _yaml(
            node, [one for one in suggested if (one.name, one.arguments.get("column", "")) not in left_out]
        )


def _mask(engines: Engines, summaries: Sequence[Summary]) -> None:
    texts = [summary for summary in summaries if summary.kind == "text"]
    values = [value for summary in texts for value in summary.values]
    masks = dict(zip(values, masked(engines, values), strict=True))
    for summary in texts:
        counts: Counter[str] = Counter()
        for value, count in summary.values.items():
            counts[masks[value]] += count
        summary.is_masked = counts.keys() != summary.values.keys()
        summary.values = dict(counts.most_common())


def _declared(state: ProjectState, node: Node | None) -> set[tuple[str, str]]:
    checks = [check for check in state.graph.checks if node and check.subject == node.key]
    return {
        (check.test_name or "", check.column or str(check.arguments.get("column", ""))) for check in checks
    }


def _where(title: str, found: Filter, rows: int) -> list[str]:
    if not found.thresholds:
        return [f"-- {title}: keeps every row."]
    lines = [
        [
            f"{'  and' if at else 'where'} {one.sql()}",
            f"-- drops {one.dropped:,} ({output.share(one.dropped, rows)})",
        ]
        for at, one in enumerate(found.thresholds)
    ]
    kept = f"keeps {found.kept:,} of {counted(rows, 'row')} ({output.share(found.kept, rows)})"
    return [f"-- {title}: {kept}.", *aligned(lines, "<<")]


def _yaml(node: Node | None, suggested: Sequence[Expectation]) -> list[str]:
    if not suggested:
        return ["# No expectation to suggest, beyond any that it has."]
    lines = ["expectations:", *(f"  - {one.name}: {yaml_value(one.arguments)}" for one in suggested)]
    about = "# Expectations that pass on these rows"
    if node is None or node.kind == "source":
        return [f"{about}, for its entry under `tables:`.", *lines]
    entry = [f"{node.kind}s:", f"  - name: {yaml_value(node.name)}", *(f"    {line}" for line in lines)]
    return [f"{about}. Add them to its entry, or save this as a new .yml file under {node.kind}s/.", *entry]
