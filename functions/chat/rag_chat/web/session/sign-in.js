// The sign-in screen: the identity provider, or a pasted API key.

import { request } from "../base/api.js";
import { fill, h } from "../base/dom.js";
import { ApiError } from "../base/errors.js";
import { language, LANGUAGES, setLanguage, t } from "../base/i18n.js";
import { inTab } from "../base/storage.js";
import { button, logo } from "../ui/controls.js";
import { failure, notice } from "../ui/notices.js";
import { credentials, forgetCredentials, saveCredentials } from "./credentials.js";
import { beginSignIn, signOutAddress } from "./oidc.js";
import { workspace } from "./workspace.js";

export function signOut() {
  const address = signOutAddress(workspace.config.oidc, credentials()?.idToken);
  forgetCredentials();
  inTab.clear();
  location.assign(address);
}

async function signInWithKey(token, remember) {
  // Anything else cannot go in a header.
  if (!/^[!-~]+$/.test(token)) throw new ApiError("bad_key");
  await request("/api/me", { anonymous: true, token }).catch((error) => {
    throw error.status === 401 ? new ApiError("bad_key") : error;
  });
  saveCredentials({ token }, remember);
  location.reload();
}

function explanation(reason) {
  if (reason?.status !== 401) return reason && failure(reason);
  return notice("info", t("error.401"), workspace.me ? t("signIn.draftKept") : reason.message);
}

export function signInView(reason) {
  const { oidc } = workspace.config;
  const problem = h("div", {}, explanation(reason));
  const report = (error) => fill(problem, failure(error));
  const remember = h("input", { type: "checkbox" });
  const key = h("input", { type: "password", class: "field", autocomplete: "off", required: true });
  const keyForm = h(
    "form",
    {
      class: "stack",
      onsubmit(event) {
        event.preventDefault();
        signInWithKey(key.value.trim(), remember.checked).catch(report);
      },
    },
    h("label", { class: "labelled" }, t("signIn.key"), key),
    button(t("signIn.continue"), null, { type: "submit", kind: oidc ? "" : "primary" }),
  );
  const other = language === "en" ? "zh" : "en";
  document.title = `${t("signIn.title")} · Agentic RAG`;

  return h(
    "main",
    { class: "splash" },
    h(
      "div",
      { class: "sign-in stack" },
      h("header", {}, logo(44), h("h1", {}, "Agentic RAG"), h("p", { class: "muted" }, t("signIn.lead"))),
      problem,
      oidc && button(t("signIn.title"), () => beginSignIn(oidc, remember.checked).catch(report), { kind: "primary" }),
      !oidc && keyForm,
      h("label", { class: "check" }, remember, t("signIn.remember")),
      oidc && h("details", {}, h("summary", {}, t("signIn.useKey")), keyForm),
    ),
    button(LANGUAGES[other].name, () => setLanguage(other), {
      kind: "quiet",
      icon: "globe",
      lang: LANGUAGES[other].tag,
    }),
  );
}
