"""Makes a local OpenSearch behave as AWS documents a Serverless NextGen vector collection.

It wants SigV4 for `aoss`, offers only the listed operations, takes no `engine` in a mapping, shows writes late and
wakes slowly. The server behind it needs the k-NN plugin.
"""

import hashlib
import hmac
import http.client
import json
import re
import threading
import time
from dataclasses import dataclass
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, quote, urlsplit

MAX_REQUEST_BYTES = 10 * 2**20
_INDEX = r"/(?P<index>[^_/][^/]*)"
# Each operation with the permission that a data access policy must grant for it. Anything else is a 404.
_OPERATIONS = [
    ("PUT", _INDEX, "aoss:CreateIndex"),
    ("GET|HEAD", rf"{_INDEX}(/_mappings?|/_settings)?", "aoss:DescribeIndex"),
    ("DELETE", _INDEX, "aoss:DeleteIndex"),
    ("POST", rf"{_INDEX}/_bulk", "aoss:WriteDocument"),
    ("PUT|DELETE", rf"{_INDEX}/_doc/[^/]+", "aoss:WriteDocument"),
    ("GET|POST", rf"{_INDEX}/(_search|_msearch|_count|_analyze)", "aoss:ReadDocument"),
]
_AUTHORIZATION = re.compile(
    r"AWS4-HMAC-SHA256 Credential=(?P<key>[^/]+)/(?P<scope>\d{8}/[^/]+/[^/]+/aws4_request), ?"
    r"SignedHeaders=(?P<headers>[^,]+), ?Signature=(?P<signature>[0-9a-f]{64})"
)


@dataclass
class Request:
    method: str
    path: str
    access_key: str = ""
    index: str = ""
    permission: str = ""
    status: int = 0
    # Why the proxy itself refused it, if it did.
    refusal: str = ""


class _RefusedError(Exception):
    def __init__(self, status, kind, reason):
        self.status, self.kind, self.reason = status, kind, reason


