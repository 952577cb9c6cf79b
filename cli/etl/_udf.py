"""The decorators that make a Python function callable from a model."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, TypeVar, overload

T = TypeVar("T")
Function = TypeVar("Function", bound=Callable[..., Any])

if TYPE_CHECKING:
    from pyarrow import Array as _Array
else:

    class _Array:
        """Stands in for pyarrow's Array, which is slow to import and only needed by type checkers."""


class Batch(_Array, Generic[T]):
    """Annotates a `pyarrow.Array` of T: the function gets or gives many rows at once."""


Artifact = Path
"""Annotates the folder that a fitted model's trainer wrote. In SQL, pass `{{ ref('model') }}`."""


@overload
def udf(function: Function, /) -> Function: ...
@overload
def udf(
    *,
    deterministic: bool = True,
    env: Sequence[str] = (),
    remember: bool = False,
    side_effects: bool = False,
    offload: bool | None = None,
    gpu: bool = False,
    cost: str | None = None,
) -> Callable[[Function], Function]: ...
def udf(function: Any = None, /, **options: Any) -> Any:
    """Make a function in `udfs/` callable from SQL under its own name.

    The SQL types come from its annotations. Pass `deterministic=False` if the same arguments can
    give another result: a model that calls it then reuses no part of an earlier build. `env`
    spells out the environment variables that its results depend on.

    `remember=True` stores its results by their arguments, for later builds. With
    `side_effects=True` the optimizer gives it no row that the SQL as written would not. `offload`
    says whether it may run in worker processes; by default a row function may, and a batch one not.

    With `gpu=True` it runs in one process for each machine, and Spark gives its tasks a GPU. `cost` names a
    function of the same file, which takes the same arguments and returns a dict of what the call would
    spend. A dry run adds those up, and Spark leaves such a UDF to the driver.
    """
    # The decorator is read from the source, so that planning a build imports no UDF.
    return function if function is not None else lambda decorated: decorated


def trainer(function: Function, /) -> Function:
    """Make a function in `udfs/` the trainer of fitted models.

    It is called as `function(rows, folder, **arguments)`, with the model's rows as a
    `pyarrow.Table`. It writes its artifact into the folder, and may return a dict of facts about
    it, which become the model's one row.
    """
    return function
