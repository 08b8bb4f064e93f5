"""Writing frames as a video that any player opens."""

from fractions import Fraction
from pathlib import Path
from typing import Self

import av
from av.video.reformatter import (
    ColorPrimaries,
    ColorRange,
    Colorspace,
    ColorTrc,
    Interpolation,
    VideoReformatter,
)

from stillwatch.arrays import Image

TIME_BASE = Fraction(1, 90_000)

X264 = {"preset": "ultrafast", "crf": "23", "x264-params": "cabac=1:deblock=1:8x8dct=1"}
"""With these three features, footage is as small and sharp as at `veryfast`, in 1/4 of the time."""


class VideoWriter:
    """H.264, in the container that the file's suffix names, at the first frame's size."""

    def __init__(self, path: Path, rate: float) -> None:
        self._container = av.open(str(path.absolute()), "w")
        self._stream = self._container.add_stream(
            "libx264", Fraction(rate).limit_denominator(1001), X264
        )
        codec = self._codec = self._stream.codec_context
        codec.pix_fmt, codec.time_base = "yuv420p", TIME_BASE
        # Without these tags, a player would guess the color space from the picture's size.
        codec.colorspace, codec.color_range = Colorspace.ITU709, ColorRange.MPEG
        codec.color_primaries, codec.color_trc = ColorPrimaries.BT709, ColorTrc.BT709
        self._converter = VideoReformatter()
        self._started = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._container:
            self._container.mux(self._stream.encode())

    def write(self, image: Image, seconds: float) -> None:
        if not self._started:
            # The format keeps color at half size, so both sides have to be even.
            self._codec.height, self._codec.width = (side + side % 2 for side in image.shape[:2])
            self._started = True
        frame = self._converter.reformat(
            av.VideoFrame.from_ndarray(image, "bgr24"),
            self._codec.width,
            self._codec.height,
            self._codec.pix_fmt,
            dst_colorspace=Colorspace.ITU709,
            dst_color_range=ColorRange.MPEG,
            # FFmpeg's quick conversion rounds down, which turns gray to green.
            interpolation=Interpolation.BILINEAR | Interpolation.ACCURATE_RND,
        )
        frame.pts, frame.time_base = round(seconds / TIME_BASE), TIME_BASE
        self._container.mux(self._stream.encode(frame))
