// The server words its causes and warnings in English. One that we have no translation for is shown as it came.

import zhCauses from "../locales/zh-causes.js";
import { language } from "./i18n.js";

const asPattern = (wording) => wording.replace(/[.*+?^$()|[\]\\]/g, "\\$&").replaceAll("{}", "(.+?)");
const compiled = (causes) =>
  Object.entries(causes).map(([wording, ours]) => [new RegExp(`^${asPattern(wording)}$`, "su"), ours]);
const CAUSES = { zh: compiled(zhCauses) };

/** A cause may quote another, or be several sentences of which each is one. */
export function cause(text) {
  const causes = CAUSES[language];
  if (!causes) return text;
  for (const [pattern, ours] of causes) {
    const parts = pattern.exec(text)?.slice(1);
    if (parts) return ours.replaceAll("{}", () => cause(parts.shift()));
  }
  const [, first, rest] = /^(.+?\.) ([A-Z].*)$/su.exec(text) ?? [];
  if (!first) return text;
  const start = cause(first);
  return `${start}${start === first ? " " : ""}${cause(rest)}`;
}
