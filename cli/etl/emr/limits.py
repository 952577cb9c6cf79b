"""Check a request against AWS's upper limits, which botocore knows and does not check."""

from collections.abc import Iterator
from typing import Any

# The limit for all of a step's arguments together. The API's model has only the limit for each one.
_STEP_CHARACTERS = 10_240


def excesses(value: Any, shape: Any, name: str) -> Iterator[str]:
    most = shape.metadata.get("max")
    if most and isinstance(value, str | list | dict) and len(value) > most:
        yield f"{name} has a length of {len(value):,}, and AWS allows {most:,}"
    if name == "Args" and (size := sum(map(len, value))) > _STEP_CHARACTERS:
        yield f"the step's arguments have {size:,} characters, and AWS allows {_STEP_CHARACTERS:,}"
    if shape.type_name == "structure":
        for key, item in value.items():
            yield from excesses(item, shape.members[key], key)
    elif shape.type_name == "list":
        for item in value:
            yield from excesses(item, shape.member, f"an item of {name}")
    elif shape.type_name == "map":
        for key, item in value.items():
            yield from excesses(item, shape.value, key)
