// Navigation: a new chat, the documents, past conversations and the user's settings.

import { h, watch } from "../base/dom.js";
import { language, LANGUAGES, setLanguage, t } from "../base/i18n.js";
import { href, navigation, route } from "../base/router.js";
import { setTheme, theme, THEMES } from "../base/theme.js";
import { nameInToken } from "../session/credentials.js";
import { signOut } from "../session/sign-in.js";
import { workspace } from "../session/workspace.js";
import { iconButton, logo, segmented } from "../ui/controls.js";
import { icon } from "../ui/icons.js";
import { withPopover } from "../ui/popover.js";
import { conversationList } from "./conversation-list.js";

function switchLanguage(code) {
  setLanguage(code);
  // The page has been rebuilt, and the focus went with it.
  queueMicrotask(() => document.querySelector(".account")?.focus());
}

function settings() {
  const signedIn = workspace.config.auth === "required";
  const name = signedIn ? (nameInToken() ?? workspace.me.name) : t("settings.title");
  const anchor = h(
    "button",
    { type: "button", class: "option account", "aria-label": signedIn ? `${t("settings.title")}: ${name}` : null },
    signedIn && h("span", { class: "avatar" }, [...name][0]),
    !signedIn && icon("sliders"),
    h("span", { class: "clip" }, name),
    signedIn && icon("sliders"),
  );
  const languages = Object.entries(LANGUAGES).map(([value, { name: label }]) => ({ value, label }));
  const themes = THEMES.map((value) => ({ value, label: t(`theme.${value}`) }));
  const row = (label, ...rest) => h("div", { class: "setting" }, label, segmented(label, ...rest));
  return withPopover(anchor, { role: "dialog", "aria-label": t("settings.title") }, () => [
    row(t("settings.language"), languages, language, switchLanguage),
    row(t("settings.theme"), themes, theme(), setTheme),
    signedIn &&
      h("button", { type: "button", class: "option", onclick: signOut }, icon("leave"), t("settings.signOut")),
  ]);
}

export function sidebar(signal, closeDrawer) {
  const chat = h("a", { class: "option", href: href("chat") }, icon("compose"), t("nav.newChat"));
  const documents = h("a", { class: "option", href: href("documents") }, icon("folder"), t("nav.documents"));
  watch(navigation, signal, () => {
    const { view, id } = route();
    chat.ariaCurrent = view === "chat" && !id ? "page" : null;
    documents.ariaCurrent = view === "documents" ? "page" : null;
  });
  const close = iconButton("close", t("nav.close"), closeDrawer, { kind: "narrow-only" });
  return h(
    "nav",
    { class: "sidebar", "aria-label": t("nav.label"), onclick: ({ target }) => target.closest("a") && closeDrawer() },
    h("div", { class: "brand" }, logo(26), h("span", {}, "Agentic RAG"), close),
    chat,
    documents,
    conversationList(signal),
    settings(),
  );
}
