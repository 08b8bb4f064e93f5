"""The main job on real footage, with default settings."""

import shutil

from stillwatch.v1.types_pb2 import VERDICT_UNKNOWN
from tests.support import crowd
from tests.support.sites import embedded, on_nats, screened

GLASS_EDGE = 150
"""A face that first appears left of this is a reflection in the glass wall."""


def unknown_reflections(events):
    first_x = {}
    for place in (place for event in events for place in event.progress.tracks):
        first_x.setdefault(place.track, place.box.x)
    verdicts = {each.track: each.verdict for event in events for each in event.progress.verdicts}
    return sum(first_x[track] < GLASS_EDGE for track, v in verdicts.items() if v == VERDICT_UNKNOWN)


def passes(client, data):
    """The alerts of the crowd clip with each half of the stills listed in turn."""
    alerts = []
    for half in (0, 1):
        stills = crowd.half_of_stills(data, half)
        assert not crowd.enroll_all(client, stills)
        events = list(client.screen(data / "chokepoint/crowd.mp4", include_tracks=True))
        raised = [event.alert for event in events if event.HasField("alert")]
        alerts += raised
        # A stranger counts once, however often they are hidden.
        assert events[-1].summary.unknown - unknown_reflections(events) <= 24 - len(raised)
        if not half:
            for name in ("strangers", "no-faces"):
                raised, summary = screened(client, data / f"clips/{name}.mp4")
                assert not raised
                # Its people show only their profiles, so they are tracked but too poor to judge.
                assert summary.tracks or name == "no-faces"
        for person in stills:
            client.remove_person(person)
    return alerts


def test_every_listed_walker_raises_one_alert_and_no_stranger_does(data, tmp_path):
    with embedded(tmp_path / "embedded") as client:
        assert len(crowd.enroll_all(client, crowd.fillers(data))) < 20
    shutil.copytree(tmp_path / "embedded", tmp_path / "cluster")
    with embedded(tmp_path / "embedded") as client:
        alerts = passes(client, data)
    boxes = crowd.true_boxes(data)
    assert {alert.person_id for alert in alerts} == set(boxes)
    assert len(boxes) == len(alerts) == 24
    assert not [alert for alert in alerts if not crowd.is_right(alert, boxes)]
    with on_nats(tmp_path / "cluster", shards=2) as (client, _):
        remote = passes(client, data)
    assert [(a.person_id, a.frame) for a in remote] == [(a.person_id, a.frame) for a in alerts]
