"""Every client, built on first use and kept across warm invocations."""

import os
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import boto3
import botocore.session
import openai
from botocore.config import Config

from rag_core.artifacts import Artifacts
from rag_core.catalog import Catalog
from rag_core.embeddings import Embedder
from rag_core.environment import Environment
from rag_core.index.client import ChunkIndex
from rag_core.providers import Endpoint, Providers
from rag_core.settings_store import SettingsStore
from rag_core.table import Table
from rag_core.work_queue import WorkQueue

if TYPE_CHECKING:
    from types_boto3_dynamodb import DynamoDBClient
    from types_boto3_s3 import S3Client
    from types_boto3_sqs import SQSClient
    from types_boto3_ssm import SSMClient

T = TypeVar("T")
# One lock for all, since a boto3 session cannot build two clients at once.
_building = threading.RLock()
_QUICK = Config(
    connect_timeout=3, read_timeout=10, max_pool_connections=32, retries={"mode": "standard", "total_max_attempts": 4}
)


class lazy(Generic[T]):
    """A cached property that is built once, however many threads ask."""

    def __init__(self, build: Callable[[Any], T]) -> None:
        self._build = build

    def __get__(self, instance: object, owner: type | None = None) -> T:
        with _building:
            if self._build.__name__ not in vars(instance):
                vars(instance)[self._build.__name__] = self._build(instance)
        value: T = vars(instance)[self._build.__name__]
        return value


def local_session(region: str) -> boto3.Session:
    """For the local stack: it reads none of the user's credentials, profile or configuration."""
    ignored = {"profile": (None, None, None, None), "config_file": (None, None, os.devnull, None)}
    return boto3.Session("testing", "testing", region_name=region, botocore_session=botocore.session.Session(ignored))


class Services:
    def __init__(
        self,
        environment: Environment,
        session: boto3.Session | None = None,
        search_session: boto3.Session | None = None,
    ) -> None:
        """`search_session` signs OpenSearch calls, where that takes another role."""
        self.environment = environment
        self._given_session = session
        self._search_session = search_session
        self._url = environment.local_aws_url or None
        # A proxy cannot reach this machine's loopback.
        self._config = _QUICK.merge(Config(proxies={})) if self._url else _QUICK
        self._model_clients: dict[str, openai.OpenAI] = {}

    @lazy
    def session(self) -> boto3.Session:
        if self._given_session:
            return self._given_session
        if self.environment.is_local:
            return local_session(self.environment.aws_region)
        return boto3.Session(region_name=self.environment.aws_region)

    @lazy
    def s3(self) -> "S3Client":
        return self._s3_client(self._url)

    @lazy
    def presigner(self) -> "S3Client":
        """For links that a browser will follow."""
        public = self.environment.local_aws_public_url
        return self._s3_client(public) if public else self.s3

    @lazy
    def sqs(self) -> "SQSClient":
        config = self._config.merge(Config(read_timeout=30))
        client: SQSClient = self.session.client("sqs", endpoint_url=self._url, config=config)
        return client

    @lazy
    def ssm(self) -> "SSMClient":
        # Settings have a fallback, so an outage should cost a request little time.
        config = self._config.merge(Config(read_timeout=3, retries={"mode": "standard", "total_max_attempts": 2}))
        client: SSMClient = self.session.client("ssm", endpoint_url=self._url, config=config)
        return client

    @lazy
    def dynamodb(self) -> "DynamoDBClient":
        client: DynamoDBClient = self.session.client("dynamodb", endpoint_url=self._url, config=self._config)
        return client

    @lazy
    def table(self) -> Table:
        return Table(self.dynamodb, self.environment.table_name)

    @lazy
    def catalog(self) -> Catalog:
        return Catalog(self.table)

    @lazy
    def settings(self) -> SettingsStore:
        return SettingsStore(self.ssm, self.environment)

    @lazy
    def providers(self) -> Providers:
        return Providers(self.ssm, self.environment)

    @lazy
    def index(self) -> ChunkIndex:
        return ChunkIndex(self.environment, self._search_session or self.session)

    @lazy
    def embedder(self) -> Embedder:
        return Embedder(self.providers.embeddings, self.model_client)

    @lazy
    def artifacts(self) -> Artifacts:
        return Artifacts(self.s3, self.environment.artifacts_bucket)

    @lazy
    def queue(self) -> WorkQueue:
        return WorkQueue(self.sqs, self.environment.queue_url)

    def model_client(self, endpoint: Endpoint) -> openai.OpenAI:
        with _building:
            client = self._model_clients.get(endpoint.url)
            if client is None or client.api_key != endpoint.key:
                client = self._model_clients[endpoint.url] = openai.OpenAI(base_url=endpoint.url, api_key=endpoint.key)
            return client

    def _s3_client(self, url: str | None) -> "S3Client":
        # Left alone, boto3 presigns with SigV2 and the global host in older regions.
        config = Config(signature_version="s3v4", s3={"addressing_style": "path" if url else "virtual"})
        config = self._config.merge(config).merge(Config(read_timeout=60))
        client: S3Client = self.session.client("s3", endpoint_url=url, config=config)
        return client
