"""A local OpenID Connect issuer: oidc-provider-mock, taught to serve a public client that must use PKCE.

    with OidcServer({"member": ["rag-admin"]}) as oidc, ChatServer(stack, auth=True, **oidc.environment()) as chat:
        ...

In a browser, sign in by the button named after the user. Without one, `oidc.token("member")` signs a token.
"""

import base64
import hashlib
import logging
import threading
import time
from datetime import timedelta
from operator import attrgetter
from urllib.parse import parse_qs, urlsplit

import flask
import jinja2
import jwt
import oidc_provider_mock
from authlib.oauth2 import OAuth2Request
from cryptography.hazmat.primitives.asymmetric import rsa
from oidc_provider_mock._app import OpenIDCode, RefreshTokenGrant
from werkzeug.serving import make_server

CLIENT_ID = "agentic-rag-page"


def _fit_mock_to_authlib():
    """The mock's releases, 0.3 for Python 3.11 and 0.4 for later ones, use parts of Authlib that have since changed."""
    for moved in ("redirect_uri", "scope", "data"):
        if not hasattr(OAuth2Request, moved):
            setattr(OAuth2Request, moved, property(attrgetter(f"payload.{moved}")))

    def extend(extension, grant):
        if isinstance(grant, RefreshTokenGrant):
            grant.register_hook(extension.process_token, after=grant.create_token_response)
        else:
            super(OpenIDCode, extension).__call__(grant)

    OpenIDCode.__call__ = extend

    def claims(extension, _):
        config = extension.get_jwt_config(None)
        return {"iss": config["iss"], "exp": int(time.time()) + config["exp"]}

    if "get_jwt_config" in vars(OpenIDCode):
        OpenIDCode.get_client_claims = claims
        OpenIDCode.resolve_client_private_key = lambda extension, _: extension.get_jwt_config(None)["key"]


class OidcServer:
    def __init__(self, users=None, token_seconds=3_600):
        """`users` maps a name to its groups."""
        self.users = users or {}
        self.key_fetches = 0
        self.is_down = False
        self._challenges = {}
        self.rotate()
        _fit_mock_to_authlib()
        app = oidc_provider_mock.app(
            access_token_max_age=timedelta(seconds=token_seconds),
            user_claims=[oidc_provider_mock.User(sub=name, claims=self._claims(name)) for name in self.users],
        )
        # The mock's own frame loads a style sheet from the internet.
        frame = jinja2.DictLoader(
            {"_base.html": "<!doctype html><title>Sign in</title>{% block content %}{% endblock %}"}
        )
        app.jinja_env.loader = jinja2.ChoiceLoader([frame, app.jinja_env.loader])
        app.before_request(self._before)
        app.after_request(self._after)
        logging.getLogger("werkzeug").setLevel(logging.ERROR)
        self._server = make_server("127.0.0.1", 0, app, threaded=True)
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def environment(self):
        return {"OIDC_ISSUER": self.url, "OIDC_CLIENT_ID": CLIENT_ID}

    def rotate(self):
        """Replace the key that `token` signs with."""
        self.key = rsa.generate_private_key(65_537, 2_048)
        self.key_id = f"key-{time.time_ns()}"

    def token(self, user, *, key=None, algorithm="RS256", **claims):
        """A claim given as None is left out."""
        usual = {"iss": self.url, "sub": user, "aud": CLIENT_ID, "exp": int(time.time()) + 3_600, **self._claims(user)}
        payload = {name: value for name, value in (usual | claims).items() if value is not None}
        signing_key = None if algorithm == "none" else key or self.key
        return jwt.encode(payload, signing_key, algorithm, {"kid": self.key_id})

    def _claims(self, user):
        return {"name": user, "email": f"{user}@example.com", "groups": self.users.get(user, [])}

    def _before(self):
        request = flask.request
        if self.is_down:
            return "down", 503
        if request.path == "/oauth2/authorize" and request.args.get("code_challenge_method") != "S256":
            return {"error": "invalid_request", "error_description": "PKCE with S256 is required"}, 400
        if request.path == "/oauth2/token" and request.method == "POST":
            form = request.form
            digest = hashlib.sha256(form.get("code_verifier", "").encode()).digest()
            challenge = base64.urlsafe_b64encode(digest).decode().rstrip("=")
            if "code" in form and self._challenges.pop(form["code"], None) != challenge:
                return {"error": "invalid_grant", "error_description": "wrong code or code_verifier"}, 400
            # The mock serves only clients that have a secret, though any will do.
            secret = base64.b64encode(f"{form.get('client_id')}:public".encode()).decode()
            request.environ["HTTP_AUTHORIZATION"] = f"Basic {secret}"
        return None

    def _after(self, response):
        request = flask.request
        response.headers["Access-Control-Allow-Origin"] = "*"
        if request.path == "/oauth2/authorize":
            for code in parse_qs(urlsplit(response.location or "").query).get("code", []):
                self._challenges[code] = request.args.get("code_challenge")
        if request.path == "/jwks" and response.status_code == 200:
            self.key_fetches += 1
            own = jwt.algorithms.RSAAlgorithm.to_jwk(self.key.public_key(), as_dict=True) | {"kid": self.key_id}
            response.set_data(flask.json.dumps({"keys": [*response.json["keys"], own]}))
        return response
