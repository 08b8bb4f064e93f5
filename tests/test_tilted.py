"""Tilted faces, from enrollment to an alert, with default settings."""

import cv2

from stillwatch.vision.media.video_writer import VideoWriter
from tests.support.crowd import enroll_all
from tests.support.scenes import scene, tilted
from tests.support.sites import embedded, screened
from tools.accuracy import forms
from tools.accuracy.footage import Version


def named(client, photo):
    """Who the photo's rightmost face is. In a pair, the other is a stranger, and upright."""
    return max(client.identify(photo), key=lambda face: face.box.x).match.person_id


def test_tilted_stills_match_people_who_pass_with_heads_tilted_any_way(orl, tmp_path):
    walkers = {"s05": 45, "s06": -45, "s12": 90}
    stills = {person: tmp_path / f"{person}.png" for person in walkers}
    for person, path in stills.items():
        cv2.imwrite(str(path), tilted(scene((200, 200), (orl[person][0], 70, 54, 40)), -45))
    with VideoWriter(tmp_path / "walk.mp4", 5) as writer:
        for number, (person, degrees) in enumerate((walkers | {"s16": 45}).items()):
            for step in range(12):
                placed = [(orl[person][1 + step // 3], 70, 120 + 3 * step, 110)] * (step < 8)
                writer.write(tilted(scene((360, 360), *placed), degrees), (12 * number + step) / 5)
    with embedded(tmp_path / "site") as client:
        assert not enroll_all(client, stills)
        alerts, _ = screened(client, tmp_path / "walk.mp4")
    assert [(alert.person_id, alert.frame // 12) for alert in alerts] == [
        (person, number) for number, person in enumerate(walkers)
    ]


def test_the_london_faces_are_named_at_every_tilt(data, tmp_path):
    folder = data / "faults/tilted-face"
    people = [path.stem for path in sorted((folder / "list").iterdir())]
    with embedded(tmp_path / "upright") as client:
        assert not enroll_all(client, {each: folder / f"list/{each}.jpg" for each in people})
        for degrees in (0, 30, 45):
            alerts, _ = screened(client, folder / f"walk-{degrees}.mp4")
            assert sorted(alert.person_id for alert in alerts) == people, degrees
        for degrees in (0, 45, 90):
            for person in people:
                assert named(client, folder / f"pair-{degrees}/{person}.jpg") == person, degrees
    with embedded(tmp_path / "tilted") as client:
        assert not enroll_all(client, {each: folder / f"list-45/{each}.jpg" for each in people})
        for person in people:
            assert named(client, data / f"london/smiling/{person}.jpg") == person


def test_the_crowd_is_found_by_a_tilted_camera(data, models):
    ((_, found, wrong),) = forms.screen(data, models, [Version("tilted", tilt=40)])
    assert found >= 21
    assert not wrong
