import re
from pathlib import Path

import pytest

from stillwatch.errors import InvalidInputError
from stillwatch.settings import Settings, read_settings


@pytest.mark.parametrize(
    ("name", "value"),
    [("FALSE_ALARM_RATE", "3"), ("SHARD", "2"), ("DETECTOR", "x"), ("RECOGNIZER_OPTIONS", "{a")],
)
def test_a_bad_setting_is_named(monkeypatch, name, value):
    monkeypatch.setenv(f"STILLWATCH_{name}", value)
    with pytest.raises(InvalidInputError, match=f"STILLWATCH_{name}"):
        read_settings()


def test_every_setting_is_documented():
    page = (Path(__file__).parent.parent / "docs/reference/settings.md").read_text()
    documented = set(re.findall(r"^\| `STILLWATCH_(\w+)`", page, re.MULTILINE))
    assert documented == {name.upper() for name in Settings.model_fields} | {
        "SERVER",
        "KEY",
        "CA",
        "JSON",
    }
