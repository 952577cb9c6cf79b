"""Carry out a building command: as a dry run, on EMR, or in this process."""

from dataclasses import replace

from etl.console import Console
from etl.engines.spark.requirements import require_spark
from etl.errors import ProjectError
from etl.estimate.space_check import check_space
from etl.project.nodes import Node
from etl.project.profiles import EMPTY_AREA, Options
from etl.project.selectors import Selection
from etl.project.settings import load_settings
from etl.runner.preflight import preflight
from etl.runner.results import BAD_STATUSES
from etl.runner.tasks import Request, job_for, perform
from etl.runner.validation import check_models
from etl.workspace.earlier_runs import read_json, selector_of, with_remembered_vars
from etl.workspace.state import ProjectState
from etl.workspace.stored_failures import stores_failures
from etl.workspace.workspace import open_workspace, reading


def execute(options: Options, console: Console, request: Request, only: set[str] | None = None) -> bool:
    """Run a request, and return whether it succeeded. The unique ids in `only` replace the selection."""
    workspace = open_workspace(with_remembered_vars(options) if request.which == "test" else options, console)
    graph = workspace.graph
    if only is None:
        selection = selector_of(workspace, request.state).select(
            request.select, request.exclude, request.indirect_selection
        )
    else:
        keys = {key for key, node in graph.nodes.items() if node.unique_id in only}
        excluded = selector_of(workspace, request.state).select((), request.exclude).excluded_checks
        selection = Selection(keys, {key for key in keys if not graph.nodes[key].is_relation}, excluded)
    job = job_for(workspace, request, selection)
    check_models(workspace, [graph.nodes[key] for key in job.relations])
    nodes, emr = [*(graph.nodes[key] for key in job.relations), *job.checks], workspace.settings.target.emr
    if request.dry_run and emr is None:
        from etl.estimate.dry_run import dry_run

        console.to_stderr = False
        for warning in workspace.project.warnings:
            console.log("warn", warning)
        with reading(workspace.settings.options, console) as looking:
            preflight(looking, job.relations)
            dry_run(looking, job)
        return True
    _check_for_spark(workspace, nodes)
    if emr is None:
        return perform(workspace, request, job, check_space)
    from etl.emr.submission import submit

    for check in (one for one in job.checks if stores_failures(workspace, one)):
        fix = "turn it off for this target: the rows would stay on the cluster's disk"
        raise ProjectError(
            "`store_failures` is not supported on EMR", file=check.path, line=check.line, fix=fix
        )
    # A trial's area is on this machine, so nothing is asked of S3 yet.
    with reading(replace(workspace.settings.options, is_trial=True), console) as looking:
        preflight(looking, job.relations, runs_elsewhere=True)
    return submit(workspace, emr, request, selection, nodes)


def retry(options: Options, console: Console, no_space_check: bool = False) -> bool:
    target = load_settings(options).target.path
    records = [target / area / "run_results.json" for area in ("", "sample", EMPTY_AREA)]
    last = read_json(max(records, key=lambda path: path.stat().st_mtime_ns if path.exists() else 0))
    unfinished = {result["unique_id"] for result in last["results"] if result["status"] in BAD_STATUSES}
    if not unfinished:
        console.log("info", "Nothing to retry: the last command succeeded.")
        return True
    arguments = last["args"]
    flags = {name: arguments[name] for name in ("exclude", "full_refresh", "fail_fast", "warn_error")}
    flags["no_space_check"] = no_space_check or arguments.get("no_space_check", False)
    options = replace(
        options, remembered_vars=arguments["vars"], sample=options.sample or arguments["sample"]
    )
    options = replace(options, **{name: arguments.get(name, False) for name in ("empty", "store_failures")})
    return execute(options, console, Request(arguments["which"], **flags), unfinished)


def _check_for_spark(state: ProjectState, nodes: list[Node]) -> None:
    """Check that Spark can run these nodes, before the hours that their parents may take."""
    if not (nodes := state.on_spark(nodes)):
        return
    succeeded = {}
    if state.settings.target.emr is None:
        require_spark()
        succeeded = state.settings.target.open_store().manifest.checksums
    if changed := [node for node in nodes if succeeded.get(node.unique_id) != node.checksum]:
        from etl.runner.portability import check_ahead

        with reading(state.settings.options, state.console) as looking:
            check_ahead(looking, [looking.graph.nodes[node.key] for node in changed])
