"""Let UDFs that are called together share the work that they do on one value."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])

_SETTING_TYPES = (str, bytes, int, float, type(None))
_thread = threading.local()


def shared(function: Function, /) -> Function:
    """Make a helper run once for each text, or each batch, that several UDFs of a model are called on.

    That value must be its first argument. Callers must not change what it returns.
    """

    @wraps(function)
    def sharing_result(value: Any, *settings: Any, **named: Any) -> Any:
        if (results := getattr(_thread, "results", None)) is None:
            return function(value, *settings, **named)
        others = (*settings, *named.values())
        if not all(isinstance(one, _SETTING_TYPES) for one in others):
            return function(value, *settings, **named)
        # By repr, since 1, 1.0 and True are equal.
        if (key := (function, id(value), *map(repr, others), *named)) not in results:
            # The value is held too, so that nothing else gets its id.
            results[key] = value, function(value, *settings, **named)
        return results[key][1]

    return cast(Function, sharing_result)


@contextmanager
def sharing() -> Iterator[None]:
    _thread.results = {}
    try:
        yield
    finally:
        _thread.results = None
