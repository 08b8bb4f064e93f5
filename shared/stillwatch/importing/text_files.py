"""Reading a file that a person typed or exported. Its encoding is never guessed."""

import codecs
import re
from pathlib import Path

from stillwatch.errors import InvalidInputError, TooLargeError
from stillwatch.limits import MAX_MANIFEST_BYTES

DEFAULT_ENCODING = "UTF-8"

# UTF-32's little-endian mark starts with UTF-16's, so it comes first.
BYTE_ORDER_MARKS = {
    codecs.BOM_UTF8: "UTF-8",
    codecs.BOM_UTF32_LE: "UTF-32-LE",
    codecs.BOM_UTF32_BE: "UTF-32-BE",
    codecs.BOM_UTF16_LE: "UTF-16-LE",
    codecs.BOM_UTF16_BE: "UTF-16-BE",
}
WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def read_text(path: Path, encoding: str = DEFAULT_ENCODING) -> str:
    """The file's text. A byte order mark states the file's encoding, and overrides `encoding`."""
    data = _read_bytes(path)
    marked = (name for mark, name in BYTE_ORDER_MARKS.items() if data.startswith(mark))
    encoding = next(marked, encoding)
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = line_number(error.object[: error.start].decode(encoding, "replace"))
        raise InvalidInputError(
            f"{path}, line {line}, is not {encoding}. Retype that line and save the file as UTF-8. "
            "If the whole file is in another encoding, name it, as in --encoding windows-1252"
        ) from None
    except LookupError, UnicodeError:
        raise InvalidInputError(
            f"--encoding {encoding!r} is unknown; give a name such as windows-1252 or shift-jis"
        ) from None
    if "\0" in text:
        line = line_number(text.partition("\0")[0])
        raise InvalidInputError(
            f"{path}, line {line}, holds a NUL character. Save the file as UTF-8, or name its "
            "encoding, as in --encoding utf-16-le"
        )
    return text.removeprefix("\ufeff")


def line_number(text_before: str) -> int:
    """The number of the line on which this text ends, counting from 1."""
    return len(re.findall(r"\r\n?|\n", text_before)) + 1


def _read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_MANIFEST_BYTES + 1)
    except OSError as error:
        raise InvalidInputError(f"{path} cannot be read: {error.strerror}") from None
    if len(data) > MAX_MANIFEST_BYTES:
        raise TooLargeError(f"{path} is over the limit of {MAX_MANIFEST_BYTES // 2**20} MiB")
    if data.startswith(WORKBOOK_SIGNATURES):
        raise InvalidInputError(f"{path} is a workbook or a document; save it as CSV UTF-8 or text")
    return data
