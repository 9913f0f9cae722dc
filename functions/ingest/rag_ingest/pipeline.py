"""One visit to a key: take its lease, update it, sweep, and leave a message if there is more to do."""

from contextlib import suppress

from rag_core.errors import UnavailableError, named
from rag_core.table import ConditionFailedError
from rag_core.work_queue import MAX_DELAY_SECONDS, Visit
from rag_ingest.lease import Lease
from rag_ingest.sweeping import sweep
from rag_ingest.update import NoRoomError, Update, Workshop

MAX_HOPS = 2_000
MAX_SWEEP_HOPS = 30
MAX_WAIT_SECONDS = 30


def visit_key(workshop: Workshop, visit: Visit) -> float | None:
    """Returns when its chunks should be searchable, if that is all it waits for. Raises on a passing fault."""
    if visit.hops > MAX_HOPS:
        raise UnavailableError(f"The document was not finished after {MAX_HOPS:,} rounds.")
    budget, queue = workshop.budget, workshop.services.queue
    onward = visit.model_copy(update={"hops": visit.hops + 1})
    if not budget.can_start_a_file:
        queue.send(onward)
        return None
    # Waiting takes a new message, since each receive of this one would spend a retry.
    with suppress(ConditionFailedError, NoRoomError):
        if lease := Lease.take(workshop.services.catalog, visit.key, budget.clock):
            with lease:
                delay = _update(workshop, lease, visit)
            if delay is not None:
                queue.send(Visit(key=visit.key, hops=onward.hops), delay)
            return budget.clock() + delay if delay and lease.document.pending else None
    queue.send(onward.model_copy(update={"waits": visit.waits + 1}), min(1 + visit.waits // 3, MAX_WAIT_SECONDS))
    return None


def give_up(workshop: Workshop, visit: Visit) -> None:
    """For a message in the dead-letter queue."""
    if not (lease := Lease.take(workshop.services.catalog, visit.key, workshop.budget.clock)):
        raise UnavailableError("Another worker holds the document.")
    with lease:
        Update(workshop, lease).give_up()
        lease.release()
    # Only the sweep is left, and nobody will be told to retry that.
    if lease.document.retired and lease.document.status != "failed" and visit.hops < MAX_SWEEP_HOPS:
        workshop.services.queue.send(Visit(key=visit.key, hops=visit.hops + 1), MAX_DELAY_SECONDS)


def _update(workshop: Workshop, lease: Lease, visit: Visit) -> float | None:
    document, clock = lease.document, workshop.budget.clock
    update = Update(workshop, lease)
    try:
        delay = update.run(force=visit.force)
    except ConditionFailedError:
        raise
    except NoRoomError:
        lease.release()
        raise
    except Exception as error:
        update.note_passing_fault(named(error).message)
        lease.release()
        raise
    # An unfinished generation may yet need the retired ones' vectors.
    if delay is not None or not document.retired:
        lease.release()
        return delay
    lease.save()
    try:
        sweep(workshop.services, document, clock())
    finally:
        lease.release()
    return min((footprint.busy_until - clock() + 1 for footprint in document.retired), default=None)
