"""What the local servers share: they listen on loopback, and answer only to its names."""

import errno
import logging
import re
import socket
import threading
import webbrowser
from wsgiref.types import WSGIApplication

from werkzeug.serving import make_server

from etl.console import Console
from etl.errors import ProjectError

LOOPBACK = "127.0.0.1"
# Any port is allowed, for SSH tunnels. Any other host name may be a web page that uses DNS rebinding.
OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?", re.IGNORECASE)


def listening(port: int) -> socket.socket:
    try:
        return socket.create_server((LOOPBACK, port))
    except OSError as error:
        cause = "is in use" if error.errno == errno.EADDRINUSE else f"cannot be used: {error.strerror}"
        fix = "choose another with --port; 0 takes any that is free"
        raise ProjectError(f"port {port} {cause}", fix=fix) from error


def serve_app(
    app: WSGIApplication, listener: socket.socket, what: object, console: Console, opens_browser: bool
) -> None:
    """Print the app's address, and serve it until Ctrl-C."""
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    port = listener.getsockname()[1]
    server = make_server(LOOPBACK, port, app, threaded=True, fd=listener.fileno())
    url = f"http://{LOOPBACK}:{port}/"
    console.log("info", f"Serving {what} at {url} until Ctrl-C", "Serving", url=url)
    if opens_browser:
        # A browser in the terminal would not return before it has its page.
        threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
    server.serve_forever()
    raise KeyboardInterrupt  # werkzeug has swallowed it
