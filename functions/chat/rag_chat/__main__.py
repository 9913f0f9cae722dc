"""`python -m rag_chat`: serve on loopback, where Lambda Web Adapter or a local browser finds it."""

import gc
import os
import sys


def main() -> None:
    # Imports make many objects and no garbage. Collecting among them, then and later, only slows a cold start.
    gc.disable()
    import uvicorn

    from rag_chat.api.app import create_app
    from rag_core.errors import ConfigurationError

    try:
        app = create_app()
    except ConfigurationError as error:
        sys.exit(error.message)
    gc.freeze()
    gc.set_threshold(20_000)
    gc.enable()
    uvicorn.run(
        app,
        host="127.0.0.1",
        port=int(os.environ.get("PORT") or os.environ.get("AWS_LWA_PORT") or 8000),
        log_level="warning",
        access_log=False,
        server_header=False,
        proxy_headers=False,
        ws="none",
        # The adapter keeps its connection across freezes; one that we closed on waking would fail a request.
        timeout_keep_alive=24 * 3_600,
        timeout_graceful_shutdown=1,
    )


if __name__ == "__main__":
    main()
