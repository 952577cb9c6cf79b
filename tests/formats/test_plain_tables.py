"""Sources with `format: table`."""

import gzip
import json
import zipfile
from datetime import date
from io import BytesIO

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from clusters import contents, on_target
from projects import SOURCE, documents, jsonl

JOINED = """{{ config(materialized='table') }}
    select * from {{ ref('docs') }} left join {{ source('extra', 'scores') }} using (id) where score > 0.2"""


def parquet(**columns):
    pq.write_table(pa.table(columns), buffer := BytesIO())
    return buffer.getvalue()


def declared(project, **settings):
    table = {"name": "scores", "path": "scores", "format": "table", **settings}
    return project.write(
        {"models/extra.yml": json.dumps({"sources": [{"name": "extra", "tables": [table]}]})}
    )


def read(project, files, expect=0, **settings):
    project.write({f"scores/{name}": content for name, content in files.items()})
    return declared(project, **settings).run("build", expect=expect).output


def rows(project):
    return project.query("from extra.scores")


def types(project):
    return {name: kind for name, kind, *_ in project.query("describe extra.scores")}


def test_a_table_is_joined_and_a_sample_has_all_of_it(project):
    records = [{"id": name, "text": "A text"} for name in ("7", "007", "x")]
    project.write(SOURCE | {"data/a.jsonl": jsonl(records), "models/joined.sql": JOINED})
    assert "`format: table`" in read(
        project, {"a.csv": "id,score\n1,1\n2,1\n7,0.1\n007,0.9\n"}, 1, format=None
    )
    assert "its columns are id varchar, score double" in read(project, {})
    assert project.query("select id, score from joined") == [("007", 0.9)]
    assert project.rebuilt_by() == set()
    assert "score = 0.1, needs > 0.2" in project.run("why", "7").stdout

    project.run("build", "--sample", 2)
    assert project.show("select id from joined", "--sample", 2) == [{"id": "007"}]
    assert "extra.scores is a plain table" in project.run("sample", "ci").output
    assert [path.name for path in (project.root / "ci").iterdir()] == ["corpus"]

    project.write({"scores/b.csv": "id,score\nx,1\n"})
    assert "Would need" in project.run("build", "--dry-run").output
    assert project.rebuilt_by() == {"joined"}
    assert project.column("select id from joined order by id") == ["007", "x"]


def test_cells_get_the_narrowest_type_that_loses_nothing(project):
    table = {
        "id": ("1", "2", "VARCHAR", "1", "2"),
        "code": ("7", "007", "VARCHAR", "7", "007"),
        "hash": ("1", "9" * 20, "VARCHAR", "1", "9" * 20),
        "votes": ("3", "NA", "BIGINT", 3, None),
        "score": ("1", "1e-300", "DOUBLE", 1, 1e-300),
        "share": ("5%", "12.5 %", "DOUBLE", 0.05, 0.125),
        "is_good": ("TRUE", "false", "BOOLEAN", True, False),
        "country": ("NA", "DE", "VARCHAR", "NA", "DE"),
        'it\'s "{}"': ("", "a", "VARCHAR", None, "a"),
        "line": ("1.10", "2", "VARCHAR", "1.10", "2"),
        "day": ("2024-01-31", "", "DATE", date(2024, 1, 31), None),
    }
    header = ",".join('"' + name.replace('"', '""') + '"' for name in table)
    files = {f"{at}.csv": f"{header}\n{','.join(one[at] for one in table.values())}\n" for at in (0, 1)}
    said = read(project, files, column_types={"Day": "date", "line": "text"})
    assert types(project) == {name: one[2] for name, one in table.items()}
    assert rows(project) == [tuple(one[at] for one in table.values()) for at in (3, 4)]
    assert "1 cell of `votes` became null" in said and "WARN=0" in said


def test_files_of_all_formats_make_one_table(project):
    with zipfile.ZipFile(archive := BytesIO(), "w") as packed:
        packed.writestr("lang=de/e.tsv", "id\tscore\n005\t5\n")
    files = {
        "a.csv": "Scores of May\r\n\r\nid;score;\r\n001;0,5;\r\n;;\r\n".encode("utf-16"),
        "b.jsonl.gz": gzip.compress(jsonl([{"Score": 2, "id": 2, "tags": ["x"], "zip": "12"}])),
        "c.parquet": parquet(id=[3], score=pa.array([0.25], pa.float32()), vector=[[1.5]]),
        "d.json": '{"data": [{"id": "004", "score": null}]}',
        "e.zip": archive.getvalue(),
        "README.md": "About these scores",
    }
    assert "has no column `vector` in a.csv" in read(project, files)
    assert rows(project) == [
        ("001", 0.5, None, None, None, None),
        ("2", 2, '["x"]', "12", None, None),
        ("3", 0.25, None, None, [1.5], None),
        ("004", None, None, None, None, None),
        ("005", 5, None, None, None, "de"),
    ]


