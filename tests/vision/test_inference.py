from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np

from stillwatch.vision.detectors.yunet import YuNet
from stillwatch.vision.detectors.yunet_heads import joined_heads
from stillwatch.vision.inference import SWITCHES_PER_INSTANCE, Network
from stillwatch.vision.media.photo import decode_photo
from stillwatch.vision.models import SFACE, YUNET, Models


def test_the_embedder_agrees_with_opencv(models, orl_faces):
    picture = cv2.applyColorMap(cv2.resize(orl_faces["s05"][0].crop, (112, 112)), cv2.COLORMAP_PINK)
    (ours,) = Network(models.locate(SFACE), "f32", side=112)(picture[..., ::-1])
    theirs = cv2.FaceRecognizerSF.create(str(models.locate(SFACE)), "").feature(picture)[0]
    np.testing.assert_allclose(ours, theirs, atol=0.01)


def test_the_detector_agrees_with_opencv(models, orl):
    image = np.zeros((160, 320, 3), np.uint8)
    for left, person in ((20, "s05"), (200, "s06")):
        image[30:142, left : left + 92] = decode_photo(orl[person][0].read_bytes())
    theirs = cv2.FaceDetectorYN.create(str(models.locate(YUNET)), "", (320, 160), 0.6).detect(image)
    found = YuNet(Models(models.folder, "f32")).detect(image)
    ours = [[*each.box, *each.landmarks.flat, each.confidence] for each in found]
    assert len(ours) == 2
    np.testing.assert_allclose(ours, theirs[1], atol=0.05)


def test_results_depend_on_neither_threads_nor_the_sizes_that_came_before(models):
    network = Network(models.locate(YUNET), "auto", outputs=joined_heads)
    rng = np.random.default_rng(0)
    pictures = [rng.integers(256, size=(side, 64, 3), dtype=np.uint8) for side in (32, 64, 96)]
    with ThreadPoolExecutor(3) as threads:
        results = list(threads.map(network, pictures * 3 * SWITCHES_PER_INSTANCE))
    for index, (result, *_) in enumerate(results):
        np.testing.assert_array_equal(result, results[index % 3][0])
