"""One browser tab on the app, which notes everything that should never happen in it."""

import json
import re
from urllib.parse import urlsplit

from playwright.sync_api import expect

PHONE = {"viewport": {"width": 375, "height": 720}, "has_touch": True, "is_mobile": True}
CREDENTIALS = "agentic-rag:v1:credentials"
_REPORT_VIOLATIONS = """
    addEventListener("securitypolicyviolation", (e) => console.error(`CSP: ${e.violatedDirective} ${e.blockedURI}`));
"""
_FAILED_REQUEST = re.compile(r"Failed to load resource: (?:the server responded with a status of (\d+)|net::(\w+))")


class Tab:
    def __init__(self, browser, url, key=None, **options):
        self.url = url
        self.problems = []
        self.requests = []
        self._tolerated = set()
        stored = [{"name": CREDENTIALS, "value": json.dumps({"token": key})}] if key else []
        usual = {
            "locale": "en-US",
            "viewport": {"width": 1280, "height": 800},
            "reduced_motion": "reduce",
            "permissions": ["clipboard-read", "clipboard-write"],
            "storage_state": {"origins": [{"origin": url, "localStorage": stored}]},
        }
        self.context = browser.new_context(**usual | options)
        self.context.set_default_timeout(20_000)
        self.context.add_init_script(_REPORT_VIOLATIONS)
        self.context.on("console", self._on_console)
        self.context.on("weberror", lambda error: self.problems.append(f"uncaught: {error.error.stack}"))
        self.context.on("request", self._on_request)
        self.page = self.context.new_page()
        self.page.on("dialog", self._on_dialog)
        self.question = self.page.locator(".composer textarea")
        self.turn = self.page.get_by_role("article").last
        self.answer = self.turn.locator(".answer")
        self.reader = self.page.get_by_role("complementary")
        self.documents = self.page.locator(".document")

    def tolerate(self, *failures):
        """Chromium logs every failed request. Name those that the test provokes: 429, "ERR_FAILED"."""
        self._tolerated.update(map(str, failures))

    def visit(self, route=""):
        self.page.goto(f"{self.url}/{route}")
        return self

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def choose(self, name):
        self.page.get_by_role("radio", name=name, exact=True).check()

    def send(self, question):
        self.question.fill(question)
        self.page.locator(".composer [type=submit]").click()

    def ask(self, question):
        """Send it, and wait for the end of the answer."""
        expect(self.question).to_be_visible()
        expect(self.page.locator(".chat")).not_to_have_attribute("data-state", "loading")
        ended = self.page.locator(".turn .actions")
        before = ended.count()
        self.send(question)
        expect(ended).to_have_count(before + 1)

    def upload(self, files):
        """{name: content}, through the file chooser."""
        with self.page.expect_file_chooser() as chooser:
            self.page.locator(".drop-zone button").first.click()
        as_bytes = {name: body.encode() if isinstance(body, str) else body for name, body in files.items()}
        chooser.value.set_files([{"name": n, "mimeType": "", "buffer": body} for n, body in as_bytes.items()])

    def clipboard(self):
        return self.page.evaluate("navigator.clipboard.readText()")

    def _on_console(self, message):
        failed = _FAILED_REQUEST.match(message.text)
        # The local issuer has no icon.
        if message.type != "error" or message.location["url"].endswith("/favicon.ico"):
            return
        if not (failed and self._tolerated & set(failed.groups())):
            self.problems.append(f"console: {message.text} at {message.location['url']}")

    def _on_request(self, request):
        self.requests.append(request)
        if urlsplit(request.url.removeprefix("blob:")).hostname != "127.0.0.1":
            self.problems.append(f"left loopback: {request.url}")

    def _on_dialog(self, dialog):
        self.problems.append(f"a native {dialog.type} dialog: {dialog.message}")
        dialog.accept()
