"""Rows reach their numbered files in a number of writes that follows their bytes."""

from functools import partial

import numpy as np
import pyarrow as pa
import pytest

from etl.engines import piles
from etl.engines.workers import map_in_order


def deal(folder, count, tables):
    made = piles.Piles(folder, count)
    threads = partial(map_in_order, threads=3)
    list(threads(made.add, tables))
    made.finish(threads)
    return made


@pytest.mark.parametrize("count", [1, 4, 5, 16, 17, 125, 126])
def test_each_row_reaches_its_file(tmp_path, monkeypatch, count):
    monkeypatch.setattr(piles, "_MOST_PILES", 5)
    monkeypatch.setattr(piles, "HAND_BYTES", 500)
    numbers = np.append(np.random.default_rng(count).integers(count, size=299), count - 1)
    table = pa.table({"row": np.arange(300), piles.NUMBER: numbers})
    made = deal(tmp_path / "piles", count, [table[start : start + 50] for start in range(0, 300, 50)])
    for number in range(count):
        rows = piles.rows_in_pile(made.path(number))
        assert sorted(rows["row"].to_pylist() if rows else []) == np.flatnonzero(numbers == number).tolist()
    assert len(list((tmp_path / "piles").iterdir())) == len(set(numbers))


def test_ten_times_the_rows_and_files_take_far_fewer_than_a_hundred_times_the_writes(tmp_path, monkeypatch):
    writes, append = [], piles.append
    monkeypatch.setattr(piles, "append", lambda *given: (writes.append(1), append(*given)))
    monkeypatch.setattr(piles, "_MOST_PILES", 8)
    monkeypatch.setattr(piles, "HAND_BYTES", 8 * 1000)
    counted = []
    for count in (20, 200):
        writes.clear()
        random = np.random.default_rng(0)
        tables = [pa.table({piles.NUMBER: random.integers(count, size=1000)}) for _ in range(count)]
        deal(tmp_path / str(count), count, tables)
        counted.append(len(writes))
    assert counted[1] < 25 * counted[0]
