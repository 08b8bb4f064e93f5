"""Composing a video in which photos of people walk past a camera."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from stillwatch.arrays import Image
from stillwatch.vision.face import resize
from stillwatch.vision.media.photo import decode_photo
from stillwatch.vision.media.video_writer import VideoWriter

WIDTH, HEIGHT, RATE = 640, 360, 15
WALK_FRAMES = 36
STAGGER_FRAMES = 27
"""Less than a walk, so that two people are often in view."""


def compose_clip(walkers: Sequence[Sequence[Path]], target: Path) -> None:
    """Each walker approaches on their side of a corridor, going through their photos."""
    photos = [[decode_photo(path.read_bytes()) for path in walker] for walker in walkers]
    wall = np.linspace(70, 40, HEIGHT).astype(np.uint8)[:, None, None]
    with VideoWriter(target, RATE) as writer:
        for index in range(len(walkers) * STAGGER_FRAMES + WALK_FRAMES):
            image = np.broadcast_to(wall, (HEIGHT, WIDTH, 3)).copy()
            for number, own in enumerate(photos):
                share = (index - number * STAGGER_FRAMES) / WALK_FRAMES
                if 0 <= share < 1:
                    x = WIDTH / 2 + (-1) ** number * (100 + 70 * share)
                    photo = resize(own[int(share * len(own))], 0.7 + 0.9 * share)
                    _paste(image, photo, x, 140 + 60 * share)
            writer.write(image, index / RATE)


def _paste(image: Image, photo: Image, x: float, y: float) -> None:
    height, width = photo.shape[:2]
    top, left = round(y - height / 2), round(x - width / 2)
    image[top : top + height, left : left + width] = photo
