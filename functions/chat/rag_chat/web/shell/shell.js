// The frame around every view: sidebar, title bar and the reader beside them.

import { fill, h, watch } from "../base/dom.js";
import { t } from "../base/i18n.js";
import { go, href, navigation, route } from "../base/router.js";
import { chatView } from "../chat/view.js";
import { documentsView } from "../documents/view.js";
import { Reader } from "../reader/reader.js";
import { iconButton } from "../ui/controls.js";
import { sidebar } from "./sidebar.js";
import { wakeBanner } from "./wake.js";

// A view is a function of (id, {signal, reader, setTitle}) that returns {element, id, update(parameters), focus()}.
const VIEWS = { chat: chatView, documents: documentsView };
const NARROW = matchMedia("(max-width: 860px)");

export function shellView(signal) {
  const reader = new Reader(signal);
  const title = h("h1", { class: "clip" });
  const outlet = h("div", { class: "outlet" });
  const opener = iconButton("menu", t("nav.open"), () => setDrawer(true), { kind: "narrow-only" });
  const compose = iconButton("compose", t("nav.newChat"), () => go(href("chat")), { kind: "narrow-only" });
  const bar = h("header", { class: "title-bar" }, opener, title, compose);
  const main = h("main", { tabindex: -1 }, bar, wakeBanner(signal), outlet);
  const side = sidebar(signal, () => setDrawer(false));
  const scrim = h("div", { class: "scrim", onclick: () => setDrawer(false) });
  const skip = h("button", { class: "button skip", onclick: () => current.view.focus() }, t("nav.skip"));
  const element = h("div", { class: "shell" }, skip, side, scrim, main, reader.element);
  let current;

  function setDrawer(open) {
    if (open === main.inert) return;
    element.classList.toggle("drawer-open", open);
    main.inert = open;
    (open ? side.querySelector("button") : opener).focus();
  }

  function setTitle(text) {
    title.textContent = text;
    document.title = text ? `${text} · Agentic RAG` : "Agentic RAG";
  }

  function follow() {
    const { view, id, parameters } = route();
    setDrawer(false);
    if (current?.name !== view || current.view.id !== id) {
      current?.lifetime.abort();
      reader.close();
      const lifetime = new AbortController();
      current = { name: view, lifetime, view: VIEWS[view](id, { signal: lifetime.signal, reader, setTitle }) };
      fill(outlet, current.view.element);
      // On a touch screen, focusing a field would throw the keyboard over the page.
      if (matchMedia("(hover: hover)").matches) queueMicrotask(() => reader.isOpen || current.view.focus());
    }
    current.view.update(parameters);
  }

  function onEscape(event) {
    if (event.key !== "Escape" || event.isComposing || document.querySelector("dialog[open], :popover-open")) return;
    if (main.inert) setDrawer(false);
    else reader.dismiss();
  }

  document.addEventListener("keydown", onEscape, { signal });
  NARROW.addEventListener("change", () => setDrawer(false), { signal });
  signal.addEventListener("abort", () => current.lifetime.abort());
  watch(navigation, signal, follow);
  return element;
}
