"""No interface quotes odds beyond what was measured."""

import csv
import io
import json

import pytest
import sqlalchemy as sql
from alembic import command, config

from stillwatch.cli.output import describe_match
from stillwatch.recognizers.deep.recognizer import Deep
from stillwatch.registry.alerts.alert_rows import ALERT, read_alerts
from stillwatch.registry.delivery.events import as_json
from stillwatch.v1.receivers_pb2 import Event
from stillwatch.v1.types_pb2 import LIKENESS_STRONG
from tests.support.sites import embedded, screened
from tools.clips import compose_clip


def test_a_plain_match_is_quoted_as_under_the_lowest_measured_rate(tmp_path, orl, models):
    lowest = Deep({}, models).lowest_measured_rate
    compose_clip([orl["s05"][:1]], tmp_path / "clip.mp4")
    with embedded(tmp_path / "home") as client:
        client.enroll("s05", orl["s05"][0])
        (twin,) = client.enroll("twin", orl["s05"][0]).look_alikes
        (face,) = client.identify(orl["s05"][0])
        (raised,), _ = screened(client, tmp_path / "clip.mp4")
        (stored,) = client.alerts()
        same = client.compare(orl["s05"][0], orl["s05"][0]).match
        (row,) = csv.DictReader(io.StringIO("".join(client.export_alerts())))
    close = [*face.close_matches, *stored.close_matches]
    assert len(close) == 2
    for match in (twin, face.match, same, raised, stored, *close):
        assert match.stranger_rate == lowest
        assert (match.stranger_rate_is_bound, match.likeness) == (True, LIKENESS_STRONG)
    assert float(row["stranger_rate"]) == pytest.approx(lowest, rel=0.01)
    assert (row["stranger_rate_is_bound"], row["likeness"]) == ("true", "strong")
    event = json.loads(as_json(Event(data={"alert": stored})))
    assert event["data"]["alert"]["stranger_rate"] == lowest
    quoted = describe_match(stored).partition("a strong likeness; strangers as high: under 1 in ")[
        2
    ]
    assert 0.9 / lowest < int(quoted.replace(",", "")) <= 1 / lowest


@pytest.mark.parametrize(("recognizer", "lowest"), [("deep", 3 / 1348), ("esvm", 0.015)])
def test_alerts_of_the_first_release_get_the_floor_of_its_recognizer(recognizer, lowest):
    with sql.create_engine("sqlite://").begin() as db:
        options = config.Config(attributes={"connection": db})
        options.set_main_option("script_location", "stillwatch.registry:migrations")
        command.upgrade(options, "0001")
        schema = sql.MetaData()
        schema.reflect(db)
        rows = {
            "site": {"generation": 0},
            "generations": {"recognizer": recognizer, "options": "{}"},
            "people": {"person_id": "ada"},
            "alerts": {"stranger_rate": 6e-09},
        }
        for name, row in rows.items():
            blank = {column.name: column.type.python_type() for column in schema.tables[name].c}
            db.execute(sql.insert(schema.tables[name]), blank | row)
        command.upgrade(options, "head")
        (alert,) = read_alerts(db, ALERT).values()
    assert (alert.stranger_rate, alert.stranger_rate_is_bound) == (lowest, True)
