// The token or API key that requests carry: kept for this tab, or on the device if the user asked to stay signed in.

import { inTab, onDevice } from "../base/storage.js";
import { claimsOf, requestTokens } from "./tokens.js";

/** Emits "refused" when the server no longer accepts us and nothing can be renewed. */
export const credentialEvents = new EventTarget();

let provider = null;

export const credentials = () => inTab.get("credentials") ?? onDevice.get("credentials");
export const hasCredentials = () => Boolean(credentials());

export function useProvider(oidc) {
  provider = oidc;
}

export function forgetCredentials() {
  inTab.set("credentials", null);
  onDevice.set("credentials", null);
}

export function saveCredentials(value, remember) {
  (remember ? inTab : onDevice).set("credentials", null);
  (remember ? onDevice : inTab).set("credentials", { ...value, remember });
}

export function refuse(error) {
  forgetCredentials();
  credentialEvents.dispatchEvent(new CustomEvent("refused", { detail: error }));
}

export function nameInToken() {
  const claims = claimsOf(credentials()?.idToken);
  return claims?.name ?? claims?.email;
}

/** Replaces the `stale` token; false if that takes a new sign-in. An unreachable provider throws instead. */
export async function renew(stale) {
  if (!provider || !credentials()?.refreshToken) return false;
  // A refresh token may be good for one use only, so requests and tabs take turns.
  return navigator.locks.request("agentic-rag:renew", async () => {
    const held = credentials();
    if (!held?.refreshToken) return false;
    if (held.token !== stale) return true;
    try {
      const grant = { grant_type: "refresh_token", refresh_token: held.refreshToken };
      const fresh = await requestTokens(provider, grant, held.idToken);
      const kept = { idToken: fresh.idToken ?? held.idToken, refreshToken: fresh.refreshToken ?? held.refreshToken };
      if (hasCredentials()) saveCredentials({ ...fresh, ...kept }, held.remember);
      return true;
    } catch (error) {
      if (error.code !== "sign_in_failed") throw error;
      saveCredentials({ ...held, refreshToken: null }, held.remember);
      return false;
    }
  });
}

export async function bearerToken() {
  const held = credentials();
  // The old token has a little life left, so an early renewal is free to fail.
  if (held?.renewAt && held.renewAt < Date.now()) await renew(held.token).catch(() => false);
  return credentials()?.token;
}
