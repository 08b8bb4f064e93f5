from collections import Counter

import pytest

from stillwatch.recognizers.deep.recognizer import Deep
from stillwatch.vision.face import resize
from stillwatch.vision.media.photo import decode_photo
from stillwatch.vision.media.video import Video
from stillwatch.vision.tracks.scanning import Scanner
from tests.support.scenes import frames, scene
from tools.accuracy.footage import ORIGINAL, Labels


class Watched:
    """The real detector, with a note of each picture's size."""

    def __init__(self, detector):
        self._detector = detector
        self.pixels = []

    def detect(self, image):
        self.pixels.append(image.shape[0] * image.shape[1])
        return self._detector.detect(image)

    def __getattr__(self, name):
        return getattr(self._detector, name)


def scanned(detector, images, **options):
    return list(Scanner(detector, Deep.sampling, **options).scan_all(frames(images)))


def walk(size, path, width, steps=6):
    x, y = size[0] // 3, size[1] // 4
    return (scene(size, (path, width, x + step * width // 4, y)) for step in range(steps))


@pytest.fixture(scope="module")
def photos(orl):
    return [own[0] for own in orl.values()]


@pytest.mark.parametrize(
    ("size", "width"),
    [
        ((240, 180), 14),
        ((240, 180), 90),
        ((800, 600), 25),
        ((1920, 1080), 22),
        ((1920, 1080), 500),
        ((3840, 2160), 25),
        ((3840, 2160), 200),
    ],
)
def test_a_walker_is_one_track_at_any_scale(yunet, photos, size, width):
    # At 22 px, the first two people are found or not by the processor's rounding.
    updates = scanned(yunet, walk(size, photos[2], width))
    (track,) = {update.track for update in updates}
    assert track.sightings == 6
    assert [update.ended for update in updates] == [False] * (len(updates) - 1) + [True]
    widths = [update.sample.face.box.width for update in updates if update.sample]
    assert widths[0] == pytest.approx(width, rel=0.3)


@pytest.mark.parametrize("scale", [3, 6, 11])
def test_a_face_that_fills_the_frame_is_followed(yunet, photos, scale):
    tight = resize(decode_photo(photos[0].read_bytes())[25:108, 8:84], scale)
    updates = scanned(yunet, [tight] * 4)
    assert updates[0].sample
    assert updates[0].track.sightings == 4


def test_a_given_smallest_face_is_kept_to(yunet, photos):
    assert scanned(yunet, walk((800, 600), photos[0], 14), smallest_face=60) == []
    assert scanned(yunet, walk((800, 600), photos[0], 66), smallest_face=60)


def test_a_still_scene_is_searched_once(yunet):
    once, often = Watched(yunet), Watched(yunet)
    scanned(once, [scene((800, 600))])
    scanned(often, [scene((800, 600))] * 30)
    assert often.pixels == once.pixels


def test_only_the_part_with_a_face_is_searched(yunet, photos):
    watched = Watched(yunet)
    assert scanned(watched, walk((1920, 1080), photos[0], 80, steps=14))
    assert max(watched.pixels[-10:]) <= 1920 * 1080 / 16


def test_a_face_too_small_to_judge_gets_no_sample(yunet, photos):
    updates = scanned(yunet, walk((240, 180), photos[0], 10))
    assert updates
    assert not any(update.sample for update in updates)


def test_the_crowd_is_tracked_without_a_swap(yunet, data):
    labels = Labels(data / "chokepoint/crowd_faces.csv")
    scanner, pairs = Scanner(yunet, Deep.sampling), set()
    for frame in Video(data / "chokepoint/crowd.mp4"):
        scanner.scan(frame)
        pairs |= {(each, labels.whose(ORIGINAL, frame.index, each.box)) for each in scanner.visible}
    labeled = [(track, walker) for track, walker in pairs if walker]
    assert {walker for _, walker in labeled} == set(labels.walkers)
    assert max(Counter(track for track, _ in labeled).values()) == 1
    assert len(labeled) <= 32
