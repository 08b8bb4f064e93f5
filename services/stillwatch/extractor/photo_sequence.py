"""Reading an archive of photos as the frames of a video."""

import tarfile
from collections.abc import Generator
from typing import IO

from stillwatch.arrays import Image
from stillwatch.errors import InvalidInputError, TooLargeError
from stillwatch.limits import MAX_FRAME_PIXELS, MAX_PHOTO_BYTES, MAX_VIDEO_FRAMES
from stillwatch.validation.identifiers import terminal_safe
from stillwatch.vision.media.pace import Pace
from stillwatch.vision.media.photo import Photo
from stillwatch.vision.media.video import SEARCHES_PER_SECOND, Frame


class PhotoSequence:
    """An uncompressed tar archive of photos."""

    def __init__(
        self, archive: IO[bytes], rate: float, searches_per_second: float = SEARCHES_PER_SECOND
    ) -> None:
        self._archive = archive
        self._pace = Pace(searches_per_second)
        self.rate = rate
        self.frames_read = 0
        self.length = 0
        self.damage = ""

    def __iter__(self) -> Generator[Frame]:
        try:
            with tarfile.open(fileobj=self._archive, mode="r:", tarinfo=_Member) as archive:
                while member := archive.next():
                    # tarfile would otherwise keep every member in memory.
                    archive.members.clear()  # type: ignore[attr-defined]
                    if member.isfile() and (frame := self._frame(member)):
                        yield frame
        except (tarfile.TarError, ValueError, RecursionError) as error:
            raise InvalidInputError(f"the frames are not a plain tar archive: {error}") from None

    def _frame(self, member: tarfile.TarInfo) -> Frame | None:
        index, self.frames_read = self.frames_read, self.frames_read + 1
        if self.frames_read > MAX_VIDEO_FRAMES:
            raise TooLargeError(f"the archive is over the limit of {MAX_VIDEO_FRAMES:,} frames")
        if not self._pace.is_due(index / self.rate):
            return None
        name = terminal_safe(member.name[-200:])
        try:
            return Frame(index, index / self.rate, self._decode(member))
        except InvalidInputError as error:
            self.damage = f"{name} was skipped: {error}"
            return None
        except TooLargeError as error:
            raise TooLargeError(f"{name}: {error}") from None

    def _decode(self, member: tarfile.TarInfo) -> Image:
        self._archive.seek(member.offset_data)
        photo = Photo(self._archive.read(member.size))
        if photo.pixels > MAX_FRAME_PIXELS:
            raise TooLargeError("a frame's limit is 8K; give larger photos to `identify`")
        return photo.decode()


class _Member(tarfile.TarInfo):
    def _proc_member(self, archive: tarfile.TarFile) -> tarfile.TarInfo:
        """Check the size twice: tarfile reads an extended header whole, which may then set it."""
        _check_size(self)
        member: tarfile.TarInfo = super()._proc_member(archive)  # type: ignore[misc]
        _check_size(member)
        return member


def _check_size(member: tarfile.TarInfo) -> None:
    if member.size < 0:
        raise InvalidInputError("the archive of frames is damaged")
    if member.size > MAX_PHOTO_BYTES:
        raise TooLargeError(f"a frame is over the limit of {MAX_PHOTO_BYTES // 2**20} MiB")
