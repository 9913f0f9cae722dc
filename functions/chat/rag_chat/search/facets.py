"""The metadata fields and values that exist within some libraries, for telling the model what it can filter on."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from rag_chat.search.cache import Cache
from rag_core.filters import Filters, filter_clauses
from rag_core.index import queries
from rag_core.metadata import SEPARATOR, date_term
from rag_core.records import IndexSpec
from rag_core.services import Services

MAX_FIELDS = 20
MAX_VALUES = 25


@dataclass(frozen=True)
class Facet:
    name: str
    # The commonest first.
    values: list[str]
    has_more: bool
    # The first and last day, for a field that holds dates.
    dates: tuple[str, str] | None


class Facets:
    """Blocking and thread-safe."""

    def __init__(self, services: Services) -> None:
        self._services = services
        self._cache: Cache[str, list[Facet]] = Cache(services.environment.settings_ttl_seconds)

    def within(self, spec: IndexSpec, libraries: Sequence[str], filters: Filters) -> list[Facet]:
        scope = {"bool": {"filter": [queries.in_libraries(libraries), *filter_clauses(filters)]}}
        key = json.dumps([spec.name, scope], sort_keys=True)
        if (facets := self._cache.get(key)) is None:
            facets = self._cache.put(key, self._load(spec, scope))
        return facets

    def _load(self, spec: IndexSpec, scope: dict[str, Any]) -> list[Facet]:
        def aggregate(terms: dict[str, dict[str, Any]]) -> dict[str, list[str]]:
            aggs = {name: {"terms": options} for name, options in terms.items()}
            reply = self._services.index.search(spec.name, [{"size": 0, "query": scope, "aggs": aggs}])[0]
            return {name: [row["key"] for row in found["buckets"]] for name, found in reply["aggregations"].items()}

        names = aggregate({"names": {"field": "fields", "size": MAX_FIELDS}})["names"]
        wanted: dict[str, dict[str, Any]] = {}
        for at, name in enumerate(names):
            wanted[f"values{at}"] = {"field": "facets", "size": MAX_VALUES + 1, "include": _starts(name + SEPARATOR)}
            for order in ("asc", "desc"):
                dates = {"field": "terms", "size": 1, "include": _starts(date_term(name, ""))}
                wanted[f"{order}{at}"] = dates | {"order": {"_key": order}}
        found = aggregate(wanted) if wanted else {}
        facets = []
        for at, name in enumerate(names):
            values, first, last = (
                [term.rpartition(SEPARATOR)[2] for term in found[f"{part}{at}"]] for part in ("values", "asc", "desc")
            )
            # A year among tags, or a price of 2000, does not make a field one of dates.
            holds_dates = 2 * sum(bool(re.match(r"\d{4}-\d\d", value)) for value in values) > len(values)
            span = (first[0][:10], last[0][:10]) if first and last and holds_dates else None
            facets.append(Facet(name, values[:MAX_VALUES], len(values) > MAX_VALUES, span))
        return facets


def _starts(prefix: str) -> str:
    """A Lucene regular expression for terms that begin with exactly this."""
    return re.sub(r"[!-/:-@\[-`{-~]", r"\\\g<0>", prefix) + ".*"
