"""Keep results that every command would compute again in the user's cache, which is safe to delete."""

import marshal
import os
import sys
import uuid
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from etl._hashes import digest


def cache_folder(name: str) -> Path:
    """Return a path in the user's cache, or raise RuntimeError if the user has no home."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "corpus-etl" / name


def answers_path() -> Path:
    """Return the file of a language model's answers, which `etl du` counts and `etl purge` searches."""
    return Path(os.environ.get("ETL_LLM_CACHE") or cache_folder("llm.sqlite")).expanduser()


def remembered(work_out: Callable[[], Any], *inputs: object) -> Any:
    """Cache a result that marshal can store. `inputs` must cover all that the result depends on."""
    try:
        path = cache_folder("compiled") / digest(sys.version, *inputs)
    except RuntimeError:
        return work_out()
    with suppress(OSError, EOFError, ValueError, TypeError):
        return marshal.loads(path.read_bytes())
    result = work_out()
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        fresh = path.with_suffix(f".{uuid.uuid4().hex}")
        fresh.write_bytes(marshal.dumps(result))
        fresh.replace(path)
    return result
