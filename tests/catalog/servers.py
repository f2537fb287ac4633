"""A web server on the loopback interface that serves set files, and fails in set ways."""

import threading
import time
from collections import defaultdict
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

from flyexpress.catalog.downloads import Manners

BRISK = Manners(attempts=3, first_wait=0.01, silence=0.5, deadline=1.5, outage=3)


class Site(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.files = {}
        self.faults = defaultdict(list)  # by path: functions of the handler, each used for one request
        self.requests = []  # (path, time)
        self.closing = threading.Event()

    def hits(self, path):
        return [when for asked, when in self.requests if asked == path]


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        path = unquote(self.path)
        self.server.requests.append((path, time.monotonic()))
        self.body = self.server.files.get(path)
        with suppress(ConnectionError):
            if self.server.faults[path]:
                self.server.faults[path].pop(0)(self)
            else:
                self.reply(404 if self.body is None else 200, self.body or b"")

    def reply(self, status, body=b"", headers=None):
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} if headers is None else headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *args):
        pass


def status(code, **headers):
    return lambda handler: handler.reply(code, headers={k.replace("_", "-"): v for k, v in headers.items()})


def silence(handler):
    handler.server.closing.wait(BRISK.silence * 2)


def cut_off(handler):
    handler.reply(200, handler.body[: len(handler.body) // 2], {"Content-Length": len(handler.body)})


def cut_off_with_no_length(handler):
    handler.reply(200, handler.body[: len(handler.body) // 2], {})


def error_page(handler):
    handler.reply(200, b"\n<!DOCTYPE html><html><body>Down for maintenance</body></html>")


@contextmanager
def serving(monkeypatch):
    monkeypatch.setattr("flyexpress.catalog.downloads.MANNERS", BRISK)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with Site() as site:
        threading.Thread(target=site.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield site
        finally:
            site.closing.set()
            site.shutdown()
