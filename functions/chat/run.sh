#!/bin/sh
# Lambda Web Adapter runs this in place of the Python bootstrap, which is what would put the layers on the path.
export PYTHONPATH="$LAMBDA_TASK_ROOT:${LAYERS_ROOT:-/opt}/python"
exec python3 -u -m rag_chat
