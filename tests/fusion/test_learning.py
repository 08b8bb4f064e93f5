"""Confirmed alerts' faces join their people's models, and leave no trace when they go."""

import json
import shutil
from contextlib import closing

import pytest

from stillwatch.errors import NotReadyError, UnavailableError
from stillwatch.fusion.enrollment import learning
from stillwatch.registry.recovery import backups, restoring
from stillwatch.registry.storage.database import Database
from stillwatch.v1 import people_pb2 as api
from stillwatch.v1.alerts_pb2 import DECISION_CONFIRMED, DECISION_REJECTED, DECISION_UNSPECIFIED
from tests.support.passers_by import rebuilt
from tests.support.sites import embedded, screened
from tests.test_privacy import rows, traces
from tools.clips import compose_clip


@pytest.fixture(scope="module")
def prepared(tmp_path_factory, orl):
    """A site where s05 has two alerts, from different photos."""
    home, clips = tmp_path_factory.mktemp("home"), tmp_path_factory.mktemp("clips")
    with embedded(home) as site:
        site.enroll("s05", orl["s05"][0])
        alerts = []
        for at in (1, 4):
            compose_clip([orl["s05"][at : at + 2]], clips / "walk.mp4")
            alerts.append(screened(site, clips / "walk.mp4")[0][0].alert_id)
    return home, alerts


@pytest.fixture
def home(prepared, tmp_path):
    return shutil.copytree(prepared[0], tmp_path / "home")


@pytest.fixture
def alerts(prepared):
    return prepared[1]


@pytest.fixture
def site(home):
    with embedded(home) as client:
        yield client


@pytest.fixture
def score(orl):
    return lambda site: pytest.approx(site.identify(orl["s05"][1])[0].score, abs=1e-4)


def learned(site):
    faces = site.faces("s05")
    return [each.alert_id for each in faces if each.source == api.FACE_SOURCE_CONFIRMED_ALERT]


def test_a_confirmed_face_helps_until_its_review_is_undone(site, home, alerts, score):
    alone = score(site)
    site.review_alerts(alerts[:1], DECISION_CONFIRMED)
    with_first = score(site)
    assert with_first.expected > alone.expected + 0.01
    site.review_alerts(alerts[1:], DECISION_CONFIRMED)
    assert (learned(site), site.person("s05").person.face_count) == (alerts, 3)
    site.review_alerts(alerts[1:], DECISION_UNSPECIFIED)
    assert (learned(site), score(site).expected) == (alerts[:1], with_first)
    site.review_alerts(alerts[:1], DECISION_REJECTED)
    assert not learned(site)
    assert not rows(home, "SELECT * FROM learned_models")


def test_a_face_that_was_removed_does_not_come_back_with_a_new_note(site, alerts, score):
    alone = score(site)
    site.review_alerts(alerts[:1], DECISION_CONFIRMED)
    site.remove_face("s05", site.faces("s05")[1].face_id)
    site.review_alerts(alerts[:1], DECISION_CONFIRMED, "Seen again")
    assert (learned(site), score(site).expected) == ([], alone)


def test_only_the_newest_few_are_kept(site, alerts, monkeypatch):
    monkeypatch.setattr(learning, "MAX_CONFIRMED_FACES", 1)
    site.review_alerts(alerts, DECISION_CONFIRMED)
    assert learned(site) == alerts[1:]


def test_a_face_has_to_match_the_enrolled_faces_and_not_the_confirmed_ones(site, alerts, orl):
    site.review_alerts(alerts[:1], DECISION_CONFIRMED)
    site.enroll("s05", orl["s10"][0], force=True)
    site.remove_face("s05", site.faces("s05")[0].face_id)
    site.review_alerts(alerts[1:], DECISION_CONFIRMED)
    assert not learned(site)
    assert not site.identify(orl["s05"][1])[0].HasField("match")


def test_no_trace_waits_for_fusion_and_the_rest_is_learned_later(home, alerts, score, monkeypatch):
    async def fail(*arguments):
        raise UnavailableError("fusion has died")

    with embedded(home) as site:
        alone = score(site)
        site.review_alerts(alerts[:1], DECISION_CONFIRMED)
        with_first = score(site)
        site.review_alerts(alerts[1:], DECISION_CONFIRMED)
        with monkeypatch.context() as patch:
            patch.setattr(learning.Learner, "catch_up", fail)
            site.review_alerts(alerts[1:], DECISION_UNSPECIFIED)
            assert score(site).expected == alone
    with embedded(home) as site:
        assert score(site).expected == with_first


def test_a_confirmed_face_expires_with_its_alert_and_an_added_one_stays(home, alerts, orl):
    with embedded(home) as site:
        site.review_alerts(alerts, DECISION_CONFIRMED)
        assert site.add_alert_face(alerts[1]).person.face_count == 3
        _, added, confirmed = site.faces("s05")
        assert (added.source, confirmed.alert_id) == (api.FACE_SOURCE_ALERT, alerts[0])
        assert len(next(site.people(include_file_digests=True)).file_digests) == 1
        ((model,),) = rows(home, "SELECT model FROM learned_models")
    assert traces(home, [model, confirmed.picture]) == 2
    with embedded(home, alert_days=1e-9) as site:
        assert site.faces("s05")[1:] == [added]
        assert not traces(home, [model, confirmed.picture])
        assert site.identify(orl["s05"][1])[0].match.person_id == "s05"


def test_an_alert_is_never_both_rejected_and_enrolled(site, alerts):
    site.review_alerts(alerts[:1], DECISION_REJECTED)
    with pytest.raises(NotReadyError, match="rejected"):
        site.add_alert_face(alerts[0], force=True)
    site.add_alert_face(alerts[1])
    with pytest.raises(NotReadyError, match="remove it from their faces"):
        site.review_alerts(alerts[1:], DECISION_REJECTED)


def test_confirmed_faces_outlast_a_rebuild_and_a_restore(home, alerts, score, tmp_path):
    with embedded(home) as site:
        alone = score(site)
        site.review_alerts(alerts[:1], DECISION_CONFIRMED)
        helped = score(site)
        rebuilt(site, "deep")
        assert score(site).expected == helped
    with closing(Database(home)) as source, closing(Database(tmp_path / "other")) as target:
        backups.back_up(source.engines, tmp_path / "backup")
        restoring.restore(target.engines, tmp_path / "backup", replace=False)
    with embedded(tmp_path / "other") as site:
        assert score(site).expected == helped
        site.review_alerts(alerts[:1], DECISION_UNSPECIFIED)
        assert score(site).expected == alone


def test_an_export_holds_the_confirmed_faces_and_the_learned_model(site, alerts):
    site.review_alerts(alerts[:1], DECISION_CONFIRMED)
    held = {part.path: part.content for part in site.export_person("s05")}
    assert held["faces/2.jpg"] == site.alert(alerts[0]).picture
    assert json.loads(held["faces/2.json"])["origin"] == f"alert {alerts[0]}"
    assert held["templates/generation-1-learned.json"] != held["templates/generation-1.json"]
