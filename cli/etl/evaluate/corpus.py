"""Read a query's text as passages, in an order that a seed decides."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from etl.compiler.names import qualified
from etl.compiler.queries import Query
from etl.errors import ProjectError
from etl.export.shards import TRAIN
from etl.store.records import Column, Version
from etl.workspace.engines import Engines
from etl.workspace.workspace import Workspace

# Longer documents are cut, or a few books would fill a budget.
_PASSAGE_CHARACTERS = 20_000
# Drawing somewhat more than is wanted usually spares a second scan.
_MARGIN = 1.3


class Corpus:
    def __init__(self, name: str, workspace: Workspace, query: Query) -> None:
        self.name = name
        self._engine = workspace.engine
        self._query = query
        columns = self._engine.describe(query)
        if not has_text(columns):
            fix = f"select one as `text`. It has: {', '.join(column.name for column in columns)}"
            raise ProjectError(f"{name} has no column `text` that holds text", fix=fix)
        # A document keeps its identity through the stages, so a seed draws the same documents from each.
        # Copies of a document have different identities, so each is drawn independently.
        names = {column.name.lower() for column in columns}
        self._identity = "md5(text), row_number() over (partition by md5(text))"
        if "doc_id" in names:
            self._identity = "doc_id, epoch" if "epoch" in names else "doc_id, 0"

    @cached_property
    def bytes(self) -> int:
        return self._engine.fetch(self._query, "select coalesce(sum(strlen(text)), 0) from ({})")[1][0][0]

    def passages(self, seed: int, wanted_bytes: int) -> Iterator[list[str]]:
        """Yield all passages, in ever larger batches. The first is likely to hold the wanted bytes."""
        low, width = 0.0, _MARGIN * wanted_bytes / max(self.bytes, 1)
        while low <= 1:
            sql = f"""
                with documents as (select text, concat_ws(' ', {self._identity}) as identity from ({{}})),
                cut as (
                    select *, unnest(range(0, length(text), {_PASSAGE_CHARACTERS})) as start from documents
                ),
                drawn as (
                    select *, md5_number_lower(concat_ws(' ', {seed}, identity, start)) / pow(2, 64) as draw
                    from cut
                )
                select substr(text, start + 1, {_PASSAGE_CHARACTERS}) as passage
                from drawn
                where draw >= {low:e} and draw < {low + width:e}
                order by draw, passage"""
            yield [passage for (passage,) in self._engine.fetch(self._query, sql)[1]]
            low, width = low + width, 2 * width


def has_text(columns: Sequence[Column]) -> bool:
    return ("text", "VARCHAR") in ((column.name.lower(), column.type) for column in columns)


def training_rows(engines: Engines, version: Version) -> Query:
    """Select a model's rows without the splits that the model itself holds out."""
    is_split = Column("split", "VARCHAR") in version.columns
    where = f" where coalesce(split, '{TRAIN}') = '{TRAIN}'" if is_split else ""
    sql = f"select * from {qualified(version.relation)}{where}"
    return engines.duckdb.prepare(sql, {version.relation: version})
