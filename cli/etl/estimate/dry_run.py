"""Say what a command would build, and why. Nothing is written."""

from contextlib import suppress

from etl.display import counted
from etl.errors import EtlError
from etl.estimate.space_check import show_estimate
from etl.project.nodes import Node
from etl.runner.builder import Job
from etl.runner.plans import plan
from etl.runner.staleness import refuse_forgotten_vars
from etl.store.records import Version
from etl.workspace.definitions import changed_pieces
from etl.workspace.workspace import Workspace


def dry_run(workspace: Workspace, job: Job) -> None:
    log, manifest = workspace.console.log, workspace.store.manifest
    refuse_forgotten_vars(workspace, [key for key in job.relations if key not in job.selected])
    stale: set[str] = set()
    for node in map(workspace.graph.nodes.__getitem__, job.relations):
        is_forced = job.full_refresh and node.key in job.selected
        stale_parents = [one for one in node.parents if one in stale]
        if reasons := _reasons(workspace, node, stale_parents, is_forced):
            stale.add(node.key)
            needed = "" if node.key in job.selected else " (a parent of the selection)"
            said = f"Would build {node.name}{needed}: {'; '.join(reasons)}"
            log("info", said, "WouldBuild", unique_id=node.unique_id, reasons=reasons)
            if node.kind == "model":
                _show_spending(workspace, node, stale_parents)
    for check in job.checks:
        is_unchanged = manifest.checksums.get(check.unique_id) == check.checksum
        has_passed = is_unchanged and check.unique_id in manifest.passed
        if not has_passed and stale.isdisjoint(check.parents):
            said = f"Would run {check.name}: it is new or changed, or has not passed"
            log("info", said, "WouldCheck", unique_id=check.unique_id)
    if stale and not workspace.settings.options.empty:
        show_estimate(workspace, job)
    reused = len(job.relations) - len(stale)
    log("info", f"{counted(len(stale), 'relation')} would be built, and {reused} reused.")


def _show_spending(workspace: Workspace, node: Node, stale_parents: list[str]) -> None:
    from etl.estimate.paid_calls import paid_udfs, spending_of

    if not (paid := " and ".join(paid_udfs(workspace, node))):
        return
    if stale_parents:
        command = f"etl build --select {' '.join(stale_parents)}"
        workspace.console.log("info", f"  It calls {paid}. To count the calls, first run `{command}`.")
        return
    totals = spending_of(workspace, node)
    amounts = ", ".join(f"{amount:,} {unit}" for unit, amount in totals.items() if amount) or "nothing"
    workspace.console.log(
        "info", f"  {paid} would spend {amounts}.", "WouldSpend", unique_id=node.unique_id, amounts=totals
    )


def _reasons(workspace: Workspace, node: Node, stale_parents: list[str], is_forced: bool) -> list[str]:
    if not (published := workspace.store.published(node.name)):
        was_built = node.name in workspace.store.manifest.published
        return ["its stored files are missing or damaged" if was_built else "it is not built yet"]
    if node.config.get("frozen") and published.materialized == node.materialized == "fitted":
        return []
    inputs = workspace.published_inputs(node)
    if stale_parents:
        compiled = None
        with suppress(EtlError):  # it may ask for what its parents do not have yet
            compiled = workspace.binder.compile(node, inputs) if node.kind == "model" else None
        own = [f"{piece} changed" for piece in changed_pieces(workspace, node, published, compiled)]
        return [*own, f"it reads {', '.join(stale_parents)}"]
    planned = plan(workspace, node, inputs, is_forced)
    if planned.existing == published:
        return []
    if is_forced and node.kind != "seed":
        return ["--full-refresh"]
    if node.kind != "model":
        return [f"its {'files' if node.kind == 'source' else 'file'} or settings changed"]
    pieces = [*changed_pieces(workspace, node, published, planned.compiled), *_newer(published, inputs)]
    reasons = [f"{piece} changed" for piece in pieces or ["its SQL, a var or a UDF"]]
    return reasons + ["that version is still stored, and only its gate would run"] * bool(planned.existing)


def _newer(published: Version, inputs: dict[str, Version]) -> list[str]:
    return [
        f"its parent {name}" for name, one in inputs.items() if published.parents.get(name, one.id) != one.id
    ]
