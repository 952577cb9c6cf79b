"""Run a job on EMR Serverless, on a running cluster or on a new one. None creates a role or a network."""

import gzip
import re
from abc import ABC, abstractmethod
from contextlib import suppress
from typing import Any, NamedTuple

from etl.emr.config import NEWER_RELEASE, EmrConfig, has_old_spark
from etl.emr.limits import excesses
from etl.engines.spark.conf import SOCKETS
from etl.errors import EtlError, ProjectError
from etl.store.aws import AwsError, aws_client, explaining_aws_errors
from etl.store.s3 import S3Path

_PYTHON = "./environment/bin/python"
_LOG_LINES = 30
# The build runs in the driver's Python, outside Java's heap.
_DRIVER = {"spark.driver.memory": "2g", "spark.driver.memoryOverhead": "6g"}
# A container's home folder cannot be written.
_CACHE = "/tmp/etl-cache"


class Submission(NamedTuple):
    name: str
    # The folder of this run, which is also its entry point's one argument.
    run: S3Path
    environment: S3Path
    conf: dict[str, str]

    @property
    def entry_point(self) -> S3Path:
        return self.run / "entry.py"

    def settings(self, driver_environment: str) -> dict[str, str]:
        """Return Spark's settings. `driver_environment` is the prefix for the driver's variables."""
        archives = filter(None, [f"{self.environment}#environment", self.conf.get("spark.archives")])
        places = (driver_environment, "spark.executorEnv")
        caches = {f"{place}.XDG_CACHE_HOME": _CACHE for place in places}
        pythons = {f"{place}.PYSPARK_PYTHON": _PYTHON for place in places}
        pythons[f"{driver_environment}.PYSPARK_DRIVER_PYTHON"] = _PYTHON
        return SOCKETS | _DRIVER | caches | self.conf | pythons | {"spark.archives": ",".join(archives)}


class Status(NamedTuple):
    state: str
    has_ended: bool
    succeeded: bool
    details: str


class EmrJob(ABC):
    service = "emr"
    operation: str

    def __init__(self, config: EmrConfig, submission: Submission) -> None:
        self._config = config
        self._submission = submission
        self.id = ""

    @abstractmethod
    def request(self) -> dict[str, Any]: ...

    @abstractmethod
    def start(self) -> None: ...

    @abstractmethod
    def status(self) -> Status: ...

    @abstractmethod
    def cancel(self) -> None: ...

    def driver_output(self) -> str:
        """Quote or locate the logs of a driver that failed before it could report."""
        return "The driver's output is in the cluster's logs, under containers/."

    def release(self) -> None:
        """Give up what was made for this job alone."""
        return

    def check_request(self, file: object) -> None:
        """Validate the request offline, against the model of the API that botocore carries."""
        from botocore import session, validate, xform_name

        model = session.get_session().get_service_model(self.service)
        name = next(name for name in model.operation_names if xform_name(name) == self.operation)
        shape = model.operation_model(name).input_shape
        report = validate.ParamValidator().validate(self.request(), shape)
        if cause := report.generate_report() or next(excesses(self.request(), shape, name), None):
            raise ProjectError(cause, file=file, fix=f"see AWS's reference for {name}")

    def check_release(self, file: object) -> None:
        """Refuse a release whose Spark is too old, unless the role lacks the right to ask."""
        with suppress(AwsError):
            if has_old_spark(label := self._release_label()):
                raise ProjectError(f"the Spark of {label} is older than 4.1", file=file, fix=NEWER_RELEASE)

    def _release_label(self) -> str:
        return ""

    def _call(self, operation: str, **arguments: Any) -> Any:
        # EMR cannot tell a request that is sent again from a second job. Serverless can, by its token.
        attempts = 1 if operation == self.operation and self.service == "emr" else 5
        fix = "check the profile's `emr` section, the AWS credentials and the region"
        with explaining_aws_errors(None, fix):
            return getattr(aws_client(self.service, self._config.region, attempts), operation)(**arguments)


class ServerlessJob(EmrJob):
    service = "emr-serverless"
    operation = "start_job_run"

    def request(self) -> dict[str, Any]:
        config, submission = self._config, self._submission
        settings = submission.settings("spark.emr-serverless.driverEnv")
        # The parameters are one text, whose quoting is not documented.
        awkward = {
            name: value for name, value in settings.items() if re.search(r"""[\s'"\\]""", name + value)
        }
        parameters = " ".join(
            f"--conf {name}={value}" for name, value in settings.items() if name not in awkward
        )
        overrides: dict[str, Any] = {
            "monitoringConfiguration": {"s3MonitoringConfiguration": {"logUri": f"{config.staging}/logs/"}}
        }
        if awkward:
            overrides["applicationConfiguration"] = [
                {"classification": "spark-defaults", "properties": awkward}
            ]
        return {
            "applicationId": config.application_id,
            "executionRoleArn": config.execution_role_arn,
            "clientToken": submission.run.name,
            "name": submission.name,
            "jobDriver": {
                "sparkSubmit": {
                    "entryPoint": str(submission.entry_point),
                    "entryPointArguments": [str(submission.run)],
                    "sparkSubmitParameters": parameters,
                }
            },
            "configurationOverrides": overrides,
            **({} if config.timeout_minutes is None else {"executionTimeoutMinutes": config.timeout_minutes}),
        }

    def start(self) -> None:
        self.id = self._call(self.operation, **self.request())["jobRunId"]

    def status(self) -> Status:
        run = self._call("get_job_run", applicationId=self._config.application_id, jobRunId=self.id)["jobRun"]
        state = run["state"]
        has_ended = state in ("SUCCESS", "FAILED", "CANCELLED")
        return Status(state, has_ended, state == "SUCCESS", run.get("stateDetails", ""))

    def _release_label(self) -> str:
        found = self._call("get_application", applicationId=self._config.application_id)
        return found["application"]["releaseLabel"]

    def cancel(self) -> None:
        self._call("cancel_job_run", applicationId=self._config.application_id, jobRunId=self.id)

    def driver_output(self) -> str:
        folder = self._config.staging / f"logs/applications/{self._config.application_id}/jobs/{self.id}"
        for name in ("stdout.gz", "stderr.gz"):  # Python's traceback is in the first
            with suppress(OSError, EOFError, EtlError):
                text = gzip.decompress((folder / "SPARK_DRIVER" / name).read_bytes()).decode(errors="replace")
                if lines := text.strip().splitlines()[-_LOG_LINES:]:
                    return "\n".join([f"The end of {folder}/SPARK_DRIVER/{name}:", *lines])
        return f"The logs are under {folder}."


