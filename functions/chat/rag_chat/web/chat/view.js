// The chat: a welcome or a conversation, above the composer.

import { h, keyedList, slot, watch } from "../base/dom.js";
import { t } from "../base/i18n.js";
import { amend, go, href } from "../base/router.js";
import { workspace } from "../session/workspace.js";
import { button, logo } from "../ui/controls.js";
import { empty, failure, loading, toastFailure } from "../ui/notices.js";
import { composer } from "./composer.js";
import { openConversation } from "./conversation.js";
import { recent } from "./recent.js";
import { followBottom } from "./scrolling.js";
import { turnView } from "./turn-view.js";

const LIBRARIES_FRESH_MS = 60_000;
const FIRST_DOCUMENTS_POLL_MS = 4000;

function welcome(libraries) {
  const total = (field) => libraries.reduce((sum, library) => sum + library[field], 0);
  let lead = "";
  let action;
  if (libraries && total("documents")) {
    lead = t("welcome.ready", { count: total("documents") });
  } else if (libraries && total("processing")) {
    lead = t("welcome.processing");
    action = t("nav.documents");
  } else if (libraries) {
    lead = t(workspace.mayUpload ? "welcome.empty" : "welcome.noAccess");
    action = workspace.mayUpload && t("welcome.add");
  }
  const link = action && h("a", { class: "button", href: href("documents") }, action);
  return h("div", { class: "welcome" }, logo(40), h("h2", {}, t("welcome.title")), h("p", {}, lead), link);
}

export function chatView(id, { signal, reader, setTitle }) {
  const conversation = openConversation(id);
  const head = h("div", { class: "thread-head" });
  const turns = h("div");
  const content = h("div", { class: "column thread" }, head, turns);
  const scroller = h("div", { class: "scroller" }, content);
  const { jump, toBottom } = followBottom(scroller, content, signal);
  const box = composer(conversation, { signal, onAsk: toBottom });
  const element = h("div", { class: "chat" }, scroller, h("div", { class: "dock" }, jump, box.element));
  let parameters = {};

  const view = {
    id,
    element,
    focus: box.focus,
    update(next) {
      parameters = next;
      showSource();
    },
  };

  function openSource(turn, n) {
    amend({ turn: turn.message_id, source: n }, { replace: reader.isOpen });
  }

  function showSource() {
    const passage = conversation.turns
      .find((turn) => turn.message_id === parameters.turn)
      ?.passage(Number(parameters.source));
    if (passage) reader.showPassage(passage, () => amend({ turn: null, source: null }, { replace: true }));
    else reader.close();
  }

  async function showEarlier({ currentTarget }) {
    const first = turns.firstChild;
    currentTarget.disabled = true;
    const before = first?.getBoundingClientRect().top;
    await conversation.loadEarlier().catch(toastFailure);
    currentTarget.disabled = false;
    if (first) scroller.scrollTop += first.getBoundingClientRect().top - before;
  }

  const showTurns = keyedList(turns, {
    key: (turn) => turn,
    state: () => null,
    build: (turn) => turnView(turn, { conversation, signal, retry: box.retry, openSource }),
  });
  const showHead = slot(head, ({ state, libraries, cursor }) => {
    if (state === "loading") return loading();
    if (state === "new") return welcome(libraries);
    if (state === "failed") return failure(conversation.error, () => conversation.load());
    if (state === "missing") {
      const link = h("a", { class: "button", href: href("chat") }, t("nav.newChat"));
      return empty("speech", t("conversation.missing"), t("conversation.missingDetail"), link);
    }
    return cursor && button(t("conversation.earlier"), showEarlier, { kind: "small" });
  });

  function currentState() {
    if (conversation.loading) return "loading";
    if (conversation.error) return conversation.error.status === 404 ? "missing" : "failed";
    return conversation.turns.length || conversation.cursor ? "talking" : "new";
  }

  function render() {
    const state = currentState();
    element.dataset.state = state;
    setTitle(recent.find(conversation.id)?.title ?? conversation.title);
    showHead({ state, libraries: state === "new" && workspace.libraries, cursor: conversation.cursor });
    showTurns(conversation.turns);
    if (conversation.id !== view.id) {
      view.id = conversation.id;
      go(href("chat", view.id), { replace: true });
    }
    showSource();
  }

  // The welcome counts documents, and on a first visit they may still be arriving.
  const poll = setInterval(() => {
    const arriving = workspace.libraries?.some(({ processing }) => processing);
    if (arriving && currentState() === "new" && !document.hidden) workspace.refreshLibraries();
  }, FIRST_DOCUMENTS_POLL_MS);
  signal.addEventListener("abort", () => clearInterval(poll));
  if (Date.now() - workspace.askedAt > LIBRARIES_FRESH_MS) workspace.refreshLibraries();

  for (const source of [workspace, recent]) source.addEventListener("change", render, { signal });
  watch(conversation, signal, render);
  return view;
}
