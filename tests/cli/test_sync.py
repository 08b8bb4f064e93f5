import shutil
import time
from datetime import datetime, timedelta
from types import SimpleNamespace

import pytest

from stillwatch.cli import sync_plan
from stillwatch.cli.sync import _mass_removal_error
from stillwatch.client.people import ALL_STATES, LEFT_STATES
from stillwatch.errors import InvalidInputError, NotReadyError, StillwatchError
from stillwatch.gateway.photos import Photos
from stillwatch.v1.people_pb2 import PERSON_STATE_EXPIRED
from tests.support.sites import embedded, run_command, screened, variables

HEADER = "id,photo,name,reason,expires"
FOUR = ["a,s05.pgm,Ada,Ban,2099-01-31", "b,s06.pgm,Bo,,", "c,s10.pgm,,,", "d,s11.pgm,,,"]


@pytest.fixture
def site(empty_site):
    return empty_site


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
def run(stillwatch, tmp_path, orl):
    """Syncs `banned`, which starts as FOUR. Gives what was done to whom, and the refusals."""

    def synced(rows, header=HEADER, *options):
        (tmp_path / "list.csv").write_text("\n".join([header, *rows]), "utf-8")
        result = stillwatch("lists", "sync", "banned", tmp_path / "list.csv", "--json", *options)
        if isinstance(result.exception, StillwatchError):
            raise result.exception
        lines, failed = result.objects, bool(result.exit_code)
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
        "d": "leave",
        "e": "add",
    }
    before = list(site.people())
    assert run(rows, HEADER, "--dry-run") == expected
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
    assert run(rows) == {"d": "leave"}
    assert run(rows) == {}


def test_rows_of_other_lists_are_not_this_ones(run):
    rows = ["a,s05.pgm,banned;vip", "b,s06.pgm,", "c,s10.pgm,banned", "d,s11.pgm,vip"]
    assert run([*rows, "e,s12.pgm,vip"], "id,photo,list") == {"d": "leave"}


def test_nobody_loses_anything_over_what_cannot_be_read(run, site, tmp_path):
    (tmp_path / "s10.pgm").write_text("not a photo")
    before = list(site.people())
    rows = ["a,s05.pgm,Ada,Ban,someday", "b,gone.jpg,Bo,,", *FOUR[2:]]
    assert run(rows) == {"refused": 3}
    # Each of these may be d's row.
    for odd in (",s11.pgm,,,", "1.23E+11,s11.pgm,,,", "x,y,s11.pgm,,,z"):
        assert run([*rows[:3], odd]) == {"refused": 4}
    assert list(site.people()) == before
    assert run(rows[:3]) == {"d": "leave", "refused": 3}


def test_a_mass_removal_changes_nothing_unless_allowed(run, site):
    rows = ["a,s05.pgm,Renamed,,"]
    before = list(site.people())
    for options in ([], ["--dry-run"], ["--most-removed", 2]):
        with pytest.raises(NotReadyError, match="--most-removed 3"):
            run(rows, HEADER, *options)
    with pytest.raises(InvalidInputError, match="no rows"):
        run([])
    assert list(site.people()) == before
    assert list(run(rows, HEADER, "--most-removed", 3).values()).count("leave") == 3


@pytest.mark.parametrize(("listed", "limit"), [(1, 0), (2, 1), (5, 2), (20, 3), (1000, 100)])
def test_how_many_may_go_unasked(listed, limit):
    assert not _mass_removal_error(limit, listed, None)
    assert _mass_removal_error(limit + 1, listed, None)


def test_someone_on_another_list_keeps_all_that_is_that_lists(run, site, orl):
    site.enroll("e", orl["s12"][1], watchlists=["vip"], reason="Guest")
    rows = [*FOUR, "e,s12.pgm,Eve,,2099-01-31"]
    assert run(rows) == {"e": "add"}
    assert run(rows) == {}
    assert run(FOUR) == {"e": "leave"}
    eve = site.person("e").person
    assert (eve.watchlists, eve.reason, eve.face_count) == (["vip"], "Guest", 2)
    assert not eve.HasField("expire_time")


def test_someone_missing_for_a_night_comes_back_whole(run, site, orl, clip, detected):
    (alert, _), _ = screened(site, clip)
    before, faces = site.person("a").person, site.faces("a")
    assert run(FOUR[1:]) == {"a": "leave"}
    assert run(FOUR[1:]) == {}
    assert [person.person_id for person in site.people(states=LEFT_STATES)] == ["a"]
    assert run(FOUR, HEADER, "--dry-run") == run(FOUR) == {"a": "add"}
    after = site.person("a").person
    after.update_time.CopyFrom(before.update_time)
    assert (after, site.faces("a"), detected) == (before, faces, [])
    assert site.alert(alert.alert_id).alert.person_id == "a"
    assert site.identify(orl["s05"][1])[0].match.person_id == "a"


def test_a_row_that_comes_back_with_another_photo_has_to_show_the_same_person(run, site, orl):
    created = site.person("a").person.create_time
    run(FOUR[1:])
    left = site.person("a")
    assert run(["a,s12.pgm,Eve,,", *FOUR[1:]]) == {"refused": 1}
    assert run(["a,gone.pgm,Eve,,", *FOUR[1:]]) == {"refused": 1}
    assert site.person("a") == left
    rows = [f"a,{orl['s05'][1]},Ada L,,", *FOUR[1:]]
    assert run(rows) == {"a": "add"}
    ada = site.person("a").person
    assert (ada.name, ada.reason, ada.face_count, ada.create_time) == ("Ada L", "", 1, created)
    assert not ada.HasField("expire_time")
    assert run(rows) == {}


