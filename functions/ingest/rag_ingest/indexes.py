"""Making the index that an embedding model needs."""

import threading
from contextlib import suppress

from rag_core.index.schema import index_spec
from rag_core.records import EmbeddingModel, IndexSpec, IndexState
from rag_core.services import Services
from rag_core.settings import Settings
from rag_core.table import ConditionFailedError

_creating = threading.Lock()


def configured_model(settings: Settings) -> EmbeddingModel:
    return EmbeddingModel(name=settings.embedding_model, requested_dimensions=settings.embedding_dimensions)


def plan_index(services: Services, revision: int) -> IndexSpec:
    """The vector size is found by asking the model."""
    settings = services.settings.fresh()
    model = configured_model(settings)
    (probe,) = services.embedder.embed(["size"], model, timeout=settings.embedding_timeout_seconds)
    environment = services.environment
    return index_spec(environment.stack_name, model, len(probe), environment.vector_engine, revision)


def first_index(services: Services) -> IndexState:
    """The catalog's record of the index, made if this is the stack's first document."""
    with _creating:
        while not (state := services.catalog.index_state()):
            spec = plan_index(services, revision=0)
            services.index.create(spec)
            with suppress(ConditionFailedError):
                return services.catalog.save_index_state(IndexState(active=spec))
        return state


def ensure_created(services: Services, state: IndexState) -> None:
    """A bulk write to a missing index would create it with a guessed mapping."""
    for spec in state.targets:
        if not services.index.exists(spec.name):
            services.index.create(spec)
