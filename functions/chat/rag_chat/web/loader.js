// Loads the app. Each file is a Lambda invocation that may be throttled, so the server puts this one inside the page.
// A document remembers a failed import, so trying again takes a reload. What did arrive then comes from the cache.

const ATTEMPTS = "agentic-rag:v1:load-attempts";
const PAUSES_MS = [1000, 2000, 4000, 8000];

/** Returns the count that was noted before. */
function noteAttempts(count) {
  try {
    const before = Number(sessionStorage.getItem(ATTEMPTS));
    if (count) sessionStorage.setItem(ATTEMPTS, count);
    else sessionStorage.removeItem(ATTEMPTS);
    return before;
  } catch {
    // Reloads that cannot be counted would never end.
    return PAUSES_MS.length;
  }
}

async function load() {
  const styles = [...document.querySelectorAll("link[rel=stylesheet]")];
  if (!styles.every((link) => link.sheet?.cssRules.length)) throw new Error("A style sheet did not load");
  await import("/static/app.js");
}

async function tryAgain(attempts) {
  for (const pause of PAUSES_MS.slice(attempts)) {
    await new Promise((resolve) => setTimeout(resolve, pause * (0.75 + Math.random() / 2)));
    attempts += 1;
    // A reload that is itself refused would leave Lambda's error in place of this page.
    if ((await fetch("/healthz").catch(() => null))?.ok) {
      noteAttempts(attempts);
      return location.reload();
    }
  }
  document.getElementById("not-loaded").hidden = false;
}

const earlier = noteAttempts(0);
load().catch((error) => {
  console.warn(error);
  return tryAgain(earlier);
});
