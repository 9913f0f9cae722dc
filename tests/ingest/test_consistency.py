"""Puts, deletes, shuffled and repeated events, and crashes at any step, with a search between any two steps."""

import random
import re
import threading
from contextlib import suppress

import pytest

from rag_chat.search.retriever import Retriever, SearchRequest
from rag_core.errors import UnavailableError
from rag_core.settings import Settings
from tests.ingest.harness import sections

KEYS = ["a/one.md", "a/two.md", "b/three.md"]


class Crash(BaseException):
    """The process is gone: no handler runs, and it makes no further call."""


class Saboteur:
    """Counts the worker's calls to AWS and OpenSearch, and strikes before or after a chosen one."""

    def __init__(self, services, between_calls):
        self.countdown, self.fault, self.strikes = None, Crash, 0
        self._between_calls = between_calls
        self._dead = False
        for client in (services.s3, services.dynamodb):
            for moment in ("before-call", "after-call"):
                client.meta.events.register(f"{moment}.*.*", self._tick)
        transport = services.index._client.transport
        perform = transport.perform_request

        def counted(*arguments, **options):
            self._tick()
            reply = perform(*arguments, **options)
            self._tick()
            return reply

        transport.perform_request = counted

    def arm(self, countdown, fault=Crash):
        self.countdown, self.fault, self._dead = countdown, fault, False

    def _tick(self, **_):
        if threading.current_thread() is threading.main_thread():
            return
        if self._dead:
            raise Crash
        self._between_calls()
        if self.countdown is not None:
            self.countdown -= 1
            if self.countdown == 0:
                self.strikes += 1
                self._dead = self.fault is Crash
                raise self.fault("injected")


class Reader:
    """Knows every version that each key has had, and checks what a search shows."""

    def __init__(self, stack):
        self.sizes = {}
        self.faults = []
        self._services = stack.services_with()
        self._retriever = Retriever(self._services)

    def shown(self):
        request = SearchRequest("common", ["a", "b"], top_n=50)
        (found,) = self._retriever.search([request], Settings(keyword_weight=1))
        versions = {}
        for passage in found.passages:
            versions.setdefault(passage.key, []).append(re.search(r"v\d+", passage.text)[0])
        return versions

    def check(self):
        shown = self.shown()
        for key, markers in shown.items():
            if markers != [markers[0]] * self.sizes[markers[0]]:
                self.faults.append(f"{key} is mixed or partial: {markers}")


@pytest.mark.parametrize("seed", range(3))
def test_search_never_mixes_versions_and_all_ends_equal_to_the_bucket(harness, stack, seed):
    rng, peeks = random.Random(seed), random.Random(seed)
    reader, bucket, seen = Reader(stack), {}, []
    saboteur = Saboteur(stack.services, lambda: peeks.random() < 0.06 and reader.check())

    for step in range(70):
        key, action = rng.choice(KEYS), rng.random()
        if action < 0.27:
            bucket[key] = marker = f"v{step}"
            reader.sizes[marker] = rng.randint(1, 5)
            harness.put(key, sections(marker, reader.sizes[marker]))
            seen.append(harness.event(key))
        elif action < 0.35:
            bucket.pop(key, None)
            harness.delete(key)
        elif action < 0.42 and seen:
            harness.messages.append((harness.now, rng.choice(seen)))
        elif harness.messages:
            harness.now += rng.choice([0, 5, 40])
            saboteur.arm(rng.choice([None, rng.randint(1, 40)]), rng.choice([Crash, Crash, UnavailableError]))
            with suppress(Crash):
                harness.step(rng.randrange(len(harness.messages)))
            reader.check()

    saboteur.arm(None)
    harness.settle()
    assert saboteur.strikes >= 3
    assert reader.faults == []
    assert reader.shown() == {key: [marker] * reader.sizes[marker] for key, marker in bucket.items()}
    assert {each.key: each.status for each in stack.services.catalog.summaries()} == dict.fromkeys(bucket, "ready")
    harness.assert_nothing_is_left_over()


def test_a_crash_at_every_step_of_an_overwrite_shows_the_old_version_or_the_new(harness, stack):
    reader = Reader(stack)
    saboteur = Saboteur(stack.services, lambda: None)
    reader.sizes["v0"] = 2
    harness.put(KEYS[0], sections("v0", 2))
    harness.settle()
    step = 0
    while saboteur.strikes == step:
        step += 1
        old, new = f"v{step - 1}", f"v{step}"
        harness.put(KEYS[0], sections(new, 2))
        # Just after one call is the same moment as just before the next.
        saboteur.arm(2 * step)
        with suppress(Crash):
            harness.step()
        assert reader.shown()[KEYS[0]] in ([old] * 2, [new] * 2)
        saboteur.arm(None)
        harness.settle()
        assert reader.shown() == {KEYS[0]: [new] * 2}
    assert step > 12
    harness.assert_nothing_is_left_over()


def test_a_version_published_during_a_search_is_found(harness, stack, monkeypatch):
    reader = Reader(stack)
    harness.put(KEYS[0], sections("v1", 3))
    harness.settle()
    catalog = reader._services.catalog
    read_catalog, versions = catalog.live_generations, ["v3", "v2"]

    def publish_first(ids):
        if versions:
            harness.put(KEYS[0], sections(versions.pop(), 2))
            harness.settle()
        return read_catalog(ids)

    monkeypatch.setattr(catalog, "live_generations", publish_first)
    assert reader.shown() == {KEYS[0]: ["v3", "v3"]}
