// One question with its trace, answer, sources and actions.

import { h, slot } from "../base/dom.js";
import { seconds } from "../base/format.js";
import { hasMessage, t } from "../base/i18n.js";
import { announce, copyButton, iconButton } from "../ui/controls.js";
import { ask } from "../ui/dialogs.js";
import { failure, toastFailure } from "../ui/notices.js";
import { icon } from "../ui/icons.js";
import { sourceChip } from "../ui/passages.js";
import { answerView } from "./answer.js";
import { traceView } from "./trace.js";

const MAX_COMMENT = 2000;

function activity(turn) {
  if (turn.ended) return null;
  if (turn.phase !== "running") return `run.${turn.phase}`;
  if (turn.trace.some((step) => step.type === "search" && !step.passages)) return "run.searching";
  return turn.blocks.length ? null : "run.thinking";
}

function usageLine({ usage, mode }) {
  if (!usage) return null;
  const count = usage.input_tokens + usage.output_tokens;
  const tokens = t(usage.tokens_estimated ? "usage.aboutTokens" : "usage.tokens", { count });
  const title = t("usage.detail", { input: usage.input_tokens, output: usage.output_tokens, calls: usage.model_calls });
  return h("span", { class: "usage", title }, [t(`mode.${mode}`), seconds(usage.total_ms), tokens].join(" · "));
}

/** The answer's Markdown, with what its numbers stand for. */
function asMarkdown({ answer, sources }) {
  const cited = sources.map(({ n, title, key, page }) => {
    return `[${n}] ${title} (${[key, page && t("source.page", { page })].filter(Boolean).join(", ")})`;
  });
  return [answer.trim(), cited.join("\n")].filter(Boolean).join("\n\n");
}

function feedbackButtons(turn, conversation) {
  const thumbs = ["up", "down"].map((rating) =>
    iconButton(`thumb-${rating}`, t(`feedback.${rating}`), async () => {
      const chosen = turn.feedback?.rating === rating ? null : rating;
      await conversation.rate(turn, chosen, (chosen && turn.feedback?.comment) || undefined).catch(toastFailure);
    }),
  );
  const comment = iconButton("speech", t("feedback.comment"), () => {
    const text = h("textarea", { class: "field", rows: 4, maxlength: MAX_COMMENT }, turn.feedback.comment);
    ask({
      title: t("feedback.comment"),
      body: h("label", { class: "labelled" }, t(`feedback.${turn.feedback.rating}Prompt`), text),
      confirm: t("action.save"),
      action: () => conversation.rate(turn, turn.feedback.rating, text.value.trim()),
    });
  });
  const render = () => {
    thumbs[0].ariaPressed = turn.feedback?.rating === "up";
    thumbs[1].ariaPressed = turn.feedback?.rating === "down";
    comment.hidden = !turn.feedback?.rating;
    comment.classList.toggle("filled", Boolean(turn.feedback?.comment));
  };
  return { elements: [...thumbs, comment], render };
}

export function turnView(turn, { conversation, signal, retry, openSource }) {
  const trace = traceView(turn);
  const answer = answerView(turn);
  const feedback = feedbackButtons(turn, conversation);
  const status = h("p", { class: "activity", role: "status" });
  const ending = h("div", { class: "ending" });
  const stopNote = () => hasMessage(`stop.${turn.stop_reason}`) && t(`stop.${turn.stop_reason}`);

  const showStatus = slot(status, (key) => key && t(key));
  const showEnding = slot(
    ending,
    (ended) =>
      ended && [
        turn.error && failure(turn.error, () => retry(turn)),
        stopNote() && h("p", { class: "stop-note" }, icon("info"), stopNote()),
        turn.sources.length > 0 &&
          h("div", { class: "sources", role: "group", "aria-label": t("source.list") }, turn.sources.map(sourceChip)),
        h(
          "div",
          { class: "actions" },
          turn.answer && copyButton(t("answer.copy"), () => asMarkdown(turn)),
          !turn.error && iconButton("retry", t("answer.retry"), () => retry(turn), { kind: "retry" }),
          turn.answer && feedback.elements,
          usageLine(turn),
        ),
      ],
  );

  function onclick({ target }) {
    const n = target.closest("[data-n]")?.dataset.n;
    if (n) openSource(turn, n);
  }

  const question = h("h2", { class: "question", dir: "auto" }, turn.question);
  const element = h("article", { class: "turn", onclick }, question, trace.element, answer.element, status, ending);
  let frame = 0;

  function render() {
    frame = 0;
    if (turn.ended && answer.element.ariaBusy === "true" && !turn.error) announce(stopNote() || t("run.done"));
    answer.element.ariaBusy = !turn.ended;
    trace.render();
    answer.render();
    feedback.render();
    showStatus(activity(turn));
    showEnding(turn.ended);
  }

  // Events can come faster than the screen is drawn.
  turn.addEventListener("change", () => (frame ||= requestAnimationFrame(render)), { signal });
  render();
  return element;
}
