"""Signing in, what each role sees, the smaller pages, and what holds for all of them."""

import cv2
import pytest
from PIL import Image
from playwright.sync_api import expect

from stillwatch.v1.access_pb2 import ROLE_OPERATOR, ROLE_READ_ONLY
from stillwatch.v1.cameras_pb2 import Camera
from tests.support.browser import DESKTOP, PHONE, click, settled, sign_in
from tests.support.scenes import scene

pytestmark = pytest.mark.system

LONG = "W" * 200
PAGES = {
    "alerts": {},
    "people": {},
    "person": {"id": "s05"},
    "enroll": {},
    "watchlists": {},
    "cameras": {},
    "try": {},
    "status": {},
    "audit": {},
}
# Controls that have no name, and the contrast of the faintest text (WCAG 2.2, 1.4.3).
INSPECT = """() => {
  const shown = [...document.querySelectorAll("body *")].filter((it) => it.checkVisibility());
  const named = (it) =>
    it.ariaLabel || it.labels?.length || (it.matches("a,button") && it.innerText);
  const light = (colour) => colour.match(/[\\d.]+/g).slice(0, 3).map((value) => value / 255)
    .map((value) => (value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4))
    .reduce((sum, value, index) => sum + value * [0.2126, 0.7152, 0.0722][index], 0.05);
  const behind = (it, colour = getComputedStyle(it).backgroundColor) =>
    colour.endsWith(", 0)") ? behind(it.parentElement) : colour;
  const ratios = shown.filter((it) => [...it.childNodes].some((child) => child instanceof Text))
    .map((it) => light(getComputedStyle(it).color) / light(behind(it)));
  return {
    unnamed: shown.filter((it) => it.matches("a, button, input, select") && !named(it)).length,
    contrast: Math.min(...ratios.map((ratio) => Math.max(ratio, 1 / ratio))),
    overflow: document.documentElement.scrollWidth - document.documentElement.clientWidth,
  };
}"""


@pytest.mark.parametrize(("viewport", "theme"), [(DESKTOP, "light"), (PHONE, "dark")])
def test_every_page_fits_is_labelled_and_legible(tab, site, passes, viewport, theme):
    passes("s05", LONG)
    site.client.update_person("s05", name=LONG, watchlists=[LONG], reason=LONG * 10)
    site.client.put_camera(Camera(camera_id=LONG, false_alarm_rate=0.001))
    page = sign_in(tab(viewport, color_scheme=theme), site)
    for name, query in PAGES.items():
        page.goto(site.address(name, **query))
        expect(page.get_by_role("heading", level=1)).to_be_visible()
        settled(page)
        found = page.evaluate(INSPECT)
        assert (found["unnamed"], found["overflow"]) == (0, 0), name
        assert found["contrast"] >= 4.5, name
    site.client.remove_camera(LONG)


def test_a_wrong_key_is_refused_and_a_revoked_one_is_signed_out(tab, site):
    made, page = site.client.create_key("temp", ROLE_OPERATOR), tab()
    page.goto(site.url)
    for wrong, why in [("“pasted”", "That is not a key"), (made.secret[:-1], "API key is not")]:
        page.get_by_label("API key").fill(wrong)
        click(page, "Sign in")
        expect(page.get_by_role("alert")).to_contain_text(why)
    sign_in(page, site, made.secret)
    page.reload()
    expect(page.locator(".connection")).to_have_text("Live")
    site.client.revoke_key(made.key.key_id)
    expect(page.get_by_text("You were signed out")).to_be_visible()
    assert all("401" in error for error in page.errors)
    page.errors.clear()


def test_a_limited_read_only_key_is_offered_only_what_it_may_do(tab, site, passes):
    passes("s05")
    passes("s06")
    site.client.update_person("s05", watchlists=["staff"])
    page = sign_in(tab(), site, site.client.create_key("lobby", ROLE_READ_ONLY, ["staff"]).secret)
    tabs = page.get_by_role("navigation", name="Pages").get_by_role("link")
    expect(tabs).to_have_text(["Alerts", "People", "Cameras", "Status"])
    expect(page.locator(".sighting strong")).to_have_text(["s05"])
    expect(page.get_by_alt_text("Enrolled still")).to_be_visible()
    page.keyboard.press("c")
    for name, query in PAGES.items():
        page.goto(site.address(name, **query))
        expect(page.get_by_role("heading", level=1)).to_be_visible()
        settled(page)
        offered = page.locator("main :is(button, .button):not(.sighting):visible").all_inner_texts()
        assert set(offered) <= {"Shortcuts", "Watchlists"}, name
    expect(page.get_by_text("Your key's role cannot use this page")).to_be_visible()


def test_boxes_lie_on_the_faces_of_a_photo_stored_sideways(tab, site, orl, tmp_path):
    site.client.enroll("ada", orl["s05"][0])
    upright = scene((1600, 900), (orl["s05"][1], 260, 100, 80), (orl["s16"][0], 200, 1100, 500))
    exif = Image.Exif()
    exif[0x0112] = 6
    sideways = Image.fromarray(cv2.rotate(upright, cv2.ROTATE_90_COUNTERCLOCKWISE))
    sideways.save(photo := tmp_path / "two.jpg", exif=exif)
    page = sign_in(tab(), site, name="try")
    page.locator("input[type=file]").set_input_files(photo)
    findings = page.locator(".findings li")
    expect(findings).to_contain_text(["Resembles ada", "No match"])

    picture = page.locator(".boxed img").bounding_box()
    scale = 1600 / picture["width"]
    for drawn, face in zip(page.locator(".box").all(), site.client.identify(photo), strict=True):
        box = drawn.bounding_box()
        place = [box["x"] - picture["x"], box["y"] - picture["y"], box["width"], box["height"]]
        wanted = [face.box.x, face.box.y, face.box.width, face.box.height]
        assert [scale * each for each in place] == pytest.approx(wanted, abs=3)

    page.locator("input[type=file]").set_input_files(orl["s05"][2])
    expect(page.get_by_text("This browser cannot show")).to_be_visible()
    expect(findings).to_contain_text(["Resembles ada"])
    assert not list(site.client.alerts())


def test_the_audit_log_is_filtered(tab, site, orl):
    site.client.enroll("gone", orl["s05"][0])
    site.client.remove_person("gone")
    page = sign_in(tab(), site, name="audit", person="gone")
    rows = page.locator("tbody tr")
    expect(rows).to_contain_text(["Erased", "Enrolled"])
    page.get_by_label("Action").select_option("Erased")
    expect(rows).to_have_count(1)
    expect(rows).to_contain_text("Maren")
