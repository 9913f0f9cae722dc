"""Lets containers reach a loopback port. On Linux they see this machine only at their network's gateway address."""

from __future__ import annotations

import socket
import socketserver
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from ipaddress import ip_address, ip_network


class _Server(socketserver.ThreadingTCPServer):
    allow_reuse_address = True
    daemon_threads = True


@contextmanager
def relay(address: str, port: int, subnet: str) -> Iterator[None]:
    """Pass connections to `address` on to the same port of 127.0.0.1, if they come from `subnet`."""

    class Handler(socketserver.BaseRequestHandler):
        def handle(self) -> None:
            # Linux accepts packets for any of its addresses on any interface, so binding alone keeps nobody out.
            if ip_address(self.client_address[0]) not in ip_network(subnet):
                return
            with suppress(OSError), socket.create_connection(("127.0.0.1", port)) as service:
                upward = threading.Thread(target=_copy, args=(self.request, service), daemon=True)
                upward.start()
                _copy(service, self.request)
                upward.join()

    with _Server((address, port), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()


def _copy(source: socket.socket, target: socket.socket) -> None:
    with suppress(OSError):
        target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while data := source.recv(65536):
            target.sendall(data)
    with suppress(OSError):
        target.shutdown(socket.SHUT_WR)
