import io
import random

import cv2
import numpy as np
import PIL.Image
import pytest
from PIL import ImageChops
from PIL.ExifTags import Base as Tag

from stillwatch.errors import InvalidInputError, TooLargeError
from stillwatch.vision.media import photo
from stillwatch.vision.media.photo import Photo, decode_photo
from tests.support.photos import KINDS, damaged, declaring, profile, saved, to_linear

pytestmark = pytest.mark.filterwarnings("ignore:::PIL.*")

# How a camera stores an upright picture under each EXIF orientation.
STORED = {
    1: lambda upright: upright,
    2: np.fliplr,
    3: lambda upright: np.rot90(upright, 2),
    4: np.flipud,
    5: np.transpose,
    6: np.rot90,
    7: lambda upright: np.rot90(upright, 2).T,
    8: lambda upright: np.rot90(upright, 3),
}


@pytest.fixture(scope="module")
def gray(orl):
    return PIL.Image.open(io.BytesIO(orl["s05"][0].read_bytes()))


@pytest.fixture(autouse=True)
def several_strips(monkeypatch):
    monkeypatch.setattr(photo, "STRIP_PIXELS", 3000)


def difference(data, gray):
    return np.abs(decode_photo(data).mean(axis=2) - np.asarray(gray)).mean()


def oriented(gray, orientation, kind, **options):
    exif = PIL.Image.Exif()
    exif[Tag.Orientation] = orientation
    stored = PIL.Image.fromarray(STORED[orientation](np.asarray(gray))).convert("RGB")
    return saved(stored, kind, exif=exif.tobytes(), **options)


@pytest.mark.parametrize(
    ("mode", "kind"),
    [
        *[("RGB", kind) for kind in KINDS],
        *[("CMYK", "JPEG"), ("CMYK", "TIFF"), ("P", "GIF"), ("P", "BMP"), ("L", "JPEG")],
        *[("RGBA", kind) for kind in ("PNG", "WEBP", "HEIF", "AVIF", "TIFF")],
        *[("LA", "PNG"), ("YCbCr", "TIFF")],
    ],
)
def test_formats_and_color_modes_give_the_same_picture(gray, mode, kind):
    options = {"compression": "jpeg"} if mode == "YCbCr" else {}
    assert difference(saved(gray.convert(mode), kind, **options), gray) < 4


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF", "HEIF", "AVIF"])
@pytest.mark.parametrize("orientation", STORED)
def test_every_orientation_comes_upright(gray, orientation, kind):
    assert difference(oriented(gray, orientation, kind), gray) < 4


@pytest.mark.parametrize("orientation", STORED)
@pytest.mark.parametrize("kind", ["JPEG", "PNG"])
def test_a_photo_can_be_read_at_half_its_width(gray, orientation, kind):
    half = Photo(oriented(gray, orientation, kind)).decode(halved=True)
    assert np.abs(half.mean(axis=2) - np.asarray(gray.reduce(2))).mean() < 3


def test_a_malformed_tag_does_not_spoil_a_turned_photo(gray):
    exif = PIL.Image.Exif()
    exif[Tag.Orientation], exif[Tag.XResolution] = 6, 72.0
    data = saved(gray.rotate(90, expand=True), "JPEG", exif=exif)
    # The resolution, a fraction, is relabeled as the maker's name.
    assert data.count(b"\x01\x1a\x00\x05") == 1
    assert difference(data.replace(b"\x01\x1a\x00\x05", b"\x01\x0f\x00\x05"), gray) < 4


def test_the_jpegs_of_phones(gray):
    plain = saved(gray, "JPEG")
    for data in [
        saved(gray, "JPEG", progressive=True),
        saved(gray, "MPO", save_all=True, append_images=[ImageChops.invert(gray)]),
        plain + b"\0\0\0\x18ftypmp42" + random.Random(0).randbytes(10**6),
        plain.removesuffix(b"\xff\xd9"),
    ]:
        assert difference(data, gray) < 4


@pytest.mark.parametrize("kind", ["GIF", "PNG", "WEBP"])
def test_an_animation_gives_its_first_frame(gray, kind):
    data = saved(gray, kind, save_all=True, append_images=[ImageChops.invert(gray)])
    assert difference(data, gray) < 4
    assert not Photo(data).turn_page()


def test_a_scans_pages_come_in_turn(gray):
    pages = [gray.convert("P"), gray.resize((40, 50)), gray.convert("RGB")]
    scan = Photo(saved(pages[0], "TIFF", save_all=True, append_images=pages[1:]))
    for page in pages:
        assert np.array_equal(scan.decode(), np.asarray(page.convert("RGB")))
        assert scan.turn_page() == (page is not pages[-1])


