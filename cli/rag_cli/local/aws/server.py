"""The process behind `LocalAws`:  server PORT DATABASE|"" PAGE_ORIGIN..."""

import json
import socketserver
import sqlite3
import sys
import threading
import time
import traceback
from collections.abc import Mapping, Sequence
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from rag_cli.local import loopback
from rag_cli.local.aws import HEALTH_PATH, access
from rag_cli.local.aws.emulator import SQS, Emulator, Reply
from rag_cli.local.aws.journal import Journal
from rag_core.errors import RagError

MAX_BODY_BYTES = 900_000_000  # SQLite stores no value over a gigabyte.
# Delays and visibility timeouts run out without any request to wake a long poll.
_RECHECK_SECONDS = 0.2


class Server(ThreadingHTTPServer):
    request_queue_size = 512

    def __init__(self, port: int, database: Path | None, page_origins: Sequence[str]) -> None:
        self.page_origins = page_origins
        self._emulator = Emulator()
        self._journal = database and Journal(database, self._emulator)
        # One request at a time, which makes conditional writes atomic. Long polls wait without holding it.
        self._turn = threading.Condition()
        super().__init__((loopback.HOST, port), Handler)

    def server_bind(self) -> None:
        # HTTPServer would look up this machine's name, which can take seconds.
        socketserver.TCPServer.server_bind(self)

    def handle_error(self, request: object, client_address: object) -> None:
        if not isinstance(sys.exception(), ConnectionError):
            traceback.print_exc()

    def answer(self, method: str, target: str, headers: Mapping[str, str], body: bytes) -> Reply:
        action = headers.get("x-amz-target", "")
        if action == f"{SQS}.ReceiveMessage":
            return self._long_poll(target, headers, body)
        with self._turn:
            try:
                reply = self._emulator.handle(method, target, headers, body)
            finally:
                if self._journal:
                    self._journal.commit()
            if action.startswith(f"{SQS}.Send") or (not action and method not in ("GET", "HEAD")):
                self._turn.notify_all()
        return reply

    def _long_poll(self, target: str, headers: Mapping[str, str], body: bytes) -> Reply:
        request = json.loads(body)
        deadline = time.monotonic() + min(request.get("WaitTimeSeconds", 0), 20)
        at_once = json.dumps(request | {"WaitTimeSeconds": 0}).encode()
        with self._turn:
            while True:
                reply = self._emulator.handle("POST", target, headers, at_once)
                if reply.status != 200 or json.loads(reply.body).get("Messages") or time.monotonic() >= deadline:
                    return reply
                self._turn.wait(_RECHECK_SECONDS)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Server

    def serve(self) -> None:
        headers = {name.lower(): value for name, value in self.headers.items()}
        length = headers.get("content-length", "0")
        if reason := access.refusal(self.command, self.path, headers, self.server.page_origins):
            return self.send_error(403, explain=reason)
        if "transfer-encoding" in headers or not length.isdecimal():
            return self.send_error(411)
        if int(length) > MAX_BODY_BYTES:
            return self.send_error(413)
        body = self.rfile.read(int(length))
        if len(body) < int(length):
            return self.send_error(400, explain="The body was cut short.")
        reply = self._reply(headers, body)
        self._send(reply, access.browser_headers(headers, reply.headers.get("content-type", "")))
        return None

    do_GET = do_HEAD = do_POST = do_PUT = do_DELETE = do_OPTIONS = serve

    def _reply(self, headers: Mapping[str, str], body: bytes) -> Reply:
        if self.command == "OPTIONS" or self.path == HEALTH_PATH:
            return Reply(200, {}, b"")
        try:
            return self.server.answer(self.command, self.path, headers, body)
        except Exception as error:
            traceback.print_exc()
            return Reply(500, {"content-type": "text/plain"}, f"Local AWS failed: {type(error).__name__}".encode())

    def _send(self, reply: Reply, extra_headers: dict[str, str]) -> None:
        headers = {name: value for name, value in reply.headers.items() if not name.startswith("access-control-")}
        body = b"" if self.command == "HEAD" or reply.status in (204, 304) else reply.body
        if self.command != "HEAD" or "content-length" not in headers:
            headers["content-length"] = str(len(body))
        self.send_response_only(reply.status)
        for name, value in (headers | extra_headers).items():
            one_line = value.replace("\r", "").replace("\n", "")
            # A download's file name may be Chinese, which http.server cannot encode by itself.
            self.send_header(name, one_line.encode().decode("latin-1"))
        self.end_headers()
        if body:
            self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        """Request lines name documents, so none is logged."""


def main(port: str, database: str, *page_origins: str) -> None:
    try:
        server = Server(int(port), Path(database) if database else None, page_origins)
    except (RagError, OSError) as error:
        sys.exit(str(error))
    except sqlite3.Error as error:
        sys.exit(f"cannot read {database}: {error}")
    server.serve_forever()


if __name__ == "__main__":
    main(*sys.argv[1:])
