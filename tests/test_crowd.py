"""The main job on real footage, with default settings."""

import shutil

from tests.support import crowd
from tests.support.sites import embedded, on_nats, screened


def passes(client, data):
    """The alerts of the crowd clip with each half of the stills listed in turn."""
    alerts = []
    for half in (0, 1):
        stills = crowd.half_of_stills(data, half)
        assert not crowd.enroll_all(client, stills)
        raised, summary = screened(client, data / "chokepoint/crowd.mp4")
        alerts += raised
        # A stranger counts once however often they are hidden, but reflections count too.
        assert summary.unknown <= 24 - len(raised) + 3, summary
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