class ServerlessProxy:
    """Serves at `url` while the `with` block runs, and keeps every request in `requests`.

    Writes show `visibility_delay` seconds after the first one that is still hidden. The first search and the first
    write each wait `wake_delay` seconds, and do so again after `scale_to_zero()`. `secrets` maps access keys to
    secret keys; by default both are "testing".
    """

    def __init__(self, upstream_url, visibility_delay=0.5, wake_delay=0.0, *, region="us-east-1", secrets=None):
        self.requests: list[Request] = []
        self.visibility_delay = visibility_delay
        self.wake_delay = wake_delay
        self._upstream = urlsplit(upstream_url).netloc
        self._region = region
        self._secrets = secrets or {"testing": "testing"}
        self._lock = threading.Lock()
        self._refresh_due = {}
        self._awake_at = {}

    def __enter__(self):
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.proxy = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    @property
    def refusals(self):
        return [request for request in self.requests if request.refusal]

    def scale_to_zero(self):
        self._awake_at.clear()

    def answer(self, method, target, headers, body):
        path, _, query = target.partition("?")
        request = Request(method, path)
        self.requests.append(request)
        try:
            request.access_key = self._authenticate(method, path, query, headers, body)
            request.index, request.permission = _operation(method, path)
            _check_options(query, body)
            if request.permission == "aoss:CreateIndex":
                body = _for_local_server(body)
            request.status, reply = self._serve(request, target, headers.get("content-type"), body)
        except _RefusedError as refusal:
            request.status, request.refusal = refusal.status, refusal.reason
            error = {"type": refusal.kind, "reason": refusal.reason}
            reply = json.dumps({"status": refusal.status, "error": {"root_cause": [error], **error}}).encode()
        return request.status, reply

    def _serve(self, request, target, content_type, body):
        side = "search" if request.permission == "aoss:ReadDocument" else "indexing"
        awake_at = self._awake_at.setdefault(side, time.monotonic() + self.wake_delay)
        time.sleep(max(0, awake_at - time.monotonic()))
        with self._lock:
            if self._refresh_due.get(request.index, float("inf")) <= time.monotonic():
                del self._refresh_due[request.index]
                self._forward("POST", f"/{request.index}/_refresh")
        reply = self._forward(request.method, target, content_type, body)
        if request.permission == "aoss:WriteDocument":
            with self._lock:
                self._refresh_due.setdefault(request.index, time.monotonic() + self.visibility_delay)
        return reply

    def _forward(self, method, target, content_type=None, body=None):
        connection = http.client.HTTPConnection(self._upstream, timeout=60)
        try:
            connection.request(method, target, body or None, {"content-type": content_type or "application/json"})
            response = connection.getresponse()
            return response.status, response.read()
        finally:
            connection.close()

    def _authenticate(self, method, path, query, headers, body):
        """Checks the signature from the specification, not with botocore, which made it. Returns the access key."""
        given = _AUTHORIZATION.fullmatch(headers.get("authorization", ""))
        if not given:
            raise _forbidden("the request is not signed")
        names, stamp = given["headers"].split(";"), headers.get("x-amz-date", "")
        if given["key"] not in self._secrets:
            raise _forbidden("unknown access key")
        if given["scope"] != f"{stamp[:8]}/{self._region}/aoss/aws4_request":
            raise _forbidden(f"the credential must be scoped to aoss in {self._region}")
        if "content-length" in names:
            raise _forbidden("content-length must not be signed")
        if not {"host", "x-amz-date"} <= set(names):
            raise _forbidden("host and x-amz-date must be signed")
        if abs(datetime.now(UTC) - datetime.fromisoformat(stamp)).total_seconds() > 300:
            raise _forbidden("the signature has expired")
        payload = headers.get("x-amz-content-sha256")
        if payload not in (hashlib.sha256(body).hexdigest(), "UNSIGNED-PAYLOAD"):
            raise _forbidden("x-amz-content-sha256 is missing or is not the body's")

        pairs = sorted((quote(name, ""), quote(value, "")) for name, value in parse_qsl(query, keep_blank_values=True))
        lines = [method, quote(path), "&".join(map("=".join, pairs))]
        lines += [f"{name}:{' '.join(headers.get(name, '').split())}" for name in names]
        canonical = "\n".join([*lines, "", given["headers"], payload])
        to_sign = f"AWS4-HMAC-SHA256\n{stamp}\n{given['scope']}\n{hashlib.sha256(canonical.encode()).hexdigest()}"
        key = f"AWS4{self._secrets[given['key']]}".encode()
        for step in (*given["scope"].split("/"), to_sign):
            key = hmac.digest(key, step.encode(), "sha256")
        if key.hex() != given["signature"]:
            raise _forbidden("the signature does not match")
        return given["key"]


def _forbidden(reason):
    return _RefusedError(403, "security_exception", reason)


def _operation(method, path):
    for methods, pattern, permission in _OPERATIONS:
        if method in methods.split("|") and (found := re.fullmatch(pattern, path)):
            return found["index"], permission
    raise _RefusedError(404, "not_found", f"{method} {path} is not offered")


def _check_options(query, body):
    if dict(parse_qsl(query, keep_blank_values=True)).get("refresh", "false") != "false":
        raise _RefusedError(400, "status_exception", "a refresh policy is not supported")
    if len(body) > MAX_REQUEST_BYTES:
        raise _RefusedError(413, "request_too_large", "the request is over 10 MiB")


def _for_local_server(body):
    """Refuse what NextGen refuses, then choose the one engine that the plugin's jars have, and stop refreshing."""
    definition = json.loads(body or "{}")
    for field in _vector_fields(definition.get("mappings", {})):
        method = field.setdefault("method", {"name": "hnsw"})
        if "engine" in method or "engine" in field or "mode" in field:
            raise _RefusedError(400, "illegal_argument_exception", "engine and mode are not supported in a mapping")
        method["engine"] = "lucene"
    definition.setdefault("settings", {}).setdefault("index", {})["refresh_interval"] = "-1"
    return json.dumps(definition).encode()


def _vector_fields(mapping):
    for field in mapping.get("properties", {}).values():
        if field.get("type") == "knn_vector":
            yield field
        yield from _vector_fields(field)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def serve(self):
        headers = {name.lower(): value for name, value in self.headers.items()}
        body = self.rfile.read(int(headers.get("content-length", 0)))
        status, reply = self.server.proxy.answer(self.command, self.path, headers, body)
        self.send_response(status)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(reply)))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(reply)

    do_GET = do_HEAD = do_POST = do_PUT = do_DELETE = serve

    def log_message(self, *_):
        pass
