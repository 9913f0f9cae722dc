// Sizes, times and places, in the page's language.

import { locale, t } from "./i18n.js";

const UNITS = ["B", "KB", "MB", "GB"];

export function bytes(size) {
  const power = Math.min(Math.floor(Math.log2(Math.max(size, 1)) / 10), UNITS.length - 1);
  const figure = size / 1024 ** power;
  return `${figure.toLocaleString(locale(), { maximumFractionDigits: figure < 10 ? 1 : 0 })}\u00a0${UNITS[power]}`;
}

export const seconds = (ms) => t("time.seconds", { count: (Math.max(ms, 100) / 1000).toFixed(1) });

export function wait(total) {
  if (total < 120) return t("time.seconds", { count: total });
  if (total < 7200) return t("time.minutes", { count: Math.ceil(total / 60) });
  return t("time.hours", { count: Math.ceil(total / 3600) });
}

export function daysAgo(epochSeconds) {
  const midnight = (date) => date.setHours(0, 0, 0, 0);
  return Math.round((midnight(new Date()) - midnight(new Date(epochSeconds * 1000))) / 86_400_000);
}

export function moment(epochSeconds) {
  const style = daysAgo(epochSeconds) === 0 ? { timeStyle: "short" } : { dateStyle: "medium" };
  return new Date(epochSeconds * 1000).toLocaleString(locale(), style).replaceAll(" ", "\u00a0");
}

export function pathInLibrary({ key, library_id: library }) {
  return key.startsWith(`${library}/`) ? key.slice(library.length + 1) : key;
}

/** Where in its document a passage lies. */
export function place({ title, section, page }) {
  const heading = section.startsWith(`${title} > `) ? section.slice(title.length + 3) : section;
  const parts = [heading !== title && heading.replaceAll(" > ", " › "), page && t("source.page", { page })];
  return parts.filter(Boolean).join(" · ");
}
