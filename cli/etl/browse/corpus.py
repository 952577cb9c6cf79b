"""One build, opened for browsing."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import cached_property
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlglot import exp

from etl.browse import verdicts
from etl.browse.agreement import Agreement
from etl.browse.index import Index
from etl.browse.index_builder import IndexBuilder
from etl.browse.scans import Scans
from etl.browse.trials import Trials
from etl.compiler.names import literal
from etl.compiler.parser import to_sql
from etl.compiler.queries import Query
from etl.console import Console
from etl.drops.probes import Conditions
from etl.errors import EtlError
from etl.profile.summaries import NUMBER
from etl.project.folders import folders_of, shown_path
from etl.project.profiles import Options
from etl.project.settings import load_settings
from etl.published.build import Record, published
from etl.published.masks import masked
from etl.published.thresholds import failure_names
from etl.report.survey import Survey

# In the SQL of `look_up`, this stands for the document's doc_id.
THE_DOCUMENT = literal("\ue000the document")
_USUAL_MEMORY = "1GB"


class Corpus:
    def __init__(self, survey: Survey, index: Index, is_masked: bool) -> None:
        self.survey = survey
        self.build = survey.build
        self.index = index
        self.is_masked = is_masked
        self.scans = Scans(index)
        self.trials = Trials(survey, index)
        self.signals = [
            name for name, kind in index.types.items() if NUMBER.fullmatch(kind) and not name.startswith("_")
        ]
        stage = self.build.workspace.settings.vars.get("verdict_stage")
        file = verdicts.VerdictFile(self._seed_path())
        self.agreement = Agreement(index, file, stage if stage in survey.line else survey.end)
        self._queries: dict[str, Query] = {}

    def describe(self) -> Record:
        settings, seed = self.build.workspace.settings, self.agreement.file.path
        notes = self.survey.notes()
        if self.survey.stages.taken_down_sql(self.survey.end):
            notes.append("Documents that are taken down are neither shown nor counted.")
        return {
            "project": settings.name,
            "pin": settings.options.pin,
            "notes": notes,
            "is_masked": self.is_masked,
            "signals": self.signals,
            "rule_names": failure_names(chain(*self.trials.probes.values())),
            "thresholds": self.trials.describe(),
            "seed": str(shown_path(settings.root, seed)),
            "verdict_stage": self.agreement.stage,
            "tests_verdicts": "verdict_stage" in settings.default_vars,
        }

    def is_outdated(self) -> bool:
        workspace = self.build.workspace
        if workspace.settings.options.pin:
            return False
        return workspace.settings.target.open_store().manifest.published != workspace.store.manifest.published

    def hide(self, texts: Sequence[str]) -> list[str]:
        return masked(self.build.workspace.engines, texts) if self.is_masked else list(texts)

    def hide_in(self, rows: list[Record], *columns: str) -> list[Record]:
        return self.survey.mask(rows, *columns) if self.is_masked else rows

    @cached_property
    def measuring_sql(self) -> dict[str, list[tuple[Conditions, str]]]:
        """Return each stage's conditions, with the SQL for `look_up` that measures a document by them."""
        udfs = self.survey.stages.udfs.functions

        def sql(probe: Conditions) -> str:
            only = exp.condition(f"cast(doc_id as varchar) = {THE_DOCUMENT}", dialect="duckdb")
            measures = to_sql(probe.measuring(only, udfs))
            return f"from ({measures}) where cast(document as varchar) = {THE_DOCUMENT} limit 1"

        return {
            stage: [(one, sql(one)) for one in self.trials.conditions(stage)] for stage in self.survey.line
        }

    def look_up(self, sql: str, doc_id: str) -> list[Record]:
        """Query the store about one document. Planning is slow, so each query is planned only once."""
        engine = self.build.workspace.engine
        query = self._queries[sql] = self._queries.get(sql) or engine.prepare(sql, self.build.versions)
        try:
            with engine.whole(query.tables, query.udfs) as connection:
                result = connection.duckdb.execute(query.sql.replace(THE_DOCUMENT, literal(doc_id)))
                names = [column[0] for column in result.description]
                return [dict(zip(names, row, strict=True)) for row in result.fetchall()]
        except EtlError as error:
            if self.is_outdated():
                raise EtlError("a newer build has replaced this one", fix="reload the page") from error
            raise

    def _seed_path(self) -> Path:
        workspace = self.build.workspace
        root, node = workspace.settings.root, workspace.graph.nodes.get(workspace.settings.roles.verdicts)
        folders = folders_of(root, workspace.settings.written, "seeds") or [root / "seeds"]
        if node and node.kind == "seed" and any((root / node.path).is_relative_to(one) for one in folders):
            return root / node.path
        return folders[0] / f"{workspace.settings.roles.verdicts}.csv"


@contextmanager
def opened(options: Options, console: Console, is_masked: bool) -> Iterator[Corpus]:
    if not load_settings(options).target.memory_limit:
        options = replace(options, memory_limit=_USUAL_MEMORY)
    with published(options, console) as build, TemporaryDirectory() as folder:
        survey, target = Survey(build, None, with_examples=True), build.workspace.settings.target
        total = sum(build.versions[name].rows or 0 for name in survey.sources)
        console.log("info", f"Indexing {total:,} documents")
        IndexBuilder(survey).write(path := Path(folder) / "index.duckdb")
        with closing(Index(path, target.workers, target.memory_limit)) as index:
            yield Corpus(survey, index, is_masked)
