"""Serve the site on loopback. It is one file, so no address leads to any other."""

import errno
import re
import threading
import webbrowser
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from socketserver import ThreadingTCPServer
from typing import Any

from etl.errors import ProjectError
from etl.insight.site import SITE_FILE
from etl.project.profiles import Options
from etl.project.settings import load_settings
from etl.runner.console import Console

_LOOPBACK = "127.0.0.1"
# Any port, as through an SSH tunnel. Another name is that of a web page which has pointed it at loopback.
_OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?", re.IGNORECASE)


def serve(options: Options, console: Console, port: int, opens_browser: bool) -> None:
    """Until Ctrl-C."""
    site = load_settings(options).target.path / SITE_FILE
    if not site.is_file():
        fix = "run `etl docs generate` with the same --target, --target-path and --sample"
        raise ProjectError("there is no site to serve", file=site, fix=fix)
    try:
        server = _Server(port, site)
    except OSError as error:
        cause = "is in use" if error.errno == errno.EADDRINUSE else f"cannot be used: {error.strerror}"
        fix = "choose another with --port; 0 takes any that is free"
        raise ProjectError(f"port {port} {cause}", fix=fix) from error
    with server:
        url = f"http://{_LOOPBACK}:{server.server_address[1]}/"
        console.log("info", f"Serving {site} at {url} until Ctrl-C", "Serving", url=url)
        if opens_browser:
            # A browser in the terminal would not return before it has its page.
            threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
        server.serve_forever()


class _Server(ThreadingTCPServer):
    """`HTTPServer` would ask DNS for its own name."""

    allow_reuse_address = daemon_threads = True

    def __init__(self, port: int, site: Path) -> None:
        super().__init__((_LOOPBACK, port), _Handler)
        self.site = site

    def handle_error(self, *_: Any) -> None:
        """A browser that hangs up is no news."""


class _Handler(BaseHTTPRequestHandler):
    server: _Server

    def do_GET(self) -> None:
        if not _OWN_HOST.fullmatch(self.headers.get("Host", "")):
            return self.send_error(HTTPStatus.FORBIDDEN, f"Open the site at {_LOOPBACK} or localhost")
        if self.path.partition("?")[0] not in ("/", "/index.html", f"/{SITE_FILE}"):
            return self.send_error(HTTPStatus.NOT_FOUND)
        try:
            page = self.server.site.read_bytes()
        except OSError:
            return self.send_error(HTTPStatus.NOT_FOUND, "Run `etl docs generate` again")
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Type", "text/html; charset=utf-8")
        self.send_header("Content-Length", str(len(page)))
        self.send_header("Cache-Control", "no-store")
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(page)

    do_HEAD = do_GET

    def log_message(self, *_: Any) -> None:
        pass
