"""OIDC access and ID tokens. Imported on first use: PyJWT and cryptography would slow every cold start."""

import hashlib
from typing import Any

import jwt

from rag_chat.access.caller import Caller, UnauthorizedError
from rag_chat.access.issuer import Issuer
from rag_core.text import well_formed

ALGORITHMS = ("RS256", "ES256")
CLOCK_SKEW_SECONDS = 10
_NAME_CLAIMS = ("name", "email", "preferred_username", "username", "cognito:username", "sub")
_INVALID = "The token is not valid for this service."


def verify_token(token: str, issuer: Issuer, client_id: str) -> Caller:
    claims = _signed_claims(token, issuer)
    clients = [*_strings(claims.get("aud")), claims.get("client_id"), claims.get("azp")]
    if client_id not in clients or claims.get("token_use", "access") not in ("access", "id") or not claims["sub"]:
        raise UnauthorizedError(_INVALID)
    # A subject is unique only within its issuer.
    digest = hashlib.sha256(f"{claims['iss']} {claims['sub']}".encode(errors="surrogatepass")).hexdigest()
    name = next(value for claim in _NAME_CLAIMS for value in _strings(claims.get(claim)) if value)
    groups = _strings(claims.get("cognito:groups", claims.get("groups")))
    return Caller.in_groups(f"user:{digest[:32]}", name[:200], groups)


def _signed_claims(token: str, issuer: Issuer) -> dict[str, Any]:
    try:
        header = jwt.get_unverified_header(token)
    except (jwt.PyJWTError, RecursionError):
        raise UnauthorizedError("The credential is neither an API key nor a token.") from None
    if header.get("alg") not in ALGORITHMS:
        raise UnauthorizedError(f"The token must be signed with {' or '.join(ALGORITHMS)}.")
    for key in issuer.signing_keys(header.get("kid")):
        try:
            return jwt.decode(
                token,
                jwt.PyJWK(key),
                algorithms=ALGORITHMS,
                issuer=issuer.discovery().issuer,
                leeway=CLOCK_SKEW_SECONDS,
                # Cognito's access tokens have no audience, so the client is checked apart.
                options={"require": ["exp", "iss", "sub"], "verify_aud": False},
            )
        except jwt.ExpiredSignatureError:
            raise UnauthorizedError("The token has expired. Sign in again.") from None
        except jwt.PyJWTError:
            continue
    raise UnauthorizedError(_INVALID)


def _strings(claim: object) -> list[str]:
    values = claim if isinstance(claim, list) else [claim]
    return [well_formed(value) for value in values if isinstance(value, str)]
