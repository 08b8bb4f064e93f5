"""Make docs/console.png: `python -m tests.console.screenshot`.

It shows only the London faces, whose license allows that, under invented ids.
"""

import io
import tempfile
from contextlib import closing
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps

from stillwatch.v1.alerts_pb2 import DECISION_CONFIRMED
from stillwatch.v1.cameras_pb2 import Camera
from stillwatch.vision.face import resize
from tests.support.browser import ServedSite, chromium, new_page, settled, sign_in, under_review
from tests.support.nodes import wait_until
from tests.support.resources import datasets_folder
from tests.support.rtsp import CameraServer, record

TARGET = Path(__file__).parents[2] / "docs/console.png"
GUESTS = {"004": 208, "009": 114, "012": 371, "018": 152, "027": 295, "001": 146}
ROUTES = {"car-park": ["004", "012", "018"], "front-door": ["027", "001", "009"], "lobby": ["009"]}


def walks(london, people):
    """The frames in which each in turn comes toward the camera, smiling."""
    wall = np.full((360, 640, 3), 220, np.uint8)
    for person in people:
        photo = cv2.imread(str(london / f"smiling/{person}.jpg"))
        for step in range(14):
            frame, side, left = wall.copy(), 280 + 5 * step, 120 + 9 * step
            frame[-side:, left : left + side] = resize(photo, side / len(photo))
            yield frame
        yield from [wall] * 12


def raise_alerts(client, cameras, london, folder):
    for person, number in GUESTS.items():
        terms = {"watchlists": ["guests"], "reason": "Expected today. Call their host."}
        client.enroll(f"guest-{number}", london / f"neutral/{person}.jpg", **terms)
    for name, people in ROUTES.items():
        wanted = len(list(client.alerts())) + len(people)
        playing = cameras.play(name, record(folder / f"{name}.mp4", walks(london, people), 10, 1))
        client.put_camera(Camera(camera_id=name, address=playing.address))
        wait_until(lambda wanted=wanted: len(list(client.alerts())) >= wanted, name)
        client.remove_camera(name)
    client.review_alerts([each.alert_id for each in client.alerts()][-3:], DECISION_CONFIRMED)


if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as home,
        closing(ServedSite(home)) as site,
        closing(CameraServer()) as server,
        chromium() as browser,
    ):
        raise_alerts(site.client, server, datasets_folder() / "london", Path(home))
        page = sign_in(new_page(browser, {"width": 1280, "height": 760}), site, show="all")
        under_review(page, "guest-114")
        settled(page)
        picture = Image.open(io.BytesIO(page.screenshot())).convert("RGB")
        # Dropping each colour's lowest bit is invisible, and makes the file a fifth smaller.
        ImageOps.posterize(picture, 7).save(TARGET, optimize=True)
