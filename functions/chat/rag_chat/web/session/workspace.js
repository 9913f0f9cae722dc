// What every view needs: the server's limits, who is here and which libraries they can see.

import { request } from "../base/api.js";
import { Observable } from "../base/dom.js";

class Workspace extends Observable {
  config = null;
  me = null;
  /** Null until first loaded. */
  libraries = null;
  librariesError = null;
  askedAt = 0;

  async refreshLibraries() {
    this.askedAt = Date.now();
    try {
      this.libraries = (await request("/api/libraries")).libraries;
      this.librariesError = null;
    } catch (error) {
      this.librariesError = error;
    }
    this.changed();
  }

  may(action, library) {
    return this.me[action] === "*" || this.me[action].includes(library);
  }

  get mayUpload() {
    return this.me.write === "*" || this.me.write.length > 0;
  }

  /** A storage name that the next person to sign in here will not share. */
  own(name) {
    return `${this.me.id}:${name}`;
  }
}

export const workspace = new Workspace();
