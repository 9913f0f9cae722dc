// Hash routes: #/<view>/<id>?<parameters>. All that a reload should restore is in them.

import { Observable } from "./dom.js";

export const navigation = new Observable();

export function route() {
  const [, path, query] = /^#?\/?([^?]*)\??(.*)$/s.exec(location.hash);
  const [view, id = ""] = path.split("/");
  const parameters = Object.fromEntries(new URLSearchParams(query));
  try {
    return { view: view === "documents" ? view : "chat", id: decodeURIComponent(id), parameters };
  } catch {
    return { view: "chat", id: "", parameters: {} };
  }
}

export function href(view, id = "", parameters = {}) {
  const given = Object.entries(parameters).filter(([, value]) => value || value === 0);
  const query = new URLSearchParams(given).toString();
  return `#/${view}${id && `/${encodeURIComponent(id)}`}${query && `?${query}`}`;
}

export function go(hash, { replace = false } = {}) {
  history[replace || hash === location.hash ? "replaceState" : "pushState"](null, "", hash);
  navigation.changed();
}

/** Stays in this view and changes some parameters; null removes one. */
export function amend(changes, options) {
  const { view, id, parameters } = route();
  go(href(view, id, { ...parameters, ...changes }), options);
}

window.addEventListener("hashchange", () => navigation.changed());
