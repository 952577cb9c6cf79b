"""What S3, the Hugging Face hub and web servers have in common: look up a file, list a folder, read."""

import re
import threading
import time
from functools import lru_cache
from typing import Any, Protocol

from etl.credentials import bare_address
from etl.errors import EtlError
from etl.sources.files import State, is_web
from etl.store.s3 import S3_ADVICE, TIMEOUT_SECONDS, arrow_filesystem

_S3_PASSING = re.compile(
    r"NETWORK_CONNECTION|SLOW_DOWN|INTERNAL_FAILURE|UNAVAILABLE|TIMEOUT|THROTTL|status 5"
)


class Service(Protocol):
    advice: str

    def state(self, url: str) -> State:
        """Raises FileNotFoundError, for a folder too."""

    def listing(self, url: str, is_recursive: bool) -> dict[str, State]:
        """By path below the URL."""

    def open_at(self, url: str, offset: int) -> tuple[Any, int | None]:
        """Something to read, and the file's size if reading can start anywhere."""


def service_for(url: str) -> Service:
    scheme, _, rest = url.partition("://")
    if scheme == "s3":
        return _S3(rest.partition("/")[0])
    if scheme == "hf":
        return _Hub()
    if is_web(url):
        return _Web()
    fix = "use a local path, s3://, hf:// or https://"
    raise EtlError(f"`{scheme}://` cannot be read", file=bare_address(url), fix=fix)


def may_pass(url: str, error: Exception) -> bool:
    """Whether trying again could help."""
    if status := getattr(getattr(error, "response", None), "status_code", None):
        return status >= 500 or status in (408, 429)
    if url.startswith("s3://"):
        return bool(_S3_PASSING.search(str(error)))
    return not isinstance(error, ValueError | NotImplementedError)


class _S3:
    advice = S3_ADVICE

    def __init__(self, bucket: str) -> None:
        from pyarrow import fs

        self._arrow = fs
        self._files = arrow_filesystem(bucket)

    def state(self, url: str) -> State:
        found = self._files.get_file_info(url[5:])
        if not found.is_file:
            raise FileNotFoundError
        return self._state(found)

    def listing(self, url: str, is_recursive: bool) -> dict[str, State]:
        found = self._files.get_file_info(self._arrow.FileSelector(url[5:], recursive=is_recursive))
        return {one.path[len(url) - 4 :]: self._state(one) for one in found if one.is_file}

    def open_at(self, url: str, offset: int) -> tuple[Any, int | None]:
        file = self._files.open_input_file(url[5:])
        file.seek(min(offset, file.size()))
        return file, file.size()

    def _state(self, found: Any) -> State:
        # A lookup gives whole seconds. Until this one is over, the object could change and keep its stamp.
        if 0 < (left := found.mtime_ns // 10**9 + 1 - time.time()) <= 1:
            time.sleep(left)
        return State(found.size, str(found.mtime_ns // 10**9))


class _Hub:
    advice = "write hf://datasets/OWNER/NAME/PATH, and set HF_TOKEN if the data set is gated or private"

    def __init__(self) -> None:
        from huggingface_hub import HfFileSystem

        self._files = HfFileSystem()

    def state(self, url: str) -> State:
        """From its folder's listing, since mirrors of the hub refuse the lookup of one path."""
        folder, _, name = url.rpartition("/")
        is_root = not self._files.resolve_path(url).path
        if is_root or not (found := _recent_listing(folder, time.monotonic() // 60).get(name)):
            raise FileNotFoundError
        return found

    def listing(self, url: str, is_recursive: bool) -> dict[str, State]:
        found: list[Any] = self._files.ls(url, detail=True, recursive=is_recursive, refresh=True)
        skipped = len(self._files.resolve_path(url).unresolve()) + 1
        return {one["name"][skipped:]: self._state(one) for one in found if one["type"] == "file"}

    def open_at(self, url: str, offset: int) -> tuple[Any, int | None]:
        file = self._files.open(url, cache_type="none")
        file.seek(offset)
        return file, file.size

    def _state(self, found: dict[str, Any]) -> State:
        return State(found["size"], found.get("blob_id") or found.get("xet_hash"))


@lru_cache(maxsize=256)
def _recent_listing(folder: str, minute: float) -> dict[str, State]:
    return _Hub().listing(folder, False)


class _Web:
    """By requests, since fsspec's client neither resumes a stream nor notices that it was cut."""

    advice = "check the address and the network"
    _local = threading.local()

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

    def open_at(self, url: str, offset: int) -> tuple[Any, int | None]:
        response = self._request("GET", url, {"Range": f"bytes={offset}-"} if offset else {})
        self._check(response)
        if response.status_code != 206:
            while offset and (passed := response.raw.read(min(offset, 1 << 20))):
                offset -= len(passed)
        has_ranges = response.headers.get("Accept-Ranges") == "bytes"
        return response.raw, self._size(response) if has_ranges else None

    def _request(self, method: str, url: str, headers: dict[str, str] | None = None) -> Any:
        import requests

        from etl import __version__

        if not hasattr(self._local, "session"):
            self._local.session = requests.Session()
        sent = {"Accept-Encoding": "identity", "User-Agent": f"corpus-etl/{__version__}", **(headers or {})}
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
