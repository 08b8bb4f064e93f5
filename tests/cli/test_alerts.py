"""Reviewing from the command line, against a running server."""

import csv

import pytest

from stillwatch.client import Client
from tests.support.sites import embedded, run_command, screened, served, variables


@pytest.fixture(scope="module")
def site(tmp_path_factory, orl, clip):
    """The variables of a command, and the ids of two alerts."""
    home = tmp_path_factory.mktemp("home")
    with embedded(home) as client:
        client.enroll("s05", orl["s05"][0], name="=Zoë")
        client.enroll("s06", orl["s06"][0])
        ids = [alert.alert_id for alert in screened(client, clip)[0]]
    made = run_command(variables(home), "keys", "create", "Grace", "--role", "operator", "--json")
    with served(home) as addresses:
        key = made.objects[0]["secret"]
        yield {"STILLWATCH_SERVER": addresses["grpc"], "STILLWATCH_KEY": key}, ids


def test_alerts_are_reviewed_listed_and_exported(site, tmp_path):
    environment, (five, six) = site

    def alerts(*arguments):
        return run_command(environment, "alerts", *arguments)

    assert "rejected" in alerts("reject", five, "--note", "too\ntall").stdout
    assert "confirmed" in alerts("confirm", six).stdout
    assert all(each in alerts("show", five).stdout for each in ("by Grace", "too\ntall"))
    assert five in alerts("negatives", "--person", "s05").stdout
    assert alerts("negatives", "--remove", five).returncode == 0
    alerts("undo", six)
    waiting = alerts("list", "--decision", "waiting", "--json").objects
    assert [each["alert_id"] for each in waiting] == [six]

    file = tmp_path / "alerts.csv"
    alerts("export", file, "--decision", "rejected")
    # One that fails leaves the earlier file whole.
    assert alerts("export", file, "--list", "misspelled").returncode
    with file.open(encoding="utf-8-sig", newline="") as text:
        (row,) = csv.DictReader(text)
    assert (row["name"], row["reviewer"], row["note"]) == ("'=Zoë", "Grace", "too\ntall")
    assert six in alerts("export").stdout
    with Client(*environment.values()) as client:
        counts = client.review_counts()
        assert (counts.alerts, counts.rejected, list(client.negatives())) == (2, 1, [])


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("alerts show {alert} --picture", "face.jpg"),
        ("alerts export", "alerts.csv"),
        ("people show s05 --picture", "face.jpg"),
        ("screen {clip} --annotate", "marked.mp4"),
    ],
)
def test_a_saved_file_is_its_owners_alone_even_over_an_open_one(
    site, clip, tmp_path, command, name
):
    environment, (alert, _) = site
    (file := tmp_path / name).touch()
    file.chmod(0o644)
    (link := tmp_path / f"link-{name}").symlink_to(file)
    words = [word.format(alert=alert, clip=clip) for word in command.split()]
    assert run_command(environment, *words, link).returncode == 0
    assert (file.stat().st_mode & 0o777, link.is_symlink()) == (0o600, True)
    assert file.stat().st_size > 100
    assert set(tmp_path.iterdir()) == {file, link}
