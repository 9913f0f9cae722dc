// The page's language: the user's choice, else the browser's first that we speak.

import en from "../locales/en.js";
import zh from "../locales/zh.js";
import { Observable } from "./dom.js";
import { onDevice } from "./storage.js";

export const LANGUAGES = {
  en: { name: "English", tag: "en", messages: en },
  zh: { name: "简体中文", tag: "zh-CN", messages: zh },
};
export const languageChanges = new Observable();

const preferred = [onDevice.get("language"), ...navigator.languages.map((tag) => tag.split("-")[0])];
export let language = preferred.find((code) => Object.hasOwn(LANGUAGES, code)) ?? "en";

export const locale = () => LANGUAGES[language].tag;

export function setLanguage(code) {
  language = code;
  onDevice.set("language", code);
  document.documentElement.lang = locale();
  languageChanges.changed();
}

export const hasMessage = (key) => Object.hasOwn(LANGUAGES[language].messages, key);

/** A message is a string, or [one, other] chosen by `count`. */
export function t(key, values = {}) {
  if (!hasMessage(key)) throw new Error(`No message named ${key}`);
  const message = LANGUAGES[language].messages[key];
  const text = Array.isArray(message) ? message[values.count === 1 ? 0 : 1] : message;
  return text.replace(/\{(\w+)\}/g, (_, name) => values[name].toLocaleString(locale()));
}

document.documentElement.lang = locale();
