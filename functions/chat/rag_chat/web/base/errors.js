// Failures, and how to put them to the user.

import { hasMessage, t } from "./i18n.js";

export class ApiError extends Error {
  /** `retryAt` is when a rate limit lifts, in epoch milliseconds. */
  constructor(code, message = "", { status = 0, retryAt = null } = {}) {
    super(message);
    Object.assign(this, { code, status, retryAt });
  }
}

/** A headline in the page's language, and the server's own words for the cause. */
export function describe(error) {
  const title = t([`error.${error.status}`, `error.${error.code}`, "error.other"].find(hasMessage));
  const advice = `advice.${error.code}`;
  return { title, detail: error.message || (hasMessage(advice) ? t(advice) : "") };
}
