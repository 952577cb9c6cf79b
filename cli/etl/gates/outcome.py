"""What a check found."""

from dataclasses import dataclass, field

from etl.compiler.context import Rows

SHOWN_ROWS = 5


@dataclass
class Outcome:
    status: str  # pass, warn, fail or error
    message: str = ""
    failures: int = 0
    examples: Rows = field(default_factory=lambda: ([], []))

    @property
    def blocks(self) -> bool:
        return self.status in ("fail", "error")
