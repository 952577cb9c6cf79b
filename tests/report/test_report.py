"""The report, driven in Chromium."""

import json
import re

import pytest
from scipy.stats import spearmanr
from selenium.webdriver import ActionChains, Keys

from browsers import HOSTILE
from etl.published.masks import without_masked_values
from projects import SOURCE, documents, jsonl, prose

MODELS = {
    # An override stays as it is, even if it equals the usual threshold.
    "project.yml": "{name: demo, vars: {most: 50, thresholds_by_source: {other: {most: 50}}}}",
    "models/masked.sql": """
        select * replace (replace(text, 'Ann Lee', '<PER>') as text), record as size, record % 7 / 10 as noise
        from {{ ref('docs') }}
    """,
    "models/kept.sql": """
        {{ config(materialized='external') }}
        from {{ ref('masked') }}
        where size between {{ var('least', 10) }} and 99
          and size <= {{ threshold('most') }}
          and (size < 20 or noise < 0.5)
          and text not like '%<img src=x onerror=window.hacked=1> 33%'
    """,
    "models/a_few.sql": "from {{ ref('masked') }} where size > 3 order by size limit 5",
    "models/kept.yml": """
        models:
          - name: kept
            columns: [{name: text, data_tests: [{accepted_values: {values: [x], config: {severity: warn}}}]}]
    """,
}


def rules_in(browser):
    cells = browser.texts("tr.rule td")
    return {rule: (int(drops), int(alone)) for rule, drops, alone in zip(*[iter(cells)] * 3, strict=True)}


def tip_over(browser, selector):
    browser.run("arguments[0].scrollIntoView({block: 'center'})", element := browser.find(selector))
    ActionChains(browser.driver, duration=0).move_to_element(element).perform()
    return browser.texts("#tip")[0]


def choose(browser, rule):
    browser.driver.find_elements("css selector", "tr.rule button")[
        list(rules_in(browser)).index(rule)
    ].click()


def test_the_standard_pipelines_report_has_its_figures(built_starter, browser, tmp_path):
    built_starter.run("report", "--file", path := tmp_path / "new" / "report.html")
    browser.open(path.as_uri())
    ((kept, tokens),) = built_starter.query("select count(*), sum(token_count) from mix_plan")
    assert browser.texts(".tile b")[0] == str(kept)
    browser.find("#funnel select").send_keys("tokens")
    assert browser.texts("#funnel tbody:first-of-type tr:last-child td")[:2] == ["mixed", f"{tokens:,}"]

    counts = "select unnest(rules) as rule, len(rules) = 1 as alone from dropped"
    counts = built_starter.query(f"select rule, count(*), count_if(alone) from ({counts}) group by 1")
    names = dict(browser.run("return DATA.rules.flatMap(one => one.rules).map(one => [one.rule, one.name])"))
    assert {rule: found for rule, found in rules_in(browser).items() if found[0]} == {
        names[rule]: (drops, alone) for rule, drops, alone in counts
    }
    assert (names["word_count >= 50"], names["not in duplicates"]) == ("word_count < 50", "is in duplicates")
    assert browser.texts("tr.chosen td")[1] == str(max(drops for _, drops, _ in counts))
    assert browser.texts("tr.rule")[0] == browser.texts("tr.chosen")[0]
    browser.run("document.querySelectorAll('tr.rule').forEach(row => row.click())")
    assert (
        f"{built_starter.column('select count(*) from duplicates')[0]} documents removed"
        in browser.find("#duplicates").text
    )
    assert "<EMAIL>" in browser.texts("#cleaning ins")
    assert "scored" in browser.run("return DATA.times.map(row => row.model)")
    assert browser.run("return DATA.gates.every(row => row.status == 'pass') && DATA.gates.length") > 50
    assert (browser.errors(), browser.requests()) == ([], [path.as_uri()])

    browser.open(path.as_uri(), width=390)
    assert not browser.is_too_wide()


