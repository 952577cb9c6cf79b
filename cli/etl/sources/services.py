"""Look up, list and read files on S3, the Hugging Face hub and web servers, through one interface."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, lru_cache
from typing import Any, NamedTuple, Protocol

from etl.credentials import bare_address
from etl.errors import EtlError
from etl.sources.locations import State, is_web
from etl.store.aws import S3_ADVICE, TIMEOUT_SECONDS, aws_client


class Opened(NamedTuple):
    stream: Any
    # The file's size, if reading can start anywhere.
    size: int | None
    # The ETag of what is being sent.
    tag: str | None


class Service(Protocol):
    advice: str

    def state(self, url: str) -> State:
        """Return a file's state. Raises FileNotFoundError if it is missing or is a folder."""

    def listing(self, url: str, is_recursive: bool) -> dict[str, State]:
        """Return the state of each file by its path below the URL."""

    def open_at(self, url: str, offset: int) -> Opened: ...


def service_for(url: str) -> Service:
    scheme = url.partition("://")[0]
    if scheme == "s3":
        return _S3()
    if scheme == "hf":
        return _Hub()
    if is_web(url):
        return _Web()
    fix = "use a local path, s3://, hf:// or https://"
    raise EtlError(f"`{scheme}://` cannot be read", file=bare_address(url), fix=fix)


class _S3:
    advice = f"{S3_ADVICE}. To pay for a requester-pays bucket, set AWS_REQUEST_PAYER=requester"

    def __init__(self) -> None:
        self._client = aws_client("s3", attempts=1)

    def state(self, url: str) -> State:
        with self._asking(url) as arguments:
            if not arguments["Key"]:
                raise FileNotFoundError
            found = self._client.head_object(**arguments)
        return self._state(found["ContentLength"], found)

    def listing(self, url: str, is_recursive: bool) -> dict[str, State]:
        with self._asking(url) as arguments:
            prefix = f"{arguments.pop('Key')}/".lstrip("/")
            pages = self._client.get_paginator("list_objects_v2").paginate(
                **arguments, Prefix=prefix, Delimiter="" if is_recursive else "/"
            )
            found = [one for page in pages for one in page.get("Contents", ()) if one["Key"][-1] != "/"]
        return {one["Key"].removeprefix(prefix): self._state(one["Size"], one) for one in found}

    def open_at(self, url: str, offset: int) -> Opened:
        with self._asking(url) as arguments:
            found = self._client.get_object(**arguments, **({"Range": f"bytes={offset}-"} if offset else {}))
        return Opened(found["Body"], offset + found["ContentLength"], found.get("ETag"))

    @contextmanager
    def _asking(self, url: str) -> Iterator[dict[str, str]]:
        bucket, _, key = url.removeprefix("s3://").partition("/")
        payer = os.environ.get("AWS_REQUEST_PAYER")
        try:
            yield {"Bucket": bucket, "Key": key} | ({"RequestPayer": payer} if payer else {})
        except self._client.exceptions.ClientError as error:
            if error.response["Error"].get("Code") in ("404", "NoSuchKey"):
                raise FileNotFoundError from error
            raise

    def _state(self, size: int, found: dict[str, Any]) -> State:
        # A lookup gives whole seconds. Until this one is over, the object could change and keep its stamp.
        second = int(found["LastModified"].timestamp())
        if 0 < (left := second + 1 - time.time()) <= 1:
            time.sleep(left)
        return State(size, str(second))


