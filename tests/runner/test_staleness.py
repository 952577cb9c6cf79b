"""Changes that do not show in a node's own SQL are noticed too."""

import os
import shutil

import pytest

from projects import documents

TABLE = "{{ config(materialized='table') }} "
NUMBERS = {"models/a.sql": TABLE + "select range as n from range(5)"}


def test_a_file_that_an_inlined_parent_reads(project):
    blocked = "from read_csv('blocked.csv')"
    project.write(
        NUMBERS
        | {
            "blocked.csv": "n\n1\n",
            "models/blocked.sql": "{{ config(materialized='ephemeral') }}" + blocked,
            "models/m.sql": TABLE + "from {{ ref('a') }} anti join {{ ref('blocked') }} using (n)",
        }
    ).run("build")
    project.write({"blocked.csv": "n\n1\n2\n3\n"}).run("build")
    assert project.column("from m") == [0, 4]
    assert (
        "a view cannot read" in project.write({"models/blocked.sql": blocked}).run("build", expect=1).output
    )


CHECKS = {
    "custom expectation": {
        "models/a.yml": "models: [{name: a, expectations: [expect_column_values_to_be_small: {column: n}]}]",
        "udfs/edited.py": """
            from great_expectations.expectations import ExpectColumnValuesToBeBetween
            class ExpectColumnValuesToBeSmall(ExpectColumnValuesToBeBetween):
                max_value: int = 4
        """,
    },
    "branch": {"tests/edited.sql": "from {{ ref('a') }} {% if execute %} where n > 4 {% endif %}"},
    "file": {
        "tests/t.sql": "from {{ ref('a') }}, read_csv('edited.csv') where n > top",
        "edited.csv": "top\n4\n",
    },
    "fixture": {
        "models/a.yml": "unit_tests: [{name: u, model: a, expect: {format: csv, fixture: edited}}]",
        "tests/fixtures/edited.csv": "n\n0\n1\n2\n3\n4\n",
    },
    "no parents": {"tests/edited.sql": "select 1 where 4 < 3"},
}


@pytest.mark.slow
@pytest.mark.parametrize("files", CHECKS.values(), ids=CHECKS)
def test_a_changed_check_runs_again(project, files):
    project.write(NUMBERS | files).run("build")
    project.edit(next(name for name in files if "edited" in name), "4", "1")
    project.run("build", expect=1)


def test_a_helper_that_a_decorator_registers(project):
    code = """
        from etl import udf
        RULES = []

        @RULES.append
        def first(n):
            return n + 1

        @udf
        def ruled(n: int) -> int:
            return RULES[0](n)
    """
    project.write({"udfs/rules.py": code, "models/m.sql": TABLE + "select ruled(0)"}).run("build")
    project.edit("udfs/rules.py", "+ 1", "+ 100")
    project.run("build")
    assert project.column("from m") == [100]


def test_the_incremental_branch_and_lost_incremental_files(project):
    sql = """
        {{ config(materialized='incremental') }} from {{ ref('rows') }}
        {% if is_incremental() %} where n > (select max(n) from {{ this }}) + 10 {% endif %}
    """
    project.write({"models/m.sql": sql, "seeds/rows.csv": "n\n1\n"}).run("build")
    project.write({"seeds/rows.csv": "n\n2.6\n"}).run("build")
    project.edit("models/m.sql", " + 10", "")
    project.run("build")
    assert project.column("from m") == [1, 2.6]
    for part in (project.target / "store/m/parts").iterdir():
        part.unlink()
    assert "--full-refresh" in project.run("build", expect=1).output


def test_a_var_that_is_read_only_while_running_is_remembered(project):
    sql = "select {% if execute %}{{ var('k', 1) }}{% else %}0{% endif %} as k"
    project.write({"models/b.sql": sql, "models/c.sql": "from {{ ref('b') }}"}).run("build", k=5)
    assert "`k`" in project.run("build", "-s", "c", expect=2).output


