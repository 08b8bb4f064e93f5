"""Enrolling gives a face to the person whom the user means, and to nobody else."""

import shutil

import cv2
import pytest
from playwright.sync_api import expect

from tests.support.browser import click, sign_in
from tests.support.scenes import scene

pytestmark = pytest.mark.system


@pytest.fixture
def photo(orl, tmp_path):
    """Saves an ORL photo under a name."""

    def saved(name, person, index=0):
        (path := tmp_path / "photos" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(orl[person][index], path)
        return path

    return saved


@pytest.fixture
def pair(orl, tmp_path):
    """s16 on the left, and s05 on the right."""
    picture = scene((900, 400), (orl["s16"][0], 160, 60, 60), (orl["s05"][1], 150, 560, 70))
    cv2.imwrite(str(path := tmp_path / "pair.jpg"), picture)
    return path


def choose(page, *paths):
    page.locator("input[multiple]").set_input_files(paths)


def result(page):
    return page.get_by_role("region", name="Results").get_by_role("status")


def named(site, photo):
    return [face.match.person_id for face in site.client.identify(photo)]


def records(site):
    return {each.person_id: (each.name, each.face_count) for each in site.client.people()}


def test_a_second_image_jpg_is_a_second_person(tab, site, photo):
    page = sign_in(tab(), site, name="enroll")
    # The faces are alike, so they stay two people only because the console sends INTENT_NEW.
    for index, name in enumerate(["Ada", "Her twin"]):
        choose(page, photo(f"{index}/image.jpg", "s05", index))
        page.get_by_label("Name").fill(name)
        click(page, "Enroll")
        expect(result(page)).to_contain_text("1 refused" if index else "1 enrolled")
    expect(page.get_by_role("row").last).to_contain_text("is taken by another person")
    assert records(site) == {"image": ("Ada", 1)}

    click(page, "Use another id…")
    page.get_by_role("dialog").get_by_label("Person id").fill("twin")
    click(page.get_by_role("dialog"), "Enroll")
    expect(result(page)).to_have_text("1 of 1 file: 1 enrolled.")
    assert records(site) == {"image": ("Ada", 1), "twin": ("Her twin", 1)}


def test_two_files_of_one_name_chosen_together_are_two_people(tab, site, photo):
    page = sign_in(tab(), site, name="enroll")
    choose(page, photo("a/image.jpg", "s05", 0), photo("b/image.jpg", "s05", 1))
    expect(page.get_by_text("2 files of 2 people")).to_be_visible()
    click(page, "Enroll")
    expect(result(page)).to_contain_text("1 enrolled, 1 refused")
    assert records(site) == {"image": ("", 1)}


def test_further_photos_change_no_name_and_make_no_person(tab, site, photo, orl):
    site.client.enroll("ada", orl["s05"][0], name="Ada", reason="Incident 114")
    page = sign_in(tab(), site, name="enroll")
    choose(page, photo("ada.jpg", "s05", 1), photo("bob.jpg", "s06"))
    page.get_by_label("Reason for listing").fill("Typed for someone else")
    page.get_by_label("These are").select_option("People who are enrolled already")
    expect(page.get_by_label("Reason for listing")).to_be_hidden()
    click(page, "Enroll")
    expect(result(page)).to_contain_text("1 updated, 1 refused")
    assert records(site) == {"ada": ("Ada", 2)}
    assert site.client.person("ada").person.reason == "Incident 114"


@pytest.mark.parametrize("kind", ["photo", "video"])
def test_a_page_left_open_does_not_enroll_an_erased_person(tab, site, orl, walks, kind):
    site.client.enroll("ada", orl["s05"][0])
    page = sign_in(tab(), site, name="person", id="ada")
    click(page, "Add photo")
    choose(page, walks["s05"] if kind == "video" else orl["s05"][1])
    site.client.remove_person("ada")
    click(page, "Enroll")
    expect(page.get_by_role("row").last).to_contain_text("Nobody is enrolled as 'ada'")
    assert not records(site)
    page.errors[:] = [error for error in page.errors if "404" not in error]


def test_a_stranger_first_in_a_long_folder_is_refused_unless_forced(tab, site, photo, orl):
    for number in range(7):
        photo(f"a{number}.jpg", "s06")
    photo("ada/0.jpg", "s16")
    for index in (1, 2):
        last = photo(f"ada/{index}.jpg", "s05", index)
    page = sign_in(tab(), site, name="enroll")
    page.locator("input[webkitdirectory]").set_input_files(last.parents[1])
    click(page, "Enroll")
    expect(result(page)).to_contain_text("10 of 10 files")
    refused = page.get_by_role("row").filter(has_text="Refused")
    expect(refused).to_contain_text("ada/0.jpg")
    expect(refused).to_contain_text("The face is unlike the other faces of 'ada'")
    expect(refused).not_to_contain_text("`")
    assert named(site, orl["s16"][0]) == [""]

    click(page, "Add anyway…")
    dialog = page.get_by_role("dialog")
    expect(dialog.get_by_alt_text("Face to add")).to_be_visible()
    expect(dialog.get_by_role("button", name="Cancel")).to_be_focused()
    assert records(site)["ada"] == ("", 2)
    click(dialog, "Add anyway")
    expect(result(page)).not_to_contain_text("refused")
    assert records(site)["ada"] == ("", 3)


def test_one_of_several_faces_is_picked_before_enrolling(tab, site, orl, pair):
    page = sign_in(tab(), site, name="enroll")
    choose(page, pair)
    page.get_by_label("Face 2").check()
    click(page, "Enroll")
    expect(result(page)).to_contain_text("1 enrolled")
    assert (named(site, orl["s05"][1]), named(site, orl["s16"][0])) == (["pair"], [""])


def test_one_of_several_faces_is_picked_after_a_refusal(tab, site, orl, pair):
    page = sign_in(tab(), site, name="enroll")
    choose(page, pair, orl["s06"][0])
    click(page, "Enroll")
    expect(page.get_by_text("The photo has several faces (2)")).to_be_visible()
    click(page, "Choose a face…")
    page.get_by_label("Face 1").check()
    click(page.get_by_role("dialog"), "Enroll")
    expect(result(page)).to_have_text("2 of 2 files: 2 enrolled.")
    assert (named(site, orl["s05"][1]), named(site, orl["s16"][0])) == ([""], ["pair"])


def test_faces_too_alike_to_tell_apart_are_pointed_out(tab, site, data, orl):
    infants = sorted((data / "utkface/0-3").glob("1_*"))[:5]
    page = sign_in(tab(), site, name="enroll")
    choose(page, *infants, orl["s05"][0])
    click(page, "Enroll")
    expect(result(page)).to_contain_text("6 of 6 files")
    noted = page.get_by_role("row").filter(has_text="too alike to tell apart")
    expect(noted.first).to_be_visible()
    expect(noted.filter(has_text=orl["s05"][0].name)).to_have_count(0)
