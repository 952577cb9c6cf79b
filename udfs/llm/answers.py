"""Cache a language model's answers on disk, by a hash of their request, so that none is paid for twice."""

import sqlite3
import threading
from pathlib import Path

from etl import answers_path

from ..loaded_models import once


class Answers:
    def __init__(self, path: Path) -> None:
        self._lock = threading.Lock()
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch(0o600)
            self._file = sqlite3.connect(path, timeout=120, isolation_level=None, check_same_thread=False)
            self._file.execute("create table if not exists answers (request blob primary key, answer text)")
        except (OSError, sqlite3.Error) as error:
            raise OSError(
                f"cannot keep answers in {path} ({error}); set ETL_LLM_CACHE to another file"
            ) from None

    def find(self, request: bytes) -> tuple[str | None] | None:
        with self._lock:
            return self._file.execute("select answer from answers where request = ?", [request]).fetchone()

    def keep(self, request: bytes, answer: str | None) -> str | None:
        """Store an answer, and return the stored one.

        If two workers asked at once, the first answer stands.
        """
        with self._lock:
            upsert = (
                "insert into answers values (?, ?) on conflict do update set answer = answer returning answer"
            )
            return self._file.execute(upsert, [request, answer]).fetchall()[0][0]


@once
def answers() -> Answers:
    return Answers(answers_path())
