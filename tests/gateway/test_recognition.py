import math

import cv2
import numpy as np
import pytest

from stillwatch.errors import InvalidInputError, NotFoundError
from stillwatch.v1.alerts_pb2 import AlertFilter
from stillwatch.v1.cameras_pb2 import Camera
from stillwatch.v1.types_pb2 import VERDICT_MATCH, VERDICT_TOO_POOR, VERDICT_UNKNOWN, Scope
from stillwatch.vision.media.photo import decode_photo
from stillwatch.vision.media.video import Video
from tests.support.sites import screened
from tools.clips import RATE, STAGGER_FRAMES, WALK_FRAMES, compose_clip


def test_every_face_of_a_photo_is_named_or_unknown(site, orl):
    row = np.hstack([decode_photo(orl[each][2].read_bytes()) for each in ("s05", "s10", "s06")])
    faces = sorted(site.identify(cv2.imencode(".png", row)[1].tobytes()), key=lambda f: f.box.x)
    assert [face.verdict for face in faces] == [VERDICT_MATCH, VERDICT_UNKNOWN, VERDICT_MATCH]
    assert (faces[0].match.person_id, faces[0].match.name) == ("s05", "Five")
    assert 0 < faces[0].match.stranger_rate <= 0.003
    assert not faces[1].HasField("match")
    assert faces[1].score < faces[1].threshold


def test_a_photo_of_ten_megabytes_crosses_the_bus(site, orl):
    image = cv2.resize(decode_photo(orl["s05"][1].read_bytes()), None, fx=18, fy=18)
    photo = cv2.imencode(".bmp", image)[1].tobytes()
    assert len(photo) > 10**7
    assert [face.match.person_id for face in site.identify(photo)] == ["s05"]


def test_a_smeared_face_is_too_poor_and_gets_no_name(site, orl):
    framed = np.pad(decode_photo(orl["s05"][0].read_bytes()), [(40, 40), (40, 40), (0, 0)])
    smeared = cv2.GaussianBlur(framed, (0, 0), 4)
    (face,) = site.identify(cv2.imencode(".png", smeared)[1].tobytes())
    assert (face.verdict, face.HasField("match")) == (VERDICT_TOO_POOR, False)


def test_many_photos_are_answered_in_order(site, orl):
    photos = [orl["s05"][1], b"", orl["s10"][1], orl["s06"][1]] * 10
    answers = [
        result.failure.code or result.identification.faces[0].match.person_id
        for result in site.identify_many(photos)
    ]
    assert answers == ["s05", "INVALID_ARGUMENT", "", "s06"] * 10


def test_a_search_keeps_to_its_lists_and_a_misspelled_list_is_an_error(site, orl, clip):
    staff = Scope(watchlists=["staff"])
    assert site.identify(orl["s05"][1], staff)[0].verdict == VERDICT_MATCH
    assert site.identify(orl["s06"][1], staff)[0].verdict == VERDICT_UNKNOWN
    site.update_person("s06", watchlists=["staff"])
    assert site.identify(orl["s06"][1], staff)[0].verdict == VERDICT_MATCH
    with pytest.raises(NotFoundError, match="stuff"):
        site.identify(orl["s05"][1], Scope(watchlists=["stuff"]))
    with pytest.raises(NotFoundError, match="stuff"):
        screened(site, clip, Scope(watchlists=["stuff"]))


def test_the_threshold_rises_with_the_list_and_with_a_stricter_rate(site, orl):
    def threshold(**scope):
        return site.identify(orl["s05"][1], Scope(**scope))[0].threshold

    site.put_camera(Camera(camera_id="vault", false_alarm_rate=1e-5))
    assert threshold(watchlists=["staff"]) < threshold() < threshold(false_alarm_rate=1e-5)
    assert threshold(camera="vault") == threshold(false_alarm_rate=1e-5)
    assert threshold(camera="vault", false_alarm_rate=0.003) == threshold()
    assert site.status().rates.extrapolated
    site.remove_camera("vault")
    assert not site.status().rates.extrapolated
    for rate in (-1, 3, math.nan):
        with pytest.raises(InvalidInputError, match="false-alarm rate"):
            threshold(false_alarm_rate=rate)


