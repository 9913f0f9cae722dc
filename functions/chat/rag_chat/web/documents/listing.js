// One page of a library's documents, kept fresh for as long as something is changing.

import { request } from "../base/api.js";
import { Observable } from "../base/dom.js";
import { pathInLibrary } from "../base/format.js";
import { workspace } from "../session/workspace.js";

const FILTERED_PAGE = 25;
const FIRST_POLL_MS = 700;
const SLOWEST_POLL_MS = 15_000;
// An upload, retry or delete reaches the catalog by way of a queue.
const CHANGE_SHOWS_WITHIN_MS = 45_000;

const folded = (text) => text.normalize("NFKC").toLowerCase();

export class Listing extends Observable {
  /** Null while a page is loading. */
  documents = null;
  error = null;
  nextCursor = null;
  /** The cursor of each page up to this one. */
  cursors = [null];
  filter = { text: "", status: "" };
  #fetching = null;
  #timer = 0;
  #delay = FIRST_POLL_MS;
  #expectingUntil = 0;
  #countedAt = Date.now();

  constructor(library, signal) {
    super();
    Object.assign(this, { library, signal });
    signal.addEventListener("abort", () => this.#pause());
    workspace.addEventListener("change", () => this.#timer || this.#pollIfChanging(), { signal });
    document.addEventListener("visibilitychange", () => document.hidden || this.refresh(), { signal });
  }

  get filtered() {
    return Boolean(this.filter.text || this.filter.status);
  }

  show({ cursors = [null], filter = this.filter }) {
    Object.assign(this, { cursors, filter, documents: null, error: null }).changed();
    this.refresh();
  }

  expectChange() {
    const polling = this.#expectingUntil > Date.now() && this.#delay < 2 * FIRST_POLL_MS;
    this.#expectingUntil = Date.now() + CHANGE_SHOWS_WITHIN_MS;
    this.#delay = FIRST_POLL_MS;
    if (!polling) this.#poll();
  }

  #pause() {
    clearTimeout(this.#timer);
    this.#fetching?.abort();
  }

  #poll(cost = 1) {
    clearTimeout(this.#timer);
    const delay = Math.max(this.#delay * cost, (this.error?.retryAt ?? 0) - Date.now());
    this.#timer = setTimeout(() => document.hidden || this.signal.aborted || this.refresh(), delay);
    this.#delay = Math.min(this.#delay * 1.3, SLOWEST_POLL_MS);
  }

  /** Counting libraries reads the whole catalog, so it is done sparingly unless this page has changed. */
  #recount(changed) {
    if (!changed && Date.now() - this.#countedAt < SLOWEST_POLL_MS) return;
    this.#countedAt = Date.now();
    workspace.refreshLibraries();
  }

  #matches(record) {
    const { text, status } = this.filter;
    const inStatus = status === "warnings" ? record.warnings.length > 0 : !status || record.status === status;
    return inStatus && folded(`${record.title}\n${pathInLibrary(record)}`).includes(folded(text));
  }

  async refresh() {
    this.#pause();
    const { signal } = (this.#fetching = new AbortController());
    const found = [];
    let cursor = this.cursors.at(-1);
    let requests = 0;
    try {
      // The API does not filter, so a filter reads on until it has a page's worth.
      do {
        const page = await request("/api/documents", { query: { library_id: this.library, cursor }, signal });
        found.push(...page.documents.filter((record) => this.#matches(record)));
        cursor = page.next_cursor;
        requests++;
      } while (cursor && found.length < (this.filtered ? FILTERED_PAGE : 1));
      if (this.documents) this.#recount(JSON.stringify(found) !== JSON.stringify(this.documents));
      Object.assign(this, { documents: found, nextCursor: cursor, error: null });
    } catch (error) {
      if (signal.aborted) return;
      // A library with no documents does not exist.
      if (error.status === 404 && this.documents?.length) this.#recount(true);
      Object.assign(this, error.status === 404 ? { documents: [], nextCursor: null, error: null } : { error });
    }
    this.changed();
    this.#pollIfChanging(Math.max(requests, 1));
  }

  #pollIfChanging(cost) {
    const library = workspace.libraries?.find(({ id }) => id === this.library);
    const processing = library?.processing > 0 || this.documents?.some(({ status }) => status === "processing");
    if (processing || this.#expectingUntil > Date.now()) this.#poll(cost);
    else this.#timer = 0;
  }
}
