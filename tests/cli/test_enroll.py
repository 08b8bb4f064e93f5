"""The command puts the right faces under the right ids."""

import itertools
import re
import shutil

import pytest
from PIL import Image


def copy(source, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    return shutil.copy(source, path)


def named(site, photo):
    return site.identify(photo)[0].match.person_id


def test_a_strangers_face_is_refused_unless_forced(stillwatch, empty_site, orl):
    stillwatch("enroll", orl["s05"][0], "--id", "ada")
    refused = stillwatch("enroll", orl["s06"][0], "--id", "ada")
    assert (refused.exit_code, named(empty_site, orl["s06"][1])) == (1, "")
    assert "force" in refused.said
    assert stillwatch("enroll", orl["s06"][0], "--id", "ada", "--force").exit_code == 0
    assert empty_site.person("ada").person.face_count == 2
    replaced = stillwatch("enroll", orl["s10"][0], "--id", "ada", "--replace")
    assert "new photo of ada is unlike the one it replaces" in replaced.said


@pytest.mark.parametrize("place", [0, 1, 2])
def test_the_odd_photo_of_a_folder_is_refused_wherever_it_comes(
    stillwatch, empty_site, orl, tmp_path, place
):
    photos = orl["s05"][:2]
    photos.insert(place, orl["s06"][0])
    for number, photo in enumerate(photos):
        copy(photo, tmp_path / f"ada/{number}.pgm")
    results = stillwatch("enroll", tmp_path, "--json").objects
    assert ["error" in each for each in results] == [number == place for number in range(3)]
    assert [named(empty_site, orl[each][3]) for each in ("s05", "s06")] == ["ada", ""]


def test_a_manifests_rows_of_one_person_are_judged_together_though_apart(
    stillwatch, empty_site, orl, tmp_path
):
    rows = [("ada", "s06", 0, ""), ("bo", "s10", 0, ""), ("ada", "s05", 0, "Ada")]
    rows += [("bo", "s10", 1, "Bo"), ("ada", "s05", 1, "")]
    lines = [f"{who},{orl[face][number]},{name}" for who, face, number, name in rows]
    (tmp_path / "people.csv").write_text("\n".join(["id,photo,name", *lines]))
    results = stillwatch("enroll", tmp_path / "people.csv", "--json").objects
    assert [each["source"][-6:] for each in results if "error" in each] == ["line 2"]
    assert [(p.name, p.face_count) for p in empty_site.people()] == [("Ada", 2), ("Bo", 2)]


def test_the_misfiled_photo_of_the_data_sets(stillwatch, empty_site, data):
    folder = data / "faults/misfiled-photo"
    assert "1 refused" in stillwatch("enroll", folder / "mixed").said
    assert [named(empty_site, folder / each) for each in ("ada.jpg", "stranger.jpg")] == ["ada", ""]


def test_two_people_whose_photos_share_a_name_do_not_become_one(
    stillwatch, empty_site, orl, tmp_path
):
    first, second, again = (
        copy(photo, tmp_path / f"{number}/image.pgm")
        for number, photo in enumerate([orl["s05"][0], orl["s06"][0], orl["s05"][1]])
    )
    stillwatch("enroll", first, "--name", "Ada", "--list", "staff")
    before = empty_site.person("image")
    for options in ([], ["--new"], ["--name", "Bo"], ["--name", "Bo", "--replace"]):
        done = stillwatch("enroll", second, "--list", "barred", "--expires", "2099-01-31", *options)
        assert (done.exit_code, empty_site.person("image")) == (1, before)
    # The faces of twins would pass, so the name alone has to stop it.
    assert "id of image (Ada)" in stillwatch("enroll", again, "--name", "Bo").said
    assert "now a face of image (Ada)" in stillwatch("enroll", again).said
    assert stillwatch("enroll", again, "--name", "Ada L", "--existing").exit_code == 0


def test_new_and_existing_say_whom_an_id_means(stillwatch, empty_site, orl, tmp_path):
    assert stillwatch("enroll", orl["s05"][0], "--id", "ada", "--existing").exit_code == 1
    assert not list(empty_site.people())
    assert stillwatch("enroll", *orl["s05"][:2], "--id", "ada", "--new").exit_code == 0
    assert stillwatch("enroll", orl["s05"][2], "--id", "ada", "--new").exit_code == 1
    assert stillwatch("enroll", orl["s05"][2], "--id", "ada", "--existing").exit_code == 0
    twins = [copy(orl["s06"][number], tmp_path / f"{number}/image.pgm") for number in (0, 1)]
    assert "has the same name" in stillwatch("enroll", *twins, "--new").said
    assert [person.face_count for person in empty_site.people()] == [3, 1]
    empty_site.remove_person("image")
    assert stillwatch("enroll", *twins).said.count("now a face of image") == 1


def test_a_face_is_picked_among_several(stillwatch, empty_site, orl, tmp_path):
    group = Image.new("L", (600, 300), 60)
    for left, person in zip(itertools.count(40, 300), ("s05", "s06")):
        group.paste(Image.open(orl[person][0]).resize((184, 224)), (left, 40))
    group.save(photo := tmp_path / "group.png")
    refused = stillwatch("enroll", photo, "--id", "bo")
    assert (refused.exit_code, list(empty_site.people())) == (1, [])
    places = re.findall(r"\b\d+,\d+\b", refused.said)
    assert len(places) == len(empty_site.detect_faces(photo)) == 2
    right = max(places, key=lambda place: int(place.partition(",")[0]))
    assert stillwatch("enroll", photo, "--id", "bo", "--face-at", right).exit_code == 0
    assert [named(empty_site, orl[each][1]) for each in ("s05", "s06")] == ["", "bo"]
    assert "two whole numbers" in stillwatch("enroll", photo, "--face-at", "left").said
    assert "for one photo" in stillwatch("enroll", photo, photo, "--face-at", right).said


def test_a_face_of_a_kind_that_is_too_alike_gets_a_notice(stillwatch, data, orl):
    infants = sorted((data / "utkface/0-3").glob("1_*.jpg"))[:10]
    assert "too alike to tell apart" in stillwatch("enroll", *infants).said
    assert "too alike" not in stillwatch("enroll", orl["s05"][0]).said


def test_a_manifest_in_a_code_page_needs_the_option(stillwatch, empty_site, orl, tmp_path):
    (tmp_path / "people.csv").write_text(f"id,photo\nJosé,{orl['s05'][0]}\n", "cp1252")
    assert "line 2, is not UTF-8" in stillwatch("enroll", tmp_path / "people.csv").said
    stillwatch("enroll", tmp_path / "people.csv", "--encoding", "windows-1252")
    assert [person.person_id for person in empty_site.people()] == ["José"]
