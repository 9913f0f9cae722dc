// Modal questions. A dialog stays open, with what was typed, until its action has worked.

import { fill, h, isComposing } from "../base/dom.js";
import { t } from "../base/i18n.js";
import { button } from "./controls.js";
import { failure } from "./notices.js";

export function ask({ title, body, confirm, danger = false, action }) {
  const problem = h("div");
  const submit = button(confirm, null, { type: "submit", kind: danger ? "danger" : "primary" });
  const dialog = h("dialog", { class: "dialog", "aria-label": title, onclose: () => dialog.remove() });
  const cancel = button(t("action.cancel"), () => dialog.close());

  async function onsubmit(event) {
    event.preventDefault();
    submit.disabled = true;
    try {
      await action();
      dialog.close();
    } catch (error) {
      if (error.status === 401) dialog.close();
      fill(problem, failure(error));
      submit.disabled = false;
    }
  }

  const onkeydown = (event) => event.key === "Enter" && isComposing(event) && event.preventDefault();
  const footer = h("footer", {}, cancel, submit);
  dialog.append(h("form", { class: "stack", onsubmit, onkeydown }, h("h2", {}, title), body, problem, footer));
  document.body.append(dialog);
  dialog.showModal();
}

/** `check` returns what is wrong with the text, or "". */
export function askForText({ label, hint, value = "", maxlength, check = () => "", action, ...rest }) {
  const input = h("input", { class: "field", value, maxlength, required: true, autocomplete: "off" });
  input.addEventListener("input", () => {
    input.setCustomValidity(input.value.trim() ? check(input.value.trim()) : t("state.required"));
  });
  const body = [h("label", { class: "labelled" }, label, input), hint && h("p", { class: "muted small-print" }, hint)];
  ask({ ...rest, body, action: () => action(input.value.trim()) });
  input.select();
}
