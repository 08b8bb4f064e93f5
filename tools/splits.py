"""Which people of the research data sets are for fitting, and which for the reported figures.

Nobody is in both. Each function gives a list of photos for each person.
"""

import zlib
from pathlib import Path

FIRST_FITTED_LFW = "p1501"

People = list[list[Path]]


def lfw(data: Path, *, fitting: bool) -> People:
    folders = sorted((data / "lfw").iterdir())
    return _photos([each for each in folders if (each.name >= FIRST_FITTED_LFW) == fitting])


def bfw(data: Path, *, fitting: bool) -> dict[str, People]:
    """People by group. A third are for fitting, which leaves a list of 25 and its strangers."""
    return {
        group.name: _every(3, sorted(group.iterdir()), fitting)
        for group in sorted((data / "bfw").iterdir())
    }


def masked(data: Path, *, fitting: bool) -> People:
    return _every(2, sorted((data / "masked").iterdir()), fitting)


def utkface(data: Path, *, fitting: bool) -> dict[str, People]:
    """By age band. It names nobody, so each photo stands for a person.

    Many of its adults are in it twice, so they cannot serve as strangers, and are all for fitting.
    """

    def is_for_fitting(photo: Path) -> bool:
        return photo.parent.name not in ("0-3", "4-12") or zlib.crc32(photo.name.encode()) % 2 == 0

    return {
        band.name: [[each] for each in sorted(band.iterdir()) if is_for_fitting(each) == fitting]
        for band in sorted((data / "utkface").iterdir())
    }


def _every(step: int, folders: list[Path], fitting: bool) -> People:
    return _photos([each for at, each in enumerate(folders) if (at % step == 0) == fitting])


def _photos(folders: list[Path]) -> People:
    return [sorted(folder.glob("*.jpg")) for folder in folders]
