// OpenID Connect's authorization code flow with PKCE, as a public client.

import { ApiError } from "../base/errors.js";
import { inTab } from "../base/storage.js";
import { saveCredentials } from "./credentials.js";
import { claimsOf, requestTokens } from "./tokens.js";

const home = () => `${location.origin}/`;

const base64url = (buffer) =>
  btoa(String.fromCharCode(...new Uint8Array(buffer)))
    .replaceAll("+", "-")
    .replaceAll("/", "_")
    .replaceAll("=", "");

const random = () => base64url(crypto.getRandomValues(new Uint8Array(32)));

function withQuery(endpoint, parameters) {
  const address = new URL(endpoint);
  for (const [name, value] of Object.entries(parameters)) if (value) address.searchParams.set(name, value);
  return address.href;
}

export async function beginSignIn(provider, remember) {
  if (!crypto.subtle) throw new ApiError("insecure_origin");
  const attempt = { state: random(), nonce: random(), verifier: random(), hash: location.hash, remember };
  inTab.set("sign-in", attempt);
  const challenge = await crypto.subtle.digest("SHA-256", new TextEncoder().encode(attempt.verifier));
  location.assign(
    withQuery(provider.authorization_endpoint, {
      response_type: "code",
      client_id: provider.client_id,
      redirect_uri: home(),
      scope: provider.scope,
      state: attempt.state,
      nonce: attempt.nonce,
      code_challenge: base64url(challenge),
      code_challenge_method: "S256",
    }),
  );
}

/** If the provider has just sent the user back, trades the code for tokens and returns to where they were. */
export async function finishSignIn(provider) {
  const reply = new URLSearchParams(location.search);
  if (!reply.has("code") && !reply.has("error")) return;
  const attempt = inTab.get("sign-in");
  inTab.set("sign-in", null);
  history.replaceState(null, "", `/${attempt?.hash ?? ""}`);

  if (!attempt || reply.get("state") !== attempt.state) throw new ApiError("sign_in_failed");
  if (reply.has("error")) throw new ApiError("sign_in_failed", reply.get("error_description") ?? reply.get("error"));
  const tokens = await requestTokens(provider, {
    grant_type: "authorization_code",
    code: reply.get("code"),
    redirect_uri: home(),
    code_verifier: attempt.verifier,
  });
  if (tokens.idToken && claimsOf(tokens.idToken)?.nonce !== attempt.nonce) throw new ApiError("sign_in_failed");
  saveCredentials(tokens, attempt.remember);
}

/** Where to go so that the provider forgets the user too. Cognito reads logout_uri, others the standard name. */
export function signOutAddress(provider, idToken) {
  if (!provider?.end_session_endpoint || !idToken) return home();
  return withQuery(provider.end_session_endpoint, {
    client_id: provider.client_id,
    logout_uri: home(),
    post_logout_redirect_uri: home(),
    id_token_hint: idToken,
  });
}
