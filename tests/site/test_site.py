"""`etl docs generate` and `serve`, with the pages in Chromium."""

import http.client
import json
import re
import signal
import subprocess
import sys
from contextlib import closing
from urllib.parse import quote

import pytest
import yaml
from selenium.webdriver import Keys

from browsers import HOSTILE
from projects import SOURCE, Project, documents, run_etl

# As a name or an argument it passes through Jinja.
NAME = HOSTILE.replace("{{ 7*7 }}", "")
EMAIL = "ann.smith@mailroom.zz"
SQL_NAME = '"' + NAME.replace('"', '""') + '"'
MODELS = {
    "pages": f"""
        {{{{ config(materialized='table') }}}}
        -- {NAME}
        select doc_id, text, text as {SQL_NAME}, length(text) as size from {{{{ ref('docs') }}}}
    """,
    "shapes": """
        with measured as (select * replace (upper(id) as id), halves(text) as parts from {{ ref('docs') }})
        select measured.* exclude (parts, meta), parts.*, count(*) over same as "Copies"
        from measured anti join {{ ref('banned') }} using (id) window same as (partition by url)
    """,
    "stacked": """
        select id, head from {{ ref('shapes') }}
        union all by name select reason as head, 1 as extra, id from {{ ref('banned') }}
    """,
    "after": "select count(*) from {{ ref('pages') }}",
    # It asks about rows, so its mistake is found only when its turn comes.
    "broken": "select nowhere, '{{ row_count(ref('docs')) }}' as size from {{ ref('docs') }}",
}
HALVES = """
    from typing import TypedDict
    from etl import udf

    class Halves(TypedDict):
        head: str
        tail: str

    @udf
    def halves(text: str) -> Halves:
        return {"head": text[:1], "tail": text[1:]}
"""
CHECKS = [
    {"expect_column_values_to_be_in_set": {"column": NAME, "value_set": ["a", "b", NAME]}},
    {"expect_column_max_to_be_between": {"column": "size", "max_value": 9, "severity": "warn"}},
    {"expect_column_values_to_be_unique": {"column": "doc_id", "mostly": 1, "description": HOSTILE}},
    {"expect_column_values_to_not_be_null": {"column": "gone", "where": "size > 1"}},
]
# Great Expectations judges these itself. They are added after the builds, which then need not import it.
LATER_CHECKS = [
    {"expect_column_most_common_value_to_be_in_set": {"column": "text", "value_set": ["a", "b"]}},
    {"expect_column_values_to_be_small": {"column": "size"}},
]
SMALL = """
    from great_expectations.expectations import ExpectColumnValuesToBeBetween

    class ExpectColumnValuesToBeSmall(ExpectColumnValuesToBeBetween):
        max_value: int = 1000
"""


def site_of(project):
    return (project.target / "docs.html").as_uri()


def data_of(project):
    page = (project.target / "docs.html").read_text()
    return {one["name"]: one for one in json.loads(re.search('id="data">(.*?)</script>', page)[1])["nodes"]}


def origins(node):
    found = {column["name"]: column["origin"] for column in node["columns"]}
    return {name: {".".join(filter(None, one)) for one in found[name]["sources"]} for name in found}


@pytest.fixture(scope="module")
def troubled(tmp_path_factory):
    """Build a project, and build it again with hostile documents, which a gate holds back."""
    made = Project(tmp_path_factory.mktemp("site"))
    columns = [{"name": "text", "description": HOSTILE}]
    entry = {"name": "pages", "description": HOSTILE, "columns": columns}
    settings = {"name": "demo", "description": HOSTILE, "vars": {"home": "https://me:hunter2@a.test/x?sig=1"}}
    made.write(SOURCE | {f"models/{name}.sql": sql for name, sql in MODELS.items()})
    made.write(
        {
            "project.yml": json.dumps(settings | {"models": {"+materialized": "table"}}),
            "data/a.jsonl": documents("a", "b"),
            "seeds/banned.csv": "id,reason\nx,spam\n",
            "udfs/halves.py": HALVES,
            "udfs/small.py": SMALL,
            "tests/is_short.sql": "select text from {{ ref('pages') }} where size > 9",
            "models/docs.sql": "select *, '{{ var('home') }}' as home from {{ source('raw', 'corpus') }}",
        }
    ).run("build", "--exclude", "broken")
    # The address lies across the end of what is shown.
    made.write({"data/b.jsonl": documents(HOSTILE, "x " * 146 + EMAIL)})
    made.write({"models/pages.yml": json.dumps({"models": [entry | {"expectations": CHECKS}]})})
    made.run("build", expect=1)
    made.write(
        {"models/pages.yml": json.dumps({"models": [entry | {"expectations": CHECKS + LATER_CHECKS}]})}
    )
    made.edit("models/stacked.sql", "1 as extra", "2 as extra")
    made.edit("models/shapes.sql", "with measured", "-- A comment changes nothing.\nwith measured")
    manifest = (made.target / "store" / "manifest.json").read_bytes()
    made.said = made.run("docs", "generate").output
    assert (made.target / "store" / "manifest.json").read_bytes() == manifest
    return made


