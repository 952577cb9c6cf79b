import os
import shutil
import signal
import subprocess

import pytest
from hypothesis import settings

from etl.engines.spark.requirements import require_spark
from etl.errors import EtlError
from projects import UNFILTERED, Project, Reader, etl_command, run_etl

LONGEST = [
    "test_spark",
    "test_spark_sql",
    "test_emr",
    "test_chat_pipeline",
    "test_optimizer_properties",
    "test_manual",
    "test_months",
    "test_site",
    "test_faults",
    "test_takedowns",
    "test_why",
    "test_releases",
]
MARKED_BY_FIXTURE = {"browser": "browser", "spark_project": "spark"}

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=150)
settings.load_profile("seeded")
# Spark lives too briefly here for Java's optimizing compiler to pay.
BRIEF_JAVA = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:-UsePerfData -Xverify:none"


@pytest.fixture
def project(tmp_path):
    """A project with no models."""
    made = Project(tmp_path / "project")
    made.write({"project.yml": "name: demo\n"})
    return made


@pytest.fixture
def reader(project):
    return Reader(project.root)


@pytest.fixture(scope="session")
def built_starter(tmp_path_factory):
    """What `etl init` makes, built once. Tests only read it."""
    made = Project(tmp_path_factory.mktemp("starter") / "starter")
    run_etl("init", made.root, cwd=made.root.parent)
    made.run("build", env={})
    return made


@pytest.fixture
def pipeline(built_starter, tmp_path):
    """A copy of the built starter, to change."""
    shutil.copytree(built_starter.root, tmp_path / "starter")
    return Project(tmp_path / "starter")


@pytest.fixture
def unfiltered(pipeline):
    return pipeline.write(UNFILTERED)


@pytest.fixture(scope="session")
def moto_server():
    from moto.server import ThreadedMotoServer

    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    yield server
    server.stop()


@pytest.fixture
def s3(moto_server, monkeypatch):
    """A client of a server on loopback, which has the bucket `corpus`."""
    import boto3
    from moto.moto_api._internal import moto_api_backend

    moto_api_backend.reset()
    settings = {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{moto_server.get_host_and_port()[1]}",
        "AWS_ACCESS_KEY_ID": "dummy",
        "AWS_SECRET_ACCESS_KEY": "dummy-secret-key",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    monkeypatch.delenv("AWS_ENDPOINT_URL_S3", raising=False)
    for name, value in settings.items():
        monkeypatch.setenv(name, value)
    client = boto3.client("s3")
    client.create_bucket(Bucket="corpus")
    return client


@pytest.fixture(scope="session")
def browser():
    from browsers import Browser

    with Browser() as started:
        yield started


@pytest.fixture
def start():
    started = []

    def start_build(project, *flags, prelude=None):
        command = [*etl_command(prelude), "build", *map(str, flags)]
        output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        started.append(subprocess.Popen(command, cwd=project.root, start_new_session=True, **output))
        return started[-1]

    yield start_build
    for build in started:
        if build.poll() is None:
            os.killpg(build.pid, signal.SIGKILL)
        build.wait()
        build.stdout.close()


def pytest_addoption(parser):
    parser.addoption("--pipeline-seeds", type=int, default=1, help="projects of random pipelines")
    parser.addoption("--fuzz-rounds", type=int, default=300, help="mutations of each sample file")


def pytest_configure(config):
    # A shell's background job ignores Ctrl-C, and so would the builds that tests interrupt.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    os.environ.setdefault("JAVA_TOOL_OPTIONS", BRIEF_JAVA)


def pytest_runtest_setup(item):
    if item.get_closest_marker("spark"):
        try:
            require_spark()
        except EtlError as error:
            (pytest.fail if os.environ.get("ETL_TEST_SPARK") else pytest.skip)(str(error))


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that share a browser or a build go to one worker. The longest go first, so all end together."""
    for item in items:
        for fixture, marker in MARKED_BY_FIXTURE.items():
            if fixture in item.fixturenames:
                item.add_marker(marker)
        shared = [one.scope for found in item._fixtureinfo.name2fixturedefs.values() for one in found]
        if "browser" in item.fixturenames or item.path.stem == "test_site":
            item.add_marker(pytest.mark.xdist_group("pages"))
        elif "module" in shared:
            item.add_marker(pytest.mark.xdist_group(item.path.stem))
    items.sort(key=lambda item: LONGEST.index(item.path.stem) if item.path.stem in LONGEST else len(LONGEST))


@pytest.fixture
def fuzz_rounds(request):
    return request.config.getoption("--fuzz-rounds")
