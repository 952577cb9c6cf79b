"""Threads and memory follow a container's limits."""

import os

import pytest

from etl.project import machine
from projects import Project

GB = 1 << 30
CONTAINERS = {
    "cgroup 2, limited above its own group": {
        "proc/self/cgroup": "0::/pod/job\n",
        "sys/fs/cgroup/pod/job/cpu.max": "max 100000\n",
        "sys/fs/cgroup/pod/job/memory.max": f"{8 * GB}\n",
        "sys/fs/cgroup/pod/cpu.max": "250000 100000\n",
        "sys/fs/cgroup/pod/memory.max": f"{2 * GB}\n",
        "sys/fs/cgroup/memory.max": "max\n",
    },
    "cgroup 1, with its own group mounted as the top": {
        "proc/self/cgroup": "5:memory:/docker/abc\n3:cpu,cpuacct:/docker/abc\n",
        "sys/fs/cgroup/cpu/cpu.cfs_quota_us": "300000\n",
        "sys/fs/cgroup/cpu/cpu.cfs_period_us": "100000\n",
        "sys/fs/cgroup/memory/memory.limit_in_bytes": f"{2 * GB}\n",
    },
}
UNLIMITED = {
    "proc/self/cgroup": "5:memory:/\n3:cpu,cpuacct:/\n",
    "proc/meminfo": "MemTotal: 4194304 kB\nMemAvailable:    1048576 kB\n",
    "sys/fs/cgroup/cpu/cpu.cfs_quota_us": "-1\n",
    "sys/fs/cgroup/cpu/cpu.cfs_period_us": "100000\n",
    "sys/fs/cgroup/memory/memory.limit_in_bytes": "9223372036854771712\n",
}


@pytest.fixture(autouse=True)
def _sixteen_cores(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(16), raising=False)


@pytest.mark.parametrize("name", CONTAINERS)
def test_a_containers_limits_are_found(tmp_path, name):
    Project(tmp_path).write(CONTAINERS[name])
    assert (machine.cores(tmp_path), machine.container_memory(tmp_path)) == (3, 2 * GB)


def test_without_limits_the_machine_decides(tmp_path):
    assert (machine.cores(tmp_path), machine.free_memory(tmp_path)) == (16, None)
    Project(tmp_path).write(UNLIMITED)
    found = machine.cores(tmp_path), machine.container_memory(tmp_path), machine.free_memory(tmp_path)
    assert found == (16, None, GB)