def test_a_file_that_cannot_be_watched_is_refused(project):
    project.write({"x.csv": "n\n1\n", "models/m.sql": "{{ config(files=['typo']) }} select 1"})
    assert "`files` names 'typo', and no file is there" in project.run("build", expect=1).output
    project.write({"models/m.sql": TABLE + "from read_csv(lower('X.csv'))"})
    assert "is computed" in project.run("build", expect=1).output
    project.write({"models/m.sql": TABLE + "from read_csv('x' || '.csv')"}).run("build")
    project.write({"x.csv": "n\n2\n"}).run("build")
    assert project.column("from m") == [2]


def test_a_renamed_folder_of_partitions(project):
    model = TABLE + "select lang from read_csv('lists/*/*.csv', hive_partitioning = true)"
    project.write({"lists/lang=en/a.csv": "n\n1\n", "models/m.sql": model}).run("build")
    (project.root / "lists/lang=en").rename(project.root / "lists/lang=de")
    project.run("build")
    assert project.column("from m") == ["de"]


def udf(body, top=""):
    return (
        f"from pathlib import Path\nfrom etl import udf\n{top}\n@udf\ndef word(n: int) -> str:\n    {body}\n"
    )


# In each, one file says `old`.
HIDDEN_INPUTS = {
    "data in udfs": {
        "udfs/w.txt": "old",
        "udfs/f.py": udf("return Path(__file__).with_name('w' + '.txt').read_text()"),
    },
    "data elsewhere": {"lists/en.txt": "old", "udfs/f.py": udf("return open(f'lists/{\"en\"}.txt').read()")},
    "data on import": {
        "lists/en.txt": "old",
        "udfs/words.py": "import glob\nWORDS = [open(path).read() for path in glob.glob('lists/*')]",
        "udfs/f.py": udf("return WORDS[0]", "from words import WORDS"),
    },
    "data for compiled code": {
        "w.csv": "w\nold\n",
        "udfs/f.py": udf("return csv.read_csv('w.csv')[0][0].as_py()", "from pyarrow import csv"),
    },
    "a joined path": {
        "lists/en.csv": "w\nold\n",
        "udfs/f.py": udf(
            "return csv.read_csv(Path(__file__).parents[1] / 'lists' / f'{LANG}.csv')[0][0].as_py()",
            "from pyarrow import csv\nLANG = 'en'",
        ),
    },
    "a path in SQL": {
        "w.csv": "w,n\nold,1\n",
        "udfs/f.py": udf("return duckdb.connect().sql(\"from 'w.csv'\").fetchall()[0][0]", "import duckdb"),
    },
    "a name without an extension": {
        "lists/words": "w\nold\n",
        "udfs/f.py": udf("return csv.read_csv('lists/words')[0][0].as_py()", "from pyarrow import csv"),
    },
    "a folder for compiled code": {
        "lists/w.csv": "w\nold\n",
        "udfs/f.py": udf(
            "return ds.dataset(LISTS, format='csv').to_table()[0][0].as_py()",
            "import pyarrow.dataset as ds\nLISTS = 'lists'",
        ),
    },
    "another program": {
        "tools/say.py": "print(end='old')",
        "udfs/f.py": udf(
            "return subprocess.check_output([sys.executable, 'tools/say.py'], text=True)",
            "import subprocess, sys",
        ),
    },
    "a class's body": {"udfs/f.py": udf("return R['k']", "R = {}\nclass Plugin:\n    R['k'] = 'old'")},
    "another thread": {
        "lists/en": "old",
        "udfs/f.py": udf(
            "return ThreadPoolExecutor().submit(Path('lists/en').read_text).result()",
            "from concurrent.futures import ThreadPoolExecutor",
        ),
    },
    "python elsewhere": {
        "lib/outside.py": "WORD = 'old'",
        "udfs/f.py": udf("return outside.WORD", "import sys\nsys.path.append('lib')\nimport outside"),
    },
    "a package's state": {
        "udfs/own/__init__.py": "from . import state\nstate.R['k'] = 'old'",
        "udfs/own/state.py": "R = {}",
        "udfs/own/f.py": udf("return R['k']", "from .state import R"),
    },
    "an assignment's effect": {"udfs/f.py": udf("return R['k']", "R = {}\n_ = R.setdefault('k', 'old')")},
    "an unused import": {
        "udfs/state.py": "R = {}",
        "udfs/plugin.py": "from state import R\nR['k'] = 'old'",
        "udfs/f.py": udf("return R['k']", "import plugin\nfrom state import R"),
    },
    "a docstring": {"udfs/f.py": udf('"""old"""\n    return word.__doc__')},
    "a class's docstring": {
        "udfs/f.py": udf(
            "return msgspec.json.schema(Form)['$defs']['Form']['description']",
            'import msgspec\nclass Form(msgspec.Struct):\n    """old"""',
        )
    },
}


