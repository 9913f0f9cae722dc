// A library's files, with each one's status, warnings and cause of failure.

import { request, url } from "../base/api.js";
import { cause } from "../base/causes.js";
import { h, keyedList, slot, watch } from "../base/dom.js";
import { bytes, moment, pathInLibrary } from "../base/format.js";
import { t } from "../base/i18n.js";
import { amend } from "../base/router.js";
import { workspace } from "../session/workspace.js";
import { button, iconButton, spinner } from "../ui/controls.js";
import { ask } from "../ui/dialogs.js";
import { icon } from "../ui/icons.js";
import { empty, failure, loading, toastFailure } from "../ui/notices.js";
import { Listing } from "./listing.js";
import { uploadsTo } from "./uploads.js";

const TYPING_PAUSE_MS = 300;
// A retry that fails in the same way leaves no trace in the catalog, so it is not shown for long.
const REQUEST_SHOWN_MS = { processing: 4000, deleting: 30_000 };
const STATUS_FILTERS = ["ready", "processing", "failed", "warnings"];

function statusBadge(status) {
  const tone = { ready: "good", failed: "error" }[status];
  return h("span", { class: `badge ${tone ?? ""}` }, !tone && spinner(), t(`status.${status}`));
}

function row(record, { open, retry, remove, writable }) {
  const path = pathInLibrary(record);
  const passages = record.chunks > 0 && t("trace.hits", { count: record.chunks });
  const facts = [path !== record.title && path, bytes(record.size), passages, moment(record.updated_at)];
  const busy = record.status === "deleting";
  return h(
    "li",
    { class: "document" },
    icon("file"),
    h(
      "div",
      { class: "document-about" },
      h("button", { type: "button", class: "document-name", onclick: () => open(record) }, record.title),
      h("p", { class: "muted small-print" }, facts.filter(Boolean).join(" · ")),
      record.error && h("p", { class: "problem error" }, cause(record.error)),
      record.error && record.chunks > 0 && h("p", { class: "problem muted" }, t("documents.oldVersion")),
      record.warnings.map((warning) => h("p", { class: "problem warning" }, cause(warning))),
    ),
    statusBadge(record.status),
    writable &&
      h(
        "div",
        { class: "document-actions" },
        record.status === "failed" && iconButton("retry", t("documents.retry", { path }), () => retry(record)),
        iconButton("trash", t("documents.delete", { path }), () => remove(record), { disabled: busy }),
      ),
  );
}

function filters(listing) {
  const label = t("documents.filter");
  const text = h("input", { type: "search", class: "field", placeholder: label, "aria-label": label });
  const status = h(
    "select",
    { class: "field", "aria-label": t("documents.status") },
    h("option", { value: "" }, t("status.any")),
    STATUS_FILTERS.map((value) => h("option", { value }, t(`status.${value}`))),
  );
  const apply = () =>
    listing.signal.aborted || listing.show({ filter: { text: text.value.trim(), status: status.value } });
  let pause;
  text.addEventListener("input", ({ isComposing }) => {
    clearTimeout(pause);
    if (!isComposing) pause = setTimeout(apply, TYPING_PAUSE_MS);
  });
  text.addEventListener("compositionend", apply);
  status.addEventListener("change", apply);
  return h("div", { class: "filters" }, text, h("div", { class: "select" }, status, icon("chevron")));
}

function pager(listing, list) {
  const turnTo = (cursors) => {
    listing.show({ cursors });
    list.focus({ preventScroll: true });
  };
  const { cursors, nextCursor } = listing;
  return h(
    "div",
    { class: "pager" },
    button(t("pager.previous"), () => turnTo(cursors.slice(0, -1)), { kind: "small", disabled: cursors.length === 1 }),
    t("pager.page", { page: cursors.length }),
    button(t("pager.next"), () => turnTo([...cursors, nextCursor]), { kind: "small", disabled: !nextCursor }),
  );
}

export function documentList(library, { signal, reader }) {
  const listing = new Listing(library, signal);
  const writable = workspace.may("write", library);
  /** What was asked of a document, shown until the catalog catches up. */
  const requested = new Map();

  async function change(record, status, path, method) {
    await request(path, { method });
    requested.set(record.id, { status, since: record.updated_at, until: Date.now() + REQUEST_SHOWN_MS[status] });
    listing.expectChange();
    render();
  }

  function asShown(record) {
    const { status, since, until } = requested.get(record.id) ?? {};
    return since === record.updated_at && until > Date.now() ? { ...record, status, error: null } : record;
  }

  const actions = {
    writable,
    open: ({ id }) => amend({ document: id }, { replace: reader.isOpen }),
    retry: (record) => change(record, "processing", url`/api/documents/${record.id}/retry`, "POST").catch(toastFailure),
    remove: (record) =>
      ask({
        title: t("documents.deleteTitle"),
        body: h("p", {}, t("documents.deleteDetail", { path: pathInLibrary(record) })),
        confirm: t("action.delete"),
        danger: true,
        async action() {
          await change(record, "deleting", url`/api/documents/${record.id}`, "DELETE");
          reader.dismiss();
        },
      }),
  };

  const list = h("ul", { class: "document-list", tabindex: -1, "aria-label": t("documents.filesTab") });
  const [problem, foot] = [h("div"), h("div")];
  const controls = filters(listing);
  const showRows = keyedList(list, { key: ({ id }) => id, build: (record) => row(record, actions) });
  const showProblem = slot(problem, (failed) => failed && failure(listing.error, () => listing.refresh()));
  const showFoot = slot(foot, ({ waiting, none, filtered, page, next }) => {
    if (waiting) return !listing.error && loading();
    if (page > 1 || next) return pager(listing, list);
    if (none && filtered) return empty("search", t("documents.noMatch"));
    return none && empty("file", t("documents.none"), writable && t("documents.noneDetail"));
  });

  function render() {
    const { documents, error, filtered, cursors, nextCursor } = listing;
    const none = documents?.length === 0;
    controls.hidden = none && !filtered && !controls.contains(document.activeElement);
    showRows((documents ?? []).map(asShown));
    showProblem(error && [error.code, error.retryAt]);
    showFoot({ waiting: !documents, failed: Boolean(error), none, filtered, page: cursors.length, next: nextCursor });
  }

  uploadsTo(library).addEventListener("uploaded", () => listing.expectChange(), { signal });
  watch(listing, signal, render);
  listing.refresh();
  return h("div", { class: "stack" }, controls, problem, list, foot);
}
