"""The small projects in this folder, each beside the fastest peer at the same job."""

import argparse
import json
import shutil
import subprocess
import sys
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.commands import HERE, WORKERS, fresh_build, plain_copy, query
from benchmarks.duplicates import shingles_of
from benchmarks.measure import Cost, measure, middle

# A peer that takes longer runs once.
_BRIEF_SECONDS = 30
_GPT2_END = 50256
_PAIR_THRESHOLD = 0.7


class Outputs(NamedTuple):
    corpus: Path
    target: Path
    peer: Path

    @property
    def ours(self) -> Path:
        return self.target / "export" / "kept"


def _same_verdicts(outputs: Outputs) -> float:
    everything, kept, kept_by_peer = (
        _values_in(folder, "id") for folder in (outputs.corpus, outputs.ours, outputs.peer)
    )
    texts, peers_texts = (_values_in(folder, "text") for folder in (outputs.ours, outputs.peer))
    print(f"  we keep {len(kept):,} and the peer {len(kept_by_peer):,}")
    print(f"  {len(texts & peers_texts) / len(peers_texts):.2%} of the texts that it wrote are ours too")
    return 1 - len(kept ^ kept_by_peer) / len(everything)


def _same_texts(outputs: Outputs) -> float:
    """Not by id, since either side may keep any copy."""
    ours, theirs = (Counter(_all_values(folder, "text")) for folder in (outputs.ours, outputs.peer))
    print(f"  we keep {ours.total():,} and the peer {theirs.total():,}")
    return (ours & theirs).total() / (ours | theirs).total()


def _same_ids(outputs: Outputs) -> float:
    ours, theirs = _sequences_in(outputs.ours, "*.bin"), _sequences_in(outputs.peer, "*.ds")
    return (ours & theirs).total() / (ours | theirs).total()


def _rightly_removed(outputs: Outputs) -> float:
    """The share of removed documents that have a close cluster mate, by exact Jaccard similarity."""
    texts = dict(query(outputs.target, "select doc_id, text from documents"))
    clusters = query(outputs.target, "select kept_doc_id, list(doc_id) from duplicates group by all")
    ours, theirs = (len(_values_in(folder, "id")) for folder in (outputs.ours, outputs.peer))
    print(f"  we keep {ours:,} and the peer {theirs:,}")
    verdicts = []
    for kept, removed in clusters:
        shingles = {member: shingles_of(texts[member]) for member in (kept, *removed)}
        for member in removed:
            own, mates = shingles[member], (other for mate, other in shingles.items() if mate != member)
            verdicts.append(any(len(own & other) >= _PAIR_THRESHOLD * len(own | other) for other in mates))
    return sum(verdicts) / len(verdicts)


class Workload(NamedTuple):
    peer: str
    # The peer's CPU seconds over ours, that a release must reach.
    least_lead: float
    agreement: Callable[[Outputs], float]
    least_agreement: float


WORKLOADS = {
    "exact": Workload("dolma", 1, _same_texts, 1),
    "gopher": Workload("dolma", 20, _same_verdicts, 0.99),
    "minhash": Workload("datajuicer", 10, _rightly_removed, 0.99),
    "refine": Workload("datajuicer", 12, _same_verdicts, 0.99),
    "tokenize": Workload("datatrove", 10, _same_ids, 1),
    "fineweb": Workload("datatrove", 60, _same_verdicts, 0.95),
}


class Comparison(NamedTuple):
    ours: Cost
    theirs: Cost
    copy: Cost
    agreement: float

    @property
    def lead(self) -> float:
        return self.theirs.cpu_seconds / self.ours.cpu_seconds


def beside_peers(options: argparse.Namespace, work: Path) -> None:
    """Exits with an error if a workload falls short of its lead or its agreement."""
    names = options.only or list(WORKLOADS)
    pythons = {name: install_peer(WORKLOADS[name].peer, options.peers) for name in names}
    results = {name: _compare(name, pythons[name], options, work) for name in names}
    print("\nworkload  peer        lead  needs  over the copy  our peak  its peak   agree")
    short = []
    for name, result in results.items():
        peer, least_lead, _, least_agreement = WORKLOADS[name]
        short += [name] * (result.lead < least_lead or result.agreement < least_agreement)
        print(
            f"{name:9} {peer:10} {result.lead:5.1f}x {least_lead:4}x "
            f"{result.ours.cpu_seconds / result.copy.cpu_seconds:13.1f}x "
            f"{result.ours.peak_bytes / 1e6:6.0f} MB {result.theirs.peak_bytes / 1e6:6.0f} MB "
            f"{result.agreement:7.2%}"
        )
    if short:
        sys.exit(f"Short of the mark: {', '.join(short)}")


def install_peer(peer: str, folder: Path) -> Path:
    """The Python of an environment that has the peer's pinned packages."""
    wanted, home = HERE / "peers" / f"requirements-{peer}.txt", folder / peer
    python, installed = home / "bin" / "python", home / "requirements.txt"
    if not installed.exists() or installed.read_bytes() != wanted.read_bytes():
        print(f"Installing {peer} into {home}", flush=True)
        subprocess.run([sys.executable, "-m", "venv", "--clear", home], check=True)
        quietly = ["--quiet", "--disable-pip-version-check"]
        subprocess.run([python, "-m", "pip", "install", *quietly, "--no-deps", "-r", wanted], check=True)
        shutil.copy(wanted, installed)
    return python.absolute()


def _compare(name: str, python: Path, options: argparse.Namespace, work: Path) -> Comparison:
    workload, outputs = WORKLOADS[name], Outputs(options.corpus, work / "target", work / "peer")
    command = [python, HERE / "peers" / f"run_{workload.peer}.py", name, outputs.corpus, outputs.peer]
    fresh_build(HERE / name, outputs.target, {})  # compiles and downloads

    ours, theirs, copies = list[Cost](), list[Cost](), list[Cost]()
    for _ in range(options.runs):
        if not theirs or theirs[0].wall_seconds < _BRIEF_SECONDS:
            shutil.rmtree(outputs.peer, ignore_errors=True)
            theirs.append(measure([*command, "--workers", WORKERS]))
        copies.append(plain_copy(outputs.corpus, work))
        ours.append(fresh_build(HERE / name, outputs.target, {"corpus": outputs.corpus}))
    print(name)
    for label, costs in (("etl", ours), (workload.peer, theirs), ("plain copy", copies)):
        print(f"  {label:10} {middle(costs)}", flush=True)
    return Comparison(middle(ours), middle(theirs), middle(copies), workload.agreement(outputs))


def _sequences_in(folder: Path, pattern: str) -> Counter[int]:
    """Their hashes, since the peer takes the files in another order."""
    sequences: Counter[int] = Counter()
    for tokens in (np.fromfile(path, np.uint16) for path in folder.glob(pattern)):
        ends = np.flatnonzero(tokens == _GPT2_END) + 1
        sequences.update(hash(one.tobytes()) for one in np.split(tokens, ends)[:-1])
    return sequences


def _values_in(folder: Path, field: str) -> set[str]:
    return set(_all_values(folder, field))


def _all_values(folder: Path, field: str) -> list[str]:
    return [json.loads(line)[field] for path in folder.glob("*.jsonl") for line in path.open("rb")]