def test_verify_and_compare(site, orl):
    assert site.verify("s05", orl["s05"][1]).verdict == VERDICT_MATCH
    assert site.verify("s05", orl["s06"][0]).verdict == VERDICT_UNKNOWN
    assert site.compare(orl["s10"][0], orl["s10"][1]).verdict == VERDICT_MATCH
    assert site.compare(orl["s10"][0], orl["s05"][0]).verdict == VERDICT_UNKNOWN
    with pytest.raises(NotFoundError):
        site.verify("nobody", orl["s05"][1])
    with pytest.raises(InvalidInputError, match="is empty"):
        site.verify("", orl["s05"][1])
    with pytest.raises(InvalidInputError, match="second photo: the file is empty"):
        site.compare(orl["s05"][0], b"")


def test_screening_commits_one_alert_for_each_listed_walker(site, clip):
    watch = site.watch_alerts()
    next(watch)
    alerts, summary = screened(site, clip, Scope(camera="door"))
    assert [(each.person_id, each.camera, each.source) for each in alerts] == [
        ("s05", "door", "door.mp4"),
        ("s06", "door", "door.mp4"),
    ]
    for alert, place in zip(alerts, (1, 3), strict=True):
        assert 0 <= alert.frame - place * STAGGER_FRAMES < WALK_FRAMES
        assert alert.seconds == pytest.approx(alert.frame / RATE, abs=0.01)
    assert (summary.people_listed, summary.matched, summary.alerts) == (2, 2, 2)
    assert summary.unknown >= 3
    assert summary.tracks == summary.too_poor + summary.unknown + summary.matched
    assert [next(watch).alert for _ in alerts] == alerts == list(site.alerts())[::-1]
    assert site.compare(
        site.alert(alerts[0].alert_id).picture, site.person("s05", True).pictures[0]
    ).match.score
    site.remove_person("s05")
    assert [each.person_id for each in site.alerts(AlertFilter(camera="door"))] == ["s06"]


def test_coming_straight_back_is_one_visit_and_coming_back_later_is_another(site, orl, tmp_path):
    five, others = orl["s05"][1:], [orl[each][1:] for each in ("s12", "s16", "s18")]
    compose_clip([five, *others[:2], five, *others, *others, others[0], five], tmp_path / "day.mp4")
    alerts, summary = screened(site, tmp_path / "day.mp4")
    assert [alert.person_id for alert in alerts] == ["s05", "s05"]
    assert summary.matched >= 3


def test_a_folder_of_frames_is_screened_like_the_video(site, clip, tmp_path):
    for frame in Video(clip, math.inf):
        cv2.imwrite(str(tmp_path / f"{frame.index}.png"), frame.image)
    (tmp_path / ".DS_Store").write_text("x")
    of_folder, of_video = (screened(site, each, frame_rate=RATE)[0] for each in (tmp_path, clip))
    assert [(a.person_id, a.frame) for a in of_folder] == [(a.person_id, a.frame) for a in of_video]


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"", "empty"), (b"hello" * 999, "not a video"), (None, "cannot be read")],
    ids=["empty", "text", "missing"],
)
def test_what_is_no_video_is_refused(site, tmp_path, content, cause):
    if content is not None:
        (tmp_path / "a.mp4").write_bytes(content)
    with pytest.raises(InvalidInputError, match=cause):
        screened(site, tmp_path / "a.mp4")


def test_neither_a_playlist_nor_an_address_reads_the_servers_files(site, clip, tmp_path):
    (tmp_path / "a.mp4").write_text(f"ffconcat version 1.0\nfile {clip}\n")
    for source in (tmp_path / "a.mp4", f"file://{clip}"):
        with pytest.raises(InvalidInputError):
            screened(site, source)
