"""Repairing drift, and moving to another embedding model. The ingest function does the work; this directs it."""

import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field

from rag_cli import drift
from rag_cli.folder import bucket_etags
from rag_core.documents import document_id
from rag_core.errors import UnavailableError
from rag_core.records import Document, IndexSpec, IndexState
from rag_core.services import Services
from rag_core.table import ConditionFailedError
from rag_core.work_queue import Visit
from rag_ingest.indexes import configured_model, ensure_created, plan_index
from rag_ingest.sweeping import erase

# (finished, of how many, the cause that is holding one up)
Progress = Callable[[int, int, str | None], None]


@dataclass
class Repaired:
    queued: int = 0
    rebuilt: int = 0
    orphans: int = 0
    moving_to: IndexSpec | None = None
    moved: bool = False
    failed: list[Document] = field(default_factory=list)


def requeue_unsettled(services: Services) -> list[str]:
    keys = drift.unsettled_keys(services)
    services.queue.send_all(Visit(key=key) for key in keys)
    return keys


def move_index_if_needed(services: Services) -> None:
    """Asks nothing of the embedding model unless the setting names another."""
    state = services.catalog.index_state()
    if state and (state.next or state.active.model != configured_model(services.settings.fresh())):
        reindex(services)


def reindex(
    services: Services, *, everything: bool = False, wait: bool = True, progress: Progress = lambda *_: None
) -> Repaired:
    """Safe to interrupt and to run again."""
    result = Repaired()
    forced: set[str] = set()
    if state := services.catalog.index_state():
        state = _aim(services, state)
        ensure_created(services, state)
        damage = drift.find_damage(services, state)
        for id, footprint in damage.orphans:
            erase(services, id, footprint)
        forced = {document.key for document in damage.incomplete}
        result.moving_to, result.orphans = state.next, len(damage.orphans)
    if everything:
        forced = {summary.key for summary in services.catalog.summaries()}
    keys = sorted(forced.union(drift.unsettled_keys(services)))
    result.queued, result.rebuilt = len(keys), len(forced)
    before = {document.key: document for document in services.catalog.get_many(map(document_id, keys))}
    services.queue.send_all(Visit(key=key, force=key in forced) for key in keys)
    if wait:
        result.failed = wait_for(services, keys, progress, before, forced)
    if state and state.next and (wait or not keys):
        _switch(services, state)
        result.moved = True
    return result


def wait_for(
    services: Services,
    keys: Sequence[str],
    progress: Progress,
    before: dict[str, Document],
    forced: Collection[str] = (),
) -> list[Document]:
    """Until each key has been dealt with since `before`. Returns the documents that failed."""
    waiting, failed = set(keys), []
    while waiting:
        began = time.monotonic()
        stored, state = drift.stored_documents(bucket_etags(services)), services.catalog.index_state()
        documents = {document.key: document for document in services.catalog.get_many(map(document_id, waiting))}
        for key in list(waiting):
            now, then = documents.get(key), before.get(key)
            is_untouched = key in forced and now and then and now.live and then.live and now.live.id == then.live.id
            gave_up = now and now.status == "failed" and not now.rejected and now != then
            if gave_up or (drift.is_settled(now, stored.get(key), state) and not is_untouched):
                waiting.remove(key)
                failed += [now] if now and now.status == "failed" else []
        causes = (d.error for d in documents.values() if d.key in waiting and d.status == "processing" and d.error)
        progress(len(keys) - len(waiting), len(keys), next(causes, None))
        time.sleep(min(max(0.3, 3 * (time.monotonic() - began)), 30) if waiting else 0)
    return failed


def _aim(services: Services, state: IndexState) -> IndexState:
    """Record the index that the settings call for as `next`, unless it is the active one."""
    planned = plan_index(services, state.revision)
    wanted = next((spec for spec in state.targets if spec.is_like(planned)), planned)
    for name in state.former:
        services.index.drop(name)
    if wanted == state.targets[-1] and not state.former:
        return state
    services.index.create(wanted)
    abandoned = [state.next.name] if state.next and state.next != wanted else []
    return _save(services, state, next=None if wanted == state.active else wanted, former=abandoned)


def _switch(services: Services, state: IndexState) -> None:
    behind = sum(1 for document in services.catalog.all_documents() if document.live and not document.live.fills(state))
    if behind:
        raise UnavailableError(
            f"{behind} documents are not in the new index, so search stays on the old one. "
            "`agentic-rag status` says why; then run `agentic-rag reindex` again."
        )
    # It stays in `former`, to be dropped again next time, in case a late worker brings it back.
    _save(services, state, active=state.next, next=None, former=[*state.former, state.active.name])
    services.index.drop(state.active.name)


def _save(services: Services, state: IndexState, **changes: object) -> IndexState:
    try:
        return services.catalog.save_index_state(state.model_copy(update=changes))
    except ConditionFailedError:
        raise UnavailableError("Another `reindex` changed the index meanwhile. Run it again.") from None
