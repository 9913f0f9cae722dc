// Which libraries a question may search. None chosen means all.

import { h, watch } from "../base/dom.js";
import { t } from "../base/i18n.js";
import { workspace } from "../session/workspace.js";
import { icon } from "../ui/icons.js";
import { failure, loading } from "../ui/notices.js";
import { withPopover } from "../ui/popover.js";

export function libraryPicker(initial, onchoose, signal) {
  let wanted = initial;
  const label = h("span", { class: "clip" });
  const anchor = h(
    "button",
    { type: "button", class: "button quiet small picker" },
    icon("folder"),
    label,
    icon("chevron"),
  );
  const chosen = () => wanted.filter((id) => workspace.libraries?.some((library) => library.id === id) ?? true);

  function render() {
    const ids = chosen();
    label.textContent = ids.length > 1 ? t("libraries.count", { count: ids.length }) : (ids[0] ?? t("libraries.all"));
    anchor.ariaLabel = `${t("libraries.pick")}: ${label.textContent}`;
    anchor.classList.toggle("narrowed", ids.length > 0);
  }

  function options() {
    if (!workspace.libraries) {
      const again = () => workspace.refreshLibraries();
      return workspace.librariesError ? failure(workspace.librariesError, again) : loading();
    }
    const boxes = new Map();
    const tick = () => boxes.forEach((box, id) => (box.checked = id ? chosen().includes(id) : !chosen().length));
    const option = (id, name, documents) => {
      const onchange = ({ target }) => {
        const others = chosen().filter((other) => other !== id);
        wanted = id ? [...others, ...(target.checked ? [id] : [])] : [];
        tick();
        render();
        onchoose(wanted);
      };
      boxes.set(id, h("input", { type: "checkbox", onchange }));
      const count = h("span", { class: "muted", "aria-hidden": true }, documents);
      return h("label", { class: "option" }, boxes.get(id), h("span", { class: "clip" }, name), count);
    };
    const rows = [
      option("", t("libraries.all")),
      workspace.libraries.map(({ id, documents }) => option(id, id, documents)),
    ];
    tick();
    return rows;
  }

  const elements = withPopover(anchor, { role: "dialog", "aria-label": t("libraries.pick") }, options);
  const [, panel] = elements;
  watch(workspace, signal, () => {
    render();
    // It may have been opened before the libraries arrived. Once it lists them, it is left as the user has it.
    if (!panel.querySelector("input")) panel.dispatchEvent(new Event("redraw"));
  });
  return {
    elements,
    chosen,
    choose(ids) {
      wanted = ids;
      render();
    },
  };
}
