"""From an Authorization header to a caller."""

from rag_chat.access.caller import ANONYMOUS, Caller, UnauthorizedError
from rag_chat.access.issuer import Issuer
from rag_chat.access.keys import KEY_PREFIX, ApiKeys
from rag_core.errors import ConfigurationError
from rag_core.observability import logger
from rag_core.services import Services


class Authenticator:
    """Blocking and thread-safe."""

    def __init__(self, services: Services) -> None:
        self._services = services
        environment = services.environment
        self.is_off = environment.auth == "off" and environment.is_local and bool(environment.allowed_hosts)
        if environment.auth == "off" and not self.is_off:
            logger.warning("AUTH=off is ignored without LOCAL_AWS_URL and ALLOWED_HOSTS")
        url = "" if self.is_off else environment.oidc_issuer
        self.issuer = Issuer(url, allow_http=environment.is_local) if url else None
        self._client_id = environment.oidc_client_id

    def authenticate(self, authorization: str) -> Caller:
        if self.is_off:
            return ANONYMOUS
        scheme, _, credential = authorization.partition(" ")
        if scheme.lower() != "bearer" or not (credential := credential.strip()):
            raise UnauthorizedError("Send an API key or a token as `Authorization: Bearer ...`.")
        if credential.startswith(KEY_PREFIX) or not self.issuer:
            return ApiKeys(self._services.table).verify(credential)
        from rag_chat.access.tokens import verify_token

        return verify_token(credential, self.issuer, self.client_id())

    def client_id(self) -> str:
        if not self._client_id:
            ssm, name = self._services.ssm, f"{self._services.environment.parameter_root}/oidc/client-id"
            try:
                self._client_id = ssm.get_parameter(Name=name)["Parameter"]["Value"]
            except ssm.exceptions.ParameterNotFound:
                raise ConfigurationError(f"OIDC_ISSUER is set, but neither OIDC_CLIENT_ID nor {name}.") from None
        return self._client_id
