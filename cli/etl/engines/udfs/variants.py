"""Other ways of calling UDFs, which the optimizer puts into a query in their place."""

import json
from typing import NamedTuple

from etl.engines.udfs.meters import Usage

_PREFIX = "variant_"
# Two workers save half of this, and starting them takes about a quarter.
_WORTH_PROCESSES_SECONDS = 2.0
# Sending the bytes to a worker costs about a third of this.
_WORTH_SENDING_SECONDS_PER_BYTE = 5e-9


class Variant(NamedTuple):
    """A variant's name encodes all its fields, so an executor or a worker can build it from the name."""

    udfs: tuple[str, ...]
    # If there are several: for each one's parameters, the variant's own that they take.
    places: tuple[tuple[int, ...], ...] = ()
    # If results are remembered: a hash of what else they depend on.
    salt: str | None = None
    # If it may move to worker processes: the rows to expect, and whether it is known to pay.
    expected_rows: int = 0
    starts_offloaded: bool = False

    @property
    def name(self) -> str:
        is_plain = self == Variant(self.udfs[:1])
        return self.udfs[0] if is_plain else _PREFIX + json.dumps(self, separators=(",", ":")).encode().hex()

    @staticmethod
    def named(name: str) -> "Variant":
        udfs, places, *others = json.loads(bytes.fromhex(name.removeprefix(_PREFIX)))
        return Variant(tuple(udfs), tuple(map(tuple, places)), *others)


def offloading_pays(usage: Usage, expected_rows: int) -> bool:
    seconds = usage.seconds * max(expected_rows / max(usage.rows, 1), 1)
    return seconds > _WORTH_PROCESSES_SECONDS and usage.seconds_per_byte > _WORTH_SENDING_SECONDS_PER_BYTE
