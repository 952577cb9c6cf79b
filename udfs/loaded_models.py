"""Load a model once in each process."""

import threading
from collections.abc import Callable
from functools import cache, wraps
from typing import Any, TypeVar, cast

Loader = TypeVar("Loader", bound=Callable[..., Any])


def once(load: Loader) -> Loader:
    """Cache a loader under a lock, since `functools.cache` alone would let each thread load its own copy."""
    cached, lock = cache(load), threading.Lock()

    @wraps(load)
    def locked(*arguments: Any) -> Any:
        with lock:
            return cached(*arguments)

    return cast(Loader, locked)
