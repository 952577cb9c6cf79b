"""What the local servers share: they listen on loopback, and answer only to its names."""

import errno
import re
import socket
import threading
import webbrowser

from etl.console import Console
from etl.errors import ProjectError

LOOPBACK = "127.0.0.1"
# Any port, as through an SSH tunnel. Another name is that of a web page which has pointed it at loopback.
OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?", re.IGNORECASE)


def listening(port: int) -> socket.socket:
    try:
        return socket.create_server((LOOPBACK, port))
    except OSError as error:
        cause = "is in use" if error.errno == errno.EADDRINUSE else f"cannot be used: {error.strerror}"
        fix = "choose another with --port; 0 takes any that is free"
        raise ProjectError(f"port {port} {cause}", fix=fix) from error


def announce(console: Console, what: object, listener: socket.socket, opens_browser: bool) -> None:
    url = f"http://{LOOPBACK}:{listener.getsockname()[1]}/"
    console.log("info", f"Serving {what} at {url} until Ctrl-C", "Serving", url=url)
    if opens_browser:
        # A browser in the terminal would not return before it has its page.
        threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
