import io
import random
import struct
import zlib

import numpy as np
import PIL.Image
import pytest

from stillwatch.errors import InvalidInputError, TooLargeError
from stillwatch.vision.photo import decode_photo


@pytest.fixture(scope="module")
def gray(orl):
    return PIL.Image.open(io.BytesIO(orl["s05"][0].read_bytes()))


def saved(image, kind, **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def difference(data, gray):
    return np.abs(decode_photo(data).mean(axis=2) - np.asarray(gray)).mean()


@pytest.mark.parametrize(
    ("mode", "kind"),
    [
        *[("RGB", kind) for kind in ("JPEG", "PNG", "WEBP", "HEIF", "AVIF", "TIFF", "BMP")],
        *[("CMYK", "JPEG"), ("P", "GIF"), ("RGBA", "PNG"), ("LA", "PNG")],
    ],
)
def test_formats_and_color_modes_give_the_same_picture(gray, mode, kind):
    assert difference(saved(gray.convert(mode), kind), gray) < 4


@pytest.mark.parametrize("bits", [12, 16])
def test_deep_grays_are_scaled_not_clipped(gray, bits):
    deep = PIL.Image.fromarray(np.asarray(gray).astype(np.uint16) << (bits - 8))
    stretched = np.asarray(gray) * (255 / np.max(gray))
    assert difference(saved(deep, "PNG"), stretched) < 1


@pytest.mark.parametrize(("orientation", "degrees"), [(3, 180), (6, 90), (8, 270)])
def test_a_turned_phone_photo_comes_upright(gray, orientation, degrees):
    exif = PIL.Image.Exif()
    exif[0x0112] = orientation
    assert difference(saved(gray.rotate(degrees, expand=True), "JPEG", exif=exif), gray) < 4


def test_a_malformed_tag_does_not_spoil_a_turned_photo(gray):
    exif = PIL.Image.Exif()
    exif[0x0112], exif[0x011A] = 6, 72.0
    data = saved(gray.rotate(90, expand=True), "JPEG", exif=exif)
    # The resolution, a fraction, is relabeled as the maker's name.
    assert data.count(b"\x01\x1a\x00\x05") == 1
    assert difference(data.replace(b"\x01\x1a\x00\x05", b"\x01\x0f\x00\x05"), gray) < 4


def test_colors_come_in_blue_green_red_order():
    assert decode_photo(saved(PIL.Image.new("RGB", (1, 1), "red"), "PNG")).tolist() == [
        [[0, 0, 255]]
    ]


def test_faults_name_their_cause(gray):
    for data, cause in [
        (b"", "empty"),
        (b"a,b", "not a photo"),
        (saved(gray, "JPEG")[:900], "cut"),
    ]:
        with pytest.raises(InvalidInputError, match=cause):
            decode_photo(data)


def test_a_small_file_that_declares_a_gigapixel_is_refused(gray):
    data = saved(gray, "PNG")
    header = b"IHDR" + struct.pack(">II", 40_000, 40_000) + data[24:29]
    with pytest.raises(TooLargeError, match="40000x40000"):
        decode_photo(data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:])


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "HEIF", "TIFF", "GIF"])
def test_a_damaged_photo_is_read_or_refused(gray, kind):
    rng, whole = random.Random(0), saved(gray.convert("RGB"), kind)
    for _ in range(60):
        data = bytearray(whole)
        for _ in range(3):
            data[rng.randrange(200)] = rng.randrange(256)
        try:
            image = decode_photo(bytes(data))
        except (InvalidInputError, TooLargeError):
            continue
        assert (image.dtype, image.shape[2]) == (np.uint8, 3)
