"""What an OpenID Connect issuer publishes: its endpoints and its signing keys."""

import threading
import time
from collections.abc import Callable
from http.client import HTTPException
from typing import Annotated, Any, Generic, TypeVar
from urllib.parse import urlsplit
from urllib.request import Request, urlopen

from pydantic import BaseModel, StringConstraints

from rag_core.errors import ConfigurationError, UnavailableError
from rag_core.observability import log_failure

T = TypeVar("T")
FRESH_SECONDS = 3_600
# The least time between two fetches, however many tokens name a key that we do not know.
REFETCH_SECONDS = 5
# A withdrawn key must stop working some day, even if the issuer stays out of reach.
STALE_SECONDS = 24 * 3_600
_MAX_BYTES = 1_000_000

# The host goes into the page's Content-Security-Policy.
Url = Annotated[str, StringConstraints(pattern=r"^https?://[A-Za-z0-9._\-\[\]:]+(/\S*)?$")]


class Discovery(BaseModel, defer_build=True):
    issuer: str
    authorization_endpoint: Url
    token_endpoint: Url
    jwks_uri: Url
    end_session_endpoint: Url | None = None
    scopes_supported: list[str] = []


class _KeySet(BaseModel, defer_build=True):
    keys: list[dict[str, Any]]


class Issuer:
    """Blocking and thread-safe."""

    def __init__(self, url: str, *, allow_http: bool) -> None:
        self._url = url.rstrip("/")
        self._schemes = ("https", "http") if allow_http else ("https",)
        self._discovery = _Published(self._discover)
        self._keys = _Published(lambda: _KeySet.model_validate_json(self._fetch(self.discovery().jwks_uri)).keys)

    def discovery(self) -> Discovery:
        return self._discovery.get(FRESH_SECONDS)

    def signing_keys(self, key_id: object) -> list[dict[str, Any]]:
        """The keys that may have signed a token. An id that we do not know may mean that they were rotated."""
        for max_age in (FRESH_SECONDS, 0):
            keys = [key for key in self._keys.get(max_age) if key.get("use", "sig") == "sig"]
            if found := [key for key in keys if key_id in (None, key.get("kid"))]:
                return found
        return []

    def _discover(self) -> Discovery:
        found = Discovery.model_validate_json(self._fetch(f"{self._url}/.well-known/openid-configuration"))
        if found.issuer.rstrip("/") != self._url:
            raise ConfigurationError(f"OIDC_ISSUER is {self._url}, but that server calls itself {found.issuer}.")
        return found

    def _fetch(self, url: str) -> bytes:
        if urlsplit(url).scheme not in self._schemes:
            raise ConfigurationError("OIDC_ISSUER and its keys must be at https addresses.")
        with urlopen(Request(url, headers={"User-Agent": "agentic-rag"}), timeout=5) as reply:
            return bytes(reply.read(_MAX_BYTES))


class _Published(Generic[T]):
    """A fetched value that outlives an outage."""

    def __init__(self, fetch: Callable[[], T]) -> None:
        self._fetch = fetch
        self._value: T | None = None
        self._fetched_at = self._tried_at = 0.0
        self._lock = threading.Lock()

    def get(self, max_age: float) -> T:
        # The wall clock, since the monotonic one may stand still while Lambda is frozen.
        if self._value is not None and time.time() - self._fetched_at < max_age:
            return self._value
        with self._lock:
            if time.time() - self._tried_at >= REFETCH_SECONDS:
                try:
                    self._value, self._fetched_at = self._fetch(), time.time()
                except (OSError, HTTPException, ValueError) as error:
                    log_failure("Cannot read from the OIDC issuer", error)
                self._tried_at = time.time()
            if self._value is None or time.time() - self._fetched_at > STALE_SECONDS:
                message = "The sign-in service cannot be reached, or is no OpenID Connect issuer."
                raise UnavailableError(message, code="issuer_unavailable")
            return self._value
