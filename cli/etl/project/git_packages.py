"""Fetch packages from git. Each commit is fetched once, into the user's cache."""

import re
import tempfile
from pathlib import Path

from etl._git import git
from etl._hashes import digest
from etl._user_cache import cache_folder
from etl.credentials import bare_address
from etl.errors import ProjectError
from etl.project.lock_file import LOCK_FILE, LockFile
from etl.store.files import make_once


def lock_key(url: str, revision: str | None) -> str:
    return f"{bare_address(url)} {revision or 'HEAD'}"


def locked_commit(lock: LockFile, url: str, revision: str | None) -> str:
    """Return the commit in the lock file. A branch moves, so its first commit is kept until `etl upgrade`."""
    if (key := lock_key(url, revision)) not in lock.commits:
        lock.commits[key] = fetch(lock.root, url, revision)
        lock.save()
    if not re.fullmatch("[0-9a-f]{40,64}", commit := lock.commits[key]):
        raise ProjectError(f"`{commit}` is no commit", file=LOCK_FILE, fix="delete this line")
    return commit


def checkout_of(root: Path, url: str, commit: str) -> Path:
    if not (folder := _folder(url, commit)).is_dir():
        fetch(root, url, commit)
    return folder


def fetch(root: Path, url: str, revision: str | None) -> str:
    """Fetch a revision into the cache, and return the commit that it names now."""
    (home := cache_folder("packages")).mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=home) as scratch:
        clone = Path(scratch, "clone")
        cause, fix = f"git cannot fetch the package {url}", "check its address, and your access to it"
        git(root, ["clone", "--quiet", "--bare", "--", url, str(clone)], cause, fix)
        name = ["rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision or 'HEAD'}^{{commit}}"]
        try:
            commit = git(clone, ["--git-dir=.", *name], "", None)
        except ProjectError:
            fix = "name a tag, a branch or a commit as its `revision`, and run `etl upgrade`"
            raise ProjectError(f"the package {url} has no revision `{revision}`", fix=fix) from None

        def check_out(files: Path) -> None:
            files.mkdir()
            git(clone, ["--git-dir=.", f"--work-tree={files}", "checkout", commit, "--", "."], cause, fix)

        make_once(_folder(url, commit).absolute(), check_out)
    return commit


def _folder(url: str, commit: str) -> Path:
    return cache_folder("packages") / f"{digest(bare_address(url))[:8]}-{commit}"
