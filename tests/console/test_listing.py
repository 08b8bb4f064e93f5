"""Renaming lists, moving people, and those who are not watched."""

from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect

from stillwatch.v1.enrollment_pb2 import Enrollee
from stillwatch.v1.people_pb2 import PERSON_STATE_EXPIRED, PERSON_STATE_WATCHED
from tests.support.browser import click, sign_in
from tests.support.nodes import wait_until

pytestmark = pytest.mark.system

MARKUP = "<b>old</b>"


def lists(site):
    return {person.person_id: list(person.watchlists) for person in site.client.people()}


def row(page, text):
    return page.get_by_role("row").filter(has_text=text)


def stamps(within):
    times = within.locator("time").all()
    return [datetime.fromisoformat(each.get_attribute("datetime")) for each in times]


def test_a_list_is_renamed_and_people_are_moved(tab, site, orl):
    for person in ("s05", "s06", "s12"):
        site.client.enroll(person, orl[person][0], watchlists=[MARKUP])
    site.client.create_watchlist("staff")
    page = sign_in(tab(), site, name="watchlists")
    dialog = page.get_by_role("dialog")
    click(page, f"Rename {MARKUP}")
    dialog.get_by_label("New name").fill("STAFF")
    click(dialog, "Rename")
    expect(dialog).to_contain_text("There is a watchlist 'staff' already")
    expect(page.locator("b")).to_have_count(0)
    dialog.get_by_label("New name").fill("barred")
    click(dialog, "Rename")
    click(page, "barred")

    page.get_by_label("Tick s05").check()
    page.get_by_label("Name or id").fill("s12")
    expect(page.locator("tbody tr")).to_have_count(1)
    click(page, "Tick this page")
    expect(page.get_by_label("Tick s12")).to_be_checked()
    click(page, "Move…")
    dialog.get_by_role("combobox").last.select_option("staff")
    click(dialog, "Move")
    expect(page.get_by_text("Moved 2 people.")).to_be_visible()
    assert lists(site) == {"s05": ["staff"], "s06": ["barred"], "s12": ["staff"]}

    click(page, "Watchlists")
    click(page, "Move everyone on staff")
    dialog.get_by_role("combobox").last.select_option("barred")
    click(dialog, "Move")
    expect(page.get_by_role("button", name="Delete staff")).to_be_visible()
    assert list(lists(site).values()) == [["barred"]] * 3
    assert all("409" in error for error in page.errors)
    page.errors.clear()


def test_people_with_no_usable_photo_are_counted_and_shown(tab, site, orl):
    site.client.enroll("ada", orl["s05"][0])
    site.client.enroll_without_photo(Enrollee(person_id="bob"), f"no face in {MARKUP}")
    page = sign_in(tab(), site, name="status")
    click(page, "1 person has no usable photo")
    expect(page.locator("tbody tr")).to_contain_text(["bob"])
    expect(row(page, "bob")).to_contain_text(f"No usable photoNo face in {MARKUP}.")
    expect(row(page, "ada")).to_have_count(0)
    expect(page.get_by_text("1 person has no usable photo")).to_be_visible()

    click(page, "bob")
    click(page, "Add photo")
    page.locator("input[multiple]").set_input_files(orl["s06"][0])
    click(page, "Enroll")
    expect(page.get_by_text("1 updated")).to_be_visible()
    click(page, "Status")
    expect(page.get_by_text("the whole list can be searched")).to_be_visible()


def test_people_who_left_are_shown_and_can_be_put_back_or_erased(tab, site, orl):
    later = datetime(2099, 3, 1, 9, 30, tzinfo=UTC)
    site.client.enroll("bob", orl["s06"][0], expires=later)
    site.client.enroll("cy", orl["s12"][0])
    site.client.enroll("ada", orl["s05"][0], expires=datetime.now(UTC) + timedelta(seconds=4))
    site.client.unlist_person("bob")
    site.client.unlist_person("cy")
    wait_until(lambda: site.client.person("ada").person.state == PERSON_STATE_EXPIRED, "expiry")
    page = sign_in(tab(), site, name="people", show="left")
    for person_id, cause in [("ada", "Expired"), ("bob", "Taken off the list")]:
        expect(row(page, person_id)).to_contain_text(cause)
        left, erased = stamps(row(page, person_id))[:2]
        assert left == site.client.person(person_id).person.leave_time.ToDatetime(UTC)
        assert (erased - left) / timedelta(days=1) == pytest.approx(7, abs=0.01)

    for person_id in ("ada", "bob"):
        page.goto(site.address("person", id=person_id))
        expect(page.get_by_role("heading", level=1)).to_have_text(person_id)
        expect(page.get_by_text("To be erased on")).to_be_visible()
        expect(page.get_by_role("link", name="Add photo")).to_have_count(0)
        click(page, "Put back")
        if person_id == "ada":
            expect(page.get_by_role("dialog").locator("input:invalid")).to_have_count(1)
            page.get_by_label("Never expires").check()
        click(page.get_by_role("dialog"), "Put back")
        expect(page.get_by_text("Watched", exact=True)).to_be_visible()
    ada, bob = site.client.people()
    assert ada.state == bob.state == PERSON_STATE_WATCHED
    assert not ada.HasField("expire_time")
    assert bob.expire_time.ToDatetime(UTC) == later

    page.goto(site.address("person", id="cy"))
    expect(page.get_by_role("heading", level=1)).to_have_text("cy")
    click(page, "Erase")
    click(page, "Erase for good")
    expect(page.get_by_role("row").get_by_role("link")).to_have_text(["ada", "bob"])
