"""Enrolling, finding, changing and exporting people."""

import json
import shutil
import zipfile
from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect

from stillwatch.importing.manifest import PHOTO_SUFFIXES, VIDEO_SUFFIXES, read_entries
from stillwatch.limits import MAX_PHOTO_BYTES
from stillwatch.v1.alerts_pb2 import DECISION_REJECTED
from tests.support.browser import click, downloaded, sign_in, under_review

pytestmark = pytest.mark.system


def drop(page, *paths):
    """As from a file manager. Playwright itself cannot drop a folder."""
    box = page.locator(".drop").bounding_box()
    data = {"items": [], "files": list(map(str, paths)), "dragOperationsMask": 1}
    drag = {"x": box["x"] + 20, "y": box["y"] + 20, "data": data}
    devtools = page.context.new_cdp_session(page)
    for step in ("dragEnter", "dragOver", "drop"):
        devtools.send("Input.dispatchDragEvent", {"type": step, **drag})


def face_counts(site):
    return {person.person_id: person.face_count for person in site.client.people()}


@pytest.fixture
def folder(orl, walks, tmp_path):
    copies = {
        "ada/1.pgm": orl["s05"][0],
        "ada/2.pgm": orl["s05"][1],
        "ada again.PGM": orl["s05"][2],
        "Zoë.v2.pgm": orl["s06"][0],
        "walker.mp4": walks["s12"],
        "._ada.pgm": orl["s16"][0],
        "__MACOSX/ada.pgm": orl["s16"][0],
    }
    for name, source in copies.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        shutil.copy(source, tmp_path / name)
    (tmp_path / "notes.txt").write_text("A stray file.")
    (tmp_path / "scan.jpg").write_text("%PDF-1.7")
    (tmp_path / "empty.png").touch()
    with (tmp_path / "huge.jpg").open("wb") as huge:
        huge.truncate(MAX_PHOTO_BYTES + 1)
    return tmp_path


@pytest.mark.parametrize("how", ["dropped", "picked"])
def test_a_folder_enrolls_as_on_the_command_line_with_each_refusals_reason(tab, site, folder, how):
    page = sign_in(tab(), site, name="enroll")
    expect(page.locator(".drop")).to_be_visible()
    if how == "dropped":
        drop(page, folder)
    else:
        page.locator("input[webkitdirectory]").set_input_files(folder)
    expect(page.get_by_text("8 files of 7 people")).to_contain_text("will be skipped")
    assert not face_counts(site)
    click(page, "Enroll")
    expect(page.get_by_text("8 of 8 files")).to_contain_text("3 refused")

    rows = page.get_by_role("row")
    expect(rows.filter(has_text="scan.jpg")).to_contain_text("PDF")
    expect(rows.filter(has_text="empty.png")).to_contain_text("The file is empty")
    expect(rows.filter(has_text="huge.jpg")).to_contain_text("over the limit of 64 MiB")
    expect(rows.filter(has_text="Looks like").first).to_contain_text("ada again")
    ids = {entry.person_id for entry in read_entries(folder)} - {"scan", "empty", "huge"}
    assert set(face_counts(site)) == ids
    assert face_counts(site)["ada"] == 2


def test_folders_dropped_together_are_each_a_person(tab, site, orl):
    page = sign_in(tab(), site, name="enroll")
    expect(page.locator(".drop")).to_be_visible()
    drop(page, orl["s05"][0].parent, orl["s06"][0].parent)
    expect(page.get_by_text("20 files of 2 people: s05, s06.")).to_be_visible()


def test_the_consoles_kinds_of_file_are_the_sites(page):
    known = page.evaluate("import('./parts/files.js').then((files) => ({ ...files }))")
    assert set(known["PHOTO_SUFFIXES"]) == PHOTO_SUFFIXES
    assert set(known["VIDEO_SUFFIXES"]) == VIDEO_SUFFIXES
    assert known["MAX_PHOTO_BYTES"] == MAX_PHOTO_BYTES


def test_search_and_pages(tab, site, orl):
    for number in range(27):
        site.client.enroll(f"p{number:02}", orl["s05"][0], name=f"100% no. {number}")
    page = sign_in(tab(), site, name="people")
    links = page.get_by_role("row").get_by_role("link")
    expect(links).to_have_count(25)
    expect(page.locator(".face img").first).to_be_visible()
    expect(page.locator(".face").last).to_be_empty()
    click(page, "Next")
    expect(links).to_have_text(["100% no. 25", "100% no. 26"])
    page.get_by_label("Name or id").fill("% NO. 7")
    expect(links).to_have_text(["100% no. 7"])


def test_lists_reason_and_expiry(tab, site, orl):
    site.client.enroll("ada", orl["s05"][0])
    page = sign_in(tab(timezone_id="Asia/Tokyo"), site, name="watchlists")
    click(page, "New watchlist")
    page.get_by_role("dialog").get_by_label("Name").fill("barred")
    click(page, "Create")
    expect(page.get_by_role("button", name="Delete barred")).to_be_visible()

    def edit(**fields):
        page.goto(site.address("person", id="ada"))
        click(page, "Edit")
        page.get_by_label("barred").check()
        for label, value in fields.items():
            page.get_by_label(label).fill(value)
        click(page, "Save")
        expect(page.get_by_role("dialog")).to_have_count(0)
        return site.client.person("ada").person

    person = edit(Reason="Incident 114", Expires="2099-03-01")
    assert (person.reason, person.watchlists) == ("Incident 114", ["barred", "default"])
    assert person.expire_time.ToDatetime(UTC) == datetime(2099, 3, 1, 14, 59, 59, tzinfo=UTC)
    expect(page.get_by_text("1 Mar 2099, 23:59:59")).to_be_visible()
    assert edit(Name="Ada").expire_time == person.expire_time
    expect(page.get_by_role("heading", level=1)).to_have_text("Ada")
    assert not edit(Expires="").HasField("expire_time")


def test_a_persons_sightings_negatives_and_export(page, site, passes):
    alert = passes("s05")
    click(under_review(page, "s05"), "Reject")
    expect(page.locator(".sighting .badge")).to_have_text("Rejected")
    page.goto(site.address("person", id="s05"))
    expect(page.get_by_role("region", name="Sightings")).to_contain_text("Rejected")

    with zipfile.ZipFile(downloaded(page, "Export")) as archive:
        assert archive.testzip() is None
        assert archive.namelist() == [each.path for each in site.client.export_person("s05")]
        assert json.loads(archive.read("person.json"))["person_id"] == "s05"

    negatives = page.get_by_role("region", name="Rejected look-alikes")
    negatives.locator(".face").scroll_into_view_if_needed()
    expect(negatives.get_by_alt_text("Rejected face from door")).to_be_visible()
    click(negatives, "Remove")
    click(page.get_by_role("dialog"), "Remove")
    expect(negatives).to_contain_text("None.")
    assert site.client.alert(alert.alert_id).alert.review.decision == DECISION_REJECTED