class StepJob(EmrJob):
    operation = "add_job_flow_steps"

    def __init__(self, config: EmrConfig, submission: Submission) -> None:
        super().__init__(config, submission)
        self._cluster = config.cluster_id

    def request(self) -> dict[str, Any]:
        role = self._config.execution_role_arn
        return {"JobFlowId": self._cluster, "Steps": [self._step("CONTINUE")]} | (
            {"ExecutionRoleArn": role} if role else {}
        )

    def start(self) -> None:
        (self.id,) = self._call(self.operation, **self.request())["StepIds"]

    def status(self) -> Status:
        return _step_status(self._call("describe_step", ClusterId=self._cluster, StepId=self.id)["Step"])

    def cancel(self) -> None:
        self._call(
            "cancel_steps",
            ClusterId=self._cluster,
            StepIds=[self.id],
            StepCancellationOption="SEND_INTERRUPT",
        )

    def _release_label(self) -> str:
        found = self._call("describe_cluster", ClusterId=self._cluster)["Cluster"] if self._cluster else {}
        return found.get("ReleaseLabel", "")

    def _step(self, on_failure: str) -> dict[str, Any]:
        submission = self._submission
        # YARN unpacks the environment only for a driver that it runs itself.
        settings = {"spark.yarn.maxAppAttempts": "1"} | submission.settings("spark.yarn.appMasterEnv")
        archives = settings.pop("spark.archives"), settings.get("spark.yarn.dist.archives")
        settings["spark.yarn.dist.archives"] = ",".join(filter(None, archives))
        conf = [word for name, value in settings.items() for word in ("--conf", f"{name}={value}")]
        script = [str(submission.entry_point), str(submission.run)]
        command = ["spark-submit", "--deploy-mode", "cluster", *conf, *script]
        return {
            "Name": submission.name,
            "ActionOnFailure": on_failure,
            "HadoopJarStep": {"Jar": "command-runner.jar", "Args": command},
        }


class TemporaryCluster(StepJob):
    """A new cluster that terminates after its one step, even if this process is gone by then."""

    operation = "run_job_flow"

    def request(self) -> dict[str, Any]:
        given = self._config.new_cluster
        usual = {"Name": self._submission.name, "Applications": [{"Name": "Spark"}]}
        ending = {"KeepJobFlowAliveWhenNoSteps": False, "TerminationProtected": False}
        return {
            **usual,
            "LogUri": f"{self._config.staging}/logs/",
            **given,
            "Instances": {**(given.get("Instances") or {}), **ending},
            "Steps": [self._step("TERMINATE_CLUSTER")],
        }

    def start(self) -> None:
        self.id = self._cluster = self._call(self.operation, **self.request())["JobFlowId"]

    def status(self) -> Status:
        cluster = self._call("describe_cluster", ClusterId=self.id)["Cluster"]["Status"]
        steps = self._call("list_steps", ClusterId=self.id)["Steps"]
        step = _step_status(steps[0]) if steps else Status("PENDING", False, False, "")
        if cluster["State"].startswith("TERMINAT") and not step.succeeded:
            reason = cluster.get("StateChangeReason", {}).get("Message", "")
            return Status(cluster["State"], True, False, f"{reason} {step.details}".strip())
        return step._replace(state=cluster["State"]) if step.state == "PENDING" else step

    def cancel(self) -> None:
        self.release()

    def release(self) -> None:
        self._call("terminate_job_flows", JobFlowIds=[self.id])


def job_for(config: EmrConfig, submission: Submission) -> EmrJob:
    kind = ServerlessJob if config.application_id else StepJob if config.cluster_id else TemporaryCluster
    return kind(config, submission)


def _step_status(step: dict[str, Any]) -> Status:
    state, failure = step["Status"]["State"], step["Status"].get("FailureDetails", {})
    details = " ".join(filter(None, map(failure.get, ("Reason", "Message", "LogFile"))))
    has_ended = state in ("COMPLETED", "CANCELLED", "FAILED", "INTERRUPTED")
    return Status(state, has_ended, state == "COMPLETED", details)
