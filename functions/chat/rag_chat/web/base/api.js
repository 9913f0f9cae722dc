// Calls to our own API, as the signed-in user.

import { bearerToken, refuse, renew } from "../session/credentials.js";
import { ApiError } from "./errors.js";

/** A tagged template that escapes each value for a URL. */
export const url = (parts, ...values) => String.raw({ raw: parts }, ...values.map(encodeURIComponent));

async function errorOf(response) {
  // Lambda's own refusals, such as throttling, do not have our shape.
  const { code = "other", message } = (await response.json().catch(() => null))?.error ?? {};
  const seconds = Number(response.headers.get("Retry-After"));
  const retryAt = response.status === 429 && seconds > 0 ? Date.now() + seconds * 1000 : null;
  return new ApiError(code, message, { status: response.status, retryAt });
}

function unreachable(error) {
  throw error.name === "AbortError" ? error : new ApiError("network");
}

function attempt(path, { method, body, query = {}, signal }, token) {
  const search = new URLSearchParams(Object.entries(query).filter(([, value]) => value || value === 0)).toString();
  return fetch(search ? `${path}?${search}` : path, {
    method: method ?? (body ? "POST" : "GET"),
    headers: {
      ...(token && { Authorization: `Bearer ${token}` }),
      ...(body && { "Content-Type": "application/json" }),
    },
    body: body && JSON.stringify(body),
    signal,
  }).catch(unreachable);
}

/** Resolves to a successful Response. `anonymous` leaves the stored credentials out, and sends `token` if given. */
export async function send(path, options = {}) {
  const token = options.anonymous ? options.token : await bearerToken();
  let response = await attempt(path, options, token);
  if (response.status === 401 && !options.anonymous && (await renew(token))) {
    response = await attempt(path, options, await bearerToken());
  }
  if (response.ok) return response;
  const error = await errorOf(response);
  if (response.status === 401 && !options.anonymous) refuse(error);
  throw error;
}

export async function request(path, options) {
  return (await send(path, options)).json().catch(unreachable);
}
