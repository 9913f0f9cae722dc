// One question and its answer: the API's stored Turn, or the same shape built up from a run's events.

import { Observable } from "../base/dom.js";

export class Turn extends Observable {
  message_id = null;
  answer = "";
  /** The answer as top-level blocks of HTML, and how much of `answer` they cover. */
  blocks = [];
  renderedLength = 0;
  trace = [];
  sources = [];
  stop_reason = null;
  error = null;
  usage = null;
  feedback = null;
  /** "running", "stopping", "awaited" (it was running before a reload) or "ended". */
  phase = "running";

  static asked(question) {
    return Object.assign(new Turn(), { question });
  }

  static stored(saved) {
    const blocks = saved.html ? [saved.html] : [];
    return Object.assign(new Turn(), saved, { phase: "ended", blocks, renderedLength: saved.answer.length });
  }

  get ended() {
    return this.phase === "ended";
  }

  /** Whether the server keeps this turn beside its retry. Only we lost an interrupted one; the server may have it. */
  outlives(retry) {
    const answered = this.answer.trim() && (!this.error || this.error.code === "interrupted");
    return Boolean(answered && (retry.error || !retry.answer.trim()));
  }

  passage(n) {
    return [...this.sources, ...this.trace.flatMap((step) => step.passages ?? [])].find((passage) => passage.n === n);
  }

  end(outcome) {
    Object.assign(this, outcome, { phase: "ended" }).changed();
  }

  apply(event) {
    const last = this.trace.at(-1);
    switch (event.type) {
      case "start":
        Object.assign(this, { message_id: event.message_id, mode: event.mode });
        break;
      case "thinking":
        if (last?.type === "thinking") last.text += event.text;
        else this.trace.push(event);
        break;
      case "search":
      case "read":
        this.trace.push(event);
        break;
      case "search_result": {
        const search = this.trace.findLast((step) => step.type === "search" && step.id === event.id);
        if (search) Object.assign(search, event, { type: "search" });
        break;
      }
      case "content":
        this.answer += event.text;
        break;
      case "html":
        this.blocks = [...this.blocks.slice(0, event.start), ...event.blocks];
        this.renderedLength = this.answer.length;
        break;
      case "reset":
        if (this.answer.trim()) this.trace.push({ type: "narration", text: this.answer });
        Object.assign(this, { answer: "", blocks: [], renderedLength: 0 });
        break;
      case "sources":
        this.sources = event.sources;
        break;
      case "done": {
        const { answer, stop_reason, usage } = event;
        return this.end({ answer, renderedLength: answer.length, stop_reason, usage });
      }
      case "error":
        return this.end({ error: event, renderedLength: this.answer.length, usage: event.usage ?? null });
    }
    this.changed();
  }
}
