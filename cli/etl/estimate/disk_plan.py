"""Predict what a build will write and delete, step by step."""

from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from etl.compiler.stream_plans import scrambles_order, split_into_streams, take_order
from etl.display import counted
from etl.errors import EtlError
from etl.estimate.input_sizes import Amount, probe
from etl.estimate.model_sizes import Measures, amount_of, exported_bytes, guess, guess_export
from etl.ingest.pinned_sources import pinned_source, reads_pin
from etl.ingest.source_files import SourceFiles
from etl.project.config import as_list
from etl.project.nodes import Node
from etl.runner.builder import Job
from etl.runner.plans import plan
from etl.runner.shapes import Shapes
from etl.store.compression import Compression, compression_in
from etl.store.files import sizes_below
from etl.store.records import Version, rows_in
from etl.workspace.workspace import Workspace

_LZ4_GROWS, _HIGHER_LEVEL_SHRINKS = 1.5, 0.9
# A fitted model's rows do not grow with the corpus, nor do those that are made from it.
_BOUNDED = ("fitted", "seed")


class Step(NamedTuple):
    use: str  # store, exports, spill or warehouse
    bytes: float  # negative if they are freed


@dataclass
class _Foreseen:
    amount: Amount
    # The whole size of each source whose rows flow into the relation.
    sources: dict[str, Amount]
    # The share that is not stored yet. None if it is not built at all.
    fresh: float | None = None


