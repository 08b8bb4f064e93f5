"""The Viola-Jones detector (2001), with eye alignment, on the cascades that ship inside OpenCV.

One detection's box jumps by a tenth of the face from frame to frame, which ruins methods that
compare pixels. So `refine` averages the hundreds of windows that the cascades accept around the
face, at several tilts, and then around each eye.

`python -m tests.benchmarks cascade` measures the constants that follow YuNet's conventions.
"""

import cmath
import math
from dataclasses import replace

import cv2
import numpy as np

from stillwatch.arrays import Image
from stillwatch.vision.detectors.haar import Points, Pose, WindowSearch, classifier
from stillwatch.vision.face import CROP_MARGIN, Box, Detection, Face, Landmarks, distinct, resize

FACE = WindowSearch("frontalface_alt2", expected=52, patch=76, smallest=40, largest=68, step=1.07)
SECOND_OPINION = FACE._replace(cascade="frontalface_alt")
OWN_LEFT_EYE = WindowSearch(
    "lefteye_2splits", expected=45, patch=76, smallest=34, largest=58, step=1.1
)
OWN_RIGHT_EYE = OWN_LEFT_EYE._replace(cascade="righteye_2splits")

# These are in units of the face window's side, measured from its center.
BOX_WIDTH, BOX_HEIGHT = 0.825, 1.09
LANDMARKS: Points = np.array(
    [-0.184 - 0.111j, 0.184 - 0.111j, 0.113j, -0.157 + 0.275j, 0.157 + 0.275j]
)
EYE_WINDOW = 0.25
EYE_BELOW_WINDOW = 0.031j
"""An eye's window includes the brow, so the eye lies below its center."""
EYE_SPREAD = 0.04
"""How far an eye commonly lies from where the face's window puts it."""

TILTS = (-24, -16, -8, 0, 8, 16, 24)
"""The tilts to search at, in degrees. The cascade accepts a face within about 12 of upright."""
MIN_VOTES = 25
MIN_SECOND_VOTES = 4
"""A clear face gets about 190 and 50; a floor tile or a shirt seldom gets these."""
SMALL_PICTURE = 200
"""A picture up to this side is cheap enough to search again, tilted."""


class Cascade:
    """Finds faces that look toward the camera, with no model file."""

    smallest_face = 20
    largest_face = 10_000
    """The search covers every size by itself."""

    def detect(self, image: Image) -> list[Detection]:
        gray = _gray(image)
        found = _windows(gray)
        if not found and max(gray.shape) <= SMALL_PICTURE:
            found = _tilted_windows(gray, -20) + _tilted_windows(gray, 20)
        return distinct(_detection(pose, count) for pose, count in found)

    def refine(self, face: Face) -> Face | None:
        # At this size an eye's patch is enlarged, and the face's shrinks too little to alias.
        gray = resize(_gray(face.crop), min(185 / face.crop.shape[0], 1))
        side = gray.shape[0]
        rough = Pose((side - 1) / 2 * (1 + 1j), side / CROP_MARGIN / BOX_HEIGHT)
        pose, votes = _face_pose(gray, rough)
        if votes < MIN_VOTES or len(SECOND_OPINION.votes(gray, pose)[0]) < MIN_SECOND_VOTES:
            return None
        points = (_landmarks(gray, pose) + 0.5 + 0.5j) * face.crop.shape[0] / side - 0.5 - 0.5j
        return replace(face, landmarks=_as_xy(points), confidence=_confidence(votes / 100))

    def possible_faces(self, image: Image) -> None:
        """The cascade finds no profiles and no small faces, so it cannot rule out any area."""


def _gray(image: Image) -> Image:
    return np.asarray(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), np.uint8)


