// Shows an answer. This is the only file that inserts HTML, and only what the server rendered and made safe.

import { h } from "../base/dom.js";
import { t } from "../base/i18n.js";
import { copyButton } from "../ui/controls.js";

function wrap(element, build) {
  const marker = document.createComment("");
  element.replaceWith(marker);
  marker.replaceWith(build(element));
}

function codeBlock(pre) {
  const language = /language-(\S+)/.exec(pre.querySelector("code")?.className)?.[1] ?? "";
  const copy = copyButton(t("answer.copyCode"), () => pre.textContent);
  pre.tabIndex = 0;
  return h(
    "div",
    { class: "code" },
    h("div", { class: "code-bar" }, h("span", { class: "clip" }, language), copy),
    pre,
  );
}

const scrollingTable = (table) =>
  h("div", { class: "table", tabindex: 0, role: "group", "aria-label": t("answer.table") }, table);

/** A line may break on either side of a button, which would strand a citation or the full stop after it. */
function keepWithNeighbours(cite) {
  const { previousSibling: before, nextSibling: after } = cite;
  const lead = before instanceof Text ? /(?:\w{1,20}|\P{Z}) ?$/u.exec(before.data.slice(-22))?.[0] : null;
  const trail = after instanceof Text ? /^[\p{Po}\p{Pe}\p{Pf}]{1,3}/u.exec(after.data)?.[0] : null;
  if (lead) before.data = before.data.slice(0, -lead.length);
  if (trail) after.data = after.data.slice(trail.length);
  wrap(cite, () => h("span", { class: "cited" }, lead, cite, trail));
}

function nodesOf(html, turn) {
  const template = document.createElement("template");
  template.innerHTML = html;
  const block = document.importNode(template.content, true);
  for (const pre of block.querySelectorAll("pre")) wrap(pre, codeBlock);
  for (const table of block.querySelectorAll("table")) wrap(table, scrollingTable);
  for (const cite of block.querySelectorAll(".cite")) {
    const n = Number(cite.dataset.n);
    cite.title = cite.ariaLabel = t("source.label", { n, title: turn.passage(n)?.title ?? "" });
    keepWithNeighbours(cite);
  }
  return [...block.childNodes];
}

/** Finished blocks are left alone as more arrive, so that they can be selected and clicked meanwhile. */
export function answerView(turn) {
  const rest = h("p", { class: "unrendered" });
  const element = h("div", { class: "answer" }, rest);
  const shown = [];

  function render() {
    let same = 0;
    while (same < shown.length && shown[same].html === turn.blocks[same]) same++;
    for (const { nodes } of shown.splice(same)) for (const node of nodes) node.remove();
    for (const html of turn.blocks.slice(same)) {
      const nodes = nodesOf(html, turn);
      rest.before(...nodes);
      shown.push({ html, nodes });
    }
    // What a broken stream said after its last rendering.
    rest.textContent = turn.ended ? turn.answer.slice(turn.renderedLength).trim() : "";
    element.hidden = !shown.length && !rest.textContent;
  }

  return { element, render };
}
