"""Which pictures show which person: from a file's name, a folder's layout or a CSV manifest."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path

from stillwatch.errors import InvalidInputError
from stillwatch.importing.dates import parse_expiry
from stillwatch.importing.formats import HEAD_BYTES, PHOTO_START
from stillwatch.importing.spreadsheet import Columns, Row, read_rows
from stillwatch.importing.text_files import DEFAULT_ENCODING


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


PHOTO_SUFFIXES = _words(
    ".jpg .jpeg .jpe .jfif .png .webp .heic .heif .hif .avif .tif .tiff .bmp .gif "
    ".pgm .ppm .pbm .pnm .jp2 .j2k"
)
VIDEO_SUFFIXES = _words(
    ".mp4 .m4v .mov .3gp .mkv .webm .avi .ts .mts .m2ts .mpg .mpeg .vob .flv .wmv .asf .ogv .mxf "
    ".dav .h264 .264 .h265 .265 .hevc .ivf .mjpeg .mjpg .y4m"
)
UNREADABLE_SUFFIXES = _words(".dng .cr2 .cr3 .nef .arw .orf .rw2 .raf .pef .srw .jxl .psd")
"""Pictures that we cannot read. Each is reported, unless a photo with its stem lies beside it."""

MANIFEST_SUFFIXES = _words(".csv .tsv .txt")
WORKBOOK_SUFFIXES = _words(".xlsx .xls .ods .numbers")
SYSTEM_FOLDERS = _words("__macosx @eadir $recycle.bin #recycle lost+found") | {
    "system volume information"
}

COLUMNS: Columns = {
    "id": _words("person_id person subject subject_id identity identifier employee_id"),
    "photo": _words(
        "photos image picture file file_name path file_path photo_path photo_file photo_file_name "
        "image_path image_file image_file_name img video"
    ),
    "name": _words("full_name display_name person_name"),
    "watchlists": _words("watchlist list lists"),
    "reason": _words("reason_listed listing_reason"),
    "expires": _words(
        "expire expiry expiration expires_on expires_at expire_time expire_date expiry_date "
        "expiration_date valid_until valid_to until end_date"
    ),
    "group": (),
}


@dataclass(frozen=True)
class Entry:
    """One photo or video of one person, or the reason why there is none."""

    person_id: str
    path: Path
    name: str = ""
    watchlists: tuple[str, ...] = ()
    reason: str = ""
    """Why the person is listed."""
    expires: datetime | None = None
    """It always has a time zone."""
    extra: Mapping[str, str] = field(default_factory=dict)
    """A manifest's other cells, such as `group`, by their heading in lower case."""
    origin: str = ""
    """Where the entry came from, for messages: the file, or the manifest and its line."""
    error: str = ""
    columns: frozenset[str] = frozenset()
    """All the manifest's columns. A blank cell clears a value, but a missing column does not."""
    id_in_doubt: bool = False
    """Set with `error` if the id cannot be trusted, or the row may have absorbed other rows."""
    id_is_file_name: bool = False
    """The id is just the file's stem, so the user may not have meant it as an id."""


def is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES


def is_manifest(path: Path) -> bool:
    return path.suffix.lower() in MANIFEST_SUFFIXES | WORKBOOK_SUFFIXES and not path.is_dir()


def natural_order(path: Path | str) -> list[list[str | int]]:
    """A sort key that puts `2.jpg` before `10.jpg`."""
    parts = (re.split(r"(\d+)", part.casefold()) for part in (*Path(path).parts, str(path)))
    return [[int(run) if at % 2 else run for at, run in enumerate(runs)] for runs in parts]


def photos_in(path: Path) -> list[Path]:
    """The photos at any depth under a folder, in natural order. A file stands for itself."""
    return _files_in(path, PHOTO_SUFFIXES)


def read_entries(path: Path, encoding: str = DEFAULT_ENCODING) -> list[Entry]:
    """The entries of a photo, a video, a folder or a manifest. The list is never empty.

    A fault in one row or file becomes that entry's `error`, so that the rest can go on. Raises
    InvalidInputError when nothing can be read.
    """
    if not path.exists():
        raise InvalidInputError(f"{path} does not exist")
    if is_manifest(path):
        entries = [
            entry
            for row in read_rows(path, COLUMNS, ["id", "photo"], encoding)
            for entry in _row_entries(path, row)
        ]
        if not entries:
            raise InvalidInputError(f"{path} has no rows under its header")
        return list(_flag_conflicts(entries))
    files = _files_in(path, PHOTO_SUFFIXES | VIDEO_SUFFIXES)
    if not files:
        raise InvalidInputError(f"{path} holds no photos or videos")
    return [_file_entry(file, path) for file in files]


def merged(entries: Sequence[Entry]) -> Entry:
    """The first of one person's entries, with all that any of them says about the person."""
    values = {
        column: value
        for column in ("name", "reason", "expires")
        for entry in reversed(entries)
        if (value := getattr(entry, column))
    }
    lists = dict.fromkeys(each for entry in entries for each in entry.watchlists)
    return replace(entries[0], watchlists=tuple(lists), **values)


