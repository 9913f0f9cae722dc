// Buttons and switches.

import { fill, h } from "../base/dom.js";
import { t } from "../base/i18n.js";
import { icon } from "./icons.js";

const LOGO = new URL("../icon.svg", import.meta.url);

export const logo = (size) => h("img", { src: LOGO, alt: "", width: size, height: size });
export const spinner = () => h("span", { class: "spinner", "aria-hidden": true });

export function button(label, onclick, { kind = "", icon: name, ...attributes } = {}) {
  return h("button", { type: "button", class: `button ${kind}`, onclick, ...attributes }, name && icon(name), label);
}

export function iconButton(name, label, onclick, { kind = "", ...attributes } = {}) {
  const all = {
    type: "button",
    class: `icon-button ${kind}`,
    "aria-label": label,
    title: label,
    onclick,
    ...attributes,
  };
  return h("button", all, icon(name));
}

export function copyButton(label, text) {
  const element = iconButton("copy", label, async () => {
    let copied = true;
    try {
      await navigator.clipboard.writeText(text());
    } catch {
      copied = false;
    }
    fill(element, icon(copied ? "check" : "alert"));
    element.title = t(copied ? "action.copied" : "action.notCopied");
    announce(element.title);
    setTimeout(() => {
      fill(element, icon("copy"));
      element.title = label;
    }, 2000);
  });
  return element;
}

/** Says something to screen readers only. */
export function announce(text) {
  fill(document.getElementById("announcer"), h("p", {}, text));
}

let groups = 0;

/** Radio buttons drawn as one switch. Each option is {value, label, hint?}. */
export function segmented(label, options, chosen, onchoose) {
  const name = `choice-${groups++}`;
  const choices = options.map(({ value, label: text, hint }) =>
    h(
      "label",
      { title: hint },
      h("input", { type: "radio", name, value, checked: value === chosen, onchange: () => onchoose(value) }),
      h("span", {}, text),
    ),
  );
  return h("div", { class: "segmented", role: "radiogroup", "aria-label": label }, choices);
}
