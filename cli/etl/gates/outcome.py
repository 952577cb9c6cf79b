"""Hold the outcome of one check."""

from dataclasses import dataclass, field
from typing import Any

from etl.compiler.context import Rows

SHOWN_ROWS = 5


@dataclass
class Outcome:
    status: str  # pass, warn, fail or error
    message: str = ""
    failures: int = 0
    examples: Rows = field(default_factory=lambda: ([], []))
    # An expectation also has what was found, as in Great Expectations' results, and any sample that it took.
    found: dict[str, Any] = field(default_factory=dict)
    sample: str | None = None

    @property
    def blocks(self) -> bool:
        return self.status in ("fail", "error")
