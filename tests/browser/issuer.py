"""The local issuer, with the two things that a browser needs of it beyond what API tests do."""

import flask
from authlib.integrations.flask_oauth2.requests import FlaskOAuth2Request

from tests.support.oidc_server import OidcServer

# oidc-provider-mock 0.3, the last for Python 3.11, reads these from where Authlib no longer keeps them.
for name in ("redirect_uri", "scope", "data"):
    if not hasattr(FlaskOAuth2Request, name):
        setattr(FlaskOAuth2Request, name, property(lambda request, name=name: getattr(request.payload, name)))


class Issuer(OidcServer):
    """Has one user, and answers a refresh with a new ID token, as Cognito does."""

    def __init__(self, user, groups):
        self._user = user
        super().__init__({user: groups})

    def _after(self, response):
        if flask.request.form.get("grant_type") == "refresh_token" and response.status_code == 200:
            response.set_data(flask.json.dumps(response.json | {"id_token": self.token(self._user)}))
        return super()._after(response)
