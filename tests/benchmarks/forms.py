"""A stretch of the crowd clip, in the forms that cameras and phones write."""

from dataclasses import dataclass
from itertools import islice

import av

from tools.samples import CACHE

FIRST_FRAME, FRAMES = 300, 150


@dataclass(frozen=True)
class Form:
    name: str
    codec: str
    height: int
    options: tuple[tuple[str, str], ...]

    def render(self, clip):
        """The form's file, made when first asked for."""
        path = CACHE / "forms" / f"{'-'.join(self.name.replace(',', '').split())}.mov"
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            self._encode(clip, partial := path.with_suffix(".partial"))
            partial.rename(path)
        return path

    def _encode(self, clip, path):
        with av.open(str(clip)) as source, av.open(str(path), "w", "mov") as file:
            stream = file.add_stream(self.codec, 30, dict(self.options))
            stream.width, stream.height = self.height * 16 // 9, self.height
            stream.pix_fmt = "yuvj420p" if self.codec == "mjpeg" else "yuv420p"
            graph = av.filter.Graph()
            graph.link_nodes(
                graph.add_buffer(template=source.streams.video[0]),
                graph.add("crop", "800:450:0:60"),
                graph.add("scale", f"{stream.width}:{stream.height}"),
                graph.add("setpts", "PTS-STARTPTS"),
                graph.add("buffersink"),
            ).configure()
            for frame in islice(source.decode(video=0), FIRST_FRAME, FIRST_FRAME + FRAMES):
                graph.push(frame)
                scaled = graph.pull()
                scaled.pict_type = av.video.frame.PictureType.NONE
                file.mux(stream.encode(scaled))
            file.mux(stream.encode())


X264 = ("preset", "superfast"), ("g", "60")
FORMS = (
    Form("1080p H.264", "libx264", 1080, (*X264, ("bf", "0"))),
    Form("1080p H.264, B-frames", "libx264", 1080, X264),
    Form("1080p MJPEG", "mjpeg", 1080, (("qmin", "4"), ("qmax", "4"))),
    Form("1080p H.265", "libx265", 1080, (("preset", "ultrafast"), ("x265-params", "log-level=0"))),
    Form("4K H.264, B-frames", "libx264", 2160, X264),
)
