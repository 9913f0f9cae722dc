"""The proxy refuses what Serverless refuses. Otherwise a pass behind it would prove nothing."""

import time
import uuid

import pytest
from botocore.credentials import Credentials
from opensearchpy import (
    OpenSearch,
    RequestsAWSV4SignerAuth,
    RequestsHttpConnection,
    TransportError,
    Urllib3AWSV4SignerAuth,
    Urllib3HttpConnection,
)

from tests.support.serverless_proxy import ServerlessProxy

VECTOR = {"type": "knn_vector", "dimension": 2, "space_type": "cosinesimil"}
NEAREST = {"query": {"knn": {"vector": {"vector": [1, 0], "k": 1}}}}
WRITE = [{"index": {"_id": "a"}}, {"vector": [1, 0]}]


@pytest.fixture
def proxy(opensearch_url):
    with ServerlessProxy(opensearch_url, visibility_delay=0) as proxy:
        yield proxy


def connect(proxy, key="testing", secret="testing", region="us-east-1", service="aoss"):
    signer = Urllib3AWSV4SignerAuth(Credentials(key, secret), region, service)
    return OpenSearch(proxy.url, http_auth=signer, connection_class=Urllib3HttpConnection, max_retries=0, timeout=60)


def definition(vector):
    return {"settings": {"index": {"knn": True}}, "mappings": {"properties": {"vector": vector}}}


@pytest.fixture
def index(proxy):
    name = f"proxy-{uuid.uuid4().hex}"
    connect(proxy).indices.create(index=name, body=definition(VECTOR))
    yield name
    connect(proxy).indices.delete(index=name)


def refusal(proxy, call):
    with pytest.raises(TransportError) as raised:
        call()
    return raised.value.status_code, proxy.requests[-1].refusal


@pytest.mark.parametrize(
    ("signing", "reason"),
    [
        ({"key": "other"}, "unknown access key"),
        ({"secret": "other"}, "the signature does not match"),
        ({"service": "es"}, "the credential must be scoped to aoss in us-east-1"),
        ({"region": "eu-west-1"}, "the credential must be scoped to aoss in us-east-1"),
    ],
)
def test_a_wrong_signature_is_forbidden(proxy, signing, reason):
    assert refusal(proxy, lambda: connect(proxy, **signing).search(index="any")) == (403, reason)


def test_an_unsigned_request_is_forbidden(proxy):
    assert refusal(proxy, lambda: OpenSearch(proxy.url).search(index="any")) == (403, "the request is not signed")


def test_the_requests_signer_is_forbidden_for_signing_the_length(proxy):
    signer = RequestsAWSV4SignerAuth(Credentials("testing", "testing"), "us-east-1", "aoss")
    client = OpenSearch(proxy.url, http_auth=signer, connection_class=RequestsHttpConnection)
    assert refusal(proxy, lambda: client.search(index="any", body=NEAREST)) == (
        403,
        "content-length must not be signed",
    )


@pytest.mark.parametrize("choice", [{"method": {"name": "hnsw", "engine": "faiss"}}, {"mode": "on_disk"}])
def test_a_mapping_may_not_choose_an_engine_or_a_mode(proxy, choice):
    status, reason = refusal(
        proxy, lambda: connect(proxy).indices.create(index="any", body=definition(VECTOR | choice))
    )
    assert (status, reason) == (400, "engine and mode are not supported in a mapping")


@pytest.mark.parametrize(
    "call",
    ["GET /", "GET /_cluster/health", "POST /any/_refresh", "POST /any/_delete_by_query", "POST /any/_update_by_query"],
)
def test_cluster_refresh_and_by_query_calls_are_absent(proxy, call):
    transport = connect(proxy).transport
    assert refusal(proxy, lambda: transport.perform_request(*call.split())) == (404, f"{call} is not offered")


@pytest.mark.parametrize("policy", ["true", "wait_for"])
def test_a_write_may_not_ask_for_a_refresh(proxy, policy):
    status, reason = refusal(proxy, lambda: connect(proxy).bulk(index="any", body=WRITE, refresh=policy))
    assert (status, reason) == (400, "a refresh policy is not supported")


def test_a_write_stays_hidden_for_the_delay(proxy, index):
    client = connect(proxy)
    proxy.visibility_delay = 2.5
    client.bulk(index=index, body=WRITE)
    written = time.monotonic()
    while not (hits := client.search(index=index, body=NEAREST)["hits"]["hits"]) and time.monotonic() < written + 30:
        time.sleep(0.1)
    assert [hit["_id"] for hit in hits] == ["a"]
    assert time.monotonic() - written > 2.4


def test_search_and_indexing_wake_separately(proxy, index):
    client = connect(proxy)
    proxy.wake_delay = 0.4
    proxy.scale_to_zero()
    for call in (lambda: client.bulk(index=index, body=WRITE), lambda: client.search(index=index, body=NEAREST)):
        started = time.monotonic()
        call()
        assert time.monotonic() - started >= 0.4
