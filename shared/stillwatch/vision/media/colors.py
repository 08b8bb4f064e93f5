"""Converting a photo of any color mode, bit depth or color profile to 8-bit sRGB."""

import io
from collections.abc import Callable

import cv2
import numpy as np
import PIL.Image
from PIL import ImageChops, ImageCms

Picture = PIL.Image.Image

TEST_COLORS = [(240, 200, 180), (200, 150, 120), (110, 75, 55), (128, 128, 128), (50, 50, 50)]
"""The skin tones and grays on which a color profile's effect is measured."""

MIN_PROFILE_SHIFT = 12
"""To save time, a profile that shifts those colors less is skipped, such as Display P3."""

MAX_INK = 0.55
PHOTOMETRIC_TAG, WHITE_IS_ZERO = 262, 0


def to_srgb(photo: Picture) -> Callable[[Picture], Picture]:
    """A conversion for any part of the photo, so that the whole need never be copied."""
    deep, transparent = photo.mode.startswith(("I", "F")), photo.has_transparency_data
    low, high = _level_range(photo) if deep else (0, 255)
    mode = "CMYK" if photo.mode == "CMYK" else "L" if deep or photo.mode == "L" else "RGB"
    inverted, profile = _is_inverted(photo), _profile(photo, mode)

    def convert(part: Picture) -> Picture:
        if deep:
            levels = (np.nan_to_num(np.asarray(part, np.float32)) - low) * (255 / (high - low))
            part = PIL.Image.fromarray(levels.clip(0, 255).round().astype(np.uint8))
        elif transparent:
            background = PIL.Image.new("RGBA", part.size, "white")
            part = PIL.Image.alpha_composite(background, part.convert("RGBA"))
        part = part if part.mode == mode else part.convert(mode)
        part = ImageChops.invert(part) if inverted else part
        part = profile.apply(part) if profile else part
        return part if part.mode == "RGB" else part.convert("RGB")

    return convert


def with_low_bits(photo: Picture, data: bytes) -> Picture:
    """Pillow keeps the high byte of 16-bit color, so rescale a photo that uses only the low
    bits."""
    if max(np.ravel(photo.getextrema())[:6]) >= 64:
        return photo
    # With IMREAD_COLOR_RGB, OpenCV 4.14 returns unwritten memory for a TIFF.
    flags = cv2.IMREAD_COLOR_BGR | cv2.IMREAD_ANYDEPTH | cv2.IMREAD_IGNORE_ORIENTATION
    deep = cv2.imdecode(np.frombuffer(data, np.uint8), flags)
    if deep is None:
        return photo
    scaled = cv2.convertScaleAbs(deep, alpha=255 / (int(deep.max()) or 1))
    return PIL.Image.fromarray(scaled[..., ::-1])


def _level_range(photo: Picture) -> tuple[float, float]:
    """Measure a deep gray photo's range of levels, since scanners fill 10, 12 or 16 bits."""
    levels = np.nan_to_num(np.asarray(_thumbnail(photo), np.float64), posinf=0, neginf=0)
    low, high = min(float(levels.min()), 0), float(levels.max())
    return low, high if high > low else 1


def _is_inverted(photo: Picture) -> bool:
    """Whether Pillow reads the file's levels inverted."""
    if photo.format == "TIFF" and photo.mode.startswith("I"):
        return photo.getexif().get(PHOTOMETRIC_TAG) == WHITE_IS_ZERO
    if photo.format == "JPEG" and photo.mode == "CMYK" and "adobe" not in photo.info:
        # Adobe's programs store ink inverted, and mark that. Others do not invert, but stripping
        # metadata removes the mark too; then the plain reading has more ink than a press takes.
        plain = 1 - np.asarray(_thumbnail(photo)).mean(axis=(0, 1)) / 255
        return bool((plain[:3].mean() + plain[3]) / 2 < MAX_INK)
    return False


def _thumbnail(photo: Picture) -> Picture:
    size = min(photo.width, 512), min(photo.height, 512)
    return photo.resize(size, PIL.Image.Resampling.NEAREST)


def _profile(photo: Picture, mode: str) -> ImageCms.ImageCmsTransform | None:
    if not (embedded := photo.info.get("icc_profile")):
        return None
    try:
        srgb = ImageCms.createProfile("sRGB")
        transform = ImageCms.buildTransform(io.BytesIO(embedded), srgb, mode, "RGB")
    except ImageCms.PyCMSError, TypeError:
        # The profile is damaged, or left over from before a conversion. Viewers ignore it too.
        return None
    swatch = PIL.Image.fromarray(np.array([TEST_COLORS], np.uint8)).convert(mode)
    shift = np.asarray(ImageChops.difference(transform.apply(swatch), swatch.convert("RGB"))).max()
    return transform if mode == "CMYK" or shift >= MIN_PROFILE_SHIFT else None
