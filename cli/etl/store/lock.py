"""Allow one writer at a time. On a disk, the system frees the lock when its holder dies, however it dies."""

import fcntl
import os
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from etl.store.files import Place
from etl.store.lease import Lease
from etl.store.ownership import LOCK_HOLDER
from etl.store.s3 import S3Path


@contextmanager
def locked(folder: Place, on_wait: Callable[[str], None]) -> Iterator[Callable[[], None]]:
    """Hold the lock on a folder, and yield a function that raises if the lock was lost."""
    me = f"process {os.getpid()} on {socket.gethostname()}"

    def wait_for(holder: str) -> None:
        on_wait(f"Waiting for {holder}, which holds the lock on {folder}")

    if isinstance(folder, S3Path):
        lease = Lease(folder / ".lock", me)
        lease.acquire(wait_for)
        try:
            yield lease.confirm
        finally:
            lease.release()
        return

    folder.mkdir(parents=True, exist_ok=True)
    with (folder / ".lock").open("a+", encoding="utf-8", errors="replace") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            file.seek(0)
            wait_for(file.read().strip() or "another process")
            fcntl.flock(file, fcntl.LOCK_EX)
        file.seek(0)
        if not (content := file.read(100)) or LOCK_HOLDER.match(content):  # or it is a user's file
            file.truncate(0)
            file.write(me)
            file.flush()
        yield lambda: None
