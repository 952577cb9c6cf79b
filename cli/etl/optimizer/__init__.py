"""Make a query cheaper, and leave its rows as they are. `passes.py` has the passes, in order."""

PASS_NAMES = ("remember", "cache", "fuse", "reorder", "offload")
