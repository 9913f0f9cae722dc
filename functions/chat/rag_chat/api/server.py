"""The app on uvicorn."""

import socket
from contextlib import suppress

import uvicorn
from starlette.applications import Starlette


def serve(app: Starlette, port: int) -> None:
    class Server(uvicorn.Server):
        async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
            # uvicorn cuts open streams before it tells the app, which is too late for them to end with `done`.
            await app.state.runner.shut_down()
            await super().shutdown(sockets)

    config = uvicorn.Config(
        app,
        host="127.0.0.1",
        port=port,
        log_level="warning",
        access_log=False,
        server_header=False,
        proxy_headers=False,
        ws="none",
        # The adapter keeps its connection across freezes; one that we closed on waking would fail a request.
        timeout_keep_alive=24 * 3_600,
        timeout_graceful_shutdown=1,
    )
    with suppress(KeyboardInterrupt):
        Server(config).run()
