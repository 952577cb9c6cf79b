"""Turn a request for build, run, test or seed into a job, and run that job in this process."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from etl._interrupts import remembering_interrupts
from etl.display import counted
from etl.errors import EtlError
from etl.export.exporter import withdraw_unused_exports
from etl.project.nodes import Node
from etl.project.selectors import Selection
from etl.runner.artifacts import refresh_warehouse
from etl.runner.builder import Builder, Job
from etl.runner.environment import note_making
from etl.runner.manifest import write_manifest
from etl.runner.preflight import UnboundError, preflight
from etl.runner.results import Report, main_stages
from etl.runner.staleness import refuse_forgotten_vars
from etl.runner.takedown_binding import bind_takedowns
from etl.store.files import remove_temporaries
from etl.store.integrity import DamageError
from etl.store.records import Version
from etl.workspace.dbt_names import link_database
from etl.workspace.funnel import show_funnel
from etl.workspace.sample_notes import sample_note_of
from etl.workspace.state import ProjectState, relations_of
from etl.workspace.stored_failures import discard_orphans
from etl.workspace.workspace import Workspace

_KINDS = {"build": ("source", "seed", "model"), "run": ("model",), "seed": ("seed",), "test": ()}


@dataclass(frozen=True)
class Request:
    which: str
    select: Sequence[str] = ()
    exclude: Sequence[str] = ()
    state: Path | None = None
    indirect_selection: str = "eager"
    full_refresh: bool = False
    fail_fast: bool = False
    warn_error: bool = False
    dry_run: bool = False
    no_space_check: bool = False


def perform(
    workspace: Workspace, request: Request, job: Job, check_space: Callable[[Workspace, Job], None]
) -> bool:
    """Run a job in this process, report it, and return whether it succeeded."""
    console, graph, options = workspace.console, workspace.graph, workspace.settings.options
    _introduce(workspace)
    with workspace.writing():
        refuse_forgotten_vars(workspace, [key for key in job.relations if key not in job.selected])
        if not request.no_space_check:
            check_space(workspace, job)
        faults = _faults_ahead(workspace, job)
        report = Report(console, main_stages(graph, job.relations, job.selected), may_skip=options.empty)
        for warning in workspace.project.warnings:
            report.warn(warning)
        versions: dict[str, Version] = {}
        try:
            if faults:
                report.give_up([graph.nodes[key] for key in job.relations], faults)
            else:
                is_whole = request.which == "build" and len(job.selected) == len(graph.order)
                versions = run_job(workspace, job, report, is_whole).versions
                link_database(workspace.settings.target, report.warn)
        finally:
            arguments = asdict(request) | {
                "vars": workspace.settings.given_vars if request.which != "test" else options.vars,
                "sample": options.sample,
                "empty": options.empty,
                "store_failures": options.store_failures,
                "target": workspace.settings.target.name,
            }
            report.write(workspace.path, arguments, workspace.settings.is_dbt)
    if not job.relations and not job.checks:
        console.log("warn", "Nothing to do: the selection holds nothing that this command runs.")
    if options.empty and not faults:
        console.log("info", "")
        console.log("info", f"Built without rows, expectations or exports, in {workspace.path}", "Empty")
    elif request.which in ("build", "run"):
        show_funnel(workspace, versions)
    if note := sample_note_of(workspace):
        console.log("info", "")
        console.log("info", note, "Sample")
    report.summarize()
    return report.succeeded


def _faults_ahead(workspace: Workspace, job: Job) -> dict[Node, EtlError]:
    try:
        preflight(workspace, job.relations)
    except UnboundError as error:
        workspace.engines.close()
        return error.faults
    return {}


def run_job(workspace: Workspace, job: Job, report: Report, is_whole: bool = False) -> Builder:
    """Build a job's relations, refresh the warehouse and clean up. The caller must hold the lock."""
    store = workspace.store
    store.sweep()
    store.note_replaced()  # in case the last build was stopped before it did
    for folder in (workspace.path, workspace.settings.target.export):
        if isinstance(folder, Path):
            remove_temporaries(folder, "")
    builder = Builder(workspace, job, report)
    try:
        bind_takedowns(workspace, job)
        with remembering_interrupts():
            builder.run()
        if is_whole and report.succeeded:
            _forget_removed_nodes(workspace)
        try:
            _finish(workspace)
        except DamageError as damage:
            builder.mend(damage)
    except KeyboardInterrupt:
        builder.skip_the_rest()
        raise
    finally:
        _finish(workspace)
        write_manifest(workspace)
        store.spill.release()
    store.note_replaced()
    note_making(workspace)
    # A relation that did not finish keeps its parts for the next attempt.
    relations = {name for key in workspace.graph.order for name in relations_of(workspace.graph.nodes[key])}
    store.collect_garbage(spare=relations - builder.versions.keys())
    return builder


def _finish(workspace: Workspace) -> None:
    workspace.engines.close()
    if (workspace.store.root / ".reads").is_dir():
        workspace.store.manifest.reads = workspace.project.reads.settled()
    workspace.store.save_manifest()
    discard_orphans(workspace)
    refresh_warehouse(workspace)


def job_for(state: ProjectState, request: Request, selection: Selection) -> Job:
    graph = state.graph
    selected = {key for key in selection.keys if graph.nodes[key].kind in _KINDS[request.which]}
    is_test = request.which == "test"
    asked = selection.keys if is_test else selection.named_checks if request.which == "build" else set()
    read_by_checks = {parent for check in graph.checks if check.key in asked for parent in check.parents}
    relations = graph.with_inputs(selected | read_by_checks)

    def applies(check: Node) -> bool:
        if not set(relations).issuperset(check.parents) or not (check.parents or check.key in asked):
            return False
        if check.is_expectation and state.settings.options.empty:  # there are no rows to measure
            return False
        # Expectations gate whatever is built, by any command.
        return check.is_expectation or (
            request.which in ("build", "test") and check.key not in selection.excluded_checks
        )

    checks = [check for check in graph.checks if applies(check)]
    for check in graph.checks:
        others = ", ".join(parent for parent in check.parents if parent not in relations)
        if request.which == "build" and check.key in selection.keys and others:
            state.console.log("info", f"Not running {check.name}, which also reads {others}")
    retest = {check.key for check in checks if check.key in selection.keys} if is_test else None
    return Job(
        relations, selected, checks, request.full_refresh, request.fail_fast, retest, request.warn_error
    )


def _introduce(state: ProjectState) -> None:
    log, target = state.console.log, state.settings.target
    kinds = Counter(
        "expectation" if node.is_expectation else node.kind for node in state.graph.nodes.values()
    )
    nouns = {"test": "data test", "unit_test": "unit test"}
    found = ", ".join(counted(count, nouns.get(kind, kind)) for kind, count in kinds.items())
    log("info", f"Found {found or 'nothing'}")
    log("info", f"Concurrency: {counted(target.workers, 'thread')} (target='{target.name}')")
    log("info", "")


def _forget_removed_nodes(state: ProjectState) -> None:
    manifest, nodes = state.store.manifest, state.graph.nodes.values()
    known = {node.unique_id for node in nodes}
    known |= {name for node in nodes if node.is_relation for name in relations_of(node)}
    withdraw_unused_exports(state)
    for name in manifest.published.keys() - known:
        manifest.previous = manifest.previous | {name: manifest.published[name]}
    by_node = (manifest.published, manifest.unpublished, manifest.vars, manifest.passed, manifest.checksums)
    for entries in by_node:
        for name in entries.keys() - known:
            del entries[name]
