"""A small multilingual embedding model, and a reranker that is fetched on first use."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rag_cli.local import conda, loopback
from rag_cli.local.models import embedding_server, hub
from rag_cli.local.process import Child

EMBEDDING_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
RERANK_MODEL = "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1"
# The server works on one request at a time, and a second keeps it busy; more would only wait longer.
SETTINGS = {"embedding-concurrency": 2, "embedding-timeout-seconds": 300, "rerank-timeout-seconds": 60}
_FILES = [
    "config.json",
    "modules.json",
    "sentence_bert_config.json",
    "1_Pooling/config.json",
    "tokenizer.json",
    "tokenizer_config.json",
    "special_tokens_map.json",
    "model.safetensors",
]


@contextmanager
def serve(port: int, log: Path, progress: conda.Progress) -> Iterator[Child]:
    python = hub.models_python(progress)
    folder = hub.download(EMBEDDING_MODEL, _FILES, progress)
    progress("loading")
    with Child(
        "The embedding model",
        [*python, embedding_server.__file__, str(port), EMBEDDING_MODEL, folder, RERANK_MODEL],
        log,
        hub.hub_environment(),
        is_ready=lambda: loopback.answers(f"http://{loopback.HOST}:{port}/healthz"),
    ) as child:
        yield child
