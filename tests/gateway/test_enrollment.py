import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import cv2
import numpy as np
import pytest

from stillwatch.errors import InvalidInputError, NotFoundError, NotReadyError, TooLargeError
from stillwatch.limits import MAX_FACES_PER_PERSON, MAX_PHOTO_BYTES
from stillwatch.v1 import enrollment_pb2 as api
from stillwatch.vision.media.photo import decode_photo
from tools.clips import compose_clip


def request(person_id, photo, **more):
    data = photo if isinstance(photo, bytes) else photo.read_bytes()
    return api.EnrollRequest(person=api.Enrollee(person_id=person_id, **more), photo=data)


def named(site, photo):
    return [face.match.person_id for face in site.identify(photo)]


def test_a_person_matches_as_soon_as_enrolled_and_never_once_removed(site, orl):
    for person in ("s10", "s11", "s12", "s16"):
        assert named(site, orl[person][1]) == [""]
        assert site.enroll(person, orl[person][0]).outcome == api.OUTCOME_CREATED
        assert named(site, orl[person][1]) == [person]
        site.remove_person(person)
        assert named(site, orl[person][0]) == [""]
        with pytest.raises(NotFoundError):
            site.person(person)


def test_the_same_photo_changes_nothing_and_another_is_added_or_replaces(site, orl):
    before = site.person("s05").person
    again = site.enroll("s05", orl["s05"][0])
    assert (again.outcome, again.person) == (api.OUTCOME_UNCHANGED, before)
    added = site.enroll("s05", orl["s05"][1], watchlists=["vip"])
    assert (added.outcome, added.person.face_count) == (api.OUTCOME_UPDATED, 2)
    assert (added.person.name, added.person.watchlists) == ("Five", ["staff", "vip"])
    assert not site.enroll("s05", orl["s05"][2], replace=True).unlike_replaced
    replaced = site.enroll("s05", orl["s10"][0], replace=True)
    assert (replaced.person.face_count, replaced.unlike_replaced) == (1, True)
    assert (named(site, orl["s05"][0]), named(site, orl["s10"][1])) == ([""], ["s05"])


def test_a_bad_item_fails_alone(site, orl):
    blank = cv2.imencode(".png", np.zeros((200, 200), np.uint8))[1].tobytes()
    pair = np.hstack([decode_photo(orl[person][0].read_bytes()) for person in ("s10", "s11")])
    faults = {
        "not a photo": request("a", b"hello"),
        "no face": request("b", blank),
        "several faces": request("c", cv2.imencode(".png", pair)[1].tobytes()),
        "is empty": request(" ", orl["s10"][0]),
        "control character": request("a\nb", orl["s10"][0]),
        "over 64 MiB": request("d", bytes(MAX_PHOTO_BYTES + 1)),
    }
    requests = [request("s10", orl["s10"][0]), *faults.values(), request("s11", orl["s11"][0])]
    first, *failed, last = site.enroll_many(requests)
    assert [each.enrollment.person.person_id for each in (first, last)] == ["s10", "s11"]
    for cause, result in zip(faults, failed, strict=True):
        assert cause in result.failure.message
    assert [person.person_id for person in site.people()] == ["s05", "s06", "s10", "s11"]
    with pytest.raises(InvalidInputError, match="no face"):
        site.enroll("b", blank)


def test_a_face_under_a_second_id_is_noticed_and_both_are_then_shown(site, orl):
    result = site.enroll("twin", orl["s05"][0])
    assert [(each.person_id, each.name) for each in result.look_alikes] == [("s05", "Five")]
    assert not site.enroll("s10", orl["s10"][0]).look_alikes
    (face,) = site.identify(orl["s05"][1])
    assert {each.person_id for each in (face.match, *face.close_matches)} == {"s05", "twin"}


def test_an_id_is_one_id_however_its_accents_are_stored(site, orl):
    site.enroll("Zoe\u0308 김.*>", orl["s10"][0], watchlists=["a.b >"])
    assert site.verify("Zo\u00eb 김.*>", orl["s10"][1]).match.person_id == "Zo\u00eb 김.*>"


def test_photos_sent_at_once_for_one_person_are_all_kept(site, orl):
    with ThreadPoolExecutor(3) as threads:
        list(threads.map(lambda photo: site.enroll("s10", photo), orl["s10"][:3]))
    assert site.person("s10").person.face_count == 3


def test_a_person_has_only_so_many_faces(site, orl):
    photo = orl["s10"][0].read_bytes()
    copies = (request("s10", photo + bytes(extra)) for extra in range(MAX_FACES_PER_PERSON))
    assert not any(result.HasField("failure") for result in site.enroll_many(copies))
    with pytest.raises(TooLargeError, match="replace"):
        site.enroll("s10", orl["s10"][1])


def test_a_video_of_one_person_enrolls_them_and_one_of_several_is_refused(
    site, orl, clip, tmp_path
):
    compose_clip([orl["s10"][1:]], tmp_path / "walk.mp4")
    person = api.Enrollee(person_id="s10")
    assert site.enroll_video(person, tmp_path / "walk.mp4").person.face_count == 6
    assert site.enroll_video(person, tmp_path / "walk.mp4").outcome == api.OUTCOME_UNCHANGED
    assert named(site, orl["s10"][0]) == ["s10"]
    with pytest.raises(InvalidInputError, match="several people"):
        site.enroll_video(person, clip)


@pytest.mark.parametrize("replace", [False, True])
def test_a_call_that_is_repeated_even_at_once_takes_effect_once(site, orl, replace):
    terms = {"reason": "Ban", "expires": datetime(2099, 1, 1, tzinfo=UTC), "replace": replace}
    for person, first in (("s05", api.OUTCOME_UPDATED), ("s10", api.OUTCOME_CREATED)):
        with ThreadPoolExecutor(4) as threads:
            calls = [threads.submit(site.enroll, person, orl[person][1], **terms) for _ in range(4)]
        results = [call.result() for call in calls]
        assert sorted(each.outcome for each in results) == [first, *[api.OUTCOME_UNCHANGED] * 3]
        stored = site.person(person).person
        assert all(each.person == stored for each in results)
        assert stored.face_count == (2 if person == "s05" and not replace else 1)
        assert (stored.reason, stored.expire_time.ToDatetime(UTC)) == ("Ban", terms["expires"])
        assert site.enroll(person, orl[person][1]).person == stored


def test_an_expired_person_stops_matching_at_that_moment_and_a_stranger_inherits_nothing(site, orl):
    expires = datetime.fromtimestamp(int(time.time()) + 2, UTC)
    assert named(site, orl["s05"][1]) == ["s05"]
    site.update_person("s05", expires=expires)
    time.sleep(max(expires.timestamp() - time.time(), 0))
    assert named(site, orl["s05"][1]) == [""]
    assert [person.person_id for person in site.people()] == ["s06"]
    with pytest.raises(InvalidInputError, match="has passed"):
        site.enroll("s05", orl["s10"][0], expires=expires)
    for replace in (False, True):
        with pytest.raises(NotReadyError, match=r"expired on .* Erase them to free the id"):
            site.enroll("s05", orl["s10"][0], replace=replace)
    site.remove_person("s05")
    new = site.enroll("s05", orl["s10"][0])
    assert (new.outcome, new.person.name, new.person.face_count) == (api.OUTCOME_CREATED, "", 1)
    assert (named(site, orl["s05"][1]), named(site, orl["s10"][1])) == ([""], ["s05"])
