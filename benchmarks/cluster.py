"""The standard pipeline on a standalone Spark cluster with its store on S3, while a worker is killed.

It starts and stops everything: SeaweedFS, whose `weed` must be on the path, a master, and three workers,
on hosts that share no folder. It fails unless the exports equal DuckDB's.
"""

import argparse
import importlib.util
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

from benchmarks.commands import new_project
from benchmarks.hosts import Host, network
from etl._user_cache import cache_folder

_WORKERS = ("worker1", "worker2", "worker3")
_UPLOAD = """import boto3, pathlib, time
s3 = boto3.client("s3")
for attempt in range(60):
    try:
        s3.create_bucket(Bucket="corpus")
        break
    except Exception:
        time.sleep(1)
for path in pathlib.Path("corpus").glob("*.jsonl"):
    s3.upload_file(str(path), "corpus", f"input/{path.name}")
"""
_COMPARE = """import json, pathlib, sys
from etl.store.s3 import S3Path
different = []
for ours in pathlib.Path("project/target/dev/export").iterdir():
    folder = S3Path.parse(f"s3://corpus/export/{ours.name}")
    folder /= json.loads((folder / "manifest.json").read_bytes())["prefix"]
    local = {str(path.relative_to(ours)): path.read_bytes() for path in ours.rglob("*") if path.is_file()}
    remote = {name: (folder / name).read_bytes() for name in folder.sizes() if not name.endswith("/")}
    different += [name for name in local | remote if local.get(name) != remote.get(name)]
    print(f"{ours.name}: {len(local)} files, {sum(map(len, local.values())) / 1e6:.0f} MB")
sys.exit(f"These differ from DuckDB's: {different}" if different else print("All are the same as DuckDB's."))
"""


def cluster(options: argparse.Namespace, work: Path) -> None:
    with network(["s3", "driver", *_WORKERS], work) as hosts:
        driver = hosts["driver"]
        settings = _settings(hosts["s3"])
        master = f"spark://{driver.address}:7077"
        _start_s3(hosts["s3"], settings)
        _start_spark(driver, settings, "master.Master", "--host", driver.address)
        workers = [
            _start_spark(
                hosts[name], settings, "worker.Worker", master, "--cores", "1", "--work-dir", "/tmp/work"
            )
            for name in _WORKERS
        ]
        shutil.copytree(options.corpus, driver.folder / "corpus")
        _write_profile(new_project(driver.folder / "project"), master, driver)

        def run(*arguments: str) -> None:
            if driver.start([sys.executable, *arguments], settings).wait():
                sys.exit(1)

        build = ["-m", "etl", "build", "--project-dir", "project", "--vars", "{corpus: 's3://corpus/input'}"]
        run("-c", _UPLOAD)
        run(*build, "--quiet")
        building = driver.start(
            [sys.executable, *build, "--target", "cluster"], settings, stdout=subprocess.PIPE
        )
        for line in building.stdout:
            print(line, end="", flush=True)
            if "START" in line and "main.cleaned" in line:
                _wait_for_a_task(hosts[_WORKERS[0]])
                workers[0].kill()
                print(f"Killed {_WORKERS[0]}.", flush=True)
        log = (driver.folder / "project/target/cluster/spark.log").read_text()
        if building.wait() or "Lost task" not in log:
            sys.exit(f"The build failed, or lost no task. Spark's log ends with:\n{log[-5000:]}")
        run("-c", _COMPARE)


def _settings(s3: Host) -> dict[str, str]:
    spark = importlib.util.find_spec("pyspark")
    assert spark and spark.origin, "pyspark is not installed"
    return {
        "AWS_ENDPOINT_URL": f"http://{s3.address}:8333",
        "AWS_ACCESS_KEY_ID": "dummy",
        "AWS_SECRET_ACCESS_KEY": "dummy-secret-key",
        "AWS_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "SPARK_HOME": str(Path(spark.origin).parent),
        "PYSPARK_PYTHON": sys.executable,
        **{name: os.environ[name] for name in ("PYTHONPATH", "JAVA_HOME") if name in os.environ},
    }


def _start_s3(host: Host, settings: dict[str, str]) -> None:
    sizes = ["-volume.max=64", "-master.volumeSizeLimitMB=1024"]
    host.serve("weed", ["weed", "server", "-s3", "-dir=/tmp", f"-ip={host.address}", *sizes], settings)


def _start_spark(host: Host, settings: dict[str, str], role: str, *arguments: str) -> subprocess.Popen[str]:
    # Each host gets a copy of the compiled kernels, since here they would take turns to compile them.
    if (cache := cache_folder("")).exists():
        shutil.copytree(cache, host.folder / ".cache" / cache.name)
    command = [f"{settings['SPARK_HOME']}/bin/spark-class", f"org.apache.spark.deploy.{role}", *arguments]
    return host.serve("spark", command, settings | {"SPARK_LOCAL_IP": host.address})


def _write_profile(project: Path, master: str, driver: Host) -> None:
    conf = {"spark.speculation": "true", "spark.driver.host": driver.address, "spark.executor.memory": "1g"}
    places = {"store": "s3://corpus/store", "export": "s3://corpus/export"}
    profile = {"type": "spark", "master": master, "conf": conf, **places}
    (project / "profiles/cluster.yml").write_text(json.dumps(profile))


def _wait_for_a_task(worker: Host) -> None:
    """An executor logs each task that it begins."""

    def begun() -> int:
        return sum(path.read_text().count("Running task") for path in worker.folder.glob("work/*/*/stderr"))

    before, deadline = begun(), time.monotonic() + 120
    while begun() == before and time.monotonic() < deadline:
        time.sleep(0.05)
