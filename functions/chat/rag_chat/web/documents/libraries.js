// The libraries that the user can see, and the making of a new one.

import { h, slot, watch } from "../base/dom.js";
import { t } from "../base/i18n.js";
import { go, href } from "../base/router.js";
import { workspace } from "../session/workspace.js";
import { button } from "../ui/controls.js";
import { askForText } from "../ui/dialogs.js";
import { icon } from "../ui/icons.js";
import { empty, failure, loading } from "../ui/notices.js";

const MAX_NAME = 64;

export function libraryCounts({ documents = 0, processing = 0, failed = 0 } = {}) {
  return [
    h("span", {}, t("libraries.documents", { count: documents })),
    processing > 0 && h("span", { class: "badge" }, t("libraries.processing", { count: processing })),
    failed > 0 && h("span", { class: "badge error" }, t("libraries.failed", { count: failed })),
  ];
}

/** A library is a folder of the bucket: it exists once its first file is uploaded. */
function newLibrary() {
  askForText({
    title: t("libraries.new"),
    label: t("libraries.name"),
    hint: t("libraries.nameHint"),
    maxlength: MAX_NAME,
    confirm: t("libraries.create"),
    check: (name) => (/^\.|[/\\]/.test(name) ? t("libraries.badName") : ""),
    action: (name) => go(href("documents", name.normalize("NFC"))),
  });
}

function card(library) {
  const readOnly = !workspace.may("write", library.id) && h("span", { class: "badge" }, t("libraries.readOnly"));
  return h(
    "a",
    { class: "library", href: href("documents", library.id) },
    icon("folder"),
    h("b", { class: "clip" }, library.id),
    h("span", { class: "counts" }, libraryCounts(library), readOnly),
  );
}

/** A group grants its library both as written and percent-decoded. Only the decoded name is worth offering. */
function plainNames(granted) {
  return granted.filter((id) => {
    try {
      return decodeURIComponent(id) === id || !granted.includes(decodeURIComponent(id));
    } catch {
      return true;
    }
  });
}

export function libraryGrid(signal) {
  const { write } = workspace.me;
  const body = h("div");
  const render = slot(body, ({ libraries, failed }) => {
    if (failed) return failure(workspace.librariesError, () => workspace.refreshLibraries());
    if (!libraries) return loading();
    // A library that the user may fill is shown even while it is empty.
    const unfilled =
      write === "*" ? [] : plainNames(write).filter((id) => !libraries.some((library) => library.id === id));
    const all = [...libraries, ...unfilled.map((id) => ({ id }))];
    if (all.length) return h("div", { class: "libraries" }, all.map(card));
    return empty("folder", t("libraries.none"), t(write === "*" ? "libraries.noneDetail" : "libraries.askAdmin"));
  });
  watch(workspace, signal, () => render({ libraries: workspace.libraries, failed: Boolean(workspace.librariesError) }));

  const words = h("div", {}, h("h2", {}, t("libraries.title")), h("p", { class: "muted" }, t("libraries.lead")));
  const create = write === "*" && button(t("libraries.new"), newLibrary, { kind: "primary", icon: "plus" });
  return [h("header", { class: "page-head" }, words, create), body];
}