class _Hub:
    advice = "write hf://datasets/OWNER/NAME/PATH, and set HF_TOKEN if the data set is gated or private"

    def __init__(self) -> None:
        from huggingface_hub import HfFileSystem

        self._files = HfFileSystem()

    def state(self, url: str) -> State:
        """Find a file in its folder's listing, since mirrors of the hub refuse to look up one path."""
        folder, _, name = url.rpartition("/")
        is_root = not self._files.resolve_path(url).path
        if is_root or not (found := _recent_listing(folder, time.monotonic() // 60).get(name)):
            raise FileNotFoundError
        return found

    def listing(self, url: str, is_recursive: bool) -> dict[str, State]:
        found: list[Any] = self._files.ls(url, detail=True, recursive=is_recursive, refresh=True)
        skipped = len(self._files.resolve_path(url).unresolve()) + 1
        return {one["name"][skipped:]: self._state(one) for one in found if one["type"] == "file"}

    def open_at(self, url: str, offset: int) -> Opened:
        """Open a file as on any web server, since the hub's own client would list the folder first."""
        from huggingface_hub import hf_hub_url
        from huggingface_hub.utils import build_hf_headers  # type: ignore[attr-defined]

        file: Any = self._files.resolve_path(url)
        address = hf_hub_url(
            file.repo_id, file.path_in_repo, repo_type=file.repo_type, revision=file.revision
        )
        return _Web(build_hf_headers()).open_at(address, offset)

    def _state(self, found: dict[str, Any]) -> State:
        return State(found["size"], found.get("blob_id") or found.get("xet_hash"))


def needs_hub_login(url: str) -> bool:
    """Return whether this machine is logged in to the hub, and the URL's repository needs that login."""
    from huggingface_hub import errors, get_token, parse_hf_uri

    try:
        place = parse_hf_uri(url)
    except errors.HfUriError:  # reading reports it
        return False
    return bool(get_token()) and _is_closed(place.id, place.type)


@cache
def _is_closed(repository: str, kind: str) -> bool:
    """Return whether a repository needs a login. It is cached, as a source may list thousands of files."""
    from huggingface_hub import HfApi, errors

    try:
        HfApi().auth_check(repository, repo_type=kind, token=False)
    except Exception as error:  # a mirror need not answer this, and reading reports any other failure
        return isinstance(error, errors.RepositoryNotFoundError)  # raised for a gated repository too
    return False


@lru_cache(maxsize=256)
def _recent_listing(folder: str, minute: float) -> dict[str, State]:
    return _Hub().listing(folder, False)


class _Web:
    """Reads with requests, since fsspec's client neither resumes a stream nor notices that it was cut."""

    advice = "check the address and the network"
    _local = threading.local()

    def __init__(self, headers: dict[str, str] | None = None) -> None:
        self._headers = headers or {}

    def state(self, url: str) -> State:
        response = self._request("HEAD", url)
        # A signed address is good for GET alone.
        if response.status_code in (401, 403, 405, 501):
            response = self._request("GET", url)
        response.close()
        self._check(response)
        size, headers = self._size(response), response.headers
        return State(size, headers.get("ETag") or headers.get("Last-Modified"))

    def listing(self, url: str, is_recursive: bool) -> dict[str, State]:
        raise FileNotFoundError

    def open_at(self, url: str, offset: int) -> Opened:
        response = self._request("GET", url, {"Range": f"bytes={offset}-"} if offset else {})
        self._check(response)
        if response.status_code != 206:
            while offset and (passed := response.raw.read(min(offset, 1 << 20))):
                offset -= len(passed)
        size = self._size(response) if response.headers.get("Accept-Ranges") == "bytes" else None
        return Opened(response.raw, size, response.headers.get("ETag"))

    def _request(self, method: str, url: str, headers: dict[str, str] | None = None) -> Any:
        import requests

        from etl._version import __version__

        if not hasattr(self._local, "session"):
            self._local.session = requests.Session()
        sent = {"Accept-Encoding": "identity", "User-Agent": f"corpus-etl/{__version__}"}
        sent |= self._headers | (headers or {})
        return self._local.session.request(
            method, url, headers=sent, stream=method == "GET", timeout=TIMEOUT_SECONDS
        )

    def _check(self, response: Any) -> None:
        if response.status_code in (404, 410):
            raise FileNotFoundError
        response.raise_for_status()

    def _size(self, response: Any) -> int | None:
        length = response.headers.get("Content-Length", "")
        return int(length) if length.isdigit() and response.status_code == 200 else None
