import threading

from rag_core.embeddings import EmbeddingError
from rag_core.index.schema import index_spec
from rag_core.records import EmbeddingModel
from rag_core.settings import Settings
from rag_ingest.embedding_queue import EmbeddingQueue
from tests.support.stack import wait_until


def test_documents_share_requests_and_a_refused_text_fails_only_its_own(stack, model):
    old, new = (index_spec("stack", EmbeddingModel(name=name), 64, "exact", 0) for name in ("old", "new"))
    held, asked = threading.Event(), []

    def status(request):
        asked.append(request["input"])
        held.wait(30)
        return 400 if "refused" in request["input"] else 200

    model.embedding_status = status
    queue = EmbeddingQueue(stack.services.embedder, Settings(embedding_concurrency=1, embedding_batch_size=3))
    orders = [(old, ["a"]), (old, ["b", "c"]), (old, ["d", "e"]), (old, ["refused"]), (new, ["f"])]
    futures = []
    for n, (spec, texts) in enumerate(orders):
        futures += queue.submit(spec, f"document {n}", texts)
        wait_until(lambda: asked)
    held.set()
    assert [isinstance(future.exception(30), EmbeddingError) for future in futures] == [False] * 5 + [True, False]
    assert asked == [["a"], ["b", "c", "d"], ["e", "refused"], ["e"], ["refused"], ["f"]]
