"""Reading a photo as phones, scanners and the web write them."""

import io
from contextlib import suppress

import cv2
import numpy as np
import PIL.Image
import pillow_heif
from PIL import ImageOps

from stillwatch.arrays import Image
from stillwatch.errors import InvalidInputError, TooLargeError
from stillwatch.limits import MOST_PHOTO_PIXELS

pillow_heif.register_heif_opener()
# The limit below is checked before any pixel is decoded, and gives a clearer message.
PIL.Image.MAX_IMAGE_PIXELS = None

FORMATS = ("JPEG", "PNG", "WEBP", "HEIF", "AVIF", "TIFF", "BMP", "GIF", "PPM", "JPEG2000")


def decode_photo(data: bytes) -> Image:
    """The photo's pixels, upright. The content decides the format; the file's name does not."""
    if not data:
        raise InvalidInputError("the file is empty")
    try:
        with PIL.Image.open(io.BytesIO(data), formats=FORMATS) as photo:
            if photo.width * photo.height > MOST_PHOTO_PIXELS:
                raise TooLargeError(
                    f"the photo has {photo.width}x{photo.height} pixels; "
                    f"the limit is {MOST_PHOTO_PIXELS // 10**6} megapixels"
                )
            photo.load()
            # After turning the pixels it rewrites the other tags, which cameras often get wrong.
            with suppress(Exception):
                ImageOps.exif_transpose(photo, in_place=True)
            return _pixels(photo)
    except PIL.UnidentifiedImageError:
        raise InvalidInputError(
            "the file is not a photo in a known format (JPEG, PNG, HEIC, WebP, AVIF, TIFF, BMP...)"
        ) from None
    except (OSError, ValueError, TypeError, SyntaxError, EOFError, RuntimeError) as error:
        raise InvalidInputError(f"the photo is damaged or cut short: {error}") from error


def _pixels(photo: PIL.Image.Image) -> Image:
    if photo.mode.startswith(("I", "F")):
        # Pillow clips deep grays to 255. Scanners fill 10, 12 or 16 bits, so go by the brightest.
        deep = np.asarray(photo, np.float32)
        photo = PIL.Image.fromarray(cv2.convertScaleAbs(deep, alpha=255 / (deep.max() or 1)))
    elif photo.has_transparency_data:
        paper = PIL.Image.new("RGBA", photo.size, "white")
        photo = PIL.Image.alpha_composite(paper, photo.convert("RGBA"))
    rgb = photo if photo.mode == "RGB" else photo.convert("RGB")
    return np.asarray(cv2.cvtColor(np.asarray(rgb), cv2.COLOR_RGB2BGR), np.uint8)
