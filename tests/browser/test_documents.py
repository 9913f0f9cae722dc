"""Libraries, uploads and trying a search."""

import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.browser


def keys_in_bucket(stack, library):
    listed = stack.services.s3.list_objects_v2(Bucket=stack.bucket, Prefix=f"{library}/")
    return {item["Key"].removeprefix(f"{library}/") for item in listed.get("Contents", [])}


def test_a_dropped_folder_keeps_its_paths_and_each_file_gets_a_status(tab, stack, library, tmp_path):
    files = {
        "资料/plan a+b.md": "# Plan\n\nShip in May.",
        "资料/plan a+b.md.metadata.json": '{"owner": "ops"}',
        "资料/deep/photo.png": "not text",
        "资料/.DS_Store": "litter",
    }
    for path, text in files.items():
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(text, encoding="utf-8")
    with (tmp_path / "huge.txt").open("wb") as sparse:
        sparse.truncate(2**27 + 1)

    tab.tolerate(404)
    tab.page.clock.install()
    page = tab.visit(f"#/documents/{library}").page
    expect(page.get_by_text("No documents yet")).to_be_visible()
    # Only the browser's own input makes a drop whose folders can be read.
    dragged = {"items": [], "files": [str(tmp_path / "资料"), str(tmp_path / "huge.txt")], "dragOperationsMask": 1}
    mouse = tab.context.new_cdp_session(page)
    for step in ("dragEnter", "dragOver", "drop"):
        mouse.send("Input.dispatchDragEvent", {"type": step, "x": 700, "y": 600, "data": dragged})
    uploads = page.locator(".uploads")
    expect(uploads).to_contain_text("3 files uploaded · 1 not uploaded · 1 skipped")
    expect(uploads).to_contain_text("huge.txtLarger than the size limit")
    assert keys_in_bucket(stack, library) == set(files) - {"资料/.DS_Store"}

    stack.drain()
    expect(tab.documents.locator(".badge")).to_have_text(["Failed", "Ready"])
    expect(tab.documents.first).to_contain_text("it is an image")
    expect(page.locator(".counts")).to_have_text("1 searchable document1 failed")

    tab.button("Retry 资料/deep/photo.png").click()
    expect(tab.documents.first).to_contain_text("Processing")
    assert stack.work_once() >= 1
    page.clock.fast_forward(5_000)
    expect(tab.documents.first).to_contain_text("Failed")

    tab.button("Plan").click()
    page.reload()
    expect(tab.reader).to_contain_text("Ship in May.")
    expect(tab.reader).to_contain_text("owner: ops")


def test_an_upload_shows_progress_and_can_be_cancelled_and_retried(tab, stack, library):
    tab.tolerate(404, "ERR_FAILED")
    page = tab.visit(f"#/documents/{library}").page
    posts = []
    page.route(lambda url: not url.startswith(tab.url), lambda route: posts.append(route))
    with page.expect_request(lambda request: not request.url.startswith(tab.url)):
        tab.upload({"notes.md": "Some notes."})
    expect(page.get_by_role("progressbar")).to_be_visible()
    tab.button("Cancel").click()
    expect(page.locator(".uploads")).to_contain_text("notes.mdCancelled")
    posts.pop().abort()

    page.unroute_all()
    page.route(lambda url: not url.startswith(tab.url), lambda route: route.abort(), times=1)
    tab.button("Try again").click()
    expect(page.locator(".uploads")).to_contain_text("The upload failed")
    assert keys_in_bucket(stack, library) == set()

    tab.button("Try again").click()
    expect(page.locator(".uploads")).to_have_text("1 file uploaded")
    assert keys_in_bucket(stack, library) == {"notes.md"}


def test_a_library_comes_in_pages_and_a_filter_reads_them_all(tab, stack, library):
    stack.ingest({f"{library}/{name}.png": "no" for name in "abcd"} | {f"{library}/ＺEBRA.md": "Stripes."})
    page = tab.page
    page.route("**/api/documents?*", lambda route: route.continue_(url=f"{route.request.url}&limit=2"))
    tab.visit(f"#/documents/{library}")
    names = page.locator(".document-name")
    expect(names).to_have_text(["a.png", "b.png"])
    tab.button("Next").click()
    expect(names).to_have_text(["c.png", "d.png"])
    tab.button("Previous").click()
    expect(names).to_have_text(["a.png", "b.png"])

    page.get_by_label("Filter by name").fill("zebra")
    expect(tab.documents).to_contain_text(["ＺEBRA.md"])
    page.get_by_label("Status").select_option("Failed")
    expect(page.get_by_text("No document matches")).to_be_visible()


def test_a_reader_can_try_a_search_and_change_nothing(tab):
    page = tab.visit("#/documents").page
    expect(tab.button("New library")).to_have_count(0)
    page.get_by_role("link", name="handbook 2 searchable documents Read only").click()
    expect(tab.documents).to_have_count(2)
    expect(page.locator(".drop-zone, .document-actions")).to_have_count(0)

    tab.choose("Try a search")
    page.get_by_label("Search this library").fill("住宿标准")
    page.keyboard.press("Enter")
    page.locator(".passage").first.click()
    page.reload()
    expect(tab.reader.locator("mark")).to_contain_text("住宿每晚不超过 600 元")

    tab.visit("#/documents/payroll")
    expect(page.get_by_text("You cannot open this library")).to_be_visible()
