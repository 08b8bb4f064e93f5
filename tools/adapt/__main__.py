"""Train the delta that adapts SFace to poor faces: `python -m tools.adapt DATA_FOLDER`.

It needs PyTorch, which nothing else does: `pip install torch`. It reads only the people whom
tools/splits.py sets aside for fitting. `python -m tools.adapt.comparison` measures the result.
"""

import sys
from pathlib import Path

import numpy as np
import torch

from stillwatch.recognizers.deep.embedder import DELTA_FILE, DeepOptions, Embedder
from stillwatch.recognizers.deep.views import mirrored
from stillwatch.settings import Settings
from stillwatch.vision.detectors.detector import load_detector
from stillwatch.vision.models import SFACE, Models
from tools import splits
from tools.adapt.student import Student
from tools.adapt.training import STEPS, finished, train
from tools.samples import CACHE
from tools.subjects import subjects_of

CHECKPOINT_STEPS = 200
AVERAGED_CHECKPOINTS = 6


def adapt(data: Path, models: Models) -> None:
    detector, plain = load_detector("yunet", models), Embedder(DeepOptions(), models, delta=None)
    groups = [
        splits.lfw(data, fitting=True),
        *splits.bfw(data, fitting=True).values(),
        *splits.utkface(data, fitting=True).values(),
    ]
    photos = (photo for people in groups for person in people for photo in person)
    faces = list(subjects_of(detector, photos))
    # The mean with the mirror image is a steadier target, and serves for both.
    targets = np.array([plain([face, mirrored(face)]).mean(axis=0) for face in faces])
    torch.set_num_threads(1)
    torch.manual_seed(0)
    student, losses, checkpoints = Student(models.locate(SFACE)), [], []
    CACHE.mkdir(parents=True, exist_ok=True)
    for step, loss in enumerate(train(student, detector, faces, targets), 1):
        losses.append(loss)
        if step % CHECKPOINT_STEPS == 0:
            checkpoints.append(student.delta())
            np.savez(CACHE / DELTA_FILE.name, **checkpoints[-1])
            print(f"step {step} of {STEPS}: {np.mean(losses[-CHECKPOINT_STEPS:]):.3f}", flush=True)
    np.savez(DELTA_FILE, **finished(checkpoints[-AVERAGED_CHECKPOINTS:]))
    print(f"wrote {DELTA_FILE}, from {len(faces)} faces; now run `python -m tools.refit`")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    adapt(Path(sys.argv[1]), Settings().model_files)
