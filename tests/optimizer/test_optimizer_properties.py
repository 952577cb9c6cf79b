"""Random pipelines give the same rows, in the same order, with the optimizer on and off."""

import re
import shutil
from collections import Counter

import pytest

from clusters import contents, on_target
from pipelines import random_project

PROFILES = {"profiles/plain.yml": "type: duckdb", "profiles/spark.yml": "type: spark"}


def changes_in(output):
    assert "does not fit" not in output
    assert "ran as written" not in output
    return Counter(re.findall(r"^\S+  \w+: (remember|cache|fuse|reorder|offload): ", output, re.MULTILINE))


def assert_same(project, other, models):
    filled = 0
    for model in models:
        expected = contents(on_target(project, "plain"), model)
        assert contents(on_target(project, other), model) == expected, model
        filled += bool(expected[1])
    assert filled > len(models) / 2


@pytest.mark.slow
def test_on_duckdb(project, request):
    for seed in range(request.config.getoption("--pipeline-seeds")):
        files, models = random_project(seed, 20)
        for folder in ("models", "target"):
            shutil.rmtree(project.root / folder, ignore_errors=True)
        project.write(files | PROFILES).run("build", "--target", "plain", "--no-optimize")
        changes = changes_in(project.run("build", "--debug", "--threads", 2).output)
        assert min(changes[name] for name in ("remember", "cache", "fuse", "reorder", "offload")) > 0, changes
        assert_same(project, "dev", models)


@pytest.mark.spark
@pytest.mark.parametrize("is_optimized", [True, False])
def test_on_spark(project, is_optimized):
    files, models = random_project(1000, 12)
    project.write(files | PROFILES).run("build", "--target", "plain", "--no-optimize")
    flags = [] if is_optimized else ["--no-optimize"]
    changes = changes_in(project.run("build", "--debug", "--target", "spark", *flags).output)
    assert bool(changes["fuse"] and changes["reorder"]) == is_optimized
    assert_same(project, "spark", models)