@pytest.fixture(scope="module")
def unbuilt_starter(tmp_path_factory):
    """Document the unbuilt starter without its expectations, to spare importing Great Expectations."""
    made = Project(tmp_path_factory.mktemp("site") / "starter")
    run_etl("init", made.root, cwd=made.root.parent)
    for path in [*made.root.glob("models/**/*.yml"), *made.root.glob("seeds/*.yml")]:
        plain = json.loads(
            json.dumps(yaml.safe_load(path.read_text())),
            object_hook=lambda entry: {key: entry[key] for key in entry if key != "expectations"},
        )
        path.write_text(json.dumps(plain, ensure_ascii=False))
    made.run("docs", "generate")
    return made


def go(browser, *parts):
    address = "#/" + "/".join(quote(part, safe="") for part in parts)
    script = (
        "addEventListener('hashchange', () => arguments[1](), {once: true}); location.hash = arguments[0]"
    )
    browser.driver.execute_async_script(script, address)
    return browser.texts("main")[0]


def click(browser, selector, heading):
    browser.find(selector).click()
    browser.wait(f"document.querySelector('h1').textContent === {json.dumps(heading)}")


@pytest.mark.parametrize("width", [1280, 390])
def test_hostile_text_stays_text_and_nothing_is_fetched(troubled, browser, width):
    browser.open(site_of(troubled), width)
    pages = [("model", "pages"), ("model", "pages", NAME), ("data-docs", "pages"), ()]
    for page in pages:
        assert NAME.split("</a>")[0] in go(browser, *page)
        browser.run("document.querySelectorAll('button').forEach(one => one.click())")
        assert browser.texts("main img, main script, a[href^='//']") == []
        assert not browser.is_too_wide()
    for page in [("data-docs",), ("model", "broken"), ("model", "raw.corpus"), ("model", "banned", "id")]:
        assert "No such page" not in go(browser, *page) and not browser.is_too_wide()
    assert "No such page" in go(browser, "model", HOSTILE)
    assert browser.run("return window.hacked") is None
    assert browser.errors() == [] and browser.requests() == [site_of(troubled)]


def test_data_docs_show_what_a_gate_held_back(troubled, browser):
    assert "7 checks (3 fail, 2 pass, 1 warn, 1 error)" in troubled.said
    browser.open(site_of(troubled))
    assert browser.texts(".node.fail b") == ["broken", "pages"]
    assert browser.texts(".node.changed b") == ["stacked"]
    click(browser, "#tabs a:last-child", "Data Docs")
    click(browser, ".suites a", "pages")
    assert "The last good version stays published" in browser.texts(".notice")[0]
    rows = browser.texts(".check:not(.heading)")
    for wanted in [
        (
            "failed",
            f"values must belong to this set: a b {NAME}.",
            "2 unexpected values found. 50% of 4",
            HOSTILE,
        ),
        ("warned", "maximum value must be less than or equal to 9.", str(292 + len(EMAIL))),
        ("failed", "most common value must belong to this set: a b.", "<EMAIL>"),
        ("passed", "values must be less than or equal to 1000."),
        ("passed", "values must be unique.", "0% unexpected"),
        ("could not run", "Only where size > 1", "pages has no column `gone`"),
        ("failed", "is_short", "the test found 2 rows", "x <EMAIL>"),
    ]:
        assert any(all(piece in row for piece in wanted) for row in rows), (wanted, rows)
    browser.find("input[type=checkbox]").click()
    assert not browser.find(".badge.pass").is_displayed() and browser.find(".badge.fail").is_displayed()
    assert "nowhere" in go(browser, "model", "broken")


def test_personal_data_and_passwords_are_not_in_the_file(troubled):
    page = (troubled.target / "docs.html").read_text()
    assert r"https://\u003credacted>@a.test/x?sig=\u003credacted>" in page
    assert [secret for secret in ("ann.smi", "hunter2", "sig=1") if secret in page] == []


def test_columns_are_followed_through_stars_structs_windows_and_unions(troubled):
    nodes = data_of(troubled)
    shapes = origins(nodes["shapes"])
    assert "meta" not in shapes
    assert [shapes[name] for name in ("id", "url", "tail", "Copies")] == [
        {"docs.id"},
        {"docs.url"},
        {"docs.text"},
        {"docs.url"},
    ]
    assert origins(nodes["stacked"]) == {
        "id": {"shapes.id", "banned.id"},
        "head": {"shapes.head", "banned.reason"},
        "extra": set(),
    }
    assert origins(nodes["pages"])[NAME] == {"docs.text"}
    assert origins(nodes["after"]) == {"count_star()": set()}


