"""The files that features are timed on. No constant of Stillwatch was fitted for their speed."""

import itertools
from fractions import Fraction

import av
import cv2
import numpy as np

from tests.support.resources import datasets_folder

LISTED, PASSING = slice(0, 2000), slice(2000, None)
"""Of LFW's people."""

RANDOM = np.random.default_rng(0)

RATE = 30
PIECE_SECONDS = 2
BUSY_FRAME = 300
"""Of the crowd clip."""


class Inputs:
    """Each file is made once, in `folder`."""

    def __init__(self, folder):
        self._folder, self._data = folder, datasets_folder()
        self._lfw = sorted((self._data / "lfw").iterdir())
        self._london = sorted((self._data / "london/smiling").iterdir())

    def people(self, count, first=0):
        """A folder with one photo of each. From 2,000 on, they are altered copies."""
        stills = [person / "1.jpg" for person in self._lfw[LISTED]]
        return self._photos("person", stills, range(first, first + count))

    def passers_by(self, count, first=0):
        photos = [path for person in self._lfw[PASSING] for path in sorted(person.iterdir())]
        return self._photos("passer", photos, range(first, first + count))

    def probes(self, count):
        """Further photos of people of LFW, who are listed if the list is long enough."""
        photos = [path for person in self._lfw[LISTED] for path in sorted(person.iterdir())[1:]]
        return self._photos("probe", photos, range(count))

    def photo(self, megapixels, faces=1, suffix=".jpg"):
        """Portraits of the London set, in rows, on a grainy frame of a clip that has no face."""
        path = self._folder / f"{megapixels}mp-{faces}{suffix}"
        if not path.exists():
            height = round((megapixels * 1e6 / 1.5) ** 0.5)
            (ground,) = _frames(self._data / "clips/no-faces.mp4", 0, 1)
            image = cv2.resize(ground, (height * 3 // 2, height), interpolation=cv2.INTER_CUBIC)
            side = height // (2 if faces == 1 else 6)
            for number, portrait in enumerate(self._london[:faces]):
                top, left = (
                    (side // 2, side) if faces == 1 else np.multiply(divmod(number, 9), side)
                )
                face = cv2.resize(cv2.imread(str(portrait)), (side, side))
                image[top : top + side, left : left + side] = face
            cv2.imwrite(str(path), _grainy(image))
        return path

    def video(self, height, seconds):
        """Two seconds of the crowd clip, enlarged and grainy, in H.264, over and over."""
        path = self._folder / f"{height}p-{seconds}s.mp4"
        if not path.exists():
            with av.open(self._piece(height)) as source, av.open(path, "w") as output:
                stream = output.add_stream_from_template(source.streams.video[0])
                packets = [(bytes(p), p.is_keyframe) for p in source.demux() if p.size]
                for index, (data, is_key) in zip(range(seconds * RATE), itertools.cycle(packets)):
                    packet = av.Packet(data)
                    packet.stream, packet.time_base = stream, Fraction(1, RATE)
                    packet.pts = packet.dts = index
                    packet.is_keyframe = is_key
                    output.mux(packet)
        return path

    def labeled(self, people):
        """A folder for each of that many people of LFW who have several photos."""
        folder = self._folder / f"labeled-{people}"
        if not folder.exists():
            for person in [each for each in self._lfw if (each / "2.jpg").exists()][:people]:
                (folder / person.name).mkdir(parents=True)
                for name in ("1.jpg", "2.jpg"):
                    (folder / person.name / name).write_bytes((person / name).read_bytes())
        return folder

    def _photos(self, name, originals, numbers):
        folder = self._folder / f"{name}-{numbers.start}-{numbers.stop}"
        if not folder.exists():
            folder.mkdir()
            for number in numbers:
                copy, index = divmod(number, len(originals))
                (folder / f"{name}{number:05}.jpg").write_bytes(_altered(originals[index], copy))
        return folder

    def _piece(self, height):
        path = self._folder / f"{height}p.mp4"
        if not path.exists():
            walk = _frames(self._data / "chokepoint/crowd.mp4", BUSY_FRAME, RATE * PIECE_SECONDS)
            with av.open(path, "w") as output:
                # As cameras write it: no frame refers to a later one.
                options = {"preset": "superfast", "bf": "0", "threads": "1"}
                stream = output.add_stream("libx264", RATE, options)
                stream.width, stream.height = height * 16 // 9, height
                stream.bit_rate = 4 * height**2
                for image in walk:
                    large = _grainy(cv2.resize(image[:450], (stream.width, height)))
                    output.mux(stream.encode(av.VideoFrame.from_ndarray(large, "bgr24")))
                output.mux(stream.encode())
        return path


def _altered(path, copy):
    """Copy 0 is the file itself. The others are trimmed and dimmed, and every other mirrored."""
    if not copy:
        return path.read_bytes()
    image = cv2.imread(str(path))[3 * copy :, :: (-1) ** copy]
    return cv2.imencode(".jpg", cv2.convertScaleAbs(image, alpha=1 - copy / 20))[1].tobytes()


def _frames(path, first, count):
    with av.open(path) as video:
        wanted = itertools.islice(video.decode(video=0), first, first + count)
        return [frame.to_ndarray(format="bgr24") for frame in wanted]


def _grainy(image):
    """An enlargement alone would be smaller as a file, and quicker to decode, than a camera's."""
    return cv2.add(image, RANDOM.integers(0, 16, image.shape, np.uint8))
