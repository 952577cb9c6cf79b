"""Build on a file system that is small enough to fill."""

import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest


class SmallDisk:
    """A tmpfs in a mount namespace of its own. A build finds it at `folder`, and the test at `seen`."""

    def __init__(self, folder, holder):
        self.folder, self.seen = folder, Path(f"/proc/{holder}/root{folder}")
        self._enter = ["nsenter", "--target", holder, "--user", "--mount", "--preserve-credentials"]

    def leave_free(self, size):
        (self.seen / "filler").unlink(missing_ok=True)
        (self.seen / "filler").write_bytes(bytes(shutil.disk_usage(self.seen).free - size))

    def build(self, project, *flags):
        """Run `etl build` in the namespace, and return its exit code and its output."""
        command = [*self._enter, f"--wd={project.root}", sys.executable, "-m", "etl", "build", *flags]
        done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
        return done.returncode, done.stdout + done.stderr


@contextmanager
def small_disk(folder):
    """Mount 100 MB at a new folder. The mount lives as long as the process that holds its namespace."""
    if not shutil.which("unshare"):
        pytest.skip("needs unshare, to mount a small file system")
    folder.mkdir()
    script = 'mount -t tmpfs -o size=100m tmpfs "$0" && echo mounted && read _'
    command = ["unshare", "--user", "--map-root-user", "--mount", "sh", "-c", script, folder]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        if not holder.stdout.readline():
            pytest.skip("this system lets no user mount a small file system")
        yield SmallDisk(folder, holder.pid)
