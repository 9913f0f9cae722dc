// Panels and menus that open beside a button. The browser closes them on Escape or a click elsewhere.

import { fill, h } from "../base/dom.js";
import { iconButton } from "./controls.js";
import { icon } from "./icons.js";

const GAP = 6;
const ENOUGH_ROOM = 240;

function position(panel, anchor) {
  const { left, top, bottom } = anchor.getBoundingClientRect();
  const above = top > innerHeight - bottom && innerHeight - bottom < ENOUGH_ROOM;
  Object.assign(panel.style, {
    top: above ? "auto" : `${bottom + GAP}px`,
    bottom: above ? `${innerHeight - top + GAP}px` : "auto",
    maxHeight: `${Math.min((above ? top : innerHeight - bottom) - 2 * GAP, 420)}px`,
  });
  panel.style.left = `${Math.max(GAP, Math.min(left, innerWidth - panel.offsetWidth - 2 * GAP))}px`;
}

/** Returns the button and its panel, to be placed together. `content` is called at each opening, and on a "redraw" event. */
export function withPopover(anchor, attributes, content) {
  const panel = h("div", { popover: "auto", class: "popover", ...attributes });
  anchor.popoverTargetElement = panel;
  anchor.setAttribute("aria-haspopup", attributes.role);
  function draw() {
    fill(
      panel,
      content(() => panel.hidePopover()),
    );
    requestAnimationFrame(() => {
      position(panel, anchor);
      panel.querySelector("input:checked, button")?.focus();
    });
  }
  panel.addEventListener("beforetoggle", ({ newState }) => newState === "open" && draw());
  panel.addEventListener("redraw", () => panel.matches(":popover-open") && draw());
  panel.addEventListener("focusout", ({ relatedTarget }) => {
    if (relatedTarget && relatedTarget !== anchor && !panel.contains(relatedTarget)) panel.hidePopover();
  });
  return [anchor, panel];
}

function moveInMenu(event) {
  const items = [...event.currentTarget.children];
  const at = items.indexOf(document.activeElement);
  const to = { ArrowDown: (at + 1) % items.length, ArrowUp: at - 1, Home: 0, End: -1 }[event.key];
  if (to === undefined) return;
  event.preventDefault();
  items.at(to).focus();
}

/** Each item is {icon, label, run, danger?}. */
export function menu(label, items) {
  const attributes = { role: "menu", "aria-label": label, onkeydown: moveInMenu };
  return withPopover(iconButton("more", label), attributes, (close) =>
    items.map((item) => {
      const onclick = () => {
        close();
        item.run();
      };
      const kind = item.danger ? "option danger" : "option";
      return h("button", { type: "button", role: "menuitem", class: kind, onclick }, icon(item.icon), item.label);
    }),
  );
}
