"""Seeds and YAML, as spreadsheets and Notepad save them."""

import pytest


def test_a_seed_with_empty_columns_and_a_header_in_another_case(project):
    project.write({"project.yml": "name: demo\nseeds: {+column_types: {weight: double}}"})
    project.write({"seeds/s.csv": "WEIGHT,,\n2,,\n  \n"}).run("seed")
    assert project.show("from s") == [{"weight": 2.0}]


def test_seeds_as_spreadsheets_save_them(project):
    project.write(
        {
            "seeds/s.csv": 'name;zip;n;share;ok\r\n"Zoë; Ann";007;1;0.5;TRUE\r\n;010;;2;false\r\n\r\n'.encode(
                "cp1252"
            )
        }
    ).run("seed")
    assert project.query("from s") == [("Zoë; Ann", "007", 1, 0.5, True), (None, "010", None, 2.0, False)]
    assert (
        "s.csv:3: this row has 3 cells"
        in project.write({"seeds/s.csv": "a,b\n1,2\n1,2,3\n"}).run("seed", expect=1).output
    )


def test_every_way_of_saving_a_seed_gives_the_same_rows(project):
    plain = "source,weight\nbücher,0.5\nweb,2\n"
    german = "source;weight\r\nbücher;0,5\r\nweb;2\r\n"
    forms = {
        "marked.csv": plain.encode("utf-8-sig"),
        "wide.CSV": plain.replace(",", "\t").encode("utf-16"),
        "german.csv": german.encode("cp1252"),
        "stated.csv": f"sep=;\r\n{german}".encode(),
        "titled.csv": f"Mix weights;\r\n;\r\n{german};\r\n".encode(),
        "typed.csv": 'weight, source\n0.5, "bücher"\n2, web\n'.encode(),
        "headed.csv": f"Mix weights\n{plain}".encode(),
        "spaced.csv": (
            "\n\n" + plain.replace("source,weight", "SOURCE, Weight ").replace("\n", "\r")
        ).encode(),
    }
    output = project.write({f"seeds/{name}": content for name, content in forms.items()}).run("seed").output
    assert "titled.csv: 'Mix weights' is taken for a title" in output
    for name in forms:
        assert project.query(f"select source, weight from {name[:-4]}") == [("bücher", 0.5), ("web", 2)], name


def test_a_line_above_the_header_that_may_be_one_itself_is_named(project):
    output = project.write({"seeds/s.csv": "```csv\na,b\n1,2\n```\n"}).run("seed", expect=1).output
    assert "s.csv:2: this row has 2 cells, and the header has 1" in output


def test_a_list_of_one_column_keeps_its_header(project):
    project.write({"seeds/a.csv": "blocked phrase\na|b\nc|d\n", "seeds/b.csv": "word\n\nfoo\nbar\n"}).run(
        "seed"
    )
    assert project.query('select "blocked phrase" from a union all select word from b') == [
        ("a|b",),
        ("c|d",),
        ("foo",),
        ("bar",),
    ]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_yaml_and_sql_as_notepad_saves_them(project, encoding):
    files = {
        "project.yml": "name: demo\n\nvars:\n  word: café\n",
        "models/m.SQL": "select '{{ var(\"word\") }} “crème”' as text\n",
        "models/m.YML": "models:\n  - name: m\n    config: {export: jsonl}\n",
    }
    project.write({name: text.replace("\n", "\r\n").encode(encoding) for name, text in files.items()}).run(
        "build"
    )
    assert project.exported("m") == [{"text": "café “crème”"}]


def test_percent_signs_and_cells_of_another_type(project):
    project.write({"project.yml": "name: demo\nseeds: {+column_types: {share: double}}"})
    project.write({"seeds/s.csv": "share;note\n60%;1%\n;2%\n12,5 %;3%\n"}).run("seed")
    assert project.query("from s") == [(0.6, "1%"), (None, "2%"), (0.125, "3%")]
    for cell, fix in {"60%": "with a percent sign, or none", "half": "correct the cell"}.items():
        output = project.write({"seeds/s.csv": f"a,share\nx,40\n\ny,{cell}\n"}).run("seed", expect=1).output
        assert f"seeds/s.csv:4: '{cell}' is not of the type double, which the column `share` has" in output
        assert fix in output
