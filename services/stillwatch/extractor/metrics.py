"""The status of this process's cameras, for Prometheus."""

from collections.abc import Callable, Iterator

from prometheus_client import REGISTRY
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from stillwatch.v1.cameras_pb2 import CAMERA_STATE_WATCHING, CameraStatus

Readings = dict[str, tuple[str, Callable[[CameraStatus], float | None]]]

GAUGES: Readings = {
    "up": ("1 while pictures arrive", lambda status: status.state == CAMERA_STATE_WATCHING),
    "frame_rate": ("Frames received a second", lambda status: status.frame_rate),
    "lag_seconds": ("From a frame's arrival to its search", lambda status: status.lag_seconds),
    "usable_share": (
        "Of the last 100 tracks, the share good enough to judge",
        lambda status: status.usable_share if status.HasField("usable_share") else None,
    ),
    "waiting_faces": ("Faces not yet judged", lambda status: status.waiting_faces),
    "cost_cores": ("The extractor's cores that it keeps busy", lambda status: status.cost),
}
COUNTERS: Readings = {
    "frames": ("Frames received", lambda status: status.frames),
    "dropped_frames": ("Frames given up under overload", lambda status: status.dropped_frames),
    "lost_faces": ("Faces that could not be judged", lambda status: status.lost_faces),
    "reconnects": ("Connections that ended or failed", lambda status: status.reconnects),
    "tracks": ("Tracks that have ended", lambda status: status.tracks),
}


class CameraMetrics(Collector):
    def __init__(self) -> None:
        self.statuses: dict[str, CameraStatus] = {}
        """By camera. Replace it whole, since another thread reads it."""

    def collect(self) -> Iterator[Metric]:
        statuses = self.statuses
        for kind, readings in ((GaugeMetricFamily, GAUGES), (CounterMetricFamily, COUNTERS)):
            for name, (meaning, read) in readings.items():
                family = kind(f"stillwatch_camera_{name}", meaning, labels=["camera"])
                for camera, status in statuses.items():
                    if (value := read(status)) is not None:
                        family.add_metric([camera], float(value))
                yield family


CAMERAS = CameraMetrics()
REGISTRY.register(CAMERAS)
