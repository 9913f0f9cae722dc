// The panel that shows a document's extracted text, with a cited passage marked in it.

import { request, url } from "../base/api.js";
import { cause } from "../base/causes.js";
import { fill, h } from "../base/dom.js";
import { t } from "../base/i18n.js";
import { button, iconButton } from "../ui/controls.js";
import { icon } from "../ui/icons.js";
import { empty, failure, loading, notice, toastFailure } from "../ui/notices.js";
import { textWindow, withHeadings } from "./text-window.js";

const LINK_FRESH_MS = 45_000;

/** A real link, so that no pop-up blocker objects. Its address is short-lived, so a late click fetches another. */
function originalLink(documentId, page, signal) {
  const label = page ? t("reader.originalAt", { page }) : t("reader.original");
  const link = h("a", { class: "button small", target: "_blank", rel: "noopener noreferrer" }, icon("external"), label);
  let fetchedAt = 0;

  async function refresh() {
    const original = await request(url`/api/documents/${documentId}/original`, { signal });
    link.href = page ? `${original.url}#page=${page}` : original.url;
    fetchedAt = Date.now();
  }

  link.addEventListener("click", (event) => {
    if (Date.now() - fetchedAt < LINK_FRESH_MS) return;
    event.preventDefault();
    refresh().then(() => link.click(), toastFailure);
  });
  refresh().catch(() => link.remove());
  return link;
}

function metadataTags(metadata) {
  return Object.entries(metadata ?? {}).map(([field, value]) =>
    h("span", { class: "tag" }, `${field}: ${[value].flat().join(", ")}`),
  );
}

export class Reader {
  #title = h("h2", { id: "reader-title", tabindex: -1 });
  #path = h("p", { class: "muted small-print" });
  #tools = h("div", { class: "reader-tools" });
  #body = h("div", { class: "scroller stack", tabindex: 0, role: "group", "aria-label": t("reader.text") });
  #shown = null;
  #opener = null;
  #lifetime = null;
  #onDismiss = null;

  constructor(signal) {
    const close = iconButton("close", t("action.close"), () => this.dismiss());
    const header = h("header", {}, h("div", {}, this.#title, this.#path), close, this.#tools);
    this.element = h("aside", { class: "reader", "aria-labelledby": "reader-title", hidden: true }, header, this.#body);
    signal.addEventListener("abort", () => this.#lifetime?.abort());
  }

  get isOpen() {
    return this.#shown !== null;
  }

  /** The user's wish to close it goes to the view, which owns the address. */
  dismiss() {
    if (this.isOpen) this.#onDismiss();
  }

  close() {
    if (!this.isOpen) return;
    this.#lifetime.abort();
    this.#shown = null;
    this.element.hidden = true;
    this.#opener?.focus({ preventScroll: true });
  }

  showPassage(passage, onDismiss) {
    const identity = [passage.document_id, passage.version, passage.start, passage.end].join();
    this.#open(identity, onDismiss, (signal) => this.#loadPassage(passage, signal));
  }

  showDocument(id, onDismiss) {
    this.#open(id, onDismiss, (signal) => this.#loadDocument(id, signal));
  }

  #open(identity, onDismiss, load) {
    this.#onDismiss = onDismiss;
    if (identity === this.#shown) return;
    if (!this.element.contains(document.activeElement)) this.#opener = document.activeElement;
    this.#shown = identity;
    this.element.hidden = false;
    this.#head({ title: "", key: "" });
    this.#run(load);
  }

  async #run(load) {
    this.#lifetime?.abort();
    const { signal } = (this.#lifetime = new AbortController());
    fill(this.#tools);
    fill(this.#body, loading());
    queueMicrotask(() => this.#title.focus({ preventScroll: true }));
    try {
      await load(signal);
    } catch (error) {
      if (!signal.aborted)
        fill(
          this.#body,
          failure(error, () => this.#run(load)),
        );
    }
  }

  #head({ title, key }) {
    this.#title.textContent = title;
    this.#path.textContent = key;
  }

  async #loadPassage(passage, signal) {
    const { document_id: id, state } = passage;
    this.#head(passage);
    if (state === "deleted" || state === "changed") return this.#showSaved(passage, state);
    // The document may have changed since the answer was fetched, and then the offsets mean nothing.
    const text = await textWindow(id, passage, signal).catch((error) => {
      if (error.status !== 404) throw error;
    });
    if (text?.version !== passage.version) return this.#showSaved(passage, text ? "changed" : "deleted");
    fill(this.#tools, originalLink(id, passage.page, signal));
    fill(this.#body, text.element);
    const mark = text.element.querySelector("mark").getBoundingClientRect();
    const frame = this.#body.getBoundingClientRect();
    this.#body.scrollTop += mark.top - frame.top - Math.max(24, (frame.height - mark.height) / 3);
  }

  #showSaved(passage, state) {
    const openCurrent = () => this.#run((signal) => this.#loadDocument(passage.document_id, signal));
    fill(
      this.#body,
      notice("warning", t(`reader.${state}`), t("reader.saved")),
      h("div", { class: "document-text saved" }, passage.context && `${passage.context}\n`, withHeadings(passage.text)),
      state === "changed" && h("div", {}, button(t("reader.current"), openCurrent, { kind: "small" })),
    );
  }

  async #loadDocument(id, signal) {
    const record = await request(url`/api/documents/${id}`, { signal });
    this.#head(record);
    fill(this.#tools, originalLink(id, null, signal), metadataTags(record.metadata));
    const text = record.version && (await textWindow(id, null, signal));
    fill(
      this.#body,
      record.error && notice("error", t(`status.${record.status}`), cause(record.error)),
      record.warnings.map((warning) => notice("warning", t("documents.warning"), cause(warning))),
      text ? text.element : empty("file", t(record.status === "processing" ? "reader.notYet" : "reader.noText")),
    );
    this.#body.scrollTop = 0;
  }
}