def _windows(gray: Image) -> list[tuple[Pose, int]]:
    """The upright faces, each with the number of windows that agree on it."""
    # The margin lets a window hang over the edge, as it must where a face fills the picture.
    margin = min(max(gray.shape) // 8, 16)
    padded = cv2.copyMakeBorder(gray, margin, margin, margin, margin, cv2.BORDER_REPLICATE)
    # A cascade skips windows of low contrast, such as faces in the dark or against the light.
    padded = cv2.createCLAHE(2, (4, 4)).apply(padded)
    # The time goes into the smallest windows, and a large photo has no use for those.
    smallest = max(gray.shape) // 70
    boxes, counts = classifier(FACE.cascade).detectMultiScale2(
        padded, 1.15, 1, minSize=(smallest, smallest)
    )
    return [
        (Pose(complex(x + side / 2 - margin, y + side / 2 - margin), complex(side)), int(count))
        for (x, y, side, _), count in zip(boxes, counts, strict=True)
    ]


def _tilted_windows(gray: Image, degrees: float) -> list[tuple[Pose, int]]:
    height, width = gray.shape
    middle, rotation = complex(width, height) / 2, cmath.rect(1, math.radians(degrees))
    transform = cv2.getRotationMatrix2D((middle.real, middle.imag), degrees, 1)
    upright = cv2.warpAffine(gray, transform, (width, height), borderMode=cv2.BORDER_REPLICATE)
    return [
        (Pose(middle + (pose.center - middle) * rotation, pose.across * rotation), count)
        for pose, count in _windows(np.asarray(upright, np.uint8))
    ]


def _detection(pose: Pose, windows: int) -> Detection:
    width, height = abs(pose.across) * BOX_WIDTH, abs(pose.across) * BOX_HEIGHT
    box = Box(pose.center.real - width / 2, pose.center.imag - height / 2, width, height)
    return Detection(box, _as_xy(pose.center + LANDMARKS * pose.across), _confidence(windows / 8))


def _confidence(support: float) -> float:
    """A confidence on YuNet's scale, where a doubtful face has 0.6 and a clear one 0.95."""
    return 0.95 - 0.35 * math.exp(-1.5 * support)


def _as_xy(points: Points) -> Landmarks:
    return np.column_stack([points.real, points.imag]).astype(np.float32)


def _face_pose(gray: Image, rough: Pose) -> tuple[Pose, int]:
    """The mean of the windows that hold the face, and how many they are."""
    # Every other tilt is searched mirrored, which cancels the cascade's bias to one side.
    searches = (
        FACE.votes(gray, rough._replace(across=rough.across * rotation), mirrored=index % 2 == 1)
        for index, rotation in enumerate(np.exp(1j * np.radians(TILTS)))
    )
    centers, sides = (np.concatenate(each) for each in zip(*searches, strict=True))
    if not len(centers):
        return rough, 0
    across = cmath.rect(np.abs(sides).mean(), cmath.phase(sides.mean()))
    return Pose(centers.mean(), across), len(centers)


def _landmarks(gray: Image, pose: Pose) -> Points:
    """The average face's landmarks, moved as far as the eyes show that this one differs."""
    left, right = (_eye_offset(gray, pose, eye) for eye in LANDMARKS[:2])
    shift, apart = (left + right) / 2, (right - left) / 2
    # The face's windows estimate size and tilt too, so the eyes' estimate gets a partial weight.
    stretch = 1 + complex(0.6 * apart.real, 0.8 * apart.imag) / LANDMARKS[1].real
    between_eyes = LANDMARKS[:2].mean()
    places = between_eyes + shift + (LANDMARKS - between_eyes) * stretch
    return np.asarray(pose.center + places * pose.across)


def _eye_offset(gray: Image, pose: Pose, place: complex) -> complex:
    """How far an eye lies from its usual place: 0 if it is shut, or hidden by glasses."""
    around = Pose(pose.at(place), pose.across * EYE_WINDOW)
    # In the mirror, each eye suits the other eye's cascade.
    is_own_right = place.real < 0
    centers = np.append(
        OWN_RIGHT_EYE.votes(gray, around, mirrored=not is_own_right)[0],
        OWN_LEFT_EYE.votes(gray, around, mirrored=is_own_right)[0],
    )
    offsets = (centers - around.center) / pose.across + EYE_BELOW_WINDOW
    offset = 0j
    # Mean shift to the nearest cluster, with the usual place counted as three votes.
    for _ in range(4):
        weights = np.exp(-(np.abs(offsets - offset) ** 2) / (2 * EYE_SPREAD**2))
        offset = complex(weights @ offsets / (weights.sum() + 3))
    return offset
