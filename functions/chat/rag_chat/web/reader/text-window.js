// A stretch of a document's text that grows on request. Offsets count code points, as the server's do.

import { request, url } from "../base/api.js";
import { h } from "../base/dom.js";
import { ApiError } from "../base/errors.js";
import { t } from "../base/i18n.js";
import { button } from "../ui/controls.js";
import { toastFailure } from "../ui/notices.js";

const AROUND = 4000;
const STEP = 20_000;

/** The text as it is, with its Markdown headings set in bold. */
export function withHeadings(text) {
  const heading = (line) =>
    h("b", {}, h("span", { class: "hashes" }, line.split(" ", 1)), line.slice(line.indexOf(" ")));
  return text.split(/^(#{1,6} .*)$/m).map((part, index) => (index % 2 ? heading(part) : part));
}

/** Resolves to {element, version}. `span` is the {start, end} to mark, if any. */
export async function textWindow(documentId, span, signal) {
  const read = (start, end) => request(url`/api/documents/${documentId}/text`, { query: { start, end }, signal });
  const first = await (span ? read(Math.max(0, span.start - AROUND), span.end + AROUND) : read(0, STEP));
  const characters = [...first.text];
  const between = (from, to) => withHeadings(characters.slice(from - first.start, to - first.start).join(""));
  let start = first.start;
  let end = start + characters.length;

  const parts = span
    ? [between(start, span.start), h("mark", {}, between(span.start, span.end)), between(span.end, end)]
    : between(start, end);
  const text = h("div", { class: "document-text" }, parts);

  async function more(from, to) {
    const part = await read(from, to);
    if (part.version !== first.version) throw new ApiError("document_changed");
    return h("span", {}, withHeadings(part.text));
  }

  const growButton = (label, grow) =>
    button(
      label,
      async ({ currentTarget }) => {
        if (currentTarget.ariaDisabled) return;
        currentTarget.ariaDisabled = true;
        await grow().catch(toastFailure);
        currentTarget.ariaDisabled = null;
        render();
      },
      { kind: "small" },
    );

  const earlier = growButton(t("reader.earlier"), async () => {
    const from = Math.max(0, start - STEP);
    const added = await more(from, start);
    const scroller = text.closest(".scroller");
    const below = scroller.scrollHeight - scroller.scrollTop;
    text.prepend(added);
    scroller.scrollTop = scroller.scrollHeight - below;
    start = from;
  });
  const later = growButton(t("reader.later"), async () => {
    const to = Math.min(first.length, end + STEP);
    text.append(await more(end, to));
    end = to;
  });

  function render() {
    earlier.hidden = start === 0;
    later.hidden = end >= first.length;
  }

  render();
  return { element: h("div", { class: "text-window" }, earlier, text, later), version: first.version };
}
