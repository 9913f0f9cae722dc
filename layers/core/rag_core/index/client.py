"""Calls to OpenSearch, kept to what Serverless offers: create index, bulk by id, and search."""

import json
import time
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

import boto3
from opensearchpy import OpenSearch, Urllib3AWSV4SignerAuth, Urllib3HttpConnection
from opensearchpy import exceptions as failures

from rag_core.environment import Environment
from rag_core.errors import UnavailableError
from rag_core.index.queries import Query, count_query
from rag_core.index.schema import index_body
from rag_core.records import IndexSpec

# A Serverless collection that has scaled to zero holds the first request for up to 30 s.
TIMEOUT_SECONDS = 50
MAX_BULK_BYTES = 4_000_000
_ATTEMPTS = 4
_BUSY = (429, 502, 503, 504)


class SearchError(UnavailableError):
    code = "search_failed"

    def __init__(self, message: str, status: object = None) -> None:
        super().__init__(message)
        self.status = status


class IndexMissingError(SearchError):
    def __init__(self) -> None:
        super().__init__("The search index is missing. Run `agentic-rag reindex` to build it again.")


class ChunkIndex:
    def __init__(self, environment: Environment, session: boto3.Session) -> None:
        self._engine = environment.vector_engine
        self.is_serverless = environment.opensearch_service == "aoss"
        self._has_multi_search = True
        # The urllib3 signer, because the Requests one signs Content-Length and Serverless refuses that.
        signer = (
            Urllib3AWSV4SignerAuth(session.get_credentials(), environment.aws_region, environment.opensearch_service)
            if environment.opensearch_service != "none"
            else None
        )
        endpoint = environment.opensearch_endpoint
        self._client = OpenSearch(
            endpoint if "://" in endpoint else f"https://{endpoint}",
            http_auth=signer,
            connection_class=Urllib3HttpConnection,
            timeout=TIMEOUT_SECONDS,
            pool_maxsize=32,
            max_retries=0,
        )

    def create(self, spec: IndexSpec) -> None:
        """Does nothing if the index exists."""
        try:
            self._call("PUT", f"/{spec.name}", json.dumps(index_body(spec, self._engine)))
        except SearchError as error:
            if "resource_already_exists" not in error.message:
                raise

    def exists(self, name: str) -> bool:
        try:
            self.search(name, [{"size": 0, "track_total_hits": False}])
        except IndexMissingError:
            return False
        return True

    def drop(self, name: str) -> None:
        with suppress(IndexMissingError):
            self._call("DELETE", f"/{name}")

    def write(self, name: str, chunks: Iterable[tuple[str, str]], *, refresh: bool = False) -> None:
        """Index (id, JSON) pairs. `refresh` makes them searchable at once, where the server can."""
        actions = [f'{{"index":{{"_id":"{id}"}}}}\n{source}\n'.encode() for id, source in chunks]
        self._bulk(name, actions, refresh)

    def delete(self, name: str, ids: Iterable[str]) -> None:
        # On a domain, deleting from a missing index creates nothing.
        with suppress(IndexMissingError):
            self._bulk(name, [f'{{"delete":{{"_id":"{id}"}}}}\n'.encode() for id in ids], refresh=False)

    def search(self, name: str, queries: Sequence[Query]) -> list[dict[str, Any]]:
        """Run the queries, in one request where the server allows."""
        replies = self._search_together(name, queries) if len(queries) > 1 and self._has_multi_search else None
        if replies is None:
            replies = self._search_apart(name, queries)
        for reply in replies:
            if "error" in reply:
                raise _failure(reply.get("status", 500), reply["error"])
            if reply.get("timed_out") or reply.get("_shards", {}).get("failed"):
                raise SearchError("OpenSearch searched only part of the index.")
        return replies

    def count(self, name: str, generation: str) -> int:
        return int(self.search(name, [count_query(generation)])[0]["hits"]["total"]["value"])

    def _search_apart(self, name: str, queries: Sequence[Query]) -> list[dict[str, Any]]:
        def one(query: Query) -> Any:
            return self._call("POST", f"/{name}/_search", _json(query))

        if len(queries) == 1:
            return [one(queries[0])]
        with ThreadPoolExecutor(8) as pool:
            replies = list(pool.map(one, queries))
        self._has_multi_search = False
        return replies

    def _search_together(self, name: str, queries: Sequence[Query]) -> list[dict[str, Any]] | None:
        """None if multi-search itself is refused: that Serverless takes it by POST is not documented."""
        body = "".join(f"{{}}\n{_json(query)}\n" for query in queries)
        for attempt in range(1, _ATTEMPTS + 1):
            try:
                replies: list[dict[str, Any]] = self._call("POST", f"/{name}/_msearch", body)["responses"]
            except SearchError as error:
                if error.status in (403, 404, 405):
                    return None
                raise
            # Also how an index answers in the moment after it was created.
            if attempt == _ATTEMPTS or not any(reply.get("status") in _BUSY for reply in replies):
                break
            _back_off(attempt)
        return replies

    def _bulk(self, name: str, actions: list[bytes], refresh: bool) -> None:
        params = {"refresh": "true"} if refresh and not self.is_serverless else {}
        for batch in _batches(actions):
            for attempt in range(1, _ATTEMPTS + 1):
                reply = self._call("POST", f"/{name}/_bulk", b"".join(batch), params)
                outcomes = [next(iter(item.values())) for item in reply["items"]]
                failed = [(action, out) for action, out in zip(batch, outcomes, strict=True) if "error" in out]
                if not failed:
                    break
                for _, outcome in failed:
                    if attempt == _ATTEMPTS or (outcome["status"] != 429 and outcome["status"] < 500):
                        raise _failure(outcome["status"], outcome["error"])
                batch = [action for action, _ in failed]
                _back_off(attempt)

    def _call(self, method: str, path: str, body: str | bytes | None = None, params: Any = None) -> Any:
        lines = path.endswith(("_bulk", "_msearch"))
        headers = {"content-type": "application/x-ndjson" if lines else "application/json"}
        # A new collection answers 403 until its access policy has spread.
        passing = (*_BUSY, 403) if self.is_serverless else _BUSY
        attempt = 0
        while True:
            attempt += 1
            try:
                return self._client.transport.perform_request(method, path, params, body, headers=headers)
            except failures.ConnectionTimeout as error:
                raise SearchError(f"OpenSearch did not answer within {TIMEOUT_SECONDS} s.") from error
            except failures.ConnectionError as error:
                # Once more, since a kept connection may have been closed while Lambda was frozen.
                if attempt > 1:
                    raise SearchError("OpenSearch cannot be reached.") from error
            except failures.TransportError as error:
                if attempt >= _ATTEMPTS or error.status_code not in passing:
                    detail = error.info.get("error") if isinstance(error.info, dict) else None
                    raise _failure(error.status_code, detail) from error
                _back_off(attempt)
            except failures.SerializationError as error:
                raise SearchError("OpenSearch's reply is not JSON. Check OPENSEARCH_ENDPOINT.") from error


def _json(query: Query) -> str:
    return json.dumps(query, ensure_ascii=False)


def _batches(actions: list[bytes]) -> Iterator[list[bytes]]:
    batch: list[bytes] = []
    size = 0
    for action in actions:
        if batch and size + len(action) > MAX_BULK_BYTES:
            yield batch
            batch, size = [], 0
        batch.append(action)
        size += len(action)
    if batch:
        yield batch


def _back_off(attempt: int) -> None:
    time.sleep(0.1 * 3 ** (attempt - 1))


def _failure(status: object, error: object) -> SearchError:
    """Names the error's type only: its reason can quote a query or a document."""
    kind = error.get("type", "") if isinstance(error, dict) else ""
    if kind == "index_not_found_exception":
        return IndexMissingError()
    if "[index.knn]" in str(error):
        return SearchError("This OpenSearch has no k-NN plugin. Set VECTOR_ENGINE to exact.")
    return SearchError(f"OpenSearch answered {status} {kind}".strip() + ".", status)
