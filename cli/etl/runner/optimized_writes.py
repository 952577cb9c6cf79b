"""Write a query's rows the optimizer's way, or as it is written if that way fails."""

import threading
from collections.abc import Collection, Sequence
from dataclasses import replace

from etl._hashes import digest
from etl.compiler.queries import Query
from etl.engines.engine import Output, WritePlan, Written
from etl.engines.workers import Progress
from etl.engines.write_plan import plan_writing, with_query
from etl.errors import CrashError, EtlError
from etl.optimizer.cache import calls_udfs_on_a_selection
from etl.optimizer.passes import optimize
from etl.optimizer.plan import Plan, Setting
from etl.optimizer.samples import Sampler
from etl.project.nodes import Node
from etl.store.files import children
from etl.store.integrity import DamageError
from etl.store.ownership import remove_ours
from etl.store.records import KEPT, ORIGINS, Part, Version, rows_in
from etl.workspace.state import Inputs
from etl.workspace.workspace import Workspace

_REARRANGING = ("cache", "fuse", "reorder")
# Models that are built at the same time may need the same ephemeral model.
_keeping = threading.RLock()


def memory_salt(files: Sequence[object], inputs: Inputs) -> str:
    """Hash what a UDF's remembered results depend on, besides its arguments and its code."""
    return digest(files, [version.salt for version in inputs.values() if version.sql and version.salt])


class Optimizer:
    def __init__(
        self, workspace: Workspace, node: Node, salt: str, progress: Progress, pretends: bool = False
    ) -> None:
        """With `pretends`, the optimizer only plans, and stores no rows of an ephemeral model."""
        self._pretends = pretends
        self._workspace = workspace
        self._node = node
        self._salt = salt
        self._progress = progress
        self._engine = workspace.engines.for_node(node)
        self._sampler = Sampler(workspace.engine, workspace.engines.costs)

    def setting(self, model: str) -> Setting:
        workspace, target = self._workspace, self._workspace.settings.target
        is_on_spark = workspace.engine_name(self._node) == "spark"
        master = target.master or target.conf.get("spark.master", "local")
        is_local = not is_on_spark or (target.emr is None and master.startswith("local"))
        return Setting(
            model,
            workspace.graph,
            workspace.engine,
            workspace.engines.costs,
            self._sampler,
            is_on_spark,
            is_local,
            self._salt,
            self._keep,
        )

    def forget(self, udfs: Collection[str], everything: bool) -> None:
        """Delete the results remembered from these UDFs' earlier code, or all their results."""
        for name in udfs:
            if (definition := self._workspace.project.udfs.functions[name]).remember:
                for path in children(self._workspace.store.memory_folder(name)):
                    if everything or not path.name.startswith(definition.fingerprint):
                        remove_ours(self._workspace.store.root, "store", f".remembered/{name}/{path.name}")

    def write(self, query: Query, output: Output) -> Written:
        return self._write(plan_writing(query, output, self._engine.udfs), output)

    def _write(self, written: WritePlan, output: Output) -> Written:
        skipped, log = self._workspace.settings.options.skipped_passes, self._workspace.console.log
        plan, planned = self.fastest(written, output.relation, skipped)
        for note in plan.notes:
            log("debug", f"{output.relation}: {note.pass_name}: {note.text}")
        try:
            return self._engine.write(planned, output)
        except EtlError as error:
            if isinstance(error, CrashError | DamageError) or not plan.is_rearranged:
                raise
            # A filter may have guarded a call that now runs before it. The finished parts are reused.
            plain = self.fastest(written, output.relation, [*skipped, *_REARRANGING])[1]
            result = self._engine.write(plain, output)
            cause = error.cause.partition("\n")[0]
            said = f"{output.relation} ran as written, since it failed in another order ({cause})"
            log("info", f"{said}; `pin` in its config spares that attempt.")
            return result

    def fastest(self, written: WritePlan, model: str, skipped: Collection[str]) -> tuple[Plan, WritePlan]:
        """Optimize a query with as many passes as leave its columns and its parts the same."""
        setting, describe = self.setting(model), self._workspace.engine.describe
        if "offload" in skipped:
            written = written._replace(may_offload=False)
        if "remember" not in skipped and calls_udfs_on_a_selection(written.query):
            written = written._replace(remembers_calls=True)
        for left_out in ((), ("cache",), _REARRANGING):
            plan = optimize(written.query, setting, [*skipped, *left_out])
            if not plan.is_changed:
                return plan, written
            faster = plan.finished()
            try:
                is_same = describe(faster) == describe(written.query)
            except EtlError:
                is_same = False
            if is_same and (planned := with_query(written, faster, plan.is_rearranged)):
                return plan, planned
            self._workspace.console.log("debug", f"{model}: a rewrite does not fit, and is dropped")
        return Plan(written.query, setting), written

    def _keep(self, ephemeral: Version) -> Version | None:
        engine, store, name = self._engine, self._workspace.store, ephemeral.relation
        with _keeping:
            if kept := store.find(name, ephemeral.kept_id):
                self._workspace.engines.verify(self._node, [kept])
                return kept
            query = engine.prepare(ephemeral.sql_on(engine.name), store.parents_of(ephemeral))
            output = Output(name, ephemeral.columns, self._progress, ephemeral.salt)
            written = plan_writing(query, output, engine.udfs)
            kept = replace(ephemeral, id=ephemeral.kept_id, materialized=KEPT, sql=None, parents={})
            if self._pretends:
                sources = [task.part.key for task in written.tasks or []]
                return replace(kept, parts=[Part(key, 0, 0) for key in sources], facts={ORIGINS: sources})
            self._workspace.console.log("info", f"Keeping the rows of {name}, which is read more than once")
            try:
                parts, _, tasks = self._write(written, output)
            except CrashError:
                raise
            except EtlError:
                return None  # its readers may not need the row that fails
            origins = {task.key: task.part.key for task in written.tasks or []}
            facts = {ORIGINS: [origins[task.key] for task in tasks] or [part.key for part in parts]}
            return store.save(replace(kept, rows=rows_in(parts), parts=parts, facts=facts))
