"""A key for the list `shop` learns nothing of s06, who is on `bank` alone."""

import pytest

from stillwatch.errors import ForbiddenError, NotFoundError
from stillwatch.v1.alerts_pb2 import AlertFilter
from stillwatch.v1.enrollment_pb2 import Enrollee
from stillwatch.v1.types_pb2 import Scope
from tests.support.sites import screened


def test_it_sees_only_its_people_and_lists(keyed):
    tenant = keyed.tenant
    assert {each.person_id: each.watchlists for each in tenant.people()} == {
        "s05": ["shop"],
        "s07": ["shop"],
    }
    assert [each.watchlist_id for each in tenant.watchlists()] == ["shop"]
    assert tenant.status().people == 2


def test_it_matches_only_its_people(keyed, orl, clip):
    assert keyed.operator.identify(orl["s06"][1])[0].match.person_id == "s06"
    assert not keyed.tenant.identify(orl["s06"][1])[0].HasField("match")
    assert keyed.tenant.identify(orl["s05"][1])[0].match.name == "Name of s05"
    alerts, summary = screened(keyed.tenant, clip)
    assert ([each.person_id for each in alerts], summary.people_listed) == (["s05"], 2)


def test_it_hears_only_its_people_s_alerts(keyed):
    own = list(keyed.tenant.alerts())
    assert {each.person_id for each in own} == {"s05"}
    watching = keyed.tenant.watch_alerts(cursor="0")
    assert [next(watching).alert for _ in range(len(own) + 1)][:0:-1] == own
    assert list(keyed.tenant.alerts(AlertFilter(person_id="s06"))) == []
    with pytest.raises(NotFoundError):
        keyed.tenant.alert(next(keyed.admin.alerts(AlertFilter(person_id="s06"))).alert_id)
    with pytest.raises(NotFoundError):
        keyed.tenant.add_alert_face(next(keyed.admin.alerts(AlertFilter(person_id="s06"))).alert_id)


def test_its_enrollments_go_on_its_list_and_name_no_other_s_look_alike(keyed, orl):
    enrolled = keyed.tenant.enroll("twin", orl["s06"][1])
    keyed.tenant.remove_person("twin")
    assert (enrolled.person.watchlists, enrolled.look_alikes) == (["shop"], [])


def test_it_may_spell_its_list_in_any_case(keyed, orl):
    enrolled = keyed.tenant.enroll("new", orl["s10"][0], watchlists=["SHOP"])
    found = keyed.tenant.identify(orl["s10"][1], Scope(watchlists=["Shop"]))
    keyed.tenant.remove_person("new")
    assert (enrolled.person.watchlists, found[0].match.person_id) == (["shop"], "new")


ATTEMPTS = {
    "see": lambda client, photo: client.person("s06"),
    "verify": lambda client, photo: client.verify("s06", photo),
    "search the list": lambda client, photo: client.identify(photo, Scope(watchlists=["bank"])),
    "list the list": lambda client, photo: list(client.people("bank")),
    "rename": lambda client, photo: client.update_person("s06", name="x"),
    "erase": lambda client, photo: client.remove_person("s06"),
    "take over": lambda client, photo: client.enroll("s06", photo, watchlists=["shop"]),
    "add to the list": lambda client, photo: client.enroll("x", photo, watchlists=["bank"]),
    "move to the list": lambda client, photo: client.update_person("s05", watchlists=["bank"]),
    "erase a shared person": lambda client, photo: client.remove_person("s07"),
    "reface a shared person": lambda client, photo: client.enroll("s07", photo, replace=True),
    "see the faces": lambda client, photo: client.faces("s06"),
    "remove a face": lambda client, photo: client.remove_face("s06", "any"),
    "remove a shared person's face": lambda client, photo: client.remove_face(
        "s07", client.faces("s07")[0].face_id
    ),
    "take off the list": lambda client, photo: client.unlist_person("s06"),
    "take a shared person off": lambda client, photo: client.unlist_person("s07", "shop"),
    "put back": lambda client, photo: client.reinstate_person("s06", watchlists=["shop"]),
    "put on the list": lambda client, photo: client.reinstate_person("s05", watchlists=["BANK"]),
    "move from the list": lambda client, photo: client.move_people("bank", "shop", everyone=True),
    "move all to the list": lambda client, photo: client.move_people("shop", "Bank", ["s05"]),
    "rename its list": lambda client, photo: client.rename_watchlist("shop", "bank2"),
    "take over with no photo": lambda client, photo: client.enroll_without_photo(
        Enrollee(person_id="s06", watchlists=["shop"]), "none"
    ),
    "unlist a shared person": lambda client, photo: client.update_person(
        "s07", watchlists=["shop"]
    ),
}


@pytest.mark.parametrize("attempt", ATTEMPTS)
def test_it_cannot_touch_the_other_list(keyed, orl, attempt):
    before = list(keyed.admin.people())
    with pytest.raises((NotFoundError, ForbiddenError)):
        ATTEMPTS[attempt](keyed.tenant, orl["s06"][1])
    assert list(keyed.admin.people()) == before
