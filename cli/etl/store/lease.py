"""The lock of a store on S3 is a lease that its holder keeps renewing, since S3 cannot see a process die."""

import threading
import time
import uuid
from collections.abc import Callable
from contextlib import suppress

from etl.errors import EtlError
from etl.store.aws import AwsError
from etl.store.s3 import S3Path

_RENEW_SECONDS = 5
_EXPIRY_SECONDS = 30
_TAKEN = ("PreconditionFailed", "ConditionalRequestConflict")


class Lease:
    def __init__(self, path: S3Path, holder: str) -> None:
        self._path = path
        self._holder = holder
        self._id = uuid.uuid4().hex
        self._renewing = threading.Lock()
        self._released = threading.Event()

    def acquire(self, on_wait: Callable[[str], None]) -> None:
        """Wait for the lease. It expires once seen unchanged for long enough, so clocks need not agree."""
        seen, since = None, time.monotonic()
        while True:
            tag, holder, _ = self._read()
            if tag != seen:
                seen, since = tag, time.monotonic()
            if (not tag or time.monotonic() - since > _EXPIRY_SECONDS) and self._write(tag):
                break
            if holder:
                on_wait(holder)
            time.sleep(1)
        threading.Thread(target=self._keep, daemon=True).start()

    def confirm(self) -> None:
        """Renew the lease, or raise if it was lost. Call this before publishing or deleting."""
        with self._renewing:
            tag, _, owner = self._read()
            if self._released.is_set() or owner != self._id or not self._write(tag):
                cause = f"another build took the lock, which was not renewed for {_EXPIRY_SECONDS} seconds"
                raise EtlError(cause, file=self._path, fix="build again; finished parts are kept")

    def release(self) -> None:
        with self._renewing, suppress(EtlError):  # it then expires
            self._released.set()
            if self._read()[2] == self._id:
                self._path.request("delete_object")

    def _keep(self) -> None:
        while not self._released.wait(_RENEW_SECONDS):
            with suppress(EtlError):
                self.confirm()

    def _read(self) -> tuple[str | None, str, str]:
        """Return the lock object's ETag, its holder, and the holder's id."""
        try:
            content, tag = self._path.read_tagged()
        except FileNotFoundError:
            return None, "", ""
        holder, _, rest = content.decode(errors="replace").partition("\n")
        return tag, holder, rest.partition("\n")[0]

    def _write(self, tag: str | None) -> bool:
        condition = {"IfMatch": tag} if tag else {"IfNoneMatch": "*"}
        try:
            self._path.request("put_object", Body=f"{self._holder}\n{self._id}\n{time.time()}", **condition)
        except FileNotFoundError:
            return False
        except AwsError as error:
            if error.code not in _TAKEN:
                raise
            return self._read()[2] == self._id  # a request that is sent twice fails against itself
        return True
