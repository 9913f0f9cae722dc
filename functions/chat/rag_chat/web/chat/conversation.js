// A conversation and its running question. It outlives its view, so an answer goes on while the user looks elsewhere.

import { request, send, url } from "../base/api.js";
import { Observable } from "../base/dom.js";
import { ApiError } from "../base/errors.js";
import { serverEvents } from "../base/sse.js";
import { inTab } from "../base/storage.js";
import { workspace } from "../session/workspace.js";
import { recent } from "./recent.js";
import { Turn } from "./turn.js";

const STOP_GRACE_MS = 8000;
const LONGEST_RUN_MS = 300_000;
const AWAIT_INTERVAL_MS = 1500;

const running = new Map();

const stopRun = (messageId) => request(url`/api/chat/${messageId}/stop`, { method: "POST" });

export const openConversation = (id) => running.get(id) ?? new Conversation(id);

export function forgetConversation(id) {
  running.get(id)?.stop();
  running.delete(id);
}

class Conversation extends Observable {
  turns = [];
  title = "";
  /** Leads to earlier turns. */
  cursor = null;
  error = null;
  #connection = null;

  constructor(id) {
    super();
    this.id = id;
    this.loading = Boolean(id);
    if (id) this.load();
  }

  get busy() {
    return this.turns.at(-1)?.ended === false;
  }

  /** Where the question now being answered is noted, in case the page is reloaded before it is saved. */
  get #unsavedName() {
    return workspace.own(`unsaved:${this.id}`);
  }

  #fetch(cursor) {
    return request(url`/api/conversations/${this.id}`, { query: { cursor } });
  }

  async load() {
    Object.assign(this, { loading: true, error: null }).changed();
    const unsaved = inTab.get(this.#unsavedName);
    try {
      const page = await this.#fetch();
      Object.assign(this, { title: page.title, turns: page.turns.map(Turn.stored), cursor: page.next_cursor });
    } catch (error) {
      if (!unsaved || error.status !== 404) this.error = error;
    }
    if (unsaved && !this.error) this.#awaitSaved(unsaved);
    Object.assign(this, { loading: false }).changed();
  }

  async loadEarlier() {
    const page = await this.#fetch(this.cursor);
    this.turns = [...page.turns.map(Turn.stored), ...this.turns];
    Object.assign(this, { cursor: page.next_cursor }).changed();
  }

  async #awaitSaved({ message_id, question, replaces, askedAt }) {
    if (!this.turns.some((turn) => turn.message_id === message_id)) {
      const turn = Object.assign(Turn.asked(question), { message_id, phase: "awaited" });
      const replaced = this.turns.find((other) => other.message_id === replaces);
      this.turns = [...this.turns.filter((other) => other !== replaced), turn];
      this.title ||= question;
      running.set(this.id, this);
      const connection = (this.#connection = new AbortController());
      let saved;
      while (!saved && Date.now() < askedAt + LONGEST_RUN_MS && !connection.signal.aborted) {
        await new Promise((resolve) => setTimeout(resolve, AWAIT_INTERVAL_MS));
        saved = (await this.#fetch().catch(() => null))?.turns.find((other) => other.message_id === message_id);
      }
      turn.end(saved ? { ...Turn.stored(saved) } : { error: new ApiError("interrupted") });
      this.#restore(replaced, turn);
      if (saved) recent.touch(this.id, this.title);
      running.delete(this.id);
      this.changed();
    }
    inTab.set(this.#unsavedName, null);
  }

  /**
   * Resolves once the server has taken the question; the answer then streams into the last turn.
   * If it is not taken, this rejects and the conversation is as it was.
   */
  async ask(question, { mode, libraries }, replaced) {
    const before = this.turns;
    const turn = Object.assign(Turn.asked(question), { mode, library_ids: libraries });
    const replaces = replaced?.message_id;
    this.turns = [...before.filter((other) => other !== replaced), turn];
    this.#connection = new AbortController();
    this.changed();

    const body = { query: question, mode, html: true, replaces, conversation_id: this.id || undefined };
    if (libraries.length) body.library_ids = libraries;
    let events;
    try {
      // A run that we lost touch with may still be going, and would be saved beside its replacement.
      if (replaced?.error?.code === "interrupted") await stopRun(replaces).catch(() => null);
      events = serverEvents(await send("/api/chat", { body, signal: this.#connection.signal }));
      const { value: first } = await events.next();
      if (first?.type !== "start") throw new ApiError(first?.code ?? "network", first?.message);
      this.id = first.conversation_id;
      turn.apply(first);
    } catch (error) {
      Object.assign(this, { turns: before }).changed();
      throw error instanceof TypeError ? new ApiError("network") : error;
    }
    this.title ||= question;
    running.set(this.id, this);
    inTab.set(this.#unsavedName, { message_id: turn.message_id, question, replaces, askedAt: Date.now() });
    recent.touch(this.id, this.title);
    this.changed();
    this.#follow(turn, events, replaced);
  }

  async #follow(turn, events, replaced) {
    try {
      for await (const event of events) {
        turn.apply(event);
        if (turn.ended) this.#settle(turn, replaced, true);
      }
    } catch {
      // A broken connection is the same failure as a stream that just ends.
    }
    if (turn.ended) return;
    turn.end(turn.phase === "stopping" ? { stop_reason: "stopped" } : { error: new ApiError("interrupted") });
    this.#settle(turn, replaced, false);
  }

  #restore(replaced, turn) {
    if (replaced?.outlives(turn)) this.turns = this.turns.toSpliced(this.turns.indexOf(turn), 0, replaced);
  }

  #settle(turn, replaced, saved) {
    this.#restore(replaced, turn);
    if (saved) inTab.set(this.#unsavedName, null);
    running.delete(this.id);
    this.changed();
  }

  /** Asks the server to stop, so that it saves what was said and spends no more; hangs up if it does not. */
  stop() {
    const turn = this.turns.at(-1);
    const connection = this.#connection;
    if (!this.busy || turn.phase === "stopping") return;
    if (!turn.message_id) return connection.abort();
    Object.assign(turn, { phase: "stopping" }).changed();
    const hangUp = () => turn.ended || connection.abort();
    stopRun(turn.message_id).catch(hangUp);
    setTimeout(hangUp, STOP_GRACE_MS);
  }

  async rate(turn, rating, comment) {
    const path = url`/api/conversations/${this.id}/turns/${turn.message_id}/feedback`;
    turn.feedback = (await request(path, { method: "PUT", body: { rating, comment } })).feedback;
    turn.changed();
  }
}
