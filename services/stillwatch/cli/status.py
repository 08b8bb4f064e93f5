"""`stillwatch status`."""

from collections import Counter

from stillwatch.cli.connection import connect
from stillwatch.cli.options import SERVICES, Json, Server
from stillwatch.cli.output import counted, percent


def status(server: Server = "", as_json: Json = False) -> None:
    """Show the running services, the recognizer, its calibration and the false-alarm rate."""
    with connect(server, as_json) as (client, output):
        site = client.status()
        active, building, rates = site.active, site.building, site.rates
        missing = site.shards_missing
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
            *([("Shards missing", f"{missing}, so searches fail")] if missing else []),
            (
                "Recognizer",
                f"{active.recognizer} {active.options}".removesuffix(" {}")
                + f", calibrated on {counted(active.calibration_faces, 'face')}"
                + f" (generation {active.number})",
            ),
            ("Calibration faces", ", ".join(sorted(stored)) or "none stored"),
            ("False alarms", f"at most {percent(rates.site)} of strangers"),
            (
                "  live cameras",
                f"{percent(rates.live)}, for a budget of {rates.daily_false_alerts:g} a day and "
                f"{counted(rates.unmatched_tracks_last_day, 'unmatched track')} in the last day",
            ),
            *((f"  {camera}", percent(rate)) for camera, rate in sorted(rates.cameras.items())),
        ]
        if rates.extrapolated:
            lines.append(("", "The lowest of these is extrapolated beyond what was measured."))
        if site.HasField("building"):
            state = building.failure.message or f"{building.step} {building.share_done:.0%}"
            lines.append(("Rebuild", f"{building.recognizer}, unfinished: {state.strip()}"))
        output.result("\n".join(f"{label:<19}{text}" for label, text in lines), site)
