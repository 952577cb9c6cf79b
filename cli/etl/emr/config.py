"""Read and check the `emr` section of a profile."""

import re
from dataclasses import dataclass
from typing import Any

from etl.project.config import as_list
from etl.project.profiles import Target, place_in
from etl.project.yaml_file import Section
from etl.store.s3 import S3Path

NEWER_RELEASE = "use emr-spark-8.2.0 or later"
_WAYS = ("application_id", "cluster_id", "new_cluster")
_KEYS = ("staging", "region", "execution_role_arn", "timeout_minutes", "python", "architecture", "packages")
_ARCHITECTURES = {"x86_64": "x86_64", "arm64": "aarch64", "aarch64": "aarch64"}


@dataclass(frozen=True)
class EmrConfig:
    staging: S3Path
    region: str | None
    application_id: str | None
    execution_role_arn: str | None
    timeout_minutes: int | None
    cluster_id: str | None
    new_cluster: dict[str, Any]
    python: str
    architecture: str
    packages: list[str]
    environment: S3Path | None


def has_old_spark(release: str) -> bool:
    return bool(re.match(r"emr-([4-7]|spark-8\.0)\.", release))


def read_config(target: Target, section: Section) -> EmrConfig:
    section.allow_only([*_WAYS, *_KEYS, "environment"])
    for name in target.secrets:
        fix = "remove it, and give the job's role access instead"
        raise section.error(f"`{name}` looks like a credential, and would be sent with the job", fix=fix)
    if target.master:
        raise section.error("EMR chooses the master", fix="remove `master`")
    staging, environment = (place_in(target.path, section, key) for key in ("staging", "environment"))
    if not (
        isinstance(staging, S3Path) and isinstance(target.store, S3Path) and isinstance(target.export, S3Path)
    ):
        cause = "`store`, `export` and `emr.staging` must be on S3, since the cluster's disks do not last"
        raise section.error(cause, fix="set each to s3://bucket/path")
    if environment is not None and not isinstance(environment, S3Path):
        raise section.error(
            "`environment` is not on S3", "environment", "upload the archive, and give its URL"
        )
    if sum(bool(section.get(key)) for key in _WAYS) != 1:
        raise section.error("say where the job runs", fix=f"set exactly one of {', '.join(_WAYS)}")
    if section.get("application_id"):
        section.required("execution_role_arn")
    if cluster := section.section("new_cluster"):
        for key in ("ReleaseLabel", "ServiceRole", "JobFlowRole"):
            cluster.required(key)
        if has_old_spark(cluster["ReleaseLabel"]):
            raise cluster.error("this release's Spark is older than 4.1", "ReleaseLabel", NEWER_RELEASE)
    python = str(section.get("python") or "3.11")
    if not re.fullmatch(r"3\.[1-9][1-9]", python):
        raise section.error(f"`{python}` is no Python from 3.11 on", "python", 'write it like "3.11"')
    if not (architecture := _ARCHITECTURES.get(section.typed("architecture", str, "x86_64").lower())):
        raise section.error("unknown architecture", "architecture", "use x86_64 or arm64")
    return EmrConfig(
        staging=staging,
        region=section.typed("region", str),
        application_id=section.typed("application_id", str),
        execution_role_arn=section.typed("execution_role_arn", str),
        timeout_minutes=section.typed("timeout_minutes", int),
        cluster_id=section.typed("cluster_id", str),
        new_cluster=cluster,
        python=python,
        architecture=architecture,
        packages=list(map(str, as_list(section.get("packages")))),
        environment=environment,
    )
