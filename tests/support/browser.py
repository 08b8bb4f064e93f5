"""Headless Chromium, and a served site to point it at."""

from contextlib import closing, contextmanager
from urllib.parse import urlencode

from playwright.sync_api import expect, sync_playwright

from stillwatch.client import Client
from stillwatch.v1.access_pb2 import ROLE_ADMIN
from tests.support.sites import variables
from tools.processes import STILLWATCH, Process, free_port
from tools.programs import program

FLAGS = (
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
)
DESKTOP = {"width": 1280, "height": 800}
PHONE = {"width": 375, "height": 740}

expect.set_options(timeout=30_000)


@contextmanager
def chromium():
    """While it is open, its event loop keeps this thread from running any other."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program("chromium"), args=FLAGS)
        with closing(browser):
            yield browser


class ServedSite:
    """`stillwatch serve`, which comes back on the same ports. `client` and `key` are an admin's."""

    def __init__(self, home, keys=True, **settings):
        self._variables = variables(home, grpc_port=free_port(), http_port=free_port(), **settings)
        addresses = self.start()
        self.url, self.key = f"http://{addresses['http']}/", ""
        if keys:
            with Client(addresses["grpc"]) as first:
                self.key = first.create_key("Maren", ROLE_ADMIN).secret
        self.client = Client(addresses["grpc"], key=self.key)

    def start(self):
        self.process = Process([STILLWATCH, "serve"], self._variables)
        return self.process.ready()

    def restart(self):
        """With a new client, since the old one waits a while before it connects again."""
        self.client.close()
        self.client = Client(self.start()["grpc"], key=self.key)

    def close(self):
        self.client.close()
        self.process.stop()

    def address(self, name, **query):
        return f"{self.url}#/{name}?{urlencode(query)}".rstrip("?")


def new_page(browser, viewport=DESKTOP, **options):
    """A page whose `errors` are what the browser's console has had to complain of."""
    context = browser.new_context(viewport=viewport, locale="en-GB", **options)
    page = context.new_page()
    page.errors = []
    context.on("console", lambda line: line.type == "error" and page.errors.append(line.text))
    context.on("weberror", lambda thrown: page.errors.append(thrown.error.stack))
    return page


def sign_in(page, site, key=None, name="alerts", **query):
    page.goto(site.address(name, **query))
    if key := key or site.key:
        page.get_by_label("API key").fill(key)
        page.keyboard.press("Enter")
    expect(page.locator(".connection")).to_have_text("Live")
    return page


def settled(page):
    """Wait until nothing is loading, and every face in view is drawn."""
    page.evaluate("new Promise(requestAnimationFrame)")
    expect(page.locator("[aria-busy=true], .review:empty")).to_have_count(0)
    page.wait_for_function(
        """() => [...document.querySelectorAll(".face:empty")].every((face) => {
          const { left, top, width } = face.getBoundingClientRect();
          return !width || document.elementFromPoint(left + 5, top + 5) !== face;
        })"""
    )


def click(within, name):
    """The button or the link of exactly this name."""
    roles = (within.get_by_role(role, name=name, exact=True) for role in ("button", "link"))
    next(roles).or_(next(roles)).click()


def under_review(page, name):
    """Wait until the pane shows this person, and takes a decision."""
    pane = page.get_by_role("region", name="Review")
    expect(pane.get_by_role("heading")).to_have_text(f"Is this {name}?")
    expect(pane.get_by_role("button", name="Confirm")).to_be_enabled()
    return pane


def downloaded(page, name):
    """The path of the file that a button saves."""
    with page.expect_download() as saving:
        click(page, name)
    return saving.value.path()