@pytest.mark.slow
def test_every_column_of_the_starter_is_followed_before_it_is_built(unbuilt_starter):
    nodes = data_of(unbuilt_starter)
    models = [node for node in nodes.values() if node["code"] and node["kind"] != "fitted"]
    assert len(models) > 20 and [node["problem"] for node in models if node["problem"]] == []
    assert all(column["origin"]["isWhole"] for node in models for column in node["columns"])
    assert origins(nodes["scored"])["toxicity"] == {"cleaned.text", "cleaned.kind", "flagged_terms"}
    assert origins(nodes["deduped"])["id"] == {"filtered.id"}
    assert origins(nodes["rejected_rows"])["raw"] == {"raw.corpus__rejected.raw"}
    assert not (unbuilt_starter.target / "store").exists()


def test_the_starters_graph_can_be_read_searched_and_followed(unbuilt_starter, browser):
    nodes = data_of(unbuilt_starter)
    browser.open(site_of(unbuilt_starter))
    assert "Nothing is built yet" in browser.texts(".notice")[0]
    script = "return [...document.querySelectorAll('.node')].map(one => one.getBoundingClientRect().toJSON())"
    boxes = dict(zip(browser.texts(".node b"), browser.run(script), strict=True))
    assert boxes.keys() == nodes.keys()
    assert len(browser.texts(".graph path")) == sum(len(node["parents"]) for node in nodes.values())
    for name, box in boxes.items():
        assert all(boxes[parent]["bottom"] < box["top"] for parent in nodes[name]["parents"])
        beside = [one for one in boxes.values() if one is not box and one["top"] == box["top"]]
        assert all(one["right"] < box["left"] or box["right"] < one["left"] for one in beside)
        assert box["left"] > 240 and box["right"] < 1280

    browser.run("document.querySelector('.node[href$=cleaned]').focus()")
    assert {"raw.corpus", "mixed"} <= set(browser.texts(".traced b")) and "blocklist" not in browser.texts(
        ".traced b"
    )
    browser.find("#search").send_keys("toxicity")
    assert {"scored", "filtered"} <= set(browser.texts(".node:not(.unmatched) b"))
    assert "cleaned" in browser.texts(".unmatched b") and "cleaned" not in browser.texts(".entry")
    browser.find("#search").send_keys(Keys.ENTER)
    browser.wait("location.hash === '#/model/scored/toxicity'")
    assert {"raw.corpus", "computed in cleaned", "fitted"} <= set(browser.texts(".node small"))
    assert browser.texts(".udf") == ["detect_language()", "prose_of()", "term_share()"]
    click(browser, "main a", "scored")
    assert browser.texts(".sql") == [(unbuilt_starter.root / "models/filter/scored.sql").read_text().strip()]
    browser.find(".card:has(.sql) button:last-child").click()
    assert 'from "main"."cleaned"' in browser.texts(".sql")[0]
    go(browser, "model", "cleaned", "text")
    browser.find(".switch button:last-child").click()
    assert "tokens" in browser.texts(".node b") and "word_count" not in browser.texts(".node b")
    # A copied column has its original's description.
    assert "An ISO 639 code" in go(browser, "model", "mixed")

    for wanted, page in {"scored.toxicity": "scored/toxicity", "shingle_words": "signatures"}.items():
        browser.find("#search").send_keys(wanted)
        assert f"#/model/{page}" in browser.run("return [...list.querySelectorAll('a')].map(a => a.hash)")
        browser.find("#search").send_keys(Keys.ESCAPE)

    browser.resize(390)
    browser.find("#search").click()
    assert browser.find("h1").is_displayed() and not browser.find("#list").is_displayed()
    browser.find("#search").send_keys("near_pairs")
    click(browser, ".entry", "near_pairs")
    assert browser.find("h1").is_displayed() and not browser.is_too_wide()
    go(browser)
    assert all(box["left"] > 0 and box["right"] < 390 for box in browser.run(script))
    assert browser.errors() == [] and browser.requests() == [site_of(unbuilt_starter)]


def test_serve_gives_the_site_and_nothing_else(project, browser):
    assert "etl docs generate" in project.run("docs", "serve", "--port", 0, expect=2).output
    project.write({"models/one.sql": "select 1 as n", "target/dev/secret.txt": "secret"}).run(
        "docs", "generate"
    )
    command = [sys.executable, "-m", "etl", "docs", "serve", "--port", "0", "--no-browser"]
    with subprocess.Popen(command, cwd=project.root, stdout=subprocess.PIPE, text=True) as server:
        try:
            url, port = re.search(r"http://127\.0\.0\.1:(\d+)/", server.stdout.readline()).group(0, 1)

            def status(path, host=f"localhost:{port}"):
                with closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
                    connection.request("GET", path, headers={"Host": host})
                    return connection.getresponse().status

            assert [status(path) for path in ("/", "/secret.txt", "/../../project.yml")] == [200, 404, 404]
            assert status("/", host="site.test") == 403
            assert (
                "is in use" in project.run("docs", "serve", "--port", port, "--no-browser", expect=2).output
            )
            project.write({"models/two.sql": "from {{ ref('one') }}"}).run("docs", "generate")
            browser.open(url)
            assert browser.texts(".node b") == ["one", "two"]
            assert browser.errors() == [] and browser.requests() == [url]
            server.send_signal(signal.SIGINT)
            assert server.wait(120) == 130
        finally:
            server.kill()
