"""Lets LabRecorder, and any LSL program with liblsl's stock settings, find the streams on its own computer."""

import socket
import threading
from contextlib import ExitStack, suppress

from experiment.streams.lsl_config import LOOPBACK, Config

QUERY = b"LSL:shortinfo"
WAKE_SECONDS = 0.2


class SearchRelay:
    """Passes each search on to every port that a stream may have. Streams answer the searcher themselves.

    Apart from multicast, which would show a session to the whole network, such a program asks at one port of
    127.0.0.1, and the system hands that to only one of the streams that share the port. This takes its place.
    """

    def __init__(self, config: Config) -> None:
        port, first, count = (int(config["ports"][name]) for name in ("MulticastPort", "BasePort", "PortRange"))
        self._ports = [other for other in range(first, first + count) if other != port]
        with ExitStack() as sockets:
            # Windows reports a closed port to the socket that wrote to it, so another socket listens.
            self._listener, self._sender = (sockets.enter_context(socket.socket(type=socket.SOCK_DGRAM)) for _ in "12")
            self._listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            self._listener.bind((LOOPBACK, port))
            self._listener.settimeout(WAKE_SECONDS)
            self._sender.bind((LOOPBACK, 0))
            self._sockets = sockets.pop_all()
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._relay, daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._stop.set()
        self._thread.join()
        self._sockets.close()

    def _relay(self) -> None:
        while not self._stop.is_set():
            with suppress(OSError):
                if (query := self._listener.recv(2**16)).startswith(QUERY):
                    for port in self._ports:
                        self._sender.sendto(query, (LOOPBACK, port))
