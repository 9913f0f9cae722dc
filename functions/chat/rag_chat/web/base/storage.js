// Small JSON values kept in the browser. Where storage is blocked or full, they last until the page closes.

const NAMESPACE = "agentic-rag:";
const FORMAT = "v1:";

function store(area) {
  const unsaved = new Map();
  return {
    get(name) {
      if (unsaved.has(name)) return unsaved.get(name);
      try {
        return JSON.parse(window[area].getItem(NAMESPACE + FORMAT + name));
      } catch {
        return null;
      }
    },
    /** `null` removes the value. */
    set(name, value) {
      try {
        if (value === null) window[area].removeItem(NAMESPACE + FORMAT + name);
        else window[area].setItem(NAMESPACE + FORMAT + name, JSON.stringify(value));
        unsaved.delete(name);
      } catch {
        unsaved.set(name, value);
      }
    },
    clear() {
      unsaved.clear();
      try {
        const ours = Object.keys(window[area]).filter((key) => key.startsWith(NAMESPACE));
        for (const key of ours) window[area].removeItem(key);
      } catch {
        // Nothing was ever stored.
      }
    },
  };
}

export const onDevice = store("localStorage");
export const inTab = store("sessionStorage");
