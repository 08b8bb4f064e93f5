"""Each alert rule under promtool: it fires on its fault, in time, and not before or otherwise."""

import re
import subprocess

import pytest
import yaml

from stillwatch.runtime import SERVICES
from tests.support.prometheus import MONITORING, rules
from tools.programs import program

pytestmark = pytest.mark.system

FAULT_MINUTE = 20
ONE = 'job="stillwatch",instance="one"'
IDENTIFY = 'stillwatch_call_seconds_bucket{method="/stillwatch.v1.RecognitionService/Identify",le='
DOOR = '{camera="door"}'
HOOK = 'stillwatch_receiver_wait_seconds{receiver="hook"}'
FAILED = 'stillwatch_calls_total{service="fusion",code="UNAVAILABLE"}'
DROPPED = f"stillwatch_camera_dropped_frames_total{DOOR}"

GAUGES = {
    **{f'stillwatch_ready{{service="{name}",instance="{name}"}}': 1 for name in SERVICES},
    f"up{{{ONE}}}": 1,
    f"process_start_time_seconds{{{ONE}}}": 100,
    'stillwatch_nats_connected{instance="one"}': 1,
    'stillwatch_database_up{instance="one"}': 1,
    'stillwatch_database_up{instance="two"}': 0,
    "stillwatch_shards_missing": 0,
    f"stillwatch_camera_up{DOOR}": 1,
    f"stillwatch_camera_usable_share{DOOR}": 0.3,
    f"stillwatch_camera_lag_seconds{DOOR}": 1,
    f"stillwatch_camera_waiting_faces{DOOR}": 20,
    HOOK: 290,
}
"""A site that is near each limit, but within it."""

RISES = {
    "stillwatch_site_revision": 10,
    'stillwatch_shard_revision{instance="one"}': 10,
    'stillwatch_calls_total{service="fusion",code="OK"}': 100,
    'stillwatch_calls_total{service="fusion",code="NOT_FOUND"}': 50,
    FAILED: 5,
    IDENTIFY + '"2.5"}': 97,
    IDENTIFY + '"5.0"}': 100,
    IDENTIFY + '"+Inf"}': 100,
    f"stillwatch_camera_frames_total{DOOR}": 1800,
    DROPPED: 90,
    f"stillwatch_camera_lost_faces_total{DOOR}": 0,
}
"""The same site's counts, for each minute."""

ENCODER = 'stillwatch_ready{service="encoder",instance="encoder"}'
FAULTS = [
    # The alert, its labels, the minutes that it takes, the series, and its values from then on.
    *(
        ("ServiceDown", f',service="{name}"', 1, ENCODER.replace("encoder", name), "stale")
        for name in SERVICES
    ),
    ("ServiceDown", ',service="encoder"', 1, ENCODER, "0x60"),
    ("ReplicaNotReady", f",{ONE}", 10, f"up{{{ONE}}}", "0x60"),
    ("ReplicaRestarting", f",{ONE}", 2, f"process_start_time_seconds{{{ONE}}}", "200+60x60"),
    ("NatsUnreachable", ',instance="one"', 2, 'stillwatch_nats_connected{instance="one"}', "0x60"),
    ("DatabaseDown", "", 1, 'stillwatch_database_up{instance="one"}', "0x60"),
    ("ShardMissing", "", 1, "stillwatch_shards_missing", "1x60"),
    ("ShardBehind", ',instance="one"', 8, 'stillwatch_shard_revision{instance="one"}', "200x60"),
    ("CallsFailing", ',service="fusion"', 6, FAILED, "100+99x60"),
    ("IdentifySlow", "", 11, IDENTIFY + '"2.5"}', "1940+10x60"),
    ("CameraDown", ',camera="door"', 1, f"stillwatch_camera_up{DOOR}", "0x60"),
    ("CameraBlind", ',camera="door"', 30, f"stillwatch_camera_usable_share{DOOR}", "0.1x60"),
    ("CameraLagging", ',camera="door"', 5, f"stillwatch_camera_lag_seconds{DOOR}", "3x60"),
    ("CameraDroppingFrames", ',camera="door"', 11, DROPPED, "1800+900x60"),
    ("FacesWaiting", ',camera="door"', 2, f"stillwatch_camera_waiting_faces{DOOR}", "80x60"),
    ("FacesLost", ',camera="door"', 0, f"stillwatch_camera_lost_faces_total{DOOR}", "1x60"),
    ("ReceiverStuck", ',receiver="hook"', 1, HOOK, "310+60x60"),
]


def healthy(minutes):
    steady = {series: f"{value}+0x{minutes}" for series, value in GAUGES.items()}
    return steady | {series: f"0+{rise}x{minutes}" for series, rise in RISES.items()}


def firing(minute, *labels):
    return {
        "expr": 'count without (severity, alertstate) (ALERTS{alertstate="firing"})',
        "eval_time": f"{minute}m",
        "exp_samples": [{"labels": each, "value": 1} for each in labels],
    }


def promtool(*arguments):
    done = subprocess.run([program("promtool"), *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def check(folder, series, *expectations):
    given = [{"series": name, "values": values} for name, values in series.items()]
    test = {"interval": "1m", "input_series": given, "promql_expr_test": list(expectations)}
    suite = {"rule_files": [str(MONITORING / "alerts.yaml")], "tests": [test]}
    (folder / "suite.yaml").write_text(yaml.safe_dump(suite))
    promtool("test", "rules", folder / "suite.yaml")


def test_the_rules_are_valid():
    promtool("check", "rules", MONITORING / "alerts.yaml")


def test_every_rule_has_a_fault_here_and_says_what_to_do():
    assert {rule["alert"] for rule in rules()} == {f"Stillwatch{name}" for name, *_ in FAULTS}
    for rule in rules():
        assert rule["labels"]["severity"] in ("critical", "warning")
        assert re.fullmatch(r"[A-Z].+\.", rule["annotations"]["action"])


def test_a_healthy_site_raises_nothing(tmp_path):
    check(tmp_path, healthy(80), firing(80))


@pytest.mark.parametrize(("alert", "labels", "minutes", "series", "values"), FAULTS)
def test_a_fault_raises_its_alert_alone(tmp_path, alert, labels, minutes, series, values):
    faulty = {series: f"{healthy(FAULT_MINUTE - 1)[series]} {values}"}
    due = FAULT_MINUTE + minutes
    expected = f'{{alertname="Stillwatch{alert}"{labels}}}'
    check(tmp_path, healthy(80) | faulty, firing(due - 1), firing(due, expected))
