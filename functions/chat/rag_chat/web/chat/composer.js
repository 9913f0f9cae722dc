// Where a question is written, with its mode and libraries. The draft survives a reload and a new sign-in.

import { fill, h, isComposing, watch } from "../base/dom.js";
import { t } from "../base/i18n.js";
import { inTab, onDevice } from "../base/storage.js";
import { workspace } from "../session/workspace.js";
import { iconButton, segmented } from "../ui/controls.js";
import { failure } from "../ui/notices.js";
import { libraryPicker } from "./library-picker.js";

const MODES = ["standard", "agent", "auto"];

export function composer(conversation, { signal, onAsk }) {
  const draftName = () => workspace.own(`draft:${conversation.id}`);
  const remember = (name, value) => onDevice.set(workspace.own(name), value);
  const recall = (name) => onDevice.get(workspace.own(name));
  const modeHint = (mode) => t(`mode.${mode}Hint`, { count: workspace.me.max_tool_calls });
  let mode = MODES.includes(recall("mode")) ? recall("mode") : workspace.me.default_mode;
  let resumed = false;

  const input = h("textarea", { rows: 1, dir: "auto", "aria-label": t("chat.question"), "aria-describedby": "hint" });
  const hint = h("p", { id: "hint", class: "hint" });
  const problem = h("div");
  const send = iconButton("up", t("chat.send"), null, { type: "submit", kind: "send" });
  const stop = iconButton("stop", t("chat.stop"), () => conversation.stop(), { kind: "send" });
  const picker = libraryPicker(recall("libraries") ?? [], (ids) => remember("libraries", ids), signal);
  const options = MODES.map((value) => ({ value, label: t(`mode.${value}`), hint: modeHint(value) }));
  const modes = segmented(t("mode.label"), options, mode, (value) => {
    remember("mode", (mode = value));
    render();
  });

  function resize() {
    input.style.height = "auto";
    input.style.height = `${input.scrollHeight}px`;
  }

  /** A reopened conversation goes on with the mode and libraries of its last question. */
  function resume() {
    const last = conversation.turns.at(-1);
    resumed = true;
    if (!last?.library_ids) return;
    mode = last.mode;
    modes.querySelectorAll("input")[MODES.indexOf(mode)].checked = true;
    picker.choose(last.library_ids);
  }

  function render() {
    if (!resumed && !conversation.loading) resume();
    const excess = [...input.value.trim()].length - workspace.config.max_query_chars;
    hint.textContent = excess > 0 ? t("chat.tooLong", { count: excess }) : modeHint(mode);
    hint.classList.toggle("over", excess > 0);
    input.placeholder = t(conversation.turns.length ? "chat.followUp" : "chat.placeholder");
    if (document.activeElement === (conversation.busy ? send : stop) && matchMedia("(hover: hover)").matches)
      input.focus();
    send.disabled = excess > 0 || !input.value.trim() || conversation.loading || Boolean(conversation.error);
    send.hidden = conversation.busy;
    stop.hidden = !conversation.busy;
  }

  function write(text) {
    input.value = text;
    resize();
    render();
  }

  /** Resolves to whether the server took the question. */
  async function ask(question, replaced) {
    if (conversation.busy) return false;
    fill(problem);
    const asking = conversation.ask(question, { mode, libraries: picker.chosen() }, replaced);
    onAsk();
    try {
      await asking;
      return true;
    } catch (error) {
      if (error.name !== "AbortError")
        fill(
          problem,
          failure(error, () => (replaced ? ask(question, replaced) : submit())),
        );
      if (error.status === 404) workspace.refreshLibraries();
      return false;
    }
  }

  async function submit() {
    if (send.disabled || conversation.busy) return;
    const question = input.value.trim();
    const name = draftName();
    write("");
    const taken = await ask(question);
    if (!taken) write([question, input.value].filter(Boolean).join("\n\n"));
    inTab.set(name, null);
    inTab.set(draftName(), input.value || null);
  }

  input.value = inTab.get(draftName()) ?? "";
  input.addEventListener("input", () => {
    inTab.set(draftName(), input.value || null);
    resize();
    render();
  });
  input.addEventListener("keydown", (event) => {
    // A phone's keyboard has no Shift+Enter, so there Enter makes a new line.
    if (event.key !== "Enter" || event.shiftKey || isComposing(event) || matchMedia("(pointer: coarse)").matches)
      return;
    event.preventDefault();
    submit();
  });
  window.addEventListener("resize", resize, { signal });
  requestAnimationFrame(resize);
  watch(conversation, signal, render);

  const onsubmit = (event) => {
    event.preventDefault();
    submit();
  };
  const form = h(
    "form",
    { class: "composer", onsubmit },
    input,
    h("div", { class: "tools" }, modes, picker.elements, send, stop),
  );
  return {
    element: h("div", { class: "compose column" }, problem, form, hint),
    focus: () => input.focus(),
    retry: (turn) => ask(turn.question, turn),
  };
}
