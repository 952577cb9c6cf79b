"""Serve the site on loopback. It is one file, so no address leads to any other."""

import socket
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from socketserver import ThreadingTCPServer
from typing import Any

from etl.console import Console
from etl.errors import ProjectError
from etl.pages.loopback import LOOPBACK, OWN_HOST, announce, listening
from etl.project.profiles import Options
from etl.project.settings import load_settings
from etl.site import SITE_FILE


def serve(options: Options, console: Console, port: int, opens_browser: bool) -> None:
    """Until Ctrl-C."""
    site = load_settings(options).target.path / SITE_FILE
    if not site.is_file():
        fix = "run `etl docs generate` with the same --target, --target-path and --sample"
        raise ProjectError("there is no site to serve", file=site, fix=fix)
    with listening(port) as listener:
        announce(console, site, listener, opens_browser)
        _Server(listener, site).serve_forever()


class _Server(ThreadingTCPServer):
    """`HTTPServer` would ask DNS for its own name."""

    daemon_threads = True

    def __init__(self, listener: socket.socket, site: Path) -> None:
        super().__init__(listener.getsockname(), _Handler, bind_and_activate=False)
        self.socket.close()
        self.socket, self.site = listener, site

    def handle_error(self, *_: Any) -> None:
        """A browser that hangs up is no news."""


class _Handler(BaseHTTPRequestHandler):
    server: _Server

    def do_GET(self) -> None:
        if not OWN_HOST.fullmatch(self.headers.get("Host", "")):
            return self.send_error(HTTPStatus.FORBIDDEN, f"Open the site at {LOOPBACK} or localhost")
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
