"""Only a person's own faces get into their model, and each can be taken out again."""

import hashlib
from datetime import UTC, datetime

import cv2
import pytest

from stillwatch.errors import AlreadyExistsError, InvalidInputError, NotFoundError, NotReadyError
from stillwatch.v1 import enrollment_pb2 as api
from stillwatch.v1 import people_pb2
from tests.gateway.test_enrollment import named, request
from tests.support.scenes import scene
from tests.support.sites import embedded
from tools.clips import compose_clip

NEAR, FAR = (95, 130), (450, 90)


@pytest.fixture(scope="module")
def crowd(orl):
    """s10 is large, in front at NEAR. s05 is at FAR, behind them with s11."""
    placed = (
        (orl["s10"][1], 130, 10, 10),
        (orl["s11"][1], 60, 250, 40),
        (orl["s05"][1], 60, 410, 40),
    )
    return cv2.imencode(".png", scene((520, 260), *placed))[1].tobytes()


def test_a_stranger_is_refused_as_a_further_face_unless_forced(site, orl):
    before = site.person("s05").person
    with pytest.raises(NotReadyError, match=r"unlike .* `force`"):
        site.enroll("s05", orl["s10"][0], name="Ten", watchlists=["other"])
    assert site.person("s05").person == before
    assert named(site, orl["s10"][1]) == [""]
    assert site.enroll("s05", orl["s10"][0], force=True).person.face_count == 2


def test_a_stranger_s_video_is_refused_too(site, orl, tmp_path):
    compose_clip([orl["s10"][1:4]], tmp_path / "walk.mp4")
    with pytest.raises(NotReadyError, match="unlike"):
        site.enroll_video(api.Enrollee(person_id="s05"), tmp_path / "walk.mp4")


@pytest.mark.parametrize("place", [0, 2])
@pytest.mark.parametrize("options", [{"intent": api.INTENT_NEW}, {"replace": True}])
def test_the_odd_photo_of_a_folder_is_refused_wherever_it_comes(site, orl, place, options):
    if "replace" in options:
        site.enroll("ada", orl["s11"][0])
    photos = orl["s10"][:2]
    photos.insert(place, orl["s11"][0])
    results = list(site.enroll_many(request("ada", each, **options) for each in photos))
    assert ["unlike" in each.failure.message for each in results] == [
        at == place for at in range(3)
    ]
    assert (named(site, orl["s10"][3]), named(site, orl["s11"][1])) == (["ada"], [""])


def test_photos_that_are_not_neighbors_are_compared_within_a_batch(site, orl):
    sent = [("a", "s10", 0), ("b", "s11", 0), ("a", "s11", 1), ("b", "s11", 1), ("a", "s10", 1)]
    results = site.enroll_many(request(id_, orl[who][at]) for id_, who, at in sent)
    assert [each.failure.code for each in results] == ["", "", "FAILED_PRECONDITION", "", ""]


def test_the_misfiled_photo(data, tmp_path):
    folder = data / "faults/misfiled-photo"
    with embedded(tmp_path) as site:
        photos = sorted(folder.glob("mixed/ada/*"))
        results = list(site.enroll_many(request("ada", each) for each in photos))
        assert sum(each.HasField("failure") for each in results) == 1
        assert named(site, folder / "stranger.jpg") == [""]
        assert named(site, folder / "ada.jpg") == ["ada"]


@pytest.mark.parametrize("replace", [False, True])
def test_of_several_faces_the_one_like_the_person_is_taken(site, orl, crowd, replace):
    assert site.enroll("s05", crowd, replace=replace).person.face_count == 2 - replace
    assert (named(site, orl["s05"][2]), named(site, orl["s10"][0])) == (["s05"], [""])
    with pytest.raises(NotReadyError, match="none of the photo's 3 faces"):
        site.enroll("s06", crowd)


