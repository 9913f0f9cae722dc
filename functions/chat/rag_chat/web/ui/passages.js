// A passage as a button that opens it.

import { h } from "../base/dom.js";
import { place } from "../base/format.js";
import { t } from "../base/i18n.js";

const EXCERPT_LENGTH = 400;

function excerpt(text) {
  const prose = text.replace(/^#{1,6} .*$|^[-*] |^[-|: ]+$|`/gm, "").trim() || text;
  return [...prose.replace(/\s+/g, " ")].slice(0, EXCERPT_LENGTH).join("");
}

const number = ({ n }) => n && h("span", { class: "number" }, n);

export function passageCard(passage, attributes, aside) {
  const where = h("span", { class: "muted" }, place(passage));
  return h(
    "button",
    { type: "button", class: "passage", ...attributes },
    h(
      "span",
      { class: "passage-head" },
      number(passage),
      h("span", { class: "clip" }, h("b", {}, passage.title), where),
      aside,
    ),
    h("span", { class: "excerpt" }, excerpt(passage.text)),
  );
}

export function sourceChip(source) {
  const stale = source.state && source.state !== "current";
  return h(
    "button",
    { type: "button", class: "source", "data-n": source.n, title: source.key },
    number(source),
    h("span", { class: "clip" }, source.title, h("span", { class: "muted" }, place(source))),
    stale && h("span", { class: "badge warning" }, t(`source.${source.state}`)),
  );
}
