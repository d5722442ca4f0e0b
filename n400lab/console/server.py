"""`open`: serving the console until it is closed."""

import socket
import threading
import webbrowser
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import uvicorn
from starlette.applications import Starlette

from n400lab.console.app import chooser_app, console_app
from n400lab.console.console import Console
from n400lab.console.guard import HOST, Guard
from study.launcher import write_launcher
from study.reporting import note


def open_console(study: str | Path | None = None, *, browser: bool = True) -> None:
    """Serve a study's console on this computer until it is closed, and report its address.

    With no `study`, its page asks for one. `browser` opens the address. Sessions run in processes of their own, and go
    on when the console ends.
    """
    with closing(ConsoleServer(study)) as server, suppress(KeyboardInterrupt):
        note(f"The console is at {server.address}")
        note("Keep this window open while you use the console. Closing it never stops a session.")
        if browser:  # some browsers return only when they are closed
            threading.Thread(target=webbrowser.open, args=[server.address], daemon=True).start()
        server.run()


class ConsoleServer:
    """Listens at `address` from the start, and answers from `run` until `stop`."""

    def __init__(self, study: str | Path | None) -> None:
        with ExitStack() as self._resources:
            self._listener = self._resources.enter_context(socket.create_server((HOST, 0)))
            self._guard = Guard(Starlette(), self._listener.getsockname()[1])
            if study is None:
                self._guard.app = chooser_app(self._choose)
            else:
                self._choose(study)
            self._resources = self._resources.pop_all()
        self.address = self._guard.address
        config = uvicorn.Config(
            self._guard,
            log_config=None,
            log_level="error",
            access_log=False,
            lifespan="off",
            ws="none",
            proxy_headers=False,
            timeout_graceful_shutdown=2,
        )
        self._server = uvicorn.Server(config)

    def run(self) -> None:
        self._server.run([self._listener])

    def stop(self) -> None:
        self._server.should_exit = True

    def close(self) -> None:
        self._resources.close()

    def _choose(self, folder: str | Path) -> None:
        console = self._resources.enter_context(closing(Console(Path(folder))))
        with suppress(OSError):  # an archived study can be read all the same
            write_launcher(console.study)
        self._guard.app = console_app(console, self.stop)
