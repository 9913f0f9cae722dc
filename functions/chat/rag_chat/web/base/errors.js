// Failures, and how to put them to the user.

import { cause } from "./causes.js";
import { hasMessage, t } from "./i18n.js";

export class ApiError extends Error {
  /** `retryAt` is when a rate limit lifts, in epoch milliseconds. */
  constructor(code, message = "", { status = 0, retryAt = null } = {}) {
    super(message);
    Object.assign(this, { code, status, retryAt });
  }
}

/** A headline in the page's language, and the server's account of the cause. */
export function describe(error) {
  const title = t([`error.${error.code}`, `error.${error.status}`, "error.unknown"].find(hasMessage));
  const advice = `advice.${error.code}`;
  const detail = cause(error.message ?? "") || (hasMessage(advice) ? t(advice) : "");
  const words = (text) => text.replace(/\p{P}/gu, "");
  return { title, detail: words(detail) === words(title) ? "" : detail };
}
