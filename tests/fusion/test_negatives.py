"""Negatives on whole sites. At a very loose rate, `deep` takes s11 of ORL for s16."""

import pytest

from stillwatch.v1.alerts_pb2 import DECISION_REJECTED, DECISION_UNSPECIFIED
from stillwatch.v1.types_pb2 import VERDICT_UNKNOWN, Scope
from tests.support import crowd
from tests.support.passers_by import add_passers_by, rebuilt
from tests.support.sites import embedded, on_nats, screened
from tools.clips import compose_clip

LOOSE = Scope(false_alarm_rate=0.5)


@pytest.fixture(scope="module", params=["embedded", pytest.param("nats", marks=pytest.mark.system)])
def running(request, tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    if request.param == "embedded":
        with embedded(home) as client:
            yield client
    else:
        with on_nats(home) as (client, _):
            yield client


@pytest.fixture(scope="module")
def walks(orl, tmp_path_factory):
    people = "s10", "s11", "s12", "s16"
    clips = {person: tmp_path_factory.mktemp("walk") / "door.mp4" for person in people}
    for person, path in clips.items():
        compose_clip([orl[person][1:4]], path)
    return clips


@pytest.fixture
def site(running, orl):
    for person in list(running.people()):
        running.remove_person(person.person_id)
    running.enroll("s16", orl["s16"][0])
    return running


@pytest.fixture
def rejected(site, walks):
    """The id of the alert that s11 raised."""
    (alert,), _ = screened(site, walks["s11"], LOOSE)
    site.review_alerts([alert.alert_id], DECISION_REJECTED)
    return alert.alert_id


def raised(site, clip, scope=LOOSE):
    return [alert.person_id for alert in screened(site, clip, scope)[0]]


def named(site, photo):
    (face,) = site.identify(photo, LOOSE)
    return [match.person_id for match in (face.match, *face.close_matches) if match.person_id]


def test_the_look_alike_is_held_back_and_counted_and_the_person_is_not(site, rejected, walks, orl):
    assert raised(site, walks["s11"]) == []
    # Photos that the clip does not hold.
    (face,) = site.identify(orl["s11"][7], LOOSE)
    assert (face.verdict, face.suppressed_person_ids) == (VERDICT_UNKNOWN, ["s16"])
    assert site.verify("s16", orl["s11"][8], 0.5).suppressed_person_ids == ["s16"]
    assert raised(site, walks["s16"]) == named(site, orl["s16"][7]) == ["s16"]
    (negative,) = site.negatives("s16")
    assert (negative.suppressed, negative.picture) == (3, site.alert(rejected).picture)


def test_an_undo_or_a_removal_takes_effect_at_once(site, rejected, orl):
    assert named(site, orl["s11"][7]) == []
    site.review_alerts([rejected], DECISION_UNSPECIFIED)
    assert named(site, orl["s11"][7]) == ["s16"]
    site.review_alerts([rejected], DECISION_REJECTED)
    assert named(site, orl["s11"][7]) == []
    site.remove_negative(rejected)
    assert named(site, orl["s11"][7]) == ["s16"]


def test_the_look_alike_still_matches_anyone_else(site, rejected, walks, orl):
    # The same photo ties with s16, who comes first by id.
    site.enroll("twin", orl["s16"][0])
    assert raised(site, walks["s11"]) == named(site, orl["s11"][7]) == ["twin"]
    site.enroll("s11", orl["s11"][0])
    assert raised(site, walks["s11"]) == named(site, orl["s11"][7]) == ["s11"]


def test_a_wrong_rejection_does_not_hide_a_plain_match(site, walks, orl):
    (alert,), _ = screened(site, walks["s16"])
    site.review_alerts([alert.alert_id], DECISION_REJECTED)
    assert raised(site, walks["s16"], None) == named(site, orl["s16"][2]) == ["s16"]


@pytest.mark.parametrize("running", ["embedded"], indirect=True)
def test_searches_that_meet_no_negative_ask_for_none(site, rejected, orl, monkeypatch):
    site.enroll("s05", orl["s05"][0])
    assert named(site, orl["s05"][1]) == ["s05"]
    # Both of the registry's answers would now fail.
    monkeypatch.setattr("stillwatch.registry.alerts.negatives.negatives", None)
    assert named(site, orl["s05"][2]) == ["s05"]


@pytest.fixture
def calibrated(site, orl):
    add_passers_by(site, orl)
    yield
    site.erase_calibration()
    rebuilt(site, "deep")


@pytest.mark.system
def test_a_negative_survives_a_change_of_recognizer(site, calibrated, rejected, walks):
    rebuilt(site, "esvm")
    assert (raised(site, walks["s11"]), raised(site, walks["s16"])) == ([], ["s16"])
    site.remove_negative(rejected)
    assert raised(site, walks["s11"]) == ["s16"]


@pytest.mark.system
@pytest.mark.parametrize("recognizer", ["esvm", "gabor", "eigenfaces"])
def test_the_published_methods_heed_negatives(site, calibrated, walks, orl, recognizer):
    """These three take s10 for s12."""
    site.remove_person("s16")
    site.enroll("s12", orl["s12"][0])
    rebuilt(site, recognizer)
    (alert,), _ = screened(site, walks["s10"], LOOSE)
    site.review_alerts([alert.alert_id], DECISION_REJECTED)
    assert raised(site, walks["s10"]) == []
    # They do not know a face again in every photo.
    held = [photo for photo in orl["s10"] if site.identify(photo, LOOSE)[0].suppressed_person_ids]
    assert raised(site, walks["s12"]) == named(site, orl["s12"][1]) == ["s12"]
    site.remove_negative(alert.alert_id)
    assert raised(site, walks["s10"]) == named(site, held[0]) == ["s12"]


@pytest.mark.parametrize(("listed", "alike"), [("ID0012", "ID0026"), ("ID0026", "ID0012")])
def test_in_the_crowd_only_the_listed_walker_is_left_after_rejections(
    data, tmp_path, listed, alike
):
    clip, boxes = data / "chokepoint/crowd.mp4", crowd.true_boxes(data)
    scope = Scope(false_alarm_rate=0.05)
    # The two pass within seconds, which would otherwise be one visit.
    with embedded(tmp_path, visit_gap_seconds=0) as site:
        site.enroll(listed, next((data / "chokepoint/stills").glob(f"{listed}.*")))
        wrong = [e for e in screened(site, clip, scope)[0] if not crowd.is_right(e, boxes)]
        assert any(crowd.is_right(each, {listed: boxes[alike]}) for each in wrong)
        site.review_alerts([each.alert_id for each in wrong], DECISION_REJECTED)
        assert [crowd.is_right(each, boxes) for each in screened(site, clip, scope)[0]] == [True]
