"""The page's files, when Lambda throttles them."""

import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.browser


def throttle(route):
    route.fulfill(status=429, json={"Message": "Rate Exceeded."})


@pytest.mark.parametrize("file", ["chat/turn.js", "styles/shell.css"])
def test_a_throttled_file_is_fetched_again(tab, file):
    tab.tolerate(429)
    tab.page.route(f"**/static/{file}", throttle, times=1)
    expect(tab.visit().question).to_be_visible()
    expect(tab.page.locator(".shell")).to_have_css("display", "flex")
    assert sum(request.url.endswith(file) for request in tab.requests) == 2


def test_a_page_that_cannot_load_stops_trying_and_says_what_to_do(tab):
    tab.tolerate(429)
    tab.page.add_init_script("{ const wait = setTimeout; window.setTimeout = (then, ms) => wait(then, ms / 50); }")
    tab.page.route("**/static/app.js", throttle)
    expect(tab.visit().page.get_by_role("alert")).to_contain_text("Reload it in a minute")
    assert sum(request.is_navigation_request() for request in tab.requests) == 5
