// Sends files straight to the bucket. A library's queue goes on while the user looks elsewhere.

import { request } from "../base/api.js";
import { Observable } from "../base/dom.js";
import { ApiError } from "../base/errors.js";
import { workspace } from "../session/workspace.js";

// Few enough that the last link of a batch is used before it expires.
const BATCH_FILES = 50;
const BATCH_BYTES = 32 * 1024 * 1024;
const AT_ONCE = 3;
const SIDECAR = ".metadata.json";

const queues = new Map();

export function uploadsTo(library) {
  if (!queues.has(library)) queues.set(library, new Uploads(library));
  return queues.get(library);
}

window.addEventListener("beforeunload", (event) => {
  if ([...queues.values()].some((queue) => queue.active)) event.preventDefault();
});

/** fetch cannot report an upload's progress. */
function post({ url, fields }, file, signal, onProgress) {
  const form = new FormData();
  for (const [name, value] of Object.entries(fields)) form.append(name, value);
  form.append("file", file, "file");
  return new Promise((resolve, reject) => {
    const xhr = new XMLHttpRequest();
    const abort = () => xhr.abort();
    xhr.open("POST", url);
    xhr.upload.onprogress = ({ loaded, total }) => onProgress(loaded / total);
    xhr.onloadend = () => {
      signal.removeEventListener("abort", abort);
      if (xhr.status >= 200 && xhr.status < 300) resolve();
      else reject(new ApiError("upload_failed", xhr.responseXML?.querySelector("Message")?.textContent));
    };
    signal.addEventListener("abort", abort);
    xhr.send(form);
  });
}

class Uploads extends Observable {
  /** Each is {file, path, state, progress, error}; state is waiting, sending, sent, skipped or failed. */
  items = [];
  active = false;
  #run = null;

  constructor(library) {
    super();
    this.library = library;
  }

  in(...states) {
    return this.items.filter(({ state }) => states.includes(state));
  }

  /** Takes [{file, path}], or {path, error} for what could not be read. */
  add(files) {
    const paths = new Set(files.map(({ path }) => path));
    if (!this.active) this.items = this.in("failed").filter(({ path }) => !paths.has(path));
    // Sidecars first, so that a document is read once, with its metadata.
    const ordered = files.toSorted((a, b) => b.path.endsWith(SIDECAR) - a.path.endsWith(SIDECAR));
    for (const { file, path, error: unreadable } of ordered) {
      const error = unreadable ?? (file.size > workspace.config.max_file_bytes ? new ApiError("too_large") : null);
      this.items.push({
        file,
        path,
        error,
        progress: 0,
        state: error ? "failed" : "waiting",
        hopeless: Boolean(error),
      });
    }
    this.#drain();
  }

  get retriable() {
    return this.in("failed").filter(({ hopeless }) => !hopeless);
  }

  retry() {
    for (const item of this.retriable) Object.assign(item, { state: "waiting", error: null, progress: 0 });
    this.#drain();
  }

  cancel() {
    for (const item of this.in("waiting", "sending"))
      Object.assign(item, { state: "failed", error: new ApiError("cancelled") });
    this.#run.abort();
  }

  clear() {
    Object.assign(this, { items: [] }).changed();
  }

  async #drain() {
    this.changed();
    if (this.active) return;
    this.active = true;
    for (let batch = this.#nextBatch(); batch.length; batch = this.#nextBatch()) {
      this.#run = new AbortController();
      await this.#send(batch, this.#run.signal);
    }
    Object.assign(this, { active: false }).changed();
  }

  #nextBatch() {
    let size = 0;
    const first = this.in("waiting").slice(0, BATCH_FILES);
    return first.filter(({ file }, index) => (size += file.size) <= BATCH_BYTES || index < AT_ONCE);
  }

  async #send(batch, signal) {
    const settle = (item, state, error = null) => signal.aborted || Object.assign(item, { state, error });
    const files = batch.map(({ path, file }) => ({ path, size: file.size }));
    let uploads;
    try {
      ({ uploads } = await request("/api/uploads", { body: { library_id: this.library, files }, signal }));
    } catch (error) {
      if (error.retryAt) await new Promise((resolve) => setTimeout(resolve, error.retryAt - Date.now()));
      else for (const item of batch) settle(item, "failed", error);
      return;
    }

    const work = batch.entries();
    const worker = async () => {
      for (const [index, item] of work) {
        if (signal.aborted) return;
        const { error: refusal } = uploads[index];
        if (refusal) {
          item.hopeless = true;
          settle(item, refusal.code === "ignored" ? "skipped" : "failed", refusal);
        } else {
          settle(item, "sending");
          await post(uploads[index], item.file, signal, (progress) => {
            item.progress = progress;
            this.changed();
          }).then(
            () => settle(item, "sent"),
            (error) => settle(item, "failed", error),
          );
          this.dispatchEvent(new Event("uploaded"));
        }
        this.changed();
      }
    };
    await Promise.all(Array.from({ length: AT_ONCE }, worker));
  }
}