def test_for_a_new_person_the_caller_has_to_pick_one(site, orl, crowd):
    with pytest.raises(InvalidInputError, match=r"several faces \(3\).* to \d+,\d+ or "):
        site.enroll("new", crowd)
    with pytest.raises(InvalidInputError, match="no face at 0,0"):
        site.enroll("new", crowd, face_at=(0, 0))
    box = site.detect_faces(crowd)[1].box
    site.enroll("new", crowd, face_at=(box.x + box.width / 2, box.y + box.height / 2))
    assert (named(site, orl["s11"][0]), named(site, orl["s10"][0])) == (["new"], [""])
    assert site.enroll("new", crowd).outcome == api.OUTCOME_UNCHANGED
    site.enroll("new", crowd, face_at=NEAR, replace=True)
    assert (named(site, orl["s11"][0]), named(site, orl["s10"][0])) == ([""], ["new"])
    with pytest.raises(NotReadyError, match="unlike"):
        site.enroll("new", crowd, face_at=FAR)


def test_a_removed_face_leaves_the_model_as_if_it_had_never_been_there(site, orl):
    score = site.identify(orl["s05"][1])[0].score
    site.enroll("s05", orl["s10"][0], force=True)
    own, stranger = site.faces("s05")
    assert stranger.file_digest == hashlib.sha256(orl["s10"][0].read_bytes()).hexdigest()
    assert site.remove_face("s05", stranger.face_id).face_count == 1
    assert list(site.faces("s05")) == [own]
    assert site.identify(orl["s05"][1])[0].score == pytest.approx(score, abs=1e-3)
    with pytest.raises(NotFoundError, match="no face"):
        site.remove_face("s05", stranger.face_id)
    assert site.remove_face("s05", own.face_id).state == people_pb2.PERSON_STATE_NO_USABLE_PHOTO
    assert named(site, orl["s05"][0]) == [""]


def test_a_caller_who_means_a_new_person_never_gets_another_s_record(site, orl):
    first = site.enroll("image", orl["s10"][0], name="Ten", intent="new")
    again = site.enroll("image", orl["s10"][0], name="Ten", intent="new")
    assert (again.outcome, again.person) == (api.OUTCOME_UNCHANGED, first.person)
    for photo in (orl["s11"][0], orl["s10"][0]):
        with pytest.raises(AlreadyExistsError):
            site.enroll("image", photo, name="Eleven", intent="new", force=True, replace=True)
    assert site.person("image").person == first.person


def test_a_caller_who_means_a_listed_person_never_brings_one_back(site, orl):
    site.remove_person("s05")
    with pytest.raises(NotFoundError):
        site.enroll("s05", orl["s05"][1], intent="existing")
    site.unlist_person("s06")
    with pytest.raises(NotReadyError, match="put them back first"):
        site.enroll("s06", orl["s06"][1], intent="existing")
    assert not list(site.people())


def test_someone_with_no_usable_photo_is_listed_but_not_counted_as_searched(site, orl):
    expires = datetime(2099, 1, 1, tzinfo=UTC)
    ada = api.Enrollee(person_id="ada", name="Ada", watchlists=["staff"], expire_time=expires)
    person = site.enroll_without_photo(ada, "the face is\ntoo small").person
    assert person.state == people_pb2.PERSON_STATE_NO_USABLE_PHOTO
    assert person.photo_problem == "the face is too small"
    assert person in site.people("staff")
    (staff,) = (each for each in site.watchlists() if each.watchlist_id == "staff")
    assert (staff.person_count, staff.no_photo_count, site.status().people) == (2, 1, 2)
    with pytest.raises(NotReadyError, match="no usable photo"):
        site.verify("ada", orl["s10"][1])
    person = site.enroll("ada", orl["s10"][0], intent="existing").person
    assert (person.name, person.photo_problem, site.status().people) == ("Ada", "", 3)
    assert site.enroll_without_photo(ada, "lost").outcome == api.OUTCOME_UNCHANGED
    assert named(site, orl["s10"][1]) == ["ada"]


def test_someone_who_has_left_is_put_back_by_their_own_face(site, orl):
    created = site.unlist_person("s05", "staff").person.create_time
    assert named(site, orl["s05"][1]) == [""]
    with pytest.raises(NotReadyError, match="taken off their list"):
        site.verify("s05", orl["s05"][1])
    with pytest.raises(NotReadyError, match="Erase them to free the id"):
        site.enroll_without_photo(api.Enrollee(person_id="s05", name="Other"), "none")
    back = site.enroll("s05", orl["s05"][1], watchlists=["vip"])
    assert (back.outcome, back.person.create_time) == (api.OUTCOME_REINSTATED, created)
    assert (back.person.name, back.person.watchlists) == ("Five", ["vip"])
    assert named(site, orl["s05"][2]) == ["s05"]
