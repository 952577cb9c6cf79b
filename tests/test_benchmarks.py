"""The benchmark projects build."""

from projects import REPOSITORY, Project


def test_the_gopher_workload_keeps_english_prose_and_drops_junk(tmp_path):
    gopher = Project(REPOSITORY / "benchmarks/gopher")
    gopher.target = tmp_path
    gopher.run("build", "--target-path", tmp_path)
    kept = {row["meta"]["planted"] for row in gopher.exported("kept")}
    assert "clean" in kept
    assert not kept & {"spam", "boilerplate", "too_short"}
