"""The web app: one page, and the JSON that it asks for."""

import threading
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress

from flask import Flask, Response, abort, jsonify, request
from werkzeug.exceptions import HTTPException

from etl.browse.corpus import Corpus, opened
from etl.browse.document import Document
from etl.browse.results import neighbour, results
from etl.browse.selection import Selection
from etl.console import Console
from etl.errors import EtlError, worded
from etl.pages.html import asset, plain, render_page
from etl.pages.loopback import LOOPBACK, OWN_HOST, listening, serve_app
from etl.project.profiles import Options

_SCRIPTS = [
    "parts.js",
    *(f"browse/{name}.js" for name in ("address", "list", "document", "verdicts", "main")),
]


class Browser:
    """Holds the open build. Requests take turns, since they share its connections."""

    def __init__(self, options: Options, console: Console, is_masked: bool) -> None:
        self._open = lambda: opened(options, console, is_masked)
        self._stack = ExitStack()
        self._lock = threading.Lock()
        self._load()

    def answer(self, give: Callable[[Corpus], object], renews: bool = False) -> Response:
        with self._lock:
            try:
                if (is_outdated := self._corpus.is_outdated()) and renews:
                    self._load()
                answer = give(self._corpus)
                return jsonify(answer=plain(answer), is_outdated=is_outdated and not renews)
            except Exception as error:
                # DuckDB quotes the text on which a condition fails.
                response = jsonify(error=self._corpus.hide([str(worded(error))])[0])
                response.status_code = 400 if isinstance(error, EtlError) else 500
                return response

    def close(self) -> None:
        with self._lock:
            self._stack.close()

    def _load(self) -> None:
        with ExitStack() as stack:
            corpus = stack.enter_context(self._open())
            self._stack.close()
            self._corpus, self._stack = corpus, stack.pop_all()
        # The first document would otherwise wait for the UDFs to load and its queries to be planned.
        with suppress(EtlError):
            first = corpus.index.value("select doc_id from documents order by _fate, _changed desc limit 1")
            Document(corpus, first or "").describe("", 1)


def make_app(browser: Browser) -> Flask:
    app = Flask(__name__, static_folder=None)
    app.config["MAX_CONTENT_LENGTH"] = 100_000
    styles = ["parts.css", "browse/browse.css"]
    page = render_page("etl browse", asset("browse/body.html"), styles, _SCRIPTS, {}, is_served=True)

    def selected(corpus: Corpus) -> Selection:
        corpus.agreement.refresh()
        return Selection(corpus, request.args)

    @app.before_request
    def refuse_other_origins() -> None:
        headers, own = request.headers, f"http://{request.headers.get('Host', '')}"
        is_foreign = (
            headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin") and request.path != "/"
        )
        if not OWN_HOST.fullmatch(headers.get("Host", "")) or headers.get("Origin", own) != own or is_foreign:
            abort(403, f"Open the page at {LOOPBACK} or localhost.")

    @app.after_request
    def keep_private(response: Response) -> Response:
        response.headers["Cache-Control"] = "no-store"
        response.headers["X-Frame-Options"] = "DENY"
        response.headers["X-Content-Type-Options"] = "nosniff"
        return response

    @app.errorhandler(HTTPException)
    def explain(error: HTTPException) -> tuple[Response, int]:
        return jsonify(error=error.description), error.code or 500

    @app.get("/")
    def whole_page() -> str:
        return page

    @app.get("/api/build")
    def build() -> Response:
        return browser.answer(Corpus.describe, renews=True)

    @app.get("/api/documents")
    def documents() -> Response:
        return browser.answer(lambda corpus: results(corpus, selected(corpus)))

    @app.get("/api/document")
    def document() -> Response:
        doc_id, phrase, part = (
            request.args["doc"],
            request.args.get("q", ""),
            request.args.get("part", 1, int),
        )
        return browser.answer(lambda corpus: Document(corpus, doc_id).describe(phrase, part))

    @app.get("/api/<any(next, previous):step>")
    def beside(step: str) -> Response:
        doc_id = request.args["doc"]

        def find(corpus: Corpus) -> object:
            selection = selected(corpus)
            return {
                "doc": neighbour(corpus, selection, doc_id, step == "next"),
                "searched": selection.searched,
            }

        return browser.answer(find)

    @app.get("/api/verdicts")
    def verdicts() -> Response:
        return browser.answer(lambda corpus: corpus.agreement.summary())

    @app.post("/api/verdicts")
    def judge() -> Response:
        given = request.get_json()
        if not isinstance(given, dict) or given.get("verdict", "") not in ("keep", "drop", None):
            abort(400, "A verdict is keep, drop or null.")

        def save(corpus: Corpus) -> None:
            document = Document(corpus, str(given.get("doc")))
            if not document.row["_hash"]:
                raise EtlError("no source has this document", fix="give its model the column parent_doc_id")
            labels = document.labels
            name = " ".join((labels["url"] or labels["id"] or labels["doc_id"]).split())[:200]
            corpus.agreement.judge(
                document.row["_hash"], name, given["verdict"], str(given.get("note") or "")
            )

        return browser.answer(save)

    @app.post("/api/enforce")
    def enforce() -> Response:
        request.get_json()  # a form on another site cannot send JSON
        return browser.answer(lambda corpus: corpus.agreement.enforce())

    return app


def serve(options: Options, console: Console, port: int, opens_browser: bool, is_masked: bool) -> None:
    with listening(port) as socket, closing(Browser(options, console, is_masked)) as browser:
        serve_app(make_app(browser), socket, "the documents", console, opens_browser)
