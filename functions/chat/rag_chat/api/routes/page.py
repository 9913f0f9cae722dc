"""The page, and what it needs to know before and after sign-in."""

import base64
import hashlib
from functools import cache
from pathlib import Path
from typing import Literal
from urllib.parse import urlsplit

from starlette.responses import Response

from rag_chat.access.caller import Grant
from rag_chat.api.backend import Backend, Call
from rag_chat.api.endpoints import Endpoints
from rag_chat.api.inputs import MAX_QUERY_CHARS
from rag_chat.api.routes.uploads import MAX_FILE_BYTES
from rag_chat.conversations.turn import Record
from rag_core.errors import NotFoundError, RagError
from rag_core.settings import Mode

WEB = Path(__file__).parents[2] / "web"
_MEDIA_TYPES = {
    ".js": "text/javascript",
    ".css": "text/css",
    ".json": "application/json",
    ".svg": "image/svg+xml",
    ".png": "image/png",
}

endpoints = Endpoints()


class Health(Record):
    ok: bool = True


class SignIn(Record):
    issuer: str
    client_id: str
    authorization_endpoint: str
    token_endpoint: str
    end_session_endpoint: str | None
    scope: str


class PageConfig(Record):
    auth: Literal["off", "required"]
    oidc: SignIn | None
    max_file_bytes: int = MAX_FILE_BYTES
    max_query_chars: int = MAX_QUERY_CHARS


class Me(Record):
    id: str
    name: str
    read: Grant
    write: Grant
    default_mode: Mode
    max_tool_calls: int


@endpoints.add("GET /healthz", public=True)
async def health() -> Health:
    """Answers while the process runs, and touches nothing."""
    return Health()


@endpoints.add("GET /", public=True, replies={"text/html": str})
def page(backend: Backend) -> Response:
    """The browser app."""
    html, loader = (WEB / "index.html").read_text("utf-8"), (WEB / "loader.js").read_text("utf-8")
    if not backend.services.environment.is_local:
        # Each file costs a Lambda invocation, so browsers keep them, under a path that changes when any of them does.
        html, loader = (text.replace('"/static/', f'"/static/{_edition()}/') for text in (html, loader))
    html = html.replace("/* loader.js */", loader)
    digest = base64.b64encode(hashlib.sha256(loader.encode()).digest()).decode()
    policy = (
        f"default-src 'none'; script-src 'self' 'sha256-{digest}'; style-src 'self'; img-src 'self'; "
        f"connect-src 'self' {' '.join(_reached_origins(backend))}; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    )
    return Response(html, media_type="text/html", headers={"Content-Security-Policy": policy})


@endpoints.add("GET /static/{path:path}", public=True, replies={"*/*": str})
async def static_file(path: str) -> Response:
    """The app's scripts and styles."""
    edition, _, name = path.partition("/") if path.startswith("@") else ("", "", path)
    if not (file := _static_files().get(name)):
        raise NotFoundError("There is no such file.")
    headers = {"Cache-Control": "public, max-age=31536000, immutable"} if edition and edition == _edition() else {}
    return Response(file.read_bytes() or b"\n", media_type=_MEDIA_TYPES[file.suffix], headers=headers)


@endpoints.add("GET /api/config", public=True)
def page_config(backend: Backend) -> PageConfig:
    """How to sign in, and the limits that a client can check for itself."""
    authenticator, sign_in = backend.authenticator, None
    if authenticator.issuer:
        found = authenticator.issuer.discovery()
        # Some issuers give groups and a refresh token only on request; others refuse a scope that they do not know.
        offered = [scope for scope in ("groups", "offline_access") if scope in found.scopes_supported]
        scope = " ".join(["openid", "email", "profile", *offered])
        sign_in = SignIn(**dict(found), client_id=authenticator.client_id(), scope=scope)
    return PageConfig(auth="off" if authenticator.is_off else "required", oidc=sign_in)


@endpoints.add("GET /api/me")
def me(call: Call) -> Me:
    """Who you are and what you may do."""
    settings = call.backend.settings()
    return Me(**vars(call.caller), default_mode=settings.default_mode, max_tool_calls=settings.max_tool_calls)


@cache
def _static_files() -> dict[str, Path]:
    """A request's path is only ever looked up here, never opened."""
    return {file.relative_to(WEB).as_posix(): file for file in WEB.rglob("*") if file.suffix in _MEDIA_TYPES}


@cache
def _edition() -> str:
    digest = hashlib.sha256()
    for name, file in sorted(_static_files().items()):
        digest.update(name.encode() + file.read_bytes())
    return f"@{digest.hexdigest()[:12]}"


def _reached_origins(backend: Backend) -> list[str]:
    environment = backend.services.environment
    urls = [backend.services.presigner.generate_presigned_post(environment.documents_bucket, "any")["url"]]
    if issuer := backend.authenticator.issuer:
        try:
            urls.append(issuer.discovery().token_endpoint)
        except RagError:
            # The page still loads, and /api/config tells it what is wrong.
            urls.append(environment.oidc_issuer)
    return [f"{url.scheme}://{url.netloc}" for url in map(urlsplit, urls)]
