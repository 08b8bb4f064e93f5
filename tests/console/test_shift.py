"""A guard's whole shift, from signing in to an erasure: by pointer, and by keyboard alone."""

import csv

import pytest
from playwright.sync_api import expect

from stillwatch.v1.access_pb2 import ACTION_ERASED, ACTION_REVIEWED, ROLE_OPERATOR
from stillwatch.v1.alerts_pb2 import DECISION_CONFIRMED, DECISION_REJECTED
from tests.support.browser import click, downloaded, settled, sign_in, under_review

pytestmark = pytest.mark.system

MARKUP = '<img src=x onerror="document.title=1"><b>Ada</b>'
FORMULA = '=HYPERLINK("x","y")'


def enroll(page, photo, person_id, name):
    page.locator("input[multiple]").set_input_files(photo)
    page.get_by_label("Name").fill(name)
    page.get_by_label("Person id").fill(person_id)
    page.get_by_label("Reason for listing").fill(name)
    click(page, "Enroll")
    expect(page.get_by_role("region", name="Results").get_by_role("link")).to_have_text(name)


def test_a_shift_in_which_hostile_names_stay_text(tab, site, orl, clip):
    key = site.client.create_key("<i>night</i>", ROLE_OPERATOR).secret
    desk, office = sign_in(tab(), site, key), sign_in(tab(), site, key, "enroll")
    requested = []
    for each in (desk, office):
        each.on("request", lambda request: requested.append(request.url))
    expect(desk.get_by_text("Nothing to review")).to_be_visible()
    desk.evaluate("window.notReloaded = true")

    enroll(office, orl["s05"][0], "a/b?c#d&<e>", MARKUP)
    enroll(office, orl["s06"][0], "=1+1", FORMULA)
    click(office, "Try")
    expect(office.locator("input[type=file]")).to_have_count(1)
    office.locator("input[type=file]").set_input_files(clip)
    expect(office.get_by_text("2 alerts. 5 faces passed")).to_be_visible()

    expect(desk.locator(".sighting strong")).to_have_text([FORMULA, MARKUP])
    desk.get_by_role("button", name=MARKUP).click()
    pane = under_review(desk, MARKUP)
    expect(pane.get_by_alt_text("Enrolled still")).to_be_visible()
    expect(pane.get_by_alt_text("Face captured by door.mp4")).to_be_visible()
    pane.get_by_label("Note").fill("=2+2")
    click(pane, "Confirm")
    under_review(desk, FORMULA).get_by_label("Note").fill(MARKUP)
    click(pane, "Reject")
    expect(desk.locator(".sighting .badge")).to_have_text(["Rejected", "Confirmed"])
    reviews = [(each.review.decision, each.review.note) for each in site.client.alerts()]
    assert reviews == [(DECISION_REJECTED, MARKUP), (DECISION_CONFIRMED, "=2+2")]

    desk.get_by_label("Show").select_option("All")
    with downloaded(desk, "Export CSV").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["name"] for row in rows] == [f"'{FORMULA}", MARKUP]
    assert not [cell for row in rows for cell in row.values() if cell.startswith("=")]

    office.get_by_role("link", name=MARKUP).click()
    expect(office.get_by_role("heading", level=1)).to_have_text(MARKUP)
    settled(office)
    for each in (desk, office):
        expect(each.locator("b, [onerror], i:not(.bars i)")).to_have_count(0)
    click(office, "Erase")
    click(office, "Cancel")
    assert len(list(site.client.people())) == 2
    click(office, "Erase")
    click(office, "Erase for good")
    expect(office.get_by_role("row").get_by_role("link")).to_have_text([FORMULA])
    assert [each.person_id for each in site.client.people()] == ["=1+1"]
    expect(desk.locator(".sighting strong")).to_have_text([FORMULA])

    assert desk.evaluate("window.notReloaded")
    assert all(url.removeprefix("blob:").startswith(site.url) for url in requested)
    assert not [url for url in requested if key in url]
    logged = {each.action for each in site.client.audit() if each.actor == "<i>night</i>"}
    assert {ACTION_REVIEWED, ACTION_ERASED} <= logged


def tab_to(page, name):
    """Press Tab until the focus is on the control of this name. It has to show at every stop."""
    for _ in range(60):
        page.keyboard.press("Tab")
        words, ringed = page.evaluate(
            """() => {
              const it = document.activeElement;
              const words = it.ariaLabel ?? (it.labels?.[0] ?? it).innerText.split("\\n")[0];
              // A date's picker, inside its field, draws a ring of its own.
              const plain = it !== document.body && !it.type?.startsWith("date");
              return [words, !plain || getComputedStyle(it).outlineStyle !== "none"];
            }"""
        )
        assert ringed, words
        if words == name:
            return
    pytest.fail(f"Tab never reaches {name}")


def press(page, name):
    settled(page)
    tab_to(page, name)
    page.keyboard.press("Enter")


def choose(page, name, path):
    with page.expect_file_chooser() as choosing:
        press(page, name)
    choosing.value.set_files(path)


def test_a_shift_by_keyboard_alone(tab, site, orl, walks):
    page = tab()
    page.goto(site.url)
    expect(page.get_by_label("API key")).to_be_focused()
    page.keyboard.type(f"{site.key}\n")
    expect(page.locator(".connection")).to_have_text("Live")
    press(page, "People")
    press(page, "Enroll")
    choose(page, "Choose photos", orl["s05"][0])
    expect(page.get_by_label("Name")).to_be_focused()
    page.keyboard.type("Ada\n")
    expect(page.get_by_text("1 enrolled")).to_be_visible()
    press(page, "Try")
    choose(page, "Choose a file", walks["s05"])
    expect(page.get_by_text("1 alert.")).to_be_visible()

    press(page, "Review")
    under_review(page, "Ada")
    # The note holds the letters of every command.
    page.keyboard.type("njacket, scarf, run\nr")
    expect(page.locator(".sighting .badge")).to_have_text("Rejected")
    assert next(site.client.alerts()).review.note == "jacket, scarf, run"
    page.keyboard.press("u")
    expect(page.locator(".sighting .badge")).to_have_text("To review")
    assert not next(site.client.alerts()).HasField("review")
    under_review(page, "Ada")
    press(page, "Confirm")
    expect(page.locator(".sighting .badge")).to_have_text("Confirmed")
    expect(page.get_by_text("No sighting is open")).to_be_visible()

    page.keyboard.press("j")
    under_review(page, "Ada")
    press(page, "Ada")
    press(page, "Erase")
    expect(page.get_by_role("button", name="Cancel")).to_be_focused()
    page.keyboard.press("Escape")
    expect(page.get_by_role("button", name="Erase")).to_be_focused()
    page.keyboard.press("Enter")
    press(page, "Erase for good")
    expect(page.get_by_text("Nobody is enrolled yet")).to_be_visible()
    press(page, "Account: Maren")
    press(page, "Sign out")
    expect(page.get_by_label("API key")).to_be_focused()
    assert site.key not in page.evaluate("JSON.stringify([sessionStorage, localStorage])")
