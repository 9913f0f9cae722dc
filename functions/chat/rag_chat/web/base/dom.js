// Builds elements. A string child always becomes a text node, so users' text cannot turn into markup.

const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

export function h(tag, attributes, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (value === undefined || value === null) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (typeof value === "boolean" && !name.startsWith("aria-")) element.toggleAttribute(name, value);
    else element.setAttribute(name, value);
  }
  element.append(...present(children));
  return element;
}

export function fill(element, ...children) {
  element.replaceChildren(...present(children));
}

/** Returns a function that refills `element` only when its state has changed, sparing focus and selection. */
export function slot(element, build) {
  let last = Symbol("never filled");
  return (state) => {
    const next = JSON.stringify(state);
    if (next === last) return;
    last = next;
    fill(element, build(state));
  };
}

/** Returns a function that shows a list in `parent`, rebuilding only the rows whose `state` has changed. */
export function keyedList(parent, { key, state = (item) => item, build }) {
  let rows = new Map();
  return (items) => {
    const focused = document.activeElement;
    const next = new Map();
    let refocus;
    for (const item of items) {
      const signature = JSON.stringify(state(item));
      const former = rows.get(key(item));
      const row = former && former.signature === signature ? former : { signature, element: build(item) };
      if (row !== former && former?.element.contains(focused)) refocus = row.element;
      next.set(key(item), row);
    }
    for (const [id, row] of rows) if (next.get(id) !== row) row.element.remove();
    let position = parent.firstChild;
    for (const { element } of next.values()) {
      if (element === position) position = position.nextSibling;
      else parent.insertBefore(element, position);
    }
    rows = next;
    refocus?.querySelector("a, button, summary")?.focus({ preventScroll: true });
  };
}

/** Runs `render` now and whenever `source` changes, until `signal` aborts. */
export function watch(source, signal, render) {
  source.addEventListener("change", render, { signal });
  render();
}

export class Observable extends EventTarget {
  changed() {
    this.dispatchEvent(new Event("change"));
  }
}

/** Safari ends a composition before the Enter that confirms it, and marks that Enter only by its key code. */
export const isComposing = (event) => event.isComposing || event.keyCode === 229;
