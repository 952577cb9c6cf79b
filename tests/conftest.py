import shutil

import pytest
from hypothesis import settings

from projects import Project, Reader, run_etl

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=150)
settings.load_profile("seeded")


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
    made.run("build")
    return made


@pytest.fixture
def pipeline(built_starter, tmp_path):
    """A copy of the built starter, to change."""
    shutil.copytree(built_starter.root, tmp_path / "starter")
    return Project(tmp_path / "starter")


def pytest_addoption(parser):
    parser.addoption("--fuzz-rounds", type=int, default=300, help="mutations of each sample file")


@pytest.fixture
def fuzz_rounds(request):
    return request.config.getoption("--fuzz-rounds")
