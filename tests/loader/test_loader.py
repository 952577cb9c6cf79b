"""From exported token files to batches."""

import json
import os
import pickle
import shutil
import subprocess
import sys
import threading
from itertools import islice

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from etl.loader import Loader, Windows
from etl.loader.shuffle import shuffled
from etl.loader.worker_count import Tuner
from projects import REPOSITORY, need_torch, wait_until


@pytest.fixture(scope="module")
def folder(built_starter):
    return built_starter.target / "export/tokenized"


@pytest.fixture(scope="module")
def small(folder, tmp_path_factory):
    """The first 200 tokens, in files that are cut anywhere. The loader reads only the head of an index."""
    made = shutil.copytree(folder, tmp_path_factory.mktemp("small") / "tokens")
    end = Windows(folder, 1).end_token_id
    tokens = np.array([end if number % 17 in (3, 4) else number for number in range(200)], np.uint16)
    for number, piece in enumerate(np.split(tokens, [0, 50, 52, 130])):
        piece.tofile(made / f"part-{number:05}.bin")
        shutil.copy(folder / "part-00000.idx", made / f"part-{number:05}.idx")
    metadata = json.loads((made / "metadata.json").read_text())
    (made / "metadata.json").write_text(json.dumps(metadata | {"tokens": 200}))
    return made, tokens.tolist(), end


def samples_of(batches):
    return [sample for batch in batches for sample in batch["sample_ids"].tolist() if sample >= 0]


def test_windows_in_order_give_the_export_back(built_starter, folder):
    batches = list(Loader(Windows(folder, 128), 8, shuffle=False))
    targets = np.concatenate([batch["target_ids"][batch["loss_mask"]] for batch in batches])
    assert (
        targets.tolist()
        == built_starter.column("select flatten(list(tokens order by position)) from tokenized")[0][1:]
    )


@given(st.integers(1, 210), st.integers(1, 60))
def test_a_window_is_a_slice_with_positions_that_start_again_in_each_document(small, length, stride):
    folder, tokens, end = small
    padded, learned = tokens + [end] * 300, set()
    for number, window in enumerate(Windows(folder, length, stride=stride)):
        start = number * stride
        inputs, positions, segments = padded[start : start + length], [0], [0]
        for token in inputs[:-1]:
            positions.append(0 if token == end else positions[-1] + 1)
            segments.append(segments[-1] + (token == end))
        assert {name: array.tolist() for name, array in window.items()} == {
            "input_ids": inputs,
            "target_ids": padded[start + 1 : start + length + 1],
            "loss_mask": [at < 200 for at in range(start + 1, start + length + 1)],
            "position_ids": positions,
            "segment_ids": segments,
            "sample_ids": number,
        }
        own = set(range(start + 1, min(start + length + 1, 200)))
        assert own - learned
        learned |= own
    assert learned == {at for at in range(1, 200) if (at - 1) % stride < length}


@given(st.integers(1, 3000), st.integers(0, 9))
def test_the_shuffle_is_a_permutation(count, seed):
    assert sorted(shuffled(np.arange(count), count, seed, 0)) == list(range(count))


def test_the_shuffle_mixes_and_saved_states_can_rely_on_it():
    first, second = (shuffled(np.arange(10_000), 10_000, 1, epoch) for epoch in (0, 1))
    assert abs(np.corrcoef([np.arange(10_000), first, second, np.roll(first, 1)]) - np.eye(4)).max() < 0.05
    assert shuffled(np.array([0, 10**12 - 1]), 10**12, 1, 0).tolist() == [384436517129, 626817658528]


@given(
    st.lists(
        st.tuples(st.integers(1, 5), st.integers(1, 4), st.integers(0, 2), st.integers(0, 6)), max_size=4
    )
)
def test_each_sample_comes_once_whatever_the_ranks_between_checkpoints(small, runs):
    windows = Windows(small[0], 4)
    seen, state = [], Loader(windows, 1).state_dict()
    for batch_size, ranks, workers, steps in [*runs, (3, 2, 0, None)]:
        if state["epoch"] == 0:
            loaders = [
                Loader(windows, batch_size, rank=rank, world_size=ranks, workers=workers)
                for rank in range(ranks)
            ]
            for loader in loaders:
                loader.load_state_dict(state)
            for step in zip(*(list(islice(loader, steps)) for loader in loaders), strict=True):
                seen += np.array([batch["sample_ids"] for batch in step]).T.ravel().tolist()
                assert all(
                    batch["loss_mask"].any(axis=1).tolist() == list(batch["sample_ids"] >= 0)
                    for batch in step
                )
            state = loaders[0].state_dict()
            assert all(loader.state_dict() == state for loader in loaders)
    assert [sample for sample in seen if sample >= 0] == samples_of(Loader(windows, 1))
    assert (state["epoch"], state["place"]) == (1, 0)


RESUME = """
import json, sys
from etl.loader import Loader, Windows
loader = Loader(Windows(sys.argv[1], 256), 8, workers=2)
loader.load_state_dict(json.loads(sys.argv[2]))
print(json.dumps([batch["sample_ids"].tolist() for _ in range(loader.epoch, 2) for batch in loader]))
assert not {"duckdb", "pyarrow", "torch", "jinja2", "yaml"} & set(sys.modules)
"""


def test_a_new_process_goes_on_as_an_unbroken_run_would(folder):
    loader = Loader(Windows(folder, 256), 8, workers=2)
    steps = [(batch["sample_ids"].tolist(), loader.state_dict()) for _ in range(2) for batch in loader]
    assert steps[0][0] != steps[len(loader)][0]
    for done in (5, len(loader), len(steps)):
        command = [sys.executable, "-c", RESUME, folder, json.dumps(steps[done - 1][1])]
        assert json.loads(subprocess.check_output(command)) == [samples for samples, _ in steps[done:]]


