"""The commands that manage people, their faces and their lists."""

import pytest
from PIL import Image

from tests.support.sites import screened


@pytest.fixture
def site(empty_site, orl):
    empty_site.enroll("ada", orl["s05"][0], watchlists=["barred"])
    empty_site.enroll("bo", orl["s06"][0], watchlists=["barred"])
    return empty_site


def test_faces_are_listed_and_removed_one_by_one(stillwatch, site, orl, tmp_path):
    site.enroll("ada", orl["s10"][0], force=True)
    own, odd = stillwatch("people", "faces", "ada", "--pictures", tmp_path, "--json").objects
    assert Image.open(tmp_path / f"{odd['face_id']}.jpg").format == "JPEG"
    assert "has 1 face left" in stillwatch("people", "remove-face", "ada", odd["face_id"]).said
    assert [site.identify(orl[each][1])[0].match.person_id for each in ("s05", "s10")] == [
        "ada",
        "",
    ]
    assert stillwatch("people", "remove-face", "ada", odd["face_id"]).exit_code == 1

    assert "not watched" in stillwatch("people", "remove-face", "ada", own["face_id"]).said
    assert "no usable photo" in stillwatch("people", "list").said
    assert "none to save" in stillwatch("people", "show", "ada", "--picture", tmp_path / "a").said


def test_an_alerts_face_is_added_to_its_person(stillwatch, site, clip):
    (alert, _), _ = screened(site, clip)
    assert "ada has 2 faces" in stillwatch("alerts", "add-face", alert.alert_id).said
    assert f"alert {alert.alert_id}" in stillwatch("people", "faces", "ada").said


def test_someone_who_left_is_shown_with_date_and_cause_and_is_put_back(stillwatch, site, orl):
    assert "to be erased" in stillwatch("people", "unlist", "ada").said
    assert not site.identify(orl["s05"][1])[0].HasField("match")
    listed = stillwatch("people", "list", "--json")
    assert [each["person_id"] for each in listed.objects] == ["bo"]
    assert "--left" in listed.said
    (left,) = stillwatch("people", "list", "--left", "--json").objects
    assert (left["person_id"], left["state"]) == ("ada", "PERSON_STATE_UNLISTED")
    assert left["leave_time"] < left["erase_time"]

    back = stillwatch("people", "reinstate", "nobody", "ada")
    assert (back.exit_code, back.stdout) == (1, "ada is back on barred.\n")
    assert site.identify(orl["s05"][1])[0].match.person_id == "ada"


def test_a_list_has_one_name_in_any_case_and_is_renamed(stillwatch, site, orl):
    assert "is new" not in stillwatch("enroll", orl["s10"][0], "--list", "BARRED").said
    assert stillwatch("lists", "rename", "Barred", "banned").exit_code == 0
    assert [list(person.watchlists) for person in site.people()] == [["banned"]] * 3


def test_people_are_moved_by_id_or_all_at_once(stillwatch, site):
    site.create_watchlist("vip")
    assert "--everyone" in stillwatch("lists", "move", "barred", "vip").said
    assert stillwatch("lists", "move", "barred", "vip", "ada", "nobody").exit_code == 1
    assert not list(site.people("vip"))
    assert "Moved 1 person" in stillwatch("lists", "move", "barred", "vip", "ada").said
    assert stillwatch("lists", "move", "barred", "vip", "--everyone", "--json").objects == [
        {"from_watchlist": "barred", "to_watchlist": "vip", "moved": 1}
    ]
    assert [list(person.watchlists) for person in site.people()] == [["vip"]] * 2
