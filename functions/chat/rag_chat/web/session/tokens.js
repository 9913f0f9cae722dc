// The provider's token endpoint. Claims are read only to choose a token and show a name; the server verifies them.

import { ApiError } from "../base/errors.js";

const TIMEOUT_MS = 20_000;

export function claimsOf(token) {
  try {
    const payload = atob(token.split(".")[1].replaceAll("-", "+").replaceAll("_", "/"));
    return JSON.parse(new TextDecoder().decode(Uint8Array.from(payload, (character) => character.charCodeAt(0))));
  } catch {
    return null;
  }
}

const hasGroups = (claims) => (claims["cognito:groups"] ?? claims.groups)?.length > 0;
const hasName = (claims) => Boolean(claims.name ?? claims.email ?? claims.preferred_username);

/** The access token, unless the ID token tells the server more: groups count first, then a name. */
function tokenToSend(provider, reply, earlierIdToken) {
  const access = claimsOf(reply.access_token) ?? {};
  // Some providers' access tokens are opaque, or meant for the provider's own API.
  if (![access.aud, access.client_id, access.azp].flat().includes(provider.client_id)) return reply.id_token;
  // A renewal may bring no ID token, and a new sign-in is better than going on without the groups.
  const identity = claimsOf(reply.id_token ?? earlierIdToken) ?? {};
  if (hasGroups(access) !== hasGroups(identity)) return hasGroups(access) ? reply.access_token : reply.id_token;
  return (hasName(identity) && !hasName(access) && reply.id_token) || reply.access_token;
}

export async function requestTokens(provider, grant, earlierIdToken) {
  const response = await fetch(provider.token_endpoint, {
    method: "POST",
    body: new URLSearchParams({ client_id: provider.client_id, ...grant }),
    signal: AbortSignal.timeout(TIMEOUT_MS),
  }).catch(() => null);
  if (!response || response.status >= 500 || response.status === 429) throw new ApiError("provider_unreachable");
  const reply = await response.json().catch(() => ({}));

  const token = tokenToSend(provider, reply, earlierIdToken);
  if (!response.ok || !token) throw new ApiError("sign_in_failed", reply.error_description ?? reply.error);

  // A lifetime, not the token's own expiry, so that a wrong clock on this device does no harm.
  const { exp, iat } = claimsOf(token) ?? {};
  const lifetime = exp - iat || Number(reply.expires_in);
  return {
    token,
    idToken: reply.id_token,
    refreshToken: reply.refresh_token,
    renewAt: lifetime ? Date.now() + lifetime * 900 : null,
  };
}
