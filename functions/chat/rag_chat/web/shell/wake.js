// A search collection that has been idle takes up to 30 s to wake, so we start it while the user is still typing.

import { request } from "../base/api.js";
import { cause } from "../base/causes.js";
import { h, Observable, slot, watch } from "../base/dom.js";
import { t } from "../base/i18n.js";
import { button } from "../ui/controls.js";
import { notice } from "../ui/notices.js";

const NOTICE_AFTER_MS = 1500;
const STAYS_AWAKE_MS = 5 * 60_000;

const collection = Object.assign(new Observable(), { state: "awake", error: null, askedAt: 0 });

function set(state, error = null) {
  Object.assign(collection, { state, error }).changed();
}

async function wake() {
  collection.askedAt = Date.now();
  const slow = setTimeout(() => set("waking"), NOTICE_AFTER_MS);
  try {
    await request("/api/wake", { method: "POST" });
    set("awake");
  } catch (error) {
    set("failed", error);
  } finally {
    clearTimeout(slow);
  }
}

/** Wakes it now, and again when the user types after a pause. A tab left open costs nothing. */
export function keepAwake() {
  wake();
  document.addEventListener("input", () => Date.now() - collection.askedAt > STAYS_AWAKE_MS && wake());
}

export function wakeBanner(signal) {
  const element = h("div", { class: "banner" });
  const again = () => {
    set("waking");
    wake();
  };
  const render = slot(element, (state) => {
    if (state === "waking") return notice("busy", t("wake.title"), t("wake.detail"));
    const retry = button(t("action.tryAgain"), again, { kind: "small" });
    return state === "failed" && notice("warning", t("wake.failed"), cause(collection.error.message), retry);
  });
  watch(collection, signal, () => render(collection.state));
  return element;
}
