"""Serve the site on loopback. It is one file, so no address leads to any other."""

from flask import Flask, Response, abort, request

from etl.console import Console
from etl.errors import ProjectError
from etl.pages.loopback import LOOPBACK, OWN_HOST, listening, serve_app
from etl.project.profiles import Options
from etl.project.settings import load_settings
from etl.site import SITE_FILE


def serve(options: Options, console: Console, port: int, opens_browser: bool) -> None:
    site = load_settings(options).target.path / SITE_FILE
    if not site.is_file():
        fix = "run `etl docs generate` with the same --target, --target-path and --sample"
        raise ProjectError("there is no site to serve", file=site, fix=fix)
    app = Flask(__name__, static_folder=None)

    @app.get("/")
    @app.get("/<path:name>")
    def page(name: str = SITE_FILE) -> Response:
        if not OWN_HOST.fullmatch(request.headers.get("Host", "")):
            abort(403, f"Open the site at {LOOPBACK} or localhost")
        if name not in ("index.html", SITE_FILE):
            abort(404)
        try:
            return Response(site.read_bytes(), mimetype="text/html", headers={"Cache-Control": "no-store"})
        except OSError:
            abort(404, "Run `etl docs generate` again")

    with listening(port) as listener:
        serve_app(app, listener, site, console, opens_browser)
