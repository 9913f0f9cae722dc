// Shows what a search finds in a library, with no model in between.

import { request } from "../base/api.js";
import { cause } from "../base/causes.js";
import { fill, h, isComposing } from "../base/dom.js";
import { t } from "../base/i18n.js";
import { amend } from "../base/router.js";
import { button } from "../ui/controls.js";
import { empty, failure, loading, notice } from "../ui/notices.js";
import { passageCard } from "../ui/passages.js";

export function trySearch(library, { signal, reader, onResults }) {
  const label = t("search.placeholder");
  const input = h("input", { type: "search", class: "field", placeholder: label, "aria-label": label });
  const results = h("div", { class: "stack results" });
  let shownQuery = null;
  let passages = [];
  let searching = null;
  signal.addEventListener("abort", () => searching?.abort());

  function card(passage, index) {
    const onclick = () => amend({ hit: index + 1 }, { replace: reader.isOpen });
    const score = h("span", { class: "badge", title: t("search.score") }, passage.score.toFixed(2));
    return passageCard({ ...passage, n: index + 1 }, { onclick }, score);
  }

  async function search(query) {
    searching?.abort();
    const attempt = (searching = new AbortController());
    passages = [];
    if (!query) return fill(results, empty("search", t("search.title"), t("search.lead")));
    fill(results, loading(t("run.searching")));
    try {
      const found = await request("/api/search", { body: { query, library_ids: [library] }, signal: attempt.signal });
      passages = found.passages;
      fill(
        results,
        found.warnings.map((warning) => notice("warning", t("search.warning"), cause(warning))),
        passages.length ? passages.map(card) : empty("search", t("trace.noHits"), t("search.noneDetail")),
      );
      onResults();
    } catch (error) {
      if (attempt.signal.aborted) return;
      fill(results, error.status === 404 ? empty("file", t("documents.none")) : failure(error, () => search(query)));
    }
  }

  function onsubmit(event) {
    event.preventDefault();
    shownQuery = null;
    amend({ q: input.value.trim(), hit: null });
  }

  const onkeydown = (event) => event.key === "Enter" && isComposing(event) && event.preventDefault();
  const submit = button(t("search.submit"), null, { type: "submit", kind: "primary" });
  return {
    element: h(
      "div",
      { class: "stack" },
      h("form", { class: "filters", role: "search", onsubmit, onkeydown }, input, submit),
      results,
    ),
    hit: (rank) => passages[rank - 1],
    run(query) {
      if (query === shownQuery) return;
      shownQuery = input.value = query;
      search(query);
    },
  };
}
