"""Sizes that bound memory. They are constants so that parts never depend on the machine."""

PART_BYTES = 16 << 20
ROW_GROUP_BYTES = 4 << 20
