"""Parse the setting that says how the store's parts are compressed."""

import re
from typing import NamedTuple

COMPRESSION_FIX = "use zstd, a level of it from zstd:1 to zstd:22, lz4 or none"
# A version's fact: its size under the default compression, divided by its actual size. Absent if that is 1.
USUAL_RATIO = "usual_ratio"


class Compression(NamedTuple):
    codec: str = "zstd"
    level: int | None = 1
    # Whether parts are named and weighed as under the default, so that no result depends on the codec.
    is_neutral: bool = False


USUAL = Compression()


def compression_in(written: object, is_neutral: bool = False) -> Compression | None:
    if written in ("lz4", "none"):
        return Compression(str(written), None, is_neutral)
    if not (match := re.fullmatch(r"zstd(?::([1-9]|1[0-9]|2[0-2]))?", str(written))):
        return None
    level = int(match[1] or 1)
    return USUAL if level == USUAL.level else Compression("zstd", level, is_neutral)