def test_a_faxs_dots_become_grays(gray):
    assert difference(saved(gray.convert("1"), "TIFF", compression="group4"), gray) < 10


@pytest.mark.parametrize("inverted", [True, False])
def test_cmyk_without_adobes_mark_is_read_either_way_round(gray, inverted):
    inks = gray.convert("CMYK")
    data = saved(inks if inverted else ImageChops.invert(inks), "JPEG")
    at = data.index(b"\xff\xee")
    assert difference(data[:at] + data[at + 16 :], gray) < 4


@pytest.mark.parametrize("bits", [10, 12, 16])
@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize("channels", [1, 3])
def test_deep_levels_are_scaled_not_clipped(gray, bits, suffix, channels):
    full = cv2.normalize(np.asarray(gray), None, 0, 255, cv2.NORM_MINMAX)
    deep = np.dstack([full.astype(np.uint16) << (bits - 8)] * channels)
    assert difference(cv2.imencode(suffix, deep)[1].tobytes(), full) < 1


def test_other_deep_grays(gray):
    full = cv2.normalize(np.asarray(gray), None, 0, 255, cv2.NORM_MINMAX)
    assert difference(saved(PIL.Image.fromarray(np.float32(full / 255)), "TIFF"), full) < 1
    data = saved(PIL.Image.fromarray(np.uint16(255 - full) * 257), "TIFF")
    black_is_zero = b"\x06\x01\x03\x00\x01\x00\x00\x00\x01"
    assert difference(data.replace(black_is_zero, black_is_zero[:-1] + b"\0"), full) < 1


def test_what_is_transparent_is_white():
    assert decode_photo(saved(PIL.Image.new("RGBA", (1, 1)), "PNG")).tolist() == [[[255] * 3]]


def test_a_color_profile_is_applied_and_a_damaged_one_ignored(gray):
    linear = to_linear(gray.convert("RGB"))
    assert difference(saved(linear, "PNG"), gray) > 30
    assert difference(saved(linear, "PNG", icc_profile=profile(gamma=1)), gray) < 2
    assert difference(saved(gray.convert("RGB"), "PNG", icc_profile=profile(1)[:99]), gray) == 0
    assert difference(saved(gray.convert("CMYK"), "JPEG", icc_profile=profile(1)), gray) < 4


def test_colors_come_in_blue_green_red_order():
    assert decode_photo(saved(PIL.Image.new("RGB", (1, 1), "red"), "PNG")).tolist() == [
        [[0, 0, 255]]
    ]


def test_faults_name_their_cause(gray):
    for data, cause in [
        (b"", "empty"),
        (b"a,b", "not a photo"),
        (saved(gray, "PDF"), "a PDF; export"),
        (b"\n<!DOCTYPE html><title>Sign in</title>", "a web page"),
        (b"<svg/>", "SVG"),
        (saved(gray, "TIFF", tiffinfo={Tag.DNGVersion: b"\1\4\0\0"}), "RAW"),
        (b"II*\0\x10\0\0\0CR\2\0", "RAW"),
        (b"\0\0\0\x18ftypqt  ", "a video"),
    ]:
        with pytest.raises(InvalidInputError, match=cause):
            decode_photo(data)


@pytest.mark.parametrize("kind", KINDS)
def test_a_photo_that_is_cut_short_is_refused(gray, kind):
    data = saved(gray.convert("RGB"), kind)
    with pytest.raises(InvalidInputError, match="cut short"):
        decode_photo(data[: len(data) * 3 // 4])


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("size", [(40_000, 40_000), (15_000, 15_000)])
def test_a_small_file_that_declares_too_many_pixels_is_refused_unread(kind, size):
    with pytest.raises(TooLargeError, match="210 megapixels"):
        Photo(declaring(kind, *size))


def test_a_sliver_and_a_jpeg_of_endless_scans_are_refused(gray):
    with pytest.raises(TooLargeError, match="65,535 a side"):
        Photo(declaring("PNG", 1, 10**8))
    data = saved(gray, "JPEG", progressive=True)
    with pytest.raises(TooLargeError, match="scans"):
        Photo(data[:-2] + data[data.rindex(b"\xff\xda") : -2] * 600)


@pytest.mark.parametrize("kind", KINDS)
def test_a_damaged_photo_is_read_or_refused(gray, kind):
    rng, whole = random.Random(0), oriented(gray, 6, kind, icc_profile=profile(1))
    for _ in range(60):
        try:
            opened = Photo(damaged(whole, rng))
            image = opened.decode() if opened.pixels < 10**6 else np.zeros((1, 1, 3), np.uint8)
        except InvalidInputError, TooLargeError:
            continue
        assert (image.dtype, image.shape[2]) == (np.uint8, 3)
