"""What the sections share: tables with a short row for each document, and masked examples."""

import json
from collections.abc import Collection, Sequence

from etl.compiler.names import literal, qualified
from etl.display import clipped
from etl.drops.dropped import among
from etl.published.build import Published, Record
from etl.published.masks import MASK_MARGIN, masked
from etl.published.route import Route

_HOST = "^[a-zA-Z][\\w+.-]*://(?:[^/?#]*@)?(?:www\\.)?([^/?#:]+)"


class Survey(Route):
    def __init__(self, build: Published, to: str | None, with_examples: bool) -> None:
        super().__init__(build, to)
        self.with_examples = with_examples
        # After a failed gate the later stages are an older build's, whose counts do not follow from these.
        behind = [name for name in self.line if self.stages.is_behind(name) and self.stages.parents(name)]
        current = [name for name in self.line if set(behind).isdisjoint(self.stages.leading_to(name))]
        self._behind = behind[:1]
        if behind:
            self.end = current[-1]
            self.line = self.stages.leading_to(self.end)
        self.sources = [name for name in self.line if not self.stages.parents(name)]
        self.with_text = [name for name in self.line if self.stages.has_documents(name)]
        self._tables = 0
        self._sizes: dict[str, str] = {}

    def notes(self) -> list[str]:
        cause = (
            f"was built before its parents last changed, so the stages end at {self.end}. Run `etl build`."
        )
        return [*(f"{name} {cause}" for name in self._behind), *super().notes()]

    def keep(self, sql: str) -> str:
        """Store a query's rows in a temporary table, which may spill to disk. Return SQL that names it."""
        engine, self._tables = self.build.workspace.engine, self._tables + 1
        engine.fetch(
            engine.prepare(sql, self.build.versions), f"create temp table kept_{self._tables} as {{}}"
        )
        return f"query_table('kept_{self._tables}')"

    def sizes(self, name: str) -> str:
        """Return a table of each text's size, hash and labels, so that a stage's texts are read once."""
        if name not in self._sizes:
            source, language, url = (self.column(name, one) for one in ("source", "language", "url"))
            self._sizes[name] = self.keep(
                f"""select doc_id, {source} as source, {language} as language,
                    coalesce(strlen(text), 0) as bytes, hash(text) as text_hash,
                    nullif(lower(regexp_extract({url}, {literal(_HOST)}, 1)), '') as host
                from {qualified(name)}"""
            )
        return self._sizes[name]

    def drops(self, stage: str) -> str:
        if not self.stages.may_lose(stage):
            return "(select '' as doc_id, [''] as rules where false)"
        return self.with_drops(
            stage, lambda sql: self.keep(f"select doc_id, usual_rules as rules from ({sql})")
        )

    def column(self, name: str, column: str) -> str:
        return f"cast({column if self.build.has(name, column) else 'null'} as varchar)"

    def first_with(self, column: str) -> str | None:
        return next((name for name in self.with_text if self.build.has(name, column)), None)

    def texts(self, names: Sequence[str], doc_ids: Collection[str], length: int) -> dict[str, Record]:
        """Return the labels and the unmasked start of each document, by doc_id."""
        found: dict[str, Record] = {}
        for name in names if doc_ids else []:
            labels = ", ".join(f"{self.column(name, one)} as {one}" for one in ("id", "source", "url"))
            sql = (
                f"select doc_id, {labels}, left(coalesce(text, ''), {length}) as text from {qualified(name)}"
            )
            found |= {
                row["doc_id"]: row for row in self.build.records(f"{sql} where {among('doc_id', doc_ids)}")
            }
        return found

    def examples(self, names: Sequence[str], doc_ids: Collection[str], size: int) -> dict[str, Record]:
        """Return masked examples by doc_id, with each text clipped to about `size` bytes of JSON."""
        rows = self.texts(names, doc_ids, size + MASK_MARGIN) if self.with_examples else {}
        for row in self.mask(list(rows.values()), "id", "source", "url", "text"):
            row |= {name: _within_bytes(row[name] or "", 100) for name in ("id", "source", "url")}
            row["text"] = _within_bytes(row["text"], size)
        return rows

    def mask(self, rows: list[Record], *columns: str) -> list[Record]:
        places = [(row, column) for row in rows for column in columns if row[column] is not None]
        texts = masked(self.build.workspace.engines, [str(row[column]) for row, column in places])
        for (row, column), text in zip(places, texts, strict=True):
            row[column] = text
        return rows


def _within_bytes(text: str, size: int) -> str:
    kept = text[:size]
    while kept and (needed := len(json.dumps(kept))) > size * 1.5:
        kept = kept[: len(kept) * size // needed]
    return clipped(text, len(kept))
