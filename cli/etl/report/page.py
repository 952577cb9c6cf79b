"""Gather the report's sections and write them as one HTML file."""

from datetime import UTC, datetime
from pathlib import Path

from etl.pages.html import asset, plain, render_page
from etl.published.build import Published
from etl.report import findings, run_results, texts
from etl.report.chats import chats
from etl.report.funnel import funnel
from etl.report.rules import rules
from etl.report.survey import Survey
from etl.store.files import replacing
from etl.store.ownership import claim

_SCRIPTS = ["parts.js", *(f"report/{name}.js" for name in ("charts", "funnel", "rules", "sections", "main"))]


def write_report(build: Published, path: Path | None, to: str | None, with_examples: bool) -> Path:
    survey, settings = Survey(build, to, with_examples), build.workspace.settings
    sections = (
        *(funnel, rules, texts.edits, texts.diversity, chats),
        *(findings.duplicates, findings.contamination, findings.personal_data, findings.bias, findings.mix),
        *(run_results.gates, run_results.times),
    )
    for note in (notes := survey.notes()):
        build.workspace.console.log("warn", note)
    data = {
        "project": settings.name,
        "target": settings.target.name,
        "written": f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC",
        "notes": notes,
        "with_examples": with_examples,
        **{section.__name__: plain(section(survey)) for section in sections},
    }
    title, body = f"{settings.name}: data report", asset("report/body.html")
    page = render_page(title, body, ["parts.css", "report/report.css"], _SCRIPTS, data)
    with replacing(path := path or claim(build.workspace.path, "report.html")) as temporary:
        temporary.write_text(page, encoding="utf-8")
    return path
