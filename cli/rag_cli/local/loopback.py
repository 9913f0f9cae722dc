"""Ports and requests on this machine."""

import http.client
import random
import socket
import time
from urllib.parse import urlsplit

from rag_core.errors import ConfigurationError

HOST = "127.0.0.1"
# Below the range that systems use for outgoing connections, one of which could take the port before its server does.
_PORTS = range(20000, 32000)
_handed_out: set[int] = set()


def _obstacle(port: int) -> str | None:
    with socket.socket() as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind((HOST, port))
        except PermissionError:
            return "is reserved for root"
        except OSError:
            return "is in use"
    return None


def require_free(port: int) -> None:
    # A run that was just killed takes a moment to let go.
    deadline = time.monotonic() + 1
    while obstacle := _obstacle(port):
        if time.monotonic() > deadline:
            raise ConfigurationError(f"Port {port} {obstacle}. Choose another with --port.")
        time.sleep(0.1)


def free_port() -> int:
    while True:
        port = random.SystemRandom().choice(_PORTS)
        if port not in _handed_out and not _obstacle(port):
            _handed_out.add(port)
            return port


def host_headers(port: int) -> list[str]:
    """What clients call a server on that port, in Host and Origin. They leave HTTP's default port out."""
    names = [HOST, "localhost"]
    return [f"{name}:{port}" for name in names] + (names if port == 80 else [])


def answers(url: str) -> bool:
    """Whether a GET gives 200. It never goes through a proxy."""
    parts = urlsplit(url)
    connection = http.client.HTTPConnection(parts.netloc, timeout=5)
    try:
        connection.request("GET", url.removeprefix(f"http://{parts.netloc}") or "/")
        return connection.getresponse().status == 200
    except (OSError, http.client.HTTPException):
        return False
    finally:
        connection.close()
