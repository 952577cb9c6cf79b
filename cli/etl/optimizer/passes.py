"""Run the optimizer's passes over a query, in order."""

from collections.abc import Callable, Collection

from etl.compiler.queries import Query
from etl.optimizer.cache import keep_ephemerals, remember
from etl.optimizer.fuse import merge_repeats, share_hand_overs
from etl.optimizer.offload import offload
from etl.optimizer.plan import Plan, Setting
from etl.optimizer.reorder import reorder

PASSES: list[tuple[str, Callable[[Plan], None]]] = [
    ("remember", remember),  # first, so that samples are remembered too
    ("cache", keep_ephemerals),
    ("fuse", merge_repeats),  # before the ordering, which then knows what conditions share
    ("reorder", reorder),
    ("fuse", share_hand_overs),  # after it, since only calls on the same rows can go together
    ("offload", offload),
]


def optimize(query: Query, setting: Setting, skipped: Collection[str]) -> Plan:
    plan = Plan(query, setting)
    for name, apply in PASSES:
        if name not in skipped:
            apply(plan)
    return plan