def test_the_slider_foretells_a_build_and_text_stays_text(project, browser):
    def text(number):
        return f"<img src=x onerror=window.hacked=1> {number} Ann Lee, secret{number}@mailroom.zz {HOSTILE}"

    url = "http://example.org/?to=secret%2540mailroom.zz&or=secret\u200b@mailroom.zz"
    records = [
        {"id": f"doc-{at} {HOSTILE}", "source": HOSTILE, "text": text(at), "url": url} for at in range(1, 61)
    ]
    records[48]["source"] = "other"
    project.write(SOURCE | MODELS | {"data/a.jsonl": jsonl(records)}).run("build")
    project.run("report")
    browser.open((path := project.target / "report.html").as_uri())
    assert "secret" not in json.dumps(browser.run("return DATA"))
    assert "Ann" not in browser.find("#cleaning").text
    assert HOSTILE in browser.texts("#funnel td")
    assert any(HOSTILE in text for text in browser.texts("#rules blockquote"))
    assert browser.texts("#gates .badge") == ["warn"]
    expected = spearmanr(*zip(*project.query("select size, noise from masked"), strict=True)).statistic
    assert browser.texts("#correlations td.number") == [f"{expected:.2f}"]

    foretold = {}
    for rule, key in (("size < 10", Keys.RIGHT), ("size > 50", Keys.LEFT)):
        choose(browser, rule)
        browser.find("#rules input[type=range]").send_keys(key * 3)
        foretold[browser.find("output code").text] = int(browser.find("output .kept").text)
    slider = browser.find("#rules input[type=range]")
    assert f"most: {slider.get_attribute('aria-valuetext')}" in foretold
    slider.send_keys(Keys.END)
    assert browser.find("output").text.startswith("most: null would keep")
    assert "documents in kept" in browser.find("output").text
    choose(browser, "size > 99")
    assert "another rule drops it" in browser.texts("#rules figcaption .badge")
    choose(browser, "noise >= 0.5, unless size < 20")
    assert browser.texts("#rules figcaption b")[::3] == ["0.4", "0.5"]
    assert tip_over(browser, ".bar.fails").startswith("≥ 0.5 and < ")
    assert tip_over(browser, ".heat i:nth-of-type(2)") == f"size\nnoise\n{round(expected, 2):g}"
    assert browser.run("return [window.hacked, document.querySelector('main img, main a')]") == [None, None]
    assert (browser.errors(), browser.requests()) == ([], [path.as_uri()])

    assert [setting.partition(":")[0] for setting in foretold] == ["least", "most"]
    for setting, kept in foretold.items():
        project.run("build", "--vars", f"{{{setting}}}")
        assert project.column("select count(*) from kept") == [kept]

    project.run("report", "--no-examples")
    browser.open(path.as_uri())
    assert not re.search(
        "doc-|Ann|example",
        json.dumps(browser.run("return [DATA.rules, DATA.edits, DATA.gates]")).replace('"examples"', ""),
    )
    assert (browser.errors(), browser.texts("blockquote")) == ([], [])

    project.run("report", "--to", "a_few")
    browser.open(path.as_uri())
    choose(browser, "size <= 3")
    assert "passes 57 of the rows" in browser.find("output").text, "a limit follows, so nothing is foretold"


def test_repeats_are_no_survivors_and_an_older_stage_gains_nothing(project, browser):
    models = {
        "models/kept.sql": "{{ config(materialized='table') }} from {{ ref('docs') }} "
        "where record <= {{ var('most', 8) }}",
        "models/twice.sql": "{{ config(materialized='table', export='jsonl') }} "
        "select kept.* from {{ ref('kept') }} cross join range(2)",
        "models/twice.yml": "models: [{name: twice, expectations: "
        "[expect_table_row_count_to_be_between: {min_value: 10}]}]",
    }
    project.write(SOURCE | models | {"data/a.jsonl": documents(*map(prose, range(10)))}).run("build")
    project.run("report")
    browser.open((path := project.target / "report.html").as_uri())
    assert browser.texts(".tile")[0] == "8documents in twice80.0% of 10 read"
    assert "8 repeats" in browser.find("#funnel").text
    assert tip_over(browser, "#funnel .row") == "docs\n10 left\n0 removed here"
    browser.find("#funnel input").click()
    assert tip_over(browser, "#funnel .row") == "docs\n0 removed here"

    project.run("build", most=3, expect=1)
    assert "twice was built before" in project.run("report").output
    browser.open(path.as_uri())
    assert browser.texts(".tile")[0] == "3documents in kept30.0% of 10 read"
    assert "twice" not in browser.find("#funnel").text
    browser.find("body").send_keys(Keys.TAB)
    browser.driver.switch_to.active_element.send_keys(Keys.ENTER)
    assert browser.run("return document.activeElement.tagName") == "MAIN"


def test_a_packages_roles_name_the_models_that_the_report_reads(project, browser):
    files = {
        "project.yml": "{name: demo, packages: [./ours]}",
        "ours/package.yml": "roles: {contamination: leaked}",
        "ours/models/leaked.sql": "{{ config(materialized='table') }} select doc_id, id, "
        "'quiz' as benchmark, '7' as item, 'Who won?' as matched_text from {{ ref('docs') }}",
    }
    project.write(SOURCE | files | {"data/a.jsonl": documents("a", "b")}).run("build")
    project.run("report")
    browser.open((project.target / "report.html").as_uri())
    assert browser.texts("#contamination td") == ["quiz", "2", "1"]


@pytest.mark.parametrize("mask", ["<PER>", "<FIRST_NAME>", "<EMAIL_3fa9>", "<CREDIT_CARD_07>"])
def test_a_diff_hides_what_any_mask_replaced(mask):
    hunk = [("same", "Dear "), ("removed", "Ann"), ("added", mask)]
    assert without_masked_values(hunk) == [("same", "Dear "), ("removed", "•••"), ("added", mask)]