def _files_in(path: Path, suffixes: frozenset[str]) -> list[Path]:
    if not path.is_dir():
        return [path]

    def refuse(error: OSError) -> None:
        raise InvalidInputError(f"{error.filename}: {error.strerror}")

    found = []
    for folder, folders, files in os.walk(path, onerror=refuse, followlinks=True):
        here = Path(folder)
        # A link to an ancestor folder would be followed forever.
        above = {each.resolve() for each in (here, *here.parents)}
        folders[:] = [
            name
            for name in folders
            if not name.startswith(".")
            and name.lower() not in SYSTEM_FOLDERS
            and (here / name).resolve() not in above
        ]
        # Skip pipes, whose reading may never end. Keep broken links, so that they are reported.
        visible = (here / name for name in files if not name.startswith("."))
        regular = [each for each in visible if each.is_file() or not each.exists()]
        found += [each for each in regular if each.suffix.lower() in suffixes]
        found += _photos_with_other_suffixes(regular) if suffixes >= PHOTO_SUFFIXES else []
    return sorted(found, key=natural_order)


def _photos_with_other_suffixes(files: list[Path]) -> Iterator[Path]:
    readable = {each.stem for each in files if each.suffix.lower() in PHOTO_SUFFIXES}
    for file in files:
        if file.suffix.lower() in UNREADABLE_SUFFIXES and file.stem not in readable:
            yield file
        elif not file.suffix:
            with suppress(OSError), file.open("rb") as content:
                if PHOTO_START.match(content.read(HEAD_BYTES)):
                    yield file


def _flag_conflicts(entries: list[Entry]) -> Iterator[Entry]:
    """Set an error on each id that has two names or two expiry dates, which suggests a typo."""
    values: defaultdict[tuple[str, str], dict[object, Entry]] = defaultdict(dict)
    for entry in entries:
        for what, value in (("name", entry.name.casefold()), ("expiry date", entry.expires)):
            if value:
                values[entry.person_id, what].setdefault(value, entry)
    conflicts = {
        person_id: f"the id {person_id!r} has one {what} on "
        + " and another on ".join(each.origin.rpartition(", ")[2] for each in [*rows.values()][:2])
        + "; make them agree, or give each person their own id"
        for (person_id, what), rows in values.items()
        if len(rows) > 1
    }
    for entry in entries:
        fault = conflicts.get(entry.person_id)
        yield replace(entry, error=entry.error or fault, id_in_doubt=True) if fault else entry


def _file_entry(file: Path, root: Path) -> Entry:
    folders = file.relative_to(root).parts[:-1]
    name = folders[0] if folders else file.stem
    person_id = _normalized(os.fsencode(name).decode(errors="surrogateescape"))
    return Entry(person_id, file, origin=str(file), id_is_file_name=not folders)


def _normalized(text: str) -> str:
    """macOS stores "ë" as two characters, and an id has to match what people type."""
    return unicodedata.normalize("NFC", text.strip())


def _row_entries(manifest: Path, row: Row) -> list[Entry]:
    """One entry, or one for each picture where the row names a folder."""
    cells = dict(row.cells)
    photo, name = cells.pop("photo", ""), _normalized(cells.pop("name", ""))
    lists = (_normalized(each) for each in re.split(r"[;,|\n]", cells.pop("watchlists", "")))
    reason, expires = _normalized(cells.pop("reason", "")), cells.pop("expires", "")
    entry = Entry(
        person_id=_normalized(cells.pop("id", "")),
        path=_locate(manifest.parent, photo),
        name=" ".join(name.split()),
        watchlists=tuple(dict.fromkeys(filter(None, lists))),
        reason=" ".join(reason.split()),
        extra=cells,
        origin=f"{manifest}, line {row.line}",
        columns=row.columns,
    )
    if error := row.error or _id_error(entry):
        return [replace(entry, error=error, id_in_doubt=True)]
    try:
        entry = replace(entry, expires=parse_expiry(expires))
        if error := _photo_error(entry, photo):
            raise InvalidInputError(error)
        files = _files_in(entry.path, PHOTO_SUFFIXES | VIDEO_SUFFIXES)
    except InvalidInputError as fault:
        return [replace(entry, error=str(fault))]
    empty = replace(entry, error=f"the folder {photo!r} holds no photos")
    return [replace(entry, path=file) for file in files] or [empty]


def _id_error(entry: Entry) -> str:
    if not entry.person_id:
        return "the row has no id"
    if re.fullmatch(r"\d([.,]\d+)?E\+\d+", entry.person_id):
        return (
            f"a spreadsheet has rounded the id to {entry.person_id}; "
            "format the column as text and enter it again"
        )
    return ""


def _photo_error(entry: Entry, photo: str) -> str:
    if not photo:
        return "the row names no photo"
    if re.match(r"https?://", photo):
        return f"{photo!r} is a web address; download the photo and give its path"
    if not os.path.exists(entry.path):  # noqa: PTH110 - Path.exists raises on an overlong name
        return f"{photo!r} was not found; paths are relative to the manifest's folder"
    return ""


def _locate(folder: Path, written: str) -> Path:
    """Resolve a manifest's path, allowing for Windows's backslashes, case and macOS's accents."""
    # Names on disk are UTF-8, whatever the locale says.
    written = os.fsdecode(written.encode())
    if os.path.exists(folder / written):  # noqa: PTH110
        return folder / written
    path = folder
    for part in Path(written.replace("\\", "/")).parts:
        if not os.path.exists(path / part) and os.path.isdir(path):  # noqa: PTH110, PTH112
            wanted = _normalized(part).casefold()
            alike = [each for each in path.iterdir() if _normalized(each.name).casefold() == wanted]
            part = alike[0].name if len(alike) == 1 else part
        path /= part
    return path
