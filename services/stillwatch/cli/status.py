"""`stillwatch status`."""

from collections import Counter
from typing import TYPE_CHECKING

from stillwatch.cli.connection import connect
from stillwatch.cli.options import Json, Server
from stillwatch.cli.output import counted, percent
from stillwatch.runtime import SERVICES

if TYPE_CHECKING:
    from stillwatch.v1.site_pb2 import MeasuredRates, Rates


def status(server: Server = "", as_json: Json = False) -> None:
    """Show the running services, the recognizer, its calibration and the false-alarm rate."""
    with connect(server, as_json) as (client, output):
        site = client.status()
        active, building, rates = site.active, site.building, site.rates
        missing, without = site.shards_missing, site.people_without_photo
        unwatched = counted(without, "person", "people")
        stored = [
            f"{n:,} of {camera or 'the site'}" for camera, n in site.calibration_faces.items()
        ]
        replicas = Counter(f"{each.service} {each.shard}".strip() for each in site.services)
        running = [name + f" (x{count})" * (count > 1) for name, count in replicas.items()]
        absent = sorted(set(SERVICES) - {each.service for each in site.services})
        lines = [
            ("Running", ", ".join(running) or "no server; `stillwatch serve` starts one"),
            *([("Not heard from", ", ".join(absent))] if running and absent else []),
            ("People", f"{site.people:,}, on {counted(site.shards, 'shard')}"),
            *([("No usable photo", f"{unwatched}, whom nothing can match")] if without else []),
            *([("Left", f"{site.people_left:,}, not yet erased")] if site.people_left else []),
            *([("Shards missing", f"{missing}, so searches fail")] if missing else []),
            (
                "Recognizer",
                f"{active.recognizer} {active.options}".removesuffix(" {}")
                + f", calibrated on {counted(active.calibration_faces, 'face')}"
                + f" (generation {active.number})",
            ),
            *([("Not screening", active.failure.message)] if active.failure.code else []),
            ("Calibration faces", ", ".join(sorted(stored)) or "none stored"),
            ("False alarms", f"at most {percent(rates.site)} of strangers{_misses(rates)}"),
            (
                "  live cameras",
                f"{percent(rates.live)}, for a budget of {rates.daily_false_alerts:g} a day and "
                f"{counted(rates.unmatched_tracks_last_day, 'unmatched track')} in the last day",
            ),
            *(
                (f"  {camera}", _measured(rates.measured[camera]))
                for camera in sorted(rates.measured)
            ),
        ]
        if rates.extrapolated:
            lines.append(("", "The lowest rate set is extrapolated beyond what was measured."))
        if site.HasField("building"):
            state = building.failure.message or f"{building.step} {building.share_done:.0%}"
            lines.append(("Rebuild", f"{building.recognizer}, unfinished: {state.strip()}"))
        output.result("\n".join(f"{label:<18} {text}" for label, text in lines), site)


def _measured(rates: MeasuredRates) -> str:
    tracks = counted(rates.tracks, "track")
    found = f"not measured yet ({tracks})"
    if rates.HasField("measured"):
        found = (
            f"measured {'under ' * rates.measured_is_bound}{percent(rates.measured)} on {tracks}"
        )
    if rates.HasField("uncorrected"):
        found += f", with the threshold raised from one that flags {percent(rates.uncorrected)}"
    return f"set {percent(rates.set)}, {found}{_misses(rates)}"


def _misses(rates: Rates | MeasuredRates) -> str:
    if not rates.HasField("expected_miss_rate"):
        return ""
    return f"; expect {rates.expected_miss_rate:.0%} of listed people missed in a clear photo"
