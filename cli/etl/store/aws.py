"""Create AWS clients. boto3 finds the settings for all of them, so that reads and writes go to one place."""

import os
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, lru_cache
from typing import Any

from etl.errors import EtlError

S3_ADVICE = "check the address, the AWS credentials and AWS_REGION"
TIMEOUT_SECONDS = 60
_USUAL_ENDPOINT = re.compile(r"https://s3([.-][a-z]{2}(-[a-z]+)+-\d)?\.amazonaws\.com(\.cn)?")
# A session is not safe to share between threads, although its clients are.
_making = threading.Lock()


class AwsError(EtlError):
    code = ""


@cache
def _session(region: str | None) -> Any:
    import boto3

    # boto3 alone would not read AWS_REGION.
    return boto3.Session(region_name=region or os.environ.get("AWS_REGION"))


@cache
def aws_client(service: str, region: str | None = None, attempts: int = 5) -> Any:
    """Return a cached boto3 client. Without any credentials, requests to S3 are anonymous."""
    from botocore import UNSIGNED
    from botocore.config import Config

    config = Config(retries={"mode": "standard", "total_max_attempts": attempts}, max_pool_connections=32)
    with _making:
        if service == "s3" and not _session(region).get_credentials():
            config = config.merge(Config(signature_version=UNSIGNED))
        return _session(region).client(service, config=config)


@contextmanager
def explaining_aws_errors(place: object, fix: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if not type(error).__module__.startswith(("boto", "s3transfer")):
            raise
        explained = AwsError(str(error), file=place, fix=fix)
        explained.code = (getattr(error, "response", None) or {}).get("Error", {}).get("Code", "")
        raise explained from error


def arrow_filesystem(bucket: str) -> Any:
    """Return Arrow's S3 file system. Call this for each use, since a role's keys last only an hour."""
    with explaining_aws_errors(f"s3://{bucket}", S3_ADVICE):
        credentials = _credentials()
        return _arrow_filesystem(bucket, credentials and tuple(credentials.get_frozen_credentials())[:3])


@cache
def _credentials() -> Any:
    with _making:
        return _session(None).get_credentials()


@lru_cache(maxsize=16)
def _arrow_filesystem(bucket: str, keys: tuple[str, str, str | None] | None) -> Any:
    from pyarrow import fs

    settings = aws_client("s3").meta
    is_usual = _USUAL_ENDPOINT.fullmatch(settings.endpoint_url)
    identity = zip(("access_key", "secret_key", "session_token"), keys or (), strict=False)
    return fs.S3FileSystem(
        **dict(identity),
        anonymous=not keys,
        endpoint_override=None if is_usual else settings.endpoint_url,
        region=fs.resolve_s3_region(bucket) if is_usual else _session(None).region_name or "us-east-1",
        force_virtual_addressing=(settings.config.s3 or {}).get("addressing_style") == "virtual",
        tls_ca_file_path=_session(None)._session.get_config_variable("ca_bundle"),
        connect_timeout=TIMEOUT_SECONDS,
        request_timeout=TIMEOUT_SECONDS,
    )
