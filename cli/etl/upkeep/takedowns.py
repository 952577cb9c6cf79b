"""Ask the project which documents of a stored build are taken down today.

The seed `takedowns` and the model `taken_down` say that, and the models between them run on each
build's own data. A doc_id only says where a record stood, so one build's answer does not hold for another.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from etl.console import Console
from etl.errors import EtlError, ProjectError
from etl.project.nodes import Node
from etl.runner.gatekeeper import Gatekeeper
from etl.runner.plans import plan
from etl.runner.results import Report
from etl.runner.takedown_binding import takedown_relations
from etl.store.part_erasure import read_part
from etl.store.records import Part, Version
from etl.upkeep.maintenance import Build
from etl.workspace.state import ProjectState
from etl.workspace.workspace import Workspace


@dataclass
class TakenDown:
    # By the label of each build.
    doc_ids: dict[str, set[str]]
    # The incremental models that remember take-downs, with the rows that all these builds added.
    memory: Build
    # The seed, and the models between it and `taken_down`, as they ran on the last build.
    models: Build


def find_taken_down(workspace: Workspace, builds: Mapping[str, Build]) -> TakenDown:
    """Run the take-down models on each build, and their checks on the last. Nothing is published."""
    if not takedown_relations(workspace):
        return TakenDown({label: set() for label in builds}, {}, {})
    asker, model = _Asker(workspace), workspace.settings.roles.taken_down
    if len(builds) > 1:  # a text in one build may have its copies in another
        for build in reversed(list(builds.values())):  # a new doc_id means the text that is published
            asker.run(build, asker.remembering)
    answers = {label: asker.run(build, [model]) for label, build in builds.items()}
    last = list(answers.values())[-1]
    asker.check(last)
    doc_ids = {label: _doc_ids(workspace, answer[model]) for label, answer in answers.items()}
    _share(workspace, builds, doc_ids)
    return TakenDown(doc_ids, asker.memory, {name: last[name] for name in asker.own})


class _Asker:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        graph = workspace.graph
        self.own = takedown_relations(workspace)
        self.remembering = [
            key for key in graph.order if key in self.own and graph.nodes[key].materialized == "incremental"
        ]
        self.memory = {key: one for key in self.remembering if (one := workspace.store.published(key))}
        self._checked: set[str] = set()
        self.check(self.run({}, [workspace.settings.roles.takedown_list]))

    def run(self, build: Build, wanted: Collection[str]) -> Build:
        """Build the wanted relations over a build's versions, along with any parents that it lacks."""
        versions = {name: version for name, version in build.items() if name not in self.own}

        def need(node: Node) -> None:
            if node.key not in versions:
                for parent in node.parents:
                    need(self._workspace.graph.nodes[parent])
                versions.update(self._workspace.with_rejected_rows(node, self._version(node, versions)))

        for key in wanted:
            need(self._workspace.graph.nodes[key])
        return versions

    def check(self, versions: Build) -> None:
        """Say what the checks on these models warn of, such as an entry that matches nothing."""
        workspace = self._workspace
        report = Report(Console(quiet=True), [])
        gates = Gatekeeper(workspace, report, set(), False)
        built = self.own & versions.keys()
        for key in built - self._checked:
            checks = [one for one in workspace.graph.checks_on(key) if one.key not in self._checked]
            checks = [one for one in checks if one.kind == "test" and built >= set(one.parents)]
            gates.data_checks(checks, versions)
            self._checked.update(one.key for one in checks)
        for result in report.results:
            if result.status == "warn":
                workspace.console.log("warn", f"{result.node.name}: {result.message}")
            elif result.status != "pass":
                path = workspace.graph.nodes[workspace.settings.roles.takedown_list].path
                raise ProjectError(
                    f"{result.node.name} failed: {result.message}", file=path, fix="correct the list"
                )

    def _version(self, node: Node, versions: Build) -> Version:
        workspace, published = self._workspace, self._workspace.store.manifest.published
        if node.kind == "source" and (stored := workspace.store.published(node.name)):
            return stored  # its files, or its pin, may be gone
        before, known = dict(published), self.memory.get(node.key)
        try:
            published |= {name: version.id for name, version in self.memory.items()}
            planned = plan(workspace, node, workspace.inputs_of(node, versions))
            with workspace.console.progress(node.name) as progress:
                version = planned.existing or planned.build(progress)
        except EtlError as error:
            raise error.placed(node.path, node.line) from None
        finally:
            published.clear()
            published |= before
        if node.key in self.remembering:
            # With nothing new it stays, so that its readers are not built again.
            version = self.memory[node.key] = known if known and known.rows == version.rows else version
        return version


def _doc_ids(workspace: Workspace, answer: Version) -> set[str]:
    if "doc_id" not in answer.column_names:
        node = workspace.graph.nodes[workspace.settings.roles.taken_down]
        raise ProjectError(f"{node.name} has no column `doc_id`", file=node.path, fix="add it")
    rows = workspace.engine.fetch(workspace.engine.whole_of(answer), "select doc_id from ({})")[1]
    return {doc_id for (doc_id,) in rows if doc_id is not None}


def _share(state: ProjectState, builds: Mapping[str, Build], doc_ids: dict[str, set[str]]) -> None:
    """Share taken-down ids among builds with the same source part, where an id means the same document."""
    holders: dict[tuple[str, Part], list[str]] = {}
    for label, build in builds.items():
        for source in (one for one in build.values() if one.is_source_of_documents):
            for part in source.parts:
                holders.setdefault((source.relation, part), []).append(label)
    sets = {label: as_array(own) for label, own in doc_ids.items()}
    for (relation, part), labels in holders.items():
        if len(labels) > 1 and len(listed := pa.concat_arrays([sets[label] for label in labels])):
            ids = read_part(state.store, relation, part, ["doc_id"])["doc_id"]
            found = ids.filter(pc.is_in(ids, listed)).to_pylist()
            for label in labels:
                doc_ids[label].update(found)


def as_array(doc_ids: Collection[str]) -> pa.Array:
    return pa.array(list(doc_ids), pa.string())
