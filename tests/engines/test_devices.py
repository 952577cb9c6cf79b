"""Batching for devices. Without a GPU, its path runs on the CPU in half precision."""

import threading
from concurrent.futures import ThreadPoolExecutor
from random import Random

import pyarrow as pa
import pytest

from etl import devices
from projects import SOURCE, documents

random = Random(1)
SEQUENCES = [[random.randrange(1, 5) for _ in range(random.randrange(1, 200))] for _ in range(900)]
SUMS = list(map(sum, SEQUENCES))


@pytest.fixture
def torch():
    return pytest.importorskip("torch", reason="`make test-models` has it")


@pytest.fixture
def two_gpus(torch, monkeypatch):
    names = [f"cuda:{number}" for number in range(torch.cuda.device_count())] or ["cpu:0", "cpu:1"]
    lanes = devices._Lanes(names * 2, torch.float16)
    monkeypatch.setattr(devices, "_current_lanes", lambda: lanes)
    return names


def adding(torch, forward=lambda tokens: None, scale=1):
    """A network that gives each sequence's sum, and the types in which it was loaded."""
    loads = []

    def load(dtype):
        loads.append(dtype)
        return torch.nn.Embedding.from_pretrained(torch.arange(5.0)[:, None].to(dtype))

    def summed(model, tokens, mask):
        forward(tokens)
        return (model(tokens)[:, :, 0] * mask * scale).sum(1)

    return devices.Network(load, summed, pad=4), loads


def test_gpus_share_sorted_batches_and_each_loads_one_copy(torch, two_gpus):
    shapes, all_busy = [], threading.Barrier(4, timeout=60)
    network, loads = adding(torch, lambda tokens: (shapes.append(tokens.shape), all_busy.wait()))
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(network.run, [SEQUENCES, pa.array(SEQUENCES)] * 2)) == [SUMS] * 4
    assert loads == [torch.float16] * len(two_gpus)
    assert len(shapes) <= 4 * 8
    assert sum(rows * length for rows, length in shapes) < 4 * 1.3 * sum(map(len, SEQUENCES))


def test_batches_shrink_after_memory_runs_out_and_stay_so(torch, two_gpus):
    room, failures = 5000, []

    def within_room(tokens):
        if tokens.numel() > room:
            failures.append(tokens.numel())
            raise torch.OutOfMemoryError

    network, _ = adding(torch, within_room)
    assert network.run(SEQUENCES) == SUMS and failures
    failures.clear()
    assert network.run(SEQUENCES) == SUMS and not failures
    room = 10
    with pytest.raises(torch.OutOfMemoryError):
        network.run(SEQUENCES)


def test_a_model_that_overflows_float16_moves_to_bfloat16(torch, two_gpus):
    network, loads = adding(torch, scale=1024)
    assert network.run(SEQUENCES) == pytest.approx([1024 * one for one in SUMS], rel=0.01)
    assert loads[-1] == torch.bfloat16


OWN = """
    import torch
    from etl import Batch, udf
    from etl.devices import Network

    def load(dtype):
        with open("loads.log", "a") as log:
            log.write("loaded")
        return torch.nn.Identity()

    network = Network(load, lambda model, tokens, mask: model(mask).sum(1))

    @udf(gpu=True)
    def size(text: Batch[str]) -> Batch[int]:
        return network.run([list(one.encode()) for one in text.to_pylist()])
"""
SIZED = "{{ config(materialized='external') }} select text, size(text) as size from {{ ref('docs') }}"


def test_a_users_udf_gets_the_same_treatment_and_the_device_rebuilds_nothing(torch, project):
    files = {f"data/{name}.jsonl": documents(*(name * size for size in range(1, 40))) for name in "abc"}
    project.write(SOURCE | files | {"udfs/own.py": OWN, "models/sized.sql": SIZED})
    assert "Neural networks run on" in project.run("build").output
    assert project.column("select bool_and(size = length(text)) from sized") == [True]
    assert (project.root / "loads.log").read_text() == "loaded" * max(torch.cuda.device_count(), 1)
    project.run("build", env={"CUDA_VISIBLE_DEVICES": "7"})
    assert not project.having("success")


@pytest.mark.spark
def test_spark_gives_a_gpu_to_the_tasks_that_ask_for_one_and_to_no_others(project):
    given = "(text: str) -> str:\n    from etl import devices\n    return ','.join(devices._share.gpus)\n"
    script = project.root / "gpus.sh"
    conf = {"spark.executor.resource.gpu.amount": 1, "spark.worker.resource.gpu.amount": 1}
    conf["spark.worker.resource.gpu.discoveryScript"] = str(script)
    table = "{{ config(materialized='external') }} select text, "
    files = {
        "gpus.sh": """#!/bin/sh\necho '{"name": "gpu", "addresses": ["3"]}'\n""",
        "profiles/spark.yml": f"type: spark\nmaster: local-cluster[1,2,1024]\nconf: {conf}\n",
        "udfs/own.py": f"from etl import udf\n@udf(gpu=True)\ndef asks{given}@udf\ndef plain{given}",
        "models/a.sql": table + "asks(text) as gpus from {{ ref('docs') }}",
        "models/b.sql": table + "plain(text) as gpus from {{ ref('docs') }}",
        "models/c.sql": table
        + "asks(text) as gpus from {{ ref('docs') }} semi join {{ ref('b') }} using (text)",
        "data/a.jsonl": documents("one", "two"),
    }
    project.write(SOURCE | files)
    script.chmod(0o755)
    project.run("build", "--target", "spark")
    project.target = project.root / "target/spark"
    assert [project.column(f"select distinct gpus from {model}") for model in "abc"] == [
        ["cuda:3"],
        [""],
        ["cuda:3"],
    ]
