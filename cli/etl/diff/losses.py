"""Ask the newer build which stage dropped each lost document, and by which rules."""

import glob
import re
from collections.abc import Sequence

from etl.compiler.names import literal, qualified
from etl.diff.counts import DIFFERING
from etl.diff.digests import Digests
from etl.diff.findings import Loss
from etl.drops.dropped import Dropped
from etl.drops.stages import PIECE_OF, Stages
from etl.errors import EtlError
from etl.published.masks import masked
from etl.workspace.stages import with_dropped
from etl.workspace.workspace import Workspace

_GONE, _MOVED, _UNKNOWN = "no longer in the input", "still there, as another row", "unknown"
# A reason cuts a long value short, and half an address or a number would not be masked.
_CUT_END = re.compile(r"[\d\s()+.-]{0,40}[^\s']*\.\.\.(?='|[,; ]|$)")


class Losses:
    """Explains one model's lost documents. Later models reuse the answers, from the table `explained`."""

    def __init__(self, workspace: Workspace, digests: Digests, stages: Stages, column: str) -> None:
        """`column` is the column by which the stages identify a document."""
        self._workspace = workspace
        self._digests = digests
        self._stages = stages
        self._column = column
        self._way = stages.leading_to(digests.model)
        self._lost = self._file("lost")
        is_on_the_way = f"list_contains({literal(self._way)}, model)"
        self._matches = f"(from explained where known_by = {literal(column)} and {is_on_the_way})"

    @classmethod
    def traced(cls, workspace: Workspace, digests: Digests) -> "Losses | None":
        """Trace a model's lost documents, or return None if its rows are not documents."""
        stages, model = digests.sides[1].stages, digests.model
        shared = set.intersection(*(set(side.versions[model].column_names) for side in digests.sides))
        # A doc_id passes to another record when a file is edited, which is what `--key id` is for.
        columns = [one for one in ("id",) * (list(digests.key) == ["id"]) + ("doc_id", "id") if one in shared]
        if not (stages and columns and model in stages.graph.nodes and stages.key(model)):
            return None
        if not (stages.parents(model) or stages.has_documents(model)):
            return None
        losses = cls(workspace, digests, stages, columns[0])
        losses._trace()
        return losses

    def counts(self) -> list[Loss]:
        """Count the lost documents by stage and rule. One that fails several rules counts for each."""
        rows = self._digests.fetch(
            f"""with each as (select distinct key, model, unnest(rules) as rule from losses)
            select model, rule, sum(amount) as lost,
                sum(if(is_alone, amount, 0)), sum(if(is_inherited, amount, 0))
            from (select *, count(*) over (partition by key) = 1 as is_alone from each)
            join (select *, {"1" if self._digests.key else "rows"} as amount from {DIFFERING}) using (key)
            group by model, rule order by lost desc, model, rule"""
        )
        rules = masked(self._workspace.engines, [row[1] for row in rows])
        return [Loss(row[0], rule, *row[2:]) for row, rule in zip(rows, rules, strict=True)]

    def reasons(self, keys: Sequence[str]) -> dict[str, str]:
        """Return why each of these keys was lost, with personal data masked."""
        rows = self._digests.fetch(
            f"""select cast(key as varchar) as chosen, string_agg(said, '; ' order by said)
            from (select distinct key, concat(model || ': ', reason) as said from losses)
            where list_contains({literal(keys)}, chosen) group by chosen"""
        )
        said = masked(self._workspace.engines, [_CUT_END.sub("...", reason) for _, reason in rows])
        return {key: reason for (key, _), reason in zip(rows, said, strict=True)}

    def _trace(self) -> None:
        digests, stages = self._digests, self._stages
        self._write_lost()
        digests.fetch(
            """create table if not exists explained
            (known_by varchar, name varchar, model varchar, rules varchar[], reason varchar)"""
        )
        # Where ways join, each of them must have dropped the document.
        has_forks = any(sum(map(bool, map(stages.parents, stages.parents(one)))) > 1 for one in self._way)
        found = f"select key, model, rules, reason from {self._lost} join {self._matches} using (name)"
        pending = f"from {self._lost} anti join ({found}) using (key)"
        is_certain = True
        for stage in (one for one in reversed(self._way) if stages.parents(one) and stages.may_lose(one)):
            if not self._write("asked", f"from {self._lost}" if has_forks else pending):
                break
            is_certain &= self._ask(stage)
        self._write("asked", pending)
        names = self._names_sql(digests.sides[1].versions[digests.model].column_names)
        kept = f"(select {names} from {qualified(digests.model)})"
        moved = f"select name from {self._file('asked')} semi join {kept} using (name)"
        self._run(moved, "create or replace table moved as {}")
        digests.fetch(
            f"""create or replace table losses as {found} union all
            select key, null, [rule], rule from (
                select key, if(bool_or(name in (from moved)), {literal(_MOVED)},
                    {literal(_GONE if is_certain else _UNKNOWN)}) as rule
                from {self._file("asked")} group by key
            )"""
        )

    def _write_lost(self) -> None:
        """Write the lost documents' keys and ids to a file, since each side may have its own engine."""
        digests, before = self._digests, self._digests.sides[0]
        self._write("keys", f"select key from {DIFFERING} where kind = 'lost'")
        names = self._names_sql(before.versions[digests.model].column_names)
        before.run(
            digests.model,
            f"copy (select distinct * from (select {digests.row_key_sql} as key, {names} from",
            f") semi join {self._file('keys')} using (key)) to {literal(self._path('lost'))}",
        )

    def _names_sql(self, columns: Sequence[str]) -> str:
        """Select a row's ids. A piece also has its parent document's, since it is lost with that."""
        own = [self._column, *[PIECE_OF] * (self._column == "doc_id" and PIECE_OF in columns)]
        return f"unnest([{', '.join(f'cast({one} as varchar)' for one in own)}]) as name"

    def _ask(self, stage: str) -> bool:
        """Record why a stage drops the documents in question, and return whether it could tell."""

        def keep(dropped: Dropped) -> None:
            sql = dropped.sql_where(stage, f"{self._column} in (select name from {self._file('asked')})")
            columns = f"{literal(self._column)}, {self._column}, model, rules, reason"
            self._run(f"select {columns} from ({sql})", "insert into explained {}")

        try:
            with_dropped(self._digests.sides[1].engine, self._stages, keep)
        except EtlError as error:
            self._workspace.console.once(f"Cannot tell what {stage} drops: {error.cause}", "warn")
            return False
        return True

    def _run(self, sql: str, around: str) -> None:
        after = self._digests.sides[1]
        after.engine.fetch(after.engine.prepare(sql, after.versions), around)

    def _write(self, name: str, sql: str) -> int:
        return int(self._digests.fetch(f"copy ({sql}) to {literal(self._path(name))}")[0][0])

    def _file(self, name: str) -> str:
        return f"read_parquet({literal(glob.escape(self._path(name)))})"

    def _path(self, name: str) -> str:
        return str(self._digests.folder / f"{name}.parquet")
