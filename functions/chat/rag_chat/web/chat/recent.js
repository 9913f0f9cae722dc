// The user's conversations, newest first, as far as they have been fetched.

import { request, url } from "../base/api.js";
import { Observable } from "../base/dom.js";

class Recent extends Observable {
  items = [];
  cursor = null;
  loaded = false;
  busy = false;
  error = null;

  find(id) {
    return this.items.find((item) => item.id === id);
  }

  async loadMore() {
    if (this.busy) return;
    Object.assign(this, { busy: true, error: null }).changed();
    try {
      const page = await request("/api/conversations", { query: { cursor: this.cursor } });
      this.items.push(...page.conversations.filter(({ id }) => !this.find(id)));
      Object.assign(this, { cursor: page.next_cursor, loaded: true });
    } catch (error) {
      this.error = error;
    }
    Object.assign(this, { busy: false }).changed();
  }

  /** Puts a conversation that has just been used at the top. */
  touch(id, title) {
    const item = { id, title: this.find(id)?.title ?? title, updated_at: Date.now() / 1000 };
    this.items = [item, ...this.items.filter((other) => other.id !== id)];
    this.changed();
  }

  async rename(id, title) {
    const saved = await request(url`/api/conversations/${id}`, { method: "PATCH", body: { title } });
    this.find(id).title = saved.title;
    this.changed();
  }

  async remove(id) {
    await request(url`/api/conversations/${id}`, { method: "DELETE" }).catch((error) => {
      if (error.status !== 404) throw error;
    });
    this.items = this.items.filter((item) => item.id !== id);
    this.changed();
  }
}

export const recent = new Recent();
