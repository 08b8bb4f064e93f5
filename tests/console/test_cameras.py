"""A real stream, from adding its camera to the rates on the Status page."""

from contextlib import closing

import pytest
from playwright.sync_api import expect

from stillwatch.v1.alerts_pb2 import DECISION_REJECTED
from stillwatch.v1.cameras_pb2 import CAMERA_STATE_FAILING
from tests.support.browser import click, sign_in, under_review
from tests.support.nodes import wait_until
from tests.support.rtsp import CameraServer, record
from tests.support.scenes import scene

pytestmark = pytest.mark.system

SIZE = (640, 360)


@pytest.fixture
def stream(orl, tmp_path):
    """A server with a password, and its stream's address. s05 and a stranger take turns."""
    images = []
    for person in ("s05", "s16"):
        images += [
            scene(SIZE, (path, 90, 200 + 9 * n, 90)) for n, path in enumerate(orl[person][1:])
        ]
        images += [scene(SIZE)] * 11
    with closing(CameraServer(password="hunter2")) as server:
        playing = server.play("door", record(tmp_path / "door.mp4", images, 5, 1))
        yield server, playing.address.replace("//", "//viewer:hunter2@")


def test_a_camera_is_added_watched_changed_and_removed(tab, site, orl, stream):
    server, address = stream
    site.client.enroll("ada", orl["s05"][0])
    page = sign_in(tab(), site, name="cameras")
    click(page, "Add a camera")
    page.get_by_role("dialog").get_by_label("Camera id").fill("door")
    page.get_by_label("Stream address").fill(address)
    click(page, "Test the stream")
    expect(page.get_by_text("It works: 640")).to_be_visible()
    click(page, "Add")
    card = page.get_by_role("article", name="door")
    expect(card).to_contain_text("Watching")
    expect(card.get_by_alt_text("View from door")).to_be_visible()
    assert "hunter2" not in page.content()

    click(page, "Change door")
    page.get_by_text("More settings").click()
    page.get_by_label("False-alarm rate").fill("0.2")
    page.get_by_label("Width").fill("90")
    click(page, "Save")
    expect(card).to_contain_text("At most 0.2%")
    camera = site.client.camera("door")
    assert (camera.false_alarm_rate, camera.region.width) == (0.002, 0.9)
    expect(card).to_contain_text("Watching")

    page.get_by_role("link", name="Alerts").click()
    pane = under_review(page, "ada")
    expect(pane.get_by_alt_text("Face captured by door").first).to_be_visible()
    wait_until(lambda: site.client.status().rates.unmatched_tracks_last_day, "a stranger", 120)
    server.process.stop()
    wait_until(lambda: site.client.camera("door").status.state == CAMERA_STATE_FAILING, "failure")
    page.goto(site.address("cameras"))
    expect(card).to_contain_text("Failing")
    expect(card.get_by_alt_text("View from door")).to_have_count(0)
    click(page, "Status")
    expect(page.get_by_text("1 camera needs attention")).to_be_visible()
    rates = site.client.status().rates.measured["door"]
    cells = page.get_by_role("region", name="Rates by camera").get_by_role("cell")
    expect(cells).to_contain_text(["door", "0.2%", "Not yet", "%"])
    shown = float(cells.last.inner_text().removesuffix("%"))
    assert shown == pytest.approx(100 * rates.expected_miss_rate, rel=0.05)
    click(page, "Cameras")
    click(page, "Remove door")
    click(page, "Remove")
    expect(page.get_by_text("No cameras yet")).to_be_visible()
    assert not site.client.cameras()

    # Rejected alerts are counted among the strangers who passed, and not among the alerts.
    alert_ids = [each.alert_id for each in site.client.alerts()]
    rejected = len(site.client.review_alerts(alert_ids, DECISION_REJECTED))
    strangers = site.client.status().rates.unmatched_tracks_last_day + rejected
    click(page, "Status")
    figure = page.locator(".figure", has_text="Rejected")
    expect(figure).to_contain_text(f"among {strangers} strangers")
    shown = float(figure.locator("strong").inner_text().removesuffix("%"))
    assert shown == pytest.approx(100 * rejected / strangers, abs=0.5)
    expect(page.get_by_text("Every service is running")).to_be_visible()


def test_a_measured_rate_says_when_it_is_a_bound_and_when_the_threshold_was_raised(page):
    measured = {
        "door": {"set": 0.003, "tracks": 400, "measured": 0.0075, "measured_is_bound": True},
        "gate": {"set": 0.003, "tracks": 5000, "measured": 0.0028, "uncorrected": 0.041},
    }
    page.evaluate(
        """async (measured) => {
          const { cameraRates } = await import("./pages/status/rates.js");
          document.querySelector("main").replaceChildren(cameraRates({ measured }));
        }""",
        measured,
    )
    door, gate = page.locator("tbody tr").all_text_contents()
    assert "Under 0.75%on 400 passers-by" in door
    assert "raised" not in door
    assert "0.28%on 5,000 passers-byThreshold raised: the built-in one would flag 4.1%" in gate
