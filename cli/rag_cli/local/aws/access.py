"""Which requests may reach the documents. moto checks no signature, so web pages must be kept out here."""

import re
from collections.abc import Mapping, Sequence
from urllib.parse import parse_qs

# The last is how a container reaches this machine. None can be pointed here by someone else's DNS.
_OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost|host\.docker\.internal)(:\d+)?")
_LOCAL_PAGE = re.compile(r"http://(127\.0\.0\.1|localhost)(:\d+)?")


def refusal(method: str, target: str, headers: Mapping[str, str], page_origins: Sequence[str]) -> str | None:
    """Why the request is refused, if it is. Header names are in lower case."""
    if not _OWN_HOST.fullmatch(headers.get("host", "")):
        return "Unknown Host."
    origin = headers.get("origin")
    if origin is None and "sec-fetch-site" not in headers:
        return None
    if origin is not None and not (origin in page_origins if page_origins else _LOCAL_PAGE.fullmatch(origin)):
        return "Unknown Origin."
    if method == "OPTIONS" or _is_presigned(method, target, headers):
        return None
    return "Browsers may only use presigned uploads and downloads."


def browser_headers(request_headers: Mapping[str, str], content_type: str) -> dict[str, str]:
    """Let the page that `refusal` admitted read the reply, and keep a document from running as a script or a page."""
    headers = {"x-content-type-options": "nosniff", "cross-origin-resource-policy": "same-origin"}
    # Browsers' PDF viewers do not open in a sandbox.
    if content_type != "application/pdf":
        headers["content-security-policy"] = "sandbox"
    if origin := request_headers.get("origin"):
        headers |= {
            "access-control-allow-origin": origin,
            "access-control-allow-methods": "GET, HEAD, POST, PUT",
            "access-control-allow-headers": request_headers.get("access-control-request-headers", ""),
            "access-control-expose-headers": "ETag",
            "vary": "Origin",
        }
    return headers


def _is_presigned(method: str, target: str, headers: Mapping[str, str]) -> bool:
    if "x-amz-target" in headers or "authorization" in headers:
        return False
    path, _, query = target.partition("?")
    key = path.lstrip("/").partition("/")[2]
    if method == "POST":
        return not key and not query and headers.get("content-type", "").startswith("multipart/form-data")
    return method in ("GET", "HEAD", "PUT") and bool(key) and "X-Amz-Signature" in parse_qs(query)
