"""A decision reaches only what the guard has seen, and the feed misses nothing."""

from contextlib import closing

import pytest
from playwright.sync_api import expect

from stillwatch.settings import Settings
from stillwatch.v1.alerts_pb2 import (
    DECISION_CONFIRMED,
    DECISION_REJECTED,
    DECISION_UNSPECIFIED,
    AlertFilter,
)
from tests.support.browser import (
    PHONE,
    ServedSite,
    click,
    downloaded,
    settled,
    sign_in,
    under_review,
)
from tests.support.filler import fill

pytestmark = pytest.mark.system


def decisions(site, *alerts):
    return [site.client.alert(each.alert_id).alert.review.decision for each in alerts]


def states(page):
    return expect(page.locator(".sighting .badge"))


def test_what_arrives_takes_neither_the_key_nor_the_row_under_the_pointer(page, site, passes):
    first = passes("s05")
    under_review(page, "s05")
    row = page.get_by_role("button", name="s05")
    row.hover()
    place = row.bounding_box()
    second = passes("s06")
    expect(page.get_by_text("1 new")).to_be_visible()
    assert row.bounding_box() == place
    page.mouse.move(0, 0)
    expect(page.locator(".sighting strong")).to_have_text(["s06", "s05"])

    page.keyboard.press("c")
    states(page).to_have_text(["To review", "Confirmed"])
    assert decisions(site, first, second) == [DECISION_CONFIRMED, DECISION_UNSPECIFIED]


def test_a_held_or_doubled_key_decides_one_sighting(page, site, passes):
    first = passes("s05")
    under_review(page, "s05")
    second = passes("s06")
    states(page).to_have_count(2)
    # The second press comes in the first frame that shows the next face.
    page.evaluate(
        """new MutationObserver((_, watching) => {
          if (!document.querySelector(".review h2")?.textContent.includes("s06")) return;
          if (document.querySelectorAll(".review img").length < 2) return;
          watching.disconnect();
          const press = new KeyboardEvent("keydown", { key: "r", bubbles: true });
          requestAnimationFrame(() => setTimeout(() => document.body.dispatchEvent(press), 50));
        }).observe(document.body, { childList: true, subtree: true })"""
    )
    page.keyboard.down("r")
    under_review(page, "s06")
    page.keyboard.down("r")
    page.wait_for_timeout(500)
    assert decisions(site, first, second) == [DECISION_REJECTED, DECISION_UNSPECIFIED]


def test_a_sighting_is_decided_as_one_but_not_an_alert_that_joined_it_unseen(tab, site, passes):
    door, hall = passes("s05", "door"), passes("s05", "hall")
    page = sign_in(tab(), site)
    pane = under_review(page, "s05")
    expect(pane).to_contain_text("covers 2 of 2 alerts")
    yard = passes("s05", "yard")
    expect(pane.get_by_role("button", name="Show 1 newer alert")).to_be_visible()
    page.keyboard.press("c")
    expect(pane.get_by_text("Confirmed")).to_have_count(2)
    assert decisions(site, door, hall, yard) == [*[DECISION_CONFIRMED] * 2, DECISION_UNSPECIFIED]
    states(page).to_have_text(["To review"])

    page.keyboard.press("s")
    expect(pane).to_contain_text("covers 1 of 3 alerts")
    page.keyboard.press("r")
    states(page).to_have_text(["Mixed"])
    assert decisions(site, door, hall, yard) == [*[DECISION_CONFIRMED] * 2, DECISION_REJECTED]


def test_faces_that_are_unticked_or_below_the_fold_stay_open(tab, site, passes):
    alerts = [passes("s05", camera) for camera in ("a", "b", "c", "d")]
    page = sign_in(tab(PHONE), site)
    page.get_by_role("button", name="s05").click()
    pane = under_review(page, "s05")
    expect(pane).to_contain_text("covers 1 of 4 alerts. Scroll to see the others.")
    pane.locator(".capture").nth(1).evaluate("(it) => it.scrollIntoView()")
    expect(pane).to_contain_text("covers 2 of 4 alerts")
    pane.get_by_role("checkbox").nth(1).uncheck()
    click(pane, "Reject")
    expect(pane.get_by_text("Rejected")).to_have_count(1)
    assert decisions(site, *alerts) == [DECISION_REJECTED, *[DECISION_UNSPECIFIED] * 3]


def test_a_face_that_has_not_loaded_cannot_be_decided(tab, site, passes):
    alert, page, held = passes("s05"), tab(), []
    page.route("**/GetAlert", lambda route: held.append(route))
    sign_in(page, site)
    expect(page.get_by_alt_text("Enrolled still")).to_be_visible()
    page.wait_for_timeout(1000)
    page.keyboard.press("c")
    page.wait_for_timeout(300)
    assert decisions(site, alert) == [DECISION_UNSPECIFIED]
    held[0].abort()
    expect(page.get_by_text("A face did not load")).to_be_visible()
    page.errors.remove("Failed to load resource: net::ERR_FAILED")
    page.unroute("**/GetAlert")
    click(page, "Try again")
    under_review(page, "s05")


def test_another_guards_review_shows_and_an_undo_brings_it_back(page, tab, site, passes):
    alert = passes("s05")
    pane, other = under_review(page, "s05"), sign_in(tab(), site)
    under_review(other, "s05").get_by_label("Note").fill("I know her")
    click(other, "Confirm")
    expect(pane).to_contain_text("I know her")
    expect(pane.get_by_role("button", name="Reject")).to_be_disabled()

    pane.get_by_role("checkbox").check()
    click(pane, "Reject")
    states(other).to_have_text(["Rejected"])
    click(page, "Undo")
    states(page).to_have_text(["Confirmed"])
    assert site.client.alert(alert.alert_id).alert.review.note == "I know her"


