// Ways of saying what is happening: loading, empty, warned or failed.

import { h } from "../base/dom.js";
import { describe } from "../base/errors.js";
import { wait } from "../base/format.js";
import { t } from "../base/i18n.js";
import { button, spinner } from "./controls.js";
import { icon } from "./icons.js";

const TOAST_MS = 6000;

/** `tone` is "info", "busy", "warning" or "error". */
export function notice(tone, title, detail, action) {
  return h(
    "div",
    { class: `notice ${tone}`, role: tone === "error" ? "alert" : "status" },
    tone === "busy" ? spinner() : icon(tone === "info" ? "info" : "alert"),
    h("div", { class: "notice-text" }, h("strong", {}, title), detail && h("p", {}, detail)),
    action,
  );
}

export function failure(error, retry) {
  const { title, detail } = describe(error);
  const action = retry && button(t("action.tryAgain"), retry, { kind: "small" });
  if (!error.retryAt) return notice("error", title, detail, action);

  // Not live: a screen reader would read out every second.
  const countdown = h("span", { "aria-live": "off" });
  const tick = () => {
    const left = Math.ceil((error.retryAt - Date.now()) / 1000);
    countdown.textContent = left > 0 ? t("error.waitFor", { time: wait(left) }) : t("error.waitOver");
    if (action) action.disabled = left > 0;
    if (left > 0) setTimeout(() => countdown.isConnected && tick(), 1000);
  };
  tick();
  return notice("warning", title, countdown, action);
}

export const loading = (text = t("state.loading")) => h("p", { class: "loading", role: "status" }, spinner(), text);

export function empty(name, title, detail, action) {
  return h("div", { class: "empty" }, icon(name), h("h2", {}, title), detail && h("p", {}, detail), action);
}

/** For a failed action that has no place of its own on the page. */
export function toastFailure(error) {
  if (error.name === "AbortError" || error.status === 401) return;
  const element = failure(error);
  document.getElementById("toasts").replaceChildren(element);
  setTimeout(() => element.remove(), TOAST_MS);
}
