// Keeps the end of a growing conversation in view, but only while the reader is at the bottom.

import { t } from "../base/i18n.js";
import { iconButton } from "../ui/controls.js";

const NEAR_BOTTOM = 24;
const FAR_FROM_BOTTOM = 100;

export function followBottom(scroller, content, signal) {
  let following = true;
  let lastTop = 0;
  const gap = () => scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight;

  function toBottom() {
    following = true;
    scroller.scrollTop = scroller.scrollHeight;
    lastTop = scroller.scrollTop;
    jump.hidden = true;
  }

  function measure() {
    // Only moving up lets go: growing content also opens a gap, and shrinking content also lowers scrollTop.
    if (scroller.scrollTop < lastTop && gap() > 1) following = false;
    else if (gap() < NEAR_BOTTOM) following = true;
    lastTop = scroller.scrollTop;
    jump.hidden = following || gap() < FAR_FROM_BOTTOM;
  }

  const jump = iconButton("down", t("chat.toLatest"), toBottom, { kind: "jump", hidden: true });
  const observer = new ResizeObserver(() => {
    measure();
    if (following) toBottom();
  });
  observer.observe(content);
  observer.observe(scroller);
  signal.addEventListener("abort", () => observer.disconnect());
  scroller.addEventListener("scroll", measure, { passive: true });
  // What the reader has just unfolded or opened should stay under the pointer.
  content.addEventListener(
    "click",
    ({ target }) => {
      if (target.closest("summary, [data-n]")) following = false;
    },
    { capture: true },
  );

  return { jump, toBottom };
}
