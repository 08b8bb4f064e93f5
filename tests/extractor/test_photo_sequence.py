import io
import random

import numpy as np
import pytest

from stillwatch.errors import InvalidInputError, TooLargeError
from stillwatch.extractor.photo_sequence import PhotoSequence
from stillwatch.importing.files import archive_chunks
from tests.support.photos import damaged, declaring, saved


def archive_of(folder, *photos):
    for number, data in enumerate(photos):
        (folder / f"frame é{number}.png").write_bytes(data)
    return b"".join(archive_chunks(folder))


def gray(level):
    return saved(np.full((8, 8, 3), level, np.uint8), "PNG")


def test_a_bad_frame_is_named_and_the_rest_keep_their_places(tmp_path):
    frames = PhotoSequence(io.BytesIO(archive_of(tmp_path, gray(1), b"", gray(3))), 2)
    assert [(f.index, f.seconds, f.image[0, 0, 0]) for f in frames] == [(0, 0, 1), (2, 1, 3)]
    assert frames.damage == "frame é1.png was skipped: the file is empty"


def test_a_frame_over_8k_is_refused_by_name(tmp_path):
    archive = archive_of(tmp_path, declaring("PNG", 9000, 9000))
    with pytest.raises(TooLargeError, match=r"frame é0\.png: .* 8K"):
        list(PhotoSequence(io.BytesIO(archive), 2))


def test_a_damaged_archive_is_read_or_refused(tmp_path):
    rng, whole, outcomes = random.Random(0), archive_of(tmp_path, gray(1), gray(2)), set()
    for _ in range(300):
        try:
            outcomes.add(len(list(PhotoSequence(io.BytesIO(damaged(whole, rng)), 2))))
        except InvalidInputError, TooLargeError:
            outcomes.add("refused")
    assert {2, "refused"} <= outcomes <= {0, 1, 2, "refused"}
