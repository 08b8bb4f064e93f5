import av
import numpy as np
import pytest

from stillwatch.vision.media.video import Video
from stillwatch.vision.media.video_writer import VideoWriter


def written(path, color, size=(64, 96)):
    with VideoWriter(path, 10) as writer:
        writer.write(np.full((*size, 3), color, np.uint8), 0)
    return path


@pytest.mark.parametrize("gray", [40, 128, 200])
def test_gray_stays_gray(tmp_path, gray):
    with av.open(str(written(tmp_path / "out.mp4", gray))) as container:
        frame = next(container.decode(video=0))
    assert set(frame.to_ndarray()[frame.height :].ravel()) == {128}
    assert (frame.colorspace, frame.color_range) == (1, 1)


@pytest.mark.parametrize("size", [(64, 96), (63, 95)])
@pytest.mark.parametrize("color", [(40, 40, 220), (0, 130, 190), (130, 150, 200)])
def test_colors_come_back_as_they_were(tmp_path, color, size):
    (frame,) = Video(written(tmp_path / "out.mp4", color, size))
    assert frame.image.mean(axis=(0, 1)) == pytest.approx(color, abs=3)
