"""Call several UDFs on one transfer of their columns to Python."""

from collections.abc import Sequence

import pyarrow as pa

from etl._shared_work import sharing
from etl.engines.udfs.calls import one_array
from etl.engines.udfs.types import Function, Signature

# What row functions share, such as lists of words, is many times the size of the text.
_SHARED_ROWS = 64


def result_name(number: int) -> str:
    return f"result_{number}"


class Bundle:
    """A bundle's result is a struct, with a member for each function."""

    def __init__(self, functions: Sequence[Function], places: Sequence[Sequence[int]]) -> None:
        self._members = list(zip(functions, places, strict=True))
        slots = {
            place: slot
            for function, own in self._members
            for place, slot in zip(own, function.signature.parameters, strict=True)
        }
        results = {result_name(at): function.signature.result for at, function in enumerate(functions)}
        result = functions[0].signature.result._replace(
            sql_type=f"STRUCT({', '.join(f'{name} {slot.sql_type}' for name, slot in results.items())})",
            arrow_type=pa.struct([(name, slot.arrow_type) for name, slot in results.items()]),
        )
        self.signature = Signature([slots[place] for place in sorted(slots)], result, ())

    def __call__(self, *chunked: pa.ChunkedArray) -> pa.Array:
        columns = list(map(one_array, chunked))
        if self.signature.result.is_batch or len(columns[0]) <= _SHARED_ROWS:
            return self._call(columns)
        starts = range(0, len(columns[0]), _SHARED_ROWS)
        return pa.concat_arrays(
            [self._call([one.slice(at, _SHARED_ROWS) for one in columns]) for at in starts]
        )

    def _call(self, columns: list[pa.Array]) -> pa.Array:
        with sharing():
            results = [function(*(columns[place] for place in own)) for function, own in self._members]
        return pa.StructArray.from_arrays(results, fields=list(self.signature.result.arrow_type))