@pytest.mark.parametrize("files", HIDDEN_INPUTS.values(), ids=HIDDEN_INPUTS)
def test_what_a_udf_depends_on_without_saying(project, files):
    project.write(files | {"models/m.sql": TABLE + "select word(1)"}).run("build")
    assert (project.column("from m"), project.rebuilt_by()) == (["old"], set())
    (edited,) = (name for name, content in files.items() if "old" in content)
    project.edit(edited, "old", "newer")
    assert (project.rebuilt_by(), project.column("from m"), project.rebuilt_by()) == ({"m"}, ["newer"], set())


def test_an_environment_variable_that_a_udf_reads(project):
    project.write(
        {
            "udfs/f.py": udf("return os.getenv('MY_' + 'WORD', 'none')", "import os"),
            "models/m.sql": TABLE + "select word(1)",
        }
    )
    for value in (None, "a", "b", None):
        project.run("build", env=value and {"MY_WORD": value})
        assert project.column("from m") == [value or "none"]
    project.run("build", env={"OTHER": "1"})
    assert project.having("reused") == {"m"}


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("END_TOKEN", "os.environ['END_TOKEN']"),
        ("WORD", "os.environb[b'WORD'].decode()"),
        ("WORD", "'{WORD}'.format(**os.environ)"),
        ("WORD", "subprocess.check_output('printf %s $WORD', shell=True, text=True)"),
        ("MY_WORD", "''.join(one for name, one in os.environ.items() if name.startswith('MY_'))"),
    ],
)
def test_other_ways_to_read_a_variable(project, name, value):
    project.write(OWN | {"udfs/f.py": udf(f"return {value}", "import os, subprocess")})
    for word, other, status in (("a", "1", "success"), ("a", "2", "reused"), ("b", "2", "success")):
        project.run("build", env={name: word, "OTHER": other})
        assert (project.having(status), project.column("from m")) == ({"m"}, [word])


@pytest.mark.parametrize("path", ["'lists/9.csv'", "'lists'", "'lists/' || range || '.csv'"])
def test_a_path_that_arrives_as_an_argument_for_compiled_code(project, path):
    code = """
        import pyarrow.dataset as ds
        from etl import udf

        @udf
        def last(path: str, separator: str) -> str:
            return max(ds.dataset(path, format="csv").to_table()[0].to_pylist())
    """
    project.write({f"lists/{n}.csv": "w\na\n" for n in range(12)} | {"udfs/f.py": code})
    project.write({"models/m.sql": TABLE + f"select max(last({path}, '.')) from range(12)"}).run("build")
    assert project.write({"other.txt": ""}).rebuilt_by() == set()
    project.write({"lists/9.csv": "w\nbb\n"})
    assert (project.rebuilt_by(), project.column("from m"), project.rebuilt_by()) == ({"m"}, ["bb"], set())


