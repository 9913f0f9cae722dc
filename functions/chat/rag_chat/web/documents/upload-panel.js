// The drop zone, and the progress of what was dropped.

import { h, keyedList, slot } from "../base/dom.js";
import { describe } from "../base/errors.js";
import { bytes } from "../base/format.js";
import { t } from "../base/i18n.js";
import { workspace } from "../session/workspace.js";
import { button, iconButton } from "../ui/controls.js";
import { icon } from "../ui/icons.js";
import { chosenFiles, droppedFiles } from "./dropped-files.js";
import { uploadsTo } from "./uploads.js";

const MAX_ROWS = 200;

function chooser(label, uploads, attributes) {
  const input = h("input", { type: "file", hidden: true, ...attributes });
  input.addEventListener("change", () => {
    uploads.add(chosenFiles(input.files));
    input.value = "";
  });
  return [button(label, () => input.click(), { kind: "small" }), input];
}

function acceptDrops(area, uploads) {
  let depth = 0;
  const track = (change) => (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    depth = change ? Math.max(0, depth + change) : 0;
    area.classList.toggle("dropping", depth > 0);
  };
  area.addEventListener("dragenter", track(1));
  area.addEventListener("dragleave", track(-1));
  area.addEventListener("drop", track(0));
  area.addEventListener("drop", async ({ dataTransfer }) => {
    const files = await droppedFiles(dataTransfer);
    if (files.length) uploads.add(files);
  });
}

function row({ path, state, progress, error }) {
  let outcome = h("span", { class: "muted" }, `${Math.round(progress * 100)}%`);
  if (state === "skipped") outcome = h("span", { class: "muted" }, t("upload.litter"));
  if (state === "failed") {
    const { title, detail } = describe(error);
    outcome = h("span", { class: "problem error" }, detail ? t("state.because", { title, detail }) : title);
  }
  return h("li", {}, h("span", { class: "clip", title: path }, path), outcome);
}

function progressView(uploads, signal) {
  const summary = h("p", { role: "status" });
  const buttons = h("div", { class: "upload-buttons" });
  const bar = h("progress", { max: 1, "aria-label": t("upload.progress") });
  const list = h("ul");
  const element = h("div", { class: "uploads" }, h("header", {}, summary, buttons), bar, list);
  const showRows = keyedList(list, {
    key: (item) => item,
    state: ({ state, progress }) => [state, progress],
    build: row,
  });
  const showSummary = slot(summary, ({ active, sent, total, failed, skipped }) =>
    [
      active ? t("upload.sending", { sent, count: total }) : t("upload.sent", { count: sent }),
      failed && t("upload.failed", { count: failed }),
      skipped && t("upload.skipped", { count: skipped }),
    ]
      .filter(Boolean)
      .join(" · "),
  );
  const showButtons = slot(buttons, ({ active, retriable }) => {
    if (active) return button(t("action.cancel"), () => uploads.cancel(), { kind: "small" });
    const retry = retriable && button(t("action.tryAgain"), () => uploads.retry(), { kind: "small" });
    return [retry, iconButton("close", t("action.dismiss"), () => uploads.clear())];
  });
  let frame = 0;

  function render() {
    frame = 0;
    const { active, items } = uploads;
    const [sent, failed, skipped] = ["sent", "failed", "skipped"].map((state) => uploads.in(state));
    const going = uploads.in("waiting", "sending", "sent");
    const sum = (share) => going.reduce((total, item) => total + (item.file.size + 1) * share(item), 0);
    element.hidden = !items.length;
    bar.hidden = !active;
    bar.value = going.length ? sum(({ progress }) => progress) / sum(() => 1) : 0;
    showSummary({ active, sent: sent.length, total: going.length, failed: failed.length, skipped: skipped.length });
    showButtons({ active, retriable: uploads.retriable.length > 0 });
    showRows([...uploads.in("sending"), ...failed, ...skipped].slice(0, MAX_ROWS));
  }

  uploads.addEventListener("change", () => (frame ||= requestAnimationFrame(render)), { signal });
  render();
  return element;
}

/** Files may be dropped anywhere on `area`. */
export function uploadPanel(library, area, signal) {
  const uploads = uploadsTo(library);
  acceptDrops(area, uploads);
  const limits = t("upload.limits", { size: bytes(workspace.config.max_file_bytes) });
  const zone = h(
    "div",
    { class: "drop-zone" },
    icon("upload"),
    h("div", {}, h("b", {}, t("upload.drop")), h("p", { class: "muted small-print" }, limits)),
    h(
      "div",
      { class: "upload-buttons" },
      chooser(t("upload.files"), uploads, { multiple: true }),
      chooser(t("upload.folder"), uploads, { webkitdirectory: true }),
    ),
  );
  return [zone, progressView(uploads, signal)];
}
