"""Another site's page, on another port of loopback, while a guard is signed in beside it."""

from contextlib import closing

import pytest
from playwright.sync_api import expect

from tests.support.browser import ServedSite, new_page, sign_in
from tests.support.rtsp import web_server

pytestmark = pytest.mark.system

# Every way in which a page can send a POST. Gives what it could read of the answers.
POST = """async ([url, body, key]) => {
  const types = ["application/json", "text/plain", "application/x-www-form-urlencoded", ""];
  const read = [];
  for (const type of types) for (const mode of ["cors", "no-cors"]) for (const given of ["", key]) {
    const headers = given ? { Authorization: `Bearer ${given}` } : {};
    const options = { method: "POST", mode, headers, credentials: "include" };
    const sending = fetch(url, { ...options, body: new Blob([body], { type }) });
    read.push(await sending.then((answer) => answer.text(), () => ""));
  }
  navigator.sendBeacon(url, body);
  return read.join("");
}"""


@pytest.fixture(scope="module", params=[False, True], ids=["no keys", "keys"])
def target(request, tmp_path_factory):
    with closing(ServedSite(tmp_path_factory.mktemp("home"), keys=request.param)) as site:
        yield site


@pytest.fixture(params=["127.0.0.1", "localhost"], ids=["same site", "cross site"])
def pages(request, browser, target, orl, tmp_path):
    """The console, and the other site's page."""
    target.client.enroll("ada", orl["s05"][0])
    (tmp_path / "index.html").write_text("<!doctype html><title>Elsewhere</title><body>")
    console = sign_in(new_page(browser), target, name="people")
    with web_server(tmp_path) as address, closing(console.context) as context:
        other = context.new_page()
        other.goto(address.replace("127.0.0.1", request.param))
        yield console, other


def enrolled(site):
    return [person.person_id for person in site.client.people()]


def test_it_cannot_act(pages, target):
    console, other = pages
    url = f"{target.url}api/v1/PeopleService/RemovePerson"
    erasure = [url, '{"person_id": "ada"}', target.key]
    other.evaluate(POST, erasure)
    with other.expect_navigation() as posted:
        other.evaluate(
            """(action) => {
              const form = document.createElement("form");
              Object.assign(form, { action, method: "POST", enctype: "text/plain" });
              form.innerHTML = `<input name='{"person_id": "ada", "watchlist": "' value='"}'>`;
              document.body.appendChild(form).submit();
            }""",
            url,
        )
    assert posted.value.status == 403
    assert enrolled(target) == ["ada"]
    # The same requests do work from the console's own origin.
    console.evaluate(POST, erasure)
    assert enrolled(target) == []


def test_it_cannot_read(pages, target):
    console, other = pages
    listing = [f"{target.url}api/v1/PeopleService/ListPeople", "{}", target.key]
    assert "ada" in console.evaluate(POST, listing)
    assert other.evaluate(POST, listing) == ""
    embed = """(url) => new Promise((resolve) => Object.assign(new Image(), {
      onload: () => resolve("loaded"), onerror: () => resolve("refused"), src: url }))"""
    assert console.evaluate(embed, f"{target.url}icon.svg") == "loaded"
    assert other.evaluate(embed, f"{target.url}icon.svg") == "refused"


def test_it_cannot_frame_the_console_or_keep_hold_of_its_window(pages, target):
    _, other = pages
    other.evaluate(
        """(src) => new Promise((onload) => document.body.append(
          Object.assign(document.createElement("iframe"), { src, onload: () => onload() })))""",
        target.url,
    )
    assert other.frames[1].url.startswith("chrome-error:") or not other.frames[1].title()
    expect(other.frame_locator("iframe").locator(".brand")).to_have_count(0)

    with other.context.expect_page() as opening:
        other.evaluate("(url) => { window.opened = open(url); }", target.url)
    expect(opening.value.locator(".brand")).to_be_visible()
    assert not opening.value.evaluate("opener ?? sessionStorage.getItem('key')")
    assert other.evaluate("opened.closed")
