"""The queries that fill the index from the store."""

import re
from contextlib import suppress
from pathlib import Path

from etl.browse.index import SEPARATOR, enclosed
from etl.compiler.names import literal, qualified, quoted
from etl.compiler.parser import called, to_sql
from etl.drops.probes import Conditions
from etl.drops.stages import PIECE_OF
from etl.errors import EtlError, ProjectError
from etl.report.survey import Survey
from etl.store.files import free_bytes, tells_its_size

_OWN_TYPES = {
    **dict.fromkeys(("_fate", "_stages", "_changed", "_dropped_by", "_rules", "_other", "_hash"), "VARCHAR"),
    "_reasons": "VARCHAR[]",
    "_details": "VARCHAR",
    "_copies": "BIGINT",
    "_margin": "DOUBLE",
}
_LABELS = ("doc_id", "id", "source", "url", "language", "text")
# Tokens and embeddings are large, and no one reads them.
_NUMBERS = re.compile(r"\w*(INT|INTEGER|FLOAT|DOUBLE)\[\d*\]|BLOB")
# The index is compressed less than the store.
_GROWTH = 3


class IndexBuilder:
    def __init__(self, survey: Survey) -> None:
        self._survey = survey
        self._stages = survey.stages
        self._line = survey.line
        self._engine = survey.build.workspace.engine
        self._types = self._column_types()

    def write(self, path: Path) -> None:
        self._check_space(path.parent)
        columns = ", ".join(f"{quoted(name)} {kind}" for name, kind in (self._types | _OWN_TYPES).items())
        # Small row groups let a search of long texts use every core, and stop soon.
        self._execute(f"""set preserve_insertion_order = false;
            attach {literal(str(path))} as browsing (row_group_size 8192, storage_version 'latest');
            create table browsing.documents ({columns})""")
        fates = self._fates()
        ends = self._survey.build.records(f"select _last, max(_copies) as copies from {fates} group by 1")
        for end in ends:
            for is_repeated in {False, end["copies"] > 1}:
                query = self._engine.prepare(
                    self._rows_sql(end["_last"], fates, is_repeated), self._survey.build.versions
                )
                self._engine.fetch(query, "insert into browsing.documents by name {}")
        self._execute("detach browsing")
        # Closing the engine frees the temporary tables. The next query opens it again.
        self._survey.build.workspace.engines.close()

    def _execute(self, sql: str) -> None:
        with self._engine.whole({}, []) as connection:
            connection.duckdb.execute(sql)

    def _check_space(self, folder: Path) -> None:
        needed = _GROWTH * sum(self._stages.versions[name].stored_bytes for name in self._survey.sources)
        if tells_its_size(folder) and needed > free_bytes(folder):
            cause = f"browsing needs about {needed / 1e9:,.1f} GB of temporary space, which is not free"
            fix = "set TMPDIR to a larger disk, or build and browse with --sample 100000"
            raise ProjectError(cause, file=folder.parent, fix=fix)

    def _column_types(self) -> dict[str, str]:
        """Return the index's columns, each with its type in the last stage that has it."""
        found = {
            name.lower(): kind
            for stage in self._line
            for name, kind in self._stages.versions[stage].columns
            if not (_NUMBERS.fullmatch(kind) or name.startswith("_") or name.lower() == "rowid")
        }
        return found | dict.fromkeys(_LABELS, "VARCHAR")

    def _columns(self, stage: str) -> dict[str, str]:
        """Return SQL that selects each of a stage's columns that the index holds."""
        names = (name.lower() for name in self._stages.versions[stage].column_names)
        return {
            name: f"try_cast({quoted(name)} as {self._types[name]}) as {quoted(name)}"
            for name in names
            if name in self._types
        }

    def _rows_sql(self, last: str, fates: str, is_repeated: bool) -> str:
        columns = self._columns(last)
        shown = f"not coalesce({self._stages.taken_down_sql(last) or 'false'}, false)"
        rows = f"select {', '.join(columns.values())} from {qualified(last)} where {shown}"
        ending = f"from {fates} where _last = {literal(last)} and _copies {'>' if is_repeated else '='} 1"
        sql = f"select * exclude (_last) from ({rows}) join ({ending}) using (doc_id)"
        # A stage may have left out columns, such as the signals.
        for earlier in reversed(self._stages.leading_to(last)):
            if lost := {name: one for name, one in self._columns(earlier).items() if name not in columns}:
                columns |= lost
                values = ", ".join([columns["doc_id"], *lost.values()])
                sql += f" left join (select distinct on (doc_id) {values} from {qualified(earlier)})"
                sql += " using (doc_id)"
        return sql + " qualify row_number() over (partition by doc_id) = 1" * is_repeated

    def _fates(self) -> str:
        """Make a table with a row for each document: the index's own columns, and its `_last` stage."""
        keep, places = self._survey.keep, list(enumerate(self._line))
        each = ", ".join(
            f"count(*) filter (where stage = {at}) as copies_{at}, "
            f"min(text_hash) filter (where stage = {at}) as text_{at}"
            for at, _ in places
        )
        visits = keep(
            f"""select doc_id, {each}, min(source_hash) as source_hash, min(whole) as whole
            from ({" union all ".join(self._visits_sql(at, name) for at, name in places)}) group by doc_id"""
        )
        drops, margins = self._drops(), self._margins()

        def joined(tests: list[tuple[str, str]]) -> str:
            return (
                f"concat({', '.join(f'if({test}, {literal(enclosed(one))}, null)' for test, one in tests)})"
            )

        def latest(values: list[str]) -> str:
            return f"case {' '.join(f'when copies_{at} > 0 then {values[at]}' for at, _ in places[::-1])} end"

        def before(name: str) -> str:
            texts = (f"text_{self._line.index(parent)}" for parent in self._stages.parents(name))
            return f"coalesce({', '.join([*texts, 'null'])})"

        return keep(
            f"""select doc_id, {latest(list(map(literal, self._line)))} as _last,
                {latest([f"copies_{at}" for at, _ in places])} as _copies,
                {joined([(f"copies_{at} > 0", name) for at, name in places])} as _stages,
                {joined([(f"text_{at} <> {before(name)}", name) for at, name in places])} as _changed,
                case when copies_{len(places) - 1} > 0 then 'kept'
                    when model is not null then 'dropped' else 'split' end as _fate,
                model as _dropped_by, rules as _rules, reasons as _reasons, details as _details,
                nullif(regexp_extract(details, '_doc_id":"([^"]*)"', 1), '') as _other,
                coalesce(source_hash, whole_hash) as _hash,
                case when model is null then margin
                    when model = margin_stage and margin <= 0 then -margin end as _margin
            from {visits}
            left join (
                from {drops} anti join (from {visits} where copies_{len(places) - 1} > 0) using (doc_id)
            ) using (doc_id)
            left join {margins} using (doc_id)
            left join (
                select doc_id as whole, source_hash as whole_hash from {visits}
                where doc_id in (select whole from {visits})
            ) using (whole)"""
        )

    def _visits_sql(self, at: int, name: str) -> str:
        names = self._stages.versions[name].column_names
        # If a document was split twice, the last such column names the original.
        wholes = [one for one in names if one.endswith("_doc_id") and one != "kept_doc_id"]
        whole = quoted(wholes[-1]) if PIECE_OF in names else "null"
        source_hash = "null" if self._stages.parents(name) else "md5(coalesce(text, ''))"
        return f"""select cast(doc_id as varchar) as doc_id, {at} as stage, hash(text) as text_hash,
            cast({source_hash} as varchar) as source_hash, cast({whole} as varchar) as whole
            from {qualified(name)}"""

    def _drops(self) -> str:
        keep, separator = self._survey.keep, literal(SEPARATOR)
        columns = f"""doc_id, model, reasons, cast(details as varchar) as details,
            {separator} || array_to_string(list_sort(list_distinct(usual_rules)), {separator}) || {separator}
            as rules"""
        tables = [
            self._survey.with_drops(name, lambda sql: keep(f"select {columns} from ({sql})"))
            for name in self._line
            if self._stages.parents(name) and self._stages.may_lose(name)
        ]
        none = "select '' as doc_id, '' as model, [''] as reasons, '' as details, '' as rules, 0 as place"
        every = [f"{none} where false", *(f"select *, {at} from {one}" for at, one in enumerate(tables))]
        return f"""(from ({" union all ".join(every)})
            qualify row_number() over (partition by doc_id order by place desc) = 1)"""

    def _margins(self) -> str:
        """Return SQL for each document's distance from the threshold that decides it, as a share of that."""
        tables = ["select '' as doc_id, '' as stage, cast(0 as double) as margin where false"]
        udfs = self._stages.udfs.functions
        for name in filter(self._stages.parents, self._line):
            for probe in self._survey.dropped.probes(name)[0]:
                if not isinstance(probe, Conditions) or all(one.threshold is None for one in probe.rules):
                    continue
                # A UDF would have to measure every document again.
                if not called(measures := probe.measuring(None, udfs, exempt=True), udfs):
                    sql = f"""select cast(document as varchar), {literal(name)} as stage,
                        {_margin_sql(probe)} as margin from ({to_sql(measures)})"""
                    with suppress(EtlError):  # a value may not exist for rows that an earlier rule drops
                        tables.append(f"from {self._survey.keep(sql)}")
        return f"""(select doc_id, min(margin) as margin, arg_min(stage, margin) as margin_stage
            from ({" union all ".join(tables)}) group by doc_id)"""


def _margin_sql(probe: Conditions) -> str:
    """Return SQL for a document's margin to these conditions, which is negative if it fails one."""
    terms = []
    for at, rule in enumerate(probe.rules):
        value, bound = (f'try_cast("value {at} {place}" as double)' for place in (0, 1))
        gap = "null" if rule.threshold is None else f"abs({value} - {bound}) / nullif(abs({bound}), 0)"
        terms.append(f"""case when "passes {at}" is not true then -coalesce({gap}, cast('inf' as double))
            when "exempt {at}" is not true then {gap} end""")
    return f"least({', '.join(terms)})"
