// Light, dark or the system's choice. The page runs this before its first paint.

import { onDevice } from "./storage.js";

export const THEMES = ["system", "light", "dark"];

export const theme = () => onDevice.get("theme") ?? "system";

export function setTheme(choice) {
  onDevice.set("theme", choice);
  document.documentElement.dataset.theme = choice;
}

document.documentElement.dataset.theme = theme();
