"""Consoles for tests: one in a thread that plain HTTP asks, and one started as a user starts it."""

import os
import re
import subprocess
import sys
import threading
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection
from urllib.parse import urlencode, urlsplit

import psutil

from n400lab.console.server import ConsoleServer

# What a double click runs.
SHELL = ["cmd", "/c", "call"] if sys.platform == "win32" else []


class Client:
    """Asks a console as its own pages do. An answer has its `status`, `headers` and `text`."""

    def __init__(self, address):
        self.address, self.port, self.query = address, urlsplit(address).port, urlsplit(address).query
        self.cookie = ""
        self.cookie = self.ask("GET", f"/absent?{self.query}").headers["Set-Cookie"].partition(";")[0]

    def ask(self, method, path, body=None, **headers):
        with closing(HTTPConnection("127.0.0.1", self.port, timeout=60)) as connection:
            connection.request(method, path, body, {"Cookie": self.cookie} | headers)
            answer = connection.getresponse()
            answer.text = answer.read().decode(errors="replace")
        return answer

    def get(self, path):
        answer = self.ask("GET", path)
        return self.get(answer.headers["Location"]) if answer.status == 303 else answer

    def post(self, path, **fields):
        answer = self.ask("POST", path, urlencode(fields))
        return self.get(answer.headers["Location"]) if answer.status == 303 else answer


@contextmanager
def serving(study):
    with closing(ConsoleServer(study)) as server:
        thread = threading.Thread(target=server.run)
        thread.start()
        try:
            yield Client(server.address)
        finally:
            server.stop()
            thread.join()


@contextmanager
def launched(*command, cwd=None, **environment):
    """Yield a started console's process and its printed address, and kill it afterwards."""
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(list(map(str, command)), cwd=cwd, env=os.environ | environment, **pipes) as process:
        try:
            printed = b""
            while not (address := re.search(rb"http://127\.0\.0\.1:\d+/\?token=\S+", printed)):
                line = process.stdout.readline()
                assert line, printed
                printed += line
            yield process, address[0].decode()
        finally:
            kill(process.pid)


def kill(pid):
    """Kill a console. On Windows it is a child of the launcher's shell, and its sessions are its own children."""
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(pid)
        for one in [process, *process.children(recursive=True)]:
            if one is process or "open" in one.cmdline():
                one.kill()
