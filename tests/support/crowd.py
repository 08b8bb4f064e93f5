"""The crowd clip's lists: 1,000 people of LFW, and every second still of those who walk in it."""

import csv
from collections import defaultdict

from stillwatch.v1.enrollment_pb2 import Enrollee, EnrollRequest
from stillwatch.vision.face import Box


def fillers(data, count=1000):
    return {f"p{n:04}": data / f"lfw/p{n:04}/1.jpg" for n in range(1, count + 1)}


def half_of_stills(data, half):
    return {path.stem: path for path in sorted((data / "chokepoint/stills").iterdir())[half::2]}


def enroll_all(client, photos, watchlists=()):
    """The ids that were refused."""
    requests = (
        EnrollRequest(
            person=Enrollee(person_id=id_, watchlists=watchlists), photo=path.read_bytes()
        )
        for id_, path in photos.items()
    )
    results = zip(photos, client.enroll_many(requests), strict=True)
    return [id_ for id_, result in results if result.HasField("failure")]


def true_boxes(data):
    """By person, then by frame."""
    boxes = defaultdict(dict)
    with (data / "chokepoint/crowd_faces.csv").open() as file:
        for row in csv.DictReader(file):
            boxes[row["person"]][int(row["frame"])] = Box(*(float(row[k]) for k in Box._fields))
    return dict(boxes)


def is_right(alert, boxes):
    """Whether the alert's face is where that person really was, at about that frame."""
    box = Box(alert.box.x, alert.box.y, alert.box.width, alert.box.height)
    own = boxes.get(alert.person_id, {})
    nearest = min(own, key=lambda frame: abs(frame - alert.frame), default=None)
    return (
        nearest is not None and abs(nearest - alert.frame) <= 12 and own[nearest].overlap(box) > 0.3
    )
