// The documents: every library, or one library with its files and a box to try a search.

import { h, slot, watch } from "../base/dom.js";
import { t } from "../base/i18n.js";
import { amend, href } from "../base/router.js";
import { workspace } from "../session/workspace.js";
import { segmented } from "../ui/controls.js";
import { icon } from "../ui/icons.js";
import { empty } from "../ui/notices.js";
import { documentList } from "./document-list.js";
import { libraryCounts, libraryGrid } from "./libraries.js";
import { trySearch } from "./try-search.js";
import { uploadPanel } from "./upload-panel.js";

const TABS = ["files", "search"];

function libraryPage(library, element, { signal, reader }) {
  const counts = h("p", { class: "counts" });
  const showCounts = slot(counts, libraryCounts);
  watch(workspace, signal, () => showCounts(workspace.libraries?.find(({ id }) => id === library)));

  const closeReader = () => amend({ document: null, hit: null }, { replace: true });
  const search = trySearch(library, { signal, reader, onResults: () => showReader() });
  const uploads = workspace.may("write", library) && uploadPanel(library, element, signal);
  const files = h("div", { class: "stack" }, uploads, documentList(library, { signal, reader }));
  const options = TABS.map((value) => ({ value, label: t(`documents.${value}Tab`) }));
  const tabs = segmented(t("documents.view"), options, "files", (tab) => {
    amend({ tab: tab === "search" ? tab : null, document: null, hit: null });
  });
  let parameters = {};

  function showReader() {
    const passage = search.hit(Number(parameters.hit));
    if (passage) reader.showPassage(passage, closeReader);
    else if (parameters.document) reader.showDocument(parameters.document, closeReader);
    else reader.close();
  }

  function update(next) {
    parameters = next;
    const searching = parameters.tab === "search";
    tabs.querySelectorAll("input")[Number(searching)].checked = true;
    files.hidden = searching;
    search.element.hidden = !searching;
    if (searching) search.run(parameters.q ?? "");
    showReader();
  }

  const back = h("a", { class: "back", href: href("documents") }, icon("chevron"), t("libraries.all"));
  const heading = h("header", { class: "page-head" }, h("div", {}, back, h("h2", {}, library), counts), tabs);
  return { content: [heading, files, search.element], update };
}

export function documentsView(library, context) {
  const page = h("div", { class: "page stack", tabindex: -1 });
  const element = h("div", { class: "scroller documents" }, page);
  const view = { id: library, element, focus: () => page.focus({ preventScroll: true }), update() {} };
  context.setTitle(t("nav.documents"));
  workspace.refreshLibraries();

  if (!library) {
    page.append(...libraryGrid(context.signal));
  } else if (workspace.may("read", library) || workspace.may("write", library)) {
    const { content, update } = libraryPage(library, element, context);
    page.append(...content);
    view.update = update;
  } else {
    page.append(empty("folder", t("libraries.missing"), t("libraries.askAdmin")));
  }
  return view;
}
