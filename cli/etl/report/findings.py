"""The report's sections that read a package's models. A section is null if its model is not built."""

from etl.compiler.names import qualified
from etl.published.build import Record
from etl.report.survey import Survey

_MOST_ROWS, _EXAMPLES = 20, 8


def duplicates(survey: Survey) -> Record | None:
    roles = survey.build.workspace.settings.roles
    if not (table := _table(survey, roles.duplicates, "doc_id", "kept_doc_id", "kind")):
        return None
    records = survey.build.records
    clusters = f"(select kept_doc_id, count(*) + 1 as documents from {table} group by 1)"
    largest = records(f"from {clusters} order by documents desc, kept_doc_id limit {_EXAMPLES}")
    readers = [
        name for name in survey.with_text if roles.duplicates in survey.stages.graph.nodes[name].parents
    ]
    holders = survey.stages.parents(readers[0]) if readers else survey.with_text[-1:]
    examples = survey.examples(holders, [row["kept_doc_id"] for row in largest], 240)
    overlap = []
    if overlaps := _table(survey, roles.source_overlap, "source", "kept_source", "documents", "share"):
        overlap = records(
            f"select source, kept_source, documents, share from {overlaps} {_largest('documents')}"
        )
    return {
        "kinds": records(
            f"select kind, count(*) as documents from {table} group by 1 {_largest('documents')}"
        ),
        "sizes": records(
            f"""select cast(2 ** ceil(log2(documents)) as bigint) as most, count(*) as clusters,
                sum(documents - 1) as removed from {clusters} group by 1 order by 1"""
        ),
        "largest": [row | {"example": examples.get(row.pop("kept_doc_id"))} for row in largest],
        "overlap": _labels(survey, overlap, "source", "kept_source"),
    }


def contamination(survey: Survey) -> Record | None:
    name = survey.build.workspace.settings.roles.contamination
    if not (table := _table(survey, name, "doc_id", "id", "benchmark", "item", "matched_text")):
        return None
    records, examples = survey.build.records, []
    if survey.with_examples:
        columns = "id, benchmark, item, left(matched_text, 2000) as matched_text"
        examples = records(f"select {columns} from {table} order by doc_id limit {_EXAMPLES}")
    counts = "benchmark, count(*) as documents, count(distinct item) as items"
    return {
        "has_benchmarks": bool(survey.build.workspace.settings.vars.get("benchmarks", True)),
        "benchmarks": records(f"select {counts} from {table} group by 1 {_largest('documents')}"),
        "examples": _labels(survey, examples, "id", "item", "matched_text"),
    }


def personal_data(survey: Survey) -> Record | None:
    if not (name := survey.first_with("pii_count")):
        return None
    records, kinds = survey.build.records, []
    if survey.build.has(name, "meta"):
        kinds = records(
            f"""select left(entry.key, 40) as kind, count(*) as documents, sum(entry.value) as pieces
            from (
                select unnest(map_entries(try_cast(meta -> 'pii_counts' as map(varchar, bigint)))) as entry
                from {qualified(name)} where pii_count > 0 and json_valid(meta)
            ) group by 1 {_largest("documents")}"""
        )
    sources = records(
        f"""select {survey.column(name, "source")} as source,
            count(*) filter (where pii_count > 0) as documents,
            documents / count(*) as share from {qualified(name)} group by 1 {_largest("documents")}"""
    )
    action = survey.build.workspace.settings.vars.get("pii_action", "count")
    return {"model": name, "action": action, "kinds": kinds, "sources": _labels(survey, sources, "source")}


def bias(survey: Survey) -> Record | None:
    columns = ("rule", "identity", "documents", "dropped", "drop_share", "other_drop_share", "ratio")
    if not (table := _table(survey, survey.build.workspace.settings.roles.filter_bias, *columns)):
        return None
    variables, rows = survey.build.workspace.settings.vars, f"select {', '.join(columns)} from {table}"
    fewest = int(variables.get("min_biased_drops") or 1)
    return {
        "fewest": fewest,
        "limit": variables.get("max_drop_ratio"),
        "identities": survey.build.records(f"{rows} where rule = 'any rule' {_largest('documents')}"),
        "rules": survey.build.records(
            f"{rows} where rule <> 'any rule' and dropped >= {fewest} {_largest('ratio')}"
        ),
    }


def mix(survey: Survey) -> list[Record] | None:
    columns = ("phase", "mix_group", "asked_share", "achieved_share", "documents", "tokens", "epochs")
    if not (table := _table(survey, survey.build.workspace.settings.roles.mix_report, *columns)):
        return None
    largest = (
        f"select {', '.join(columns)}, count(*) over () as groups from {table} order by tokens desc, 1, 2"
    )
    rows = survey.build.records(
        f"from ({largest} limit {2 * _MOST_ROWS}) order by phase, tokens desc, mix_group"
    )
    return _labels(survey, rows, "mix_group")


def _table(survey: Survey, name: str, *columns: str) -> str | None:
    """Return the model's name for SQL, if it is built and has these columns."""
    return qualified(name) if survey.build.has(name, *columns) else None


def _largest(column: str) -> str:
    return f"order by {column} desc, 1, 2 limit {_MOST_ROWS}"


def _labels(survey: Survey, rows: list[Record], *columns: str) -> list[Record]:
    return [
        row | {name: row[name] and row[name][:300] for name in columns} for row in survey.mask(rows, *columns)
    ]
