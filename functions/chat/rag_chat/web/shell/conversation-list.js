// Past conversations, grouped by age, each with rename, export and delete.

import { send, url } from "../base/api.js";
import { h, keyedList, slot, watch } from "../base/dom.js";
import { daysAgo } from "../base/format.js";
import { t } from "../base/i18n.js";
import { go, href, navigation, route } from "../base/router.js";
import { forgetConversation } from "../chat/conversation.js";
import { recent } from "../chat/recent.js";
import { button } from "../ui/controls.js";
import { ask, askForText } from "../ui/dialogs.js";
import { failure, loading, toastFailure } from "../ui/notices.js";
import { menu } from "../ui/popover.js";

const MAX_TITLE = 200;
const AGES = [
  [0, "age.today"],
  [1, "age.yesterday"],
  [7, "age.week"],
  [30, "age.month"],
  [Infinity, "age.older"],
];

function rename({ id, title }) {
  askForText({
    title: t("conversation.renameTitle"),
    label: t("conversation.name"),
    value: title,
    maxlength: MAX_TITLE,
    confirm: t("action.save"),
    action: (text) => recent.rename(id, text),
  });
}

async function download({ id, title }) {
  const address = URL.createObjectURL(await (await send(url`/api/conversations/${id}/export`)).blob());
  h("a", { href: address, download: `${[...title].slice(0, 60).join("")}.md` }).click();
  setTimeout(() => URL.revokeObjectURL(address), 60_000);
}

function remove({ id, title }) {
  ask({
    title: t("conversation.deleteTitle"),
    body: h("p", {}, t("conversation.deleteDetail", { title })),
    confirm: t("action.delete"),
    danger: true,
    async action() {
      await recent.remove(id);
      forgetConversation(id);
      if (route().id === id) go(href("chat"), { replace: true });
    },
  });
}

function row(entry) {
  if (entry.heading) return h("li", { class: "age" }, t(entry.heading));
  return h(
    "li",
    { class: "conversation" },
    h(
      "a",
      { class: "option", href: href("chat", entry.id), title: entry.title },
      h("span", { class: "clip" }, entry.title),
    ),
    menu(t("conversation.actions", { title: entry.title }), [
      { icon: "pencil", label: t("action.rename"), run: () => rename(entry) },
      { icon: "download", label: t("conversation.export"), run: () => download(entry).catch(toastFailure) },
      { icon: "trash", label: t("action.delete"), run: () => remove(entry), danger: true },
    ]),
  );
}

function withHeadings(conversations) {
  const seen = new Set();
  return conversations.flatMap(({ id, title, updated_at: updated }) => {
    const [, heading] = AGES.find(([days]) => daysAgo(updated) <= days);
    const first = !seen.has(heading);
    seen.add(heading);
    return first
      ? [
          { id: heading, heading },
          { id, title },
        ]
      : [{ id, title }];
  });
}

export function conversationList(signal) {
  const list = h("ul", { "aria-label": t("nav.conversations") });
  const foot = h("div", { class: "list-foot" });
  const showRows = keyedList(list, { key: ({ id }) => id, build: row });
  const showFoot = slot(foot, ({ busy, failed, more, none }) => {
    if (busy) return loading();
    if (failed) return failure(recent.error, () => recent.loadMore());
    if (more) return button(t("action.showMore"), () => recent.loadMore(), { kind: "quiet small" });
    return none && h("p", { class: "muted small-print" }, t("conversation.none"));
  });

  function render() {
    showRows(withHeadings(recent.items));
    showFoot({ busy: recent.busy, failed: Boolean(recent.error), more: recent.cursor, none: !recent.items.length });
    const here = href(route().view, route().id);
    for (const link of list.querySelectorAll("a")) link.ariaCurrent = link.hash === here ? "page" : null;
  }

  if (!recent.loaded) recent.loadMore();
  navigation.addEventListener("change", render, { signal });
  watch(recent, signal, render);
  return h("div", { class: "conversations" }, list, foot);
}
