"""Records AWS calls as IAM would see them, and judges them by a role's statements."""

import http.client
import json
import re
import threading
from contextlib import closing
from fnmatch import fnmatchcase
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import parse_qs, unquote, urlsplit

from tests.deploy.cloudformation import ACCOUNT, REGION

# Query parameters that do not turn a request for an object into some other operation.
_PLAIN = re.compile("X-Amz-.*|response-.*")
_ON_OBJECTS = {"GET": "s3:GetObject", "HEAD": "s3:GetObject", "PUT": "s3:PutObject", "DELETE": "s3:DeleteObject"}


class Call(NamedTuple):
    action: str
    resource: str
    partition_key: str | None = None


def as_list(value):
    return value if isinstance(value, list) else [value]


def allows(statement, call):
    assert statement["Effect"] == "Allow"
    if call.action not in as_list(statement["Action"]):
        return False
    if not any(fnmatchcase(call.resource, pattern) for pattern in as_list(statement["Resource"])):
        return False
    if "Condition" not in statement:
        return True
    patterns = statement["Condition"]["ForAllValues:StringLike"]["dynamodb:LeadingKeys"]
    return any(fnmatchcase(call.partition_key or "", pattern) for pattern in patterns)


class AwsRecorder(ThreadingHTTPServer):
    """Stands in front of moto. `calls` holds (access key, Call); a presigned request counts against its signer."""

    def __init__(self, upstream_url):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.upstream = urlsplit(upstream_url).netloc
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.calls = []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def serve(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        with closing(http.client.HTTPConnection(self.server.upstream, timeout=60)) as upstream:
            upstream.request(self.command, self.path, body, {k: v for k, v in self.headers.items() if k != "Expect"})
            response = upstream.getresponse()
            reply = response.read()
        if target := self.headers.get("x-amz-target"):
            calls = _json_calls(target, json.loads(body))
        else:
            calls = _s3_calls(self.command, self.path, body, response.status)
        signed = f"{self.headers.get('authorization')} {unquote(self.path)} {body[:4000]!r}"
        signer = re.search(r"([A-Z]+)/\d{8}/[\w-]+/\w+/aws4_request", signed)
        self.server.calls += [(signer and signer[1], call) for call in calls]
        self.send_response_only(response.status)
        for name, value in response.getheaders():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(reply)

    do_GET = do_HEAD = do_POST = do_PUT = do_DELETE = serve


def _json_calls(target, request):
    service, _, operation = target.partition(".")
    if service == "AmazonSQS":
        queue = request["QueueUrl"].rpartition("/")[2]
        return [Call(f"sqs:{operation.removesuffix('Batch')}", f"arn:aws:sqs:{REGION}:{ACCOUNT}:{queue}")]
    if service == "AmazonSSM":
        name = request.get("Name") or request.get("Path")
        return [Call(f"ssm:{operation}", f"arn:aws:ssm:{REGION}:{ACCOUNT}:parameter{name}")]
    calls = []
    for table, part in (request.get("RequestItems") or {request.get("TableName"): request}).items():
        resource = f"arn:aws:dynamodb:{REGION}:{ACCOUNT}:table/{table}"
        resource += f"/index/{part['IndexName']}" if "IndexName" in part else ""
        items = part["Keys"] if "Keys" in part else [part[name] for name in ("Key", "Item") if name in part]
        calls += [Call(f"dynamodb:{operation}", resource, key) for key in [item["pk"]["S"] for item in items] or [None]]
    return calls


def _s3_calls(method, target, body, status):
    url = urlsplit(target)
    bucket, _, key = unquote(url.path).lstrip("/").partition("/")
    options = {name for name in parse_qs(url.query, keep_blank_values=True) if not _PLAIN.fullmatch(name)}
    arn = f"arn:aws:s3:::{bucket}"
    if key and not options and method in _ON_OBJECTS:
        # S3 admits that a key is missing only to those who may list the bucket.
        return [Call(_ON_OBJECTS[method], f"{arn}/{key}"), *[Call("s3:ListBucket", arn)] * (status == 404)]
    if "list-type" in options:
        return [Call("s3:ListBucket", arn)]
    if "delete" in options:
        return [Call("s3:DeleteObject", f"{arn}/{each}") for each in re.findall("<Key>(.*?)</Key>", body.decode())]
    if form := re.search(rb'name="key"\r\n\r\n(.*?)\r\n', body):
        return [Call("s3:PutObject", f"{arn}/{form[1].decode()}")]
    return [Call(f"s3:unknown operation {method} {sorted(options)}", arn)]
