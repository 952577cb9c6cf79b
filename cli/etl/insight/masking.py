"""Hide personal data in what is shown or shared, whatever the project's own vars say of it."""

from collections.abc import Sequence

from etl.formats.arrays import strings
from etl.runner.workspace import Workspace

# The library's, unless the project has its own.
MASKING_UDF = "mask_pii"


def masked(workspace: Workspace, texts: Sequence[str]) -> list[str]:
    """Cut an excerpt afterwards: half an address would not be found."""
    if not texts:
        return []
    import pyarrow as pa

    rows = pa.table({"text": strings(texts)})
    with workspace.engine.whole({}, [MASKING_UDF]) as connection:
        return [
            text
            for (text,) in connection.over_batch(rows, f"select {MASKING_UDF}(text) from batch").fetchall()
        ]