def test_close_matches_are_shown(page, site, orl, passes):
    site.client.enroll("twin", orl["s05"][0])
    alert = passes("s05")
    expect(page.locator(".sighting")).to_contain_text("Close matches")
    others = under_review(page, alert.person_id).locator(".close-matches")
    expect(others.get_by_role("link")).to_have_text(alert.close_matches[0].person_id)
    expect(others.locator("img")).to_be_visible()


def test_filters_last_through_a_reload_and_what_they_hide_is_counted(page, site, passes):
    passes("s05", "door")
    passes("s06", "hall")
    expect(page.locator(".sighting strong")).to_have_count(2)
    page.get_by_label("Person id").fill("s05")
    page.wait_for_url(lambda url: "person=s05" in url)
    expect(page.locator(".sighting strong")).to_have_text(["s05"])
    page.reload()
    expect(page.locator(".connection")).to_have_text("Live")
    passes("s12", "door")
    expect(page).to_have_title("(1) Alerts · Stillwatch")
    expect(page.locator(".sighting strong")).to_have_text(["s05"])
    page.get_by_label("Until").fill("2001-01-01T00:00")
    expect(page.get_by_text("No alerts match these filters")).to_be_visible()
    page.get_by_role("link", name="Alerts").click()
    expect(page.locator(".sighting strong")).to_have_text(["s12", "s06", "s05"])
    expect(page).to_have_title("Alerts · Stillwatch")


def test_the_feed_says_when_it_is_lost_and_goes_on_from_its_cursor(page, site, passes):
    first = passes("s05")
    pane = under_review(page, "s05")
    page.route("**/WatchAlerts", lambda route: route.abort())
    site.process.stop()
    expect(page.locator(".connection")).to_have_text("Offline")
    expect(page.get_by_text("New alerts cannot arrive")).to_be_visible()
    page.keyboard.press("c")
    expect(pane).to_contain_text("Not saved. Stillwatch does not answer.")
    click(page, "People")
    expect(page.get_by_text("Stillwatch does not answer.")).to_be_visible()

    site.restart()
    second = passes("s06")
    page.unroute("**/WatchAlerts")
    expect(page).to_have_title("(1) People · Stillwatch")
    expect(page.locator(".connection")).to_have_text("Live")
    click(page, "Try again")
    expect(page.get_by_role("link", name="s06")).to_be_visible()
    settled(page)
    assert decisions(site, first, second) == [DECISION_UNSPECIFIED] * 2
    # A server that is stopping or starting answers 503.
    assert [each for each in page.errors if "net::ERR_" not in each and " 503 " not in each] == []
    page.errors.clear()


def test_more_tabs_than_a_browser_has_connections_all_hear(page, site, passes):
    others = [sign_in(page.context.new_page(), site) for _ in range(7)]
    passes("s05")
    for each in (page, *others):
        expect(each.locator(".sighting")).to_have_count(1)
    page.close()
    passes("s06")
    for each in others:
        expect(each.locator(".sighting")).to_have_count(2)


def test_pages_and_the_export_hold_every_alert_of_a_long_list(tab, tmp_path):
    fill(Settings(home=tmp_path), person_count=100, alert_count=6000)
    with closing(ServedSite(tmp_path)) as site:
        waiting = list(site.client.alerts(AlertFilter(decision=DECISION_UNSPECIFIED)))
        page, shown = sign_in(tab(), site), []
        for number in (1, 2, 3):
            expect(page.get_by_text(f"Page {number}")).to_be_visible()
            shown += [row.get_attribute("data-sighting") for row in page.locator("li").all()]
            if number < 3:
                click(page, "Older")
        expect(page.get_by_role("button", name="Older")).to_be_disabled()
        assert [*dict.fromkeys(shown)] == [*dict.fromkeys(each.sighting_id for each in waiting)]
        assert len(downloaded(page, "Export CSV").read_text().splitlines()) == 1 + len(waiting)
        page.close()


@pytest.mark.parametrize(
    ("rate", "is_bound", "word", "odds"),
    [
        (0.3, False, "Weak", "About 1 stranger in 3 "),
        (0.0011, False, "Weak", "About 1 stranger in 900 "),
        (0.00034, False, "Moderate", "About 1 stranger in 2,000 "),
        (1 / 450, True, "Strong", "Under 1 stranger in 400 "),
        (1 / 65_000, True, "Strong", "Under 1 stranger in 60,000 "),
    ],
)
def test_strength_is_never_overstated(page, rate, is_bound, word, odds):
    likeness = f"LIKENESS_{word.upper()}"
    said = page.evaluate(
        """async (match) => {
          const { strength, odds } = await import("./parts/matches.js");
          return `${strength(match).textContent}. ${odds(match)}`;
        }""",
        {"stranger_rate": rate, "stranger_rate_is_bound": is_bound, "likeness": likeness},
    )
    assert said.startswith(f"{word} likeness. {odds}")


def test_the_odds_stop_where_the_sites_measurement_does(page, passes):
    alert = passes("s05")
    assert alert.stranger_rate_is_bound
    said = under_review(page, "s05").get_by_text("Under 1 stranger in").inner_text()
    strangers = int(said.split()[4].replace(",", ""))
    assert 0.5 < strangers * alert.stranger_rate <= 1
