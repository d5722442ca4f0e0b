"""The operator's page: read-only, on this computer only, and with nothing from the internet.

A session that the console started answers only to its key, and the console shows its state behind its own token.
"""

import json
import math
import os
import secrets
import sys
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any
from urllib.parse import urlsplit

from experiment.processes.detached import PAGE_KEY_VARIABLE
from study.formats.pages import render_page
from study.sessions import SessionInfo

HOST = "127.0.0.1"
LAST_LOOK_SECONDS = 1.3  # a browser lets a hidden tab ask only once a second
KEY_HEADER = "X-Page-Key"
ANSWER_SECONDS = 1.2
POLICY = "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; connect-src 'self'; img-src data:"


class PageServer:
    """Serves the page at `address`, and what `view` returns at state.json."""

    def __init__(self, info: SessionInfo, port: int, view: Callable[[], dict[str, Any]]) -> None:
        title = f"Subject {info.subject}, session {info.session}"
        page = render_page("experiment.companion", "operator.html", title=title, mode=info.mode, id=info.id)
        self._asked = -math.inf

        def state() -> str:
            self._asked = time.monotonic()
            return json.dumps({"id": info.id, **view()})

        routes = {
            "/": ("text/html", lambda: page),
            "/state.json": ("application/json", state),
        }
        try:
            self._server = _Server((HOST, port), _handler(routes))
        except OSError:
            self._server = _Server((HOST, 0), _handler(routes))
        self.address = f"http://{HOST}:{self._server.server_address[1]}/"
        threading.Thread(target=self._server.serve_forever, args=[0.2], daemon=True).start()

    def close(self) -> None:
        """Stop, once an open page has seen how the session ended."""
        if time.monotonic() < self._asked + LAST_LOOK_SECONDS:
            time.sleep(LAST_LOOK_SECONDS)
        self._server.shutdown()
        self._server.server_close()


def ask_page(address: str, key: str | None) -> dict[str, Any] | None:
    """Return the state that a session's page shows, or None if it does not answer."""
    connection = HTTPConnection(HOST, urlsplit(address).port, timeout=ANSWER_SECONDS)
    with suppress(OSError, HTTPException, ValueError), closing(connection):
        connection.request("GET", "/state.json", headers={KEY_HEADER: key or ""})
        return dict(json.loads(connection.getresponse().read()))
    return None


class _Server(ThreadingTCPServer):
    daemon_threads = True
    # A restarted companion must get its port back. Windows allows that anyway, and would let two share one.
    allow_reuse_address = sys.platform != "win32"


def _handler(routes: dict[str, tuple[str, Callable[[], str]]]) -> type[BaseHTTPRequestHandler]:
    class Handler(BaseHTTPRequestHandler):
        timeout = 10

        def do_GET(self) -> None:
            # A web site could point its own name at 127.0.0.1, and so read the page through the operator's browser.
            if self.headers.get("Host", "").partition(":")[0] not in (HOST, "localhost"):
                return self.send_error(HTTPStatus.FORBIDDEN)
            key = os.environ.get(PAGE_KEY_VARIABLE, "").encode()
            if key and not secrets.compare_digest(self.headers.get(KEY_HEADER, "").encode(), key):
                return self.send_error(HTTPStatus.FORBIDDEN, explain="Watch this session in the console")
            if self.path not in routes:
                return self.send_error(HTTPStatus.NOT_FOUND)
            kind, content = routes[self.path]
            body = content().encode()
            self.send_response(HTTPStatus.OK)
            self.send_header("Content-Type", f"{kind}; charset=utf-8")
            self.send_header("Content-Length", str(len(body)))
            self.send_header("Content-Security-Policy", POLICY)
            self.send_header("Cache-Control", "no-store")
            with suppress(ConnectionError):  # the page gives up on a slow answer
                self.end_headers()
                self.wfile.write(body)

        def log_message(self, format: str, *args: Any) -> None:
            """Keep requests out of the terminal."""

    return Handler
