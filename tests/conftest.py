"""Real OpenSearch and moto for the whole run; a stack and a scripted model for each test."""

import os
import signal
from contextlib import closing

import boto3
import pytest
from hypothesis import HealthCheck, settings

from rag_cli.local.aws import LocalAws
from rag_cli.local.opensearch import OpenSearchServer
from rag_ingest.parsing.pool import ParserPool
from tests.support.knn_plugin import plugin_zip
from tests.support.model_server import ModelServer
from tests.support.offline import stay_offline
from tests.support.stack import Stack

stay_offline()
# A shell ignores SIGINT in background jobs, and the processes that tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def opensearch_url(tmp_path_factory):
    """With the k-NN plugin. TEST_OPENSEARCH_URL names a server that is already running, to save its start."""
    if url := os.environ.get("TEST_OPENSEARCH_URL"):
        yield url
        return
    with OpenSearchServer(tmp_path_factory.mktemp("opensearch"), plugin_zips=[plugin_zip()]) as server:
        yield server.url


@pytest.fixture(scope="session")
def aws_url():
    with LocalAws(None) as aws:
        yield aws.url


@pytest.fixture(scope="session")
def parsers():
    with closing(ParserPool(4)) as pool:
        yield pool


@pytest.fixture(scope="session")
def new_stack(aws_url, opensearch_url, parsers):
    """`with new_stack(model, VECTOR_ENGINE="lucene") as stack`, in a fixture of any scope."""
    # Shared, since a session reads each service's description once.
    session = boto3.Session("testing", "testing", region_name="us-east-1")
    return lambda model, **variables: closing(Stack(aws_url, opensearch_url, model, parsers, session, **variables))


@pytest.fixture
def model():
    with ModelServer() as server:
        yield server


@pytest.fixture
def stack(new_stack, model):
    with new_stack(model) as made:
        yield made