@pytest.mark.parametrize(
    ("content", "cells"),
    [
        ("id,score\na,1\nb,#DIV/0!\n", ["1", "#DIV/0!"]),
        ('id,score\na,1\nb,"1,200"\n', ["1", "1,200"]),
        ("id;score\na;3\nb;1.200\n", ["3", "1.200"]),
        ("id;score\na;0,5\nb;1.25\n", ["0,5", "1.25"]),
        ("id,score\na,40\nb,60%\n", ["40", "60%"]),
    ],
)
def test_numbers_in_doubt_stay_text_and_are_named(project, content, cells):
    assert "reads `score` as text, since a.csv:3 holds" in read(project, {"a.csv": content})
    assert [score for _, score in rows(project)] == cells
    said = read(project, {}, 1, column_types={"score": "bigint"})
    assert "a.csv:" in said and "is not of the type bigint, which the column `score` has" in said


def test_bad_rows_are_rejected_and_bad_files_named(project):
    read(project, {"a.csv": "id,score\na,1\nb\nc,3\n", "b.jsonl": b'{"id": "d", "score": 4}\n{"id": \n'})
    assert rows(project) == [("a", 1), ("c", 3), ("d", 4)]
    assert project.query("select file, line, raw from extra.scores__rejected") == [
        ("a.csv", 3, "b"),
        ("b.jsonl", 2, '{"id": '),
    ]
    cut = {"c.csv.gz": gzip.compress(b"id,score\n" + b"e,word\n" * 300_000)[:-4]}
    assert "c.csv.gz: cannot read the file" in read(project, cut, 1)
    read(project, {}, on_damaged_file="set_aside")
    assert rows(project) == [("a", 1), ("c", 3), ("d", 4)]


@pytest.mark.parametrize(
    ("name", "content", "settings", "said"),
    [
        ("a.csv", "a,0.5\nb,0.7\n", {}, "seems to have no header"),
        ("a.csv", "id,score,Score\na,1,2\n", {}, "two columns have the name 'score'"),
        ("a.csv", "id,score\na,1\n", {"column_types": {"scor": "double"}}, "did you mean `score`"),
        ("a.csv", "id,score\na,1\n", {"column_types": {"score": "dubble"}}, "the type 'dubble'"),
        ("a.csv", "id,score\na,1\n", {"append_only": True}, "`append_only` is for documents"),
        ("a.csv", "text\na\n", {"format": None, "column_types": {"a": "int"}}, "only for a plain table"),
        ("a.xlsx", b"PK\x05\x06" + bytes(18), {"path": "scores/a.xlsx"}, "save its sheet as CSV"),
    ],
)
def test_mistakes_are_explained(project, name, content, settings, said):
    assert said in read(project, {name: content}, 1, **settings)


def test_a_remote_table(project, s3):
    s3.put_object(Bucket="corpus", Key="scores/a.parquet", Body=parquet(id=["007"], score=[1]))
    s3.put_object(Bucket="corpus", Key="scores/b.csv", Body=b"id,score\n008,0.5\n")
    read(project, {}, path="s3://corpus/scores")
    assert rows(project) == [("007", 1), ("008", 0.5)]


@pytest.mark.spark
def test_spark_joins_the_same_rows(project):
    files = {"data/a.jsonl": documents("a", "b", "c"), "profiles/spark.yml": "type: spark"}
    project.write(SOURCE | files | {"models/joined.sql": JOINED})
    read(project, {"a.csv": "id,score\n0,0.5\n01,1\n", "b.parquet": parquet(id=[2], score=[3], tags=[["x"]])})
    project.run("build", "--target", "spark")
    assert project.column("select id from joined order by id") == ["0", "2"]
    assert contents(on_target(project, "spark"), "joined") == contents(project, "joined")


def test_the_site_knows_the_columns_before_a_build(project):
    declared(project).write({"scores/a.csv": "id,helpfulness\na,1\n", "scores/b.parquet": parquet(wit=[1.5])})
    project.write(
        {"models/all.sql": "select helpfulness + wit as total from {{ source('extra', 'scores') }}"}
    )
    project.run("docs", "generate")
    page = (project.target / "docs.html").read_text()
    assert "BIGINT" in page and "Binder Error" not in page
    assert not list(project.target.rglob("*.parquet"))


def test_a_table_by_doc_id_is_purged_and_is_no_origin(project):
    kept = """{{ config(materialized='table', export='jsonl') }}
        select doc_id, text, score from {{ ref('docs') }} join {{ source('extra', 'scores') }} using (doc_id)
        anti join {{ ref('taken_down') }} using (doc_id)"""
    project.write(SOURCE | {"data/a.jsonl": documents("Gone", "Stays")}).run("build")
    gone, stays = project.column("select doc_id from docs")
    models = {
        "seeds/takedowns.csv": "kind,entry\nid,0\n",
        "models/taken_down.sql": "{{ config(materialized='table', allow_empty=true) }} select doc_id "
        "from {{ ref('docs') }} semi join {{ ref('takedowns') }} on id = entry::varchar",
        "models/kept.sql": kept,
    }
    read(project.write(models), {"a.csv": f"doc_id,score,source\n{gone},1,judge\n{stays},2,judge\n"})
    (origins,) = (project.target / "export/kept/_provenance").iterdir()
    assert pq.read_table(origins)["source"].to_pylist() == ["corpus"]
    project.run("pin", "first")
    project.run("purge", "--yes")
    assert rows(project) == [(stays, 2, "judge")]
    assert project.rebuilt_by() == set()
    assert "extra.scores" in project.run("du").output
    project.run("docs", "generate")
    project.run("report")
    assert "judge" not in (project.target / "report.html").read_text()
