"""Teach the student to give, for a degraded face, what plain SFace gives for the clean one."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch

from stillwatch.arrays import Arrays, Floats, Image
from stillwatch.recognizers.deep.embedder import picture_of
from stillwatch.recognizers.deep.views import mirrored
from stillwatch.vision.detectors.detector import Detector
from stillwatch.vision.face import Face
from stillwatch.vision.quality import yaw
from tools.adapt.student import RANK, Student
from tools.degrading import degraded

STEPS = 2000
BATCH = 16
CLEAN_PER_BATCH = 3
"""The clean faces in each batch keep their embeddings comparable with plain SFace's."""

LEARNING_RATE = 4e-3
WEIGHT_DECAY = 0.05
WARM_UP_STEPS = 20
DECAY_STEPS = 3400
"""The learning rate falls steadily, and would reach zero after this many steps."""

DELTA_SCALE = 0.5
"""The share of the trained change that is kept. The whole of it gains more
on faces degraded as in training, but is less reliable on real footage and on clean photos."""


def train(
    student: Student, detector: Detector, faces: Sequence[Face], targets: Floats
) -> Iterator[float]:
    """Train in place, and yield each step's loss.

    The loss is the distance to the target. The less a face shows, the nearer to the mean face its
    best guess lies, so a vector's norm goes on telling how clear the face is. The distance is not
    squared, so that hopeless faces do not drown out clean ones.
    """
    rng = np.random.default_rng(0)
    # Photos are mostly frontal, and cameras mostly see turned heads.
    chances = np.array([0.5 + min(yaw(face), 1) for face in faces], np.float64)
    optimizer = torch.optim.AdamW(
        student.parameters(), LEARNING_RATE, betas=(0.9, 0.99), weight_decay=WEIGHT_DECAY
    )
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min((step + 1) / WARM_UP_STEPS, 1 - step / DECAY_STEPS)
    )
    for _ in range(STEPS):
        chosen = rng.choice(len(faces), BATCH, p=chances / chances.sum())
        pictures = [
            _picture(faces[index], detector, rng, clean=place < CLEAN_PER_BATCH)
            for place, index in enumerate(chosen)
        ]
        errors = student(torch.tensor(np.array(pictures))) - torch.tensor(targets[chosen])
        loss = errors.norm(dim=1).mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()
        yield loss.item()


def finished(checkpoints: Sequence[Arrays]) -> Arrays:
    """Average the checkpoints to reduce noise, truncate to RANK, and scale by DELTA_SCALE."""
    delta = {}
    for layer in sorted({name.rpartition(".")[0] for name in checkpoints[0]}):
        ups = np.hstack([each[f"{layer}.up"] for each in checkpoints], dtype=np.float32)
        downs = np.vstack([each[f"{layer}.down"] for each in checkpoints], dtype=np.float32)
        left, values, right = np.linalg.svd(ups @ downs / len(checkpoints), full_matrices=False)
        roots = np.sqrt(values[:RANK])
        delta[f"{layer}.up"] = (DELTA_SCALE * left[:, :RANK] * roots).astype(np.float16)
        delta[f"{layer}.down"] = (right[:RANK] * roots[:, None]).astype(np.float16)
    return delta


def _picture(face: Face, detector: Detector, rng: np.random.Generator, *, clean: bool) -> Image:
    """What the embedder would be fed. A face that the detector loses stays clean."""
    if rng.random() < 0.5:
        face = mirrored(face)
    if not clean:
        face = detector.refine(degraded(face, rng)) or face
    return picture_of(face)
