"""Writing photo files in the forms that people bring, and in some that nobody should."""

import io
import struct
import zlib

import numpy as np
import PIL.Image

import stillwatch.vision.media.photo  # noqa: F401 - It teaches Pillow HEIF.

KINDS = ("JPEG", "PNG", "WEBP", "HEIF", "AVIF", "TIFF", "BMP", "GIF", "PPM", "JPEG2000")


def saved(image, kind, **options):
    file = io.BytesIO()
    picture = image if isinstance(image, PIL.Image.Image) else PIL.Image.fromarray(image[..., ::-1])
    picture.save(file, kind, **options)
    return file.getvalue()


def declaring(kind, width, height):
    """A file of a few hundred bytes whose header claims that size."""
    data = bytearray(saved(PIL.Image.new("RGB", (64, 66)), kind))

    def put(after, offset, form, *values):
        struct.pack_into(form, data, data.index(after) + offset, *values)

    match kind:
        case "JPEG":
            put(b"\xff\xc0", 5, ">HH", height, width)
        case "PNG":
            put(b"IHDR", 4, ">II", width, height)
            put(b"IHDR", 17, ">I", zlib.crc32(data[12:29]))
        case "WEBP":
            canvas = b"".join((side - 1).to_bytes(3, "little") for side in (width, height))
            data[12:12] = b"VP8X" + struct.pack("<II", 10, 0) + canvas
            put(b"RIFF", 4, "<I", len(data) - 8)
        case "HEIF" | "AVIF":
            put(b"ispe", 8, ">II", width, height)
        case "TIFF":
            put(b"\x00\x01\x04\x00", 8, "<I", width)
            put(b"\x01\x01\x04\x00", 8, "<I", height)
        case "BMP":
            put(b"BM", 18, "<ii", width, height)
        case "GIF":
            # The frame outgrows the screen, and is to be cleared: Pillow does that on opening.
            at = data.index(b",\0\0\0\0")
            struct.pack_into("<HH", data, at + 5, width, height)
            data[at:at] = b"!\xf9\x04\x08\0\0\0\0"
        case "PPM":
            data = data.replace(b"64 66", f"{width} {height}".encode())
        case "JPEG2000":
            put(b"ihdr", 4, ">II", height, width)
            put(b"\xff\x4f\xff\x51", 8, ">II", width, height)
    return bytes(data)


def damaged(data, rng):
    """Bytes changed, mostly in the headers; or a stretch removed; or the end cut off."""
    data, harm = bytearray(data), rng.random()
    if harm < 0.15:
        return bytes(data[: rng.randrange(len(data))])
    if harm < 0.3:
        start = rng.randrange(len(data))
        del data[start : start + rng.randrange(1, 200)]
    for _ in range(rng.randint(1, 6)):
        # MP4 and TIFF may keep their headers at the end.
        place = rng.choice([rng.randrange(300), -rng.randrange(900), rng.randrange(len(data))])
        data[place % len(data)] = rng.choice([0, 0x7F, 0xFF, rng.randrange(256)])
    return bytes(data)


def profile(gamma):
    """An ICC profile with sRGB's primaries and that tone curve."""
    from PIL import ImageCms

    data = bytearray(ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes())
    at = data.index(b"para")
    data[at : at + 14] = b"curv" + struct.pack(">IIH", 0, 1, round(gamma * 256))
    return bytes(data)


def to_linear(image):
    levels = np.asarray(image) / 255
    linear = np.where(levels <= 0.04045, levels / 12.92, ((levels + 0.055) / 1.055) ** 2.4)
    return PIL.Image.fromarray((linear * 255).round().astype(np.uint8))
