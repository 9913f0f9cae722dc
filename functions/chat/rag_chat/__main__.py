"""`python -m rag_chat`: serve on loopback, where Lambda Web Adapter or a local browser finds it."""

import gc
import os
import sys

from rag_chat.lazy_imports import defer_package


def main() -> None:
    # Imports make many objects and no garbage. Collecting among them, then and later, only slows a cold start.
    gc.disable()
    # Over 300 modules for an API that we never call, and a quarter of all import time.
    defer_package("openai.types.responses")
    from rag_chat.api.app import create_app
    from rag_chat.api.server import serve
    from rag_core.errors import ConfigurationError

    try:
        app = create_app()
    except ConfigurationError as error:
        sys.exit(error.message)
    gc.freeze()
    gc.set_threshold(20_000)
    gc.enable()
    serve(app, int(os.environ.get("PORT") or os.environ.get("AWS_LWA_PORT") or 8000))


if __name__ == "__main__":
    main()