def test_a_path_among_a_trainers_arguments(project):
    code = """
        from pyarrow import csv
        from etl import Artifact, trainer

        @trainer
        def fit(rows, folder: Artifact, path: str):
            return {"word": csv.read_csv(path)[0][0].as_py()}
    """
    model = "{{ config(materialized='fitted', trainer='fit', arguments={'path': 'w.csv'}) }} select 1"
    project.write({"udfs/f.py": code, "models/m.sql": model})
    for word in ("old", "new"):
        project.write({"w.csv": f"w\n{word}\n"}).run("build")
        assert project.column("select word from m") == [word]


def test_a_folder_that_a_udf_fills_itself_rebuilds_nothing(project):
    body = (
        "os.path.exists('cache') or os.mkdir('cache')\n    return str(Path('cache', str(n)).write_text('a'))"
    )
    project.write(OWN | {"udfs/f.py": udf(body, "import os")})
    assert (project.rebuilt_by(), project.rebuilt_by()) == ({"m"}, set())


def test_a_udf_that_opens_a_file_for_each_row(project):
    code = "from etl import udf\n@udf\ndef content(n: int) -> str:\n    return open(f'pages/{n}.txt').read()"
    files = {f"pages/{n}.txt": "a" for n in range(500)}
    project.write(
        files | {"udfs/f.py": code, "models/m.sql": TABLE + "select max(content(range)) from range(500)"}
    )
    assert (project.rebuilt_by(), project.rebuilt_by()) == ({"m"}, set())
    project.write({"pages/499.txt": "b"}).run("build")
    assert project.column("from m") == ["b"] and len(list(project.target.glob("store/.reads/*"))) < 300


def test_a_look_at_stale_data_says_so(reader):
    reader.write(
        {"models/long.sql": "from {{ ref('docs') }} where length(text) > 1", "other/b.jsonl": documents("bb")}
    )
    reader.read({"a.jsonl": documents("aa")})
    reader.edit("models/long.sql", "from", "-- A comment\nfrom")
    looks = (
        ["show", "long", "--quiet"],
        ["show", "--inline", "from long"],
        ["report"],
        ["why", "0"],
        ["profile", "long"],
    )
    assert [look for look in looks if "is stale" in reader.run(*look).output] == []
    assert "This data is stale" in reader.run(*looks[0], corpus="other").stderr
    reader.write({"data/a.jsonl": documents("changed")})
    assert [look for look in looks if "input of raw.corpus changed" not in reader.run(*look).output] == []
    assert "This data is stale" in (reader.target / "report.html").read_text()


@pytest.mark.slow
def test_a_long_chain_of_views(project):
    views = {
        f"models/v{at}.sql": f"select n + 1 as n from {{{{ ref('v{at - 1}') }}}}" for at in range(1, 101)
    }
    project.write(views | {"models/v0.sql": TABLE + "select 0 as n"}).run("build")
    assert project.column("from v100") == [100]
    assert (
        "more than 100 views"
        in project.write({"models/v101.sql": "from {{ ref('v100') }}"}).run("build", expect=2).output
    )


@pytest.mark.parametrize("name", ["udfs/words.py", "udfs/__init__.py"])
def test_an_edit_that_pythons_bytecode_would_miss(project, name):
    top = "from .words import WORD" if "words" in name else "from . import WORD"
    project.write({"udfs/f.py": udf("return WORD", top), "models/m.sql": TABLE + "select word(1)"})
    for word in ("old", "new"):
        os.utime(project.write({name: f"WORD = '{word}'"}).root / name, (1e9, 1e9))
        project.run("build", env={"PYTHONDONTWRITEBYTECODE": ""})
        assert project.column("from m") == [word]


OWN = {"models/m.sql": TABLE + "select word(1)"}


def test_what_was_read_outlasts_a_renamed_file_and_lost_notes(project):
    project.write(OWN | {"udfs/f.py": udf("return open('list').read()")})
    for word in "12":
        project.write({"list": word}).run("build")
    (project.root / "udfs/f.py").rename(project.root / "udfs/g.py")
    shutil.rmtree(project.target / "store/.reads")
    assert (project.rebuilt_by(), project.column("from m")) == (set(), ["2"])
    project.write({"list": "3"}).run("build")
    assert project.column("from m") == ["3"]


