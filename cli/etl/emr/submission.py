"""Send a command to EMR, and follow it. `driver.py` is the other end."""

import json
import signal
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

import click

from etl.emr import driver
from etl.emr.config import read_config
from etl.emr.environment import Environment
from etl.emr.jobs import EmrJob, Status, Submission, job_for
from etl.emr.project_archive import project_files, variables_read, write_project
from etl.errors import EtlError, ProjectError
from etl.project.nodes import Node
from etl.project.selectors import Selection
from etl.project.yaml_file import Section
from etl.runner.artifacts import refresh_warehouse
from etl.runner.tasks import Request
from etl.store.aws import AwsError
from etl.store.files import replacing, write_json
from etl.store.ownership import claim
from etl.store.s3 import S3Path
from etl.workspace.state import ProjectState
from etl.workspace.workspace import Workspace

_LONGEST_PAUSE = 10
_PATIENCE_SECONDS = 600
_PLACEHOLDER = "YOUR_"

Uploads = dict[S3Path, Callable[[Path], object]]


def submit(
    workspace: Workspace, section: Section, request: Request, selection: Selection, nodes: Sequence[Node]
) -> bool:
    settings, console = workspace.settings, workspace.console
    config = read_config(settings.target, section)
    run = config.staging / "runs" / f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{uuid.uuid4().hex[:8]}"
    files = project_files(workspace, nodes)
    variables = variables_read(workspace, files)
    order = {
        "request": asdict(request) | {"state": None},
        "selection": {name: sorted(keys) for name, keys in asdict(selection).items()},
        "options": {
            "target": settings.target.name,
            "vars": settings.options.vars,
            "sample": settings.options.sample,
            "skipped_passes": settings.options.skipped_passes,
        },
        "remembered_vars": settings.options.remembered_vars,
        "environment": variables,
        "debug": console.debug,
    }
    uploads: Uploads = {
        run / "entry.py": lambda path: path.write_text(driver.ENTRY_POINT),
        run / driver.ORDER: lambda path: write_json(path, order),
        run / driver.PROJECT: partial(write_project, workspace, files),
    }
    if not (archive := config.environment):
        environment = Environment(config, workspace.project.udfs.folders[1:])
        archive = config.staging / "environments" / environment.name
        uploads[archive] = environment.write
    declared = {name for one in workspace.project.udfs.functions.values() for name in one.env}
    conf = {f"spark.executorEnv.{name}": value for name, value in variables.items() if name in declared}
    name = f"etl {request.which} {settings.name}"
    job = job_for(config, Submission(name, run, archive, conf | settings.target.conf))
    job.check_request(section.file)

    if request.dry_run:
        requests = [
            {"service": "s3", "operation": "upload_file", "request": {"Bucket": one.bucket, "Key": one.key}}
            for one in uploads
        ]
        requests.append({"service": job.service, "operation": job.operation, "request": job.request()})
        click.echo(json.dumps(requests, indent=2, default=str))
        return True
    if _PLACEHOLDER in f"{job.request()} {settings.target.store} {settings.target.export}":
        raise ProjectError(
            "the profile is not filled in", file=section.file, fix=f"replace each {_PLACEHOLDER}..."
        )
    job.check_release(section.file)
    _upload(workspace, uploads, archive)
    return _Follower(workspace, job, run).see_through()


def _upload(state: ProjectState, uploads: Uploads, environment: S3Path) -> None:
    for place, write in uploads.items():
        if place == environment:
            with suppress(FileNotFoundError):
                place.size()
                continue
            state.console.log("info", "Packing the environment. Later jobs reuse it.")
        with replacing(place) as path:
            write(path)


@contextmanager
def _undisturbed() -> Iterator[None]:
    """Hold back Ctrl-C until a request is through, or its job could run on with nobody knowing its id."""
    caught: list[int] = []
    before = signal.signal(signal.SIGINT, lambda number, _: caught.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)
    if caught:
        raise KeyboardInterrupt


class _Follower:
    def __init__(self, state: ProjectState, job: EmrJob, run: S3Path) -> None:
        self._state = state
        self._log = state.console.log
        self._job = job
        self._run = run
        self._shown = 0

    def see_through(self) -> bool:
        job = self._job
        signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
        try:
            with _undisturbed():
                job.start()
            self._log("info", f"Submitted {job.id} to EMR, with its files under {self._run}")
            status = self._wait()
        except KeyboardInterrupt:
            if job.id:
                self._log("info", f"Cancelling {job.id}")
                # Cancelling a step need not stop its application on YARN, so the driver is told too.
                ask_to_stop = partial((self._run / driver.CANCEL).request, "put_object")
                self._try(f"tell the driver of {job.id}", ask_to_stop)
                self._try(f"cancel {job.id}", job.cancel)
            raise
        self._try(f"terminate {job.id}", job.release)
        return self._finish(status)

    def _try(self, what: str, action: Callable[[], object]) -> None:
        try:
            with _undisturbed():
                action()
        except EtlError as error:
            self._log("error", f"Could not {what}, so check it in AWS's console: {error.cause}")

    def _wait(self) -> Status:
        pause, last_state, heard = 0.25, "", time.monotonic()
        while True:
            try:
                status = self._job.status()
                if status.state != last_state:
                    last_state = status.state
                    self._log("info", f"{self._job.id} is {last_state}", "JobState", state=last_state)
                self._relay()
                if status.has_ended:
                    return status
                heard = time.monotonic()
            except AwsError as error:
                self._state.console.once(f"Cannot follow {self._job.id} for now: {error.cause}", "warn")
                if time.monotonic() - heard > _PATIENCE_SECONDS:
                    error.fix = f"{self._job.id} goes on to its end; see it in AWS's console"
                    raise
            time.sleep(pause := min(pause * 1.5, _LONGEST_PAUSE))

    def _relay(self) -> None:
        while (lines := self._read(driver.log_name(self._shown))) is not None:
            self._shown += 1
            for level, message, event, color, data in lines:
                self._log(level, message, event, color, **data)

    def _read(self, name: str) -> Any:
        with suppress(FileNotFoundError):
            return json.loads((self._run / name).read_bytes())
        return None

    def _finish(self, status: Status) -> bool:
        state, job = self._state, self._job
        if (result := self._read(driver.RESULT)) is None:
            if not status.succeeded:
                cause = f"{job.id} ended as {status.state}. {status.details}\n{job.driver_output()}"
                raise EtlError(cause, fix="mend that and build again, which goes on from the finished parts")
            self._log("warn", f"{job.id} succeeded, but left no report under {self._run}")
            return True
        for name in driver.RECORDS:
            if name in result["records"]:
                write_json(claim(state.path, name), result["records"][name])
        if error := result["error"]:
            kind = ProjectError if error.pop("exit_code") == ProjectError.exit_code else EtlError
            raise kind(error.pop("cause"), **error)
        with state.writing():
            refresh_warehouse(state)
        return bool(result["succeeded"])
