"""A person's faces: where each came from, removing one, and adding an alert's."""

import pytest
from playwright.sync_api import expect

from stillwatch.v1.alerts_pb2 import DECISION_CONFIRMED
from stillwatch.v1.people_pb2 import FACE_SOURCE_ALERT, FACE_SOURCE_FILE
from tests.support.browser import click, sign_in, under_review

pytestmark = pytest.mark.system


def tiles(page):
    return page.get_by_role("region", name="Faces").locator("figure")


def sources(site, person_id):
    return [face.source for face in site.client.faces(person_id)]


def test_faces_are_listed_with_their_origin_and_removed_one_by_one(tab, site, passes):
    alert = passes("s05")
    site.client.review_alerts([alert.alert_id], DECISION_CONFIRMED)
    page = sign_in(tab(), site, name="person", id="s05")
    expect(tiles(page)).to_contain_text(["From a photo or video", "From a confirmed alert"])
    expect(tiles(page).last.get_by_role("link")).to_contain_text("door")

    click(page, "Remove face 2")
    click(page.get_by_role("dialog"), "Remove")
    expect(tiles(page)).to_have_count(1)
    assert sources(site, "s05") == [FACE_SOURCE_FILE]

    click(page, "Remove face 1")
    expect(page.get_by_role("dialog")).to_contain_text("their last enrolled face")
    click(page.get_by_role("dialog"), "Remove")
    expect(page.get_by_text("Not watched until a photo is added")).to_be_visible()
    assert not sources(site, "s05")

    page.goto(site.address("alerts", show="all", open=alert.sighting_id))
    pane = under_review(page, "s05")
    expect(pane).to_contain_text("No usable photo")
    click(pane, "Reject")
    expect(page.locator(".sighting .badge")).to_have_text("Rejected")


def test_a_confirmed_alerts_face_is_added_from_its_review(tab, site, passes):
    alert = passes("s05")
    site.client.review_alerts([alert.alert_id], DECISION_CONFIRMED)
    page = sign_in(tab(), site, show="all", open=alert.sighting_id)
    click(under_review(page, "s05"), "Add face…")
    page.keyboard.press("r")
    click(page.get_by_role("dialog"), "Add face")
    expect(page.get_by_text("The face has been added.")).to_be_visible()
    assert sources(site, "s05") == [FACE_SOURCE_FILE, FACE_SOURCE_ALERT]
    assert site.client.alert(alert.alert_id).alert.review.decision == DECISION_CONFIRMED
    expect(page.get_by_text("Not saved")).to_have_count(0)


def test_an_alerts_face_that_is_unlike_the_person_has_to_be_forced(tab, site, passes, orl):
    passes("s05")
    site.client.enroll("s05", orl["s16"][0], replace=True)
    page = sign_in(tab(), site, name="person", id="s05")
    click(page, "Add face…")
    click(page.get_by_role("dialog"), "Add face")
    expect(page.get_by_text("The face is unlike the other faces of 's05'")).to_be_visible()
    assert sources(site, "s05") == [FACE_SOURCE_FILE]
    click(page, "Add anyway")
    expect(tiles(page)).to_contain_text(["From a photo or video", "Added from an alert"])
    expect(page.get_by_role("region", name="Sightings").get_by_role("table")).to_be_visible()
    expect(page.get_by_role("button", name="Add face…")).to_have_count(0)
    assert all("400" in error for error in page.errors)
    page.errors.clear()
