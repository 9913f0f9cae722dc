"""Hands requests straight to moto's four services. Its own server spends several times longer on routing them."""

import io
import json
from collections.abc import Mapping
from typing import Any, NamedTuple
from urllib.parse import unquote

from moto.core.model_instances import reset_model_data
from moto.core.request import Request
from moto.dynamodb.responses import DynamoHandler
from moto.s3.responses import S3Response
from moto.sqs.responses import SQSResponse
from moto.ssm.responses import SimpleSystemManagerResponse

from rag_cli.local.aws import REGION
from rag_cli.local.aws.tuning import tune_moto

DYNAMODB, SQS, SSM = "DynamoDB_20120810", "AmazonSQS", "AmazonSSM"
_JSON_SERVICES: dict[str, Any] = {DYNAMODB: DynamoHandler, SQS: SQSResponse, SSM: SimpleSystemManagerResponse}


class Reply(NamedTuple):
    status: int
    headers: dict[str, str]
    body: bytes


class _ServerRequest(Request):
    from_wsgi_server = True


class Emulator:
    """Not thread-safe, as moto is not."""

    def __init__(self) -> None:
        tune_moto()
        self._requests = 0

    def handle(self, method: str, target: str, headers: Mapping[str, str], body: bytes) -> Reply:
        self._requests += 1
        if self._requests % 200 == 0:
            # For its dashboard, moto otherwise keeps every object and message it has ever held.
            reset_model_data()
        request = _ServerRequest(_wsgi_environ(method, target, headers, body))
        if service := _JSON_SERVICES.get(headers.get("x-amz-target", "").partition(".")[0]):
            dispatch = service.dispatch
        elif request.raw_path.lstrip("/").partition("/")[2]:
            dispatch = S3Response.key_dispatch
        else:
            dispatch = S3Response.bucket_dispatch
        result = dispatch(request, request.raw_url, dict(request.headers))
        status, reply_headers, content = result if isinstance(result, tuple) else (200, {}, result)
        return Reply(
            int(status),
            {name.lower(): str(value) for name, value in reply_headers.items()},
            content.encode() if isinstance(content, str) else content or b"",
        )

    def call(self, service: str, action: str, **parameters: Any) -> Any:
        """Call one of the JSON services from inside this process."""
        headers = {
            "host": "localhost",
            "x-amz-target": f"{service}.{action}",
            "content-type": "application/x-amz-json-1.0",
            "user-agent": f"region/{REGION}",
        }
        reply = self.handle("POST", "/", headers, json.dumps(parameters).encode())
        if reply.status != 200:
            raise RuntimeError(f"{action} failed: {reply.body[:300]!r}")
        return json.loads(reply.body or "{}")


def _wsgi_environ(method: str, target: str, headers: Mapping[str, str], body: bytes) -> dict[str, Any]:
    path, _, query = target.partition("?")
    environ = {f"HTTP_{name.upper().replace('-', '_')}": value for name, value in headers.items()}
    environ.pop("HTTP_CONTENT_LENGTH", None)
    return environ | {
        "REQUEST_METHOD": method,
        "RAW_URI": target,
        "PATH_INFO": unquote(path, "latin-1"),
        "QUERY_STRING": query,
        "CONTENT_TYPE": environ.pop("HTTP_CONTENT_TYPE", ""),
        "CONTENT_LENGTH": str(len(body)),
        "wsgi.url_scheme": "http",
        "wsgi.input": io.BytesIO(body),
    }
