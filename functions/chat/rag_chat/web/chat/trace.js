// How an answer came about: each search with its query, filters and hits, and what the model said on the way.

import { cause } from "../base/causes.js";
import { h, keyedList, slot } from "../base/dom.js";
import { t } from "../base/i18n.js";
import { workspace } from "../session/workspace.js";
import { spinner } from "../ui/controls.js";
import { icon } from "../ui/icons.js";
import { passageCard } from "../ui/passages.js";

const MAX_LIBRARIES_SHOWN = 4;

function filterText(field, wanted) {
  if (Array.isArray(wanted)) return `${field}: ${wanted.join(" | ")}`;
  if (wanted === null || typeof wanted !== "object") return `${field}: ${wanted}`;
  const bounds = [
    ["≥", wanted.gte],
    ["≤", wanted.lte],
  ].filter(([, bound]) => bound !== undefined && bound !== null);
  return `${field} ${bounds.map((bound) => bound.join(" ")).join(", ")}`;
}

function scope({ library_ids: libraries = [], filters = {} }) {
  const everywhere = workspace.libraries?.length > 1 && workspace.libraries.every(({ id }) => libraries.includes(id));
  let names = libraries;
  if (everywhere) names = [t("libraries.all")];
  else if (libraries.length > MAX_LIBRARIES_SHOWN) names = [t("libraries.count", { count: libraries.length })];
  return [
    names.map((name) => h("span", { class: "tag", title: libraries.join(", ") }, icon("folder"), name)),
    Object.entries(filters).map((filter) => h("span", { class: "tag" }, icon("sliders"), filterText(...filter))),
  ];
}

function lookup(step, ended) {
  const { passages, error, warnings = [] } = step;
  const waiting = !passages && !ended;
  const label = step.type === "read" ? t("trace.read", { n: step.around }) : step.query;
  const titles = [...new Set(passages?.map(({ title }) => title))].join(" · ");
  const count = passages && !error && t(passages.length ? "trace.hits" : "trace.noHits", { count: passages.length });
  const head = [
    h("span", { class: "step-line" }, h("span", { class: "query" }, label), scope(step)),
    count &&
      h(
        "span",
        { class: "step-found" },
        h("span", { class: "clip" }, count, titles && ` · ${titles}`),
        titles && icon("chevron"),
      ),
  ];
  const hits = () =>
    h(
      "div",
      { class: "hits" },
      passages.map((passage) => passageCard(passage, { "data-n": passage.n })),
    );
  return h(
    "li",
    { class: `step ${step.type}` },
    waiting ? spinner() : icon(step.type === "read" ? "book" : "search"),
    h(
      "div",
      {},
      passages?.length ? h("details", {}, h("summary", {}, head), hits()) : head,
      error && h("p", { class: "problem error" }, cause(error)),
      warnings.map((warning) => h("p", { class: "problem warning" }, cause(warning))),
    ),
  );
}

function remark(step) {
  const text = h("p", { class: "remark" });
  const summary = h("summary", {}, h("span", { class: "step-found" }, t("trace.thinking"), icon("chevron")));
  const thinking = step.type === "thinking";
  const body = thinking ? h("details", {}, summary, text) : text;
  return h("li", { class: `step ${step.type}` }, icon(thinking ? "spark" : "speech"), h("div", {}, body));
}

function headline({ searches, passages, troubled }) {
  const text = searches
    ? `${t("trace.searches", { count: searches })} · ${t("trace.hits", { count: passages })}`
    : t("trace.noSearch");
  return [
    text,
    troubled && h("span", { class: "problem warning" }, icon("alert"), t("trace.troubled")),
    icon("chevron"),
  ];
}

export function traceView(turn) {
  const summary = h("summary");
  const list = h("ol", { class: "steps" });
  const element = h("details", { class: "trace", open: !turn.ended }, summary, list);
  const showHeadline = slot(summary, headline);
  const showSteps = keyedList(list, {
    key: (step) => step,
    state: (step) => "text" in step || Boolean(step.passages) || (turn.ended && "abandoned"),
    build: (step) => ("text" in step ? remark(step) : lookup(step, turn.ended)),
  });

  function render() {
    element.hidden = !turn.trace.length;
    showHeadline({
      searches: turn.trace.filter(({ type }) => type === "search").length,
      passages: new Set(turn.trace.flatMap(({ passages }) => passages ?? []).map(({ n }) => n)).size,
      troubled: turn.trace.some(({ error, warnings }) => error || warnings?.length),
    });
    showSteps(turn.trace);
    turn.trace.forEach((step, index) => {
      const text = list.children[index].querySelector(".remark");
      if (text && text.textContent !== step.text.trim()) text.textContent = step.text.trim();
    });
  }

  return { element, render };
}