def test_two_udfs_share_a_module_that_reads_a_variable(project):
    code = udf("return shared.word()", "import sys\nsys.path.append('lib')\nimport shared")
    project.write(OWN | {"udfs/f.py": code, "udfs/g.py": code.replace("def word", "def other")})
    project.write({"models/n.sql": TABLE + "select other(1)"})
    for fixed, variable in ("ax", "bx", "by"):
        module = f"import os\nFOUND = os.getenv('MODE')\ndef word(): return '{fixed}' + FOUND"
        project.write({"lib/shared.py": module}).run("build", env={"MODE": variable})
        assert project.column("from m union all from n") == 2 * [fixed + variable]


def test_a_file_that_appears_and_one_that_the_udf_keeps_up_itself(project):
    body = """path = Path('words.txt')
    path.write_text(path.read_text() + '.' if path.exists() else 'default')
    print(n, file=open(Path(__file__).with_name('calls.log'), 'a'))
    return path.read_text().strip('.') + '!' * Path('loud.txt').exists()"""
    project.write(OWN | {"udfs/f.py": udf(body)})
    for files, word in (({}, "default"), ({"words.txt": "mine"}, "mine"), ({"loud.txt": ""}, "mine!")):
        assert (project.write(files).rebuilt_by(), project.rebuilt_by()) == ({"m"}, set())
        assert project.column("from m") == [word]


def test_variables_that_change_no_result_rebuild_nothing(project):
    top = "import os\nos.environ.setdefault('QUIET', '1')\nKEY = os.environ['MY_API_KEY']"
    project.write(OWN | {"udfs/f.py": udf("return dict(os.environ)['MODE']", top)})
    for mode, rest, status in (("a", "1", "success"), ("a", "2", "reused"), ("b", "2", "success")):
        project.run("build", env={"MODE": mode, "MY_API_KEY": rest, "OTHER": rest})
        assert (project.having(status), project.column("from m")) == ({"m"}, [mode])


@pytest.mark.slow
def test_a_custom_expectation_that_reads_a_file(project):
    custom = """
        from great_expectations.expectations import ExpectColumnValuesToNotBeInSet

        class ExpectAllowed(ExpectColumnValuesToNotBeInSet):
            value_set: list = [int(open("banned").read())]
    """
    gate = "models: [{name: a, expectations: [expect_allowed: {column: n}]}]"
    project.write(NUMBERS | {"udfs/checks.py": custom, "models/a.yml": gate, "banned": "9"}).run("build")
    project.write({"banned": "3"}).run("build", expect=1)


@pytest.mark.parametrize(
    "table", ["range(1), lateral read_csv('x.csv'::varchar)", "read_csv('file://ROOT/x.csv')"]
)
def test_other_ways_to_read_a_file_in_sql(project, table):
    project.write({"models/m.sql": TABLE + "select n from " + table.replace("ROOT", str(project.root))})
    for number in (1, 2):
        project.write({"x.csv": f"n\n{number}\n"}).run("build")
        assert project.column("from m") == [number]
    project.write({"models/m.sql": TABLE + "from query_table('x.csv')"})
    assert "hidden in a string" in project.run("build", expect=1).output


@pytest.mark.slow
def test_large_integers_beside_a_null_are_told_apart(project):
    condition = "row_condition: 'k == 1', condition_parser: pandas"
    check = f"expect_column_values_to_be_in_set: {{column: n, value_set: [{2**53}], {condition}}}"
    project.write({"models/m.yml": f"models: [{{name: m, expectations: [{check}]}}]"})
    for last, code in ((2**53, 0), (2**53 + 1, 1)):
        project.write({"models/m.sql": f"select 1 as k, unnest([null, {2**53}, {last}]) as n"})
        assert ("1 of 3 rows unexpected" in project.run("build", expect=code).output) == bool(code)
