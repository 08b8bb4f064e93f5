import json
import shutil

import pytest
import typer

from stillwatch.cli.hosting.assembly import embedded_site
from stillwatch.cli.sync import _refusal, sync
from stillwatch.client import Client
from stillwatch.errors import InvalidInputError, NotReadyError
from stillwatch.gateway.photos import Photos
from stillwatch.settings import Settings
from tests.support.sites import run_command

HEADER = "id,photo,name,reason,expires"
FOUR = ["a,s05.pgm,Ada,Ban,2099-01-31", "b,s06.pgm,Bo,,", "c,s10.pgm,,,", "d,s11.pgm,,,"]


@pytest.fixture(scope="module")
def address(tmp_path_factory, models):
    settings = Settings(home=tmp_path_factory.mktemp("home"), models=models.folder)
    with embedded_site(settings) as running:
        yield running


@pytest.fixture
def site(address):
    with Client(address) as client:
        yield client
        for person in list(client.people()):
            client.remove_person(person.person_id)


@pytest.fixture
def detected(monkeypatch):
    """The photos that faces have been looked for in."""

    def faces(self, photos, *arguments):
        seen.extend(photos)
        return original(self, photos, *arguments)

    seen, original = [], Photos.faces
    monkeypatch.setattr(Photos, "faces", faces)
    return seen


@pytest.fixture
def run(address, site, tmp_path, orl, capsys):
    """Syncs `banned`, which starts as FOUR. Gives what was done to whom, and the refusals."""

    def synced(rows, header=HEADER, **options):
        (tmp_path / "list.csv").write_text("\n".join([header, *rows]))
        capsys.readouterr()
        try:
            sync("banned", tmp_path / "list.csv", server=address, as_json=True, **options)
        except typer.Exit:
            failed = True
        else:
            failed = False
        lines = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
        done = {
            e["person_id"]: " ".join([e["action"], *e["changed"]]) for e in lines if "action" in e
        }
        assert failed == (len(lines) > len(done))
        return done | ({"refused": len(lines) - len(done)} if failed else {})

    for person in ("s05", "s06", "s10", "s11", "s12", "s16"):
        shutil.copy(orl[person][0], tmp_path / f"{person}.pgm")
    assert synced(FOUR) == dict.fromkeys("abcd", "add")
    return synced


def test_it_adds_updates_and_removes_and_then_has_nothing_to_do(run, site, tmp_path, orl, detected):
    shutil.copy(orl["s16"][0], tmp_path / "s10.pgm")
    rows = ["a,s05.pgm,Ada L,,", "b,s06.pgm,Bo,Theft,2098-05-31", FOUR[2], "e,s12.pgm,Eve,,"]
    expected = {
        "a": "update name reason expires",
        "b": "update reason expires",
        "c": "update photos",
        "d": "erase",
        "e": "add",
    }
    before = list(site.people())
    assert run(rows, dry_run=True) == expected
    assert (list(site.people()), detected) == (before, [])
    assert run(rows) == expected
    after = list(site.people("banned"))
    assert [(p.name, p.reason, p.HasField("expire_time"), p.face_count) for p in after] == [
        ("Ada L", "", False, 1),
        ("Bo", "Theft", True, 1),
        ("", "", False, 1),
        ("Eve", "", False, 1),
    ]
    assert run(rows) == {}
    assert (list(site.people()), len(detected)) == (after, 2)
    assert [site.identify(orl[each][1])[0].match.person_id for each in ("s10", "s16")] == ["", "c"]


def test_a_missing_column_clears_nothing_and_a_passed_date_removes(run):
    assert run([",".join(row.split(",")[:2]) for row in FOUR], "id,photo") == {}
    rows = [*FOUR[:3], "d,s11.pgm,,,2001-01-31", "e,s12.pgm,,,2001-01-31"]
    assert run(rows) == {"d": "erase"}
    assert run(rows) == {}


def test_rows_of_other_lists_are_not_this_ones(run):
    rows = ["a,s05.pgm,banned;vip", "b,s06.pgm,", "c,s10.pgm,banned", "d,s11.pgm,vip"]
    assert run([*rows, "e,s12.pgm,vip"], "id,photo,list") == {"d": "erase"}


def test_nobody_loses_anything_over_what_cannot_be_read(run, site, tmp_path):
    (tmp_path / "s10.pgm").write_text("not a photo")
    before = list(site.people())
    rows = ["a,s05.pgm,Ada,Ban,someday", "b,gone.jpg,Bo,,", *FOUR[2:]]
    assert run(rows) == {"refused": 3}
    # Each of these may be d's row.
    for odd in (",s11.pgm,,,", "1.23E+11,s11.pgm,,,", "x,y,s11.pgm,,,z"):
        assert run([*rows[:3], odd]) == {"refused": 4}
    assert list(site.people()) == before
    assert run(rows[:3]) == {"d": "erase", "refused": 3}


def test_a_mass_removal_changes_nothing_unless_allowed(run, site):
    rows = ["a,s05.pgm,Renamed,,"]
    before = list(site.people())
    for options in ({}, {"dry_run": True}, {"most_removed": 2}):
        with pytest.raises(NotReadyError, match="--most-removed 3"):
            run(rows, **options)
    with pytest.raises(InvalidInputError, match="no rows"):
        run([])
    assert list(site.people()) == before
    assert list(run(rows, most_removed=3).values()).count("erase") == 3


@pytest.mark.parametrize(("listed", "most"), [(1, 0), (2, 1), (5, 2), (20, 3), (1000, 100)])
def test_how_many_may_go_unasked(listed, most):
    assert not _refusal(most, listed, None)
    assert _refusal(most + 1, listed, None)


def test_someone_on_another_list_keeps_all_that_is_that_lists(run, site, orl):
    site.enroll("e", orl["s12"][1], watchlists=["vip"], reason="Guest")
    rows = [*FOUR, "e,s12.pgm,Eve,,2099-01-31"]
    assert run(rows) == {"e": "add"}
    assert run(rows) == {}
    assert run(FOUR) == {"e": "leave"}
    eve = site.person("e").person
    assert (eve.watchlists, eve.reason, eve.face_count) == (["vip"], "Guest", 2)
    assert not eve.HasField("expire_time")


def test_the_commands_themselves(run, address, tmp_path):
    def command(*arguments):
        return run_command({"STILLWATCH_SERVER": address}, *arguments, "--json").objects

    (person,) = command("people", "update", "a", "--reason", "Other", "--expires", "never")
    assert (person["reason"], "expire_time" in person) == ("Other", False)
    assert command("lists", "sync", "banned", tmp_path / "list.csv") == [
        {"person_id": "a", "action": "update", "changed": ["reason", "expires"], "dry_run": False}
    ]
