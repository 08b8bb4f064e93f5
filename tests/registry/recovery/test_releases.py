"""What any earlier release stored opens and restores whole, with no rebuild by the user."""

import json
import os
import shutil
import sqlite3
import subprocess
import time
from contextlib import closing, contextmanager

import pytest
import sqlalchemy as sql

from stillwatch.registry.recovery.backups import back_up
from stillwatch.registry.recovery.restoring import restore
from stillwatch.registry.storage.database import Database
from tests.recognizers.deep.test_embedder import save_arcface_style
from tests.support.releases import RELEASES, installed, sample
from tests.support.sites import embedded, variables
from tools.clips import compose_clip

pytestmark = [pytest.mark.system, pytest.mark.parametrize("version", RELEASES, scope="module")]

WAYS = ("opened", "upgraded on PostgreSQL", "restored onto SQLite", "restored onto PostgreSQL")
LISTED, STRANGERS = ("s05", "s06"), ("s12", "s16")

RECOGNIZERS = {
    "deep": None,
    "deep calibrated": "--recognizer deep",
    "deep custom": "--recognizer deep --option model={model}",
    "esvm": "--recognizer esvm",
    "gabor": "--recognizer gabor",
    "eigenfaces": "--recognizer eigenfaces",
}
"""The arguments of `calibrate` that make each kind of site."""

REWRITTEN = {"alembic_version", "site", "changes", "generations", "models", "calibration_arrays"}
"""An upgrade may change these: they are counters, or are computed from the stored faces."""

OLD_LEASES = {"extractors", "replicas", "shard_replicas"}
"""These tables and `receivers.holder` named the running processes, and an upgrade drops them."""


def rows_of(engine, tables):
    with engine.connect() as db:
        return {
            each.name: {tuple(row) for row in db.execute(kept_columns(each))} for each in tables
        }


def kept_columns(table):
    return sql.select(*(each for each in table.columns if str(each) != "receivers.holder"))


def check_every_row(file, database):
    """Each row of the SQLite file, pictures included, is in the database as it was."""
    original = sql.create_engine(f"sqlite:///file:{file}?immutable=1&uri=true")
    schema = sql.MetaData()
    schema.reflect(original)
    tables = [each for each in schema.sorted_tables if each.name not in REWRITTEN | OLD_LEASES]
    before, after = rows_of(original, tables), rows_of(database.engines.reads, tables)
    original.dispose()
    assert before["faces"]
    assert before["alert_pictures"]
    assert before.pop("audit") <= after.pop("audit")
    assert after == before


@pytest.fixture(params=WAYS)
def upgraded(request, release, tmp_path):
    """Gives a function from a release's folder to a client of that site, once it is seen whole."""

    def upgrade(folder):
        home, on_postgres = tmp_path / "home", request.param.endswith("PostgreSQL")
        url = request.getfixturevalue("postgres").new_database() if on_postgres else None
        file = folder / "site.backup"
        if request.param == "opened":
            file = folder / "home/stillwatch.db"
            home.mkdir()
            shutil.copyfile(file, home / file.name)
        elif request.param.startswith("upgraded"):
            release(home, "restore", file, "--keep-keys", database_url=url)
        else:
            with closing(Database(home, url)) as database:
                restore(database.engines, file, False, keep_keys=True)
        with embedded(home, database_url=url) as client:
            # The site has started, so retention has had its turn.
            with closing(Database(home, url)) as database:
                check_every_row(file, database)
            yield client

    return contextmanager(upgrade)


def recognized(client, photo):
    (face,) = client.identify(photo)
    return face.match.person_id


def test_the_sample_site(version, upgraded, data, monkeypatch):
    folder = sample(version)
    # Its people expire one day, so the test runs on the day after it was written.
    shift = written_at(folder / "site.backup") + 86_400 - time.time()
    monkeypatch.setattr(time, "time", lambda now=time.time: now() + shift)
    photos = {path.stem: path for path in sorted((data / "london/smiling").iterdir())}
    with upgraded(folder) as client:
        listed = [each.person_id for each in client.people() if each.person_id in photos]
        assert len(listed) >= 10
        assert [recognized(client, photos[each]) for each in listed] == listed
        assert [recognized(client, each) for each in [*photos.values()][-3:]] == [""] * 3
        alerts = list(client.alerts())
        assert alerts
        assert all(client.alert(each.alert_id).picture for each in alerts)


def written_at(file):
    with closing(sqlite3.connect(f"file:{file}?immutable=1", uri=True)) as db:
        return db.execute("SELECT max(time) FROM audit").fetchone()[0]


@pytest.fixture(scope="module")
def release(version):
    """Runs a command of that release, and gives what it printed."""

    def run(home, *arguments, **settings):
        command = [installed(version), *map(str, arguments), "--json"]
        done = subprocess.run(
            command,
            env=os.environ | variables(home, **settings),
            capture_output=True,
            text=True,
            cwd="/",
        )
        assert done.returncode == 0, done.stderr
        return [json.loads(line) for line in done.stdout.splitlines()]

    return run


@pytest.fixture(scope="module")
def inputs(release, orl, models, tmp_path_factory):
    """A `home` with people and an alert, `passers-by` to calibrate on, and a `custom.onnx`."""
    folder = tmp_path_factory.mktemp("inputs")
    for person, photos in orl.items():
        if person not in STRANGERS:
            own = folder / ("listed" if person in LISTED else "passers-by") / person
            own.mkdir(parents=True)
            for photo in photos[: 1 if person in LISTED else 4]:
                shutil.copy(photo, own)
    save_arcface_style(models, folder / "custom.onnx")
    compose_clip([orl[LISTED[0]][1:]], folder / "door.mp4")
    release(folder / "home", "enroll", folder / "listed")
    assert release(folder / "home", "screen", folder / "door.mp4")
    return folder


@pytest.fixture(scope="module", params=RECOGNIZERS)
def written(request, release, inputs, orl, tmp_path_factory):
    """A folder with a site that the release wrote, and the name of its recognizer."""
    folder = tmp_path_factory.mktemp("written")
    home = shutil.copytree(inputs / "home", folder / "home")
    if arguments := RECOGNIZERS[request.param]:
        options = [each.format(model=inputs / "custom.onnx") for each in arguments.split()]
        release(home, "calibrate", inputs / "passers-by", *options)
    release(home, "backup", folder / "site.backup")
    return folder, request.param.split()[0]


def test_a_site_of_each_recognizer(version, written, upgraded, orl):
    folder, recognizer = written
    with upgraded(folder) as client:
        # Only `deep` can be relied on to find someone in another photo.
        photo = 2 if recognizer == "deep" else 0
        found = [recognized(client, orl[each][photo]) for each in (*LISTED, *STRANGERS)]
        assert found == [*LISTED, "", ""]
        assert client.status().active.recognizer == recognizer


def test_a_backup_before_the_upgrade_serves_to_roll_back(version, release, inputs, orl, tmp_path):
    with closing(Database(shutil.copytree(inputs / "home", tmp_path / "home"))) as database:
        back_up(database.engines, tmp_path / "backup")
    assert release(tmp_path / "old", "restore", tmp_path / "backup")[0]["people"] == len(LISTED)
    (found,) = release(tmp_path / "old", "identify", orl[LISTED[0]][2])
    assert found["faces"][0]["match"]["person_id"] == LISTED[0]
