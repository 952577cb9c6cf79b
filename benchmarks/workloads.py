"""The small projects in this folder, each beside the fastest peer at the same job."""

import argparse
import json
import shutil
import sys
from collections import Counter
from pathlib import Path

import numpy as np

from benchmarks.commands import HERE, WORKERS, fresh_build
from benchmarks.measure import Cost, measure, middle

PEERS = {
    "refine": "datajuicer",
    "gopher": "dolma",
    "fineweb": "datatrove",
    "tokenize": "datatrove",
    "exact": "dolma",
    "minhash": "datajuicer",
}
# A peer that takes longer runs once.
_BRIEF_SECONDS = 30
_GPT2_END = 50256


def beside_peer(workload: str, options: argparse.Namespace, work: Path) -> None:
    peer = PEERS[workload]
    if not options.peer_python:
        sys.exit(f"Pass --peer-python: a Python that has benchmarks/peers/requirements-{peer}.txt installed.")
    project, target, output = HERE / workload, work / "target", work / "peer"
    command = [options.peer_python, HERE / "peers" / f"run_{peer}.py", workload, options.corpus, output]
    fresh_build(project, target, {})  # compiles

    their_runs: list[Cost] = []
    our_runs = []
    for _ in range(options.runs):
        if not their_runs or their_runs[0].wall_seconds < _BRIEF_SECONDS:
            shutil.rmtree(output, ignore_errors=True)
            their_runs.append(measure([*command, "--workers", WORKERS]))
        our_runs.append(fresh_build(project, target, {"corpus": options.corpus}))
    theirs, ours = middle(their_runs), middle(our_runs)
    outputs = target / "export" / "kept", output
    if workload == "tokenize":
        print(f"{peer:10} {theirs}\n{'etl':10} {ours}")
        print(f"the peer takes {theirs.cpu_seconds / ours.cpu_seconds:.2f} times our CPU")
        own, peers = _sequences_in(outputs[0], "*.bin"), _sequences_in(output, "*.ds")
        print(f"{(own & peers).total():,} of {peers.total():,} documents have the same ids")
        return
    everything, kept, kept_by_peer = (_values_in(folder, "id") for folder in (options.corpus, *outputs))
    print(f"{peer:10} {theirs}   kept {len(kept_by_peer):,}")
    print(f"{'etl':10} {ours}   kept {len(kept):,}")
    print(f"the peer takes {theirs.cpu_seconds / ours.cpu_seconds:.2f} times our CPU")
    differing = len(kept ^ kept_by_peer)
    print(
        f"{1 - differing / len(everything):.3%} of {len(everything):,} verdicts agree ({differing:,} differ)"
    )
    texts, peers_texts = (_values_in(folder, "text") for folder in outputs)
    print(f"{len(texts & peers_texts) / len(peers_texts):.3%} of the texts that the peer wrote are ours too")


def _sequences_in(folder: Path, pattern: str) -> Counter[int]:
    """Their hashes, since the peer takes the files in another order."""
    sequences: Counter[int] = Counter()
    for tokens in (np.fromfile(path, np.uint16) for path in folder.glob(pattern)):
        ends = np.flatnonzero(tokens == _GPT2_END) + 1
        sequences.update(hash(one.tobytes()) for one in np.split(tokens, ends)[:-1])
    return sequences


def _values_in(folder: Path, field: str) -> set[str]:
    return {json.loads(line)[field] for path in folder.glob("*.jsonl") for line in path.open("rb")}
