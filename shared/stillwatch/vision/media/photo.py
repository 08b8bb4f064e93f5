"""Reading a photo as phones, scanners and the web write them."""

import io
import re
import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import cv2
import numpy as np
import PIL.Image
import pillow_heif
from PIL.ExifTags import Base as Tag
from PIL.Image import Transpose

from stillwatch.arrays import Image
from stillwatch.errors import InvalidInputError, TooLargeError
from stillwatch.importing.formats import RAW, what_it_is
from stillwatch.limits import MAX_PHOTO_PIXELS, MAX_SIDE_PIXELS
from stillwatch.vision.media.colors import to_srgb, with_low_bits

pillow_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)
# Some formats take memory as they are opened. Pillow refuses those from twice this number.
PIL.Image.MAX_IMAGE_PIXELS = MAX_PHOTO_PIXELS // 2
# Pillow warns from the number itself upward, and about each odd tag that a camera wrote.
warnings.filterwarnings("ignore", module=r"PIL\.")

FORMATS = ("JPEG", "PNG", "WEBP", "HEIF", "AVIF", "TIFF", "BMP", "GIF", "PPM", "JPEG2000")

MAX_PAGES = 10
MAX_SCANS = 500
"""A progressive JPEG has about ten scans. Even a tiny one costs a pass over the whole picture."""

SCAN_START = re.compile(rb"\xff\xda\0(?:\x08\x01|\x0a\x02|\x0c\x03|\x0e\x04)")
AVIF_SIZE = re.compile(rb"\0\0\0\x14ispe\0{4}(.{8})", re.DOTALL)
STRIP_PIXELS = 2**19
DOT_BLUR = 1.2

ORIENTATIONS = {
    2: (Transpose.FLIP_LEFT_RIGHT, 0),
    3: (Transpose.ROTATE_180, 2),
    4: (Transpose.FLIP_TOP_BOTTOM, 2),
    5: (Transpose.TRANSPOSE, 1),
    6: (Transpose.ROTATE_270, 3),
    7: (Transpose.TRANSVERSE, 3),
    8: (Transpose.ROTATE_90, 1),
}
"""By EXIF orientation: the fix, and the edge for the first row (top, left, bottom, right)."""


def decode_photo(data: bytes) -> Image:
    """The photo's pixels, upright."""
    return Photo(data).decode()


