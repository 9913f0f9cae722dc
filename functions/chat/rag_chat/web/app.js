// Starts the page: learns how to sign in and who is here, then shows the shell or says why it cannot.

import { request } from "./base/api.js";
import { h } from "./base/dom.js";
import { languageChanges } from "./base/i18n.js";
import { credentialEvents, hasCredentials, useProvider } from "./session/credentials.js";
import { finishSignIn } from "./session/oidc.js";
import { signInView } from "./session/sign-in.js";
import { workspace } from "./session/workspace.js";
import { shellView } from "./shell/shell.js";
import { keepAwake } from "./shell/wake.js";
import { failure } from "./ui/notices.js";

let shown;

function show(view) {
  shown?.lifetime.abort();
  shown = { view, lifetime: new AbortController() };
  document.getElementById("app").replaceChildren(view(shown.lifetime.signal));
}

async function start() {
  workspace.config = await request("/api/config", { anonymous: true });
  const { auth, oidc } = workspace.config;
  useProvider(oidc);
  try {
    if (oidc) await finishSignIn(oidc);
  } catch (error) {
    return show(() => signInView(error));
  }
  if (auth === "required" && !hasCredentials()) return show(() => signInView());

  credentialEvents.addEventListener("refused", ({ detail }) => show(() => signInView(detail)), { once: true });
  workspace.me = await request("/api/me");
  keepAwake();
  show(shellView);
}

languageChanges.addEventListener("change", () => shown && show(shown.view));

// A file dropped beside the drop zone would otherwise replace the page.
for (const type of ["dragover", "drop"]) {
  window.addEventListener(type, (event) => {
    if (event.dataTransfer?.types.includes("Files")) event.preventDefault();
  });
}

start().catch((error) => {
  if (error.status !== 401)
    show(() =>
      h(
        "main",
        { class: "splash" },
        failure(error, () => location.reload()),
      ),
    );
});
