"""Telling from a file's first bytes whether it is a photo, or what was given in place of one."""

import re

HEAD_BYTES = 512

PHOTO_START = re.compile(
    rb"\xff\xd8\xff|\x89PNG|GIF8|II\*\0|MM\0\*|RIFF.{4}WEBP|.{4}ftyp(hei|mif1|avif)", re.DOTALL
)
RAW = "a camera's RAW file; export it as JPEG"

NON_PHOTOS = {
    rb"%PDF-": "a PDF; export the picture in it as JPEG or PNG",
    rb"(?i)(\xef\xbb\xbf)?\s*<(!doctype html|html|head|body|!--)": (
        "a web page, as a failed download leaves; save the picture itself"
    ),
    rb"(?i)(\xef\xbb\xbf)?\s*<(\?xml|svg)": "XML or an SVG drawing; save the picture as PNG",
    rb"II\*\0.{4}CR\x02\0|.{4}ftypcrx |FUJIFILMCCD|IIR[OS]|IIU\0|FOVb|\0MRM": RAW,
    rb"\xff\x0a|.{4}JXL ": "JPEG XL; save it as JPEG or PNG",
    rb"8BPS": "a Photoshop document; export it as JPEG or PNG",
    rb"PK\x03\x04|\xd0\xcf\x11\xe0": "an archive or an office document; take the photo out of it",
    rb".{4}ftyp(isom|mp4|qt  |3gp|M4V)|\x1aE\xdf\xa3|RIFF.{4}AVI ": "a video",
    rb"data:image/|/9j/|iVBORw0K": "a photo written as base64 text; decode it first",
}


def what_it_is(data: bytes) -> str:
    """What the file is and what to do about it, if it is a known non-photo. Otherwise ""."""
    head = data[:HEAD_BYTES]
    return next((what for start, what in NON_PHOTOS.items() if re.match(start, head, re.S)), "")