class Photo:
    """A photo whose header has been read. The content decides the format, never the name."""

    def __init__(self, data: bytes) -> None:
        if not data:
            raise InvalidInputError("the file is empty")
        if what := what_it_is(data):
            raise InvalidInputError(f"the file is not a photo that can be read: it is {what}")
        if data.startswith(b"\xff\xd8"):
            if len(SCAN_START.findall(data)) > MAX_SCANS:
                raise TooLargeError(f"the JPEG has more scans than the limit of {MAX_SCANS}")
            # Some phones leave out the end mark, and the decoder reads a little ahead.
            data += bytes(16)
        elif data[4:8] == b"ftyp":
            # AVIF's decoder refuses a huge picture as if it were no AVIF at all.
            sizes = (struct.unpack(">II", each) for each in AVIF_SIZE.findall(data, 0, 2**16))
            if any(width * height > MAX_PHOTO_PIXELS for width, height in sizes):
                raise _too_many_pixels()
        self._data = data
        with _translating_errors():
            self._file = PIL.Image.open(io.BytesIO(data), formats=FORMATS)
            self._check()

    @property
    def pixels(self) -> int:
        return self._file.width * self._file.height

    def decode(self, halved: bool = False) -> Image:
        """Decode the current page, upright, and at half size if asked. Call it once a page."""
        file, width = self._file, self._file.width
        with _translating_errors():
            if halved:
                # A JPEG can be decoded small in the first place.
                file.draft(None, (max(width // 2, 1), max(file.height // 2, 1)))
            step = 2 if halved and file.width == width else 1
            deep_color = file.mode == "RGB" and any(";16" in str(tile.args) for tile in file.tile)
            file.load()
            orientation = 1
            with suppress(Exception):  # Cameras get their tags wrong in every way.
                orientation = int(file.getexif()[Tag.Orientation])
            first = deep_color and not file.tell()
            image = _upright(with_low_bits(file, self._data) if first else file, orientation, step)
        if file.mode == "1":
            # A 1-bit picture's grays are patterns of dots, which scaling would turn into noise.
            cv2.GaussianBlur(image, (0, 0), DOT_BLUR, dst=image)
        if file.format != "TIFF":
            file.close()
        return image

    def turn_page(self) -> bool:
        """Go to a TIFF's next page, if any. Other formats' extra pictures repeat the first."""
        if self._file.format != "TIFF" or self._file.tell() + 1 == MAX_PAGES:
            return False
        with _translating_errors():
            try:
                self._file.seek(self._file.tell() + 1)
            except EOFError:
                return False
            self._check()
        return True

    def _check(self) -> None:
        file = self._file
        if max(file.size) > MAX_SIDE_PIXELS:
            raise TooLargeError(
                f"the photo has {file.width}x{file.height} pixels; "
                f"the limit is {MAX_SIDE_PIXELS:,} a side"
            )
        if self.pixels > MAX_PHOTO_PIXELS:
            raise _too_many_pixels()
        if file.format == "TIFF":
            tags = file.getexif()
            # Most RAW files are TIFFs of which only a thumbnail could be read.
            if Tag.DNGVersion in tags or (Tag.SubIFDs in tags and tags.get(Tag.NewSubfileType)):
                raise InvalidInputError(f"the file is not a photo that can be read: it is {RAW}")
            if tags.get(Tag.TileWidth, 0) * tags.get(Tag.TileLength, 0) > max(self.pixels, 2**24):
                raise InvalidInputError("the photo is damaged: its tiles are larger than itself")


def _too_many_pixels() -> TooLargeError:
    return TooLargeError(f"the photo is over the limit of {MAX_PHOTO_PIXELS // 10**6} megapixels")


@contextmanager
def _translating_errors() -> Iterator[None]:
    try:
        yield
    except InvalidInputError, TooLargeError:
        raise
    except PIL.Image.DecompressionBombError:
        raise _too_many_pixels() from None
    except MemoryError:
        raise TooLargeError("the photo needs more memory than the server has") from None
    except PIL.UnidentifiedImageError:
        raise InvalidInputError(
            "the file is not a photo in a known format (JPEG, PNG, HEIC, WebP, AVIF, TIFF...), "
            "or is damaged or cut short"
        ) from None
    except Exception as error:
        # A damaged file can make the ten decoders raise any kind of exception.
        cause = " ".join(str(error).split())[:200]
        raise InvalidInputError(f"the photo is damaged or cut short: {cause}") from error


def _upright(photo: PIL.Image.Image, orientation: int, step: int) -> Image:
    """Convert and rotate in strips, to avoid a second full copy. `step` divides the sides."""
    convert, (transpose, edge) = to_srgb(photo), ORIENTATIONS.get(orientation, (None, 0))
    width, height = (-(-side // step) for side in photo.size)
    image = np.empty((width, height, 3) if edge % 2 else (height, width, 3), np.uint8)
    rows = max(STRIP_PIXELS // width, 1)
    for top in range(0, height, rows):
        bottom = min(top + rows, height)
        strip = convert(photo.crop((0, top * step, photo.width, min(bottom * step, photo.height))))
        strip = strip if step == 1 else strip.reduce(step)
        strip = strip if transpose is None else strip.transpose(transpose)
        span = slice(top, bottom) if edge < 2 else slice(height - bottom, height - top)
        place = image[:, span] if edge % 2 else image[span]
        place[...] = np.frombuffer(strip.tobytes("raw", "BGR"), np.uint8).reshape(place.shape)
    return image