def test_what_does_not_belong_together_is_refused(folder, small, tmp_path):
    state = Loader(Windows(folder, 8), 1).state_dict()
    for other, said in (
        (Loader(Windows(small[0], 8), 1), "data"),
        (Loader(Windows(folder, 8), 1, seed=2), "seed"),
    ):
        with pytest.raises(ValueError, match=f"the state has the {said}"):
            other.load_state_dict(state)
    copy = shutil.copytree(folder, tmp_path / "copy")
    assert len(Windows([folder, copy], 1)) == 2 * len(Windows(folder, 1)) + 1
    (copy / "tokenizer.json").write_text("{}")
    with pytest.raises(ValueError, match="come from different tokenizers"):
        Windows([folder, copy], 8)
    with pytest.raises(ValueError, match="has no split 'test'"):
        Windows(copy, 8, split="test")
    os.truncate(copy / "part-00000.bin", 1000)
    with pytest.raises(ValueError, match="has 1,000 bytes of tokens"):
        Windows(copy, 8)


def with_process_id(batch):
    if 13 in batch["sample_ids"]:
        raise KeyError("unlucky")
    return batch | {"process": os.getpid()}


def dies(batch):
    os._exit(3)


@pytest.mark.parametrize("processes", [False, True])
def test_transforms_keep_the_order_and_a_failed_batch_is_not_skipped(small, processes):
    threads, batches = threading.active_count(), []
    loader = Loader(
        Windows(small[0], 4), 2, shuffle=False, transform=with_process_id, workers=2, processes=processes
    )
    with pytest.raises((KeyError, RuntimeError), match="unlucky"):
        batches.extend(loader)
    assert samples_of(batches) == list(range(12))
    assert {batch["process"] != os.getpid() for batch in batches} == {processes}
    assert loader.state_dict()["place"] == 12
    wait_until(lambda: threading.active_count() <= threads)


def test_a_worker_that_dies_is_an_error(small):
    with pytest.raises(RuntimeError, match="ended with the code 3"):
        list(Loader(Windows(small[0], 4), 2, transform=dies, workers="auto", processes=True))


def test_the_tuner_follows_demand_and_stops_at_the_cores():
    tuner, count, now = Tuner(32), 1, 0.0
    # The seconds of a step and of making a batch, the cores, and the best count.
    for step, work, cores, best in [
        (0.01, 0.055, 99, 6),
        (0.004, 0.05, 99, 13),
        (0.03, 0.05, 99, 2),
        (0.001, 0.05, 4, 4),
    ]:
        counts, end = [], now + 60
        while now < end:
            busy = work * max(count / cores, 1)
            asked, now = now + step, now + max(step, busy / count)
            count = tuner.count_after_batch(count, asked, now, busy if now > asked else work)
            counts.append(count)
        assert abs(np.median(counts[len(counts) // 2 :]) - best) <= 1


def test_windows_survive_being_sent_to_a_process(folder):
    windows = Windows(folder, 16)
    assert len(sent := pickle.dumps(windows)) < 2000
    assert pickle.loads(sent)[-2]["input_ids"].tolist() == windows[-2]["input_ids"].tolist()


def with_torch(*arguments):
    environment = os.environ | {"PYTHONPATH": str(REPOSITORY / "cli")}
    return subprocess.check_output([need_torch(), *map(str, arguments)], env=environment, text=True)


def test_the_example_learns_and_resumes(folder, tmp_path):
    def losses(*flags):
        return [
            float(line.split()[-1])
            for line in with_torch(REPOSITORY / "examples/train_tiny.py", folder, *flags).splitlines()
        ]

    unbroken = losses("--steps", 60)
    assert unbroken[-1] < 0.7 * unbroken[0]
    losses("--steps", 30, "--checkpoint", tmp_path / "tiny.pt")
    assert losses("--steps", 60, "--checkpoint", tmp_path / "tiny.pt") == pytest.approx(
        unbroken[-2:], abs=0.002
    )


def test_windows_are_a_pytorch_dataset(folder):
    script = """if True:
        import sys, torch, etl.loader
        batches = torch.utils.data.DataLoader(etl.loader.Windows(sys.argv[1], 256), 8, True, num_workers=2)
        print(sorted(torch.cat([batch["sample_ids"] for batch in batches]).tolist()))"""
    assert json.loads(with_torch("-c", script, folder)) == list(range(len(Windows(folder, 256))))


def test_a_corpus_far_larger_than_memory_resumes_near_its_end(folder, tmp_path):
    """A sparse file of 256 GiB. A stored shuffle, or a replay, would never finish."""
    copy, size = shutil.copytree(folder, tmp_path / "copy"), 2**37
    with (copy / "part-00000.bin").open("wb") as file:
        file.seek(2 * (size - 3))
        file.write(np.array([7, 8, 9], np.uint16).tobytes())
    metadata = json.loads((copy / "metadata.json").read_text())
    (copy / "metadata.json").write_text(json.dumps(metadata | {"tokens": size}))
    windows = Windows(copy, 4, stride=1)
    assert windows[-1]["target_ids"].tolist() == [0, 7, 8, 9]
    loader = Loader(windows, 8)
    loader.load_state_dict(loader.state_dict() | {"place": len(windows) - 20})
    samples = samples_of(loader)
    assert (len(set(samples)), max(samples) > 2**32, loader.epoch) == (20, True, 1)
    (copy / "part-00000.bin").unlink()