class Sizer:
    def __init__(self, workspace: Workspace, job: Job) -> None:
        self._workspace = workspace
        self._store = store = workspace.store
        self._target = workspace.settings.target
        self._job = job
        self._shapes = Shapes(workspace)
        settings = workspace.settings
        sample = settings.target_for(replace(settings.options, sample=1, empty=False))
        self._measures = [Measures(store, self._target.export), Measures(sample.open_store(), sample.export)]
        self._current: dict[str, Version] = {}
        self._foreseen: dict[str, _Foreseen] = {}
        self._steps: list[Step] = []
        self._guessed = self._measured = 0.0
        self._unsized = 0

    @property
    def basis(self) -> str:
        said = "That is by what earlier builds measured."
        if self._guessed > self._measured / 10:
            said = "That assumes that no document is dropped; a build with --sample 5000 would measure it."
        left_out = f" It leaves out {counted(self._unsized, 'file')} of unknown size."
        return said + left_out if self._unsized else said

    def steps(self) -> list[Step]:
        nodes = [self._workspace.graph.nodes[key] for key in self._job.relations]
        for node in nodes:
            if self._foreseen.keys() >= set(node.parents):
                with suppress(EtlError, OSError):  # the build will report it, and skip the descendants
                    self._visit(node)
        nodes = [node for node in nodes if self._workspace.engine_name(node) != "spark"]
        tables = [
            self._foreseen.get(node.key) for node in nodes if node.materialized in ("table", "incremental")
        ]
        if self._steps:  # a new warehouse is written beside the old one
            self._steps.append(Step("warehouse", sum(one.amount.stored for one in tables if one)))
        return self._steps

    def _visit(self, node: Node) -> None:
        workspace, is_forced = self._workspace, self._job.full_refresh and node.key in self._job.selected
        files = existing = None
        if node.kind == "source" and not reads_pin(node):
            files = SourceFiles(workspace, node, is_forced)
            existing = files.existing()
        elif node.config.get("frozen") and self._store.published(node.name):
            existing = self._store.published(node.name)
        elif self._current.keys() >= set(node.parents):
            planned = plan(workspace, node, workspace.inputs_of(node, self._current), is_forced)
            existing = planned.existing
        if existing:
            self._current |= workspace.with_rejected_rows(node, existing)
        if node.kind == "source":
            one = self._source(node, files, existing)
        else:
            one = self._model(node, existing, is_forced)
        self._foreseen[node.key] = one
        if node.config.get("export"):
            self._export(node, one, existing)

    def _source(self, node: Node, files: SourceFiles | None, existing: Version | None) -> _Foreseen:
        if files and files.is_plain_table:  # it is looked up, so its readers do not grow with it
            size = sum(file.size for file in files.files)
            if not existing:
                self._steps += [Step("spill", size), Step("store", size), Step("spill", -size)]
            amount = amount_of(self._store, existing) if existing else Amount(size, size)
            return _Foreseen(amount, {}, None if existing else 1)
        if existing or not files:
            version = existing or pinned_source(self._workspace, node)[0]
            amount = amount_of(self._store, version)
            return _Foreseen(amount, {node.key: amount}, None if existing else 1)
        unread, parts = files.pending()
        self._unsized += sum(file.state.size is None for file in unread)
        new = probe(files.layout, files.extractor, unread, self._store.scratch)
        old = amount_of(self._store, Version(node.name, "", "", "source", [], rows_in(parts), parts))
        compression = compression_in(node.config.get("compression")) or self._target.compression
        self._steps.append(Step("store", _packed(new, compression)))
        amount = old.plus(new)
        # What an interrupted build has read is still new to the models.
        published = self._store.published(node.name)
        known = rows_in(set(parts).intersection(published.parts if published else []))
        return _Foreseen(amount, {node.key: amount}, 1 - known / max(amount.rows, 1))

    def _model(self, node: Node, existing: Version | None, is_forced: bool) -> _Foreseen:
        parents = [self._foreseen[key] for key in node.parents]
        sources = {name: amount for parent in parents for name, amount in parent.sources.items()}
        sources = {} if node.materialized in _BOUNDED else sources
        if existing or not sources:
            version = existing or self._store.published(node.name)
            one = _Foreseen(amount_of(self._store, version) if version else Amount(), sources)
            one.fresh = None if existing else 1
            self._steps += [] if existing else [Step("store", one.amount.stored)]
            return one
        measured = next(filter(None, (one.foresee(node.name, sources) for one in self._measures)), None)
        flowing = (key for key in node.parents if self._foreseen[key].sources)
        largest = max(flowing, key=lambda key: self._foreseen[key].amount.unpacked)
        amount, streamed, is_sorted = self._shape(node, largest)
        if node.materialized == "incremental":  # a merge writes all rows again
            streamed = set() if node.config.get("unique_key") else set(node.parents)
        fresh = self._fresh_share(node, streamed) if streamed and not is_forced else 1
        amount = measured or amount
        if node.materialized not in ("view", "ephemeral"):
            size = _packed(amount, self._target.compression) * fresh
            self._measured += size * bool(measured)
            self._guessed += size * (not measured)
            stored = Step("store", max(0, size - self._unfinished_bytes(node.name)))
            if self._workspace.engine_name(node) == "spark":  # it stages a whole result in the store
                staged = 0 if streamed else _packed(amount, Compression("lz4"))
                self._steps += [Step("store", staged), stored, Step("store", -staged)]
            else:  # a sort's files are deleted as their rows are stored
                spilled = amount.unpacked * fresh * is_sorted
                self._steps += [Step("spill", spilled), Step("spill", -spilled), stored]
        return _Foreseen(amount, sources, fresh)

    def _shape(self, node: Node, largest: str) -> tuple[Amount, set[str], bool]:
        """Guess a model's size from its SQL, and find the parents that it streams and whether it sorts."""
        parent = self._foreseen[largest].amount
        try:
            compiled, inputs, columns = self._shapes.queries(node)[0]
        except EtlError:  # it asks for its parents' rows
            known = self._store.published(node.name)
            self._shapes.assume(node, known.columns if known else self._shapes.columns(largest))
            return parent, set(), False
        query, keys = take_order(self._workspace.engine.prepare(compiled.tree, inputs), columns)
        streams = None if keys else split_into_streams(query)
        is_sorted = bool(keys) or (streams is None and scrambles_order(query))
        return guess(query, columns, parent), {one.driver.relation for one in streams or []}, is_sorted

    def _fresh_share(self, node: Node, streamed: set[str]) -> float:
        """Estimate the share to rebuild. A part is reused unless its rows, the model or a lookup changed."""
        published, manifest = self._store.published(node.name), self._store.manifest
        if not published or manifest.checksums.get(node.unique_id) != node.checksum:
            return 1
        shares = [0.0]
        for key in node.parents:
            share = self._foreseen[key].fresh
            if share is None and published.parents.get(key) != self._current[key].id:
                share = self._share_since(published.parents.get(key), self._current[key])
            if share is not None:
                shares.append(share if key in streamed else 1)
        return max(shares)

    def _share_since(self, read: str | None, now: Version) -> float:
        """Return the share of a parent that is new since the version `read`, which the model last read."""
        before = self._store.reachable([(now.relation, read)] if read else [])
        known = {part for version in before for part in version.parts}
        parts = [
            part for version in self._store.reachable([(now.relation, now.id)]) for part in version.parts
        ]
        new_bytes = sum(part.bytes for part in parts if part not in known)
        return new_bytes / (sum(part.bytes for part in parts) or 1)

    def _unfinished_bytes(self, relation: str) -> int:
        """Sum the parts that a stopped build left, which this build will reuse."""
        if not isinstance(folder := self._store.parts_folder(relation), Path):
            return 0
        builds = [*self._store.builds().values(), self._store.replaced(), self._store.manifest.unpublished]
        versions = self._store.reachable((relation, one[relation]) for one in builds if relation in one)
        kept = {f"{part.key}.parquet" for version in versions for part in version.parts}
        return sum(size for name, size in sizes_below(folder).items() if name not in kept)

    def _export(self, node: Node, one: _Foreseen, existing: Version | None) -> None:
        """Add an export's steps: the new one is written, and then the old one is removed."""
        old, formats = exported_bytes(self._target.export, node.name), as_list(node.config["export"])
        ratios = (measures.export_ratio(node.name, formats) for measures in self._measures)
        ratio = next(filter(None, ratios), None)
        has_formats = self._measures[0].export_ratio(node.name, formats)
        if existing and existing == self._store.published(node.name) and has_formats:
            return
        size = one.amount.unpacked * ratio if ratio else guess_export(formats, one.amount)
        if node.materialized == "view" and formats != ["jsonl"]:  # its rows are stored first
            self._steps.append(Step("store", _packed(one.amount, self._target.compression)))
        self._steps += [Step("exports", size), Step("exports", -old)]


def _packed(amount: Amount, compression: Compression) -> float:
    if compression.codec == "zstd":
        return amount.stored * (_HIGHER_LEVEL_SHRINKS if (compression.level or 1) > 1 else 1)
    return min(amount.stored * _LZ4_GROWS, amount.unpacked) if compression.codec == "lz4" else amount.unpacked
