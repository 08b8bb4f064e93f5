"""The cascade detector beside YuNet: what it finds, where it puts it, and how steadily."""

import csv
from collections import defaultdict

import cv2
import numpy as np

from stillwatch.evaluation.metrics import Scores
from stillwatch.importing.manifest import photos_in
from stillwatch.vision.alignment import align
from stillwatch.vision.detectors.detector import load_detector
from stillwatch.vision.face import Box
from stillwatch.vision.media.photo import decode_photo
from stillwatch.vision.media.video import Video
from stillwatch.vision.stills import detect_from, find_faces
from stillwatch.vision.tracks.sampling import Sampling
from stillwatch.vision.tracks.scanning import Scanner
from tests.benchmarks.figures import Figure
from tests.support.resources import datasets_folder, real_models

EYES = np.array([[0.3, 0.36], [0.7, 0.36]], np.float32) * 48
PHOTOS = {"faces95": (17, 99), "orl": (5, 97), "london": (7, 99), "lfw": (47, 96)}
"""Every how-manieth photo to take, and in what percentage the cascade has to find the face."""


def looks_in(detector, video):
    updates = Scanner(detector, Sampling()).scan_all(Video(video))
    return [update.sample for update in updates if update.sample]


def crowd_findings(detector, data):
    """The walkers of whom a face is sent on, and the share of faces sent that are no walker's."""
    labeled = defaultdict(list)
    with (data / "chokepoint/crowd_faces.csv").open() as file:
        for frame, person, *box in list(csv.reader(file))[1:]:
            labeled[int(frame)].append((person, Box(*map(float, box))))
    owners = [
        next(
            (person for person, box in labeled[look.frame] if box.overlap(look.face.box) > 0.5), ""
        )
        for look in looks_in(detector, data / "chokepoint/crowd.mp4")
    ]
    return len(set(owners) - {""}), owners.count("") / len(owners)


def pixel_eer(detector, people):
    """How well aligned pixels alone tell people apart, which takes steady landmarks."""
    rows, owners = [], []
    for person, paths in enumerate(people):
        for path in paths:
            face = find_faces(detector, decode_photo(path.read_bytes()))[0]
            gray = cv2.equalizeHist(cv2.cvtColor(align(face, EYES, 48), cv2.COLOR_BGR2GRAY)) / 255
            detail = cv2.GaussianBlur(gray, (0, 0), 0.8) - cv2.GaussianBlur(gray, (0, 0), 3)
            rows.append(detail.ravel())
            owners.append(person)
    pairs = np.triu_indices(len(rows), 1)
    alike = np.corrcoef(rows - np.mean(rows, axis=0))
    return Scores.labeled(alike[pairs], np.equal.outer(owners, owners)[pairs]).eer()


def run():
    data = datasets_folder()
    cascade, yunet = (load_detector(name, real_models()) for name in ("cascade", "yunet"))
    figures, ratios, offsets = [], [], []
    for name, (step, least) in PHOTOS.items():
        found = []
        for path in photos_in(data / name)[::step]:
            image = decode_photo(path.read_bytes())
            theirs = max(detect_from(yunet, image, 1), key=lambda each: each.box.area)
            ours = [f for f in find_faces(cascade, image) if f.box.overlap(theirs.box) > 0.6]
            found.append(bool(ours))
            if ours and (again := yunet.refine(ours[0])):
                ratios.append(np.divide(ours[0].box[2:], theirs.box[2:]))
                apart = np.linalg.norm(again.landmarks[1] - again.landmarks[0])
                offsets.append((ours[0].landmarks - again.landmarks) / apart)
        figures.append(Figure(f"cascade: faces found, {name}", 100 * np.mean(found), "%", least))
    for side, ratio in zip(("width", "height"), np.median(ratios, axis=0), strict=True):
        figures.append(Figure(f"cascade: box {side} over YuNet's", ratio, "x", 0.95, 1.05))
    bias = 100 * np.abs(np.median(offsets, axis=0)).max()
    figures.append(Figure("cascade: largest landmark bias", bias, "% of eye distance", at_most=5))
    # The constants were chosen on the first 36 people.
    people = [photos_in(folder)[2:18:4] for folder in sorted((data / "faces95").iterdir())[36:]]
    peer = 100 * pixel_eer(yunet, people)
    walkers, unlabeled = crowd_findings(cascade, data)
    return [
        *figures,
        Figure("yunet: EER of aligned pixels, faces95", peer, "%"),
        Figure("cascade: the same", 100 * pixel_eer(cascade, people), "%", at_most=peer),
        Figure("cascade: walkers found in the crowd clip", walkers, "of 24", at_least=22),
        Figure("cascade: faces sent that have no label", 100 * unlabeled, "%", at_most=10),
    ]