@pytest.mark.parametrize("photo", ["gone.pgm", "list.csv"])
def test_a_row_that_comes_back_with_a_bad_photo_still_brings_the_person_back(run, site, photo):
    run(FOUR[1:])
    assert run([f"a,{photo},Ada,,", *FOUR[1:]]) == {"a": "add", "refused": 1}
    assert [person.face_count for person in site.people("banned")] == [1] * 4


def test_a_later_date_brings_back_someone_who_expired(run, site):
    site.update_person("a", expires=datetime.now() + timedelta(seconds=1.1))
    time.sleep(1.2)
    assert site.person("a").person.state == PERSON_STATE_EXPIRED
    assert run(FOUR) == {"a": "add"}
    assert run(FOUR) == {}


def test_a_fast_clock_where_the_command_runs_takes_nobody_off(run, monkeypatch):
    late = datetime(2100, 1, 1).timestamp()
    monkeypatch.setattr(sync_plan, "time", SimpleNamespace(time=lambda: late))
    assert run(FOUR) == {}
    assert run([*FOUR[:3], "d,s11.pgm,,,2099-06-30"]) == {"d": "update expires"}


@pytest.mark.system
def test_with_no_waiting_period_a_missing_row_erases(tmp_path, orl):
    with embedded(tmp_path / "home") as site:
        for person in ("s05", "s06"):
            site.enroll(person, orl[person][0], watchlists=["banned"])
    (tmp_path / "list.csv").write_text(f"id,photo\ns05,{orl['s05'][0]}")
    settings = variables(tmp_path / "home", erase_after_days=0)
    (change,) = run_command(
        settings, "lists", "sync", "banned", tmp_path / "list.csv", "--json"
    ).objects
    assert (change["person_id"], change["action"]) == ("s06", "erase")


def test_people_whose_photos_are_refused_stay_visible_until_one_is_taken(
    run, stillwatch, site, tmp_path
):
    (tmp_path / "bad.jpg").write_text("not a photo")
    rows = [*FOUR, "e,bad.jpg,Eve,Theft,2099-01-31", "f,gone.jpg,Fay,,", "g,gone.jpg,,,2001-01-31"]
    assert run(rows, HEADER, "--dry-run") == {"e": "add", "refused": 2}
    assert len(list(site.people(states=ALL_STATES))) == 4
    assert run(rows) == run(rows) == {"refused": 3}
    eve, fay = stillwatch("people", "list", "--no-photo", "--json").objects
    assert (eve["name"], eve["reason"], eve["watchlists"]) == ("Eve", "Theft", ["banned"])
    assert "expire_time" in eve
    assert "not a photo" in eve["photo_problem"]
    assert "'gone.jpg' was not found" in fay["photo_problem"]
    assert run([*FOUR, "e,s12.pgm,Eve,Theft,2099-01-31"]) == {"e": "update photos", "f": "leave"}
    assert not stillwatch("people", "list", "--no-photo", "--json").objects


def test_it_names_unused_columns_and_the_id_of_each_refusal(stillwatch, tmp_path):
    (tmp_path / "bad.jpg").write_text("not a photo")
    (file := tmp_path / "list.csv").write_text("id,photo,Ban ends\nE1,bad.jpg,\nE2,gone.jpg,")
    said = stillwatch("lists", "sync", "banned", file).said
    assert all(text in said for text in ("not used: ban_ends", "2 (id E1)", "3 (id E2)"))
    refusals = stillwatch("lists", "sync", "banned", file, "--json").objects
    assert {each["person_id"] for each in refusals} == {"E1", "E2"}


def test_a_strangers_photo_does_not_push_out_the_one_that_was_taken(run, site, orl):
    own = [f"a,{orl['s05'][1]},,,", *FOUR]
    assert run(own) == {"a": "update photos"}
    run(["a,s12.pgm,,,", *FOUR])
    assert [site.identify(orl[each][2])[0].match.person_id for each in ("s05", "s12")] == ["a", ""]


def test_a_list_is_the_same_in_any_case_or_width(run, stillwatch, tmp_path):
    wide = "".join(chr(ord(letter) + 0xFEE0) for letter in "Banned")
    assert run([f"{row},{wide}" for row in FOUR], f"{HEADER},list") == {}
    done = stillwatch("lists", "sync", "BANNED", tmp_path / "list.csv")
    assert (
        done.said == "Synced: 0 added, 0 updated, 0 taken off the list, 4 unchanged, 0 refused.\n"
    )


def test_one_row_in_another_encoding_changes_nothing(run, stillwatch, site, tmp_path):
    assert run([*FOUR, "José,s12.pgm,,,"]) == {"José": "add"}
    before = list(site.people(states=ALL_STATES))
    with (tmp_path / "list.csv").open("ab") as file:
        file.write("\nÈve,s16.pgm,,,".encode("cp1252"))
    done = stillwatch("lists", "sync", "banned", tmp_path / "list.csv")
    assert (done.exit_code, list(site.people(states=ALL_STATES))) == (1, before)
    assert all(text in done.said for text in ("line 7", "--encoding"))


def test_the_commands_themselves(run, site_address, tmp_path):
    def command(*arguments):
        return run_command({"STILLWATCH_SERVER": site_address}, *arguments, "--json").objects

    (person,) = command("people", "update", "a", "--reason", "Other", "--expires", "never")
    assert (person["reason"], "expire_time" in person) == ("Other", False)
    assert command("lists", "sync", "banned", tmp_path / "list.csv") == [
        {"person_id": "a", "action": "update", "changed": ["reason", "expires"], "dry_run": False}
    ]
