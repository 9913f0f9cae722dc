"""The chat app on a real port, in a thread or in a process of its own, and a client for it.

    with ChatServer(stack) as chat:
        events = chat.client().ask("How long is annual leave?", mode="agent")

With `auth=True` it demands credentials, as on AWS: `chat.client(chat.new_key())`.
"""

import json
import os
import socket
import subprocess
import sys
import threading
from contextlib import ExitStack, contextmanager

import httpx2
import uvicorn

from rag_chat.access.keys import ApiKeys
from rag_chat.api.app import create_app
from rag_cli.local.loopback import free_port
from tests.support.stack import wait_until


class ChatClient(httpx2.Client):
    def __init__(self, url, credential=None):
        headers = {"Authorization": f"Bearer {credential}"} if credential else {}
        super().__init__(base_url=url, headers=headers, timeout=60, trust_env=False)

    @contextmanager
    def asking(self, query, **fields):
        """The events, as they arrive."""
        with self.stream("POST", "/api/chat", json={"query": query, **fields}) as reply:
            assert reply.status_code == 200, reply.read()
            yield parse_events(reply.iter_lines())

    def ask(self, query, **fields):
        with self.asking(query, **fields) as events:
            return list(events)


def parse_events(lines):
    name = None
    for line in lines:
        if line.startswith("event: "):
            name = line.removeprefix("event: ")
        elif line.startswith("data: "):
            event = json.loads(line.removeprefix("data: "))
            assert event["type"] == name
            yield event


class ChatServer:
    def __init__(self, stack, *, auth=False, own_process=False, **variables):
        """`variables` add to the stack's environment."""
        self._stack = stack
        self._own_process = own_process
        self._cleanup = ExitStack()
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        access = {} if auth else {"AUTH": "off", "ALLOWED_HOSTS": f"127.0.0.1:{self.port}"}
        self.variables = access | variables

    def __enter__(self):
        with ExitStack() as starting:
            starting.enter_context(self._in_process() if self._own_process else self._in_thread())
            self._cleanup.enter_context(starting.pop_all())
        return self

    def __exit__(self, *_):
        self._cleanup.close()

    def client(self, credential=None):
        return self._cleanup.enter_context(ChatClient(self.url, credential))

    def new_key(self, name="test", *, read="*", write=(), **options):
        write = write if write == "*" else list(write)
        return ApiKeys(self._stack.services.table).create(name, read=read, write=write, **options)[1]

    @contextmanager
    def _in_thread(self):
        self.services = self._stack.services_with(**self.variables)
        self.app = create_app(self.services)
        config = uvicorn.Config(self.app, port=self.port, log_config=None, ws="none", timeout_graceful_shutdown=1)
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run, daemon=True)
        thread.start()
        try:
            wait_until(lambda: server.started or not thread.is_alive())
            assert server.started
            yield
        finally:
            server.should_exit = True
            thread.join(30)

    @contextmanager
    def _in_process(self):
        environment = os.environ | self._stack.variables | self.variables | {"PORT": str(self.port)}
        with subprocess.Popen([sys.executable, "-m", "rag_chat"], env=environment) as self.process:
            try:
                wait_until(lambda: self.process.poll() is not None or self._is_listening(), 90)
                assert self.process.poll() is None
                yield
            finally:
                self.process.terminate()

    def _is_listening(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0
