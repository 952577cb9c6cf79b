"""The benchmark projects build."""

import pytest

from etl.loader import Windows
from projects import REPOSITORY, Project


def kept_by(workload, target):
    project = Project(REPOSITORY / "benchmarks" / workload)
    project.target = target
    project.run("build", "--target-path", target)
    return project.exported("kept")


@pytest.mark.parametrize("workload", ["gopher", "fineweb", "refine"])
def test_the_filtering_workloads_keep_english_prose_and_drop_junk(tmp_path, workload):
    kept = {row["meta"]["planted"] for row in kept_by(workload, tmp_path)}
    assert "clean" in kept
    assert not kept & {"spam", "boilerplate"}
    # That recipe asks for 20 words, which some of the short texts have.
    assert ("too_short" in kept) == (workload == "refine")


@pytest.mark.parametrize("workload", ["exact", "minhash"])
def test_the_dedup_workloads_keep_one_of_each_text_or_family(tmp_path, workload):
    kept = kept_by(workload, tmp_path)
    assert len({row["text"] for row in kept}) == len(kept) > 450
    families = [row["meta"].get("copy_of", row["id"]) for row in kept]
    assert (len(set(families)) == len(families)) == (workload == "minhash")


def test_the_tokenize_workload_ends_each_document_once(built_starter, tmp_path):
    tokenizer = built_starter.target / "export/tokenized/tokenizer.json"
    Project(REPOSITORY / "benchmarks/tokenize").run("build", "--target-path", tmp_path, tokenizer=tokenizer)
    (stream,) = windows = Windows(tmp_path / "export/kept", 1_000_000)
    ends = stream["target_ids"][stream["loss_mask"]] == windows.end_token_id
    assert [ends.sum()] == built_starter.column("select count(*) from documents")


def test_the_bad_order_and_the_good_one_keep_the_same_rows(tmp_path):
    project = Project(REPOSITORY / "benchmarks/passes")
    project.target = tmp_path
    project.run("build", "--target-path", tmp_path, "--exclude", "kernels")
    assert project.column("from badly_ordered") == project.column("from well_ordered") != []
